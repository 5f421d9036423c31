import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { codeCell, notebook } from '../support/notebooks.ts';
import { makeRepository } from '../support/repository.ts';
import { toolsFor, writeLinks } from './support.ts';

async function editor(files = {}) {
  const repository = makeRepository({
    '.gitignore': 'node_modules\n',
    'a.js': 'one\r\ntwo\r\n',
    'own/b.js': 'b\n',
    ...files,
  });
  const root = realpathSync(repository.root);
  repository.write({ 'node_modules/lib/index.js': 'lib\n' });
  writeLinks(root, { 'node_modules/own': '../own' });
  const { use, copy } = await toolsFor(root);
  const texts = (...paths) => paths.map((path) => readFileSync(join(copy, path), 'utf8'));
  return { root, repository, use, texts, edit: (input) => use('edit_file', input) };
}

const EDITS = [
  { old: 'one', new: 'one\nmore' },
  { old: 'more\ntwo', new: '2' },
  { path: 'own/b.js', old: 'b', new: 'c' },
];

test('edits are made in order, in several files', async () => {
  const { edit, texts } = await editor();
  expect(await edit({ path: 'a.js', edits: EDITS })).toBe('Done.');
  expect(texts('a.js', 'own/b.js')).toEqual(['one\r\n2\r\n', 'c\n']);
});

test('if one edit fails, none is made', async () => {
  const { edit, texts } = await editor();
  for (const last of [{ old: 'two' }, { old: '\n' }, { path: 'absent.js', old: 'x' }, { path: '../a.js', old: 'x' }])
    expect(await edit({ path: 'a.js', edits: [...EDITS, { ...last, new: '' }] })).toMatch(
      /^Edit 4 of 4 failed, so none/,
    );
  for (const input of [
    { path: 'a.js', old: 'one' },
    { edits: EDITS },
    { path: 'a.js', old: 'one', new: '', edits: EDITS },
  ])
    expect(await edit(input)).toMatch(/^Give `path`/);
  expect(texts('a.js', 'own/b.js')).toEqual(['one\r\ntwo\r\n', 'b\n']);
});

test("a notebook's cells take several edits", async () => {
  const cells = (first, second) => notebook([codeCell(first), codeCell(second)]);
  const { edit, texts } = await editor({ 'n.ipynb': cells('x = "a"\ny = 1', 'z = 2') });
  const edits = [
    { old: '"a"\ny', new: '"b"\nw = 0\ny' },
    { old: 'z = 2', new: 'z = "3"' },
  ];
  expect(await edit({ path: 'n.ipynb', edits })).toBe('Done.');
  expect(texts('n.ipynb')).toEqual([cells('x = "b"\nw = 0\ny = 1', 'z = "3"')]);
});

test("an absolute path or a workspace link changes the copy, and a dependency can't be changed", async () => {
  const { root, repository, use, edit, texts } = await editor();
  await edit({ path: `${root}/a.js`, old: 'one', new: '1' });
  await edit({ path: `file://${root}/node_modules/own/b.js`, old: 'b', new: 'c' });
  await use('write_file', { path: 'node_modules/own/new.js', content: 'new' });
  expect(texts('a.js', 'own/b.js', 'own/new.js')).toEqual(['1\r\ntwo\r\n', 'c\n', 'new']);
  expect(await edit({ path: 'node_modules/lib/index.js', old: 'lib', new: '' })).toContain('installed dependency');
  expect(repository.git('status', '--porcelain')).toBe('');
});
