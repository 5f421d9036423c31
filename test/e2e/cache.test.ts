import { readdirSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { linesOf, REVIEW_AS_JSON, withNewFiles } from '../support/changes.ts';
import { fakeModel, sreview, startSreview } from '../support/cli.ts';
import { approve, call, findings } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, editedShop } from '../support/shop.ts';

const OPINION = { ...EMPTY_CART, repro: null };

/** Gives a function that reviews, and says how many requests that took. */
const reviewer =
  (root, model) =>
  async (...args) => {
    const before = model.requests.length;
    const { code, json } = await sreview([...REVIEW_AS_JSON, ...args], { cwd: root, model });
    return { code, json, paid: model.requests.length - before };
  };

test('a rerun is free and the same, until something that shaped it changes', async () => {
  const { root, write } = editedShop();
  const review = reviewer(root, await fakeModel(findings(OPINION)));
  const output = (text) => {
    const folder = scratchFolder();
    writeFiles(folder, { 'out.txt': text });
    return ['--test-output', join(folder, 'out.txt')];
  };
  const first = await review(...output('1 passed in 0.31s'));
  const again = await review(...output('1 passed in 2.07s'));
  expect(again).toMatchObject({ code: 1, paid: 0, json: { findings: first.json.findings, usage: { costUsd: 0 } } });
  expect((await review(...output('1 failed in 0.31s'))).paid).toBe(1);
  expect((await review(...output('1 passed in 0.31s'), '--effort', 'low')).paid).toBe(1);
  write({ '.git/info/exclude': 'REVIEW.md\n', 'REVIEW.md': 'Be strict.\n' });
  expect((await review(...output('1 passed in 0.31s'))).paid).toBe(1);
});

test('a change to what the reviewer looked at is a miss, and a change to anything else is not', async () => {
  const { root, git, write } = editedShop(BUGGY, { 'a.txt': 'one\n', 'b.txt': 'one\n' });
  const look = (request) => (request.messages.length === 1 ? call('read_file', { path: 'a.txt' }) : approve(request));
  const review = reviewer(root, await fakeModel(look));
  await review();
  for (const [path, paid] of [
    ['b.txt', 0],
    ['a.txt', 2],
  ]) {
    write({ [path]: 'two\n' });
    git('commit', '-qm', 'Edit', path);
    expect((await review()).paid).toBe(paid);
  }
});

test('an upgrade of a dependency that the reviewer read is a miss', async () => {
  const { root, write } = editedShop();
  const path = 'node_modules/lib/index.js';
  write({ [path]: 'version(1);\n' });
  const model = await fakeModel((request) =>
    request.messages.length === 1 ? call('read_file', { path }) : approve(request),
  );
  const review = reviewer(root, model);
  await review();
  expect(model.bodies[1]).toContain('version(1)');
  expect((await review()).paid).toBe(0);
  write({ [path]: 'version(2);\n' });
  expect((await review()).paid).toBe(2);
});

test('a rerun pays only for the part that failed, was edited or was damaged', async () => {
  const { root, write } = withNewFiles(3, 700);
  const review = reviewer(
    root,
    await fakeModel((request, index) => (index === 1 ? { stopReason: 'refusal' } : approve(request))),
  );
  expect(await review()).toMatchObject({ code: 3, paid: 3 });
  expect(await review()).toMatchObject({ code: 0, paid: 1 });
  const folder = join(root, '.git/sreview/cache/reviews-v1');
  truncateSync(
    join(
      folder,
      readdirSync(folder).find((name) => !name.startsWith('last-')),
    ),
    100,
  );
  expect(await review()).toMatchObject({ code: 0, paid: 1 });
  write({ 'src/f1.js': linesOf('f1', 705) });
  expect(await review()).toMatchObject({ code: 0, paid: 1 });
});

test('a finished part outlives a kill', async () => {
  const { root } = withNewFiles(2, 700);
  const model = await fakeModel((request, index) => {
    if (index === 1) child.kill('SIGKILL');
    return index === 1 ? { fault: 'silence' } : approve(request);
  });
  const { child, done } = startSreview(['review', '--concurrency', '1'], { cwd: root, model });
  await done;
  expect(await reviewer(root, model)()).toMatchObject({ code: 0, paid: 1 });
});

test('two runs at once both finish, and leave a whole cache', async () => {
  const review = reviewer(withNewFiles(3, 700).root, await fakeModel(approve));
  expect(await Promise.all([review(), review()])).toMatchObject([{ code: 0 }, { code: 0 }]);
  expect(await review()).toMatchObject({ code: 0, paid: 0 });
});

test('a part that was too long is not sent again', async () => {
  const tooLong = { status: 400, message: 'prompt is too long: 9 tokens > 8 maximum' };
  const model = await fakeModel((request, index) => (index === 0 ? tooLong : approve(request)));
  const review = reviewer(withNewFiles(2, 100).root, model);
  expect(await review()).toMatchObject({ code: 0, paid: 3 });
  expect(await review()).toMatchObject({ code: 0, paid: 0 });
});
