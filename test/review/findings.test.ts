import { expect, test } from 'vitest';
import { applyDismissals, distinct } from '../../src/review/findings.ts';
import { mergeTwins } from '../../src/review/proof/twins.ts';
import { aFinding } from '../support/reports.ts';

const on = (title, fields = {}) =>
  aFinding({ id: 'same', line: 5, endLine: 5, severity: 'major', proof: 'unproven', title, ...fields });
const titles = (findings) => findings.map(({ title }) => title);

test('a defect that two parts report is reported once, by the part with the better evidence', async () => {
  const first = [on('opinion'), on('elsewhere', { line: 9, endLine: 9 })];
  const second = [on('proven', { proof: 'regression' }), on('another on that line', { severity: 'minor' })];
  expect(titles(await mergeTwins([first, second], async () => false))).toEqual([
    'proven',
    'elsewhere',
    'another on that line',
  ]);
});

test('two findings on one line get two ids, and dismissing one leaves the other', () => {
  const [a, b] = distinct([on('a'), on('b'), on('a')]);
  const { id, path, rule, quote } = b;
  expect(a.id).not.toBe(id);
  const dismissed = applyDismissals([a, b], [{ id, path, rule, quote, reason: 'No.' }]);
  expect(dismissed.map((finding) => finding.dismissed)).toEqual([null, 'No.']);
});

test.each([
  [{ severity: 'minor' }, 'No.'],
  [{ severity: 'critical' }, null],
  [{ proof: 'regression' }, null],
])('a dismissed major opinion, when the finding is now %j', (fields, dismissed) => {
  const dismissal = { id: 'same', reason: 'No.', severity: 'major', proven: false };
  expect(applyDismissals([on('now', fields)], [dismissal])).toMatchObject([{ dismissed }]);
});
