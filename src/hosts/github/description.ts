import type { Env } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import type { Progress } from '../../core/progress.ts';
import { statusOf } from '../faults.ts';
import { describeFault, GitHub } from './api.ts';
import { findPullRequest, textInEvent } from './target.ts';

interface PullDescription {
  title: string;
  body: string;
  /** Null where the job's own event names the pull request, which is then the one under review. */
  headSha: string | null;
}

/** A pull request's title and body: from the job's event, which needs no token, or else from the API. */
export async function readDescription(
  number: number | null,
  { env, progress, signal }: { env: Env; progress: Progress; signal: AbortSignal },
): Promise<PullDescription> {
  const inEvent = number === null ? textInEvent(env) : null;
  if (inEvent) return { ...inEvent, headSha: null };
  const target = findPullRequest(env, number, 'Reading a pull request');
  try {
    const { title, body, head } = await new GitHub(target, progress, signal).pull(target);
    return { title: title ?? '', body: body ?? '', headSha: number === null ? null : head.sha };
  } catch (error) {
    signal.throwIfAborted();
    const cause = `Could not read the pull request in ${target.owner}/${target.repo}: ${describeFault(error, target)}.`;
    if (![401, 403, 404].includes(statusOf(error) ?? 0)) throw new Error(cause);
    throw new UsageError('invalid-ci-environment', cause, 'Check its number, and that the token may read it.');
  }
}
