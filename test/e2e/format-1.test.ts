import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { runIn, withRemote } from '../support/pushing.ts';
import { approve, byRole, findings, generation, isReviewer, lastSaid, openingOf } from '../support/replies.ts';
import { BUGGY, CART, EMPTY_CART, FIXED, shop } from '../support/shop.ts';

const STORED = packagePath('fixtures', 'format-1');
const [LOOP, GENERATE, REVIEW] = readdirSync(join(STORED, 'runs')).sort();

/** The project as it was when the fixtures were written, with its runs. */
function oldProject() {
  for (const role of ['AUTHOR', 'COMMITTER']) vi.stubEnv(`GIT_${role}_DATE`, '2026-01-01T00:00:00Z');
  const project = shop({ 'rules.md': 'Totals are whole cents.\n', 'task.md': 'Tidy the total.\n' });
  const stored = (name) =>
    readFileSync(join(STORED, name), 'utf8')
      .replaceAll('/PROJECT', project.root)
      .replaceAll('/INSTALL', packagePath())
      .replaceAll('/NODE', dirname(process.execPath));
  cpSync(join(STORED, 'runs'), join(project.root, '.git/sreview/runs'), { recursive: true });
  project.write({ [`.git/sreview/runs/${LOOP}/run.json`]: stored(`runs/${LOOP}/run.json`) });
  const run = (model, ...args) => sreview(args, { cwd: project.root, model });
  return { ...project, stored, run };
}

test('each stored run is listed, and prints whole', async () => {
  const { run, stored } = oldProject();
  const { json } = await run(null, 'runs', '--format', 'json');
  expect(json.runs.map(({ kind, outcome }) => `${kind} ${outcome}`)).toEqual([
    'review blocked',
    'generate pass',
    'loop escalated',
  ]);
  for (const id of [LOOP, GENERATE, REVIEW]) {
    const { report, result } = JSON.parse(stored(`runs/${id}/run.json`));
    expect((await run(null, 'show', id, '--format', 'json')).json).toEqual(report ?? result);
  }
  expect((await run(null, 'show', LOOP, '--format', 'html')).stdout).toContain('An empty cart throws');
  expect((await run(null, 'show', REVIEW, '--packet')).stdout).toContain('# Diff');
});

test('a stored patch and stored repros apply', async () => {
  const { run, read, git } = oldProject();
  expect((await run(null, 'apply', LOOP, '--branch', 'old')).code).toBe(0);
  expect(git('show', 'old:src/cart.js')).toBe(BUGGY);
  expect((await run(null, 'apply', GENERATE)).code).toBe(0);
  expect((await run(null, 'apply', REVIEW, '--repros')).code).toBe(0);
  expect([read('src/cart.js'), read('test/empty.test.js')]).toEqual([FIXED, EMPTY_CART.repro.content]);
});

test('a stored loop resumes with its flags and its held repro, and again after that', async () => {
  const { run, read } = oldProject();
  const model = await fakeModel(
    byRole({
      generator: [generation({ 'NOTES.txt': 'Hello.\n' }), generation({ 'src/cart.js': FIXED })],
      reviewer: [approve],
    }),
  );
  const resume = async () => (await run(model, 'loop', '--resume', LOOP, '--max-rounds', '1', '--format', 'json')).json;
  expect(await resume()).toMatchObject({
    outcome: 'escalated',
    reasons: expect.arrayContaining(['1 held repro does not pass.']),
  });
  const passed = await resume();
  expect(passed).toMatchObject({ outcome: 'pass', applied: false });
  expect(passed.rounds.map(({ report }) => report.checks.map(({ kind, command }) => `${kind} ${command}`))).toEqual(
    Array(3).fill(['command node test/cart.test.js']),
  );
  expect(read('src/cart.js')).toBe(CART);
  expect(model.requests.filter(isReviewer).map((request) => request.model)).toEqual(Array(2).fill('claude-opus-5-5'));
  expect(openingOf(model.requests.at(-1))).toContain('Totals are whole cents.');
  expect(lastSaid(model.requests[0])).toMatch(/may not change\n\n.*task\.md/);
});

test('a stored `generate` run resumes as a loop', async () => {
  const { run, read } = oldProject();
  expect((await run(await fakeModel(approve), 'loop', '--resume', GENERATE)).code).toBe(0);
  expect(read('src/cart.js')).toBe(FIXED);
});

test('the config, the dismissal and both hooks still work', async () => {
  const { root, stored, commit, write, push, hook } = withRemote(oldProject());
  commit({ 'sreview.json': stored('config.json'), '.claude/settings.json': stored('claude-settings.json') });
  await push(null, 'main');
  write({ '.git/sreview/bin/.keep': '', '.git/hooks/.keep': '' });
  writeFileSync(join(root, '.git/sreview/bin/sreview'), stored('launcher'), { mode: 0o700 });
  writeFileSync(join(root, '.git/hooks/pre-push'), stored('pre-push'), { mode: 0o755 });
  const model = await fakeModel(findings({ ...EMPTY_CART, repro: null }));

  write({ 'src/cart.js': BUGGY });
  const [{ command }] = JSON.parse(stored('claude-settings.json')).hooks.Stop[0].hooks;
  const stop = `echo '{"session_id":"one"}' | (${command})`;
  expect((await runIn(root, ['sh', '-c', stop], { ...model.env, CLAUDE_PROJECT_DIR: root })).output).toContain(
    '"decision": "block"',
  );
  commit();
  expect(await push(model, 'main')).toMatchObject({
    code: 1,
    output: expect.stringMatching(/An empty cart throws.*test passed/s),
  });
  commit({ '.sreview-dismissals.json': stored('dismissals.json') });
  expect(await push(model, 'main')).toMatchObject({
    code: 0,
    output: expect.stringContaining('A cart is never empty here'),
  });
  expect((await hook('uninstall')).stdout).toContain('Removed');
});
