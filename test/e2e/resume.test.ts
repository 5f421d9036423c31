import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, findings, finish, generation, isReviewer, openingOf, turns, write } from '../support/replies.ts';
import { BUGGY, BUGGY_LINE, CART, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const OPINION = { ...EMPTY_CART, repro: null };
const run = (cwd, model, ...args) => sreview([...args, '--format', 'json'], { cwd, model });
const oneRound = ['--test', TEST, '--max-rounds', '1'];

async function escalated(repository, start, ...later) {
  const model = await fakeModel(turns(...start.turns, ...later));
  const { json } = await run(repository.root, model, 'loop', ...start.args, ...oneRound);
  expect(json.outcome).toBe('escalated');
  const resume = (...args) => run(repository.root, model, 'loop', '--resume', json.id, ...args);
  return { model, resume, id: json.id, finding: json.rounds.at(-1).report.findings[0].id };
}

const BLOCKED_TASK = { args: ['Tidy'], turns: [generation({ 'src/cart.js': BUGGY }), findings(OPINION)] };

describe.skipIf(!hasBubblewrap())('the loop cannot be led into a false pass', () => {
  test('a patch that was applied is still reviewed after --resume', async () => {
    const repository = shop();
    const { model, resume, id } = await escalated(
      repository,
      BLOCKED_TASK,
      generation({ 'NOTES.txt': 'Hello.\n' }),
      approve,
    );
    await sreview(['apply', id], { cwd: repository.root });
    await resume('Go on');
    expect(openingOf(model.requests.at(-1))).toContain(BUGGY_LINE);
  });

  test('--resume reviews what generate --apply wrote', async () => {
    const { root } = shop();
    const model = await fakeModel(turns(generation({ 'src/cart.js': FIXED }), approve));
    const { json } = await run(root, model, 'generate', 'Tidy', '--apply', '--test', TEST);
    expect((await run(root, model, 'loop', '--resume', json.id)).code).toBe(0);
    expect(model.requests.map(isReviewer)).toEqual([false, true]);
  });

  test('a round cleared by a dismissal faces the checks as they are now', async () => {
    const { resume, finding } = await escalated(shop(), BLOCKED_TASK, { calls: [finish()] });
    expect((await resume('--dismiss', finding, '--test', '! grep -q map src/cart.js')).json).toMatchObject({
      outcome: 'escalated',
      applied: false,
    });
  });

  test('--resume reviews the files that have changed since, and does not lend them the old report', async () => {
    const repository = editedShop();
    const start = {
      args: ['--fix'],
      turns: [findings(OPINION), { calls: [finish()] }, { calls: [finish()] }, { calls: [finish()] }],
    };
    const { finding, id } = await escalated(repository, start);
    repository.write({ 'src/late.js': 'export const late = 1;\n' });
    const model = await fakeModel(approve);
    const { json } = await run(repository.root, model, 'loop', '--resume', id, '--dismiss', finding);
    expect(openingOf(model.requests[0])).toContain('export const late');
    expect(json.rounds.map(({ report }) => report.files.map(({ path }) => path))).toEqual([
      ['src/cart.js', 'src/late.js'],
    ]);
  });

  test('--resume runs a finding that was proven meanwhile', async () => {
    const { root, write: save } = shop();
    const design = { path: 'src/cart.js', quote: BUGGY_LINE, category: 'design' };
    const start = { args: ['Tidy'], turns: [generation({ 'src/cart.js': BUGGY }), findings(design)] };
    const { resume, finding } = await escalated({ root }, start, generation({ 'src/cart.js': FIXED }), approve);
    save({ 'src/cart.js': BUGGY });
    await run(root, await fakeModel(findings(EMPTY_CART)), 'review');
    save({ 'src/cart.js': CART });
    const { json } = await resume('--dismiss', finding);
    expect(json.rounds.map(({ report }) => report.verdict)).toEqual(['blocked', 'pass']);
  });

  test('a follow-up whose generator failed is still to be done', async () => {
    const { root, read } = shop();
    const notes = generation({ 'NOTES.txt': 'Hello.\n' });
    const { json } = await run(
      root,
      await fakeModel(turns(generation({ 'src/cart.js': FIXED }), approve)),
      'loop',
      'Tidy',
      ...oneRound,
    );
    const failing = await fakeModel(() => ({ stopReason: 'refusal' }));
    expect((await run(root, failing, 'loop', '--resume', json.id, 'now also say hello')).code).toBe(3);
    await run(root, await fakeModel(turns(notes, approve)), 'loop', '--resume', json.id);
    expect(read('NOTES.txt')).toBe('Hello.\n');
  });

  test('--branch after --resume keeps the commits made since', async () => {
    const repository = editedShop();
    const start = {
      args: ['--fix'],
      turns: [findings(OPINION), generation({ 'NOTES.txt': 'Hello.\n' }), findings(OPINION)],
    };
    const { resume, finding } = await escalated(repository, start);
    repository.commit({ 'other.txt': 'Mine.\n' });
    expect((await resume('--dismiss', finding, '--branch', 'fixed')).code).toBe(0);
    expect(repository.git('diff', '--name-status', 'main', 'fixed')).toBe('A\tNOTES.txt\n');
  });

  test('--branch takes uncommitted work along when the checks need it', async () => {
    const { root, write: save, git } = shop();
    save({ 'src/line.js': '// Mine.\n' });
    const model = await fakeModel(turns(generation({ 'src/cart.js': `import './line.js';\n${FIXED}` }), approve));
    await run(root, model, 'loop', 'Tidy', '--branch', 'b', ...oneRound);
    expect(git('diff', '--name-only', 'main', 'b')).toBe('src/cart.js\nsrc/line.js\n');
  });

  test("--fix cannot pass by undoing the user's change", async () => {
    const { root, read } = editedShop();
    const model = await fakeModel(turns(findings(OPINION), { calls: [write('src/cart.js', CART), finish()] }));
    expect([(await run(root, model, 'loop', '--fix', ...oneRound)).code, read('src/cart.js')]).toEqual([4, BUGGY]);
  });

  test('a held minor finding does not stand for a graver one on its line', async () => {
    const blocker = { path: 'src/cart.js', quote: 'export function total(items) {', category: 'design' };
    const first = findings({ ...EMPTY_CART, severity: 'minor' }, blocker);
    const second = findings({ ...OPINION, title: 'Worse', severity: 'critical' });
    const model = await fakeModel(turns(first, generation({ 'NOTES.txt': 'Hello.\n' }), second));
    const { json } = await run(editedShop().root, model, 'loop', '--fix', ...oneRound);
    expect(json.rounds[1].report.findings.map(({ severity, blocking }) => [severity, blocking])).toEqual([
      ['minor', false],
      ['critical', true],
    ]);
  });

  test('--fix --blind gives the task to the generator, and refuses a task file that a reviewer could read', async () => {
    const { root, write: save } = editedShop(FIXED);
    const model = await fakeModel(turns(approve, generation({ 'NOTES.txt': 'Hello.\n' }), approve));
    await run(root, model, 'loop', '--fix', '--blind', 'THE-TASK', ...oneRound);
    expect(model.bodies.map((body) => body.includes('THE-TASK'))).toEqual([false, true, false]);
    save({ 'TASK.md': 'THE-TASK' });
    expect((await run(root, model, 'loop', '--blind', '--task-file', 'TASK.md', ...oneRound)).code).toBe(2);
  });
});
