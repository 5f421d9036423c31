import { execSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { pullRequest } from '../support/pull-request.ts';
import { approve, call, findings, turns } from '../support/replies.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, shop } from '../support/shop.ts';

const OPINION = { ...EMPTY_CART, repro: null };
const POST = ['review', '--post', 'github', '--pr', '7'];
const annotations = (text) => text.match(/^::error file=src\/cart\.js,/gm) ?? [];

test("the README's line for CI works in a checkout with no local branch", async () => {
  const [, diff] = /^(git diff .*) \| sreview review +# in CI/m.exec(readFileSync(packagePath('README.md'), 'utf8'));
  const origin = shop();
  origin.git('checkout', '-qb', 'topic');
  origin.commit({ 'src/cart.js': BUGGY });
  const { root: cwd, git } = makeRepository();
  git('fetch', '-q', origin.root, '+refs/heads/*:refs/remotes/origin/*');
  git('checkout', '-q', '--detach', 'origin/topic');
  const model = await fakeModel(findings(OPINION));
  expect((await sreview(['review'], { cwd, model, input: execSync(diff, { cwd }) })).code).toBe(1);
});

test('posts once, however a rerun words the finding', async () => {
  const { cwd, env, github } = await pullRequest();
  const model = await fakeModel(turns(findings(OPINION), findings({ ...OPINION, title: 'No items, and it crashes' })));
  for (const _ of ['first', 'rerun']) {
    const { code, stdout } = await sreview([...POST, '--no-cache'], { cwd, model, env });
    expect([code, annotations(stdout)]).toEqual([1, []]);
  }
  expect(github.inlineComments).toMatchObject([{ path: 'src/cart.js', line: 2 }]);
  expect(github.comments).toMatchObject([{ body: expect.stringContaining('No items, and it crashes') }]);
});

test.each([
  ['text', [], 1],
  ['github', ['--format', 'github'], 1],
  ['text and github', ['--output', 'text=-', '--output', 'github=-'], 1],
  ['json, which they would spoil', ['--format', 'json'], 0],
])('a read-only token falls back to annotations and a summary, once: %s', async (_, args, expected) => {
  const { cwd, env } = await pullRequest({ readOnly: true });
  const summary = `${scratchFolder()}/summary`;
  const options = { cwd, model: await fakeModel(findings(OPINION)), env: { ...env, GITHUB_STEP_SUMMARY: summary } };
  const { code, stdout, stderr } = await sreview([...POST, ...args], options);
  expect([code, annotations(stdout).length]).toEqual([1, expected]);
  expect(stderr).toContain('may not write');
  if (expected) expect(readFileSync(summary, 'utf8').split(OPINION.title)).toHaveLength(2);
});

test.each([
  ['blocked', findings(OPINION), 1],
  ['pass', approve, 0],
])('a failed delivery is reported, and the verdict stands: %s', async (verdict, script, exit) => {
  const { cwd, env } = await pullRequest();
  const options = { cwd, model: await fakeModel(script), env: { ...env, GITHUB_TOKEN: 'expired-token' } };
  const { code, json, stderr } = await sreview([...POST, '--format', 'json', '--quiet'], options);
  expect([code, json.verdict]).toEqual([exit, verdict]);
  expect(stderr).toMatch(/warning: Could not read the pull request.*401/);
});

test('with no token, nothing is spent', async () => {
  const { cwd, env } = await pullRequest();
  const model = await fakeModel(approve);
  const { code } = await sreview(POST, { cwd, model, env: { ...env, GITHUB_TOKEN: '' } });
  expect([code, model.requests]).toEqual([2, []]);
});

test.each(['auto', 'none'])('the token reaches no check and no model, with --sandbox %s', async (mode) => {
  const { cwd, env } = await pullRequest();
  // Reversed, so that masking cannot hide a leak.
  const command = `node -p "[...Object.entries(process.env).join(' ')].reverse().join('')"`;
  const model = await fakeModel(turns(call('run', { command, revision: 'head' }), approve));
  const args = [...POST, '--sandbox', mode, '--test', command, '--format', 'json'];
  const { json, stdout } = await sreview(args, { cwd, model, env });
  expect(json.checks[0].output).toContain('HTAP');
  const seen = JSON.stringify([stdout, model.requests, model.headers]);
  for (const form of [env.GITHUB_TOKEN, [...env.GITHUB_TOKEN].reverse().join('')]) expect(seen).not.toContain(form);
});

test('one review gives several formats and the job summary', async () => {
  const { cwd, env } = await pullRequest();
  const out = scratchFolder();
  const model = await fakeModel(findings(OPINION));
  const formats = ['json', 'sarif', 'gitlab', 'rdjson', 'markdown', 'html', 'text'];
  const args = ['review', '--format', 'github', ...formats.flatMap((name) => ['--output', `${name}=${out}/${name}`])];
  const { code, stdout } = await sreview(args, { cwd, model, env: { ...env, GITHUB_STEP_SUMMARY: `${out}/summary` } });
  const read = (name) => readFileSync(`${out}/${name}`, 'utf8');
  expect([code, model.requests.length, annotations(stdout).length]).toEqual([1, 1, 1]);
  for (const name of formats) expect(read(name)).toContain(OPINION.title);
  expect(JSON.parse(read('sarif')).version).toBe('2.1.0');
  expect(read('summary')).toBe(read('markdown'));
});

test('a shallow clone is told how to deepen, and that works', async () => {
  const { cwd, env } = await pullRequest({ cloneArgs: ['--depth=1'] });
  const args = ['review', '--no-model', '--format', 'json'];
  const { code, stderr } = await sreview(args, { cwd, env });
  expect([code, stderr]).toEqual([2, expect.stringContaining('fetch-depth: 0')]);
  execSync(/`(git fetch.*?)`/.exec(stderr)[1], { cwd, stdio: 'ignore' });
  expect((await sreview(args, { cwd, env })).json.files).toMatchObject([{ path: 'src/cart.js' }]);
});
