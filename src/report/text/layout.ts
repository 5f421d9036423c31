import { Chalk, type ChalkInstance } from 'chalk';
import stringWidth from 'string-width';
import type { NextStep } from '../../core/report.ts';
import { manyLines } from '../inert.ts';
import { shortened } from '../wording.ts';
import { unbrokenPieces } from './line-breaks.ts';

export interface TextOptions {
  color: boolean;
  verbose: boolean;
  /** The terminal's width. Prose is wrapped to it, up to a width that still reads well. */
  columns?: number | undefined;
  /** What a person can run after a review. A loop's report has its own. */
  next?: NextStep[] | undefined;
}

export type TextLines = string[];

const WIDEST = 100;
const NARROWEST = 50;
/** The column at which the text of a report's field begins. */
export const LABEL_WIDTH = 12;
/** Where there is no terminal, a line is cut only so that a minified one cannot fill the log. */
const LONGEST_LINE = 400;

export function indent(lines: TextLines, width = 2): TextLines {
  return lines.map((line) => (line ? ' '.repeat(width) + line : line));
}

/** Joins blocks with a blank line, skipping empty ones. */
export function spaced(blocks: TextLines[]): TextLines {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}

/** In columns. Measuring is slow, and most text is ASCII. */
export function widthOf(text: string): number {
  if (/^[ -~…]*$/.test(text)) return text.length;
  // string-width gives no column to the Thai and Lao vowel AM, and one to a Thai mark that is measured alone.
  return stringWidth(text.replace(/[\u0e33\u0eb3]/g, 'a').replace(/^\p{Mn}$/u, ''));
}

/** The start of a text that fits in so many columns. */
function startOf(text: string, columns: number): string {
  if (2 * text.length <= columns) return text;
  let start = '';
  let width = 0;
  for (const character of text) {
    width += widthOf(character);
    if (width > columns) break;
    start += character;
  }
  return start;
}

/** A line that is cut, with a mark, where it is wider than `columns`. */
export function fitted(text: string, columns: number): string {
  return startOf(text, columns) === text ? text : `${startOf(text, columns - 1).trimEnd()}…`;
}

/** The last of `most` lines takes all that is left. */
function wrapped(paragraph: string, columns: number, most = Number.POSITIVE_INFINITY): TextLines {
  const lines = [''];
  for (const piece of unbrokenPieces(paragraph.trimEnd())) {
    const line = lines.pop() ?? '';
    const stays = !line || lines.length + 1 >= most || widthOf(line + piece) <= columns;
    lines.push(...(stays ? [line + piece] : [line, piece.trimStart()]));
  }
  return lines;
}

/** Lays untrusted text out for a terminal. */
export class TextLayout {
  readonly chalk: ChalkInstance;
  readonly verbose: boolean;
  readonly #width: number;
  readonly #columns: number;

  constructor({ color, verbose, columns }: TextOptions) {
    this.chalk = new Chalk({ level: color ? 1 : 0 });
    this.verbose = verbose;
    this.#width = Math.max(NARROWEST, Math.min(WIDEST, columns || WIDEST));
    this.#columns = Math.max(NARROWEST, columns || LONGEST_LINE);
  }

  /** Wraps between words, leaving room for a margin. A long word, such as a path, is never broken. */
  prose(text: string, margin = 0): TextLines {
    const clean = manyLines(text);
    if (!clean) return [];
    return clean.split('\n').flatMap((paragraph) => wrapped(paragraph, this.#width - margin));
  }

  /** Prose as one paragraph of at most `most` lines, unless verbose. */
  brief(text: string, margin: number, most: number): TextLines {
    if (this.verbose) return this.prose(text, margin);
    const clean = manyLines(
      shortened(text, 2 * most * WIDEST)
        .replace(/\s+/g, ' ')
        .trim(),
    );
    const room = this.#width - margin;
    const lines = clean ? wrapped(clean, room, most) : [];
    // One long word, such as a path, is left whole.
    return lines.map((line, index) =>
      index === most - 1 && unbrokenPieces(line).length > 1 ? fitted(line, room) : line,
    );
  }

  /** A label in the margin, and lines beside it. */
  field(label: string, lines: TextLines, paint: ChalkInstance = this.chalk.bold, width = LABEL_WIDTH): TextLines {
    const [first, ...rest] = lines;
    if (first === undefined) return [];
    return [paint(label) + ' '.repeat(Math.max(1, width - label.length)) + first, ...indent(rest, width)];
  }

  /** Wraps prose to fit beside a `field` label. */
  beside(text: string, most = Number.POSITIVE_INFINITY): TextLines {
    return Number.isFinite(most) ? this.brief(text, LABEL_WIDTH, most) : this.prose(text, LABEL_WIDTH);
  }

  /** The columns that a margin leaves. */
  room(margin: number): number {
    return this.#columns - margin;
  }

  /** A line of code or output, broken into at most `most` rows of the terminal. It is left whole if verbose. */
  rows(line: string, margin: number, most = 1): TextLines {
    const room = Math.max(NARROWEST / 2, this.room(margin));
    if (this.verbose) return [line];
    const start = startOf(line, room);
    if (most === 1 || start === line) return [fitted(line, room)];
    const space = start.lastIndexOf(' ');
    const end = space > start.length / 2 ? space : start.length;
    return [line.slice(0, end), ...indent(this.rows(line.slice(end).trimStart(), margin + 2, most - 1))];
  }

  /** What a program printed. */
  output(text: string, margin = 0): TextLines {
    const clean = manyLines(text);
    const rows = clean ? clean.split('\n').flatMap((line) => this.rows(line, margin + 2, 2)) : [];
    return rows.map((row) => `${this.chalk.dim('│')} ${row}`.trimEnd());
  }

  command(text: string): TextLines {
    return manyLines(text)
      .split('\n')
      .map((line, index) => `${index === 0 ? this.chalk.dim('$') : ' '} ${line}`);
  }

  /** How many items of a list to show. */
  limit(usual: number): number {
    return this.verbose ? Number.POSITIVE_INFINITY : usual;
  }
}
