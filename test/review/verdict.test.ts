import { expect, test } from 'vitest';
import { decide } from '../../src/review/verdict.ts';
import { aCheck, aFinding, aReport } from '../support/reports.ts';

const POLICY = { failOn: 'major', requireProof: false, minScore: 0, dismissals: [] };
const judged = (facts, policy = {}) =>
  decide(aReport({ findings: [], checks: [], gaps: [], ...facts }), { ...POLICY, ...policy });
const one = (fields) => ({ findings: [aFinding(fields)] });
const LOW = { design: 3, originality: 3, craft: 3, functionality: 3 };

test.each([
  ['nothing', {}, {}, 'pass'],
  ['a major finding', one({}), {}, 'blocked'],
  ['a minor finding', one({ severity: 'minor' }), {}, 'pass'],
  ['a minor finding under failOn minor', one({ severity: 'minor' }), { failOn: 'minor' }, 'blocked'],
  ['a critical finding under failOn never', one({ severity: 'critical' }), { failOn: 'never' }, 'pass'],
  ['a refuted finding', one({ proof: 'refuted' }), {}, 'pass'],
  ['an unproven finding', one({ proof: 'unproven' }), {}, 'blocked'],
  ['an unproven finding where proof is required', one({ proof: 'unproven' }), { requireProof: true }, 'pass'],
  [
    "a guard's finding where proof is required",
    one({ proof: 'unproven', source: 'guard' }),
    { requireProof: true },
    'blocked',
  ],
  ['a dismissed finding', one({ id: 'a' }), { dismissals: [{ id: 'a', reason: 'No.' }] }, 'pass'],
  [
    'a finding proven since its dismissal',
    one({ id: 'a' }),
    { dismissals: [{ id: 'a', reason: 'No.', proven: false }] },
    'blocked',
  ],
  [
    'a failed check, even under failOn never',
    { checks: [aCheck({ status: 'failed' })] },
    { failOn: 'never' },
    'blocked',
  ],
  ['an excused check', { checks: [aCheck({ status: 'excused' })] }, {}, 'pass'],
  ['a gap', { gaps: ['A part was not reviewed.'] }, {}, 'incomplete'],
  ['a gap and a finding', { gaps: ['A part was not reviewed.'], ...one({}) }, {}, 'blocked'],
  ['low scores with no finding', { scores: LOW }, { minScore: 4 }, 'pass'],
  ['low scores with a minor finding', { scores: LOW, ...one({ severity: 'minor' }) }, { minScore: 4 }, 'blocked'],
])('%s', (_, facts, policy, verdict) => {
  const report = judged(facts, policy);
  expect([report.verdict, report.reasons.length > 0]).toEqual([verdict, verdict !== 'pass']);
});

test('a requirement is unmet only while a finding shows it', () => {
  const requirements = [{ text: 'Keeps the order', evidence: 'It sorts.', status: 'unmet' }];
  const statusWith = (proof) => judged({ requirements, ...one({ proof }) }).requirements[0].status;
  expect([statusWith('regression'), statusWith('refuted')]).toEqual(['unmet', 'unknown']);
});
