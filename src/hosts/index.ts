import type { HOSTS } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import type { Report } from '../core/report.ts';
import type { PostContext, PostResult, PullDescription, ReviewContext } from './host.ts';

type Poster = (report: Report, context: ReviewContext) => Promise<PostResult>;

/** Loads one host's code, and finds the job's pull request there, or the numbered one. It makes no request. */
export async function findPoster(host: (typeof HOSTS)[number], env: Env, number: number | null): Promise<Poster> {
  if (host === 'gitlab') {
    const { findMergeRequest, postToGitLab } = await import('./gitlab/post.ts');
    const target = findMergeRequest(env, number);
    return (report, context) => postToGitLab(report, target, context);
  }
  const { findPullRequest, postToGitHub } = await import('./github/post.ts');
  const target = findPullRequest(env, number);
  return (report, context) => postToGitHub(report, target, context);
}

/** The title and body of the job's pull request, or the numbered one. GitLab is known by its variables. */
export async function readDescription(env: Env, number: number | null, context: PostContext): Promise<PullDescription> {
  const isGitLab = env.CI_MERGE_REQUEST_TITLE || env.CI_API_V4_URL;
  const host = await (isGitLab ? import('./gitlab/description.ts') : import('./github/description.ts'));
  return host.readDescription(env, number, context);
}
