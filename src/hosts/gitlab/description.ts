import type { Env } from '../../core/environment.ts';
import { unreadDescription } from '../faults.ts';
import type { PostContext, PullDescription } from '../host.ts';
import { findMergeRequest } from './target.ts';

/** From the pipeline's variables, which need no token, or else from the API. */
export async function readDescription(env: Env, number: number | null, context: PostContext): Promise<PullDescription> {
  if (env.CI_MERGE_REQUEST_TITLE && (number === null || number === Number(env.CI_MERGE_REQUEST_IID))) {
    return {
      title: env.CI_MERGE_REQUEST_TITLE,
      body: env.CI_MERGE_REQUEST_DESCRIPTION ?? '',
      headSha: null,
      isCut: env.CI_MERGE_REQUEST_DESCRIPTION_IS_TRUNCATED === 'true',
    };
  }
  const target = findMergeRequest(env, number);
  const { describeFault, GitLab } = await import('./api.ts');
  try {
    const { title, description, sha } = await new GitLab(target, context).mergeRequest(target.iid);
    return { title: title ?? '', body: description ?? '', headSha: sha };
  } catch (error) {
    context.signal.throwIfAborted();
    throw unreadDescription(`the merge request in ${target.projectName}`, error, describeFault(error, target));
  }
}
