// A stand-in for GitLab's REST API on loopback, with one merge request. It refuses what GitLab is documented to refuse.
import { createHash } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import MarkdownIt from 'markdown-it';
import { onTestFinished } from 'vitest';
import { type Fault, HEAD_SHA } from './fake-github.ts';

const BODY_LIMIT = 1_000_000;
const TOKEN = 'fake-gitlab-token';
const JOB_TOKEN = 'fake-job-token';
const ACCOUNT = { id: 9, username: 'project_42_bot' };
const [BASE_SHA, START_SHA] = ['b'.repeat(40), 'c'.repeat(40)];
const DEVELOPER = 30;

export interface FakeGitLabOptions {
  /** `diff` is hunks alone, from the first `@@`. */
  files?: { old_path: string; new_path: string; diff: string }[];
  scopes?: string[];
  /** 0 for an account that is no member. */
  accessLevel?: number;
  /** Such as `/gitlab`, for a server under a relative URL. */
  prefix?: string;
}

const refusal = (status: number, message: unknown) => ({ status, body: { message } });
const found = (body: unknown, status = 200) => ({ status, body });

/** Merge request 7 of project 42, acme/shop. The server closes when the test ends. */
export async function fakeGitLab(options: FakeGitLabOptions = {}) {
  const { scopes = ['api'], accessLevel = DEVELOPER, prefix = '' } = options;
  let lastId = 0;
  const state = {
    files: options.files ?? [],
    headSha: HEAD_SHA,
    discussions: [],
    faults: [] as Fault[],
    /** `METHOD /path` of each request. */
    requests: [] as string[],
    /** The quick actions that were run, and the references that were linked. */
    effects: [] as string[],
  };
  const notes = () => state.discussions.flatMap((discussion) => discussion.notes);

  function begin(fields, author = ACCOUNT.id) {
    const note = { id: ++lastId, author: { id: author }, ...fields };
    state.discussions.push({ id: sha1(String(note.id)), notes: [note] });
    return note;
  }

  function write(body: unknown, store: (body: string) => unknown) {
    if (typeof body !== 'string' || !body) return { status: 400, body: { error: 'body is missing' } };
    if (body.length > BODY_LIMIT) return refusal(400, { note: ['is too long (maximum is 1000000 characters)'] });
    state.effects.push(...effectsOf(body));
    return found(store(body.replaceAll('\r', '').trimEnd()), 201);
  }

  function route(method: string, url: URL, input) {
    const path = url.pathname.replace(`${prefix}/api/v4`, '');
    if (path === '/user') return found(ACCOUNT);
    if (path === '/personal_access_tokens/self') return found({ scopes });
    const local = /^\/projects\/(?:42|acme%2Fshop)(\/.*|)$/.exec(path)?.[1];
    if (local === undefined) return refusal(404, '404 Project Not Found');
    if (method !== 'GET' && !scopes.includes('api')) return { status: 403, body: { error: 'insufficient_scope' } };
    const commits = { base_commit_sha: BASE_SHA, start_commit_sha: START_SHA, head_commit_sha: state.headSha };

    const call = `${method} ${local.replace('/merge_requests/7', '!7')}`;
    switch (call) {
      case 'GET ':
        return found({ id: 42 });
      case `GET /members/all/${ACCOUNT.id}`:
        return accessLevel ? found({ access_level: accessLevel }) : refusal(404, '404 Not found');
      case 'GET !7':
        return found({ iid: 7, sha: state.headSha, title: 'From the API', description: null });
      case 'GET !7/versions':
        return page([{ id: 2, ...commits }, { id: 1 }], url);
      case 'GET !7/versions/2':
        return found({ id: 2, ...commits, diffs: state.files });
      case 'GET !7/discussions':
        return page(state.discussions, url);
      case 'POST !7/notes':
        return write(input.body, (body) => begin({ body }));
      case 'POST !7/discussions': {
        const { position } = input;
        const fault = position && positionFault(position, state);
        if (fault) return refusal(400, `400 Bad request - Note {:${fault}}`);
        return write(input.body, (body) => begin({ body, position, resolved: false }));
      }
    }
    const edited = notes().find(({ id }) => call === `PUT !7/notes/${id}`);
    if (edited && edited.author.id !== ACCOUNT.id) return refusal(403, '403 Forbidden');
    if (edited) return { ...write(input.body, (body) => Object.assign(edited, { body })), status: 200 };
    const thread = state.discussions.find(({ id }) => call === `PUT !7/discussions/${id}`);
    if (!thread) return refusal(404, '404 Not found');
    if (accessLevel < DEVELOPER || thread.notes[0].resolved === undefined) return refusal(403, '403 Forbidden');
    thread.notes[0].resolved = url.searchParams.get('resolved') === 'true';
    return found(thread);
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const text = Buffer.concat(await request.toArray()).toString();
    const url = new URL(request.url ?? '', `http://${request.headers.host}`);
    const call = `${request.method} ${url.pathname}`;
    state.requests.push(call);

    const fault = state.faults.find(({ on, times = 1 }) => times > 0 && on.test(call));
    if (fault) fault.times = (fault.times ?? 1) - 1;
    const isJson = request.headers['content-type'] === 'application/json';
    const answer = () =>
      request.headers['private-token'] === TOKEN
        ? route(request.method, url, isJson ? JSON.parse(text) : {})
        : refusal(401, '401 Unauthorized');
    if (fault?.afterEffect) answer();
    const { status, headers, body = { message: 'Fault' } } = fault ?? answer();
    const isText = typeof body === 'string';
    response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers });
    if (fault?.cut) response.write('[', () => response.destroy());
    else response.end(isText ? body : JSON.stringify(body));
  }

  const server = createServer(serve);
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return Object.assign(state, {
    env: {
      GITLAB_TOKEN: TOKEN,
      CI_JOB_TOKEN: JOB_TOKEN,
      CI_API_V4_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}${prefix}/api/v4`,
      CI_MERGE_REQUEST_PROJECT_ID: '42',
      CI_MERGE_REQUEST_PROJECT_PATH: 'acme/shop',
      CI_MERGE_REQUEST_IID: '7',
    },
    threads: () => notes().filter(({ position }) => position),
    comments: () => notes().filter(({ position }) => !position),
    addByOther: (fields) => begin(fields, 1),
  });
}

const sha1 = (text: string) => createHash('sha1').update(text).digest('hex');

function page(items: unknown[], url: URL) {
  const size = Math.min(100, Number(url.searchParams.get('per_page') ?? 20));
  const number = Number(url.searchParams.get('page') ?? 1);
  const next = new URL(url);
  next.searchParams.set('page', String(number + 1));
  return {
    ...found(items.slice((number - 1) * size, number * size)),
    headers: number * size < items.length ? { link: `<${next}>; rel="next"` } : {},
  };
}

function positionFault(position, { files, headSha }) {
  const { position_type, base_sha, start_sha, head_sha, old_path, new_path, line_range } = position;
  if (position_type !== 'text' || base_sha !== BASE_SHA || start_sha !== START_SHA || head_sha !== headSha)
    return 'position=>["is incomplete"]';
  const lines = linesOf(files.find((file) => file.old_path === old_path && file.new_path === new_path));
  const lineAt = ({ old_line, new_line }) => lines.find((line) => line.old === old_line && line.new === new_line);
  const ends = line_range ? [line_range.start, line_range.end] : [];
  const isValid = (end) => lineAt(end)?.code === end.line_code && end.type === (end.old_line ? 'old' : 'new');
  return !(lineAt(position) && ends.every(isValid)) && 'line_code=>["must be a valid line code"]';
}

/** An added line has no old number, a removed one no new number, and an unchanged one both. */
function linesOf(file) {
  let [left, right] = [0, 0];
  return (file?.diff.split('\n') ?? []).flatMap((line) => {
    const header = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (header) [left, right] = [Number(header[1]), Number(header[2])];
    if (!/^[-+ ]/.test(line)) return [];
    const code = `${sha1(file.new_path)}_${left}_${right}`;
    return { code, old: line[0] === '+' ? undefined : left++, new: line[0] === '-' ? undefined : right++ };
  });
}

const REFERENCE =
  /@\w|[#!&]\d|\$\d+\b(?!\.\d)|[~%][\w"]|\[(issue|epic|work_item|vulnerability):|\*iteration:|\[\[|\w\/\w+>|\bGL-\d|\b[\da-f]{7,40}\b/g;
export const markdown = new MarkdownIt({ html: true });

/** At its worst: a quick action counts in a code block too, and a reference counts after a backslash. */
export function effectsOf(body: string): string[] {
  const outsideCode = markdown.render(body).replace(/<code[ >][\s\S]*?<\/code>|<[^>]*>/g, ' ');
  const actions = body.replaceAll('\r', '').match(/^\/[a-z_]+/gim) ?? [];
  return [...actions, ...(markdown.utils.unescapeAll(outsideCode).match(REFERENCE) ?? [])];
}
