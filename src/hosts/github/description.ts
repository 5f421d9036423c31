import type { Env } from '../../core/environment.ts';
import { unreadDescription } from '../faults.ts';
import type { PostContext, PullDescription } from '../host.ts';
import { describeFault, GitHub } from './api.ts';
import { findPullRequest, textInEvent } from './target.ts';

/** From the job's event, which needs no token, or else from the API. */
export async function readDescription(
  env: Env,
  number: number | null,
  { progress, signal }: PostContext,
): Promise<PullDescription> {
  const inEvent = number === null ? textInEvent(env) : null;
  if (inEvent) return { ...inEvent, headSha: null };
  const target = findPullRequest(env, number, 'Reading a pull request');
  try {
    const { title, body, head } = await new GitHub(target, progress, signal).pull(target);
    return { title: title ?? '', body: body ?? '', headSha: number === null ? null : head.sha };
  } catch (error) {
    signal.throwIfAborted();
    throw unreadDescription(`the pull request in ${target.owner}/${target.repo}`, error, describeFault(error, target));
  }
}
