import { decodeForEditing } from '../core/encoding.ts';

export interface Span {
  start: number;
  end: number;
}

/** A file's text, which is written back in its own encoding and line endings. Null where the encoding cannot hold it. */
export interface TextFile {
  text: string;
  /** Where a text occurs, whatever line endings either has. */
  find(wanted: string): Span[];
  replaced(span: Span, replacement: string): Buffer | null;
  rewritten(text: string): Buffer | null;
}

export function openText(bytes: Buffer): TextFile {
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
      const spans: Span[] = [];
      for (let at = flat.indexOf(needle); at >= 0; at = flat.indexOf(needle, at + needle.length)) {
        spans.push({ start: inText(at), end: inText(at + needle.length) });
      }
      return spans;
    },
    replaced: ({ start, end }, replacement) =>
      encode(text.slice(0, start) + withEndings(replacement) + text.slice(end)),
    rewritten: (fresh) => encode(withEndings(fresh.replace(/^\ufeff/, ''))),
  };
}
