import { mkdir, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { Git } from '../git/git.ts';
import { openPack } from '../git/packs.ts';
import type { Project, Repository, TreeId } from '../git/types.ts';

const AUTHOR = { NAME: 'sreview', EMAIL: 'sreview@example.invalid', DATE: '2000-01-01T00:00:00Z' };

/**
 * Makes a git directory of one commit, for tests that call git. It holds that tree's objects and no others, since the
 * user's would give away their history. Once it has been moved into a copy, sreview never runs git on it.
 */
export async function makeGitDirectory({ repository, trees }: Project, tree: TreeId, gitDir: string): Promise<void> {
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
  const borrowing = git.with({ env: { GIT_OBJECT_DIRECTORY: borrowed } });
  await borrowing.bytes(['index-pack', '--stdin'], openPack(await trees.pack([tree], { shortLived: true })).pack);
  await borrowing.bytes(['pack-objects', '--revs', '--quiet', '--window=0', 'objects/pack/pack'], `${tree}\n`);
  await rm(borrowed, { recursive: true });

  const [commit] = await Promise.all([
    git.text(['commit-tree', '-m', 'Snapshot', tree]),
    git.bytes(['read-tree', tree]),
  ]);
  await writeFile(join(gitDir, 'refs/heads/main'), `${commit}\n`);
}

function configFor({ objectFormat }: Repository): string {
  // Some git libraries refuse any extension, so the usual format is not named.
  const format =
    objectFormat === 'sha1'
      ? ''
      : `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = ${objectFormat}\n`;
  return `${format}[user]\nname = ${AUTHOR.NAME}\nemail = ${AUTHOR.EMAIL}\n[gc]\nauto = 0\n`;
}
