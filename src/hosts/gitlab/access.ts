import type { Env } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../report/inert.ts';
import { statusOf } from '../faults.ts';
import type { PostContext } from '../host.ts';
import { describeFault, GitLab } from './api.ts';
import { findMergeRequest, findProject, type GitLabProject, JOB_TOKEN_FAULT, TOKEN_REMEDY } from './target.ts';

export interface GitLabAccess {
  /** False where posting cannot work at all. */
  canPost: boolean;
  detail: string;
  /** Null if nothing is wrong. */
  fix: string | null;
}

const DEVELOPER = 30;

/** Whether `--post gitlab` would work with these variables. It only reads. */
export async function examineAccess(env: Env, context: PostContext): Promise<GitLabAccess> {
  let target: GitLabProject;
  let iid: number | null;
  try {
    target = findProject(env);
    iid = env.CI_MERGE_REQUEST_IID ? findMergeRequest(env, null).iid : null;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { canPost: false, detail: error.message, fix: error.remedy };
  }
  if (target.isJobToken) return { canPost: false, detail: JOB_TOKEN_FAULT, fix: TOKEN_REMEDY };
  try {
    return await examineToken(new GitLab(target, context), target.projectName, iid);
  } catch (error) {
    context.signal.throwIfAborted();
    return {
      canPost: false,
      detail: `Could not read ${target.projectName} at ${target.serverUrl}: ${describeFault(error, target)}.`,
      fix:
        statusOf(error) === 401 ? TOKEN_REMEDY : 'Check CI_API_V4_URL and the project, and that the token may read it.',
    };
  }
}

async function examineToken(gitlab: GitLab, projectName: string, iid: number | null): Promise<GitLabAccess> {
  const account = await gitlab.account();
  const name = oneLine(account.username);
  if (!(await gitlab.scopes()).includes('api')) {
    return { canPost: false, detail: 'GITLAB_TOKEN lacks the `api` scope, so it cannot comment.', fix: TOKEN_REMEDY };
  }
  await (iid === null ? gitlab.requireProject() : gitlab.mergeRequest(iid));
  // Anyone may comment in a public project, member or not.
  const level = await gitlab.accessLevel(account).catch((error: unknown) => {
    if (statusOf(error) !== 404) throw error;
    return 0;
  });
  if (level >= DEVELOPER)
    return { canPost: true, detail: `GITLAB_TOKEN can post to ${projectName}, as ${name}`, fix: null };
  const detail = `${name} is no Developer in ${projectName}, so it cannot resolve threads, and may be unable to comment.`;
  return { canPost: true, detail, fix: TOKEN_REMEDY };
}
