import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { Git } from '../git/git.ts';
import { openPack } from '../git/packs.ts';
import { repositoryAt } from '../git/repository.ts';
import { openTrees } from '../git/trees.ts';
import type { Project, Repository, TreeId, Trees } from '../git/types.ts';
import { CopyError, type CopyPaths } from './types.ts';

/** Fills a copy's folder with the tree, its submodules and a git directory. */
export async function checkOutCopy({ folder, privateDir }: CopyPaths, tree: TreeId, source: Project): Promise<void> {
  const gitDir = join(privateDir, 'git');
  const work = [checkoutWithSubmodules(source, tree, folder, privateDir), makeGitDirectory(source, tree, gitDir)];
  // Both must have stopped writing before the caller deletes the folder on a failure.
  await Promise.allSettled(work);
  await Promise.all(work);
  await rename(gitDir, join(folder, '.git'));
}

/** Checks out a tree, and in it each submodule that the user has checked out, at the commit that the tree records. */
async function checkoutWithSubmodules(
  source: Project,
  tree: TreeId,
  folder: string,
  privateDir: string,
): Promise<void> {
  await source.trees.checkout(tree, folder);
  if (!existsSync(join(folder, '.gitmodules'))) return;
  for (const [path, commit] of await submodulesOf(source.trees, tree)) {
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

/** The commit of each submodule, by path. They are the paths in a diff from the empty tree that `Files.list` omits. */
async function submodulesOf(trees: Trees, tree: TreeId): Promise<Map<string, string>> {
  const files = new Set(await trees.files(tree).list());
  const paths = await trees.changedPaths(await trees.empty(), tree);
  const submodules = paths.filter((path) => !files.has(path));
  return trees.idsAt(tree, submodules);
}

const AUTHOR = { NAME: 'sreview', EMAIL: 'sreview@example.invalid', DATE: '2000-01-01T00:00:00Z' };

/**
 * Makes a git directory with one commit, for tests that call git. It holds only that tree's objects, so that commands
 * cannot read the user's history. Commands can edit its config, so sreview never runs git on it once it is in a copy.
 */
async function makeGitDirectory({ repository, trees }: Project, tree: TreeId, gitDir: string): Promise<void> {
  const identity = ['AUTHOR', 'COMMITTER'].flatMap((role) =>
    Object.entries(AUTHOR).map(([field, value]) => [`GIT_${role}_${field}`, value]),
  );
  const git = new Git({
    cwd: gitDir,
    inherited: repository.env,
    env: { GIT_DIR: gitDir, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1', ...Object.fromEntries(identity) },
    config: { 'core.fsync': 'none', 'core.hooksPath': devNull },
  });
  const borrowed = join(gitDir, 'borrowed');
  const folders = ['objects/pack', 'refs/heads', 'info', 'hooks', 'borrowed/info', 'borrowed/pack'];
  await Promise.all(folders.map((name) => mkdir(join(gitDir, name), { recursive: true })));
  await writeFile(join(gitDir, 'HEAD'), 'ref: refs/heads/main\n');
  await writeFile(join(gitDir, 'config'), configFor(repository));
  await writeFile(join(borrowed, 'info/alternates'), `${join(repository.commonDir, 'objects')}\n`);

  // Packing objects that git already has is many times quicker than hashing the checked-out files.
  const withUserObjects = git.with({ env: { GIT_OBJECT_DIRECTORY: borrowed } });
  await withUserObjects.bytes(['index-pack', '--stdin'], openPack(await trees.pack([tree], { shortLived: true })).pack);
  await withUserObjects.bytes(['pack-objects', '--revs', '--quiet', '--window=0', 'objects/pack/pack'], `${tree}\n`);
  await rm(borrowed, { recursive: true });

  const [commit] = await Promise.all([
    git.text(['commit-tree', '-m', 'Snapshot', tree]),
    git.bytes(['read-tree', tree]),
  ]);
  await writeFile(join(gitDir, 'refs/heads/main'), `${commit}\n`);
}

function configFor({ objectFormat }: Repository): string {
  // Some git libraries refuse any extension, so SHA-1, the default, is not declared.
  const format =
    objectFormat === 'sha1'
      ? ''
      : `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${objectFormat}\n`;
  return `${format}[user]\nname = ${AUTHOR.NAME}\nemail = ${AUTHOR.EMAIL}\n[gc]\nauto = 0\n`;
}
