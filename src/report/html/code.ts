// Code with its syntax coloured. The library only splits it into tokens, which are escaped like any other text.

import { parse, type TokenType } from 'sugar-high/core';
import { lang, languages } from 'sugar-high/lang';
import type { DiffLine } from '../../core/diff.ts';
import { linesOf } from '../wording.ts';
import { type Content, html, type Markup } from './markup.ts';

export type CodeLine = Pick<DiffLine, 'kind' | 'text'>;

export const MARKERS = { context: ' ', added: '+', removed: '-' } as const;

const CLASSES: Partial<Record<TokenType, string>> = {
  keyword: 'k',
  string: 's',
  comment: 'c',
  class: 't',
  entity: 't',
};
const SAME_LANGUAGE: Record<string, string> = {
  mjs: 'js',
  cjs: 'js',
  mts: 'ts',
  cts: 'ts',
  h: 'c',
  hpp: 'cpp',
  pyi: 'py',
};
/** The library's time grows with the square of a text's unclosed tags, so it gets short pieces and no minified line. */
const LINES_AT_ONCE = 200;
const isMinified = (line: string): boolean => line.length > 300 || line.split('<').length > 12;

function colouredLines(path: string, lines: string[]): Content[] {
  const extension = path.split(/[./]/).at(-1) ?? '';
  const id = lang(SAME_LANGUAGE[extension] ?? extension);
  const config = languages.find((language) => language.id === id)?.config;
  if (!config || id === 'plaintext') return lines;
  const readable = lines.map((line) => (isMinified(line) ? '' : line));
  const parsed = Array.from({ length: Math.ceil(lines.length / LINES_AT_ONCE) }, (_, piece) =>
    readable.slice(piece * LINES_AT_ONCE, (piece + 1) * LINES_AT_ONCE),
  ).flatMap((piece) => {
    const tokenised = parse(piece.join('\n'), config).lines;
    return piece.map((_, index) => tokenised[index]);
  });
  return lines.map((line, index) => {
    const tokens = parsed[index]?.tokens ?? [];
    // Colour must never change what the code says.
    if (tokens.map(({ value }) => value).join('') !== line) return line;
    return tokens.map(({ type, value }) =>
      CLASSES[type] && value ? html`<span class="${CLASSES[type]}">${value}</span>` : value,
    );
  });
}

/** Each line of a hunk, coloured. Its two sides are read apart, so that a comment opened on one stays on that one. */
export function colouredHunk(path: string, lines: CodeLine[]): Content[] {
  const side = (without: CodeLine['kind']): Content[] =>
    colouredLines(
      path,
      lines.filter(({ kind }) => kind !== without).map(({ text }) => text),
    );
  const [before, after] = [side('added'), side('removed')];
  let [old, current] = [0, 0];
  return lines.map(({ kind }) => {
    const content = kind === 'removed' ? before[old] : after[current];
    if (kind !== 'added') old++;
    if (kind !== 'removed') current++;
    return content;
  });
}

export function sourceBlock(path: string, text: string): Markup {
  return html`<pre tabindex="0">\n${colouredLines(path, linesOf(text)).map((line) => [line, '\n'])}</pre>`;
}

/** A fix or a mutation, as a diff of each file. */
export function patchView(files: { path: string; lines: string[] }[]): Content {
  return files.map(({ path, lines }) => {
    const hunks = lines
      .join('\n')
      .split(/^@@.*\n/m)
      .filter(Boolean);
    const rows = hunks.map((hunk, at) => {
      const code = linesOf(hunk)
        .filter((line) => !line.startsWith('\\'))
        .map(
          (line): CodeLine => ({
            kind: line[0] === '+' ? 'added' : line[0] === '-' ? 'removed' : 'context',
            text: line.slice(1),
          }),
        );
      const coloured = colouredHunk(path, code);
      return [
        html`<div class="break">${at === 0 ? path : '…'}</div>`,
        code.map(
          ({ kind }, index) =>
            html`<div class="line ${kind}"><b>${MARKERS[kind]}</b><span>${coloured[index]}</span></div>`,
        ),
      ];
    });
    return html`<div class="patch">${rows}</div>`;
  });
}
