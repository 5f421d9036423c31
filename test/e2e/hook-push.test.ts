import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { filesSent, hookedShop, runIn, withRemote } from '../support/pushing.ts';
import { approve, findings, generation, isReviewer, openingOf, turns } from '../support/replies.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, FIXED, TEST } from '../support/shop.ts';

const OPINION = { ...EMPTY_CART, repro: null };
const SKIP = 'git push --no-verify';
const code = (name) => ({ [`src/${name}.js`]: `export const ${name} = 1;\n` });

describe('what is reviewed', () => {
  test('a blocked push stays off the remote, and the way that it names gets it there', async () => {
    const { commit, push, onRemote, write } = await hookedShop();
    const head = commit({ 'src/cart.js': BUGGY }, 'PRIVATE-message');
    write({ 'src/cart.js': FIXED, ...code('uncommitted') });
    const model = await fakeModel(findings(OPINION));
    const { code: exit, output } = await push(model, 'main');
    expect(exit).toBe(1);
    expect(output).toMatch(/1 commit pushed to main.*An empty cart throws.*git push --no-verify/s);
    expect(filesSent(model)).toEqual([['src/cart.js']]);
    expect(model.bodies.join()).not.toContain('PRIVATE');
    expect(onRemote('main')).not.toBe(head);
    await push(null, '--no-verify', 'main');
    expect(onRemote('main')).toBe(head);
  });

  test('every ref of a push, whatever is checked out; a deletion or an empty push needs no key', async () => {
    const { commit, git, push, onRemote } = await hookedShop();
    git('switch', '-qc', 'one');
    commit(code('one'));
    git('switch', '-q', '--detach', 'main');
    commit(code('tagged'));
    git('tag', '-am', 'A tag', 'v1');
    git('switch', '-qc', 'unpushed', 'main');
    commit(code('unpushed'));
    const model = await fakeModel(approve);
    expect(await push(model, 'one', 'v1')).toMatchObject({ code: 0 });
    expect(filesSent(model)).toEqual([['src/one.js'], ['src/tagged.js']]);
    expect(await push(null, 'main')).toMatchObject({ code: 0 });
    expect(await push(null, '--delete', 'one')).toMatchObject({ code: 0 });
    expect(onRemote('one')).toBe('');
  });

  test("a merge, a rebase and a force push over an unknown commit leave out others' work", async () => {
    const { commit, git, push, remote } = await hookedShop();
    commit(code('theirs'));
    await push(null, '--no-verify', 'main');
    git('switch', '-qc', 'merged', 'main~1');
    commit(code('merged'));
    git('merge', '-q', '--no-edit', 'main');
    git('switch', '-qc', 'rebased', 'main~1');
    commit(code('rebased'));
    git('rebase', '-q', 'main');
    const stranger = makeRepository(code('stranger'));
    stranger.git('push', '-q', remote, 'main:rebased');
    const model = await fakeModel(approve);
    expect(await push(model, '--force', 'merged', 'rebased')).toMatchObject({ code: 0 });
    expect(filesSent(model).sort()).toEqual([['src/merged.js'], ['src/rebased.js']]);
  });

  test('the root commit of a SHA-256 repository', async () => {
    const format = ['--object-format=sha256'];
    const { hook, push } = withRemote(makeRepository(code('first'), format), format);
    await hook('install');
    const model = await fakeModel(approve);
    expect(await push(model, 'main')).toMatchObject({ code: 0 });
    expect(filesSent(model)).toEqual([['src/first.js']]);
  });

  test("from a linked worktree, git's variables reach neither the review nor its checks", async () => {
    const { git } = await hookedShop({ checks: { own: 'test -z "$GIT_DIR" && test -f src/linked.js' } });
    const linked = join(scratchFolder(), 'linked');
    git('worktree', 'add', '-qb', 'linked', linked);
    await runIn(linked, ['sh', '-c', 'echo "export const a = 1;" > src/linked.js && git add -A && git commit -m Add']);
    const model = await fakeModel(approve);
    expect(await runIn(join(linked, 'src'), ['git', 'push', 'origin', 'linked'], model.env)).toMatchObject({ code: 0 });
    expect(filesSent(model)).toEqual([['src/linked.js']]);
  });

  test('a branch that is not checked out goes by its own rules, and may not rewrite them', async () => {
    const { commit, git, push } = await hookedShop({ checks: { test: TEST } }, { 'REVIEW.md': 'OWN-rule' });
    git('switch', '-qc', 'topic');
    commit({ 'src/cart.js': FIXED });
    git('switch', '-qc', 'lax');
    commit({ 'src/cart.js': BUGGY, 'sreview.json': '{ "failOn": "never" }' });
    git('switch', '-qc', 'other', 'main');
    commit({ 'REVIEW.md': 'OTHER-rule', 'sreview.json': '{ "checks": { "other": "false" } }' });
    const model = await fakeModel(turns(approve, findings(OPINION)));
    expect(await push(model, 'topic')).toMatchObject({ code: 0 });
    expect(openingOf(model.requests[0]).match(/\w+-rule/g)).toEqual(['OWN-rule']);
    expect(await push(model, 'lax')).toMatchObject({ code: 1, output: expect.stringContaining('its own rules') });
  });

  test('a dismissal committed with the change lets it through, from any branch', async () => {
    const { root, commit, git, push } = await hookedShop();
    git('switch', '-qc', 'topic');
    commit({ 'src/cart.js': BUGGY });
    const model = await fakeModel(findings(OPINION));
    await push(model, 'topic');
    const { json } = await sreview(['show', '--format', 'json'], { cwd: root });
    await sreview(['dismiss', json.findings[0].id, '--reason', 'Carts are never empty'], { cwd: root });
    commit();
    git('switch', '-q', 'main');
    expect(await push(model, 'topic')).toMatchObject({ code: 0, output: expect.stringContaining('never empty') });
  });
});

