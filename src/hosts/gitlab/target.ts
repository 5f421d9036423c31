import type { Env } from '../../core/environment.ts';
import { createFetch, type Fetch, withoutRedirects } from '../../core/http.ts';
import { checkedToken, invalidEnvironment } from '../faults.ts';

export interface GitLabProject {
  /** Without `/api/v4`. */
  serverUrl: string;
  /** Uses the caller's proxy settings. It follows no redirect, since fetch would pass GitLab's token header on. */
  fetch: Fetch;
  token: string;
  /** A job's own token, with which GitLab takes no comment. */
  isJobToken: boolean;
  /** Its number or its path. */
  project: string;
  /** Its path, where that is known. */
  projectName: string;
}

export interface MergeRequestTarget extends GitLabProject {
  iid: number;
  /** The commit that the pipeline was started for, if it is this merge request's. */
  headSha: string | null;
}

export const TOKEN_REMEDY = 'Set GITLAB_TOKEN to an access token with the `api` scope and the Developer role.';
export const JOB_TOKEN_FAULT = "GitLab does not let a job's own token (CI_JOB_TOKEN) write comments.";
const IID_REMEDY = 'Run the job in a merge request pipeline, or name the merge request with --pr NUMBER.';

/** The pipeline's merge request, or the numbered one. It makes no request, so it can run before any money is spent. */
export function findMergeRequest(env: Env, number: number | null): MergeRequestTarget {
  const project = findProject(env);
  const inPipeline = env.CI_MERGE_REQUEST_IID?.trim();
  const named = String(number ?? inPipeline ?? '');
  if (!named) throw invalidEnvironment('No merge request is named: CI_MERGE_REQUEST_IID is not set.', IID_REMEDY);
  if (!/^[1-9]\d{0,14}$/.test(named)) throw invalidEnvironment(`${named} is not a merge request's number.`, IID_REMEDY);
  // In a merged results pipeline, CI_COMMIT_SHA is a trial merge. In any other, the first variable is empty.
  const headSha = named === inPipeline && (env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA);
  return { ...project, iid: Number(named), headSha: headSha || null };
}

export function findProject(env: Env): GitLabProject {
  const token = tokenOf(env);
  const serverUrl = serverUrlOf(env);
  return { ...token, ...projectOf(env), serverUrl, fetch: withoutRedirects(createFetch(env, serverUrl)) };
}

function tokenOf(env: Env): Pick<GitLabProject, 'token' | 'isJobToken'> {
  const ofJob = env.CI_JOB_TOKEN?.trim();
  const token = env.GITLAB_TOKEN?.trim() || ofJob;
  if (!token) throw invalidEnvironment("GitLab's API needs a token, and GITLAB_TOKEN is not set.", TOKEN_REMEDY);
  return { token: checkedToken(token, 'GitLab'), isJobToken: token === ofJob || token.startsWith('glcbt-') };
}

/** There is no default, so that the token for an organisation's own server never goes to gitlab.com. */
function serverUrlOf(env: Env): string {
  const url = env.CI_API_V4_URL?.trim();
  const server = /^(https?:\/\/[^@?#]+)\/api\/v4\/*$/i.exec(url ?? '')?.[1];
  if (server && URL.canParse(server)) return server;
  throw invalidEnvironment(
    `CI_API_V4_URL is ${url ? 'not an http or https address that ends in /api/v4 and has no login' : 'not set'}.`,
    'Set it to https://gitlab.com/api/v4, or to https://HOST/api/v4 for your own server.',
  );
}

/** A fork's pipeline runs in the fork, but its merge request belongs to the target project. */
function projectOf(env: Env): Pick<GitLabProject, 'project' | 'projectName'> {
  const prefix = env.CI_MERGE_REQUEST_PROJECT_ID?.trim() ? 'CI_MERGE_REQUEST_PROJECT' : 'CI_PROJECT';
  const path = env[`${prefix}_PATH`]?.trim();
  const project = env[`${prefix}_ID`]?.trim() || path;
  if (project && /^(\d+|\w[\w.-]*(\/[\w.-]+)+)$/.test(project)) {
    return { project, projectName: path || (project.includes('/') ? project : `project ${project}`) };
  }
  throw invalidEnvironment(
    project ? `"${project}" is neither the number nor the path of a GitLab project.` : 'CI_PROJECT_ID is not set.',
    "Set CI_PROJECT_ID to the merge request's project, as its number or as GROUP/NAME.",
  );
}
