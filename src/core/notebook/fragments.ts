// Finds cells in JSON that cannot be parsed whole: the hunks of a diff, or a notebook with a merge conflict.
import { orElse } from '../errors.ts';
import { clip, plainText } from '../text.ts';
import { type Cell, type CellLine, cellHeader, splitSource, withoutPictures } from './cells.ts';

/** A cell's keys are three levels deep, and the strings of its source four. Those of an output are deeper. */
const CELL_KEY = /^([ \t]+)"(?:cell_type|source|outputs)":/;
const SOURCE_INDENTS = [4, 8, 16];
const OPENS_SOURCE = /"(source|input)": ?\[\s*$/;
const STRUCTURE = /^\s*("[^"]*": ?)?([[\]{}, ]*|NaN,?|-?Infinity,?)\s*$/;
const LONGEST_UNKNOWN_LINE = 500;

/** The widths to which a line of source may be indented, going by any of a file's lines that are known. */
export function sourceIndents(texts: string[]): number[] {
  const widths = texts.flatMap((text) => CELL_KEY.exec(text)?.[1]?.length ?? []);
  return widths.length > 0 ? [...new Set(widths)].map((width) => (width / 3) * 4) : SOURCE_INDENTS;
}

/** The cells among adjacent lines of a notebook. A line that is not understood is kept. */
export function cellsInFragment(rows: CellLine[], indents: number[]): Cell[] {
  const cells: Cell[] = [];
  let inSource = false;
  for (const { line, text } of rows) {
    const value = jsonOn(text);
    const isString = typeof value === 'string';
    inSource = isString ? inSource || indents.includes(text.search(/\S/)) : OPENS_SOURCE.test(text);
    const found = isString ? (inSource ? sourceLines(value, line) : []) : linesIn(value, { line, text });
    for (const each of found) {
      if (each.isHeader || cells.length === 0) cells.push({ title: '', lines: [] });
      cells.at(-1)?.lines.push(each);
    }
  }
  return cells;
}

/** The value, or the members of an object, that one line holds whole. */
function jsonOn(text: string): unknown {
  const json = text.trim().replace(/,$/, '');
  return orElse(() => JSON.parse(json), undefined) ?? orElse(() => JSON.parse(`{${json}}`), undefined);
}

function linesIn(value: unknown, { line, text }: CellLine): CellLine[] {
  if (value === undefined) {
    const shown = clip(text, LONGEST_UNKNOWN_LINE).replaceAll('\n', ' ');
    return STRUCTURE.test(text) || /^\s*null,?\s*$/.test(text) ? [] : [{ line, text: shown }];
  }
  const { cells, cell_type: type, input, source = input } = Object(value);
  if (Array.isArray(cells)) return cells.flatMap((cell) => linesIn(cell, { line, text }));
  const header: CellLine[] = typeof type === 'string' ? [{ line, text: cellHeader(type), isHeader: true }] : [];
  const strings = [source].flat().filter((piece) => typeof piece === 'string');
  return [...header, ...(strings.length > 0 ? sourceLines(strings.join(''), line) : [])];
}

function sourceLines(source: string, line: number): CellLine[] {
  return splitSource(source).map((text) => ({ line, text: withoutPictures(text) }));
}

/** A line of JSON with its strings' escapes undone, still as one line. */
export function unescapeJson(text: string): string {
  const unescaped = text.replace(/\\(u[\da-fA-F]{4}|["\\/bfnrt])/g, (code) => JSON.parse(`"${code}"`));
  return plainText(unescaped).replaceAll('\n', ' ');
}

/** The line of a cell that a line of JSON holds. Any other is given back as it is. */
export function cellLineOf(text: string): string {
  const value = jsonOn(text);
  return typeof value === 'string' ? value.replace(/\r?\n$/, '') : text;
}
