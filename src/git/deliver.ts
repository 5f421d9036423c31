import { devNull } from 'node:os';
import { basename, join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { openScratch } from '../store/scratch.ts';
import { findObstacles, planWrite, stampOf, writeAll } from './file-writes.ts';
import { openPack } from './packs.ts';
import { userGit } from './repository.ts';
import type { Repository, TreeId, Trees } from './types.ts';

const FALLBACK_IDENTITY = { 'user.name': 'sreview', 'user.email': 'sreview@localhost' };

/** Merges the change from `base` to `head` into the working tree, uncommitted. With any conflict, writes nothing. */
export async function applyToWorkingTree(
  repository: Repository,
  trees: Trees,
  base: TreeId,
  head: TreeId,
): Promise<{ conflicts: string[] }> {
  const { root } = repository;
  const touched = await trees.changedPaths(base, head);
  const stamps = new Map(touched.map((path) => [path, stampOf(root, path)]));
  const current = await trees.ofWorkingTree({ force: touched });
  const merged = await trees.merge(base, current, head);
  if (merged.conflicts.length > 0) return { conflicts: merged.conflicts };
  const paths = await trees.changedPaths(current, merged.tree);
  if (paths.length === 0) return { conflicts: [] };

  const scratch = await openScratch(repository.env);
  try {
    const [before, after] = [join(scratch.folder, 'before'), join(scratch.folder, 'after')];
    await Promise.all([checkoutPaths(trees, current, paths, before), checkoutPaths(trees, merged.tree, paths, after)]);
    // Nothing is awaited from here to the last write, so that Ctrl-C cannot stop it halfway.
    const writes = paths.map((path) => planWrite(path, { root, before, after }));
    const editedMeanwhile = paths.filter((path) => stampOf(root, path) !== stamps.get(path));
    const conflicts = [...new Set([...editedMeanwhile, ...findObstacles(root, writes)])];
    if (conflicts.length === 0) writeAll(repository, writes);
    return { conflicts };
  } finally {
    await scratch.dispose();
  }
}

/** Also checks out the .gitattributes files, since they determine filters and line endings. */
async function checkoutPaths(trees: Trees, tree: TreeId, paths: string[], folder: string): Promise<void> {
  const attributes = (await trees.files(tree).list()).filter((path) => basename(path) === '.gitattributes');
  await trees.checkout(await trees.withPathsFrom(await trees.empty(), tree, [...paths, ...attributes]), folder);
}

export async function checkBranchName(repository: Repository, name: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  if (/^(-|HEAD$|@$)|\0/.test(name) || (await repository.probe(['check-ref-format', ref])) === null) {
    throw new UsageError(
      'invalid-option',
      `"${name}" is not a valid branch name.`,
      'Choose a name such as fix/empty-cart.',
    );
  }
  const branches = await repository.history.branches();
  // Branches are stored like files, so `a` and `a/b` cannot both exist.
  const taken = branches.find((each) => `${each}/`.startsWith(`${name}/`) || name.startsWith(`${each}/`));
  if (taken !== undefined) {
    const cause = taken === name ? 'already exists' : `leaves no room for "${name}"`;
    throw new UsageError('invalid-option', `The branch "${taken}" ${cause}.`, 'Choose another name.');
  }
  if ((await repository.history.currentBranch()) === ref) {
    throw new UsageError('invalid-option', `The branch "${name}" is checked out.`, 'Choose another name.');
  }
}

/** Makes a new branch with one commit on `parent`. The working tree, the index and HEAD stay as they are. */
export async function commitToBranch(
  repository: Repository,
  trees: Trees,
  { name, parent, tree, message }: { name: string; parent: string | null; tree: TreeId; message: string },
): Promise<void> {
  await checkBranchName(repository, name);
  const git = userGit(repository).with({ config: { 'core.hooksPath': devNull, 'i18n.commitEncoding': 'UTF-8' } });
  await git.bytes(['unpack-objects', '-q'], openPack(await trees.pack([tree])).pack);
  const identities = await Promise.all(['AUTHOR', 'COMMITTER'].map((role) => git.probe(['var', `GIT_${role}_IDENT`])));
  const commit = await git
    .with({ config: identities.includes(null) ? FALLBACK_IDENTITY : {} })
    .text(['commit-tree', ...(parent ? ['-p', parent] : []), tree], `${message.replaceAll('\0', '').trimEnd()}\n`);
  // The empty old value makes this fail if the branch has appeared meanwhile.
  await git.bytes(['update-ref', '-m', 'sreview: new branch', `refs/heads/${name}`, commit, '']);
}
