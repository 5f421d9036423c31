import { describe, expect, it } from 'vitest';
import type { Finding } from '../../../src/core/finding.ts';
import { silentProgress } from '../../../src/core/progress.ts';
import { findPullRequest, postToGitHub } from '../../../src/hosts/github/post.ts';
import { type FakeGitHubOptions, fakeGitHub, HEAD_SHA } from '../../support/fake-github.ts';
import { aFinding, aReport, aRepro } from '../../support/reports.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index + 1);
const LONG_FILE = {
  filename: 'long.js',
  patch: ['@@ -0,0 +1,200 @@', ...range(200).map((n) => `+line ${n}`)].join('\n'),
};

const at = (line: number, overrides: Partial<Finding> = {}) =>
  aFinding({
    id: `id${line}`,
    path: 'long.js',
    line,
    endLine: line,
    quote: `line ${line}`,
    frame: [],
    title: `Defect ${line}.`,
    suggestion: 'fixed',
    ...overrides,
  });

async function setUp(options: FakeGitHubOptions = {}) {
  const github = await fakeGitHub({ files: [LONG_FILE], ...options });
  const notes: string[] = [];
  const progress = { ...silentProgress, note: (text: string) => notes.push(text) };
  const post = (findings: Finding[], target = {}, signal = new AbortController().signal) =>
    postToGitHub(aReport({ findings }), { ...findPullRequest(github.env, 7), ...target }, { progress, signal });
  const calls = (pattern: RegExp) => github.requests.filter((call) => pattern.test(call)).length;
  return { github, post, notes, progress, calls, lines: () => github.inlineComments.map(({ line }) => line) };
}

describe('a first run', () => {
  it('sends one review with suggestions and proof, and one summary', async () => {
    const { github, post } = await setUp();
    const delivery = await post([at(5), at(20, { endLine: 21, quote: 'line 20\nline 21', suggestion: '' })]);

    expect(delivery).toEqual({
      outcome: 'posted',
      message: 'Posted to acme/shop#7: 2 new comments, and the summary is up to date.',
    });
    expect(github.reviews).toMatchObject([{ event: 'COMMENT', commit_id: HEAD_SHA }]);
    expect(github.inlineComments).toMatchObject([
      { path: 'long.js', side: 'RIGHT', line: 5, body: expect.stringContaining('```suggestion\nfixed\n```') },
      { start_line: 20, line: 21, body: expect.stringContaining('```suggestion\n```') },
    ]);
    expect(github.inlineComments[0].body).toMatch(/regression[\s\S]*\$ node probe.js[\s\S]*exit 0[\s\S]*TypeError/);
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('sreview: blocked') }]);
  });

  it('advises the kind of dismissal that unblocks a pull request', async () => {
    const { github, post } = await setUp();
    await post([at(5)]);
    expect(github.comments[0].body).toMatch(/`dismiss` input.*`--dismiss ID`/);
    expect(github.comments[0].body).not.toContain('sreview dismiss');
  });

  it('posts no review for a pass, nor for refuted and dismissed findings', async () => {
    const { github, post } = await setUp();
    await post([at(5, { proof: 'refuted', blocking: false }), at(9, { dismissed: 'meant', blocking: false })]);
    expect(github.reviews).toEqual([]);
    expect(github.comments[0].body).toContain('sreview: pass');
  });

  it('keeps a finding that has no place in the diff for the summary, and sends the rest', async () => {
    const { github, post, lines } = await setUp({ files: [LONG_FILE, { filename: 'huge.js' }] });
    const strays = [at(900), at(6, { path: 'caller.js' }), at(7, { path: 'huge.js' }), at(8, { quote: 'other' })];
    await post([at(5), ...strays]);
    expect(lines()).toEqual([5]);
    for (const { title } of strays) expect(github.comments[0].body).toContain(title);
    expect(github.comments[0].body.match(/Commented on in the diff/g)).toHaveLength(1);
  });

  it('offers no one-click suggestion that hides characters', async () => {
    const { github, post } = await setUp();
    await post([at(5, { suggestion: 'ok\u202e' }), at(50, { suggestion: '```\n@all' })]);
    expect(github.inlineComments[0].body).toContain('```diff\n-line 5\n+ok\\u202e\n```');
    expect(github.inlineComments[1].body).toContain('````suggestion\n```\n@all\n````');
  });

  it('stays within the size limits, and still names every finding', async () => {
    const { github, post } = await setUp();
    const huge = `${'漢*'.repeat(300)}\n`.repeat(200);
    const repro = aRepro({ content: huge, after: { exitCode: 1, output: huge } });
    const findings = range(120).map((line) => at(line, { detail: huge, scenario: huge, suggestion: huge, repro }));
    expect(await post(findings)).toMatchObject({ outcome: 'posted' });
    expect(github.inlineComments).toHaveLength(30);
    for (const { title } of findings) expect(github.comments[0].body).toContain(title);
    expect(github.comments[0].body).toContain('To fit a size limit');
  });

  it('gives the room in the summary first to the findings that have no other place', async () => {
    const { github, post } = await setUp();
    const detail = 'word '.repeat(700);
    await post([...range(30).map((line) => at(line, { detail })), at(900, { detail, scenario: 'Only here' })]);
    expect(github.comments[0].body).toMatch(/Only here[\s\S]*To fit a size limit/);
  });

  it("finds a fork's pull request by its head, under an Enterprise address", async () => {
    const { post, lines } = await setUp({ prefix: '/api/v3', login: 'own-app[bot]' });
    await post([at(5)], { pull: { head: 'forker:fix' } });
    await post([at(5)], { pull: { head: 'forker:fix' } });
    expect(lines()).toEqual([5]);
    expect(await post([], { pull: { head: 'forker:gone' } })).toEqual({
      outcome: 'failed',
      message: expect.stringContaining('no open pull request comes from forker:gone'),
    });
  });
});

