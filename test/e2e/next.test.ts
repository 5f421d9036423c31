// Every command that a report offers is run here, as it was printed.
import { mkdirSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, SREVIEW, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { hookedShop, runIn } from '../support/pushing.ts';
import {
  aClaim,
  approve,
  byRole,
  call,
  findings,
  generation,
  isReviewer,
  openingOf,
  turns,
  verdictOn,
} from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { BUGGY, BUGGY_LINE, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const WITH_FIX = { ...EMPTY_CART, suggestion: `  ${BUGGY_LINE.replace('sum + line)', 'sum + line, 0)')}` };
const UNPROVEN = { ...EMPTY_CART, repro: null };

/** The commands under the last "Next", by purpose. */
function offered(output) {
  const block = output.slice(output.lastIndexOf('\nNext\n')).replace(/\n {4}/g, '  ');
  return Object.fromEntries([...block.matchAll(/^ {2}(\S.*?) {2,}(\S.*)$/gm)].map(([, ...pair]) => pair));
}

function shellIn(root, model) {
  const bin = `${scratchFolder()}/bin`;
  mkdirSync(bin);
  writeFileSync(`${bin}/sreview`, `#!/bin/sh\nexec "${process.execPath}" "${SREVIEW}" "$@"\n`, { mode: 0o755 });
  const env = { ...model?.env, PATH: `${bin}:${process.env.PATH}` };
  return (command, more = {}) => runIn(root, ['sh', '-c', command], { ...env, ...more });
}

/** A reviewer that reports the bug while it is there, and a generator that fixes it. */
const honest = (claim) =>
  fakeModel((request) => {
    if (!isReviewer(request)) return generation({ 'src/cart.js': FIXED });
    const diff = openingOf(request).split('\n# Diff\n').at(-1);
    return (diff.includes('sum + line, 0)') ? approve : findings(claim))(request);
  });

describe.skipIf(!hasBubblewrap())('after a review', () => {
  test.each([
    ['sreview fix --yes', ['Review your fixed files', 'Read it in full', 'If the finding is wrong']],
    ['sreview dismiss ID --reason no', ['Read it in full']],
  ])('after %s, a stored report no longer offers what was done', async (command, left) => {
    const sh = shellIn(editedShop().root, await honest(WITH_FIX));
    const [{ id }] = JSON.parse((await sh('sreview review --format json --quiet')).output).findings;
    await sh(command.replace('ID', id));
    expect(Object.keys(offered((await sh('sreview show')).output))).toEqual(left);
  });

  test('a verified fix is shown, read in full and applied', async () => {
    const { root, read } = editedShop();
    const sh = shellIn(root, await honest(WITH_FIX));
    const { output } = await sh('sreview review');
    const next = offered(output);
    expect(Object.keys(next)).toEqual(['Apply 1 verified fix', 'Read it in full', 'If the finding is wrong']);
    expect(output).not.toContain('node:internal');

    const whole = await sh(next['Read it in full']);
    expect(whole.output).toMatch(/with test\/empty\.test\.js:[\s\S]*node:internal[\s\S]*@@ /);
    expect(JSON.parse((await sh(`${next['Read it in full']} --format json`)).output).title).toBe(EMPTY_CART.title);
    expect((await sh(`${next['Read it in full']} --patch`)).code).toBe(2);
    expect((await sh(offered(whole.output)['Apply 1 verified fix'])).code).toBe(0);
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('the loop is given the change and the flags of the review, even when that is shown later', async () => {
    const { root, git, commit, read } = shop({ 'my spec.md': 'Totals are right.\n' });
    const base = git('rev-parse', '--short', 'HEAD').trim();
    commit({ 'src/cart.js': BUGGY });
    const sh = shellIn(root, await honest(UNPROVEN));
    await sh(`sreview review HEAD --test '${TEST}' --requirements 'my spec.md' --no-cache`);
    const command = offered((await sh('sreview show')).output)['Have a model fix it'];
    expect(command).toBe(`sreview loop --fix --base ${base} --test '${TEST}' --requirements 'my spec.md' --no-cache`);
    expect([(await sh(command)).code, read('src/cart.js')]).toEqual([0, FIXED]);
  });

  test("a weak test's missing test is added", async () => {
    const { root, read } = editedShop(FIXED);
    const mutation = [{ path: 'src/cart.js', old: ', 0)', new: ')' }];
    const claim = { ...EMPTY_CART, quote: 'return items.map', category: 'tests', mutation };
    const sh = shellIn(root, await fakeModel(findings(claim)));
    const next = offered((await sh(`sreview review --test '${TEST}'`)).output);
    expect((await sh(next['Apply 1 missing test'])).code).toBe(0);
    expect(read(EMPTY_CART.repro.path)).toBe(EMPTY_CART.repro.content);
  });

  test('a diff that is not applied can only be read or dismissed', async () => {
    const { root, git } = editedShop();
    const diff = `${scratchFolder()}/change.diff`;
    writeFileSync(diff, git('diff'));
    git('checkout', '.');
    const sh = shellIn(root, await honest(WITH_FIX));
    const next = offered((await sh(`sreview review --diff ${diff}`)).output);
    expect(Object.keys(next)).toEqual(['Read it in full', 'If the finding is wrong']);
    expect((await sh(`${next['If the finding is wrong']} && sreview review --diff ${diff}`)).code).toBe(0);
  });

  test('a failed check leads to its output, and one that cannot run to the doctor', async () => {
    const { root } = editedShop(BUGGY.replace('item.quantity', '1'));
    const sh = shellIn(root, await fakeModel(approve));
    const { output } = await sh(`sreview review --no-model --test '${TEST}'`);
    expect(output).toMatch(/✗ adds up the items\n.*AssertionError.*\n.*5 !== 10\n/);
    expect(offered(output)['Have a model fix it']).toBe(`sreview loop --fix --test '${TEST}'`);
    expect((await sh(offered(output)["Read the checks' output"])).output).toContain('duration_ms');
    const unrun = offered((await sh('sreview review --no-model --test no-such-runner')).output);
    expect((await sh(unrun['See why a check cannot run'])).output).toMatch(/check test.*\n.*no-such-runner/);
  });

  test('in CI, where the run will be gone, only flags are offered', async () => {
    const sh = shellIn(editedShop().root, await honest(UNPROVEN));
    const review = (flags = '') => sh(`sreview review ${flags}`, { CI: 'true' });
    const [verbose, dismiss, ...others] = Object.values(offered((await review()).output));
    expect(others).toEqual([]);
    expect((await review(verbose)).output).toContain('criterion');
    expect((await review(dismiss)).code).toBe(0);
  });
});

describe.skipIf(!hasBubblewrap())('after a blocked push', () => {
  test.each([
    ['Apply 1 verified fix', WITH_FIX],
    ['Have a model fix it', UNPROVEN],
  ])('"%s" lets it through, from another branch too', async (purpose, claim) => {
    const { root, git, commit, read } = await hookedShop({ checks: { test: TEST } });
    git('switch', '-qc', 'topic');
    commit({ 'src/cart.js': BUGGY });
    git('switch', '-q', 'main');
    const sh = shellIn(root, await honest(claim));
    const next = offered((await sh('git push origin topic')).output);
    const fixed = await sh(`${next['First check the change out']} && ${next[purpose]}`);
    expect([fixed.code, read('src/cart.js')], fixed.output).toEqual([0, FIXED]);
    expect((await sh('git commit -qam Fix && git push origin topic')).code).toBe(0);
  });

  test('of two refs, only the one reviewed last is offered `sreview fix`, which takes the latest review', async () => {
    const { root, git, commit } = await hookedShop();
    for (const name of ['one', 'two']) {
      git('switch', '-qc', name, 'main');
      commit({ 'src/cart.js': `${BUGGY}// ${name}\n` });
    }
    const { output } = await shellIn(root, await honest(WITH_FIX))('git push origin one two');
    expect(output.match(/git switch \w+|sreview (loop --fix|fix)/g)).toEqual([
      'git switch one',
      'sreview loop --fix',
      'sreview fix',
    ]);
  });
});

test.skipIf(!hasBubblewrap())('after a loop that passed, the patch is taken and its repros are kept', async () => {
  const { root, read } = editedShop();
  const sh = shellIn(root, await honest(EMPTY_CART));
  const { output } = await sh('sreview loop --fix --no-apply');
  expect(output).toMatch(
    /Round 0: the change[\s\S]*Round 1 of 3[\s\S]*round 0 [\s\S]*round 1 [\s\S]*PASS {2}in round 1,/,
  );
  const next = offered(output);
  expect((await sh(`${next['Take it']} && ${next['Keep the repros as tests']}`)).code).toBe(0);
  expect([read('src/cart.js'), read(EMPTY_CART.repro.path)]).toEqual([FIXED, EMPTY_CART.repro.content]);
});

describe.skipIf(!hasBubblewrap())('after an escalation', () => {
  const stubborn = () =>
    fakeModel(byRole({ generator: [generation({ 'src/cart.js': BUGGY })], reviewer: [findings(UNPROVEN)] }));

  test('it opens with the decision, and each way on works', async () => {
    const { root, read } = shop();
    const sh = shellIn(root, await stubborn());
    const { output } = await sh('sreview loop Tidy --max-rounds 1 --quiet');
    expect(output).toMatch(/^Your decision: Will you take round 1 with its 1 blocking finding, or guide another try\?/);
    const next = offered(output);
    expect((await sh(next['Read a finding in full'])).output).toContain('criterion');
    expect((await sh(next['Read the patch'])).output).toContain(`+  ${BUGGY_LINE}`);
    const guided = await sh(next['Go on']);
    expect(guided.output).toMatch(/Round 2 of 4[\s\S]*changed nothing in round 2/);
    expect([(await sh(next['Take round 1'])).code, read('src/cart.js')]).toEqual([0, BUGGY]);
    expect((await sh(next['If a finding is wrong'])).code).toBe(0);
  });

  test('a change to the tests can be allowed', async () => {
    const { root } = shop();
    const skipped = generation({ 'test/cart.test.js': CART_TEST.replace("test('adds", "test.skip('adds") });
    const sh = shellIn(root, await fakeModel(byRole({ generator: [skipped], reviewer: [approve] })));
    const { output } = await sh('sreview loop Tidy --max-rounds 1 --quiet');
    expect(output).toMatch(/^Your decision: Was round 1 right to change the tests\?/);
    expect((await sh(offered(output)['If the tests were rightly changed'])).code).toBe(0);
  });

  test('low scores can be accepted', async () => {
    const scores = { design: 2, originality: 2, craft: 2, functionality: 2 };
    const grudging = (request) =>
      verdictOn(request, { scores, findings: [aClaim({ ...UNPROVEN, severity: 'minor' })] });
    const model = await fakeModel(byRole({ generator: [generation({ 'src/cart.js': BUGGY })], reviewer: [grudging] }));
    const sh = shellIn(shop().root, model);
    const { output } = await sh('sreview loop Tidy --max-rounds 1 --quiet');
    expect(output).toMatch(/^Your decision: Will round 1 do, although its scores are low\?/);
    expect((await sh(offered(output)['If the scores will do'])).code).toBe(0);
  });

  test('a patch that passed but clashes can be taken as a branch', async () => {
    const { root, write, git } = shop();
    const editThenApprove = (request) => {
      write({ 'src/cart.js': BUGGY });
      return approve(request);
    };
    const script = byRole({ generator: [generation({ 'src/cart.js': FIXED })], reviewer: [editThenApprove] });
    const sh = shellIn(root, await fakeModel(script));
    const { output } = await sh('sreview loop Tidy --quiet');
    expect(output).toMatch(/^Your decision: How should the patch of round 1 be combined/);
    const command = offered(output)['Take it as a branch'];
    expect((await sh(command)).code).toBe(0);
    expect(git('show', `${command.split(' ').at(-1)}:src/cart.js`)).toBe(FIXED);
  });
});

test('a terminal shows what the model is doing, with the time and cost so far', async () => {
  const { root } = editedShop(FIXED);
  const slowly = (request) => ({ ...approve(request), delayMs: 400 });
  const model = await fakeModel(turns(call('read_file', { path: 'src/cart.js' }), slowly));
  const asTerminal = `--import=data:text/javascript,Object.assign(process.stderr,{isTTY:true,cursorTo(){},moveCursor(){},clearLine(){}})`;
  const { stderr } = await sreview(['review'], { cwd: root, model, env: { NODE_OPTIONS: asTerminal, TERM: 'xterm' } });
  expect(stderr).toMatch(/Reviewing with \S+ .*\ds · <?\$0\.\d\d.*\n.*thinking, after reading src\/cart\.js/);
});
