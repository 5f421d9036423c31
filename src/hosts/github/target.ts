import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { readDocument } from '../../core/encoding.ts';
import type { Env } from '../../core/environment.ts';
import { messageOf, type UsageError } from '../../core/errors.ts';
import { createFetch, type Fetch } from '../../core/http.ts';
import { checkedToken, invalidEnvironment } from '../faults.ts';

export interface PullRequestTarget {
  apiUrl: string;
  /** Uses the caller's proxy settings. */
  fetch: Fetch;
  token: string;
  owner: string;
  repo: string;
  /** Its number, or its head as `owner:branch`: a workflow_run event does not name a fork's pull request. */
  pull: number | { head: string };
  /** The commit that the job was started for, if the event gives it. */
  headSha: string | null;
}

const PullNumber = z.int().positive();
const Described = z.object({ number: PullNumber, title: z.string().nullish(), body: z.string().nullish() });

const Event = z.object({
  repository: z.object({ id: z.number().optional() }).nullish(),
  pull_request: Described.extend({ head: z.object({ sha: z.string() }).nullish() }).nullish(),
  issue: Described.extend({ pull_request: z.object({}).nullish() }).nullish(),
  workflow_run: z
    .object({
      head_sha: z.string(),
      head_branch: z.string().nullish(),
      head_repository: z.object({ owner: z.object({ login: z.string() }) }).nullish(),
      pull_requests: z
        .array(z.object({ number: PullNumber, base: z.object({ repo: z.object({ id: z.number() }) }).nullish() }))
        .nullish(),
    })
    .nullish(),
});
type Event = z.infer<typeof Event>;
type PullReference = Pick<PullRequestTarget, 'pull' | 'headSha'>;

const PR_REMEDY = 'Name the pull request with --pr NUMBER.';

/** The job's pull request, or the numbered one. It makes no request, so it can run before any money is spent. */
export function findPullRequest(env: Env, number: number | null, purpose = 'Posting to GitHub'): PullRequestTarget {
  return {
    token: tokenOf(env, purpose),
    ...repositoryOf(env),
    apiUrl: apiUrlOf(env),
    ...pullOf(env, number),
    fetch: createFetch(env, apiUrlOf(env)),
  };
}

/** The pull request's title and body, where the job's event has them. */
export function textInEvent(env: Env): { title: string; body: string } | null {
  if (!env.GITHUB_EVENT_PATH) throw noEvent();
  const { pull_request, issue } = readEvent(env.GITHUB_EVENT_PATH);
  const { title, body } = pull_request ?? (issue?.pull_request && issue) ?? {};
  return title ? { title, body: body ?? '' } : null;
}

function noEvent(): UsageError {
  return invalidEnvironment('No pull request is named: GITHUB_EVENT_PATH is not set.', PR_REMEDY);
}

function tokenOf(env: Env, purpose: string): string {
  const token = env.GITHUB_TOKEN?.trim() || env.GH_TOKEN?.trim();
  if (!token) {
    throw invalidEnvironment(
      `${purpose} needs a token, and neither GITHUB_TOKEN nor GH_TOKEN is set.`,
      'Set one, as with GH_TOKEN=$(gh auth token). In a workflow, pass github.token, and to post grant `pull-requests: write`.',
    );
  }
  return checkedToken(token, 'GitHub');
}

function repositoryOf(env: Env): { owner: string; repo: string } {
  const name = env.GITHUB_REPOSITORY?.trim();
  const [, owner, repo] = /^([\w-][\w.-]*)\/([\w.-]+)$/.exec(name ?? '') ?? [];
  if (owner && repo) return { owner, repo };
  throw invalidEnvironment(
    name ? `GITHUB_REPOSITORY is "${name}", which is no repository's name.` : 'GITHUB_REPOSITORY is not set.',
    'Set it to the repository of the pull request, as OWNER/NAME.',
  );
}

function apiUrlOf(env: Env): string {
  const url = env.GITHUB_API_URL?.trim() || 'https://api.github.com';
  if (/^https?:\/\/[^@]+$/i.test(url) && URL.canParse(url)) return url.replace(/\/+$/, '');
  throw invalidEnvironment(
    'GITHUB_API_URL is not an http or https address without a login.',
    'Unset it for github.com, or set it to https://HOST/api/v3 for GitHub Enterprise Server.',
  );
}

function pullOf(env: Env, number: number | null): PullReference {
  if (number !== null) {
    if (PullNumber.safeParse(number).success) return { pull: number, headSha: null };
    throw invalidEnvironment(`${number} is not a pull request's number.`, PR_REMEDY);
  }
  if (!env.GITHUB_EVENT_PATH) throw noEvent();
  const pull = pullOfEvent(readEvent(env.GITHUB_EVENT_PATH));
  if (pull) return pull;
  throw invalidEnvironment(`This job's ${env.GITHUB_EVENT_NAME || 'workflow'} event names no pull request.`, PR_REMEDY);
}

function readEvent(path: string): Event {
  try {
    return Event.parse(JSON.parse(readDocument(readFileSync(path))));
  } catch (error) {
    const why = error instanceof z.ZodError ? 'it is not a GitHub event' : messageOf(error);
    throw invalidEnvironment(`Cannot read the event in GITHUB_EVENT_PATH (${path}): ${why}.`, PR_REMEDY);
  }
}

function pullOfEvent({ repository, pull_request, issue, workflow_run: run }: Event): PullReference | null {
  if (pull_request) return { pull: pull_request.number, headSha: pull_request.head?.sha ?? null };
  if (issue?.pull_request) return { pull: issue.number, headSha: null };
  if (!run) return null;
  // The list also holds pull requests from this branch into other repositories, whose numbers mean nothing here.
  const own = run.pull_requests?.find(({ base }) => base?.repo.id === repository?.id);
  if (own) return { pull: own.number, headSha: run.head_sha };
  if (!run.head_repository || !run.head_branch) return null;
  return { pull: { head: `${run.head_repository.owner.login}:${run.head_branch}` }, headSha: run.head_sha };
}
