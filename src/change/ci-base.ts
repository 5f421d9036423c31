import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import type { Env } from '../core/environment.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { findCommit, isZeroId } from '../git/revisions.ts';
import type { Repository } from '../git/types.ts';

const githubEvent = z.object({
  before: z.string().optional(),
  merge_group: z.object({ base_sha: z.string() }).optional(),
  repository: z.object({ default_branch: z.string().optional() }).optional(),
});

/** The revision that the CI host says this job's change starts from. Null outside CI, or where it does not say. */
export async function findCiBase(repository: Repository): Promise<string | null> {
  return (await githubBase(repository)) ?? gitlabBase(repository.env);
}

async function githubBase(repository: Repository): Promise<string | null> {
  const { GITHUB_BASE_REF, GITHUB_EVENT_PATH, GITHUB_REF = '', GITHUB_SHA } = repository.env;
  if (GITHUB_BASE_REF) {
    // A pull request is checked out as a merge into its base, so a clone two commits deep will do.
    const head = await findCommit(repository, 'HEAD');
    const isTrialMerge = head !== null && head === GITHUB_SHA && /^refs\/pull\/\d+\/merge$/.test(GITHUB_REF);
    const [target] = isTrialMerge ? await repository.history.parentsOf(head) : [];
    return target ?? `origin/${GITHUB_BASE_REF}`;
  }
  if (!GITHUB_EVENT_PATH) return null;
  const event = await readEvent(GITHUB_EVENT_PATH);
  const branch = GITHUB_REF.replace(/^refs\/heads\//, '');
  return event.merge_group?.base_sha ?? pushBase(branch, event.repository?.default_branch, event.before);
}

function gitlabBase(env: Env): string | null {
  const target = env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME;
  return (
    // This one is set only where the pipeline runs on the merged result.
    env.CI_MERGE_REQUEST_TARGET_BRANCH_SHA ||
    env.CI_MERGE_REQUEST_DIFF_BASE_SHA ||
    (target ? `origin/${target}` : pushBase(env.CI_COMMIT_BRANCH, env.CI_DEFAULT_BRANCH, env.CI_COMMIT_BEFORE_SHA))
  );
}

/** A push to the default branch is compared with its previous commit, and any other with the default branch. */
function pushBase(branch?: string, defaultBranch?: string, before?: string): string | null {
  if (!defaultBranch) return null;
  return branch === defaultBranch && before && !isZeroId(before) ? before : `origin/${defaultBranch}`;
}

async function readEvent(path: string): Promise<z.infer<typeof githubEvent>> {
  try {
    return githubEvent.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch (error) {
    throw new UsageError(
      'invalid-ci-environment',
      `The event at GITHUB_EVENT_PATH cannot be read: ${messageOf(error)}`,
      'Name the base yourself with --base REF.',
    );
  }
}