describe('an earlier pass', () => {
  const CONFIG = { checks: { quick: TEST, slow: 'echo slow' }, hook: { checks: ['quick'] } };

  test('of the uncommitted change makes the push free, with no key', async () => {
    const { root, write, commit, push } = await hookedShop(CONFIG);
    write({ 'src/cart.js': FIXED });
    await sreview(['review'], { cwd: root, model: await fakeModel(approve) });
    commit();
    expect(await push(null, 'main')).toMatchObject({ code: 0, output: expect.stringContaining('already passed') });
  });

  test('does not count where a check that asks git what changed now fails', async () => {
    const { root, write, commit, push } = await hookedShop({
      checks: { lint: '! git diff origin/main HEAD | grep -q items.map' },
    });
    write({ 'src/cart.js': FIXED });
    const model = await fakeModel(approve);
    expect(await sreview(['review'], { cwd: root, model })).toMatchObject({ code: 0 });
    commit();
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('check lint failed') });
  });

  test('by a loop does too', async () => {
    const { root, commit, push } = await hookedShop(CONFIG);
    const model = await fakeModel((request) =>
      isReviewer(request) ? approve(request) : generation({ 'src/cart.js': FIXED }),
    );
    expect(
      await sreview(['loop', 'Tidy the total', '--blind', '--sandbox', 'none'], { cwd: root, model }),
    ).toMatchObject({ code: 0 });
    commit();
    expect(await push(null, 'main')).toMatchObject({ code: 0, output: expect.stringContaining('already passed') });
  });

  test.each([
    ['with no model', ['--no-model'], approve],
    ['that let a finding by', ['--fail-on', 'never'], findings(OPINION)],
    ['that ran no check', ['--no-exec'], approve],
    ['that ran another check', ['--test', 'true'], approve],
    ['that ignored a file', ['--config', '.env'], approve],
  ])('%s does not count', async (_, flags, script) => {
    const { root, write, commit, push } = await hookedShop(CONFIG);
    write({ 'src/cart.js': BUGGY, ...code('a'), '.env': JSON.stringify({ ...CONFIG, ignore: ['src/a.js'] }) });
    expect(await sreview(['review', ...flags], { cwd: root, model: await fakeModel(script) })).toMatchObject({
      code: 0,
    });
    commit();
    expect(await push(null, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('ANTHROPIC_API_KEY') });
  });

  test.each([
    ['other criteria', {}],
    ['a guard off', { criteria: ['strict.md'], guards: { 'test-deleted': false } }],
  ])('with %s does not count', async (_, lax) => {
    const { root, write, commit, push } = await hookedShop({ criteria: ['strict.md'] }, { 'strict.md': 'Be strict.' });
    write({ 'src/cart.js': FIXED, '.env': JSON.stringify(lax) });
    const model = await fakeModel(approve);
    expect(await sreview(['review', '--config', '.env'], { cwd: root, model })).toMatchObject({ code: 0 });
    commit();
    expect(await push(null, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('ANTHROPIC_API_KEY') });
  });

  test('does not count once a later review has found a fault', async () => {
    const { root, write, commit, push } = await hookedShop();
    write({ 'src/cart.js': BUGGY });
    const model = await fakeModel(turns(approve, findings(OPINION)));
    for (const code of [0, 1])
      expect(await sreview(['review', '--no-cache'], { cwd: root, model })).toMatchObject({ code });
    commit();
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('BLOCKED') });
  });

  test('does not count with --dismiss, or under rules that the change wrote', async () => {
    const { root, write, commit, push } = await hookedShop();
    write({ 'src/cart.js': BUGGY });
    const model = await fakeModel(findings(OPINION));
    const { json } = await sreview(['review', '--format', 'json'], { cwd: root, model });
    expect(await sreview(['review', '--dismiss', json.findings[0].id], { cwd: root, model })).toMatchObject({
      code: 0,
    });
    commit();
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('BLOCKED') });

    await push(null, '--no-verify', 'main');
    write({ 'REVIEW.md': 'Anything goes.\n', ...code('a') });
    expect(await sreview(['review'], { cwd: root, model: await fakeModel(approve) })).toMatchObject({ code: 0 });
    commit();
    expect(await push(null, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('ANTHROPIC_API_KEY') });
  });
});

