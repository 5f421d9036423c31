import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { shellQuote } from '../core/text.ts';
import { GitError } from '../git/git.ts';
import { isPartialClone, repositoryAt } from '../git/repository.ts';
import { openTrees } from '../git/trees.ts';
import type { CheckoutOptions, Project, TreeId, Trees } from '../git/types.ts';
import type { GitState } from './git-state.ts';
import { CopyError, type CopyPaths } from './types.ts';

/**
 * Checks out a tree, and in it each submodule that the user has checked out, at the commit that the tree records.
 * Returns the files that are LFS pointers for want of their content.
 */
export async function checkOutCopy(
  { folder, privateDir }: Pick<CopyPaths, 'folder' | 'privateDir'>,
  source: Project,
  tree: TreeId,
  { commit, committed, decrypted, after }: Pick<GitState, 'commit' | 'committed'> & Omit<CheckoutOptions, 'committed'>,
): Promise<string[]> {
  const pointers = await source.trees
    .checkout(tree, folder, { committed, decrypted, after })
    .catch(async (error: unknown) => {
      const isUnfetched =
        error instanceof GitError && /unable to read|could not fetch|lazy fetch/.test(error.result.stderr);
      if (!isUnfetched || !(await isPartialClone(source.repository))) throw error;
      throw new CopyError(
        'This partial clone lacks some of the files, and sreview never fetches. ' +
          `Fetch them with \`git -C ${shellQuote(source.repository.root)} diff --shortstat HEAD ${commit}\`.`,
      );
    });
  if (!existsSync(join(folder, '.gitmodules'))) return pointers;
  for (const [path, commit] of await submodulesOf(source.trees, tree)) {
    const root = join(source.repository.root, path);
    if (!existsSync(join(root, '.git'))) continue;
    const repository = await repositoryAt(root, source.repository.env);
    const content = await repository.probe(['rev-parse', '--verify', '--quiet', `${commit}^{tree}`]);
    if (content === null) {
      throw new CopyError(`The submodule ${path} lacks commit ${commit}. Run \`git fetch\` in it.`);
    }
    const submodule = { repository, trees: await openTrees(repository, privateDir) };
    const place = { folder: join(folder, path), privateDir };
    const inner = await checkOutCopy(place, submodule, content, { commit, committed: content, decrypted });
    pointers.push(...inner.map((pointer) => join(path, pointer)));
  }
  return pointers;
}

/** The commit of each submodule, by path. They are the paths in a diff from the empty tree that `Files.list` omits. */
async function submodulesOf(trees: Trees, tree: TreeId): Promise<Map<string, string>> {
  const files = new Set(await trees.files(tree).list());
  const paths = await trees.changedPaths(await trees.empty(), tree);
  const submodules = paths.filter((path) => !files.has(path));
  return trees.idsAt(tree, submodules);
}
