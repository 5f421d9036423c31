import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clipOutput } from '../../src/core/output/clip.ts';
import { linesShowingDefect, linesShowingFailure } from '../../src/core/output/failures.ts';
import { withoutNoise } from '../../src/core/output/noise.ts';
import { aRepro } from '../support/reports.ts';

/** What each tool printed for a small failing project, with the folder renamed. */
const printed = (name) => readFileSync(`fixtures/output/${name}.txt`, 'utf8');
const ALL = readdirSync('fixtures/output').flatMap((file) => /^(.*)\.txt$/.exec(file)?.[1] ?? []);

const EQUAL = 'AssertionError: Expected values to be strictly equal:';
const DEEP = [
  'AssertionError: Expected values to be strictly deep-equal:',
  "first difference (actual: 'admin'; expected: 'guest')",
];
const REDUCE = 'TypeError: Reduce of empty array with no initial value';

test.each([
  ['node-20-tap-equal', '3 !== 4', [EQUAL, '3 !== 4']],
  ['node-20-tap-equal', 'adds up', [EQUAL, '3 !== 4']],
  ['node-20-tap-equal', 'ERR_ASSERTION', [EQUAL, '3 !== 4']],
  ['node-20-tap-throws', 'Reduce of empty', [REDUCE]],
  ['node-20-tap-deep', "'admin'", DEEP],
  ['node-24-spec', 'deep-equal', DEEP],
  ['node-20-spec', 'BUG', ['AssertionError: BUG: wrong total', '3 !== 4']],
  ['node-assert', 'BUG', ['AssertionError: BUG: wrong total', '3 !== 4']],
  ['node-throws', 'TypeError', [REDUCE]],
  ['node-assert-ok', 'falsy', [expect.stringContaining('falsy value'), 'assert.ok(total([1,2]) > 4)']],
  ['vitest-equal', 'expected 3', ['AssertionError: expected 3 to be 4']],
  [
    'vitest-deep',
    'BUG',
    [expect.stringMatching(/^AssertionError: BUG/), 'first difference (expected: "guest"; received: "admin")'],
  ],
  ['jest', 'Received: 3', ['expect(received).toBe(expected)', 'Expected: 4; Received: 3']],
  ['mocha', 'to equal 4', ['AssertionError: expected 3 to equal 4']],
  ['pytest-assert', 'BUG', ['AssertionError: BUG: wrong mean', 'assert 1.5 == 4']],
  ['pytest-throws', 'ZeroDivisionError', ['ZeroDivisionError: division by zero']],
  ['python-chained', 'no samples', ['ValueError: no samples']],
  ['python-assert', 'AssertionError', ['assert total([1,2]) == 4', 'AssertionError']],
  ['unittest', '1.5 != 4', ['AssertionError: 1.5 != 4']],
  ['go-errorf', 'want 2', ['c_test.go:4: First() = 1, want 2']],
  ['go-panic', 'out of range', [expect.stringMatching(/^panic: runtime error: index out of range/)]],
  ['cargo-assert', 'BUG', ['assertion `left == right` failed: BUG: wrong item', 'left: 1; right: 2']],
  ['cargo-panic', 'panicked', ['index out of bounds: the len is 0 but the index is 0']],
  ['cargo-compile', 'E0308', ['error[E0308]: mismatched types', '--> src/lib.rs:6:17']],
])('a repro under %s that expects "%s" is shown by its error', (name, text, lines) => {
  expect(linesShowingDefect(printed(name), aRepro({ expect: text }))).toEqual(lines);
  expect(linesShowingDefect(printed(name).replaceAll('\n', '\r\n'), aRepro({ expect: text }))).toEqual(lines);
});

test.each([
  ['node-20-tap-equal', ['✗ adds up', `  ${EQUAL}`, '  3 !== 4']],
  [
    'node-20-tap-import',
    ['✗ /project/n5.test.js', expect.stringContaining("Cannot find module '/project/missing.js'")],
  ],
  ['node-20-spec', ['✗ adds up', '  AssertionError: BUG: wrong total', '  3 !== 4']],
  ['pytest-throws', ['✗ test_empty', '  ZeroDivisionError: division by zero']],
  ['go-errorf', ['✗ TestFirst/one', '  c_test.go:4: First() = 1, want 2']],
  ['cargo-panic', ['✗ empty', '  index out of bounds: the len is 0 but the index is 0']],
  ['mocha', ['✗ adds', '  AssertionError: expected 3 to equal 4', '✗ user', expect.stringContaining('deeply equal')]],
  ['tsc', [expect.stringMatching(/^t.ts\(1,7\): error/), expect.stringMatching(/^t.ts\(1,30\): error/)]],
  ['eslint', [...['1:5', '2:1', '3:1'].map((place) => expect.stringContaining(`e.js:${place} error`)), '… and 1 more']],
  ['biome', [expect.stringMatching(/^l.js:1:1 lint/), '× This is an unexpected use of the debugger statement.']],
])('a check under %s is shown by its first failures', (name, lines) => {
  expect(linesShowingFailure(printed(name))).toEqual(lines);
});

