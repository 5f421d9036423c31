import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { printable } from '../core/text.ts';
import { formatNumbered, numberedLength } from './format.ts';
import { countLines } from './parse/section.ts';

/** Changed lines, and characters of numbered text. */
export interface Size {
  lines: number;
  characters: number;
}

/** The fewest characters in a piece of a line, so that cutting ends even when the headers exceed the limit. */
const MIN_PIECE_CHARACTERS = 8;

export function sizeOf(file: FileChange): Size {
  return { lines: file.added + file.removed, characters: formatNumbered(file).length };
}

export function sum(one: Size, other: Size): Size {
  return { lines: one.lines + other.lines, characters: one.characters + other.characters };
}

export function fits(size: Size, limits: Size): boolean {
  return size.lines <= limits.lines && size.characters <= limits.characters;
}

/** Cuts a file into pieces within the limits: between hunks if it can, else between lines, else within a line. */
export function cutFile(file: FileChange, limits: Size): FileChange[] {
  const header = sizeOf(withHunks(file, []));
  const room = { lines: limits.lines, characters: limits.characters - header.characters };
  const hunks = file.hunks.flatMap((hunk) => cutHunk(hunk, room));
  const measure = (hunk: Hunk): Size => {
    const { lines, characters } = sizeOf(withHunks(file, [hunk]));
    return { lines, characters: characters - header.characters };
  };
  return groupWithin(hunks, measure, room).map((group) => withHunks(file, group));
}

function withHunks(file: FileChange, hunks: Hunk[]): FileChange {
  return { ...file, hunks, ...countLines(hunks) };
}

/** Groups items in order, starting a new group when the next would not fit. */
function groupWithin<Item>(items: Item[], measure: (item: Item) => Size, limits: Size): Item[][] {
  let group: Item[] = [];
  let total: Size = { lines: 0, characters: 0 };
  const groups = [group];
  for (const item of items) {
    const size = measure(item);
    total = sum(total, size);
    if (group.length > 0 && !fits(total, limits)) {
      group = [];
      total = size;
      groups.push(group);
    }
    group.push(item);
  }
  return groups;
}

function cutHunk(hunk: Hunk, limits: Size): Hunk[] {
  const digits = String(Math.max(hunk.oldStart, hunk.newStart) + hunk.lines.length).length;
  const characters = limits.characters - printable(`@@ - + @@ ${hunk.heading}\n`).length - 2 * digits;
  const lines = hunk.lines.flatMap((line) => cutLine(line, characters - numberedLength({ ...line, text: '' }, digits)));
  const measure = (line: DiffLine): Size => {
    return { lines: line.kind === 'context' ? 0 : 1, characters: numberedLength(line, digits) };
  };

  // As in any unified diff, a side with no lines starts at the line before.
  const last = {
    oldLine: lineBefore(hunk, 'oldLine', hunk.oldStart),
    newLine: lineBefore(hunk, 'newLine', hunk.newStart),
  };
  return groupWithin(lines, measure, { lines: limits.lines, characters }).map((group) => {
    const start = (side: 'oldLine' | 'newLine'): number => {
      const numbers = group.flatMap((line) => line[side] ?? []);
      last[side] = numbers.at(-1) ?? last[side];
      return numbers[0] ?? last[side];
    };
    return { oldStart: start('oldLine'), newStart: start('newLine'), heading: hunk.heading, lines: group };
  });
}

function lineBefore(hunk: Hunk, side: 'oldLine' | 'newLine', start: number): number {
  return hunk.lines.some((line) => line[side] !== null) ? start - 1 : start;
}

/** Every piece of a long line keeps the line's number. */
function cutLine(line: DiffLine, characters: number): DiffLine[] {
  const room = Math.max(characters, MIN_PIECE_CHARACTERS);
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
