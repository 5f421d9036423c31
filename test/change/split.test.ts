import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatNumbered, formatUnified } from '../../src/change/format.ts';
import { fewestParts, halve, splitChange } from '../../src/change/split.ts';
import { fileOf, linesOf, parse } from './support.ts';

const LIMITS = { lines: 1000, characters: 200_000 };
const sized = (path, length) =>
  fileOf(
    path,
    Array.from({ length }, (_, index) => `+line ${index} of_${path.replace(/\W/g, '_')}`),
  );
const paths = (parts) => parts.map((part) => part.map(({ path }) => path));
const changedLines = (part) => part.reduce((total, { added, removed }) => total + added + removed, 0);

/** Each line's text by its place, with the stretches of a cut line joined again. */
function texts(files) {
  const byPlace = {};
  for (const { path, kind, oldLine, newLine, text } of linesOf(files)) {
    const place = [path, kind, oldLine, newLine].join();
    byPlace[place] = (byPlace[place] ?? '') + text;
  }
  return byPlace;
}

const line = fc
  .tuple(
    fc.constantFrom(' ', '+', '-'),
    fc.constantFrom('x', 'some text', '😀', '\x01'),
    fc.constantFrom(1, 1, 1, 2, 300),
  )
  .map(([marker, text, times]) => marker + text.repeat(times));
