import { expect, test } from 'vitest';
import { steadyOutput } from '../../src/review/cache.ts';

test.each([
  ['✔ adds (1.23ms)', '✔ adds (14.5ms)'],
  ['ℹ duration_ms 51.2', 'ℹ duration_ms 7'],
  [' ✓ a.test.ts (3 tests) 12ms', ' ✓ a.test.ts (3 tests) 1204ms'],
  ['   Start at  09:01:02', '   Start at  11:12:13'],
  ['   Duration  1.2s (transform 30ms)', '   Duration  900ms (transform 4ms)'],
  ['PASS a.test.js (5.1 s)', 'PASS a.test.js'],
  ['Time:        1.2 s, estimated 2 s', 'Time:        0.9 s'],
  ['  3 passing (12ms)', '  3 passing (2s)'],
  ['=== 1 passed in 0.31s ====', '== 1 passed in 62.07s (0:01:02) =='],
  ['Ran 3 tests in 0.001s', 'Ran 3 tests in 0.120s'],
  ['--- FAIL: TestAdd (0.00s)', '--- FAIL: TestAdd (0.02s)'],
  ['ok  \tshop/cart\t0.012s', 'ok  \tshop/cart\t(cached)'],
  ['test result: ok. 2 passed; finished in 0.00s', 'test result: ok. 2 passed; finished in 0.31s'],
  ['    Finished `test` profile in 1m 02s', '    Finished `test` profile in 0.4s'],
  ['[INFO] Tests run: 1, Time elapsed: 0.05 s', '[INFO] Tests run: 1, Time elapsed: 1.5 s'],
  ['[INFO] Total time:  2.3 s', '[INFO] Total time:  01:02 min'],
])('a timing does not count: %s', (one, other) => {
  expect(steadyOutput(one)).toBe(steadyOutput(other));
});

test.each([
  ['Received: 30s', 'Received: 3000s'],
  ['Received: 5', 'Received: -5'],
  ["AssertionError: '10:30' != '5m'", "AssertionError: '10:45' != '5m'"],
  ['  time: 5,', '  time: 6,'],
  ['+ 1\n- 2', '- 1\n+ 2'],
])('a result does: %s', (one, other) => {
  expect(steadyOutput(one)).not.toBe(steadyOutput(other));
});