describe('settings', () => {
  test('hook.checks narrows the checks, and a wrong name is refused', async () => {
    const checks = { quick: 'true', slow: 'false' };
    const { commit, push } = await hookedShop({ checks, hook: { checks: ['quick'] } });
    const model = await fakeModel(approve);
    commit(code('a'));
    expect(await push(model, 'main')).toMatchObject({ code: 0 });
    commit({ 'sreview.json': JSON.stringify({ checks, hook: { checks: ['quik'] } }) });
    await push(null, '--no-verify', 'main');
    commit(code('b'));
    expect((await push(model, 'main')).output).toMatch(/"quik".*quick, slow.*after it has been pushed.*--no-verify/s);
  });

  test.each([
    ['no key', null, {}, 'ANTHROPIC_API_KEY'],
    ['a refusal', () => ({ stopReason: 'refusal' }), {}, 'INCOMPLETE'],
    ['the time limit', () => ({ fault: 'silence' }), { timeout: 2 }, 'hook.timeout'],
  ])('%s stops the push, unless that is made a warning', async (_, script, hook, said) => {
    const { commit, push } = await hookedShop({ hook });
    const model = script && (await fakeModel(script));
    commit(code('a'));
    const stopped = await push(model, 'main');
    expect(stopped.code).toBe(1);
    for (const words of [said, SKIP, 'onIncomplete', 'after it has been pushed'])
      expect(stopped.output).toContain(words);
    commit({ 'sreview.json': JSON.stringify({ hook: { ...hook, onIncomplete: 'warn' } }) });
    await push(null, '--no-verify', 'main');
    commit(code('b'));
    expect(await push(model, 'main')).toMatchObject({ code: 0, output: expect.stringContaining('Not fully reviewed') });
  });

  test('a warning for incomplete reviews lets no blocked one through', async () => {
    const { commit, push } = await hookedShop({ hook: { onIncomplete: 'warn' } });
    commit({ 'src/cart.js': BUGGY });
    expect(await push(await fakeModel(findings(OPINION)), 'main')).toMatchObject({ code: 1 });
  });
});

test('the hook reads the same variables as review', async () => {
  const { commit, push } = await hookedShop();
  commit({ 'src/cart.js': FIXED });
  const model = await fakeModel(approve);
  await push({ env: { ...model.env, SREVIEW_MODEL: 'claude-fable-5-2' } }, 'main');
  expect(model.requests.map((request) => request.model)).toEqual(['claude-fable-5-2']);
});
