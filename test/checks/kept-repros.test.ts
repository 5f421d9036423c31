import { expect, test } from 'vitest';
import { addsOnlyRepros } from '../../src/checks/probes/kept-repros.ts';
import { aRepro } from '../support/reports.ts';

const content = "test('odd', () => {\n  assert.equal(require('./half.js').half(3), 1.5);\n});\n";
const KEPT = "assert.equal(require('./half.js').half(3), 1.5);";

test.each([
  [true, [KEPT]],
  [true, ["it('keeps the half', () => {", "  assert.equal(require('../src/half.js').half(3), 1.5);", '});']],
  [true, ["const { half } = require('../half.js');", 'assert.equal(half(3), 1.5);']],
  [true, ["assert.equal((await import('../half.js')).half(3), 1.5);"]],
  [false, ["const { half } = require('../half.js');"]],
  [false, [KEPT, "assert.ok(require('./half.js'));"]],
  [false, [KEPT, "const four = require('./half.js').half(8);"]],
  [false, [KEPT, 'def test_nothing(): assert True']],
  [false, [KEPT, 'import half; assert half']],
])('it is %s that only the repro is in %j', (expected, added) => {
  const hunks = [{ lines: added.map((text) => ({ kind: 'added', text })) }];
  expect(addsOnlyRepros({ hunks }, [aRepro({ content })])).toBe(expected);
});
