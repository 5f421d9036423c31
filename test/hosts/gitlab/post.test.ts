import { structuredPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { Finding } from '../../../src/core/finding.ts';
import { silentProgress } from '../../../src/core/progress.ts';
import { findMergeRequest, postToGitLab } from '../../../src/hosts/gitlab/post.ts';
import { HEAD_SHA } from '../../support/fake-github.ts';
import { type FakeGitLabOptions, fakeGitLab } from '../../support/fake-gitlab.ts';
import { aFinding, aReport } from '../../support/reports.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index + 1);
const LONG_FILE = {
  old_path: 'long.js',
  new_path: 'long.js',
  diff: `@@ -0,0 +1,200 @@\n${range(200)
    .map((n) => `+line ${n}\n`)
    .join('')}`,
};

const at = (line: number, overrides: Partial<Finding> = {}) =>
  aFinding({
    ...{ id: `id${line}`, path: 'long.js', line, endLine: line, quote: `line ${line}`, frame: [] },
    ...{ title: `Defect ${line}.`, scenario: `Input ${line}.`, suggestion: 'fixed', ...overrides },
  });
const from = (line: number, endLine: number, overrides: Partial<Finding> = {}) => {
  const quoted = range(endLine).slice(line - 1);
  return at(line, { endLine, quote: quoted.map((n) => `line ${n}`).join('\n'), ...overrides });
};
const FIXED = { fixed: [{ id: 'id5', path: 'long.js', title: 'Defect 5.' }] };

async function setUp(options: FakeGitLabOptions = {}) {
  const gitlab = await fakeGitLab({ files: [LONG_FILE], ...options });
  const said: string[] = [];
  const progress = { ...silentProgress, note: (text) => said.push(text), warn: (text) => said.push(text) };
  const post = (findings: Finding[], env = {}, report = {}, signal = new AbortController().signal) =>
    postToGitLab(aReport({ findings, ...report }), findMergeRequest({ ...gitlab.env, ...env }, null), {
      progress,
      signal,
    });
  const lines = () => gitlab.threads().map(({ position }) => position.new_line);
  return { gitlab, post, said, progress, lines, summary: () => gitlab.comments().at(-1).body };
}

describe('a first run', () => {
  it('begins a thread for each finding, with its suggestion, and one summary that needs no resolving', async () => {
    const { gitlab, post } = await setUp({ prefix: '/gitlab' });
    expect(await post([at(5), from(20, 22, { suggestion: '' })])).toEqual({
      outcome: 'posted',
      message: 'Posted to acme/shop!7: 2 new comments, and the summary is up to date.',
    });
    expect(gitlab.threads()).toMatchObject([
      { position: { new_line: 5 }, body: expect.stringContaining('```suggestion:-0+0\nfixed\n```') },
      {
        position: { new_line: 22, line_range: { start: { new_line: 20 } } },
        body: expect.stringContaining('```suggestion:-2+0\n```'),
      },
    ]);
    expect(gitlab.comments()).toMatchObject([{ body: expect.stringMatching(/sreview: blocked.*SREVIEW_DISMISS/s) }]);
    expect(gitlab.comments()[0]).not.toHaveProperty('resolved');
    expect(gitlab.effects).toEqual([]);
  });

  it('offers no suggestion that reaches over 100 lines up', async () => {
    const { gitlab, post } = await setUp();
    await post([from(1, 101), from(2, 103)]);
    expect(gitlab.threads().map(({ body }) => /```(suggestion.*|diff)/.exec(body)[1])).toEqual([
      'suggestion:-100+0',
      'diff',
    ]);
  });

  it('numbers added, removed and unchanged lines as GitLab does, under both names of a file', async () => {
    const [old_path, new_path] = ['was.js', 'q&a=é.js'];
    const { gitlab, post } = await setUp({ files: [{ old_path, new_path, diff: '@@ -3,2 +7,2 @@\n a\n-b\n+c\n' }] });
    await post([
      at(7, { path: new_path, quote: 'a' }),
      at(4, { path: old_path, side: 'old', quote: 'b' }),
      at(8, { path: new_path, quote: 'c' }),
    ]);
    const numbers = gitlab.threads().map(({ position }) => `${position.old_line} ${position.new_line}`);
    expect(numbers.sort()).toEqual(['3 7', '4 undefined', 'undefined 8']);
  });

  it('gives only positions that GitLab takes, on the quoted code, for any diff', async () => {
    const { gitlab, post } = await setUp();
    const text = fc.array(fc.constantFrom('a', 'b', 'c', '-- d', '++ e', '@@ f', '\\ g'), {
      minLength: 1,
      maxLength: 30,
      size: 'max',
    });
    const claims = fc.array(fc.tuple(fc.constantFrom('new', 'old'), fc.nat(29), fc.nat(4)), { minLength: 5 });
    let placed = 0;
    const property = fc.asyncProperty(text, text, claims, async (before, after, claimed) => {
      const { hunks } = structuredPatch('a', 'a', before.join('\n'), after.join('\n'), '', '', { context: 2 });
      const diff = hunks.flatMap((h) => [
        `@@ -${h.oldStart},${h.oldLines} +${h.newStart},${h.newLines} @@`,
        ...h.lines,
      ]);
      Object.assign(gitlab, { files: [{ ...LONG_FILE, diff: `${diff.join('\n')}\n` }], discussions: [] });
      const findings = claimed.map(([side, start, more], index) => {
        const lines = side === 'new' ? after : before;
        const line = (start % lines.length) + 1;
        const quoted = lines.slice(line - 1, line + more);
        return at(line, { id: `n${index}`, side, endLine: line + quoted.length - 1, quote: quoted.join('\n') });
      });
      expect((await post(findings)).message).not.toContain('failed');
      for (const { body, position } of gitlab.threads()) {
        const { side, line, endLine } = findings.find(({ id }) => body.includes(`\`${id}\``));
        expect(range(endLine).slice(line - 1)).toContain(position[`${side}_line`]);
        placed++;
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
    expect(placed).toBeGreaterThan(50);
  });

  it('leaves to the summary what is outside the diff, and all past 30', async () => {
    const { post, lines, summary } = await setUp();
    await post([at(900), ...range(31).map((line) => at(line))]);
    expect(lines()).toHaveLength(30);
    for (const line of [900, ...range(31)]) expect(summary()).toContain(`Input ${line}.`);
  });

  it("stays within GitLab's size limit when every word needs a tag", async () => {
    const { post, summary } = await setUp();
    const findings = range(60).map((line) => at(900 + line, { detail: '%a '.repeat(1300) }));
    expect(await post(findings)).toMatchObject({ outcome: 'posted' });
    expect(summary().length).toBeGreaterThan(500_000);
  });
});

describe('a rerun', () => {
  it("repeats nothing, past the first page, and takes nobody else's comment for its own", async () => {
    const { gitlab, post, lines, summary } = await setUp();
    for (const n of range(120)) gitlab.addByOther({ body: `Remark ${n}` });
    await post([at(5), at(50)]);
    gitlab.threads()[1].author.id = 1;
    const forged = gitlab.addByOther({ body: summary() });
    await post([at(5, { title: 'Reworded' }), at(50)]);
    expect(lines()).toEqual([5, 50, 50]);
    expect(gitlab.comments().slice(120)).toMatchObject([{ body: expect.stringContaining('Reworded') }, forged]);
  });

  it('lets a nearby thread stand for a finding with a new id, until its code changes', async () => {
    const { gitlab, post, lines } = await setUp();
    await post([from(10, 20)]);
    await post([at(8)]);
    expect(lines()).toEqual([20]);
    gitlab.headSha = 'd'.repeat(40);
    await post([at(8)]);
    expect(lines()).toEqual([20, 8]);
  });

  it("marks a fixed finding's thread, resolves it, and posts anew if it returns", async () => {
    const { gitlab, post, lines } = await setUp();
    await post([at(5, { detail: 'See !3' }), at(50)]);
    await post([at(50)], {}, FIXED);
    expect(gitlab.threads()).toMatchObject([
      { resolved: true, body: expect.stringMatching(/^<!--[^\n]*\n\n✅ \*\*Fixed.*See <code>!3<\/code>\n/s) },
      { resolved: false },
    ]);
    await post([at(5), at(50)]);
    expect(lines()).toEqual([5, 50, 5]);
  });

  it('resolves on a rerun what a fault left open', async () => {
    const { gitlab, post } = await setUp();
    await post([at(5)]);
    gitlab.faults.push({ on: /PUT .*discussions/, status: 400 });
    for (const resolved of [false, true]) {
      await post([], {}, FIXED);
      expect(gitlab.threads()).toMatchObject([{ resolved }]);
    }
  });

  it('warns if the role may not resolve', async () => {
    const { post, said } = await setUp({ accessLevel: 20 });
    await post([at(5)]);
    expect(await post([], {}, FIXED)).toMatchObject({ outcome: 'posted' });
    expect(said).toEqual([expect.stringMatching(/resolved: HTTP 403/)]);
  });

  it('for an older commit resolves nothing, and leaves the newer summary', async () => {
    const { gitlab, post, summary } = await setUp();
    await post([at(5)], { CI_COMMIT_SHA: 'e'.repeat(40), CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: HEAD_SHA });
    expect((await post([], { CI_COMMIT_SHA: 'f'.repeat(40) }, FIXED)).message).toContain('newest commit');
    expect([gitlab.threads()[0].resolved, summary()]).toEqual([false, expect.stringContaining('blocked')]);
  });
});

describe('a fault', () => {
  it.each([400, 500])(
    'of %i for one position loses no other, and the summary has that finding unfolded',
    async (status) => {
      const { gitlab, post, lines, summary } = await setUp();
      gitlab.faults.push({ on: /POST .*discussions/, status, body: { message: { line_code: ['is invalid'] } } });
      expect((await post([at(5), at(50)])).message).toMatch(/1 new comment.*Other inline comments failed.*line_code/);
      expect(lines()).toEqual([50]);
      expect(summary()).toMatch(/Input 5\..*Commented on in the diff.*Input 50\./s);
      expect(summary().split('Commented on in the diff')).toHaveLength(2);
    },
  );

  it('that loses an answer or cuts a list short posts nothing twice', async () => {
    const { gitlab, post } = await setUp();
    gitlab.faults.push({ on: /POST/, status: 502, afterEffect: true, times: 2 });
    expect(await post([at(5)])).toMatchObject({ outcome: 'failed' });
    gitlab.faults.push({ on: /GET .*discussions/, status: 200, cut: true });
    expect(await post([at(5)])).toMatchObject({ outcome: 'posted' });
    expect([gitlab.threads().length, gitlab.comments().length]).toEqual([1, 1]);
  });

  it('from a token that only reads says what it needs, after one thread', async () => {
    const { gitlab, post } = await setUp({ scopes: ['read_api'] });
    expect(await post([at(5), at(50)])).toEqual({
      outcome: 'read-only',
      message: expect.stringContaining('`api` scope'),
    });
    expect(gitlab.requests.filter((call) => /POST .*discussions/.test(call))).toHaveLength(1);
  });

  it.each(['', 'fake-job-token', 'glcbt-other'])('from a job token sends nothing: GITLAB_TOKEN=%s', async (token) => {
    const { gitlab, post } = await setUp();
    const { message } = await post([at(5)], { GITLAB_TOKEN: token });
    expect([message, gitlab.requests]).toEqual([expect.stringMatching(/CI_JOB_TOKEN.*Set GITLAB_TOKEN/), []]);
  });

  it('is explained without the token, which follows no redirect', async () => {
    const [{ gitlab, post }, other] = [await setUp(), await fakeGitLab()];
    expect((await post([], { GITLAB_TOKEN: 'wrong' })).message).toMatch(/HTTP 401, Unauthorized.*expired/);
    expect((await post([], { CI_MERGE_REQUEST_IID: '8' })).message).toContain('its number');
    gitlab.faults.push({ on: /./, status: 400, body: { message: `\x1b[2J${gitlab.env.GITLAB_TOKEN}` } });
    expect((await post([])).message).toContain('HTTP 400, [token]');
    gitlab.faults.push({ on: /./, status: 200, body: 'Sign in' });
    expect((await post([])).message).toContain('check CI_API_V4_URL');
    gitlab.faults.push({ on: /./, status: 307, headers: { location: other.env.CI_API_V4_URL }, times: 9 });
    expect([(await post([])).message, other.requests]).toEqual([expect.stringContaining('redirects'), []]);
  });
});

describe('a rate limit', () => {
  const limited = { status: 429, body: 'Retry later' };

  it('is waited out', async () => {
    const { gitlab, post, said, lines } = await setUp();
    gitlab.faults.push(
      { ...limited, on: /versions/, headers: { 'ratelimit-remaining': '0', 'ratelimit-reset': '1' } },
      { ...limited, on: /POST/, headers: { 'retry-after': '0' } },
    );
    await post([at(5)]);
    expect(lines()).toEqual([5]);
    expect(said).toEqual([1, 0].map((seconds) => `GitLab's rate limit was reached. Waiting ${seconds} s.`));
  });

  it('that is too long ends the threads, and the summary is still tried', async () => {
    const { gitlab, post, lines, summary } = await setUp();
    gitlab.faults.push({ ...limited, on: /POST/, headers: { 'retry-after': '3600' } });
    expect((await post([at(5), at(50)])).message).toContain('GitLab asks for a wait of 3600 s');
    expect([lines(), summary()]).toEqual([[], expect.stringContaining('Input 50.')]);
  });

  it('can be interrupted', async () => {
    const { gitlab, post, progress } = await setUp();
    const controller = new AbortController();
    progress.note = () => setImmediate(() => controller.abort());
    gitlab.faults.push({ ...limited, on: /POST/ });
    expect((await post([at(5), at(50)], {}, {}, controller.signal)).message).toContain('interrupted');
    expect(gitlab.discussions).toEqual([]);
  });
});
