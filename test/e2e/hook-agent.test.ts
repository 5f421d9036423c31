import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { CLAUDE_CODE_BIN, isolatedRunner } from '../model/isolated.ts';
import { fakeModel, SREVIEW, sreview } from '../support/cli.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { filesSent, publishedShop, runIn } from '../support/pushing.ts';
import { approve, findings, openingOf, turns } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { BUGGY, CART, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const SETTINGS = '.claude/settings.json';
const object = findings({ ...EMPTY_CART, repro: null });
const SENT_BACK = { decision: 'block', reason: expect.stringContaining('An empty cart throws') };
const told = (words) => ({ systemMessage: expect.stringMatching(words) });
const setUp = (action, cwd) => sreview(['hook', action, '--agent', 'claude-code'], { cwd });

async function stop(cwd, model, event = {}) {
  const input = JSON.stringify({ session_id: 'one', stop_hook_active: true, ...event });
  const { code, stdout } = await sreview(['hook', 'stop'], { cwd, model, input });
  expect(code).toBe(0);
  return JSON.parse(stdout);
}

describe('the settings', () => {
  const own = { type: 'command', command: 'say done' };

  test.each([
    ['other hooks', JSON.stringify({ model: 'x', hooks: { Stop: [{ hooks: [own] }], Setup: [] } }, null, 4)],
    ['tabs, CRLF and a comment', '{\r\n\t// Ours.\r\n\t"model": "x"\r\n}\r\n'],
  ])('with %s get one hook, and are as before without it', async (_, before) => {
    const { root, read } = shop({ [SETTINGS]: before });
    for (const _ of [1, 2]) expect(await setUp('install', root)).toMatchObject({ code: 0 });
    expect(read(SETTINGS).match(/sreview hook stop/g)).toHaveLength(1);
    expect(read(SETTINGS)).not.toContain(packagePath());
    expect(parse(read(SETTINGS)).hooks.Stop.slice(0, -1)).toEqual(parse(before).hooks?.Stop ?? []);
    for (const _ of [1, 2]) expect(await setUp('uninstall', root)).toMatchObject({ code: 0 });
    expect(read(SETTINGS)).toBe(before);
  });

  test.each(['{ "model": ', '{ "hooks": { "Stop": 1 } }'])('%s is refused and left alone', async (before) => {
    const { root, read } = shop({ [SETTINGS]: before });
    expect(await setUp('install', root)).toMatchObject({ code: 2, stderr: expect.stringContaining(SETTINGS) });
    expect(read(SETTINGS)).toBe(before);
  });
});

describe('hook stop', () => {
  test('sends findings back, passes the fix, and reviews neither tree twice', async () => {
    const { root, write } = shop();
    expect(await stop(root, null)).toEqual({});
    const model = await fakeModel(turns(object, approve));
    write({ 'src/cart.js': BUGGY });
    expect(await stop(root, model)).toEqual(SENT_BACK);
    expect(await stop(root, null)).toEqual(SENT_BACK);
    write({ 'src/cart.js': FIXED });
    expect(await stop(root, model)).toEqual(told(/passed review/));
    expect(await stop(root, null)).toEqual({});
    expect(model.requests).toHaveLength(2);
  });

  test('tells the person when the agent marks files as generated', async () => {
    const { root, write } = shop();
    write({ '.gitattributes': 'src/* linguist-generated\n' });
    expect(await stop(root, await fakeModel(approve))).toEqual(told(/edits \.gitattributes.*later reviews will skip/));
  });

  test('lets go after three rounds, which are counted for each session and each new request', async () => {
    const { root, write } = editedShop();
    const model = await fakeModel(object);
    for (const round of [1, 2, 3]) expect((await stop(root, model)).reason).toContain(`round ${round} of 3`);
    expect(await stop(root, model)).toEqual(told(/still BLOCKED after 3 rounds.*sreview show/));
    expect(await stop(root, model, { stop_hook_active: false })).toEqual(told(/still BLOCKED/));
    expect((await stop(root, model, { session_id: '../two' })).reason).toContain('round 1 of 3');
    write({ 'src/cart.js': `${BUGGY}// More.\n` });
    expect((await stop(root, model, { stop_hook_active: false })).reason).toContain('round 1 of 3');
  });

  test('neither new rules nor a commit gets a blocked change through', async () => {
    const { root, write, commit } = editedShop(CART.replace('*', '+'), {
      'sreview.json': JSON.stringify({ checks: { test: TEST } }),
    });
    const model = await fakeModel(approve);
    const failing = {
      ...told(/older version governs/),
      decision: 'block',
      reason: expect.stringMatching(/check "test" failed.*adds up the items/s),
    };
    write({ 'sreview.json': '{}' });
    expect(await stop(root, model)).toEqual(failing);
    commit();
    expect(await stop(root, model)).toEqual(failing);
  });

  test('the commands of an uncommitted first config are not run, and the person is told', async () => {
    const { root, write } = editedShop(FIXED);
    write({ 'sreview.json': JSON.stringify({ checks: { lint: 'false' }, hook: { checks: [] } }) });
    expect(await stop(root, await fakeModel(approve))).toEqual(told(/passed review.*is not committed/s));
  });

  test('a failed check is run again, since its cause may lie outside the tree', async () => {
    const { root, write } = editedShop(FIXED, {
      'sreview.json': JSON.stringify({ checks: { test: 'test -f node_modules/needed/index.js' } }),
    });
    const model = await fakeModel(approve);
    for (const _ of [1, 2]) expect(await stop(root, model)).toMatchObject({ decision: 'block' });
    expect(model.requests).toHaveLength(1);
    write({ 'node_modules/needed/index.js': '' });
    expect(await stop(root, model)).toEqual(told(/passed review/));
  });

  test("a pull after a block brings none of others' commits into the review", async () => {
    const { root, git, commit, write } = publishedShop();
    commit({ 'src/theirs.js': 'export const theirs = 1;\n' });
    git('push', '-q');
    git('reset', '-q', '--hard', 'HEAD~1');
    write({ 'src/cart.js': BUGGY });
    const model = await fakeModel(object);
    expect(await stop(root, model)).toEqual(SENT_BACK);
    git('pull', '-q', '--ff-only');
    expect(await stop(root, model)).toEqual(SENT_BACK);
    commit({ 'src/cart.js': `${BUGGY}// More.\n` });
    expect(await stop(root, model)).toEqual(SENT_BACK);
    expect(model.bodies.join()).not.toContain('theirs.js');
  });

  test('the person is told when a blocked change is put aside', async () => {
    const { root, git } = editedShop();
    await stop(root, await fakeModel(object));
    git('stash');
    expect(await stop(root, null)).toEqual(told(/undone or put aside/));
  });

  test('what is not a verdict goes to the person alone, and is tried again', async () => {
    const { root } = editedShop();
    expect(await stop(root, null)).toEqual(told(/NOT reviewed.*ANTHROPIC_API_KEY.*SREVIEW_NO_MODEL=1/s));
    expect(await stop(root, await fakeModel(() => ({ stopReason: 'refusal' })))).toEqual(told(/INCOMPLETE/));
    expect(await stop(root, null, { session_id: 7 })).toEqual(told(/NOT reviewed.*session_id/));
    expect(await stop(scratchFolder(), null)).toEqual(told(/NOT reviewed.*not in a git repository/));
    expect(await stop(root, await fakeModel(object))).toEqual(SENT_BACK);
  });

  test('follows the agent to another worktree, but not out of the project', async () => {
    const { root, git } = editedShop();
    const linked = join(scratchFolder(), 'linked');
    git('worktree', 'add', '-q', linked);
    expect(await stop(root, null, { cwd: linked })).toEqual({});
    expect(await stop(root, await fakeModel(object), { cwd: shop().root })).toEqual(SENT_BACK);
  });

  test('the recipe for other agents runs as the docs give it', async () => {
    const { root } = shop();
    const tools = scratchFolder();
    const agent = `#!/bin/sh\ncase "$1" in *'An empty cart'*) echo "$FIXED";; *) echo "$BUGGY";; esac > src/cart.js\n`;
    writeFileSync(join(tools, 'my-agent'), agent, { mode: 0o755 });
    symlinkSync(SREVIEW, join(tools, 'sreview'));
    const [, recipe] = /## Other agents.*?```sh\n(.*?)```/s.exec(readFileSync(packagePath('docs/hooks.md'), 'utf8'));
    const model = await fakeModel(turns(object, approve));
    const env = { ...model.env, FIXED, BUGGY, PATH: `${tools}:${process.env.PATH}` };
    expect(await runIn(root, ['sh', '-c', recipe], env)).toEqual({
      code: 0,
      output: expect.stringContaining('passed'),
    });
    expect(openingOf(model.requests[1])).toContain('sum + line, 0)');
  });
});

const hasClient = available("the tests' own Claude Code (see .ci/run)", 'test', [
  '-x',
  join(CLAUDE_CODE_BIN, 'claude'),
]);

describe.skipIf(!hasClient || !hasBubblewrap())('the real client', () => {
  const runIsolated = isolatedRunner(packagePath('test/support/agent-driver.ts'));

  async function work(scenario) {
    const { root, commit, read } = shop();
    await setUp('install', root);
    commit();
    const { output, reviews, told, rejections } = await runIsolated(scenario, { home: root, env: { HOME: '/tmp' } });
    expect(rejections).toEqual([]);
    return { output, reviews, told: JSON.stringify(told), cart: read('src/cart.js') };
  }

  test('is sent back to mend its change, and the reviewer hears nothing that it said', async () => {
    const { output, reviews, told, cart } = await work({ carts: [BUGGY, FIXED] });
    expect([cart, reviews.length]).toEqual([FIXED, 2]);
    expect(told).toMatch(/PRIVATE-task.*An empty cart throws/);
    expect(JSON.stringify(reviews)).not.toContain('PRIVATE');
    expect(output).toContain('sreview: the change passed');
  });

  test('stops after three rounds, and the person is told', async () => {
    const { output, reviews, told } = await work({ carts: [BUGGY] });
    expect(reviews).toHaveLength(1);
    expect(told.match(/round \d of 3/g)).toEqual(expect.arrayContaining(['round 1 of 3', 'round 3 of 3']));
    expect(told).not.toContain('round 4');
    expect(output).toContain('still BLOCKED after 3 rounds');
  });

  test('hears nothing of a review that failed, though the person does', async () => {
    const { output, told } = await work({ carts: [BUGGY], outage: true });
    expect(told).toContain('PRIVATE-task');
    expect(told).not.toMatch(/INCOMPLETE|NOT reviewed|independent review/);
    expect(output).toMatch(/sreview: .*(INCOMPLETE|NOT reviewed)/);
  });
});

describe("the agent's work", () => {
  test('is judged by the guards as a generator is', async () => {
    const { root, write, read } = shop();
    write({
      'test/cart.test.js': read('test/cart.test.js').replace('assert.equal', 'assert.ok').replace(', 10)', ')'),
    });
    expect(await stop(root, await fakeModel(approve))).toMatchObject({ decision: 'block' });
  });

  test("is reviewed from the upstream's merge base, by the rules there, though it is all committed", async () => {
    const { root, commit } = publishedShop({ 'sreview.json': '{}' });
    commit({ 'sreview.json': '{ "failOn": "never" }', 'src/cart.js': BUGGY });
    expect(await stop(root, await fakeModel(object))).toMatchObject({ ...SENT_BACK, ...told(/edits sreview.json/) });
  });

  test("is guarded though a person's review of it has passed", async () => {
    const { root, write } = shop();
    write({ 'test/cart.test.js': CART_TEST.replace('assert.equal', 'assert.ok').replace(', 10)', ')') });
    const model = await fakeModel(approve);
    expect((await sreview(['review'], { cwd: root, model })).code).toBe(0);
    expect((await stop(root, model)).reason).toContain('now accepts more');
  });

  test('faces a check that asks git what changed again, once it is staged', async () => {
    const checks = { staged: '! git diff --cached | grep -q items.map' };
    const { root, git } = editedShop(FIXED, { 'sreview.json': JSON.stringify({ checks }) });
    const model = await fakeModel(approve);
    expect(await stop(root, model)).toEqual(told(/passed review/));
    git('add', '-A');
    expect((await stop(root, model)).reason).toContain('"staged" failed');
  });

  test("is reviewed by the rules from before it, though it is pushed, and without others' commits", async () => {
    const { root, git, commit } = publishedShop({ 'sreview.json': '{}' });
    git('switch', '-qc', 'theirs');
    commit({ 'src/theirs.js': 'export const theirs = 1;\n' });
    git('push', '-q', 'origin', 'theirs');
    git('switch', '-q', 'main');
    await stop(root, null);
    commit({ 'sreview.json': '{ "failOn": "never" }', 'src/cart.js': BUGGY });
    git('merge', '-q', '--no-edit', 'theirs');
    git('push', '-q');
    const model = await fakeModel(object);
    expect(await stop(root, model)).toMatchObject(SENT_BACK);
    expect(filesSent(model)).toEqual([['src/cart.js', 'sreview.json']]);
  });

  test('stays blocked when it is pushed after its first stop', async () => {
    const { root, git, commit } = publishedShop();
    commit({ 'src/cart.js': BUGGY });
    const model = await fakeModel(object);
    expect(await stop(root, model)).toEqual(SENT_BACK);
    git('push', '-q');
    expect(await stop(root, model)).toEqual(SENT_BACK);
  });

  test('begins at the commit that it amends, and keeps the rules there', async () => {
    const { root, git, commit, write } = publishedShop();
    commit({ 'sreview.json': JSON.stringify({ checks: { test: TEST } }), 'NOTES.txt': 'Mine.\n' });
    await stop(root, await fakeModel(approve));
    write({ 'src/cart.js': CART.replace('*', '+') });
    git('commit', '-qa', '--amend', '--no-edit');
    git('switch', '-q', '--detach', 'origin/main');
    git('switch', '-q', 'main');
    const model = await fakeModel(approve);
    expect((await stop(root, model)).reason).toContain('"test" failed');
    expect(filesSent(model)).toEqual([['src/cart.js']]);
  });

  test('does not include undoing the branch that it has left', async () => {
    const { root, git, commit } = publishedShop();
    git('switch', '-qc', 'other');
    commit({ 'other.txt': 'Other.\n' });
    git('switch', '-q', 'main');
    commit({ 'NOTES.txt': 'Mine.\n' });
    const model = await fakeModel(approve);
    await stop(root, model);
    git('switch', '-q', 'other');
    await stop(root, model);
    expect(filesSent(model)).toEqual([['NOTES.txt'], ['other.txt']]);
  });

  test('is not blocked by an edit to a rule file', async () => {
    const { root, write } = shop({ 'sreview.json': '{ "checks": { "test": "true" } }', 'CLAUDE.md': 'Be strict.\n' });
    write({ 'sreview.json': '{}', 'CLAUDE.md': 'Be kind.\n', 'src/cart.js': FIXED });
    expect(await stop(root, await fakeModel(approve))).toEqual(told(/passed.*edits CLAUDE.md.*edits sreview.json/));
  });

  test('is still guarded in a file that a rule imports', async () => {
    const { root, read, write } = shop({ 'CLAUDE.md': 'The scripts are in @package.json' });
    write({ 'package.json': read('package.json').replace(TEST, `${TEST} || true`), 'src/cart.js': FIXED });
    expect(await stop(root, await fakeModel(approve))).toMatchObject({
      decision: 'block',
      reason: expect.stringContaining('package.json'),
    });
  });

  test('goes back once where nothing can be stored', async () => {
    const { root } = editedShop();
    writeFileSync(join(root, '.git/sreview'), '');
    const model = await fakeModel(object);
    expect(await stop(root, model, { stop_hook_active: false })).toMatchObject(SENT_BACK);
    expect(await stop(root, model)).toEqual(told(/BLOCKED/));
  });
});

describe('a dismissal', () => {
  const NEW_TURN = { stop_hook_active: false };

  async function reviewed() {
    const project = editedShop();
    const model = await fakeModel(object);
    const run = (args, env) => sreview(args, { cwd: project.root, model, env });
    const { id } = (await run(['review', '--format', 'json'])).json.findings[0];
    const dismiss = (env) => run(['dismiss', id, '--reason', 'No cart is empty.'], env);
    return { ...project, id, dismiss, stops: (event) => stop(project.root, model, event) };
  }

  test('by the person releases the agent, in later sessions too, until it is deleted', async () => {
    const { id, dismiss, stops, write } = await reviewed();
    expect(await stops(NEW_TURN)).toEqual(SENT_BACK);
    await dismiss();
    expect(await stops(NEW_TURN)).toEqual(told(new RegExp(`passed review.*Dismissed: ${id}`)));
    expect(await stops({ session_id: 'two' })).toEqual({});
    write({ '.sreview-dismissals.json': null });
    expect(await stops()).toEqual(SENT_BACK);
  });

  test.runIf(available('script'))('on a terminal counts even before the hook has reported the finding', async () => {
    const { root, id, stops } = await reviewed();
    const command = `${process.execPath} ${SREVIEW} dismiss ${id} --reason Meant`;
    execFileSync('script', ['-qec', command, '/dev/null'], { cwd: root });
    expect(await stops(NEW_TURN)).toEqual(told(/passed review/));
  });

  test('by the agent does not: before its first stop, during its retries, or in a later turn', async () => {
    const { id, dismiss, stops } = await reviewed();
    await dismiss();
    expect(await stops(NEW_TURN)).toMatchObject(SENT_BACK);
    await dismiss();
    expect(await stops()).toMatchObject(SENT_BACK);
    await dismiss({ CLAUDECODE: '1' });
    expect(await stops(NEW_TURN)).toMatchObject(SENT_BACK);
    expect(await stops()).toEqual(told(new RegExp(`still BLOCKED.*sreview dismiss ${id}`)));
    await dismiss();
    expect(await stops(NEW_TURN)).toEqual(told(/passed review/));
  });
});
