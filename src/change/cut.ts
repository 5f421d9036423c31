import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { printable } from '../core/text.ts';
import { findCutPoints, STARTS } from './cut-points.ts';
import { formatNumbered, numberedLength } from './format.ts';
import { countLines } from './parse/section.ts';

/** The fewest characters in a piece of a line, so that cutting ends even when the headers exceed the limit. */
const MIN_PIECE_CHARACTERS = 8;

/** Changed lines, and characters of numbered text. */
export interface Size {
  lines: number;
  characters: number;
}

/** A line, or a stretch of a long one, with what a piece that starts there needs to know. */
interface Row {
  line: DiffLine;
  hunk: Hunk;
  /** One of `STARTS`. */
  starts: number;
  /** The number of the last line before it, on each side. */
  previous: { oldLine: number; newLine: number };
  /** The size of all rows before it, and of those with it. Each hunk's header counts with its first row. */
  before: Size;
  after: Size;
  /** The characters of the extra hunk header that a cut before this row needs. */
  reopening: number;
}

export function sizeOf(file: FileChange): Size {
  return { lines: file.added + file.removed, characters: formatNumbered(file).length };
}

export function sum(one: Size, other: Size): Size {
  return { lines: one.lines + other.lines, characters: one.characters + other.characters };
}

export function fits(size: Size, limits: Size): boolean {
  return size.lines <= limits.lines && size.characters <= limits.characters;
}

/**
 * Cuts a file into pieces within `target`, at the best cut points that allow it. A piece may grow to `most` to keep
 * one test or function whole.
 */
export function cutFile(file: FileChange, target: Size, most: Size): FileChange[] {
  const header = sizeOf(withHunks(file, [])).characters;
  const rows = rowsOf(file, target.characters - header);
  const measure = (from: number, to: number): Size => {
    const [first, last] = [rows[from], rows[to - 1]];
    if (!first || !last) return { lines: 0, characters: header };
    return {
      lines: last.after.lines - first.before.lines,
      characters: header + first.reopening + last.after.characters - first.before.characters,
    };
  };
  /** The ends of the stretches to keep whole. Only a stretch that is too large is divided at worse cut points. */
  const divide = (from: number, to: number, worst: number): number[] => {
    if (worst > STARTS.line || fits(measure(from, to), most)) return [to];
    const ends: number[] = [];
    for (let at = from + 1; at < to; at++) if ((rows[at] as Row).starts <= worst) ends.push(at);
    return [...ends, to].flatMap((end, index) => divide(ends[index - 1] ?? from, end, worst + 1));
  };

  const pieces: Row[][] = [];
  let [from, to] = [0, 0];
  for (const end of divide(0, rows.length, STARTS.test)) {
    // Context alone gives a reviewer nothing to judge.
    const isContext = measure(from, to).lines === 0 || measure(to, end).lines === 0;
    if (to > from && !fits(measure(from, end), isContext ? most : target)) {
      pieces.push(rows.slice(from, to));
      from = to;
    }
    to = end;
  }
  return [...pieces, rows.slice(from)].map((piece) => withHunks(file, hunksOf(piece)));
}

function withHunks(file: FileChange, hunks: Hunk[]): FileChange {
  return { ...file, hunks, ...countLines(hunks) };
}

function rowsOf(file: FileChange, characters: number): Row[] {
  const cutPoints = findCutPoints(file).values();
  const rows: Row[] = [];
  let total: Size = { lines: 0, characters: 0 };
  for (const hunk of file.hunks) {
    const digits = String(Math.max(hunk.oldStart, hunk.newStart) + hunk.lines.length).length;
    const header = printable(`@@ - + @@ ${hunk.heading}\n`).length + 2 * digits;
    let last = {
      oldLine: lineBefore(hunk, 'oldLine', hunk.oldStart),
      newLine: lineBefore(hunk, 'newLine', hunk.newStart),
    };
    for (const whole of hunk.lines) {
      const previous = last;
      last = { oldLine: whole.oldLine ?? last.oldLine, newLine: whole.newLine ?? last.newLine };
      let starts = cutPoints.next().value ?? STARTS.line;
      for (const line of cutLine(whole, characters - header, digits)) {
        const before = total;
        const reopening = rows.at(-1)?.hunk === hunk ? header : 0;
        const length = numberedLength(line, digits) + header - reopening;
        total = sum(total, { lines: line.kind === 'context' ? 0 : 1, characters: length });
        rows.push({ line, hunk, starts, previous, before, after: total, reopening });
        starts = STARTS.line;
      }
    }
  }
  return rows;
}

function hunksOf(rows: Row[]): Hunk[] {
  const firsts = [...rows.keys()].filter((index) => rows[index]?.hunk !== rows[index - 1]?.hunk);
  return firsts.map((first, position) => {
    const { hunk, previous } = rows[first] as Row;
    const lines = rows.slice(first, firsts[position + 1]).map(({ line }) => line);
    // As in any unified diff, a side with no lines starts at the line before.
    const start = (side: 'oldLine' | 'newLine'): number =>
      lines.find((line) => line[side] !== null)?.[side] ?? previous[side];
    return { oldStart: start('oldLine'), newStart: start('newLine'), heading: hunk.heading, lines };
  });
}

function lineBefore(hunk: Hunk, side: 'oldLine' | 'newLine', start: number): number {
  return hunk.lines.some((line) => line[side] !== null) ? start - 1 : start;
}

/** Every piece of a long line keeps the line's number. */
function cutLine(line: DiffLine, characters: number, digits: number): DiffLine[] {
  if (numberedLength(line, digits) <= characters) return [line];
  const room = Math.max(characters - numberedLength({ ...line, text: '' }, digits), MIN_PIECE_CHARACTERS);
  if (printable(line.text).length <= room) return [line];
  const { noNewline: _, ...unfinished } = line;
  const pieces: DiffLine[] = [];
  for (let start = 0; start < line.text.length; ) {
    let text = line.text.slice(start, start + room);
    while (printable(text).length > room) text = text.slice(0, Math.floor(text.length * 0.8));
    if (text.length > 1) text = text.replace(/[\ud800-\udbff]$/, '');
    start += text.length;
    pieces.push({ ...(start < line.text.length ? unfinished : line), text });
  }
  return pieces;
}
