import { type Finding, isProven, needsFixing, SEVERITIES, stands } from '../core/finding.ts';
import { type CheckResult, Report } from '../core/report.ts';
import { count } from '../core/text.ts';
import type { Policy } from '../rules/load.ts';
import { applyDismissals } from './findings.ts';

export function meanScore({ scores }: Pick<Report, 'scores'>): number | null {
  const values = Object.values(scores);
  return values.length > 0 ? values.reduce((sum, value) => sum + value, 0) / values.length : null;
}

function counts(finding: Finding, policy: Policy): boolean {
  return needsFixing(finding) && (!policy.requireProof || finding.source === 'guard' || isProven(finding));
}

function blocks(finding: Finding, policy: Policy): boolean {
  if (policy.failOn === 'never' || !counts(finding, policy)) return false;
  return SEVERITIES.indexOf(finding.severity) <= SEVERITIES.indexOf(policy.failOn);
}

export function blockingAmong(findings: Finding[], policy: Policy): Finding[] {
  return applyDismissals(findings, policy.dismissals).filter((finding) => blocks(finding, policy));
}

function failureOf({ name, failedBefore }: CheckResult): string {
  return `The check "${name}" failed${failedBefore ? ', as it did before the change' : ''}.`;
}

/** The verdict is computed from the report's facts. No model has a say in it. */
export function decide(facts: Omit<Report, 'verdict' | 'reasons'>, policy: Policy): Report {
  const findings = applyDismissals(facts.findings, policy.dismissals).map(
    (finding): Finding => ({
      ...finding,
      blocking: blocks(finding, policy),
      history: finding.held ? 'open' : 'new',
    }),
  );
  const reasons = facts.checks.filter(({ status }) => status === 'failed').map(failureOf);

  const held = findings.filter((finding) => finding.blocking && finding.held).length;
  const fresh = findings.filter((finding) => finding.blocking).length - held;
  if (fresh > 0) reasons.push(`${count(fresh, 'blocking finding stands', 'blocking findings stand')}.`);
  if (held > 0) reasons.push(`${count(held, 'held repro does', 'held repros do')} not pass.`);

  const mean = meanScore(facts);
  const criticised = findings.some((finding) => finding.source === 'reviewer' && counts(finding, policy));
  if (mean !== null && mean < policy.minScore && criticised) {
    reasons.push(`The mean score, ${mean}, is under ${policy.minScore}.`);
  }

  // A requirement counts as unmet only while a finding shows it, so not once all are refuted or dismissed.
  const shown = findings.some((finding) => finding.source === 'reviewer' && stands(finding));
  const requirements = facts.requirements.map((requirement) =>
    requirement.status === 'unmet' && !shown ? { ...requirement, status: 'unknown' as const } : requirement,
  );

  const verdict = reasons.length > 0 ? 'blocked' : facts.gaps.length > 0 ? 'incomplete' : 'pass';
  return Report.parse({ ...facts, verdict, reasons: [...reasons, ...facts.gaps], findings, requirements });
}
