// A stand-in for GitHub's REST API on loopback, with one pull request. It refuses what GitHub is documented to refuse.
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

const BODY_LIMIT = 65_536;
const TOKEN = 'fake-github-token';
const REPOSITORY = '/repos/acme/shop';
export const HEAD_SHA = 'a1b2c3d4'.repeat(5);

export interface FakeFile {
  filename: string;
  previous_filename?: string;
  /** Hunks alone, from the first `@@`, as GitHub gives them. */
  patch?: string;
}

export interface FakeComment {
  id: number;
  user: { login: string } | null;
  body: string;
  path?: string;
  side?: string;
  line?: number | null;
  start_line?: number;
  start_side?: string;
  isResolved?: boolean;
}

interface Reply {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Fault extends Reply {
  /** Matched against `METHOD /path`. */
  on: RegExp;
  times?: number;
  /** The request takes effect, and only its answer is lost. */
  afterEffect?: boolean;
  /** The answer breaks off after its headers. */
  cut?: boolean;
}

export interface FakeGitHubOptions {
  files?: FakeFile[];
  /** A login that ends in `[bot]` is an app's, whose token may not ask /user. */
  login?: string;
  readOnly?: boolean;
  /** Such as `/api/v3`, for GitHub Enterprise Server. */
  prefix?: string;
}

/** Pull request 7 of acme/shop, from `forker:fix`. The server closes when the test ends. */
export async function fakeGitHub(options: FakeGitHubOptions = {}) {
  const { login = 'github-actions[bot]', prefix = '' } = options;
  let lastId = 0;
  const state = {
    files: options.files ?? [],
    headSha: HEAD_SHA,
    description: { title: 'Simplify the total', body: null as string | null },
    comments: [] as FakeComment[],
    inlineComments: [] as FakeComment[],
    reviews: [] as { body: string; commit_id: string; event?: string }[],
    faults: [] as Fault[],
    /** `METHOD /path` of each request. */
    requests: [] as string[],
  };
  const stored = (fields: Omit<FakeComment, 'id' | 'user'>, author = login) => ({
    ...fields,
    id: ++lastId,
    user: { login: author },
  });

  function graphql({ query, variables }) {
    if (query.includes('resolveReviewThread')) {
      const comment = state.inlineComments.find(({ id }) => `thread-${id}` === variables.id);
      if (!comment || options.readOnly) return { errors: [{ message: 'Resource not accessible by integration' }] };
      comment.isResolved = true;
      return { data: { resolveReviewThread: { thread: { id: variables.id } } } };
    }
    if (!query.includes('reviewThreads')) return { data: { viewer: { login } } };
    const nodes = state.inlineComments.map(({ id, isResolved = false }) => ({
      id: `thread-${id}`,
      isResolved,
      comments: { nodes: [{ fullDatabaseId: String(id) }] },
    }));
    return {
      data: {
        repository: { pullRequest: { reviewThreads: { nodes, pageInfo: { hasNextPage: false, endCursor: null } } } },
      },
    };
  }

  function route(call: string, url: URL, input): Reply {
    const pull = { number: 7, head: { sha: state.headSha }, ...state.description };
    if (call === `GET ${prefix}/user`) return login.endsWith('[bot]') ? FORBIDDEN : { status: 200, body: { login } };
    if (call === `POST ${prefix.replace('/v3', '')}/graphql`) return { status: 200, body: graphql(input) };
    if (!url.pathname.startsWith(prefix + REPOSITORY)) return NOT_FOUND;
    const local = call.replace(prefix + REPOSITORY, '');
    if (options.readOnly && !local.startsWith('GET')) return FORBIDDEN;

    switch (local) {
      case 'GET /pulls':
        return page(url.searchParams.get('head') === 'forker:fix' ? [pull] : [], url);
      case 'GET /pulls/7':
        return { status: 200, body: pull };
      case 'GET /pulls/7/files':
        return page(state.files, url);
      case 'GET /pulls/7/comments':
        return page(state.inlineComments, url);
      case 'GET /issues/7/comments':
        return page(state.comments, url);
      case 'POST /pulls/7/reviews': {
        const { comments = [], ...review } = input;
        const fault = [
          state.reviews.some(({ event }) => !event) && 'User can only have one pending review per pull request',
          review.commit_id !== state.headSha && 'The commit is not part of the pull request',
          bodyFault(review.body),
          ...comments.map((comment) => bodyFault(comment.body) || positionFault(comment, state.files)),
        ].find(Boolean);
        if (fault) return unprocessable(fault);
        state.reviews.push(review);
        state.inlineComments.push(...comments.map((comment) => stored(comment)));
        return { status: 200, body: { id: ++lastId } };
      }
      case 'POST /issues/7/comments':
        if (bodyFault(input.body)) return unprocessable(bodyFault(input.body));
        state.comments.push(stored({ body: input.body }));
        return { status: 201, body: state.comments.at(-1) };
    }
    const edited =
      state.comments.find(({ id }) => local === `PATCH /issues/comments/${id}`) ??
      state.inlineComments.find(({ id }) => local === `PATCH /pulls/comments/${id}`);
    if (!edited) return NOT_FOUND;
    if (bodyFault(input.body)) return unprocessable(bodyFault(input.body));
    return { status: 200, body: Object.assign(edited, { body: input.body }) };
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const text = Buffer.concat(await request.toArray()).toString();
    const url = new URL(request.url ?? '', `http://${request.headers.host}`);
    const call = `${request.method} ${url.pathname}`;
    state.requests.push(call);

    const fault = state.faults.find(({ on, times = 1 }) => times > 0 && on.test(call));
    if (fault) fault.times = (fault.times ?? 1) - 1;
    const authorised = request.headers.authorization?.replace(/^(token|bearer) /i, '') === TOKEN;
    const answer = () =>
      authorised ? route(call, url, text && JSON.parse(text)) : { status: 401, body: { message: 'Bad credentials' } };
    if (fault?.afterEffect) answer();
    const { status, headers, body = { message: 'Fault' } }: Reply = fault ?? answer();
    response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers });
    if (fault?.cut) response.write('[', () => response.destroy());
    else response.end(JSON.stringify(body));
  }

  const server = createServer(serve);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}`;
  return Object.assign(state, {
    url,
    env: { GITHUB_TOKEN: TOKEN, GITHUB_REPOSITORY: 'acme/shop', GITHUB_API_URL: url },
    /** A comment by someone else, to push onto `comments` or `inlineComments`. */
    commentBy: (author: string, fields: Omit<FakeComment, 'id' | 'user'>) => stored(fields, author),
  });
}

const FORBIDDEN = { status: 403, body: { message: 'Resource not accessible by integration' } };
const NOT_FOUND = { status: 404, body: { message: 'Not Found' } };

function unprocessable(fault: unknown): Reply {
  return { status: 422, body: { message: 'Unprocessable Entity', errors: [fault] } };
}

function page(items: unknown[], url: URL): Reply {
  const size = Math.min(100, Number(url.searchParams.get('per_page') ?? 30));
  const number = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', String(number + 1));
  return {
    status: 200,
    body: items.slice((number - 1) * size, number * size),
    headers: number * size < items.length ? { link: `<${next}>; rel="next"` } : {},
  };
}

function bodyFault(body: unknown) {
  if (typeof body !== 'string' || !body) return 'Body is missing';
  return body.length > BODY_LIMIT && `Body is too long (maximum is ${BODY_LIMIT} characters)`;
}

function positionFault(comment, files: FakeFile[]) {
  if ('subject_type' in comment) return 'subject_type is not defined on a review comment';
  const patch = files.find(({ filename }) => filename === comment.path)?.patch;
  if (!patch) return 'Path could not be resolved';
  const hunk = hunkOf(patch, comment.side, comment.line);
  if (hunk === null) return 'Line could not be resolved';
  if (comment.start_line === undefined) return false;
  if (comment.start_line >= comment.line) return 'start_line must precede the end line';
  return hunkOf(patch, comment.start_side, comment.start_line) !== hunk && 'start_line must be part of the same hunk';
}

/** LEFT is for deletions, and RIGHT for additions and context. */
function hunkOf(patch: string, side: string, wanted: number) {
  let [hunk, left, right] = [0, 0, 0];
  for (const line of patch.split('\n')) {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (header) [hunk, left, right] = [hunk + 1, Number(header[1]), Number(header[2])];
    else if (line[0] === '-') {
      if (left++ === wanted && side === 'LEFT') return hunk;
    } else if (line[0] === '+' || line[0] === ' ') {
      if (line[0] === ' ') left++;
      if (right++ === wanted && side === 'RIGHT') return hunk;
    }
  }
  return null;
}
