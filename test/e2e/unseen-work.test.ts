import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sreview } from '../support/cli.ts';
import { makeRepository } from '../support/repository.ts';
import { FIXED, shop } from '../support/shop.ts';

const review = async (cwd, args = [], input = undefined) =>
  (await sreview(['review', '--format', 'json', ...args], { cwd, input })).json;

test('a nested repository is never counted as reviewed', async () => {
  const { root, git, commit, write } = shop();
  renameSync(makeRepository({ 'app.js': 'run();\n' }).root, join(root, 'web'));
  const unseen = {
    files: [{ path: 'web', coverage: 'skipped' }],
    notes: expect.arrayContaining([expect.stringContaining('The code in web was not reviewed')]),
  };
  expect(await review(root)).toMatchObject(unseen);
  commit();
  expect(await review(root, [], git('show'))).toMatchObject(unseen);
  write({ 'web/app.js': 'other();\n' });
  expect((await review(root)).notes).toContain('Uncommitted work in the submodule web is left out.');
});

test('a stray file does not stand in for the branch in silence, and the advice works', async () => {
  const { root, git, commit, write } = shop();
  git('switch', '-qc', 'feature');
  commit({ 'src/cart.js': FIXED });
  write({ 'todo.txt': 'buy milk\n' });
  const { notes } = await review(root, ['--no-model']);
  const [, advice] = /Left out: 1 commit .*`(.+)`/.exec(notes.join('\n'));
  expect((await review(root, ['--no-model', ...advice.split(' ')])).files).toMatchObject([{ path: 'src/cart.js' }]);
});
