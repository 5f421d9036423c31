// Reads a very large diff for its files and their counts of lines, in little memory.
import type { FileChange } from '../core/diff.ts';
import { MAX_INPUT_BYTES, orElse } from '../core/errors.ts';
import { GIT_HEADER } from './parse/git.ts';
import { parseDiff } from './parse.ts';
import { bearsOnSkipping } from './skip.ts';

/** A smaller diff takes under a second to read whole. */
const LEAST_BYTES = 4e6;
const STRETCH_BYTES = 100_000;

export interface ReadOptions {
  /** A very large change may be given as an outline. */
  mayOutline?: boolean;
}

export interface DiffOutline {
  files: FileChange[];
  /** The diff without its content. */
  headers: Buffer;
}

/** Null for a diff that is not worth outlining, or that has a fault, which reading it whole will name. */
export function outlineOf(diff: Buffer, { mayOutline }: ReadOptions): DiffOutline | null {
  if (!mayOutline || diff.length < LEAST_BYTES || diff.length > MAX_INPUT_BYTES) return null;
  const outlines = orElse(() => stretchesOf(diff).map(outlineStretch), []);
  const files = outlines.flatMap((each) => each.files);
  if (files.length === 0 || new Set(files.map(({ path }) => path)).size < files.length) return null;
  return { files, headers: Buffer.concat(outlines.map(({ headers }) => headers)) };
}

function outlineStretch(stretch: Buffer): DiffOutline {
  const { files, headers } = parseDiff(stretch, bearsOnSkipping);
  // Copied, since a slice of the stretch's text would keep all of it in memory.
  return { files: structuredClone(files), headers: headers() };
}

/** A plain git diff, cut between files. A mail or a log stays whole, since its messages speak of all its files. */
function stretchesOf(diff: Buffer): Buffer[] {
  if (diff.indexOf(GIT_HEADER) !== 0) return [diff];
  const stretches = [];
  for (let start = 0, end = 0; start < diff.length; start = end) {
    end = diff.indexOf(`\n${GIT_HEADER}`, start + STRETCH_BYTES) + 1 || diff.length;
    stretches.push(diff.subarray(start, end));
  }
  return stretches;
}
