import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { generate, loop, review, UsageError } from '../../src/index.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { approve, findings, finish, generation, openingOf, turns } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, CART, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const UNCONFINED = { checks: { test: TEST }, sandbox: { mode: 'none' } };

/** Options that share nothing with this process but its PATH. */
function optionsFor({ root }, model, settings = {}, env = {}) {
  return {
    cwd: root,
    env: { PATH: process.env.PATH, HOME: scratchFolder(), TMPDIR: scratchFolder(), ...model?.env, ...env },
    settings: { ...UNCONFINED, ...settings },
  };
}

describe('review', () => {
  test('resolves to what --format json prints, stores it, and reports its progress', async () => {
    const project = editedShop();
    const events = [];
    const options = optionsFor(project, await fakeModel(findings(EMPTY_CART)));
    const report = await review({ ...options, onProgress: (event) => events.push(event) });
    expect(report).toMatchObject({
      verdict: 'blocked',
      findings: [{ proof: 'regression' }],
      checks: [{ kind: 'command' }],
    });
    expect((await sreview(['show', '--format', 'json'], { cwd: project.root })).json).toEqual(report);
    expect(events).toContainEqual({ kind: 'step', text: `Running test: ${TEST}` });
    expect(readdirSync(options.env.TMPDIR)).toEqual([]);
  });

  test('takes a diff, a range, a base or what is staged', async () => {
    const project = shop();
    project.git('switch', '-qc', 'work');
    project.commit({ 'committed.js': '1;\n' });
    project.write({ 'staged.js': '2;\n', 'src/cart.js': FIXED });
    project.git('add', 'staged.js');
    const pathsOf = async (change) =>
      (await review({ ...optionsFor(project, null, { useModel: false }), ...change })).files.map(({ path }) => path);
    expect(await pathsOf({ diff: project.git('diff') })).toEqual(['src/cart.js']);
    expect(await pathsOf({ range: 'main..work' })).toEqual(['committed.js']);
    expect(await pathsOf({ base: 'main' })).toEqual(['committed.js']);
    expect(await pathsOf({ staged: true })).toEqual(['staged.js']);
    expect(await pathsOf({})).toEqual(['src/cart.js', 'staged.js']);
  });

  test("takes its variables, its own config and relative paths from the caller, and none from the process's", async () => {
    const [project, model, other] = [
      editedShop(FIXED, { 'src/rules.md': 'No floats.\n' }),
      await fakeModel(approve),
      await fakeModel(approve),
    ];
    for (const [name, value] of Object.entries({
      ...other.env,
      GIT_DIR: '/none',
      SREVIEW_NO_MODEL: '1',
      OF_THE_HOST: '1',
    }))
      vi.stubEnv(name, value);
    const checks = { test: 'test "$OF_THE_CALLER$OF_THE_HOST" = yes' };
    const link = `${scratchFolder()}/link`;
    symlinkSync(`${project.root}/src`, link);
    const options = optionsFor(
      { root: link },
      model,
      { checks, criteria: ['rules.md'] },
      { OF_THE_CALLER: 'yes', SREVIEW_EFFORT: 'low' },
    );
    writeFiles(options.env.HOME, { '.config/sreview/config.json': '{ "model": "claude-opus-5-5" }' });
    expect(await review(options).finally(vi.unstubAllEnvs)).toMatchObject({
      verdict: 'pass',
      model: 'claude-opus-5-5',
    });
    expect(model.requests[0].output_config.effort).toBe('low');
    expect(openingOf(model.requests[0])).toMatch(/src\/rules\.md:\n```\nNo floats/);
    expect(other.requests).toEqual([]);
  });

  test("an uncommitted edit to the rules counts only with trust: 'person'", async () => {
    const project = editedShop();
    project.write({ 'sreview.json': '{ "failOn": "never" }' });
    const options = optionsFor(project, await fakeModel(findings(EMPTY_CART)));
    expect([(await review(options)).verdict, (await review({ ...options, trust: 'person' })).verdict]).toEqual([
      'blocked',
      'pass',
    ]);
  });

  test('two calls at once, in two repositories, keep to their own, and outlive a third that is stopped', async () => {
    const [bad, good] = [await fakeModel(findings(EMPTY_CART)), await fakeModel(approve)];
    const stopper = new AbortController();
    const stopped = review({
      ...optionsFor(editedShop(), bad, { checks: { test: 'sleep 100' } }),
      signal: stopper.signal,
      onProgress: ({ kind }) => kind === 'step' && stopper.abort('enough'),
    });
    const results = await Promise.allSettled([
      review(optionsFor(editedShop(), bad)),
      review(optionsFor(editedShop(FIXED), good)),
      stopped,
    ]);
    expect(results.map(({ value, reason }) => value?.verdict ?? reason)).toEqual(['blocked', 'pass', 'enough']);
    expect([bad.requests.length, good.requests.length]).toEqual([1, 1]);
  });

  test("an abort ends the running command and rejects with the signal's reason, even where that is a time-out", async () => {
    const pidFile = `${scratchFolder()}/pid`;
    const options = optionsFor(editedShop(), await fakeModel(approve), {
      checks: { test: `echo $$ >${pidFile}; exec sleep 100` },
    });
    const stopper = new AbortController();
    const running = review({ ...options, signal: stopper.signal });
    await vi.waitUntil(() => existsSync(pidFile) && readFileSync(pidFile, 'utf8'), { timeout: 60_000 });
    stopper.abort(new DOMException('Too slow.', 'TimeoutError'));
    await expect(running).rejects.toBe(stopper.signal.reason);
    expect(() => process.kill(Number(readFileSync(pidFile, 'utf8')), 0)).toThrow(/ESRCH/);
    expect(readdirSync(options.env.TMPDIR)).toEqual([]);
    await expect(review({ ...options, signal: stopper.signal })).rejects.toBe(stopper.signal.reason);
  });

  test('a time limit counts from the call, and gives an incomplete report', async () => {
    const options = (settings) => optionsFor(editedShop(), null, { useModel: false, ...settings });
    vi.spyOn(process, 'uptime').mockReturnValue(1e6);
    expect((await review(options({ timeout: 1000 }))).verdict).toBe('pass');
    expect(await review(options({ timeout: 0.2, checks: { test: 'sleep 100' } }))).toMatchObject({
      verdict: 'incomplete',
      reasons: [expect.stringContaining('time limit of 0.2 s')],
    });
  });
});

test.each([
  ['invalid-option', review, { staged: true, base: 'main' }, /each name a change/],
  [
    'invalid-option',
    review,
    { settings: { failon: 'minor' } },
    /unknown key "settings\.failon".*Did you mean "failOn"/,
  ],
  ['invalid-option', review, { settings: { maxCost: 'lots' } }, /settings\.maxCost/],
  ['invalid-option', review, { task: 'Tidy' }, /unknown key "task"/],
  ['invalid-option', review, { cwd: '/no/such/folder' }, /not a folder/],
  ['invalid-option', loop, {}, /no task/],
  ['invalid-option', generate, { task: ' ' }, /task is empty/],
  ['empty-change', review, { diff: '' }, /is empty/],
  ['invalid-diff', review, { diff: 'Hello.\n' }, /diff/],
  ['unknown-revision', review, { range: 'nope..HEAD' }, /nope/],
  ['no-credentials', review, {}, /ANTHROPIC_API_KEY/],
  ['no-repository', loop, { task: 'Tidy', cwd: scratchFolder() }, /not in a git repository/],
  ['unusable-run', loop, { resume: 'zzz' }, /no run "zzz"/],
])('wrong usage rejects with the code %s (%#)', async (code, call, options, words) => {
  const error = await call({ ...optionsFor(editedShop()), ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect([error.code, `${error.message} ${error.remedy}`]).toEqual([code, expect.stringMatching(words)]);
});

test('loop retries and applies, and generate gives a patch without applying it', async () => {
  const project = shop();
  const model = await fakeModel(
    turns(
      generation({ 'src/cart.js': FIXED }),
      generation({ 'src/cart.js': BUGGY }),
      findings(EMPTY_CART),
      generation({ 'src/cart.js': FIXED }),
      approve,
    ),
  );
  const options = { ...optionsFor(project, model), task: 'Tidy' };
  expect(await generate(options)).toMatchObject({
    outcome: 'pass',
    summary: 'Done.',
    patch: expect.stringContaining('+  return items.map'),
  });
  expect(project.read('src/cart.js')).toBe(CART);
  expect(await loop(options)).toMatchObject({ outcome: 'pass', bestRound: 2, applied: true });
  expect(project.read('src/cart.js')).toBe(FIXED);
});

test.each(['setup', 'app'])("a user's check named %s loses its old failure once it passes", async (name) => {
  const flag = `${scratchFolder()}/ready`;
  const model = await fakeModel(
    turns(generation({ 'src/cart.js': FIXED }), { calls: [finish()] }, { calls: [finish()] }, approve),
  );
  const options = optionsFor(shop(), model, { checks: { [name]: `test -e ${flag}` }, maxRounds: 1 });
  const { id, outcome } = await loop({ ...options, task: 'Tidy' });
  expect(outcome).toBe('escalated');
  writeFiles('/', { [flag]: '' });
  const { rounds, ...resumed } = await loop({ ...options, resume: id });
  expect([resumed.outcome, rounds[0].report.checks]).toMatchObject(['pass', [{ name, status: 'passed' }]]);
});

test('a secret that only the change shows is in no request, report or progress event', async () => {
  const secret = 'zX81kQp0vB7nM2sLw94T';
  const project = editedShop(`${FIXED}export const apiKey = '${secret}';\n`);
  const model = await fakeModel(approve);
  const events = [];
  const options = optionsFor(project, model, { checks: { test: `echo ${secret}` }, testOutput: ['.env'] });
  project.write({ '.env': `saw ${secret}\n` });
  const report = await review({ ...options, onProgress: (event) => events.push(event) });
  expect(report.checks.map(({ output }) => output)).toEqual([
    expect.stringMatching(/^\[masked/),
    expect.stringMatching(/^saw \[masked/),
  ]);
  expect(JSON.stringify([report, events, model.requests])).not.toContain(secret);
});

test('a loop that is aborted as it passes leaves the working tree alone', async () => {
  const project = shop();
  const stop = new AbortController();
  const options = optionsFor(project, await fakeModel(turns(generation({ 'src/cart.js': FIXED }), approve)));
  const onProgress = ({ text }) => /^Round 1: pass/.test(text) && stop.abort();
  await expect(loop({ ...options, task: 'Tidy', signal: stop.signal, onProgress })).rejects.toThrow(/abort/);
  expect(project.read('src/cart.js')).toBe(CART);
});

test('generate commits to a branch where one is named', async () => {
  const project = shop();
  const model = await fakeModel(turns(generation({ 'src/cart.js': FIXED })));
  await generate({ ...optionsFor(project, model, { branch: 'tidy', apply: true }), task: 'Tidy' });
  expect([project.read('src/cart.js'), project.git('show', 'tidy:src/cart.js').trim()]).toEqual([CART, FIXED.trim()]);
});

test('a variable is not read where a setting overrides it, or where the call has no use for it', async () => {
  const env = { SREVIEW_NO_MODEL: '1', SREVIEW_FAIL_ON: 'x', SREVIEW_MAX_ROUNDS: '9' };
  const settings = { model: 'claude-sonnet-5-6', failOn: 'minor' };
  const report = await review(optionsFor(editedShop(), await fakeModel(approve), settings, env));
  expect(report.model).toBe('claude-sonnet-5-6');
});
