import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { selectedFiles } from '../../src/change/change.ts';
import { selectPaths } from '../../src/change/select.ts';
import { takeChange } from '../../src/change/sources.ts';
import { UsageError } from '../../src/core/errors.ts';
import { findRepository } from '../../src/git/repository.ts';
import { openTrees } from '../../src/git/trees.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { toolsFor } from '../tools/support.ts';

const ADDED = [
  'app/(shop)/e.tsx',
  'app/[id].tsx',
  'app/i.tsx',
  'src/a.ts',
  'src/deep/b.ts',
  'src/deep/.c.js',
  'src2/d.ts',
  'my notes.md',
];
const { root, git, commit } = makeRepository({ 'old/name.js': 'one\ntwo\n', 'gone/x.js': 'x\n', 'same.js': '' });
const moved = { 'old/name.js': null, 'new/name.js': 'one\ntwo\n', 'gone/x.js': null };
commit({ ...Object.fromEntries(ADDED.map((path) => [path, `${path}\n`])), ...moved });

const origins = {};
for (const folder of ['', 'src']) {
  const repository = await findRepository(join(root, folder), process.env);
  const project = { repository, trees: await openTrees(repository, scratchFolder()) };
  origins[folder] = { cwd: join(repository.root, folder), project };
}
const change = await takeChange({ kind: 'range', range: 'HEAD' }, origins[''].project);

const tools = await toolsFor(root);

const selected = async (folder, paths) =>
  selectedFiles(await selectPaths(change, paths, origins[folder], true)).map(({ path }) => path);

test.each([
  ['', ['src']],
  ['', ['./src/', 'my notes.md']],
  ['', ['*.ts']],
  ['', ['src/*.js', 'gone']],
  ['', ['.', ':!src/deep', ':^app']],
  ['', [':(exclude)*.ts']],
  ['src', ['.']],
  ['src', ['*.ts']],
  ['src', ['..']],
  ['src', ['../src2', ':/app', 'deep/../a.ts']],
  ['src', [':!deep']],
])('from "%s", %j selects what git does', async (folder, paths) => {
  const byGit = git('-C', folder, 'diff', '--name-only', '-z', 'HEAD^', 'HEAD', '--', ...paths);
  expect(await selected(folder, paths)).toEqual(byGit.split('\0').slice(0, -1));
});

test('a renamed file goes by either name, a name is literal first, and an absolute path may pass a link', async () => {
  const link = join(scratchFolder(), 'link');
  symlinkSync(root, link);
  expect(await selected('', ['old'])).toEqual(['new/name.js']);
  expect(await selected('', ['new/name.js'])).toEqual(['new/name.js']);
  expect(await selected('', ['app/[id].tsx'])).toEqual(['app/[id].tsx']);
  expect(await selected('src', [join(link, 'src2')])).toEqual(['src2/d.ts']);
  await expect(selected('src', ['../..'])).rejects.toThrow(/outside/);
});

test.each([
  ['{src2,new}', ['new/name.js', 'src2/d.ts']],
  ['src/d*', ['src/deep/.c.js', 'src/deep/b.ts']],
  ['src2/*.(ts|js)', ['src2/d.ts']],
  ['*/(shop)/*.tsx', ['app/(shop)/e.tsx']],
])('%s is taken as the tools take it', async (glob, files) => {
  expect((await tools.list(glob)).split('\n')).toEqual(files);
  expect(await selected('', [glob])).toEqual(files);
});

test('paths that cover every file leave the review whole, and an unchanged one is noted', async () => {
  const whole = await selectPaths(change, ['.', 'same.js'], origins['']);
  expect([whole.selection, whole.notes]).toEqual([undefined, ['No changed file matches same.js.']]);
});

test('any text selects files or is a UsageError', async () => {
  const text = fc.string({ unit: fc.constantFrom(...'/.:!^*?[]{}()|\\ -', 'src', '..', '\0', '\n'), maxLength: 8 });
  const property = fc.asyncProperty(text, async (path) => {
    const result = await selectPaths(change, [path], origins.src).then(selectedFiles, (error) => error);
    return result instanceof UsageError || (Array.isArray(result) && result.length > 0);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
