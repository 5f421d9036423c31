import { expect, test } from 'vitest';
import { table } from '../../src/cli/io/table.ts';

test('columns line up by the width that text takes in a terminal', () => {
  expect(
    table([
      ['日本語', 'a'],
      ['e\u0301', 'b'],
      ['', ''],
    ]),
  ).toBe('日本語  a\ne\u0301       b\n');
});

test('it takes more rows than a call can take arguments', () => {
  expect(table(Array(150_000).fill(['a', 'b']))).toHaveLength(150_000 * 5 - 1);
});
