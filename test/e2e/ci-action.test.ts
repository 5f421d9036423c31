import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { fakeModel, SREVIEW } from '../support/cli.ts';
import { fakeOpenAi, reviewing } from '../support/fake-openai.ts';
import { hasBubblewrap, withoutSandbox } from '../support/programs.ts';
import { mergeRequest, pullRequest } from '../support/pull-request.ts';
import { approve, findings, openingOf } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { EMPTY_CART, TEST } from '../support/shop.ts';
import { filled, recipe, runAction, shell } from '../support/workflow.ts';

const base = { 'sreview.json': JSON.stringify({ checks: { test: TEST } }) };
const reportOf = ({ outputs }) => JSON.parse(readFileSync(`${outputs.reports}/report.json`, 'utf8'));

/** The action's options for a job that has the key. */
function withKey({ cwd, event, env }, model, inputs = {}) {
  const { ANTHROPIC_API_KEY: key, ...endpoint } = model.env;
  return { cwd, event, env: { ...env, ...endpoint }, inputs: { 'api-key': key, ...inputs } };
}

// Without bubblewrap the action would install it.
describe.skipIf(!hasBubblewrap())('the action', () => {
  test('proves, posts and blocks; a rerun is free, and can dismiss', async () => {
    const pull = await pullRequest({ base });
    const [model, saved] = [await fakeModel(findings(EMPTY_CART)), scratchFolder()];
    const first = await runAction({ ...withKey(pull, model), saved });
    expect(first).toMatchObject({ code: 1, outputs: { verdict: 'blocked' }, cacheSteps: ['restore', 'save'] });
    expect(first.summary).toContain(EMPTY_CART.title);
    expect(readdirSync(first.outputs.reports)).toHaveLength(4);
    const [finding] = reportOf(first).findings;
    expect([finding.proof, pull.github.inlineComments.length]).toEqual(['regression', 1]);

    const rerun = await runAction({ ...withKey(pull, model, { dismiss: finding.id }), saved });
    expect([rerun.code, rerun.outputs.verdict, model.requests.length]).toEqual([0, 'pass', 1]);
  });

  test("a fork's job runs the checks, says that no model read anything, and keeps no cache", async () => {
    const { cwd, event, env } = await pullRequest({ base, from: 'forker/shop', readOnly: true });
    const result = await runAction({ cwd, event, env });
    expect(result).toMatchObject({ code: 0, cacheSteps: [] });
    expect(result.log).toMatch(/^::warning title=sreview::This job has no key/m);
    expect(result.summary).toMatch(/no model/i);
    expect(reportOf(result)).toMatchObject({ model: null, checks: [{ status: 'passed' }] });
  });

  test.each([
    ['the sandbox is off', { sandbox: 'none' }, {}],
    ['no sandbox works', {}, withoutSandbox()],
    ['the cache is off', { cache: 'false' }, {}],
  ])('no cache is kept when %s', async (_, inputs, env) => {
    const options = withKey(await pullRequest({ base }), await fakeModel(approve), inputs);
    expect(await runAction({ ...options, env: { ...options.env, ...env } })).toMatchObject({ code: 0, cacheSteps: [] });
  });

  test('a push is reviewed from the commit before it, with annotations', async () => {
    const pull = await pullRequest();
    const options = withKey(pull, await fakeModel(findings({ ...EMPTY_CART, repro: null })));
    const { code, log, summary } = await runAction({
      ...options,
      eventName: 'push',
      event: { before: pull.baseSha, repository: { default_branch: 'fix' } },
      env: { ...options.env, GITHUB_BASE_REF: '', GITHUB_REF: 'refs/heads/fix' },
    });
    expect([code, pull.github.requests, summary.split(EMPTY_CART.title).length]).toEqual([1, [], 2]);
    expect(log).toMatch(/^::error file=src\/cart\.js/m);
  });
});

test("a fork's code is not run beside a key, whatever the inputs say", async () => {
  const pull = await pullRequest({ base, from: 'forker/shop' });
  const result = await runAction(withKey(pull, await fakeModel(approve), { exec: 'true' }));
  expect([result.code, result.cacheSteps, reportOf(result).checks]).toEqual([0, [], []]);
});

test.each([
  ['bedrock', { AWS_REGION: 'us-east-1' }, 'model=false\nexec=true'],
  ['vertex', {}, 'model=false\nexec=true'],
  ['bedrock', { AWS_ACCESS_KEY_ID: 'dummy' }, 'model=true\nexec=false'],
  ['vertex', { RUNNER_ENVIRONMENT: 'self-hosted' }, 'model=true\nexec=false'],
  ['openai', { RUNNER_ENVIRONMENT: 'self-hosted' }, 'model=false\nexec=true'],
  ['openai', { OPENAI_API_KEY: 'dummy' }, 'model=true\nexec=false'],
])("the plan for a fork's job with %s and %j", async (provider, variables, plan) => {
  const folder = scratchFolder();
  writeFiles(folder, { event: JSON.stringify({ pull_request: { head: { repo: { full_name: 'forker/shop' } } } }) });
  await shell('node "$PLAN"', folder, {
    PLAN: packagePath('.github/action/plan.js'),
    ...{ GITHUB_EVENT_NAME: 'pull_request', GITHUB_EVENT_PATH: 'event', GITHUB_OUTPUT: 'output', RUNNER_TEMP: folder },
    ...{ INPUT_EXEC: 'true', INPUT_POST: 'true', INPUT_CACHE: 'true', INPUT_SANDBOX: 'auto' },
    INPUT_ARGS: `--provider=${provider}`,
    ...variables,
  });
  expect(readFileSync(`${folder}/output`, 'utf8')).toContain(plan);
});

