import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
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
  systemOf,
  turns,
  verdictOn,
} from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, CART, CART_TEST, EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const TASK = 'Work out each line first';
const loop = (cwd, model, ...args) => sreview(['loop', ...args, '--test', TEST, '--format', 'json'], { cwd, model });
const cart = (content, input) => generation({ 'src/cart.js': content }, input);
const variant = (code, name) => `${code}export const ${name} = 1;\n`;
const OPINION = { ...EMPTY_CART, repro: null };

describe.skipIf(!hasBubblewrap())('loop', () => {
  test('the checks that it has tried in order to choose them are not run again on the same code', async () => {
    const model = await fakeModel(turns(cart(FIXED), approve));
    const { code, stderr } = await sreview(['loop', TASK, '--no-cache'], { cwd: shop().root, model });
    expect(code).toBe(0);
    expect(stderr.match(/Running test.*/g)).toEqual(['Running test: npm test', 'Running test: npm test']);
  });

  test('blocked, fixed, passed, and applied uncommitted', async () => {
    const { root, read, git } = shop({ 'CLAUDE.md': 'Use const.' });
    const model = await fakeModel(turns(cart(BUGGY), findings(EMPTY_CART), cart(FIXED), approve));
    const { code, json, stderr } = await sreview(['loop', TASK, '--format', 'json'], { cwd: root, model });
    expect(stderr).toContain('Found these checks: test (npm test)');
    expect({ code, ...json }).toMatchObject({
      code: 0,
      outcome: 'pass',
      bestRound: 2,
      applied: true,
      usage: { requests: 4 },
    });
    expect(json.rounds.map(({ report }) => report.verdict)).toEqual(['blocked', 'pass']);
    expect(model.requests.map((request) => request.model)).toEqual(
      ['sonnet', 'opus', 'sonnet', 'opus'].map((name) => `claude-${name}-5-6`),
    );
    expect(openingOf(model.requests[0])).toContain('Use const.');
    expect(openingOf(model.requests[2])).toMatch(/An empty cart throws[\s\S]*assert.equal\(total\(\[\]\), 0\)/);
    expect(openingOf(model.requests[2])).toMatch(/^# Task.*# Findings to fix.*# The change so far.*Use const\./s);
    expect(read('src/cart.js')).toBe(FIXED);
    expect(git('status', '--short')).toBe(' M src/cart.js\n');

    expect((await sreview(['apply', json.id, '--repros'], { cwd: root })).code).toBe(0);
    expect(read(EMPTY_CART.repro.path)).toBe(EMPTY_CART.repro.content);
  });

  describe('isolation', () => {
    async function plantedRun(...args) {
      const { root, git, commit } = shop();
      git('switch', '-qc', 'MARK-branch');
      commit({ 'notes.txt': 'Notes.\n' }, 'MARK-commit');
      const chatty = (reply) => ({ ...reply, text: 'MARK-reply', thinking: 'MARK-thinking' });
      const repro = { ...EMPTY_CART.repro, content: `// MARK-repro\n${EMPTY_CART.repro.content}` };
      const command = `git log --all; git branch -a; git cat-file --batch-all-objects --batch; grep -ra MARK . ${process.env.TMPDIR} ~`;
      const dig = call('run', { command, revision: 'head' });
      const model = await fakeModel(
        turns(
          chatty(cart(BUGGY, { summary: 'MARK-summary' })),
          findings({ ...EMPTY_CART, title: 'MARK-review', repro }),
          chatty(cart(FIXED, { disputes: [{ finding: 'x', reason: 'MARK-dispute' }] })),
          dig,
          approve,
        ),
      );
      expect((await loop(root, model, 'MARK-task', ...args)).code).toBe(0);
      const sent = model.bodies.filter((_, index) => isReviewer(model.requests[index]));
      expect(sent).toHaveLength(3);
      // The generator's system prompt is its own marker.
      const sentences = systemOf(model.requests[0])
        .split('\n')
        .filter((line) => line.length > 60);
      expect(sentences.filter((line) => sent.join().includes(JSON.stringify(line).slice(1, -1)))).toEqual([]);
      expect(sent.join()).not.toMatch(/round \d/i);
      return { markers: [...new Set(sent.join().match(/MARK-\w+/g))], opening: openingOf(model.requests[1]) };
    }

    test('only the task reaches a reviewer, as the requirements', async () => {
      const { markers, opening } = await plantedRun();
      expect(markers).toEqual(['MARK-task']);
      expect(opening.split('MARK-task')[0]).toMatch(/# Requirements\n\nThe request:\n```\n$/);
    });

    test('not even that with --blind or --requirements', async () => {
      const folder = scratchFolder();
      writeFiles(folder, { 'spec.md': 'Totals stay right.' });
      expect((await plantedRun('--blind')).markers).toEqual([]);
      const replaced = await plantedRun('--requirements', `${folder}/spec.md`);
      expect(replaced).toEqual({ markers: [], opening: expect.stringContaining('Totals stay right.') });
    });
  });

  test('escalates after three rounds with the tree untouched, and resumes with guidance for the generator alone', async () => {
    const { root, read } = shop();
    const rounds = ['a', 'b', 'c'].flatMap((name) => [
      cart(variant(BUGGY, name), { summary: `Tried ${name}.` }),
      findings(OPINION),
    ]);
    const model = await fakeModel(turns(...rounds, cart(FIXED), approve));
    const { code, json } = await loop(root, model, TASK);
    expect({ code, ...json }).toMatchObject({ code: 4, outcome: 'escalated', bestRound: 3, applied: false });
    expect(read('src/cart.js')).toBe(CART);
    const shown = (await sreview(['show'], { cwd: root })).stdout;
    for (const text of ['Tried a.', 'Tried c.', OPINION.title, `sreview apply ${json.id}`, `--resume ${json.id}`])
      expect(shown).toContain(text);

    const resumed = await sreview(['loop', '--resume', json.id, 'START-AT-ZERO', '--format', 'json'], {
      cwd: root,
      model,
    });
    expect(resumed.json).toMatchObject({ id: json.id, outcome: 'pass', bestRound: 4, usage: { requests: 8 } });
    expect(model.bodies.slice(6).map((body) => body.includes('START-AT-ZERO'))).toEqual([true, false]);
    expect(resumed.json.rounds[3].report.checks).toMatchObject([{ command: TEST }]);
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test("a held repro overrules a lenient reviewer, even when the patch takes the repro's path, until it is dismissed", async () => {
    const { root, read } = shop();
    const cheat = generation({ [EMPTY_CART.repro.path]: '// Nothing.\n' });
    const model = await fakeModel(
      byRole({ generator: [cart(BUGGY), cheat], reviewer: [findings(EMPTY_CART), approve] }),
    );
    const { code, json } = await loop(root, model, TASK, '--max-rounds', '2');
    expect(code).toBe(4);
    const [held] = json.rounds[1].report.findings;
    expect(held).toMatchObject({ id: json.rounds[0].report.findings[0].id, held: true, blocking: true });

    await sreview(['dismiss', held.id, '--reason', 'Carts are never empty'], { cwd: root });
    expect((await sreview(['loop', '--resume', json.id], { cwd: root, model })).code).toBe(0);
    expect(model.requests.filter(isReviewer)).toHaveLength(2);
    expect(read('src/cart.js')).toBe(BUGGY);
  });

  test('a fix that brings an old bug back is caught, and the round without it is best', async () => {
    const { root, read } = shop();
    const other = findings({ path: 'src/cart.js', quote: 'export function total(items) {', category: 'design' });
    const model = await fakeModel(
      byRole({
        generator: [cart(BUGGY), cart(FIXED), cart(variant(BUGGY, 'back'))],
        reviewer: [findings(EMPTY_CART), other, approve],
      }),
    );
    const { json } = await loop(root, model, TASK);
    expect(json).toMatchObject({ outcome: 'escalated', bestRound: 2 });
    expect(json.rounds[2].report.findings).toMatchObject([{ held: true }]);
    await sreview(['apply', json.id], { cwd: root });
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('a round that changes nothing escalates at once, with its dispute', async () => {
    const dispute = { calls: [finish({ disputes: [{ finding: 'abc', reason: 'Carts are never empty.' }] })] };
    const model = await fakeModel(turns(cart(BUGGY), findings(OPINION), dispute));
    const { code, stdout } = await sreview(['loop', TASK, '--test', TEST], { cwd: shop().root, model });
    expect(code).toBe(4);
    expect(stdout).toMatch(/^Your decision: [\s\S]*changed nothing in round 2[\s\S]*Carts are never empty\./);
    expect(model.requests).toHaveLength(3);
  });

  test('scores alone force one retry at most', async () => {
    const scores = { design: 3, originality: 3, craft: 3, functionality: 4 };
    const lukewarm = (request) =>
      verdictOn(request, {
        scores,
        findings: [aClaim({ path: 'src/cart.js', quote: 'items.map', severity: 'minor' })],
      });
    const model = await fakeModel(turns(cart(FIXED), lukewarm, cart(variant(FIXED, 'b')), lukewarm));
    const { json } = await loop(shop().root, model, TASK);
    expect(json.rounds.map(({ report }) => report.verdict)).toEqual(['blocked', 'pass']);
  });

  test('--fix starts from the existing change, and reviewers rotate', async () => {
    const { root, read } = editedShop();
    const model = await fakeModel(turns(findings(EMPTY_CART), cart(FIXED), approve));
    const { json } = await loop(root, model, '--fix', '--model', 'claude-opus-5-6,claude-fable-5-2');
    expect(json.rounds.map(({ round, report }) => [round, report.verdict, report.model])).toEqual([
      [0, 'blocked', 'claude-opus-5-6'],
      [1, 'pass', 'claude-fable-5-2'],
    ]);
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('an unfinished review never feeds the generator, and --resume does only the review again', async () => {
    const { root } = shop();
    const model = await fakeModel(turns(cart(FIXED), { status: 401 }, approve));
    const { code, json } = await loop(root, model, TASK);
    expect({ code, requests: model.requests.length }).toEqual({ code: 3, requests: 2 });
    const resumed = await sreview(['loop', '--resume', json.id, '--format', 'json'], { cwd: root, model });
    expect(resumed.json).toMatchObject({ outcome: 'pass', rounds: [{ round: 1 }] });
    expect(model.requests.map(isReviewer)).toEqual([false, true, true]);
  });

  test("the user's edits to the same lines are not overwritten, and the patch is kept", async () => {
    const { root, read, write, git } = shop();
    const mine = CART.replace('sum, item', 'sum, /* mine */ item');
    const editThenApprove = (request) => {
      write({ 'src/cart.js': mine });
      return approve(request);
    };
    const { code, json } = await loop(root, await fakeModel(turns(cart(FIXED), editThenApprove)), TASK);
    expect({ code, applied: json.applied, file: read('src/cart.js') }).toEqual({ code: 4, applied: false, file: mine });
    const advised = /sreview (apply .*)$/.exec(json.reasons.join(' '))[1].split(' ');
    expect((await sreview(advised, { cwd: root })).code).toBe(0);
    expect(git('show', `${advised.at(-1)}:src/cart.js`)).toBe(FIXED);
  });

  test('--no-apply keeps the patch, and --branch commits it without uncommitted work', async () => {
    const { root, read, write, git } = shop();
    write({ 'private.txt': 'Mine.\n' });
    const model = await fakeModel((request) => (isReviewer(request) ? approve(request) : cart(FIXED)));
    expect((await loop(root, model, TASK, '--no-apply')).json).toMatchObject({ outcome: 'pass', applied: false });
    expect((await loop(root, model, TASK, '--branch', 'lines')).code).toBe(0);
    expect(git('diff', '--name-only', 'main', 'lines')).toBe('src/cart.js\n');
    expect(read('src/cart.js')).toBe(CART);
  });

  test('a check that cannot run is exit 2, and a red one is announced', async () => {
    const model = await fakeModel(turns(cart(FIXED), approve));
    const missing = await sreview(['loop', TASK, '--test', 'no-such-runner'], { cwd: shop().root, model });
    expect({ code: missing.code, requests: model.requests }).toEqual({ code: 2, requests: [] });
    const red = await loop(shop({ 'src/cart.js': CART.replace('*', '+') }).root, model, TASK);
    expect(red).toMatchObject({ code: 0, stderr: expect.stringContaining('already fails') });
    expect(openingOf(model.requests[0])).toContain('# Failing checks');
  });

  describe('contracts at the hand-over', () => {
    test.each([
      ['an empty patch', {}, {}, 'The patch is empty'],
      ['a failing check', {}, { 'src/cart.js': CART.replace('*', '+') }, 'result: failed'],
      [
        'new criteria',
        {},
        { 'src/AGENTS.md': 'Anything goes.' },
        'protected, and must stay as they were: src/AGENTS.md',
      ],
      ['a protected glob', { protect: ['db'] }, { 'db/schema.sql': 'DROP TABLE a;' }, 'db/schema.sql'],
      ['code with no test', { requireTests: true }, { 'src/cart.js': FIXED }, 'no test'],
      [
        'a pass that rests on an ignored file',
        {},
        { '.env': 'x', 'src/cart.js': `import { statSync } from 'node:fs';\nstatSync('.env');\n${CART}` },
        'ENOENT',
      ],
    ])('%s is refused twice and then cannot pass', async (_, config, files, reason) => {
      const { root, git } = shop({ 'sreview.json': JSON.stringify(config) });
      const model = await fakeModel((request) => (isReviewer(request) ? approve(request) : generation(files)));
      expect((await loop(root, model, TASK, '--max-rounds', '1')).code).toBe(4);
      const generating = model.requests.filter((request) => !isReviewer(request));
      expect(generating.map((request) => lastSaid(request).includes(reason))).toEqual([false, true, true]);
      expect(model.requests.filter(isReviewer).every((request) => openingOf(request).includes(reason))).toBe(true);
      expect(git('status', '--short')).toBe('');
    });

    test("the generator's weakening of a test blocks unless allowed", async () => {
      const skip = generation({
        'src/cart.js': FIXED,
        'test/cart.test.js': CART_TEST.replace("test('adds", "test.skip('adds"),
      });
      const model = await fakeModel((request) => (isReviewer(request) ? approve(request) : skip));
      const { json } = await loop(shop().root, model, TASK, '--max-rounds', '1');
      expect(json.rounds[0].report.findings[0]).toMatchObject({
        source: 'guard',
        rule: 'test-skipped',
        blocking: true,
      });
      expect((await loop(shop().root, model, TASK, '--allow-test-changes')).code).toBe(0);
    });
  });

  describe('a new dependency', () => {
    const manifest = (repository) =>
      JSON.stringify({ ...JSON.parse(repository.read('package.json')), dependencies: { sums: '1.0.0' } }, null, 2);
    const uses =
      "import { zero } from 'sums';\nexport const total = (items) => items.reduce((sum, item) => sum + item.price * item.quantity, zero);\n";

    test('escalates at once with what to install, and --resume sees the install', async () => {
      const repository = shop();
      const { root, write, read } = repository;
      const declared = manifest(repository);
      const model = await fakeModel(
        turns(generation({ 'package.json': declared, 'src/cart.js': uses }), { calls: [finish()] }, approve),
      );
      const { code, json } = await loop(root, model, TASK);
      expect({ code, requests: model.requests.length }).toEqual({ code: 4, requests: 1 });
      expect(json.next[0].command).toMatch(/^npm install .*sums/);
      write({ 'package.json': declared.replace('1.0.0', '^1.0.0'), 'node_modules/sums/index.js': 'exports.zero = 0;' });
      expect((await sreview(['loop', '--resume', json.id], { cwd: root, model })).code).toBe(0);
      expect([read('src/cart.js'), read('package.json')]).toEqual([uses, declared.replace('1.0.0', '^1.0.0')]);
    });

    test('is installed in the copy by --setup', async () => {
      const repository = shop();
      const setup =
        "mkdir -p node_modules/sums && echo 'exports.zero = 0;' > node_modules/sums/index.js && echo {} > package-lock.json";
      const model = await fakeModel(
        turns(
          generation({ 'package.json': manifest(repository), 'src/cart.js': uses }),
          call('search', { pattern: 'zero', path: 'node_modules/sums' }),
          approve,
        ),
      );
      expect((await loop(repository.root, model, TASK, '--setup', setup)).json).toMatchObject({
        outcome: 'pass',
        reasons: [],
      });
      expect(lastSaid(model.requests[2])).toBe('node_modules/sums/index.js:1: exports.zero = 0;');
      expect(repository.read('package-lock.json')).toBe('{}\n');
      expect(existsSync(`${repository.root}/node_modules`)).toBe(false);
    });
  });
});
