import { UsageError } from '../core/errors.ts';
import type { Repository } from './types.ts';

export const HOW_TO_DEEPEN =
  "Run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`. " +
  'In CI, set `fetch-depth: 0` on actions/checkout, or `GIT_DEPTH: 0` on GitLab.';

/** Git writes an id of zeros for a commit that does not exist. */
export function isZeroId(id: string): boolean {
  return /^0+$/.test(id);
}

export async function findCommit(repository: Repository, ref: string): Promise<string | null> {
  if (ref.includes('\0')) return null;
  const id = await repository.probe(['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
  // For `^main`, rev-parse prints an id with the `^` still in front.
  return id !== null && /^[0-9a-f]+$/.test(id) ? id : null;
}

export async function resolveCommit(repository: Repository, ref: string): Promise<string> {
  if (ref.startsWith('-')) {
    throw new UsageError(
      'unknown-revision',
      `"${ref}" is not a revision: none begins with a dash.`,
      'Name a branch, a tag or a commit.',
    );
  }
  const commit = await findCommit(repository, ref);
  if (commit !== null) return commit;

  const [anyCommit, onRemote, shallow] = await Promise.all([
    findCommit(repository, 'HEAD'),
    findCommit(repository, `refs/remotes/origin/${ref}`),
    repository.history.isShallow(),
  ]);
  if (anyCommit === null && /^(HEAD|@)/.test(ref)) {
    throw new UsageError(
      'unknown-revision',
      'This branch has no commits yet.',
      'Make a first commit, or review what is staged with `git diff --cached | sreview review`.',
    );
  }
  const cause = `There is no commit "${ref}" in this ${shallow ? 'shallow clone' : 'repository'}.`;
  if (onRemote !== null) throw new UsageError('unknown-revision', cause, `Did you mean origin/${ref}?`);
  throw new UsageError(
    'unknown-revision',
    cause,
    shallow ? HOW_TO_DEEPEN : 'Check the name with `git branch --all`, or fetch it first.',
  );
}

/** The merge base of `base` and `head`, which are names as the user gave them. */
export async function forkPoint(repository: Repository, base: string, head: string): Promise<string> {
  const commits = [await resolveCommit(repository, head), await resolveCommit(repository, base)];
  const fork = await repository.history.mergeBase(...commits);
  if (fork !== null) return fork;
  if (await repository.history.isShallow()) {
    throw new UsageError(
      'unknown-revision',
      `This shallow clone does not reach back to where ${head} left ${base}.`,
      HOW_TO_DEEPEN,
    );
  }
  throw new UsageError(
    'unknown-revision',
    `${base} and ${head} have no history in common.`,
    `To compare them as they stand, run \`sreview review ${base}..${head}\`.`,
  );
}
