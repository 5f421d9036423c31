import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { markedSleep } from '../sandbox/support.ts';
import { fakeModel, sreview, startSreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, byRole, call, findings, finish, generation, turns, write } from '../support/replies.ts';
import { BUGGY, CART_TEST, EMPTY_CART, EMPTY_CART_REPRO, editedShop, FIXED, shop } from '../support/shop.ts';

/** A server that commands call by name. It notes each call, and replies once `answer` has settled. */
async function witness(answer = () => {}) {
  const calls = [];
  const server = createServer(async ({ url }, response) => {
    calls.push(url.slice(1));
    await answer(url.slice(1));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const tell = (name) => `node -e 'http.get("http://127.0.0.1:${port}/${name}", { agent: false }, (r) => r.resume())'`;
  return { calls, tell, flags: ['--allow-port', `${port}`, '--format', 'json'] };
}

const withChecks = (checks) => editedShop(FIXED, { 'sreview.json': JSON.stringify({ checks }) }).root;
const statuses = ({ checks }) => checks.map(({ name, status }) => `${name} ${status}`);

describe.skipIf(!hasBubblewrap())('checks', () => {
  test('run side by side, and are reported in their own order', async () => {
    const { calls, tell, flags } = await witness(
      (name) => name === 'a' && expect.poll(() => calls, { timeout: 60_000 }).toContain('c'),
    );
    const cwd = withChecks({ a: tell('a'), b: 'false', c: tell('c') });
    const { json } = await sreview(['review', '--jobs', '2', ...flags], { cwd, model: await fakeModel(approve) });
    expect(statuses(json)).toEqual(['a passed', 'b failed', 'c passed']);
  });

  test('that share a port run in order, and the wait is no part of their time limit', async () => {
    const { calls, tell, flags } = await witness();
    const names = ['a', 'b', 'c', 'd'];
    const cwd = withChecks(Object.fromEntries(names.map((name) => [name, `${tell(name)}; sleep 3; ${tell(name)}`])));
    const model = await fakeModel(approve);
    const { json } = await sreview(['review', '--check-timeout', '11', ...flags], { cwd, model });
    expect(statuses(json)).toEqual(names.map((name) => `${name} passed`));
    expect(calls.join('')).toBe('aabbccdd');
  });

  test('all end at an interrupt, and those in the queue never start', async () => {
    const [running, queued] = [markedSleep(), markedSleep()];
    const cwd = withChecks({ a: running.command, b: `${running.command} # b`, c: queued.command });
    const { child, done } = startSreview(['review', '--jobs', '2'], { cwd, model: await fakeModel(approve) });
    await expect.poll(running.living, { timeout: 60_000 }).toBe(2);
    child.kill('SIGINT');
    expect((await done).code).toBe(130);
    expect([running.living(), queued.living()]).toEqual([0, 0]);
  });
});

describe.skipIf(!hasBubblewrap())('a repro', () => {
  const telling = (tell) => ({ ...EMPTY_CART_REPRO, command: `${tell('run')}; ${EMPTY_CART_REPRO.command}` });

  test('that was tried is not run again when it is submitted, even with other expected text', async () => {
    const { calls, tell, flags } = await witness();
    const repro = telling(tell);
    let tried = 0;
    const submit = (request) => {
      tried = calls.length;
      return findings({ ...EMPTY_CART, repro: { ...repro, expect: 'empty array with no initial' } })(request);
    };
    const model = await fakeModel(turns(call('try_repro', { repro, path: EMPTY_CART.path, line: 2 }), submit));
    const { json } = await sreview(['review', ...flags], { cwd: editedShop().root, model });
    expect(json.findings).toMatchObject([{ proof: 'regression' }]);
    // Twice on the change, once before it, and on two controls.
    expect([tried, calls.length]).toEqual([5, 5]);
  });

  test('that is held runs once on each state of the code, whoever asks', async () => {
    const { calls, tell, flags } = await witness();
    const steps = [{ calls: [write('src/cart.js', FIXED)] }, call('run_repros', {}), call('run_repros', {})];
    const generator = [(request) => steps[(request.messages.length - 1) / 2] ?? { calls: [finish()] }];
    const reviewer = [findings({ ...EMPTY_CART, repro: telling(tell) }), approve];
    const model = await fakeModel(byRole({ generator, reviewer }));
    const { code } = await sreview(['loop', '--fix', '--test', 'true', ...flags], { cwd: editedShop().root, model });
    // Five to prove it, then one on the fix and one on its control.
    expect({ code, runs: calls.length }).toEqual({ code: 0, runs: 7 });
  });

  test('of an earlier finding runs while the reviewer works', async () => {
    let reviewer = null;
    const { tell, flags } = await witness(
      () => reviewer && expect.poll(() => reviewer.requests, { timeout: 60_000 }).not.toEqual([]),
    );
    const { root: cwd, write: edit } = editedShop();
    await sreview(['review', ...flags], {
      cwd,
      model: await fakeModel(findings({ ...EMPTY_CART, repro: telling(tell) })),
    });
    edit({ 'src/cart.js': `${BUGGY}// More.\n` });
    reviewer = await fakeModel(approve);
    const { code, json } = await sreview(['review', ...flags], { cwd, model: reviewer });
    expect({ code, findings: json.findings }).toMatchObject({ code: 1, findings: [{ history: 'open' }] });
  });
});

test.skipIf(!hasBubblewrap())('new tests that hang on the old code are run there in the first round only', async () => {
  const { calls, tell, flags } = await witness();
  // Slower in the second round, which would give the run on the old code another limit.
  const check = `grep -q items.map src/cart.js || ! grep -q More test/* || { ${tell('hang')}; sleep 600; }; ! grep -q 'line, 0' src/cart.js || sleep 1`;
  const generator = [
    generation({ 'src/cart.js': BUGGY, 'test/cart.test.js': `${CART_TEST}// More.\n` }),
    generation({ 'src/cart.js': FIXED }),
  ];
  const model = await fakeModel(byRole({ generator, reviewer: [findings(EMPTY_CART), approve] }));
  const { code } = await sreview(['loop', 'Use map', '--test', check, ...flags], { cwd: shop().root, model });
  expect({ code, calls }).toEqual({ code: 0, calls: ['hang'] });
});

test.skipIf(!hasBubblewrap())('progress counts the findings whose repros run together', async () => {
  const other = { ...EMPTY_CART, title: 'Another', repro: { ...EMPTY_CART_REPRO, expect: 'no initial value' } };
  const model = await fakeModel(findings(EMPTY_CART, other));
  const { stderr } = await sreview(['review'], { cwd: editedShop().root, model });
  expect(stderr).toContain('Running repros: 1 of 2 findings are done');
});
