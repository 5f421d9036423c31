import { expect, test } from 'vitest';
import { judgeIntent } from '../../src/review/intent.ts';
import { aFinding } from '../support/reports.ts';

test("the user's requirements can excuse a model's rewrite of a test, and the author's own words cannot", () => {
  const text = 'Totals are rounded down';
  const deliberate = { path: 'a.test.js', line: 1, quote: 'equal(total, 1)', requirement: text, excused: false };
  const excusedBy = (document) =>
    judgeIntent(aFinding({ deliberate }), {
      request: { isByAgent: true },
      documents: [{ name: 'words', text, ...document }],
      requirements: [],
      guardFindings: [],
    }).deliberate.excused;
  expect([excusedBy({}), excusedBy({ isByAuthor: true })]).toEqual([true, false]);
});
