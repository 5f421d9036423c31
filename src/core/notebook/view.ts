import { decodeBytes } from '../encoding.ts';
import { type Cell, type CellLine, isNotebook, parseCells } from './cells.ts';
import { cellsInFragment, sourceIndents } from './fragments.ts';

export interface Notebook {
  cells: Cell[];
  /** Where the JSON is not valid. The cells are then told from the outputs by their indentation. */
  invalidLine?: number;
}

export interface ShownFile {
  lines: CellLine[];
  isCells: boolean;
}

/** Null for text that is no notebook, such as an LFS pointer. */
export function readNotebook(text: string): Notebook | null {
  const parsed = parseCells(text);
  if (parsed === null || 'cells' in parsed) return parsed;
  if (!text.includes('"cell_type"')) return null;
  const texts = text.split(/\r?\n/);
  const { invalidLine } = parsed;
  const cells = cellsInFragment(numbered(texts), sourceIndents(texts));
  return { invalidLine, cells };
}

/** A file's lines as a model is shown them: of a notebook, only the cells. */
export function shownLines(path: string, text: string): ShownFile {
  const cells = isNotebook(path) ? readNotebook(text)?.cells : undefined;
  return cells
    ? { lines: cells.flatMap(({ lines }) => lines), isCells: true }
    : { lines: numbered(text.replace(/\r?\n$/, '').split(/\r?\n/)), isCells: false };
}

/** The same as one text, in which a quote can be looked for. */
export function shownText(path: string, bytes: Buffer): string {
  return joinLines(shownLines(path, decodeBytes(bytes)).lines);
}

export function joinLines(lines: CellLine[]): string {
  return lines.map(({ text }) => text).join('\n');
}

function numbered(texts: string[]): CellLine[] {
  return texts.map((text, index) => ({ line: index + 1, text }));
}
