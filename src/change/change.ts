import type { FileChange } from '../core/diff.ts';
import { UsageError } from '../core/errors.ts';
import { MAX_INPUT_BYTES } from '../core/files.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { decodedTrees } from './decode.ts';
import { parseDiff } from './parse.ts';

export interface Change {
  /** Which change was taken, for a person. It may name branches, so it is never for the reviewer. */
  description: string;
  files: FileChange[];
  /** Null for a diff that is reviewed as text. */
  revisions: { base: TreeId; head: TreeId } | null;
  uncommitted: boolean;
  notes: string[];
}

export async function changeBetween(trees: Trees, base: TreeId, head: TreeId, description: string): Promise<Change> {
  const revisions = { base, head };
  const change = {
    description,
    files: await filesBetween(trees, base, head),
    revisions,
    uncommitted: false,
    notes: [],
  };
  const decoded = await decodedTrees(change.files, trees, revisions);
  if (decoded === null) return change;

  const texts = new Map((await filesBetween(trees, decoded.base, decoded.head)).map((file) => [file.path, file]));
  const files = change.files.map((file) => {
    if (!decoded.paths.has(file.path)) return file;
    const { binary = false, hunks = [], added = 0, removed = 0 } = texts.get(file.path) ?? {};
    return { ...file, binary, hunks, added, removed };
  });
  const note = `Read as text, though git sees binary (UTF-16, or a NUL): ${[...decoded.paths].join(', ')}.`;
  return { ...change, files, notes: [note] };
}

async function filesBetween(trees: Trees, base: TreeId, head: TreeId): Promise<FileChange[]> {
  const diff = base === head ? Buffer.alloc(0) : await trees.textDiff(base, head, MAX_INPUT_BYTES);
  if (diff === null) {
    throw new UsageError(
      'input-too-large',
      'The change is over the limit of 50 MB of diff.',
      'Review a smaller range, or add generated files to .gitignore.',
    );
  }
  return parseDiff(diff).files;
}
