import { describe, expect, test } from 'vitest';
import { fakeModel, sreview, startSreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import {
  aClaim,
  approve,
  byRole,
  call,
  findings,
  finish,
  generation,
  isReviewer,
  lastSaid,
  openingOf,
  turns,
  verdictOn,
  write,
} from '../support/replies.ts';
import { BUGGY, CART, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const loop = (cwd, model, ...args) => sreview(['loop', ...args, '--test', TEST, '--format', 'json'], { cwd, model });
const writing = (cart) => generation({ 'src/cart.js': cart });

describe.skipIf(!hasBubblewrap())('the generator', () => {
  test('can run the held repros and the old code, and cannot finish while a repro fails', async () => {
    const looks = {
      calls: [
        { name: 'run_repros', input: {} },
        ...call('run', { command: 'cat src/cart.js', revision: 'base' }).calls,
      ],
    };
    const model = await fakeModel(turns(findings(EMPTY_CART), looks, writing(`${BUGGY}\n`), writing(FIXED), approve));
    const { code, json } = await loop(editedShop().root, model, '--fix');
    expect(lastSaid(model.requests[2])).toContain('Reduce of empty array');
    expect(lastSaid(model.requests[2])).toContain(CART.trim());
    expect(lastSaid(model.requests[3])).toContain('These repros still fail');
    expect([code, json.rounds.length]).toEqual([0, 2]);
  });

  test('cannot finish after a call that failed in the same turn', async () => {
    const slip = { calls: [write('NOTES.txt', 'Hello.\n'), write('../outside', ''), finish()] };
    const model = await fakeModel(turns(slip, writing(FIXED), approve));
    const { root, read } = shop();
    await loop(root, model, 'Tidy');
    expect(lastSaid(model.requests[1])).toContain('so finish was not run');
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('keeps its edits at Ctrl-C, and --resume takes them up', async () => {
    const { root, read } = shop();
    const interrupt = () => {
      child.kill('SIGINT');
      return { calls: [finish()], delayMs: 60_000 };
    };
    const model = await fakeModel(
      turns({ calls: [write('src/cart.js', FIXED)] }, interrupt, { calls: [finish()] }, approve),
    );
    const { child, done } = startSreview(['loop', 'Tidy', '--test', TEST], { cwd: root, model });
    const { code, stderr } = await done;
    expect([code, read('src/cart.js')]).toEqual([130, CART]);
    expect((await loop(root, model, '--resume', /--resume (\w+)/.exec(stderr)[1])).code).toBe(0);
    expect(read('src/cart.js')).toBe(FIXED);
  });
});

describe.skipIf(!hasBubblewrap())('a loop', () => {
  const lowScores = (request) =>
    verdictOn(request, {
      findings: [aClaim({ path: 'src/cart.js', quote: 'sum + line, 0)', severity: 'minor' })],
      scores: { design: 3, originality: 3, craft: 3, functionality: 4 },
      summary: 'Two passes are one too many.',
    });

  test('keeps the earlier round where a retry for scores brings a bug in', async () => {
    const { root, read } = shop();
    const model = await fakeModel(turns(writing(FIXED), lowScores, writing(BUGGY), findings(EMPTY_CART)));
    const { code, json } = await loop(root, model, 'Tidy');
    expect(openingOf(model.requests[2])).toContain('Two passes are one too many.');
    expect([code, json.bestRound, read('src/cart.js')]).toEqual([0, 1, FIXED]);
  });

  test('keeps the earlier round where a retry for scores is blocked for a line that it removed', async () => {
    const removed = findings({ path: 'src/cart.js', quote: CART.split('\n')[1].trim() });
    const first = CART + FIXED.replace('total', 'lines');
    const model = await fakeModel(turns(writing(first), lowScores, writing(FIXED), removed));
    const { code, json } = await loop(shop().root, model, 'Tidy', '--max-rounds', '2');
    expect(json.rounds[1].report.findings).toMatchObject([{ side: 'old', blocking: true }]);
    expect([code, json.bestRound]).toEqual([0, 1]);
  });

  test('goes on where the earlier round removed that line too, though another like it remains', async () => {
    const removed = findings({ path: 'src/cart.js', line: 2, quote: CART.split('\n')[1].trim() });
    const { root } = shop({ 'src/cart.js': CART + CART.replace('total', 'twin') });
    const first = FIXED + CART.replace('total', 'twin');
    const model = await fakeModel(turns(writing(first), lowScores, writing(`${first}// Better.\n`), removed));
    const { code, json } = await loop(root, model, 'Tidy', '--max-rounds', '2');
    expect([code, json.rounds[1].report.findings[0].side]).toEqual([4, 'old']);
  });

  const REFUSAL = { stopReason: 'refusal' };

  test.each([
    [
      'adds a dependency',
      [generation({ 'package.json': '{ "type": "module", "dependencies": { "sums": "1.0.0" } }' })],
    ],
    ['loses its generator', [{ calls: [write('src/cart.js', BUGGY)] }, REFUSAL]],
    ['loses its reviewer', [writing(BUGGY), REFUSAL]],
  ])('keeps the earlier round where a retry for scores %s', async (_, retry) => {
    const { root, read, git } = shop();
    const { code, json } = await loop(root, await fakeModel(turns(writing(FIXED), lowScores, ...retry)), 'Tidy');
    expect([code, json.bestRound, read('src/cart.js')]).toEqual([0, 1, FIXED]);
    expect(git('status', '--porcelain')).toBe(' M src/cart.js\n');
  });

  test('does not pass that round in place of a follow-up that failed', async () => {
    const { root } = shop();
    const model = await fakeModel(turns(writing(FIXED), lowScores, REFUSAL));
    const { json } = await loop(root, model, 'Tidy');
    expect((await loop(root, model, '--resume', json.id, 'now also say hello')).code).toBe(3);
  });

  test('applies nothing where the user stops that retry', async () => {
    const { root, read } = shop();
    const interrupt = () => {
      child.kill('SIGINT');
      return { calls: [finish()], delayMs: 60_000 };
    };
    const model = await fakeModel(turns(writing(FIXED), lowScores, interrupt));
    const { child, done } = startSreview(['loop', 'Tidy', '--test', TEST], { cwd: root, model });
    expect([(await done).code, read('src/cart.js')]).toEqual([130, CART]);
  });

  test('goes on where that retry meets a defect that was there before', async () => {
    const opinion = findings({ path: 'src/cart.js', quote: 'sum + line, 0)' });
    const model = await fakeModel(turns(writing(FIXED), lowScores, writing(`${FIXED}// Better.\n`), opinion));
    expect((await loop(shop().root, model, 'Tidy', '--max-rounds', '2')).code).toBe(4);
  });

  test('names --allow-test-changes, which then ends it', async () => {
    const { root } = shop();
    const weakened = CART_TEST.replace('assert.equal', 'assert.ok').replace(', 10)', ')');
    const model = await fakeModel(
      byRole({ reviewer: [approve], generator: [generation({ 'test/cart.test.js': weakened })] }),
    );
    const { json } = await loop(root, model, 'Loosen the test', '--max-rounds', '1');
    expect(json.next.map(({ command }) => command)).toContain(`sreview loop --resume ${json.id} --allow-test-changes`);
    expect((await loop(root, model, '--resume', json.id, '--allow-test-changes')).code).toBe(0);
    expect(model.requests).toHaveLength(2);
  });

  test('that passed takes a follow-up, which its reviewer is told', async () => {
    const { root, read } = shop();
    const model = await fakeModel(turns(writing(FIXED), approve, generation({ 'NOTES.txt': 'Hello.\n' }), approve));
    const { json } = await loop(root, model, 'Tidy');
    expect((await loop(root, model, '--resume', json.id, 'now also say hello')).code).toBe(0);
    expect(openingOf(model.requests[3])).toMatch(/Tidy\s+now also say hello/);
    expect([read('src/cart.js'), read('NOTES.txt')]).toEqual([FIXED, 'Hello.\n']);
  });

  test('that passed leaves undone, in a follow-up, what the user has undone', async () => {
    const { root, git, write } = shop();
    const first = generation({ 'src/cart.js': FIXED, 'EXTRA.txt': 'Unwanted.\n' });
    const model = await fakeModel(turns(first, approve, generation({ 'NOTES.txt': 'Hello.\n' }), approve));
    const { json } = await loop(root, model, 'Tidy');
    write({ 'EXTRA.txt': null });
    const failing = await fakeModel(() => REFUSAL);
    expect((await loop(root, failing, '--resume', json.id, 'now also say hello')).code).toBe(3);
    expect((await loop(root, model, '--resume', json.id)).code).toBe(0);
    expect(git('status', '--porcelain')).toBe(' M src/cart.js\n?? NOTES.txt\n');
  });

  test('that went to a branch puts its follow-up on another', async () => {
    const { root, git } = shop();
    const model = await fakeModel(turns(writing(FIXED), approve, generation({ 'NOTES.txt': 'Hello.\n' }), approve));
    const { json } = await loop(root, model, 'Tidy', '--branch', 'tidy');
    expect((await loop(root, model, '--resume', json.id, 'now also say hello')).code).toBe(0);
    expect(git('diff', '--name-only', 'tidy', 'tidy-2')).toBe('NOTES.txt\n');
  });

  test('whose branch was squashed into this one applies its follow-up here', async () => {
    const { root, git, commit } = shop();
    const first = generation({ 'src/cart.js': FIXED, 'EXTRA.txt': 'Unwanted.\n' });
    const model = await fakeModel(turns(first, approve, generation({ 'NOTES.txt': 'Hello.\n' }), approve));
    const { json } = await loop(root, model, 'Tidy', '--branch', 'tidy');
    commit({ 'src/cart.js': FIXED });
    expect((await loop(root, model, '--resume', json.id, 'now also say hello')).code).toBe(0);
    expect(git('status', '--porcelain')).toBe('?? NOTES.txt\n');
  });

  test.each([
    ['switches branch', ({ git }) => git('switch', '-qc', 'other'), /Another branch/, CART],
    [
      'adds a test that the patch fails',
      ({ write }) => write({ 'test/cart.test.js': `${CART_TEST}total([]);\n` }),
      /fails the check "test"/,
      CART,
    ],
    ['edits another file', ({ write }) => write({ 'NOTES.txt': 'Mine.\n' }), /^$/, BUGGY],
  ])('lands only on checked code, where the user meanwhile %s', async (_, meanwhile, reason, cart) => {
    const project = shop();
    const model = await fakeModel((request) => {
      if (!isReviewer(request)) return writing(BUGGY);
      meanwhile(project);
      return approve(request);
    });
    const { json } = await loop(project.root, model, 'Tidy');
    expect([json.reasons.join(' '), project.read('src/cart.js')]).toEqual([expect.stringMatching(reason), cart]);
  });
});
