import { posix } from 'node:path';
import type { FileChange } from '../core/diff.ts';
import { digest } from '../core/text.ts';
import { findLinks } from './coupling.ts';
import { cutFile, fits, type Size, sizeOf, sum } from './cut.ts';
import { isProgramPath, isTestPath } from './file-kinds.ts';
import { similarGroups } from './similar.ts';

/** What one reviewer reads. A file too large for one part is in several, a piece in each. */
export type Part = FileChange[];

/** A part may run this far over its lines, so that parts come out near the limit rather than well under it. */
const LINE_TOLERANCE = 1.25;
/** A reviewer has to quote every file, so each counts as at least this share of a part's lines. */
const LEAST_SHARE = 1 / 40;
/** Halving text shorter than this saves too little to make a prompt fit. */
const SHORTEST_TO_HALVE = 2000;
/** A half may be this much of the whole, to keep a test or a function in one piece. */
const MOST_OF_A_HALF = 0.8;
/** A part under this share of the limit may join one of the parts at these distances. */
const LEFTOVER_SHARE = 1 / 4;
const NEARBY = [-1, 1, -2, 2, -3, 3];
/** This many lines of tests, fixtures, snapshots or docs count as one of source. */
const SUPPORTING_LINES = 5;
const FIXTURE = /(^|\/)(_*fixtures?_*|snapshots?)\/|\.(snap|golden)$/;
const DOCUMENT = /\.(md|mdx|markdown|rst|adoc)$|(^|\/)(docs?\/.*\.txt|README|CHANGELOG|CHANGES|NEWS|LICENSE)$/;
/** In the order that a reviewer reads them. */
const KINDS = ['source', 'test', 'document', 'other'] as const;

interface Piece {
  file: FileChange;
  kind: (typeof KINDS)[number];
  /** With its lines weighted. */
  size: Size;
  /** The path of the code that a test is about; for other files, their own. */
  subject: string;
  isCut: boolean;
  /** Whether an earlier file has the same edit. */
  isRepeat: boolean;
}

/** Pieces that will share a part. */
interface FileGroup {
  pieces: Piece[];
  size: Size;
  /** The piece that gives the group its place in path order. */
  anchor: Piece;
}

/** Parts of about `lines` weighted changed lines, and at most `characters` of numbered text. */
export function splitChange(files: FileChange[], limits: Size): Part[] {
  const most = { lines: Math.floor(limits.lines * LINE_TOLERANCE), characters: limits.characters };
  const subjectOf = findSubjects(files);
  const repeats = new Set(similarGroups(files).flatMap((paths) => paths.slice(1)));
  const pieces = files.flatMap((whole): Piece[] => {
    const [kind, subject, isRepeat] = [kindOf(whole.path), subjectOf(whole.path), repeats.has(whole.path)];
    const scale = scaleOf(kind);
    const scaled = ({ lines, characters }: Size): Size => ({ lines: lines * scale, characters });
    const isCut = !fits(sizeOf(whole), scaled(most));
    const least = isRepeat ? 0 : limits.lines * LEAST_SHARE;
    return (isCut ? cutFile(whole, scaled(limits), scaled(most)) : [whole]).map((file) => {
      const { lines, characters } = sizeOf(file);
      const size = { lines: lines > 0 ? Math.max(lines / scale, least) : 0, characters };
      return { file, kind, size, subject, isCut, isRepeat };
    });
  });
  pieces.sort((one, other) => compare(pathOrder(one), pathOrder(other)));
  return mergeLeftovers(mergeNeighbours(groupCoupled(pieces, most), most), most).map((part) =>
    part.sort((one, other) => compare(readingOrder(one), readingOrder(other))).map(({ file }) => file),
  );
}

/** `splitChange` gives at least this many parts. Only the files' paths and counts of lines are read. */
export function fewestParts(files: FileChange[], partLines: number): number {
  const lines = files.reduce((total, { path, added, removed }) => total + (added + removed) / scaleOf(kindOf(path)), 0);
  return Math.floor(lines / (partLines * LINE_TOLERANCE));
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
  const share = (ofLines: number, ofCharacters: number): Size => ({
    lines: Math.max(Math.ceil(lines / 2), Math.floor(lines * ofLines), 1),
    characters: Math.max(Math.ceil(characters * ofCharacters), SHORTEST_TO_HALVE),
  });
  const pieces = cutFile(file, share(0.5, 0.6), share(MOST_OF_A_HALF, MOST_OF_A_HALF));
  return pieces.length > 1 ? pieces.map((piece) => [piece]) : null;
}

function kindOf(path: string): Piece['kind'] {
  if (isTestPath(path) || FIXTURE.test(path)) return 'test';
  if (isProgramPath(path)) return 'source';
  return DOCUMENT.test(path) ? 'document' : 'other';
}

function scaleOf(kind: Piece['kind']): number {
  return kind === 'test' || kind === 'document' ? SUPPORTING_LINES : 1;
}

