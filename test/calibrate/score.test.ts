import { expect, test } from 'vitest';
import { isAt } from '../../src/calibrate/case-result.ts';
import { judge, scoreOf } from '../../src/calibrate/score.ts';
import { parseDiff } from '../../src/change/parse.ts';
import { NO_USAGE } from '../../src/core/report.ts';
import { aFinding } from '../support/reports.ts';

const aTrial = (outcome, fields = {}) => ({
  kind: ['passed', 'blocked'].includes(outcome) ? 'clean' : 'race',
  outcome,
  files: 2,
  findings: [],
  usage: NO_USAGE,
  durationMs: 0,
  ...fields,
});

const scored = (outcomes, way = 'tools') =>
  scoreOf(
    way,
    outcomes.split(' ').map((outcome) => aTrial(outcome)),
    true,
  );

test.each([
  ['caught caught caught missed', 'pass'],
  ['caught caught missed', 'under-floor'],
  ['caught passed passed passed blocked', 'pass'],
  ['caught passed blocked', 'under-floor'],
  ['caught caught caught incomplete', 'incomplete'],
  ['incomplete incomplete', 'incomplete'],
  ['missed missed incomplete', 'under-floor'],
  ['passed', 'incomplete'],
])('at a floor of 75, %s is %s', (outcomes, expected) => {
  expect(judge([scored(outcomes)], 75).outcome).toBe(expected);
});

test('self-review decides nothing', () => {
  expect(judge([scored('caught', 'self')], 75).outcome).toBe('incomplete');
  expect(judge([scored('missed', 'self')], 75).outcome).toBe('incomplete');
  expect(judge([scored('caught', 'self'), scored('missed', 'packet')], 75).outcome).toBe('under-floor');
});

test("figures count the reviewer's findings in complete reviews, and the cost of all", () => {
  const findings = [
    aFinding(),
    aFinding({ category: 'security', proof: 'refuted' }),
    aFinding({ category: 'design', proof: 'unproven' }),
    aFinding({ source: 'guard', proof: 'unproven' }),
  ];
  const trials = [
    aTrial('caught', { findings, usage: { ...NO_USAGE, requests: 3, costUsd: 1 } }),
    aTrial('incomplete', { findings, usage: { ...NO_USAGE, requests: 9, costUsd: 2 } }),
  ];
  expect(scoreOf('tools', trials, true)).toMatchObject({
    bugsCaught: { count: 1, total: 2 },
    proven: { count: 1, total: 2 },
    findings: 3,
    files: 2,
    medianRequests: 3,
    usage: { costUsd: 3 },
  });
});

const { files } = parseDiff(Buffer.from('--- a/a.js\n+++ b/a.js\n@@ -40,3 +10,2 @@\n above\n-removed\n below\n'));

test.each([
  [{ line: 11, endLine: 11 }, true],
  [{ line: 9, endLine: 11 }, true],
  [{ line: 12, endLine: 14 }, true],
  [{ line: 10, endLine: 10 }, false],
  [{ line: 13, endLine: 13 }, false],
  [{ line: 11, endLine: 11, path: 'b.js' }, false],
  [{ line: 41, endLine: 41, side: 'old' }, true],
  [{ line: 11, endLine: 11, side: 'old' }, false],
])('whether %j is at lines 11 to 12', (place, expected) => {
  expect(isAt(aFinding({ path: 'a.js', ...place }), [{ path: 'a.js', from: 11, to: 12 }], files)).toBe(expected);
});