const change = fc
  .array(fc.array(fc.array(line, { maxLength: 30 }), { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 6 })
  .map((files) =>
    files.map((hunks, index) => {
      const each = hunks.map((lines, hunk) =>
        fileOf(`d${index % 2}/f${index}.js`, ['+first', ...lines], { start: 1 + hunk * 95 }),
      );
      const total = (field) => each.reduce((sum, file) => sum + file[field], 0);
      return {
        ...each[0],
        hunks: each.flatMap((file) => file.hunks),
        added: total('added'),
        removed: total('removed'),
      };
    }),
  );

test('every line is in one part with its true numbers, and no part is over its limits', () => {
  const limits = fc.record({ lines: fc.integer({ min: 1, max: 40 }), characters: fc.integer({ min: 120, max: 3000 }) });
  const property = fc.property(change, limits, (files, limits) => {
    const parts = splitChange(files, limits);
    expect(texts(parts.flat())).toEqual(texts(files));
    expect(parts.length).toBeGreaterThanOrEqual(fewestParts(files, limits.lines));
    expect(splitChange(files.toReversed(), limits)).toEqual(parts);
    for (const part of parts) {
      const text = part.map(formatNumbered).join('');
      expect(text.length).toBeLessThanOrEqual(limits.characters);
      expect(text.isWellFormed()).toBe(true);
      expect(changedLines(part)).toBeLessThanOrEqual(limits.lines * 1.25);
      expect(new Set(part.map(({ path }) => path)).size).toBe(part.length);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});

test('halving ends, and loses nothing', () => {
  const smallest = (part) => halve(part)?.flatMap(smallest) ?? [part];
  const property = fc.property(change, (files) => {
    const parts = smallest(files);
    expect(texts(parts.flat())).toEqual(texts(files));
    for (const part of parts) expect(changedLines(part)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 4, numRuns: 30 });
});

test('halves are about even', () => {
  expect(paths(halve([sized('a', 90), sized('b', 30), sized('c', 30), sized('d', 30)]))).toEqual([
    ['a'],
    ['b', 'c', 'd'],
  ]);
  expect(halve([sized('a', 100)]).map(changedLines)).toEqual([50, 50]);
  expect(halve([fileOf('a', [`+${'x'.repeat(9000)}`])])).toHaveLength(2);
  expect(halve([sized('a', 1)])).toBeNull();
});

test('the pieces of a hunk have true starts', () => {
  const file = fileOf('a', [' a', '-b', '-c', '+d', '+e', '+f', '-g', ' h'], { start: 7 });
  const parts = splitChange([file], { ...LIMITS, lines: 2 });
  expect(parts).toHaveLength(3);
  expect(parts.flatMap((part) => linesOf(parse(formatUnified(part))))).toEqual(linesOf([file]));
});

test('a small change is one part, with its files that have no lines', () => {
  const files = [...parse('diff --git a/a b/a\nold mode 100644\nnew mode 100755\n'), sized('b/c', 5)];
  expect(splitChange(files, LIMITS)).toEqual([files]);
  expect(splitChange([], LIMITS)).toEqual([]);
});

test('a file stays with its tests, then with its folder', () => {
  const names = [
    'src/a/index.ts',
    'src/b/index.ts',
    'lib/tax.py',
    'test/b/index.test.ts',
    'test/a/index.test.ts',
    'tests/test_tax.py',
    'ui/x.ts',
    'ui/y.ts',
  ];
  expect(
    paths(
      splitChange(
        names.map((name) => sized(name, name.includes('test') ? 1500 : 600)),
        LIMITS,
      ),
    ),
  ).toEqual([
    ['lib/tax.py', 'tests/test_tax.py'],
    ['src/a/index.ts', 'test/a/index.test.ts'],
    ['src/b/index.ts', 'test/b/index.test.ts'],
    ['ui/x.ts', 'ui/y.ts'],
  ]);
});

test('parts are well filled, and an edit to one file seldom touches a second part', () => {
  const files = Array.from({ length: 120 }, (_, index) =>
    sized(`src/d${index % 3}/f${index}.js`, 3 + ((index * 7) % 15)),
  );
  const split = (some) => paths(splitChange(some, { ...LIMITS, lines: 100 })).map(String);
  const before = split(files);
  expect(changedLines(files) / before.length).toBeGreaterThan(75);
  const regrouped = files.map(
    (file, index) =>
      split(files.with(index, sized(file.path, file.added + 1))).filter((part) => !before.includes(part)).length,
  );
  expect(regrouped.filter((count) => count > 0).length).toBeLessThan(files.length / 5);
  expect(Math.max(...regrouped)).toBeLessThanOrEqual(3);
});

const padded = (path, lines, length) =>
  fileOf(path, [...lines, ...linesOf([sized(path, length)]).map(({ text }) => `+${text}`)]);
const partWith = (parts, path) => paths(parts).find((part) => part.includes(path));

test.each([
  ['a/use.ts', " import { x } from '../z/tax.js';", 'z/tax.ts', '+'],
  ['a/use.js', "+const x = require('../z');", 'z/index.js', '+'],
  ['a/use.ts', "+} from '@/z/tax';", 'z/tax.ts', '+'],
  ['a/use.py', ' from z.tax import x', 'z/tax.py', '+'],
  ['p/a/use.py', '+from ..z import other, tax', 'p/z/tax.py', '+'],
  ['a/use.go', ' \t"example.com/shop/z/tax"', 'z/tax/rate.go', '+'],
  ['a/use.rs', ' use crate::z::{other, tax::x};', 'z/tax.rs', '+'],
  ['a/Use.java', ' import static z.Tax.x;', 'z/Tax.java', '+'],
  ['a/use.py', '+tax.x()', 'z/tax.py', '+'],
  ['a/use.ts', '+addVat(1)', 'z/tax.ts', '+export async function addVat(x) {'],
  ['a/use.py', '+add_vat(1)', 'z/tax.py', '-def add_vat(x):'],
  ['a/use.go', '+r.AddVat(1)', 'z/tax.go', '+func (r *Rate) AddVat(x int) {'],
  ['a/use.rs', '+add_vat(1)', 'z/tax.rs', '+pub(crate) fn add_vat(x: u8) {'],
  ['a/Use.java', '+t.addVat(1);', 'z/Tax.java', '+  public List<Long> addVat(int x) {'],
])('%s with `%s` stays with %s', (user, use, used, definition) => {
  const others = [sized(user.replace(/use/i, 'near'), 600), padded(used, [definition], 600)];
  expect(partWith(splitChange([padded(user, [use], 600), ...others], LIMITS), user)).toEqual([user, used]);
  expect(partWith(splitChange([sized(user, 600), ...others], LIMITS), user)).not.toContain(used);
});

test('tests and docs weigh little, and follow the source', () => {
  const files = [sized('a.json', 5), sized('README.md', 400), sized('a.test.ts', 1500), sized('src/z.ts', 700)];
  expect(paths(splitChange(files, LIMITS))).toEqual([['src/z.ts', 'a.test.ts', 'README.md', 'a.json']]);
});

test('coupled source that fits is in one part, whatever tests come with it', () => {
  const modules = fc.array(fc.tuple(fc.integer({ min: 1, max: 24 }), fc.nat(900), fc.nat(200), fc.nat()), {
    minLength: 2,
    maxLength: 5,
  });
  const property = fc.property(modules, fc.integer({ min: 3000, max: 20_000 }), (modules, characters) => {
    const files = modules.flatMap(([source, tests, other, used], index) => {
      const target = used % Math.max(index, 1);
      return [
        padded(`d${index}/m.ts`, [` import '../d${target}/m.ts';`], source),
        padded(`d${index}/m.test.ts`, [" import './m.ts';"], tests + 1),
        sized(`d${index}/other.ts`, other + 1),
      ];
    });
    const limits = { lines: 100, characters };
    const parts = splitChange(files, limits);
    expect(partWith(parts, 'd0/m.ts').filter((path) => path.endsWith('/m.ts'))).toHaveLength(modules.length);
    expect(texts(parts.flat())).toEqual(texts(files));
    expect(splitChange(files.toReversed(), limits)).toEqual(parts);
    for (const part of parts) {
      const isTest = part.map(({ path }) => path.includes('.test.'));
      expect(isTest).toEqual(isTest.toSorted());
      expect(part.map(formatNumbered).join('').length).toBeLessThanOrEqual(characters);
      const tests = changedLines(part.filter((_, index) => isTest[index]));
      expect((changedLines(part) - tests) * 5 + tests).toBeLessThanOrEqual(625);
      expect(new Set(part.map(({ path }) => path)).size).toBe(part.length);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 30 });
});

test.each([
  ['a.test.js', ['  // Why.', "  it.each([1])('works', () => {"], 'const inTemplate = 1;', ['  });']],
  ['test_a.py', ['@mark.parametrize(', '    "a", [1]', ')', 'def test_a(a):'], '    def helper():', []],
  ['a_test.go', ['func TestA(t *testing.T) {'], '\tt.Run("a", check)', ['}']],
  ['tests/a.rs', ['#[test]', 'fn works() {'], '    fn helper() {}', ['}']],
  ['ATest.java', ['  @Test', '  void works() {'], '', ['  }']],
  ['a.ts', ['/** Why. */', 'export function work() {'], '  function helper() {}', ['}']],
])('%s is cut only between its tests or functions', (path, opening, body, closing) => {
  const property = fc.property(fc.array(fc.nat(20), { minLength: 8, maxLength: 30 }), (lengths) => {
    const lines = lengths.flatMap((length) => [...opening, ...Array(length).fill(body), ...closing, '']);
    const file = fileOf(
      path,
      lines.map((text) => `+${text}`),
    );
    const parts = splitChange([file], { ...LIMITS, lines: path === 'a.ts' ? 20 : 4 });
    expect(texts(parts.flat())).toEqual(texts([file]));
    for (const part of [...parts, ...halve([file])]) expect(linesOf(part)[0].text).toBe(opening[0]);
  });
  fc.assert(property, { seed: 4, numRuns: 20 });
});

test('two hunks of one test stay together', () => {
  const hunk = (start, heading) => ({ ...fileOf('a', Array(10).fill('+    x()'), { start }).hunks[0], heading });
  const hunks = [hunk(1, 'def test_a():'), hunk(50, 'def test_b():'), hunk(90, 'def test_b():')];
  const file = { ...fileOf('test_a.py'), hunks, added: 30, removed: 0 };
  expect(splitChange([file], { ...LIMITS, lines: 4 }).map(changedLines)).toEqual([10, 20]);
});

test('many files with one edit share a part, and many different ones do not', () => {
  const split = (edit) =>
    splitChange(
      Array.from({ length: 80 }, (_, index) => fileOf(`f${index}.js`, ['-old()', edit(index)])),
      LIMITS,
    );
  expect(split((index) => `+call(${index})`)).toHaveLength(1);
  expect(split((index) => `+call${index}()`).length).toBeGreaterThan(1);
});

test('a small file beside a full part joins the next one with room', () => {
  const files = [sized('a.ts', 1), sized('b.ts', 1250), sized('c.ts', 600)];
  expect(paths(splitChange(files, LIMITS))).toEqual([['b.ts'], ['a.ts', 'c.ts']]);
});
