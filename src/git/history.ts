import type { SimpleGit } from 'simple-git';
import type { Env } from '../core/environment.ts';
import { ALWAYS_SET } from './git.ts';

export const DEFAULT_BRANCH_NAMES = ['main', 'master', 'trunk', 'develop'];

/** A ref's branch name, without its remote. */
export const branchName = (ref: string): string => ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, '');

/** Git's own variables could point it at another repository, except those that find its programs and settings. */
const DROPPED_VARIABLE = /^GIT_(?!(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$)/i;

/** Questions about the commits, branches and remotes of the user's repository. */
export class History {
  private readonly root: string;
  private readonly variables: Env;

  constructor({ root, gitDir, env }: { root: string; gitDir: string; env: Env }) {
    const kept = Object.entries(env).filter(([name]) => !DROPPED_VARIABLE.test(name));
    this.root = root;
    this.variables = { ...Object.fromEntries(kept), ...ALWAYS_SET, GIT_DIR: gitDir };
  }

  /** The full name of the branch that is checked out. Null for a detached HEAD. */
  async currentBranch(): Promise<string | null> {
    return (await this.lines('symbolic-ref', '--quiet', 'HEAD'))[0] ?? null;
  }

  branches(): Promise<string[]> {
    return this.lines('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads');
  }

  /** The full name of the default branch. A remote's comes before a local one, which may be stale or ahead. */
  async defaultBranch(): Promise<string | null> {
    const candidates = [
      ...['origin', 'upstream', '*'].flatMap((remote) =>
        ['HEAD', ...DEFAULT_BRANCH_NAMES].map((name) => `refs/remotes/${remote}/${name}`),
      ),
      ...DEFAULT_BRANCH_NAMES.map((name) => `refs/heads/${name}`),
    ];
    const listing = await this.lines('for-each-ref', '--format=%(refname) %(symref)', ...candidates);
    const refs = listing.map((line) => line.split(' '));
    for (const candidate of candidates) {
      const pattern = new RegExp(`^${candidate.replace('*', '[^/]+')}$`);
      const [name, target] = refs.find(([name = '']) => pattern.test(name)) ?? [];
      if (name) return target || name;
    }
    return null;
  }

  /** The remotes that have this name or URL. */
  async remotesNamed(nameOrUrl: string): Promise<string[]> {
    const plain = (url = ''): string => url.replace(/(\.git)?\/*$/, '');
    return (await (await this.git()).getRemotes(true))
      .filter(({ name, refs }) => name === nameOrUrl || Object.values(refs).map(plain).includes(plain(nameOrUrl)))
      .map(({ name }) => name);
  }

  /** The best common ancestor of the first commit and a merge of the others. */
  async mergeBase(...commits: string[]): Promise<string | null> {
    return (await this.lines('merge-base', ...commits))[0] ?? null;
  }

  /** Those of `commits` that are not an ancestor of another. */
  independent(commits: string[]): Promise<string[]> {
    return this.lines('merge-base', '--independent', ...commits);
  }

  /** The parents of each commit reachable from `head` but not from `excluded`. Unknown revisions are ignored. */
  async commitsBeyond(head: string, excluded: string[]): Promise<Map<string, string[]>> {
    const listing = await this.lines('rev-list', '--parents', '--ignore-missing', head, '--not', ...excluded, '--');
    return new Map(listing.map((line) => line.split(' ')).map(([commit = '', ...parents]) => [commit, parents]));
  }

  /** The messages of those commits, oldest first. A merge's names branches and asks for nothing, so it is left out. */
  async messagesBeyond(head: string, excluded: string[]): Promise<string[]> {
    const format = ['--no-merges', '--reverse', '--no-commit-header', '--encoding=UTF-8', '--format=%B%x00'];
    const listing = await (await this.git()).raw(['rev-list', ...format, head, '--not', ...excluded, '--']);
    return listing.split('\0').slice(0, -1);
  }

  /** HEAD's ancestors along first parents, nearest first. */
  ancestors(limit: number): Promise<string[]> {
    return this.lines(
      'rev-list',
      '--first-parent',
      '--ignore-missing',
      '--skip=1',
      `--max-count=${limit}`,
      'HEAD',
      '--',
    );
  }

  /** Read from the commit itself, since a shallow clone shows its oldest commits as having no parents. */
  async parentsOf(commit: string): Promise<string[]> {
    const [header = ''] = (await (await this.git()).catFile(['commit', commit])).split('\n\n');
    return header.match(/(?<=^parent )[0-9a-f]+$/gm) ?? [];
  }

  async isShallow(): Promise<boolean> {
    return (await (await this.git()).revparse('--is-shallow-repository')) === 'true';
  }

  private async lines(...args: string[]): Promise<string[]> {
    // These two exit 1 to say that there is no result.
    const git = await this.git(args[0] === 'merge-base' || args[0] === 'symbolic-ref' ? [0, 1] : [0]);
    return (await git.raw(args)).split('\n').filter(Boolean);
  }

  private async git(answers = [0]): Promise<SimpleGit> {
    const { simpleGit } = await import('simple-git');
    return simpleGit({
      baseDir: this.root,
      trimmed: true,
      allowEnvironment: Object.keys(this.variables),
      // By default simple-git goes by stderr, so a git that was killed would seem to have found nothing.
      errors: (error, { exitCode }) =>
        answers.includes(exitCode) ? undefined : (error ?? new Error(`git did not finish (exit code ${exitCode}).`)),
    }).env(this.variables);
  }
}
