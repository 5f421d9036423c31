import { Octokit } from '@octokit/core';
import { paginateRest } from '@octokit/plugin-paginate-rest';
import * as z from 'zod';
import { VERSION } from '../../core/package.ts';
import type { Progress } from '../../core/progress.ts';
import { describeHostFault, statusOf } from '../faults.ts';
import { retryingFetch } from '../retrying-fetch.ts';
import type { PullRequestTarget } from './target.ts';

const Pull = z.object({
  number: z.number(),
  head: z.object({ sha: z.string() }),
  title: z.string().nullish(),
  body: z.string().nullish(),
});
export type Pull = z.infer<typeof Pull>;

/** A binary or very large file has no patch. */
const PullFile = z.object({
  filename: z.string(),
  previous_filename: z.string().nullish(),
  patch: z.string().nullish(),
});
export type PullFile = z.infer<typeof PullFile>;

const User = z.object({ login: z.string() });

/** The user of a deleted account is null. */
const Comment = z.object({ id: z.number(), user: User.nullable(), body: z.string().nullish() });
export type Comment = z.infer<typeof Comment>;

/** `line` follows the code as commits are pushed, and is null once that code has changed. */
const InlineComment = Comment.extend({
  path: z.string(),
  side: z.string().nullish(),
  line: z.number().nullish(),
  start_line: z.number().nullish(),
});
export type InlineComment = z.infer<typeof InlineComment>;

export interface CommentPosition {
  path: string;
  side: 'LEFT' | 'RIGHT';
  /** The last line of a range. */
  line: number;
  start_line?: number;
  start_side?: 'LEFT' | 'RIGHT';
}

const THREADS = `query ($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
    pageInfo { hasNextPage endCursor }
  } } }
}`;
const RESOLVE = 'mutation ($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }';
const Threads = z.object({
  nodes: z.array(
    z.object({
      id: z.string(),
      isResolved: z.boolean(),
      comments: z.object({ nodes: z.array(z.object({ fullDatabaseId: z.coerce.string() })) }),
    }),
  ),
  pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
});
const ThreadsAnswer = z.object({ repository: z.object({ pullRequest: z.object({ reviewThreads: Threads }) }) });

const ACTIONS_LOGIN = 'github-actions[bot]';
const Client = Octokit.plugin(paginateRest);

export function describeFault(error: unknown, { token }: PullRequestTarget): string {
  return describeHostFault(error, token, 'GitHub', 'GITHUB_API_URL');
}

/** The calls that posting makes on one repository. */
export class GitHub {
  readonly #client: InstanceType<typeof Client>;
  readonly #repository: { owner: string; repo: string };

  constructor({ apiUrl, token, owner, repo, fetch }: PullRequestTarget, progress: Progress, signal: AbortSignal) {
    this.#repository = { owner, repo };
    this.#client = new Client({
      auth: token,
      baseUrl: apiUrl,
      userAgent: `sreview/${VERSION}`,
      request: { fetch: retryingFetch(fetch, 'GitHub', progress, signal) },
    });
  }

  /** The login that this token's comments appear under. */
  async login(): Promise<string> {
    try {
      return User.parse((await this.#client.request('GET /user')).data).login;
    } catch (error) {
      if (statusOf(error) !== 403) throw error;
    }
    // An app's token, which includes a workflow's, may not read /user.
    const answer = await this.#client.graphql('query { viewer { login } }').catch(() => null);
    const login = z.object({ viewer: User }).safeParse(answer).data?.viewer.login;
    return login?.replace(/(\[bot\])?$/, '[bot]') ?? ACTIONS_LOGIN;
  }

  async pull({ pull, headSha }: PullRequestTarget): Promise<Pull> {
    if (typeof pull === 'number') return Pull.parse(await this.#call(`GET /pulls/${pull}`));
    const open = await this.#list('/pulls', Pull, { state: 'open', head: pull.head });
    const found = open.find(({ head }) => head.sha === headSha) ?? open[0];
    if (!found) throw new Error(`no open pull request comes from ${pull.head}`);
    return found;
  }

  files({ number }: Pull): Promise<PullFile[]> {
    return this.#list(`/pulls/${number}/files`, PullFile);
  }

  inlineComments({ number }: Pull): Promise<InlineComment[]> {
    return this.#list(`/pulls/${number}/comments`, InlineComment);
  }

  comments({ number }: Pull): Promise<Comment[]> {
    return this.#list(`/issues/${number}/comments`, Comment);
  }

  /** Always a plain comment: a request for changes would go on blocking after a later run had passed. */
  async review({ number, head }: Pull, body: string, comments: (CommentPosition & { body: string })[]): Promise<void> {
    await this.#call(`POST /pulls/${number}/reviews`, { commit_id: head.sha, event: 'COMMENT', body, comments });
  }

  async addComment({ number }: Pull, body: string): Promise<void> {
    await this.#call(`POST /issues/${number}/comments`, { body });
  }

  async editComment({ id }: Comment, body: string): Promise<void> {
    await this.#call(`PATCH /issues/comments/${id}`, { body });
  }

  async editInlineComment({ id }: Comment, body: string): Promise<void> {
    await this.#call(`PATCH /pulls/comments/${id}`, { body });
  }

  /** Resolves the threads that these comments began. Only GraphQL can. */
  async resolveThreads({ number }: Pull, comments: Pick<Comment, 'id'>[]): Promise<void> {
    let after: string | null = null;
    do {
      const answer: unknown = await this.#client.graphql(THREADS, { ...this.#repository, number, after });
      const { nodes, pageInfo } = ThreadsAnswer.parse(answer).repository.pullRequest.reviewThreads;
      for (const { id, isResolved, comments: first } of nodes) {
        if (!isResolved && comments.some((comment) => String(comment.id) === first.nodes[0]?.fullDatabaseId))
          await this.#client.graphql(RESOLVE, { id });
      }
      after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
    } while (after);
  }

  async #call(route: string, fields: object = {}): Promise<unknown> {
    const inRepository = route.replace(' ', ' /repos/{owner}/{repo}');
    return (await this.#client.request(inRepository, { ...this.#repository, ...fields })).data;
  }

  async #list<Item>(path: string, item: z.ZodType<Item>, query: object = {}): Promise<Item[]> {
    const parameters = { ...this.#repository, ...query, per_page: 100 };
    return z.array(item).parse(await this.#client.paginate(`GET /repos/{owner}/{repo}${path}`, parameters));
  }
}
