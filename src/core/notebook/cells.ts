// A Jupyter notebook as its cells: plain lines, each numbered by the line of the JSON that holds it.
import { findNodeAtLocation, type Node, type ParseError, parseTree } from 'jsonc-parser';
import { orElse } from '../errors.ts';
import { digest } from '../text.ts';

export interface CellLine {
  /** Lines share a number where the JSON has them on one line. */
  line: number;
  text: string;
  /** It is not the notebook's own text, but says what kind of cell follows. */
  isHeader?: true;
}

export interface Cell {
  /** Such as `cell 3, code`. Empty where that is not known. */
  title: string;
  lines: CellLine[];
  /** The JSON value that holds the cell's text. */
  source?: Node | undefined;
}

const INLINE_MEDIA = /(data:[\w.+/-]{1,60};base64,)([\w+/=]{200})[\w+/=]*/g;

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path);
}

/** In the percent format of Jupytext and VS Code. Tags are shown since they decide how a cell is run. */
export function cellHeader(type: string, tags: unknown[] = []): string {
  return `# %% [${type}]${tags.length > 0 ? ` tags=${JSON.stringify(tags)}` : ''}`;
}

/** The digest shows when one picture replaces another. */
export function withoutPictures(text: string): string {
  return text.replace(INLINE_MEDIA, (data, start) => `${start}[not shown:${digest(data).slice(0, 8)}]`);
}

export function splitSource(source: string): string[] {
  return source.replace(/\r?\n$/, '').split(/\r?\n/);
}

/** The strings of a cell's source, which is one string or a list of them. */
export function piecesOf(source: Node | undefined): Node[] {
  return (source?.children ?? (source ? [source] : [])).filter(({ type }) => type === 'string');
}

/** The cells, or the line at which the JSON is not valid. Null for JSON that is no notebook. */
export function parseCells(text: string): { cells: Cell[] } | { invalidLine: number } | null {
  const errors: ParseError[] = [];
  // Deep nesting overflows the parser's stack.
  const root = orElse(() => parseTree(text, errors, { disallowComments: true }), undefined);
  const lineAt = lineFinder(text);
  if (errors[0]) return { invalidLine: lineAt(errors[0].offset) };
  // Format 3 has its cells in worksheets.
  const sheets = member(root, 'cells') ? [root] : member(root, 'worksheets')?.children;
  if (!sheets) return null;

  const cells = sheets
    .flatMap((sheet) => member(sheet, 'cells')?.children ?? [])
    .map((node, index) => readCell(node, index + 1, lineAt));
  const kernel = root && findNodeAtLocation(root, ['metadata', 'kernelspec', 'name']);
  if (kernel) {
    const header: CellLine = { line: lineAt(kernel.offset), text: `# %% [kernel] ${kernel.value}`, isHeader: true };
    cells.splice(kernel.offset < (cells[0]?.source?.offset ?? 0) ? 0 : cells.length, 0, { title: '', lines: [header] });
  }
  return { cells };
}

function readCell(node: Node, number: number, lineAt: (offset: number) => number): Cell {
  const type = String(member(node, 'cell_type')?.value).replace(/\s/g, ' ');
  const tags = member(member(node, 'metadata'), 'tags')?.children?.map(({ value }) => value);
  const source = member(node, 'source') ?? member(node, 'input');
  const lines: CellLine[] = [{ line: lineAt((source ?? node).offset), text: cellHeader(type, tags), isHeader: true }];
  // A string need not end where a line does.
  let unfinished: CellLine | undefined;
  for (const { value, offset } of piecesOf(source)) {
    for (const part of String(value).match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const line = unfinished ?? { line: lineAt(offset), text: '' };
      if (!unfinished) lines.push(line);
      line.text += part.replace(/\r?\n$/, '');
      unfinished = part.endsWith('\n') ? undefined : line;
    }
  }
  if (type !== 'code') for (const line of lines) line.text = withoutPictures(line.text);
  return { title: `cell ${number}, ${type}`, lines, source };
}

/** Of a repeated key, the last counts, as it does for Jupyter. */
function member(node: Node | undefined, key: string): Node | undefined {
  return node?.children?.findLast(({ type, children }) => type === 'property' && children?.[0]?.value === key)
    ?.children?.[1];
}

/** Gives the line of an offset. It is quick where each offset is near the one before. */
function lineFinder(text: string): (offset: number) => number {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  let line = 1;
  return (offset) => {
    while ((starts[line] ?? Infinity) <= offset) line++;
    while ((starts[line - 1] ?? 0) > offset) line--;
    return line;
  };
}
