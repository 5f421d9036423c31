import { decodeForEditing } from '../core/encoding.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import { type Span, spansOf, type TextFile } from './editable.ts';
import { openNotebook } from './notebook-file.ts';

export function openText(bytes: Buffer, path: string): TextFile {
  return isNotebook(path) ? openNotebook(openPlain(bytes)) : openPlain(bytes);
}

function openPlain(bytes: Buffer): TextFile {
  const { text, encode } = decodeForEditing(bytes);
  const mostlyCrlf = text.split('\r\n').length * 2 > text.split('\n').length + 1;
  const withEndings = (fresh: string): string => fresh.replace(/\r?\n/g, mostlyCrlf ? '\r\n' : '\n');
  return {
    text,
    find(wanted: string): Span[] {
      const flat = text.replaceAll('\r\n', '\n');
      const needle = wanted.replaceAll('\r\n', '\n');
      const returns = [...text.matchAll(/\r\n/g)].map((match, earlier) => match.index - earlier);
      const inText = (offset: number): number => offset + returns.filter((at) => at < offset).length;
      return spansOf(needle, flat).map(({ start, end }) => ({ start: inText(start), end: inText(end) }));
    },
    replaced: ({ start, end }, replacement) =>
      encode(text.slice(0, start) + withEndings(replacement) + text.slice(end)),
    rewritten: (fresh) => encode(withEndings(fresh.replace(/^\ufeff/, ''))),
  };
}