test('the key goes to the provider that the arguments name', async () => {
  const { cwd, event, env } = await pullRequest();
  const openai = await fakeOpenAi(reviewing(approve));
  const { OPENAI_API_KEY: key, ...endpoint } = openai.env;
  const inputs = { 'api-key': key, exec: 'false', args: '--provider=openai' };
  const { code, log } = await runAction({ cwd, event, env: { ...env, ...endpoint }, inputs });
  expect([code, openai.requests.length], log).toEqual([0, 1]);
});

test('a range and paths can be given together', async () => {
  const pull = await pullRequest();
  const model = await fakeModel(approve);
  const { code, log } = await runAction(
    withKey(pull, model, { range: 'HEAD', args: '--allow-empty\n--\ntest\n', exec: 'false' }),
  );
  expect([code, log, model.requests]).toEqual([0, expect.stringContaining('the commit HEAD, limited to test'), []]);
});

test('inputs stay text', async () => {
  const pull = await pullRequest();
  const text = '"; touch made; $(touch made) `touch made` *';
  writeFiles(pull.cwd, { [text]: 'Totals are exact.' });
  const model = await fakeModel(approve);
  const inputs = { exec: 'false', dismiss: text, args: `--requirements=${text}\r\n\n--no-tools\n` };
  await runAction(withKey(pull, model, inputs));
  expect(openingOf(model.requests[0])).toContain('Totals are exact.');
  const { code, log } = await runAction(withKey(pull, model, { exec: 'false', range: text }));
  expect([code, log]).toEqual([2, expect.stringContaining(text)]);
  expect(existsSync(`${pull.cwd}/made`)).toBe(false);
});

test.each([
  ['pull_request', { exec: 'no' }, 'must be true or false'],
  ['pull_request', { range: '--no-model' }, 'cannot begin with a dash'],
  ['pull_request_target', {}, 'Name it with the input "range"'],
])('%s with %j is refused', async (eventName, inputs, message) => {
  const result = await runAction({ ...(await pullRequest()), eventName, inputs });
  expect(result).toMatchObject({ code: 2, log: expect.stringContaining(message) });
});

test('the two-job recipe reviews a fork from its test log, without checking it out', async () => {
  const fork = await pullRequest({ base });
  const temp = scratchFolder();
  const testing = recipe('.github/workflows/tests.yml').jobs.test.steps.find(({ run }) => run?.includes('npm test'));
  expect((await shell(testing.run, fork.cwd, { RUNNER_TEMP: temp })).exitCode).toBe(0);
  mkdirSync(`${temp}/tests`);
  renameSync(`${temp}/tests.log`, `${temp}/tests/tests.log`);

  const cwd = scratchFolder();
  await shell(`git clone -q --single-branch --branch main "file://${fork.origin.root}" .`, cwd);
  const head_repository = { full_name: 'forker/shop', owner: { login: 'forker' } };
  const workflow_run = { event: 'pull_request', head_sha: fork.sha, head_branch: 'fix', head_repository };
  const model = await fakeModel(findings(EMPTY_CART));
  const { ANTHROPIC_API_KEY, ...endpoint } = model.env;
  const context = { github: { event: { workflow_run } }, runner: { temp }, secrets: { ANTHROPIC_API_KEY } };
  const { steps } = recipe('.github/workflows/review-fork.yml').jobs.review;
  const fetching = steps.find(({ run }) => run);
  expect((await shell(fetching.run, cwd, filled(fetching.env, context))).exitCode).toBe(0);
  const result = await runAction({
    cwd,
    eventName: 'workflow_run',
    event: { workflow_run },
    inputs: filled(steps.at(-1).with, context),
    env: { ...fork.github.env, ...endpoint },
  });
  expect(result).toMatchObject({ code: 1, cacheSteps: [] });
  expect(reportOf(result)).toMatchObject({ checks: [{ status: 'supplied' }], findings: [{ proof: 'unproven' }] });
  expect(openingOf(model.requests[0])).toContain('adds up the items');
  expect(fork.github.inlineComments).toHaveLength(1);
});

test("the GitLab recipe posts, reports, reuses its cache, distrusts a change's own, and works with no key", async () => {
  const { cwd, gitlab, env: pipeline } = await mergeRequest({ base });
  const jobs = recipe('.gitlab-ci.yml');
  const bin = scratchFolder();
  symlinkSync(SREVIEW, `${bin}/sreview`);
  const host = { ...pipeline, PATH: `${bin}:${process.env.PATH}` };
  const review = (env) =>
    shell(jobs['.review'].script.join('\n'), cwd, { ...host, ...filled(jobs['.review'].variables), ...env });
  expect((await shell(jobs.test.script.slice(1).join('\n'), cwd)).exitCode).toBe(0);

  const model = await fakeModel(findings({ ...EMPTY_CART, repro: null }));
  for (const _ of ['first', 'rerun']) expect((await review(model.env)).exitCode).toBe(1);
  expect(model.requests).toHaveLength(1);
  expect([gitlab.threads().length, gitlab.comments().length]).toEqual([1, 1]);
  expect(JSON.parse(readFileSync(`${cwd}/quality.json`, 'utf8'))).toMatchObject([
    { location: { path: 'src/cart.js' } },
  ]);
  await shell('git add .sreview-cache', cwd);
  await review(model.env);
  expect(model.requests).toHaveLength(2);
  const inFork = await review({ GITLAB_TOKEN: '' });
  expect(inFork).toMatchObject({ exitCode: 0, all: expect.stringMatching(/no model.*Nothing was posted/is) });
});
