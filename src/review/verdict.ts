import { type Finding, isProven, needsFixing, SEVERITIES, stands } from '../core/finding.ts';
import { blockingReasons, Report } from '../core/report.ts';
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

/** The verdict is computed from the report's facts. No model has a say in it. */
export function decide(facts: Omit<Report, 'verdict' | 'reasons'>, policy: Policy): Report {
  const findings = applyDismissals(facts.findings, policy.dismissals).map(
    (finding): Finding => ({
      ...finding,
      blocking: blocks(finding, policy),
      history: finding.held ? 'open' : 'new',
    }),
  );
  const reasons = blockingReasons({ checks: facts.checks, findings });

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
