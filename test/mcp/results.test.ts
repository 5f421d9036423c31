import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AgentResult, MAX_RESULT_CHARACTERS, resultOfFinding, resultOfReport } from '../../src/mcp/results.ts';
import { aCheck, aFinding, aReport, aRepro } from '../support/reports.ts';

// JSON makes six characters of a control character.
const text = fc
  .tuple(fc.constantFrom('a', '"', '\u0001', '😀'), fc.constantFrom(1, 300, 5000, 30_000))
  .map(([character, length]) => character.repeat(length));
const many = (length, make) => Array.from({ length }, (_, index) => make(index));

test('whatever a report holds, each page fits, the pages give every finding once, and no patch is cut', () => {
  const property = fc.property(text, text, fc.integer({ min: 0, max: 14 }), (prose, patch, size) => {
    const repro = aRepro({ content: patch, files: many(size, () => ({ path: prose, content: patch })) });
    const twins = many(size, () => ({ title: prose, path: 'a', line: 1, repro }));
    const fix = { patch, status: 'verified' };
    const findings = many(size, (index) =>
      aFinding({ id: `f${index}`, blocking: index % 2 === 1, title: prose, detail: prose, repro, twins, fix }),
    );
    const checks = many(size, () => aCheck({ status: 'failed', output: prose, command: prose }));
    const report = aReport({
      verdict: 'blocked',
      findings,
      checks,
      summary: prose,
      notes: many(size, (n) => n + prose),
    });

    const seen = [];
    for (let offset = 0; offset !== undefined; ) {
      const page = AgentResult.parse(resultOfReport(report, { offset }));
      expect(JSON.stringify(page).length).toBeLessThanOrEqual(MAX_RESULT_CHARACTERS);
      expect(page.nextOffset).not.toBe(offset);
      seen.push(...page.findings);
      offset = page.nextOffset;
    }
    const inOrder = [...findings.filter(({ blocking }) => blocking), ...findings.filter(({ blocking }) => !blocking)];
    expect(seen.map(({ id }) => id)).toEqual(inOrder.map(({ id }) => id));
    const alone = findings.slice(0, 1).map(resultOfFinding);
    for (const result of alone) expect(JSON.stringify(result).length).toBeLessThanOrEqual(MAX_RESULT_CHARACTERS);
    for (const { fix, isCut } of [...seen, ...alone.flatMap(({ findings }) => findings)])
      expect(fix.patch === patch || (fix.patch === null && isCut)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a patch that is too long for a list is whole when its finding is shown alone', () => {
  const finding = aFinding({ fix: { patch: '+line\n'.repeat(1500), status: 'verified' } });
  const listed = resultOfReport(aReport({ findings: [finding] }));
  expect(listed.findings[0]).toMatchObject({ isCut: true, fix: { patch: null } });
  expect(listed.next).toContain('call `show` with its id');
  expect(resultOfFinding(finding).findings[0]).toMatchObject({ isCut: false, fix: finding.fix });
});