describe('a rerun', () => {
  it.each(['github-actions[bot]', 'own-app[bot]', 'a-person'])('as %s posts nothing twice', async (login) => {
    const { github, post, lines } = await setUp({ login });
    await post([at(5)]);
    await post([at(5, { title: 'Reworded' }), at(50)]);
    expect(lines()).toEqual([5, 50]);
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('Reworded') }]);
    await post([]);
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('sreview: pass') }]);
    expect(github.reviews).toHaveLength(2);
  });

  it('knows a finding again on a neighbouring line or in another category', async () => {
    const { post, lines } = await setUp();
    await post([at(5), at(50)]);
    await post([at(7), at(50, { id: 'other', category: 'security', rule: 'security' })]);
    expect(lines()).toEqual([5, 50]);
  });

  it('folds in the summary only a finding whose own comment is there', async () => {
    const { github, post } = await setUp();
    await post([at(5), at(50)]);
    await post([at(7), at(50)]);
    const [near, same] = github.comments[0].body.split('Defect 50.');
    expect([near, same].map((text) => text.includes('Commented on in the diff'))).toEqual([false, true]);
  });

  it('still posts a second defect beside a known, a reworded or a dismissed one', async () => {
    const { post, lines } = await setUp();
    await post([at(5), at(50), at(100)]);
    await post([at(6), at(5), at(52), at(51), at(100, { dismissed: 'meant', blocking: false }), at(101)]);
    expect(lines()).toEqual([5, 50, 100, 6, 52, 101]);
  });

  it("lets neither a guard's comment nor an outdated one stand for a new finding", async () => {
    const { github, post, lines } = await setUp();
    await post([at(5, { source: 'guard' }), at(50), at(100)]);
    github.inlineComments[1].line = null;
    await post([at(6), at(51), at(101, { source: 'guard' })]);
    expect(lines().slice(3)).toEqual([6, 51, 101]);
  });

  it('pages through files and comments', async () => {
    const { github, post } = await setUp({ files: [...range(120).map((n) => ({ filename: `${n}.png` })), LONG_FILE] });
    for (const n of range(230)) {
      github.comments.push(github.commentBy('chatty', { body: `Comment ${n}` }));
      github.inlineComments.push({ ...github.commentBy('gone', { body: 'Hm', path: 'long.js', line: 5 }), user: null });
    }
    await post([at(5)]);
    await post([at(5)]);
    expect([github.comments.length, github.inlineComments.length]).toEqual([231, 231]);
  });

  it.each(['stranger', 'other-app[bot]', 'github-actions'])('ignores markers copied by %s', async (author) => {
    const { github, post } = await setUp();
    await post([at(5)]);
    for (const comment of [...github.comments, ...github.inlineComments]) comment.user = { login: author };
    const copied = github.comments[0].body;
    await post([at(5, { title: 'Reworded' })]);
    expect(github.inlineComments).toHaveLength(2);
    expect(github.comments.map(({ body }) => body)).toEqual([copied, expect.stringContaining('Reworded')]);
  });

  it('ignores a marker that its own comment only quotes', async () => {
    const { github, post, lines } = await setUp();
    await post([at(5)]);
    const [{ body, ...comment }] = github.inlineComments;
    github.inlineComments[0] = { ...comment, body: `Another tool says:\n${body}` };
    await post([at(5)]);
    expect(lines()).toEqual([5, 5]);
  });

  it("for an older commit says so, and spares the newer commit's summary", async () => {
    const { github, post } = await setUp();
    const older = { headSha: '0'.repeat(40) };
    await post([], older);
    expect(github.comments[0].body).toContain('newest commit is `a1b2c3d`');
    await post([at(5)], { headSha: HEAD_SHA });
    expect((await post([], older)).message).toContain('newest commit');
    expect(github.comments).toMatchObject([{ body: expect.stringContaining('sreview: blocked') }]);
  });
});