test('tests of one name stay apart, and an error that a passing test logs is no failure', () => {
  expect(linesShowingFailure(printed('vitest-several')).filter((line) => line === '✗ adds up')).toHaveLength(3);
  expect(linesShowingFailure(printed('jest')).join('\n')).toMatch(/^✗ cart › adds\n(?![\s\S]*harmless)/);
});

test("a script's own words are shown: not its source, and not cut off at the end of a long line", () => {
  const content = "if (total([]) !== 0) throw 'BUG: not zero';";
  const repro = aRepro({ content, expect: 'BUG: not zero' });
  expect(linesShowingDefect(`probe.js:1\n${content}\n^\nBUG: not zero\n`, repro)).toEqual(['BUG: not zero']);
  expect(linesShowingDefect(`${'x'.repeat(5000)} BUG: not zero`, repro)[0].slice(0, 80)).toContain('BUG: not zero');
  const log = Array.from({ length: 20 }, (_, at) => (at === 3 ? 'cannot reach the registry' : `step ${at}`));
  expect(linesShowingFailure(log.join('\n'))).toEqual([log[3], '…', ...log.slice(-4)]);
});

test.each(ALL)("%s loses the runtime's frames and its repeats, and keeps the project's", (name) => {
  const kept = withoutNoise(printed(name)).join('\n');
  expect(kept).not.toMatch(/node:(internal|async_hooks)|\/rustc\/|\/src\/(testing|runtime)\/|duration_ms|operator:/);
  if (name.startsWith('node')) expect(kept.match(/^\s*\w*Error\b/gm)).toHaveLength(1);
  if (/^node.*throws/.test(name)) expect(kept).toContain('/project/cart.js:1:39');
});

test('any mixture of output gives at most two lines for a repro, and ten for a check', () => {
  const line = fc.oneof(fc.constantFrom(...ALL.flatMap((name) => printed(name).split('\n'))), fc.string());
  const property = fc.property(fc.array(line, { maxLength: 60, size: 'max' }), line, (lines, text) => {
    const output = lines.join('\n');
    const shown = [linesShowingDefect(output, aRepro({ expect: text })), linesShowingFailure(output)];
    expect(shown[0].length).toBeLessThanOrEqual(2);
    expect(shown[1].length).toBeLessThanOrEqual(10);
    for (const each of shown.flat()) expect(each).toMatch(/^[^\n]+$/);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.each([
  ["AssertionError: expected 'a  b' to be 'a b'", "AssertionError: expected 'a  b' to be 'a b'"],
  ["E       assert '    x' == '  x'", "assert '    x' == '  x'"],
  ['    c_test.go:4: got a\tb,  want a b', 'c_test.go:4: got a\tb,  want a b'],
  ['Error: differs\n- Expected\n+ Received\n\n- y\n+ y ', 'first difference: white space at the end of y'],
  ['Error: differs\n- Expected\n+ Received\n\n- y\n+ y,', 'first difference (expected: y; received: y,)'],
  ['Error: differs\ngot:   Bob\nwant: Bob', 'got:   Bob; want: Bob'],
  ['Error: differs\n- Expected\n+ Received\n\n-   x\n+ x', 'first difference (expected:   x; received: x)'],
])('the white space in the values of %j is shown as it was printed', (output, line) => {
  expect(linesShowingDefect(output, aRepro({ expect: 'absent' })).at(-1)).toBe(line);
});

test.each(ALL)('%s shows the same failure from the middle of a long output', (name) => {
  const log = Array.from({ length: 900 }, (_, at) => `ok ${at} - a case that passes\n`).join('');
  const output = log + printed(name) + log;
  expect(linesShowingFailure(clipOutput(output, 12_000)).slice(0, 2)).toEqual(linesShowingFailure(output).slice(0, 2));
});

test('a clipped output keeps its ends and the expected text, wherever that is', () => {
  const property = fc.property(fc.nat(3000), fc.nat(3000), (before, after) => {
    const output = `first\n${'Error: logged\n'.repeat(before)}BUG:  here\n${'more\n'.repeat(after)}last`;
    const clipped = clipOutput(output, 3000, 'BUG: here');
    expect(clipped).toMatch(/^first\n(.*\n)?BUG: {2}here\n.*last$/s);
    expect(clipped.length).toBeLessThan(3300);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a clipped output keeps a later failure too, and expected text within one long line', () => {
  const passes = Array.from({ length: 600 }, (_, at) => `ok ${at} - a case that passes\n`).join('');
  const failure = (name) => `not ok 1 - ${name}\nAssertionError: ${name} is wrong\n`;
  const output = ['1) a log line\n', failure('old'), failure('new'), ''].join(passes);
  expect(linesShowingFailure(clipOutput(output, 12_000))).toContain('  AssertionError: new is wrong');
  expect(clipOutput(`${'.'.repeat(20_000)}i() is 3${'.'.repeat(20_000)}`, 3000, 'i() is 3')).toContain('.i() is 3.');
});

test("a repro that expects its test's name under pytest -v is shown by its error", () => {
  const output = `test_a.py::test_mean FAILED   [100%]\n${printed('pytest-assert')}`;
  expect(linesShowingDefect(output, aRepro({ content: 'def test_mean():', expect: 'test_mean' })).at(-1)).toBe(
    'assert 1.5 == 4',
  );
});
