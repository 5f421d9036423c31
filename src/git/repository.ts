import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { fromByteString } from '../core/encoding.ts';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { Git } from './git.ts';
import { History } from './history.ts';
import type { Repository } from './types.ts';

type Location = Omit<Repository, 'history' | 'query' | 'probe'>;

const LOCATION_FLAGS = [
  ['--show-toplevel'],
  ['--git-dir'],
  ['--git-common-dir'],
  ['--git-path', 'index'],
  ['--show-object-format'],
  ['--show-prefix'],
].flat();
const LocationLines = z.tuple([z.string(), z.string(), z.string(), z.string(), z.enum(['sha1', 'sha256']), z.string()]);

/** The repository whose working tree holds `cwd`, or null where there is none. */
export async function findRepository(cwd: string, env: Env): Promise<Repository | null> {
  const { GIT_DIR, GIT_WORK_TREE, GIT_COMMON_DIR, GIT_INDEX_FILE } = env;
  let location = await locate(cwd, env, { GIT_DIR, GIT_WORK_TREE, GIT_COMMON_DIR, GIT_INDEX_FILE });
  if (location === null) return null;
  // With GIT_DIR alone, git takes the current folder for the root, which is wrong once a hook has run `cd`.
  if (GIT_DIR && !GIT_WORK_TREE && !existsSync(join(location.root, '.git'))) {
    const discovered = await locate(cwd, env, { GIT_INDEX_FILE });
    if (discovered?.gitDir === location.gitDir) location = discovered;
  }
  return openRepository(location);
}

/** The repository at `root`, even in a hook, whose GIT_DIR would lead `findRepository` to another. */
export async function repositoryAt(root: string, env: Env): Promise<Repository> {
  const location = await locate(root, env, {});
  if (location === null) throw new Error(`${root} is not a git repository.`);
  return openRepository(location);
}

export async function isPartialClone(repository: Repository): Promise<boolean> {
  return (await repository.probe(['config', '--get-regexp', String.raw`^remote\..*\.promisor$`])) !== null;
}

/** The repository and each submodule that is checked out in it, at any depth. */
export async function withSubmodules(repository: Repository): Promise<Repository[]> {
  const { root, env } = repository;
  const hasAny = existsSync(join(root, '.gitmodules'));
  const staged = hasAny ? await userGit(repository).records(['ls-files', '-z', '--stage']) : [];
  const folders = staged
    .filter((entry) => entry.startsWith('160000'))
    .map((entry) => join(root, fromByteString(entry.slice(entry.indexOf('\t') + 1))))
    .filter((folder) => existsSync(join(folder, '.git')));
  const found = [repository];
  for (const folder of folders) found.push(...(await withSubmodules(await repositoryAt(folder, env))));
  return found;
}

function openRepository(location: Location): Repository {
  const git = userGit(location);
  const history = new History(location);
  return { ...location, history, query: (args) => git.text(args), probe: (args) => git.probe(args) };
}

/** Git in the user's repository, with their config except for settings that decorate output or start a daemon. */
export function userGit({ root, gitDir, indexFile, env }: Location): Git {
  return new Git({
    cwd: root,
    inherited: env,
    env: { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_INDEX_FILE: indexFile },
    config: { 'color.ui': 'false', 'core.quotePath': 'false', 'core.fsmonitor': 'false', 'log.showSignature': 'false' },
  });
}

async function locate(cwd: string, env: Env, pointers: Env): Promise<Location | null> {
  const git = new Git({ cwd, inherited: env, env: pointers });
  const { exit, stdout, stderr } = await git.attempt(['rev-parse', '--path-format=absolute', ...LOCATION_FLAGS]);
  if (exit !== 0) {
    if (/not a git repository \(or any|must be run in a work tree/.test(stderr)) return null;
    throw explainRefusal(stderr);
  }
  const parsed = LocationLines.safeParse(stdout.toString().split('\n').slice(0, -1));
  if (!parsed.success) {
    throw new UsageError(
      'git-unusable',
      'Git did not say where the repository is in a form that sreview can read.',
      'Use git 2.39 or later, in a folder whose path has no line break.',
    );
  }
  const [root, gitDir, commonDir, indexFile, objectFormat, prefix] = parsed.data;
  return { root, gitDir, commonDir, indexFile, objectFormat, prefix, env };
}

function explainRefusal(stderr: string): UsageError {
  const trust = /git config --global --add safe\.directory .*/.exec(stderr)?.[0];
  if (trust) {
    return new UsageError(
      'git-unusable',
      'Git will not read this repository, because another user owns it.',
      `If you trust it, run: ${trust}`,
    );
  }
  return new UsageError(
    'git-unusable',
    `Git cannot read this repository: ${stderr.trim().replace(/^fatal: /, '')}`,
    'Fix that until `git status` works here, then try again.',
  );
}
