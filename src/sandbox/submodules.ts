import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryAt } from '../git/repository.ts';
import { openTrees } from '../git/trees.ts';
import type { Project, TreeId, Trees } from '../git/types.ts';
import { CopyError } from './types.ts';

/** Checks out a tree, and in it each submodule that the user has checked out, at the commit that the tree records. */
export async function checkoutWithSubmodules(
  source: Project,
  tree: TreeId,
  folder: string,
  privateDir: string,
): Promise<void> {
  await source.trees.checkout(tree, folder);
  if (!existsSync(join(folder, '.gitmodules'))) return;
  for (const { path, commit } of await submodulesOf(source.trees, tree)) {
    const root = join(source.repository.root, path);
    if (!existsSync(join(root, '.git'))) continue;
    const repository = await repositoryAt(root, source.repository.env);
    const content = await repository.probe(['rev-parse', '--verify', '--quiet', `${commit}^{tree}`]);
    if (content === null) {
      throw new CopyError(`The submodule ${path} lacks commit ${commit}. Run \`git fetch\` in it.`);
    }
    const trees = await openTrees(repository, privateDir);
    await checkoutWithSubmodules({ repository, trees }, content, join(folder, path), privateDir);
  }
}

/** A tree's files leave its submodules out, so they are the entries that only a comparison shows. */
async function submodulesOf(trees: Trees, tree: TreeId): Promise<{ path: string; commit: string }[]> {
  const empty = await trees.empty();
  const files = new Set(await trees.files(tree).list());
  const found = [];
  for (const path of (await trees.changedPaths(empty, tree)).filter((entry) => !files.has(entry))) {
    const patch = await trees.diff(empty, await trees.withPathsFrom(empty, tree, [path]));
    const commit = /^\+Subproject commit ([0-9a-f]+)$/m.exec(patch.toString())?.[1];
    if (commit) found.push({ path, commit });
  }
  return found;
}
