import fc from 'fast-check';
import { expect, test } from 'vitest';
import { outlineOf } from '../../src/change/outline.ts';
import { parseDiff } from '../../src/change/parse.ts';
import { bearsOnSkipping, reviewedAmong, skipReasons } from '../../src/change/skip.ts';
import { section } from './support.ts';

const text = fc.constantFrom('const a = 1;', '// @generated', '// A comment', '', 'a();b();'.repeat(40));
const line = fc.tuple(fc.constantFrom('+', '-', ' '), text).map((parts) => parts.join(''));
const file = fc.record({
  name: fc.constantFrom('a.ts', 'a.js', 'a.min.js', 'yarn.lock', 'node_modules/a.js'),
  start: fc.constantFrom(1, 5, 50),
  lines: fc.array(line, { maxLength: 40, size: 'max' }),
});

test('an outline has the same counts, and takes no skipped file for a reviewed one', async () => {
  const property = fc.asyncProperty(fc.array(file, { minLength: 1 }), text, async (files, before) => {
    const sections = files.map(({ name, start, lines }, at) => section(`${at}/${name}`, [...lines, '+'], { start }));
    const diff = Buffer.from(sections.join(''));
    const [whole, outline] = [parseDiff(diff).files, parseDiff(diff, bearsOnSkipping).files];
    const withoutLines = (all) => all.map((each) => ({ ...each, hunks: [] }));
    expect(withoutLines(outline)).toEqual(withoutLines(whole));
    const options = { ignore: [], readBefore: async () => Buffer.from(before) };
    const skipped = await skipReasons(whole, options);
    expect((await reviewedAmong(outline, options)).filter(({ path }) => skipped.has(path))).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 200 });
});

test('a large diff is outlined file for file, unless it has a fault', () => {
  const added = Array(500).fill(`+${'x'.repeat(99)}`);
  const paths = Array.from({ length: 90 }, (_, at) => `${at}.ts`);
  const diff = paths.map((path) => section(path, added)).join('');
  const outline = (text) => outlineOf(Buffer.from(text), { mayOutline: true });
  expect(outline(diff).files).toMatchObject(paths.map((path) => ({ path, added: 500 })));
  expect(outline(diff.slice(0, -200))).toBeNull();
  expect(outline(diff + section('0.ts', added))).toBeNull();
});
