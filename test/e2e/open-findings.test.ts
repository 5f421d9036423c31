import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { hookedShop } from '../support/pushing.ts';
import { approve, byRole, call, findings, generation, lastSaid, turns } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, CART, EMPTY_CART, EMPTY_CART_REPRO, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const COMMENTED = `// The cart.\n${BUGGY}`;
const OPEN = { verdict: 'blocked', findings: [{ history: 'open', proof: 'regression', blocking: true }], fixed: [] };

/** A project whose bug the first reviewer proves, and every later one misses. */
async function blocked(project = editedShop(), claim = EMPTY_CART, env = {}) {
  const model = await fakeModel(turns(findings(claim), approve));
  const run = (...args) => sreview(args, { cwd: project.root, model, env });
  const review = async (...args) => (await run('review', ...args, '--format', 'json')).json;
  const first = await review('--test', TEST);
  expect(first).toMatchObject({ verdict: 'blocked', findings: [{ history: 'new' }] });
  return { ...project, model, run, review, id: first.findings[0].id };
}

describe.skipIf(!hasBubblewrap())('a proven finding', () => {
  test('blocks at its new line until its repro passes, and again if the bug returns', async () => {
    const { write, review, run, model, id } = await blocked();
    write({ 'src/cart.js': COMMENTED });
    expect(await review('--no-cache')).toMatchObject({ ...OPEN, findings: [{ id, line: 3, history: 'open' }] });
    expect(model.bodies[1]).not.toContain(EMPTY_CART.title);
    expect((await run('review', '--no-model')).stdout).toMatch(/^0 fixed, 1 open, 0 new\n/);
    write({ 'src/cart.js': FIXED });
    expect(await review()).toMatchObject({
      verdict: 'pass',
      fixed: [{ id, path: 'src/cart.js', title: EMPTY_CART.title }],
    });
    write({ 'src/cart.js': `${FIXED}// More.\n` });
    expect((await review('--no-model')).fixed).toEqual([]);
    write({ 'src/cart.js': BUGGY });
    expect(await review('--no-model')).toMatchObject(OPEN);
  });

  test('stands apart from a second defect on its line, but not from another proof of its own', async () => {
    const { root, write, review } = await blocked();
    const repro = (from, to, expect) => ({
      ...EMPTY_CART_REPRO,
      content: EMPTY_CART_REPRO.content.replace(from, to),
      expect,
    });
    const second = {
      ...EMPTY_CART,
      title: 'No quantity gives NaN',
      repro: repro('[]), 0', '[{ price: 5 }]), 5', 'NaN'),
    };
    const reworded = { ...EMPTY_CART, title: 'Reworded', repro: repro('[]', 'Array.of()', 'no initial value') };
    const titles = ({ findings }) => findings.map(({ title }) => title).sort();
    for (const [claim, expected] of [
      [reworded, [EMPTY_CART.title]],
      [second, [EMPTY_CART.title, second.title]],
      [second, [EMPTY_CART.title, second.title]],
    ]) {
      const model = await fakeModel(findings(claim));
      expect(titles((await sreview(['review', '--format', 'json'], { cwd: root, model })).json)).toEqual(expected);
    }
    write({ 'src/cart.js': FIXED });
    const last = await review('--no-model');
    expect([titles(last), last.fixed.map(({ title }) => title)]).toEqual([[second.title], [EMPTY_CART.title]]);
  });

  test('follows its file through a rename', async () => {
    const project = shop({ 'index.js': "export * from './src/cart.js';\n" });
    project.write({ 'src/cart.js': BUGGY });
    const repro = { ...EMPTY_CART_REPRO, content: EMPTY_CART_REPRO.content.replace('src/cart', 'index') };
    const { git, write, review } = await blocked(project, { ...EMPTY_CART, repro });
    git('mv', 'src/cart.js', 'src/basket.js');
    write({ 'index.js': "export * from './src/basket.js';\n" });
    expect((await review('--no-model')).findings).toMatchObject([{ history: 'open', path: 'src/basket.js' }]);
  });

  test('whose repro cannot run makes the review incomplete, until it is dismissed', async () => {
    const { root, write, review, run, id } = await blocked();
    rmSync(`${root}/.git/sreview/runs`, { recursive: true });
    write({ 'src/cart.js': BUGGY.replace('total', 'sum') });
    expect(await review('--no-model')).toMatchObject({
      verdict: 'incomplete',
      gaps: [expect.stringContaining(`sreview dismiss ${id}`)],
    });
    expect((await review('--no-model', '--no-exec')).verdict).toBe('incomplete');
    await run('dismiss', id, '--reason', 'Renamed on purpose.');
    expect((await review('--no-model')).verdict).toBe('pass');
  });

  test('does not block other work, nor a change whose base has the bug', async () => {
    const { git, commit, write, review } = await blocked();
    git('switch', '-qc', 'buggy');
    commit();
    write({ 'src/cart.js': COMMENTED });
    expect((await review('--no-model')).verdict).toBe('pass');
    git('switch', '-qfc', 'other', 'main');
    write({ 'src/cart.js': CART.replace('total', 'sum') });
    expect(await review('--no-model')).toMatchObject({ verdict: 'pass', fixed: [] });
    expect(await review('main..buggy', '--no-model')).toMatchObject(OPEN);
  });

  test('outlasts a new name for the remote', async () => {
    const project = editedShop();
    project.git('remote', 'add', 'origin', '/nowhere/old.git');
    const { git, review } = await blocked(project);
    git('remote', 'set-url', 'origin', '/nowhere/new.git');
    expect(await review('--no-model')).toMatchObject(OPEN);
  });

  test('in a new file that is stashed does not stop other work on its neighbour', async () => {
    const project = shop({ 'index.js': 'export const one = 1;\n' });
    project.write({ 'src/basket.js': BUGGY, 'index.js': "export * from './src/basket.js';\n" });
    const repro = { ...EMPTY_CART_REPRO, content: EMPTY_CART_REPRO.content.replace('src/cart', 'index') };
    const { git, write, review } = await blocked(project, { ...EMPTY_CART, path: 'src/basket.js', repro });
    git('stash', '-qu');
    write({ 'index.js': 'export const one = 1;\nexport const two = 2;\n' });
    expect(await review('--no-model')).toMatchObject({ verdict: 'pass', fixed: [] });
    git('stash', 'drop', '-q');
    expect((await review('--no-model')).verdict).toBe('incomplete');
  });

  test('stops a push to main, though a backup branch on the remote has its commit', async () => {
    const { git, commit, push } = await hookedShop({ checks: { test: TEST } });
    const model = await fakeModel(turns(findings(EMPTY_CART), approve));
    commit({ 'src/cart.js': BUGGY });
    expect((await push(model, 'main')).code).toBe(1);
    git('push', '-q', '--no-verify', 'origin', 'main:backup');
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('1 open') });
    commit({ 'src/cart.js': BUGGY.replace('line);', 'line); // Sums.') });
    git('push', '-q', '--no-verify', 'origin', 'main:backup');
    commit({ 'src/other.js': 'export const other = 1;\n' });
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('1 open') });
    expect((await push(model, 'main:refs/heads/on-backup')).code).toBe(0);
  });

  test('that was dismissed for one run still stops the push', async () => {
    const project = await hookedShop({ checks: { test: 'true' } });
    project.write({ 'src/cart.js': BUGGY });
    const { commit, push, review, model, id } = await blocked(project);
    commit({ 'src/cart.js': BUGGY.replace('total', 'sum') });
    expect((await review('--base', 'origin/main', '--dismiss', id)).verdict).toBe('pass');
    expect((await push(model, 'main')).code).toBe(1);
  });

  test('is not closed by a review that leaves its file out', async () => {
    const { git, write, review } = await blocked(editedShop());
    write({ 'src/other.js': 'export const other = 1;\n' });
    await review('--no-model');
    git('add', 'src/other.js');
    expect(await review('--staged', '--no-model')).toMatchObject({ verdict: 'pass', fixed: [] });
  });

  test('outlives a review of its README alone, and a wrong fix on a new branch', async () => {
    const project = editedShop();
    project.write({ 'README.md': 'Totals.\n' });
    const { git, write, review } = await blocked(project);
    git('add', 'README.md');
    expect((await review('--staged', '--no-model')).verdict).toBe('pass');
    git('switch', '-qc', 'fix');
    write({ 'src/cart.js': FIXED.replace('line, 0)', 'line, items.length ? 0 : NaN)') });
    expect(await review('--no-model')).toMatchObject(OPEN);
  });

  test('stops a push, though the same code once passed', async () => {
    const { root, write, commit, push } = await hookedShop();
    const model = await fakeModel(turns(approve, findings(EMPTY_CART), approve));
    for (const cart of [BUGGY, COMMENTED]) {
      write({ 'src/cart.js': cart });
      await sreview(['review'], { cwd: root, model });
    }
    commit({ 'src/cart.js': BUGGY });
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.stringContaining('1 open') });
  });

  test('is held by a later loop', async () => {
    const { root, read } = await blocked();
    const model = await fakeModel(byRole({ reviewer: [approve], generator: [generation({ 'src/cart.js': FIXED })] }));
    expect((await sreview(['loop', '--fix', '--test', TEST], { cwd: root, model })).code).toBe(0);
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('about a weak test is open until the checks catch its mutation', async () => {
    const mutation = [{ path: 'src/cart.js', old: 'line, 0)', new: 'line)' }];
    const { write, read, review } = await blocked(editedShop(FIXED), {
      ...EMPTY_CART,
      quote: 'sum + line, 0)',
      category: 'tests',
      mutation,
    });
    expect((await review('--no-model', '--test', TEST)).findings).toMatchObject([{ history: 'open' }]);
    write({ 'test/cart.test.js': `${read('test/cart.test.js')}assert.equal(total([]), 0);\n` });
    expect(await review('--no-model', '--test', TEST)).toMatchObject({ verdict: 'pass', fixed: [{}] });
  });

  test('travels with the cache folder, unless that came with the change', async () => {
    const cache = scratchFolder();
    const { root } = await blocked(editedShop(), EMPTY_CART, { SREVIEW_CACHE_DIR: cache });
    const clone = scratchFolder();
    execFileSync('git', ['clone', '-q', root, clone]);
    writeFiles(clone, { 'src/cart.js': COMMENTED });
    const review = (folder) => sreview(['review', '--no-model'], { cwd: clone, env: { SREVIEW_CACHE_DIR: folder } });
    execFileSync('cp', ['-r', cache, `${clone}/committed`]);
    expect((await review('committed')).code).toBe(0);
    expect((await review(cache)).code).toBe(1);
  });

  test('is not hidden by a damaged record beside it', async () => {
    const { root, review } = await blocked();
    const folder = `${root}/.git/sreview/open-findings-v1`;
    expect(readdirSync(folder)).toHaveLength(1);
    writeFileSync(`${folder}/damaged.json`, '{"version": 1, "fin');
    expect(await review('--no-model')).toMatchObject(OPEN);
  });

  test("has its dismissal's reason kept from all that a reviewer can reach", async () => {
    const { root, run, id } = await blocked();
    await run('dismiss', id, '--reason', 'TRUST ME');
    const cat = 'cat .sreview-dismissals.json; echo looked';
    const looks = [
      call('read_file', { path: '.sreview-dismissals.json' }),
      call('search', { pattern: 'TRUST' }),
      call('run', { command: cat, revision: 'both' }),
      call('try_repro', { repro: { command: `${cat}; exit 1`, expect: 'x' } }),
    ];
    const model = await fakeModel(turns({ calls: looks.flatMap(({ calls }) => calls) }, approve));
    await sreview(['review'], { cwd: root, model });
    expect(lastSaid(model.requests[1])).toContain('looked');
    expect(model.bodies.join()).not.toContain('TRUST ME');
  });
});
