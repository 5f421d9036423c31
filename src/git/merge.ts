import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fromByteString, looksBinary } from '../core/encoding.ts';
import { GitError } from './git.ts';
import { type Edit, foldersAbove, isRegularFile, type ObjectStore, type TreeEntry } from './object-store.ts';
import type { Merge, TreeId } from './types.ts';

/** `git merge-file` exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

export async function mergeCommits(store: ObjectStore, first: string, others: string[]): Promise<Merge> {
  const git = store.git.with({
    env: { GIT_SHALLOW_FILE: join(store.repository.commonDir, 'shallow') },
    config: { 'user.name': 'sreview', 'user.email': 'sreview@example.invalid' },
  });
  const options = ['--write-tree', '-z', '--name-only', '--no-messages', '--allow-unrelated-histories'];
  const merge: Merge = { tree: '', conflicts: [] };
  let commit = first;
  for (const other of others) {
    const args = ['merge-tree', ...options, commit, other];
    const result = await git.attempt(args);
    const [tree, ...conflicts] = result.stdout.toString().split('\0').slice(0, -1);
    if (!tree || (result.exit !== 0 && result.exit !== 1)) throw new GitError(args, result);
    merge.tree = tree;
    merge.conflicts.push(...conflicts);
    // Git merges two commits at a time, so an octopus needs one for each step.
    if (other !== others.at(-1))
      commit = await git.text(['commit-tree', '-m', 'Merge', '-p', commit, '-p', other, tree]);
  }
  return merge;
}

/** Merges path by path. Renames are not followed: an edit to a file that the other side moved is a conflict. */
export async function mergeTrees(store: ObjectStore, base: TreeId, ours: TreeId, theirs: TreeId): Promise<Merge> {
  const [ourChanges, theirChanges] = await Promise.all([
    store.differences(base, ours),
    store.differences(base, theirs),
  ]);
  const ourEntries = new Map(ourChanges.map(({ path, after }) => [path, after]));
  const ourFolders = new Set(ourChanges.flatMap(({ path, after }) => (after ? foldersAbove(path) : [])));
  const edits: Edit[] = [];
  const conflicts: string[] = [];
  for (const { path, before, after } of theirChanges) {
    const our = ourEntries.get(path);
    if (our !== undefined && our?.id === after?.id && our?.mode === after?.mode) continue;
    const obstructed = after && (ourFolders.has(path) || foldersAbove(path).some((folder) => ourEntries.get(folder)));
    const merged = obstructed ? 'conflict' : our === undefined ? after : await mergeFile(store, before, our, after);
    if (merged === 'conflict') conflicts.push(fromByteString(path));
    else edits.push({ path, after: merged });
  }
  return { tree: await store.edit(ours, edits), conflicts };
}

async function mergeFile(
  store: ObjectStore,
  base: TreeEntry | null,
  ours: TreeEntry | null,
  theirs: TreeEntry | null,
): Promise<TreeEntry | 'conflict'> {
  if (!isRegularFile(base) || !isRegularFile(ours) || !isRegularFile(theirs)) return 'conflict';
  const mode = ours.mode === base.mode ? theirs.mode : ours.mode;
  if (ours.id === base.id) return { mode, id: theirs.id };
  if (theirs.id === base.id || theirs.id === ours.id) return { mode, id: ours.id };
  const versions = await store.readBlobs([ours.id, base.id, theirs.id]);
  if (versions.some(looksBinary)) return 'conflict';
  return store.withPath(async (folder) => {
    await mkdir(folder);
    await Promise.all(versions.map((content, index) => writeFile(join(folder, String(index)), content)));
    const args = ['merge-file', '--stdout', ...versions.map((_, index) => join(folder, String(index)))];
    const result = await store.git.attempt(args);
    if (result.exit === 0) return { mode, id: await store.writeBlob(result.stdout) };
    if (Number(result.exit) <= MOST_CONFLICTS) return 'conflict';
    throw new GitError(args, result);
  });
}
