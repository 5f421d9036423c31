import { expect, test } from 'vitest';
import { unrunTests } from '../../src/checks/commands/unrun-tests.ts';
import { filesOf } from './files.ts';

const files = filesOf({
  'a.test.js': "test('half ' + n); test('parses ' + Date.now()); test('half of 0'); describe(row, () => test('works'))",
  'a_test.go': 't.Run("no rows", f); t.Run(row.name, f)',
});
const js = (name, status = 'passed') => ({
  name: `a.test.js > ${name}`,
  title: name.split(' > ').at(-1),
  file: 'a.test.js',
  status,
});
const py = (title) => ({ name: `test_a.py::${title}`, title, file: 'test_a.py', status: 'passed' });
const go = (title) => ({ name: `shop > ${title}`, title, status: 'passed' });

test.each([
  ['a row is removed', js('half 6'), [js('half 4')], false],
  ['a title holds the time', js('parses 1'), [js('parses 2')], false],
  ['a row that named a suite is removed', js('b > works'), [js('a > works')], false],
  ['a pytest parameter is removed', py('test_half[6]'), [py('test_half[4]')], false],
  ["a Go table's row is removed", go('TestHalf/six'), [go('TestHalf/four')], false],
  ['no row runs', js('half 6'), [js('parses 1'), js('half of 0')], true],
  ['a row is skipped', js('half 6'), [js('half 4'), js('half 6', 'skipped')], true],
  ['a row is skipped under a new name', js('parses 1'), [js('parses 2'), js('parses 3', 'skipped')], true],
  ['a written test is hidden', js('half of 0'), [js('half 4')], true],
  ['a pytest function is hidden', py('test_half[6]'), [py('test_other[6]')], true],
  ['a written Go subtest is hidden', go('TestHalf/no_rows'), [go('TestHalf/four')], true],
])('in a file that did not change, %s', async (_, gone, after, isMissed) => {
  const unrun = await unrunTests([gone], after, { paths: [], base: files, head: files });
  expect(unrun).toEqual(isMissed ? [gone] : []);
});

test.each([
  ['node --test --test-skip-pattern=6', js('half 6'), js('half 4')],
  ['go test -skip TestHalf/six ./...', go('TestHalf/six'), go('TestHalf/four')],
  ['pytest -n 2 -k "not 6"', py('test_half[6]'), py('test_half[4]')],
])('a row is not taken for removed when the change adds `%s`', async (command, gone, kept) => {
  const head = filesOf({ 'a.test.js': "test('half ' + n)", Makefile: command });
  const unrunSince = (base) => unrunTests([gone, kept], [kept], { paths: ['Makefile'], base, head });
  expect([await unrunSince(files), await unrunSince(head)]).toEqual([[gone], []]);
});
