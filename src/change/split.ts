import { posix } from 'node:path';
import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { digest, printable } from '../core/text.ts';
import { isTestPath } from './file-kinds.ts';
import { formatNumbered, numberedLength } from './format.ts';
import { countLines } from './parse/section.ts';

/** What one reviewer reads. A file too large for one part is in several, a piece in each. */
export type Part = FileChange[];

/** A part may run this far over its lines, so that parts come out near the limit rather than well under it. */
const LINE_TOLERANCE = 1.25;
/** A reviewer has to quote every file, so each counts as at least this share of a part's lines. */
const LEAST_SHARE = 1 / 40;
/** Halving text shorter than this saves too little to make a prompt fit. */
const SHORTEST_TO_HALVE = 2000;
/** The fewest characters in a piece of a line, so that cutting ends even when the headers exceed the limit. */
const MIN_PIECE_CHARACTERS = 8;

/** Changed lines, and characters of numbered text. */
interface Size {
  lines: number;
  characters: number;
}

interface Piece {
  file: FileChange;
  size: Size;
  /** The path of the code that a test is about; for other files, their own. */
  subject: string;
}

/** Parts of about `lines` changed lines, and at most `characters` of numbered text. */
export function splitChange(files: FileChange[], limits: Size): Part[] {
  const most = { lines: Math.floor(limits.lines * LINE_TOLERANCE), characters: limits.characters };
  const subjectOf = findSubjects(files);
  const pieces = files.flatMap((file): Piece[] => {
    const [size, subject] = [sizeOf(file), subjectOf(file.path)];
    const lines = size.lines > 0 ? Math.max(size.lines, limits.lines * LEAST_SHARE) : 0;
    if (fits(size, most)) return [{ file, size: { ...size, lines }, subject }];
    return cutFile(file, limits).map((piece) => ({ file: piece, size: sizeOf(piece), subject }));
  });
  const order = ({ subject, file }: Piece): string => `${subject}\0${subject === file.path ? '' : file.path}`;
  pieces.sort((one, other) => compare(order(one), order(other)));
  return mergePieces(pieces, most);
}

/** Smaller parts with the same lines, or null if the part is as small as it can usefully be. */
export function halve(part: Part): Part[] | null {
  const [file] = part;
  if (!file) return null;
  if (part.length > 1) {
    const lengths = part.map((each) => sizeOf(each).characters);
    let left = lengths.reduce((total, length) => total + length) / 2;
    const middle = lengths.findIndex((length) => {
      left -= length;
      return left + length / 2 < 0;
    });
    const cut = middle < 0 ? part.length - 1 : Math.max(middle, 1);
    return [part.slice(0, cut), part.slice(cut)];
  }
  const { lines, characters } = sizeOf(file);
  const pieces = cutFile(file, {
    lines: Math.max(Math.ceil(lines / 2), 1),
    characters: Math.max(Math.ceil(characters * 0.6), SHORTEST_TO_HALVE),
  });
  return pieces.length > 1 ? pieces.map((piece) => [piece]) : null;
}

/**
 * Merges neighbouring pieces wherever the result fits, most closely related paths first. The order depends on paths
 * alone, so an edit regroups files only if it takes a part over the limit, and then only nearby. Filling parts from
 * the first file on would shift every later part, and lose their cached reviews.
 */
function mergePieces(pieces: Piece[], limits: Size): Part[] {
  const runs = pieces.map(({ size }, index) => ({ first: index, last: index, size }));
  const boundaries = pieces.flatMap((piece, index) => {
    const before = pieces[index - 1];
    if (!before || before.file.path === piece.file.path) return [];
    const closeness =
      before.subject === piece.subject ? Number.MAX_SAFE_INTEGER : sharedFolders(before.subject, piece.subject);
    return [{ index, closeness, tieBreak: digest(piece.file.path) }];
  });
  boundaries.sort((one, other) => other.closeness - one.closeness || compare(one.tieBreak, other.tieBreak));

  const merged = new Set<number>();
  for (const { index } of boundaries) {
    const [left, right] = [runs[index - 1], runs[index]];
    if (!left || !right) continue;
    const run = { first: left.first, last: right.last, size: sum(left.size, right.size) };
    if (!fits(run.size, limits)) continue;
    // Later merges look only at a run's first and last entries, so only those are updated.
    runs[run.first] = run;
    runs[run.last] = run;
    merged.add(index);
  }
  return runs.flatMap(({ last }, index) =>
    merged.has(index) ? [] : [pieces.slice(index, last + 1).map(({ file }) => file)],
  );
}

/** Pairs each test with the changed file of the same name whose folders are most like its own. */
function findSubjects(files: FileChange[]): (path: string) => string {
  const sources = new Map<string, string>();
  const paths = files.map(({ path }) => path).sort(compare);
  for (const path of paths.filter((each) => !isTestPath(each))) {
    for (const key of pairingKeys(path)) if (!sources.has(key)) sources.set(key, path);
  }
  return (path) => {
    const keys = isTestPath(path) ? pairingKeys(path) : [];
    return keys.map((key) => sources.get(key)).find(Boolean) ?? path;
  };
}

/** For `app/test/cart/total.test.ts`: `app/cart/total`, `cart/total` and `total`. */
function pairingKeys(path: string): string[] {
  const stem = posix.parse(path).name.replace(/^test_|[._-](test|spec)$|(Tests?|IT)$/, '');
  const folders = path
    .split('/')
    .slice(0, -1)
    .filter((folder) => !/^(src|lib|main|tests?|__tests__|specs?)$/.test(folder));
  return [...folders, stem].map((_, from, steps) => steps.slice(from).join('/'));
}

function sharedFolders(one: string, other: string): number {
  const [folders, others] = [one.split('/').slice(0, -1), other.split('/').slice(0, -1)];
  const different = folders.findIndex((folder, depth) => folder !== others[depth]);
  return different < 0 ? folders.length : different;
}

/** By code unit, so that the user's locale cannot change the parts. */
function compare(one: string, other: string): number {
  return one < other ? -1 : Number(one > other);
}

function sizeOf(file: FileChange): Size {
  return { lines: file.added + file.removed, characters: formatNumbered(file).length };
}

function sum(one: Size, other: Size): Size {
  return { lines: one.lines + other.lines, characters: one.characters + other.characters };
}

function fits(size: Size, limits: Size): boolean {
  return size.lines <= limits.lines && size.characters <= limits.characters;
}

/** Cuts a file into pieces within the limits: between hunks if it can, else between lines, else within a line. */
function cutFile(file: FileChange, limits: Size): FileChange[] {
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