function pathOrder({ subject, file }: Piece): string {
  return `${subject}\0${subject === file.path ? '' : file.path}`;
}

function readingOrder(piece: Piece): string {
  return `${KINDS.indexOf(piece.kind)}${pathOrder(piece)}`;
}

/**
 * Joins source files that use one another, strongest link first, wherever the result fits. Tests join their code
 * afterwards, so that they take no room from source.
 */
function groupCoupled(pieces: Piece[], limits: Size): FileGroup[] {
  const groups = new Map(pieces.map((piece) => [piece, { pieces: [piece], size: piece.size, anchor: piece }]));
  const join = (one: Piece, other: Piece): void => {
    const [left, right] = [groups.get(one), groups.get(other)];
    // A group takes the place of its one cut piece, so that the pieces of a file stay apart and in order.
    if (!left || !right || left === right || (left.anchor.isCut && right.anchor.isCut)) return;
    const size = sum(left.size, right.size);
    if (!fits(size, limits)) return;
    const isLeftFirst = readingOrder(left.anchor) < readingOrder(right.anchor);
    const { anchor } = left.anchor.isCut || (isLeftFirst && !right.anchor.isCut) ? left : right;
    const [larger, smaller] = left.pieces.length < right.pieces.length ? [right, left] : [left, right];
    Object.assign(larger, { size, anchor });
    for (const piece of smaller.pieces) {
      larger.pieces.push(piece);
      groups.set(piece, larger);
    }
  };

  const links = rankLinks(pieces);
  for (const [user, used] of links) if (user.kind === 'source') join(user, used);
  const byPath = new Map(pieces.map((piece) => [piece.file.path, piece]));
  const joinTest = (test: Piece, code: Piece | undefined): void => {
    if (code && test.kind === 'test' && groups.get(test)?.pieces.length === 1) join(test, code);
  };
  for (const [user, used] of links) if (user.subject === used.file.path) joinTest(user, used);
  for (const piece of pieces) if (piece.subject !== piece.file.path) joinTest(piece, byPath.get(piece.subject));
  for (const [user, used] of links) joinTest(user, used);
  return [...groups].flatMap(([piece, group]) => (group.anchor === piece ? [group] : []));
}

/** Pairs of a piece and a source piece that it uses, those that most need to share a part first. */
function rankLinks(pieces: Piece[]): [Piece, Piece][] {
  const programs = pieces.filter(({ file }) => isProgramPath(file.path));
  if (programs.every(({ file }) => file.path === programs[0]?.file.path)) return [];
  const links = findLinks(programs.map(({ file }) => file)).flatMap(({ from, to, strength }) => {
    const [user, used] = [programs[from], programs[to]];
    if (!user || used?.kind !== 'source') return [];
    // Fifty callers with the same edit must not fill the part before the one that differs.
    const rank = user.isRepeat || used.isRepeat ? 0 : strength;
    return [{ user, used, to, rank, closeness: sharedFolders(user.file.path, used.file.path) }];
  });
  links.sort((one, other) => other.rank - one.rank || other.closeness - one.closeness || one.to - other.to);
  return links.map(({ user, used }) => [user, used]);
}

/**
 * Merges neighbouring groups wherever the result fits, most closely related paths first. The order depends on paths
 * alone, so an edit regroups files only if it takes a part over the limit, and then only nearby. Filling parts from
 * the first file on would shift every later part, and lose their cached reviews.
 */
function mergeNeighbours(groups: FileGroup[], limits: Size): Piece[][] {
  const runs = groups.map(({ size }, index) => ({ first: index, last: index, size }));
  const boundaries = groups.flatMap(({ anchor: piece }, index) => {
    const before = groups[index - 1]?.anchor;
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
    merged.has(index) ? [] : [groups.slice(index, last + 1).flatMap(({ pieces }) => pieces)],
  );
}

/** A few small files between two full parts would cost a review of their own, so they join a nearby part with room. */
function mergeLeftovers(parts: Piece[][], limits: Size): Piece[][] {
  const total = (part: Piece[]): Size => part.map(({ size }) => size).reduce(sum);
  for (const [index, part] of parts.entries()) {
    if (total(part).lines > limits.lines * LEFTOVER_SHARE || part.some(({ isCut }) => isCut)) continue;
    const nearby = NEARBY.map((distance) => parts[index + distance] ?? []);
    const other = nearby.find((each) => each.length > 0 && fits(total([...each, ...part]), limits));
    if (other) for (const piece of part.splice(0)) other.push(piece);
  }
  return parts.filter((part) => part.length > 0);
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
  let folders = 0;
  for (let at = 0; at < one.length && one[at] === other[at]; at++) if (one[at] === '/') folders++;
  return folders;
}

/** By code unit, so that the user's locale cannot change the parts. */
function compare(one: string, other: string): number {
  return one < other ? -1 : Number(one > other);
}
