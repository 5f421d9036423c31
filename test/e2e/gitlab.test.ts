import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { fakeGitLab } from '../support/fake-gitlab.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { mergeRequest } from '../support/pull-request.ts';
import { approve, call, findings, turns } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { EMPTY_CART, FIXED } from '../support/shop.ts';

const POST = ['review', '--post', 'gitlab'];
const OPINION = { ...EMPTY_CART, repro: null };

test.each([
  ['blocked', findings(OPINION), 1],
  ['pass', approve, 0],
])('a job token gets a warning, and the verdict stands: %s', async (verdict, script, exit) => {
  const { cwd, env } = await mergeRequest();
  const options = { cwd, model: await fakeModel(script), env: { ...env, GITLAB_TOKEN: '' } };
  const { code, stdout, stderr } = await sreview([...POST, '--quiet'], options);
  expect([code, stdout.toLowerCase()]).toEqual([exit, expect.stringContaining(verdict)]);
  expect(stdout).not.toMatch(/^::/m);
  expect(stderr).toMatch(/warning: Nothing was posted.*CI_JOB_TOKEN/s);
});

test.skipIf(!hasBubblewrap())('a proven finding is posted once, and resolved when a commit fixes it', async () => {
  const { cwd, env, gitlab } = await mergeRequest();
  const cache = scratchFolder();
  const review = async (script, more = {}) =>
    (await sreview(POST, { cwd, model: await fakeModel(script), env: { ...env, SREVIEW_CACHE_DIR: cache, ...more } }))
      .code;
  for (const _ of ['first', 'rerun']) expect(await review(findings(EMPTY_CART))).toBe(1);
  expect(gitlab.threads()).toMatchObject([{ resolved: false, position: { new_path: 'src/cart.js', new_line: 2 } }]);

  const git = (...args) => execFileSync('git', args, { cwd, encoding: 'utf8' });
  writeFiles(cwd, { 'src/cart.js': `${git('show', 'origin/main:src/cart.js')}// Checked.\n` });
  git('-c', 'user.name=A', '-c', 'user.email=a@b.test', 'commit', '-qam', 'Fix it');
  gitlab.headSha = git('rev-parse', 'HEAD').trim();
  expect(await review(approve, { CI_COMMIT_SHA: gitlab.headSha })).toBe(0);
  expect(gitlab.threads()).toMatchObject([{ resolved: true }]);
  expect(gitlab.comments()).toMatchObject([{ body: expect.stringContaining('sreview: pass') }]);
});

test('a review of work that is not pushed leaves the verdict on the merge request alone', async () => {
  const { cwd, env, gitlab } = await mergeRequest();
  const local = { ...env, CI: '', CI_MERGE_REQUEST_IID: '', CI_MERGE_REQUEST_DIFF_BASE_SHA: '' };
  const review = async (script, ...args) =>
    sreview([...POST, '--pr', '7', ...args], { cwd, model: await fakeModel(script), env: local });
  await review(findings(OPINION), '--base', 'origin/main');
  writeFiles(cwd, { 'src/cart.js': FIXED });
  expect((await review(approve)).stderr).toContain('left as it is');
  execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@b.test', 'commit', '-qam', 'Fix it'], { cwd });
  expect((await review(approve, '--base', 'origin/main')).stderr).toContain('left as it is');
  expect(gitlab.comments()).toMatchObject([{ body: expect.stringContaining('sreview: blocked') }]);
});

test('with no token at all, nothing is spent', async () => {
  const { cwd, env } = await mergeRequest();
  const model = await fakeModel(approve);
  const { code } = await sreview(POST, { cwd, model, env: { ...env, GITLAB_TOKEN: '', CI_JOB_TOKEN: '' } });
  expect([code, model.requests]).toEqual([2, []]);
});

test.each(['auto', 'none'])('the tokens reach no check, model or comment, with --sandbox %s', async (mode) => {
  const { cwd, env, gitlab } = await mergeRequest();
  // Reversed, so that masking cannot hide a leak.
  const command = `node -p "[...Object.entries(process.env).join(' ')].reverse().join('')"`;
  const model = await fakeModel(turns(call('run', { command, revision: 'head' }), approve));
  const args = [...POST, '--sandbox', mode, '--test', command, '--format', 'json'];
  const { json, stdout } = await sreview(args, { cwd, model, env });
  expect([json.checks[0].output, gitlab.comments().length]).toEqual([expect.stringContaining('HTAP'), 1]);
  const seen = JSON.stringify([stdout, model.requests, model.headers, gitlab.discussions]);
  for (const token of [env.GITLAB_TOKEN, env.CI_JOB_TOKEN])
    for (const form of [token, [...token].reverse().join('')]) expect(seen).not.toContain(form);
});

test("GitLab's client is read only by a run that posts there", async () => {
  expect(readFileSync(packagePath('dist/main.cjs'), 'utf8').includes('Gitbeaker')).toBe(false);
  const { cwd, env } = await mergeRequest();
  const folder = scratchFolder();
  writeFiles(folder, { 'list.cjs': "process.on('exit', () => console.error(Object.keys(require.cache)));" });
  const loads = async (host) => {
    const options = { cwd, env: { ...env, SREVIEW_POST: host, NODE_OPTIONS: `--require ${folder}/list.cjs` } };
    return (await sreview(['review', '--no-model', '--no-exec'], options)).stderr.includes('gitlab-client');
  };
  expect([await loads(''), await loads('gitlab')]).toEqual([false, true]);
});

const ASKED = { SREVIEW_POST: 'gitlab' };

test.each([
  [{}, {}, 'ok', 'can post to acme/shop, as project_42_bot'],
  [{}, { CI_MERGE_REQUEST_IID: '', CI_MERGE_REQUEST_PROJECT_ID: 'acme/shop' }, 'ok', 'can post'],
  [{}, { CI_API_V4_URL: '' }, 'warn', 'CI_API_V4_URL is not set'],
  [{}, { GITLAB_TOKEN: '' }, 'warn', 'CI_JOB_TOKEN'],
  [{}, { ...ASKED, GITLAB_TOKEN: 'expired-token' }, 'fail', 'HTTP 401'],
  [{}, { ...ASKED, CI_MERGE_REQUEST_IID: '8' }, 'fail', 'HTTP 404'],
  [{}, { ...ASKED, CI_MERGE_REQUEST_PROJECT_ID: '' }, 'fail', 'CI_PROJECT_ID is not set'],
  [{ scopes: ['read_api'] }, ASKED, 'fail', '`api` scope'],
  [{ accessLevel: 0 }, ASKED, 'warn', 'cannot resolve'],
])('doctor, with %j and %j, says %s and writes nothing', async (options, more, status, detail) => {
  const gitlab = await fakeGitLab(options);
  const args = ['doctor', '--no-model', '--sandbox', 'none', '--format', 'json'];
  const { code, json } = await sreview(args, { cwd: scratchFolder(), env: { ...gitlab.env, ...more } });
  expect(json.find(({ name }) => name === 'gitlab')).toMatchObject({ status, detail: expect.stringContaining(detail) });
  expect([code, gitlab.requests.filter((request) => !request.startsWith('GET'))]).toEqual([
    Number(status === 'fail'),
    [],
  ]);
});