describe('a fault', () => {
  it('of 422 leaves every finding, whole, in the summary', async () => {
    const { github, post } = await setUp();
    github.reviews.push({ body: 'A pending review', commit_id: HEAD_SHA });
    const delivery = await post([at(5, { scenario: 'First input' }), at(50, { scenario: 'Second input' })]);
    expect(delivery).toEqual({ outcome: 'posted', message: expect.stringMatching(/HTTP 422.*pending review/) });
    expect(github.comments[0].body).toMatch(/First input[\s\S]*Second input/);
    expect(github.comments[0].body).not.toContain('Commented on in the diff');
  });

  it('after a partial delivery is made good by a rerun', async () => {
    const { github, post } = await setUp();
    github.faults.push({ on: /POST .*issues/, status: 502 });
    expect(await post([at(5)])).toEqual({ outcome: 'failed', message: expect.stringMatching(/502.*did arrive/) });
    expect(await post([at(5)])).toMatchObject({ outcome: 'posted' });
    expect([github.inlineComments.length, github.comments.length]).toEqual([1, 1]);
  });

  it('that loses only the answer posts nothing twice', async () => {
    const { github, post } = await setUp();
    github.faults.push({ on: /POST \/repos/, status: 502, afterEffect: true, times: 2 });
    await post([at(5)]);
    await post([at(5)]);
    expect([github.inlineComments.length, github.comments.length]).toEqual([1, 1]);
  });

  it('that cuts a list short is retried, and not taken for an empty list', async () => {
    const { github, post } = await setUp();
    await post([at(5)]);
    github.faults.push({ on: /GET .*pulls.*comments/, status: 200, cut: true }, { on: /GET .*issues/, status: 503 });
    expect(await post([at(5)])).toMatchObject({ outcome: 'posted' });
    expect([github.inlineComments.length, github.comments.length]).toEqual([1, 1]);
  });

  it('from a summary deleted meanwhile leads to a new one', async () => {
    const { github, post } = await setUp();
    await post([]);
    github.faults.push({ on: /PATCH/, status: 404 });
    expect(await post([at(5)])).toMatchObject({ outcome: 'posted' });
    expect(github.comments[1].body).toContain('sreview: blocked');
  });

  it.each([[[at(5)]], [[]]])("from a fork's token is read-only", async (findings) => {
    const { post } = await setUp({ readOnly: true });
    expect(await post(findings)).toEqual({ outcome: 'read-only', message: expect.stringContaining('acme/shop#7') });
  });

  it('is explained without the token or any escape', async () => {
    const { github, post } = await setUp();
    expect((await post([], { token: 'wrong' })).message).toContain('HTTP 401, Bad credentials');
    expect(await post([], { pull: 8 })).toEqual({ outcome: 'failed', message: expect.stringContaining('its number') });
    github.faults.push({ on: /./, status: 400, body: { message: `\x1b[2J${github.env.GITHUB_TOKEN}\n##[error]` } });
    expect((await post([])).message).toContain('HTTP 400, [token] ##\\[error]');
    github.faults.push({ on: /./, status: 200, body: 'Welcome to the proxy' });
    expect((await post([])).message).toContain('check GITHUB_API_URL');
  });
});

describe('a rate limit', () => {
  const limited = { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } };

  it('is waited out', async () => {
    const { github, post, notes, lines } = await setUp();
    github.faults.push(
      { ...limited, on: /reviews/, headers: { 'retry-after': '0' } },
      { on: /files/, status: 429, headers: { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': '1' } },
    );
    await post([at(5)]);
    expect(lines()).toEqual([5]);
    expect(notes).toEqual([expect.stringContaining('Waiting 1 s'), expect.stringContaining('Waiting 0 s')]);
  });

  it.each([
    ['0', 4],
    ['3600', 1],
  ])('with retry-after %s ends after %i tries, and is not taken for a read-only token', async (seconds, tries) => {
    const { github, post, calls } = await setUp();
    github.faults.push({ ...limited, on: /POST .*issues/, headers: { 'retry-after': seconds }, times: 99 });
    expect(await post([])).toEqual({ outcome: 'failed', message: expect.stringContaining('rate limit') });
    expect(calls(/POST .*issues/)).toBe(tries);
  });

  it('can be interrupted', async () => {
    const { github, post, progress } = await setUp();
    const controller = new AbortController();
    progress.note = () => setImmediate(() => controller.abort());
    github.faults.push({ ...limited, on: /reviews/ });
    const delivery = await post([at(5)], {}, controller.signal);
    expect(delivery).toEqual({ outcome: 'failed', message: expect.stringContaining('interrupted') });
    expect(github.comments).toEqual([]);
  });
});

it("marks a fixed finding's comment, resolves its thread, and posts anew if it returns", async () => {
  const { github, post, progress } = await setUp();
  await post([at(5), at(50)]);
  const report = aReport({ findings: [at(50)], fixed: [{ id: 'id5', path: 'long.js', title: 'Defect 5.' }] });
  await postToGitHub(report, findPullRequest(github.env, 7), { progress, signal: new AbortController().signal });
  expect(github.inlineComments.map(({ body, isResolved }) => [body.includes('✅ **Fixed**'), isResolved])).toEqual([
    [true, true],
    [false, undefined],
  ]);
  expect(github.comments[0].body).toContain('1 fixed, 0 open, 1 new');
  await post([at(5), at(50)]);
  expect(github.inlineComments.map(({ line }) => line)).toEqual([5, 50, 5]);
});
