import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { markedSleep } from '../sandbox/support.ts';
import { fakeModel, sreview, startSreview } from '../support/cli.ts';
import { hasBubblewrap, withoutSandbox } from '../support/programs.ts';
import { approve, call, findings, generation, turns } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const PATIENTLY = { timeout: 120_000, interval: 100 };
const firstRound = [generation({ 'src/cart.js': BUGGY }), findings(EMPTY_CART)];

/** A repository with stashed, staged, unstaged and untracked work, and a way to see that none of it has moved. */
function busyShop() {
  const { root, git, write, read } = shop({ 'a.txt': 'committed\n' });
  write({ 'a.txt': 'stashed\n' });
  git('stash');
  write({ 'a.txt': 'staged\n' });
  git('add', 'a.txt');
  write({ 'a.txt': 'unstaged\n', 'b.txt': 'untracked\n' });
  const state = () => ({
    index: readFileSync(`${root}/.git/index`),
    files: ['a.txt', 'b.txt', 'src/cart.js'].map(read),
    status: git('--no-optional-locks', 'status', '--porcelain', '--ignored'),
    refs: git('for-each-ref') + git('stash', 'list') + git('count-objects'),
  });
  return { root, state };
}

describe.skipIf(!hasBubblewrap())("the user's work", () => {
  test('is as it was after an escalation', async () => {
    const { root, state } = busyShop();
    const before = state();
    const { code } = await sreview(['loop', 'Do it', '--max-rounds', '1', '--test', TEST], {
      cwd: root,
      model: await fakeModel(turns(...firstRound)),
    });
    expect([code, state()]).toEqual([4, before]);
  });

  test.each([
    ['SIGINT', 'auto', 130],
    ['SIGKILL', 'auto', null],
    ['SIGINT', 'none', 130],
    ['SIGKILL', 'none', null],
  ])(
    'is as it was after %s (--sandbox %s), with no child left, stale copies cleared and the finished round kept',
    async (signal, sandbox, exitCode) => {
      const { root, state } = busyShop();
      const before = state();
      const sleep = markedSleep();
      const env = { TMPDIR: scratchFolder() };
      const copies = () => readdirSync(env.TMPDIR).filter((name) => name.startsWith('sreview-'));
      const hang = call('run', { command: `${sleep.command} & ${sleep.command}` });
      const model = await fakeModel(turns(...firstRound, hang, generation({ 'src/cart.js': FIXED }), approve));
      const { child, done } = startSreview(['loop', 'Do it', '--test', TEST, '--sandbox', sandbox], {
        cwd: root,
        model,
        env,
      });
      await vi.waitFor(() => expect(sleep.living()).toBe(2), PATIENTLY);

      await sreview(['runs'], { cwd: root, env });
      expect(copies()).toHaveLength(1);

      child.kill(signal);
      expect((await done).code).toBe(exitCode);
      await vi.waitFor(() => expect(sleep.living()).toBe(0), PATIENTLY);
      expect(state()).toEqual(before);

      const { json } = await sreview(['show', '--format', 'json'], { cwd: root, env });
      expect(copies()).toEqual([]);
      expect(json).toMatchObject({ outcome: 'incomplete', rounds: [{ round: 1 }] });
      expect((await sreview(['loop', '--resume', json.id], { cwd: root, model, env })).code).toBe(0);
    },
  );
});

describe.runIf(process.platform === 'linux')('with no sandbox', () => {
  test("review runs the user's checks without credentials, runs nothing of the reviewer's, and says so", async () => {
    const model = await fakeModel(findings(EMPTY_CART));
    const { json } = await sreview(['review', '--test', 'env', '--format', 'json'], {
      cwd: editedShop().root,
      model,
      env: withoutSandbox(),
    });
    expect(json.checks).toMatchObject([{ status: 'passed', output: expect.not.stringContaining('ANTHROPIC') }]);
    expect(json.findings).toMatchObject([{ proof: 'unproven', repro: { after: null } }]);
    expect(json.notes.join()).toMatch(/No sandbox works here.*unconfined/);
    expect(model.requests[0].tools.map(({ name }) => name)).not.toContain('run');
  });

  test.each(['loop', 'generate'])('%s stops before spending anything, and says how to get one', async (command) => {
    const model = await fakeModel(approve);
    const { code, stderr } = await sreview([command, 'Do it'], { cwd: shop().root, model, env: withoutSandbox() });
    expect({ code, requests: model.requests }).toEqual({ code: 2, requests: [] });
    expect(stderr).toMatch(/bubblewrap[\s\S]*--sandbox none/);
  });
});
