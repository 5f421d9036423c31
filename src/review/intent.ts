import type { Finding } from '../core/finding.ts';
import type { GuardRule } from '../core/guard-rules.ts';
import type { Requirement } from '../core/report.ts';
import { squeeze } from '../core/text.ts';
import type { Document } from '../rules/criteria.ts';
import type { ReviewRequest } from './request.ts';

const WEAKENING: string[] = [
  'assertion-weakened',
  'assertion-removed',
  'test-skipped',
  'test-deleted',
  'test-focused',
] satisfies GuardRule[];

interface IntentFacts {
  request: Pick<ReviewRequest, 'isByAgent' | 'generated'>;
  /** The requirements as the user wrote them. */
  documents: Document[];
  requirements: Requirement[];
  guardFindings: Finding[];
}

/**
 * Decides whether a break that came with a rewritten test is excused. A person's rewrite shows intent. A model's is the
 * oldest way to cheat, so it needs a requirement that asks for it. The reviewer is never told which it was.
 */
export function judgeIntent(
  finding: Finding,
  { request, documents, requirements, guardFindings }: IntentFacts,
): Finding {
  const { deliberate } = finding;
  if (!deliberate) return finding;
  const { path, quote, requirement } = deliberate;
  const generatedLines = (request.generated?.files ?? [])
    .filter((file) => file.path === path)
    .flatMap(({ hunks }) => hunks.flatMap(({ lines }) => lines.filter(({ kind }) => kind !== 'context')));
  const quoted = quote.split('\n').map(squeeze);
  const isByModel =
    request.isByAgent || generatedLines.some(({ text }) => text.trim() && quoted.includes(squeeze(text)));
  const asked = squeeze(requirement ?? '').toLowerCase();
  // A model may have written the commit messages too.
  const usersOwn = documents.filter(({ isByAuthor }) => !isByAuthor);
  const isAskedFor = asked.includes(' ') && usersOwn.some(({ text }) => squeeze(text).toLowerCase().includes(asked));

  const isWeakened =
    finding.category === 'tests' || guardFindings.some((hit) => hit.path === path && WEAKENING.includes(hit.rule));
  const isUnmet = finding.breaks === 'requirement' || requirements.some(({ status }) => status === 'unmet');
  return { ...finding, deliberate: { ...deliberate, excused: (!isByModel || isAskedFor) && !isWeakened && !isUnmet } };
}
