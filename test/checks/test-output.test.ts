import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readTestRun } from '../../src/checks/commands/test-output.ts';

const each = (names, line) => names.map(line).join('\n');

/** How each runner prints tests that passed and tests that failed. */
const RUNNERS = {
  tap: (ok, bad) =>
    `TAP version 13\n${each(ok, (name, i) => `ok ${i + 1} - ${name}`)}\n${each(bad, (name) => `not ok 9 - ${name}`)}\n# pass ${ok.length}\n# fail ${bad.length}\n# cancelled 0`,
  vitest: (ok, bad) =>
    `${each(ok, (name) => ` ✓ a.test.ts > suite > ${name} 2ms`)}\n${each(bad, (name) => ` FAIL  a.test.ts > suite > ${name}`)}\n      Tests  ${bad.length} failed | ${ok.length} passed (9)`,
  jest: (ok, bad) =>
    `${each(ok, (name) => `  ✓ ${name} (3 ms)`)}\n${each(bad, (name) => `  ✕ ${name}`)}\nTests:       ${bad.length} failed, ${ok.length} passed, 9 total`,
  pytest: (ok, bad) =>
    `${each(ok, (name) => `t.py::${name} PASSED  [ 50%]`)}\n${each(bad, (name) => `FAILED t.py::${name} - assert 1 == 2`)}\n=== ${bad.length} failed, ${ok.length} passed in 0.01s ===`,
  unittest: (ok, bad) =>
    `${each(ok, (name) => `${name} (t.Case) ... ok`)}\n${each(bad, (name) => `FAIL: ${name} (t.Case)`)}\nRan ${ok.length + bad.length} tests in 0.001s\n\nFAILED (failures=${bad.length})`,
  cargo: (ok, bad) =>
    `${each(ok, (name) => `test ${name} ... ok`)}\n${each(bad, (name) => `test ${name} ... FAILED`)}\ntest result: FAILED. ${ok.length} passed; ${bad.length} failed; 0 ignored`,
};

test.each(Object.keys(RUNNERS))("%s's names and counts are read, with either line end", (runner) => {
  const names = fc.uniqueArray(fc.stringMatching(/^test_[a-z_]{1,12}$/), { maxLength: 8 });
  const property = fc.property(names, fc.nat(8), fc.constantFrom('\n', '\r\n'), (all, cut, lineEnd) => {
    const [passed, failed] = [all.slice(0, cut), all.slice(cut)];
    const output = RUNNERS[runner](passed, failed).replaceAll('\n', lineEnd);
    expect(readTestRun(output)).toEqual({
      passed,
      failed,
      passedCount: passed.length,
      failedCount: failed.length,
      skipsAny: false,
    });
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  'TAP version 13\nok 1 - /p/test/a.test.js\n# pass 1\n# fail 0\n# cancelled 0',
  'TAP version 13\nok 1 - later # SKIP\n# pass 0\n# fail 0\n# cancelled 0',
  '      Tests  2 skipped (2)',
  '=== 3 deselected in 0.01s ===',
  'Ran 1 test in 0.000s\n\nOK (skipped=1)',
  'ok  \thalf\t0.002s [no tests to run]',
  'test result: ok. 0 passed; 0 failed; 0 ignored; 4 filtered out',
  '  0 passing (1ms)',
])('no test passed in %j', (output) => {
  expect(readTestRun(output)).toMatchObject({ passed: [], passedCount: 0 });
});

test("a script's own ticks are no runner's output", () => {
  expect(readTestRun('✓ it works\nall good')).toBeNull();
});
