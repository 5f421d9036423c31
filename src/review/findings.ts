import type { GuardHit } from '../checks/guards/index.ts';
import { type Finding, isProven, type Repro, SEVERITIES } from '../core/finding.ts';
import { GUARD_RULES } from '../core/guard-rules.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import { digest, squeeze } from '../core/text.ts';
import type { Dismissal } from '../rules/dismissals.ts';
import { projectPath } from '../tools/paths.ts';
import type { PlacedClaim } from './evidence.ts';
import type { Code, Place } from './quotes.ts';
import type { ClaimedRepro } from './submission.ts';

const ID_LENGTH = 10;
const UNDECIDED = { blocking: false, held: false, dismissed: null } as const;

/** The quoted lines that hold a word, unlike a lone bracket. */
function significantLines(quote: string): string[] {
  return quote
    .split('\n')
    .map(squeeze)
    .filter((line) => /\w{2}/.test(line));
}

/** Leaves out the line number and the wording, so that the id survives a change to either. */
function idOf(rule: string, { path, quote }: Place): string {
  return digest(path, rule, significantLines(quote)[0] ?? squeeze(quote)).slice(0, ID_LENGTH);
}

function reproOf({ content, path, files, command, steps, expect }: ClaimedRepro): Repro {
  return {
    content: content ?? null,
    path: projectPath(path ?? '') || null,
    ...(files?.length && { files: files.map((file) => ({ ...file, path: projectPath(file.path) ?? file.path })) }),
    command: command ?? null,
    steps: steps?.length ? steps : null,
    expect,
    after: null,
    before: null,
    note: null,
  };
}

export function reviewerFinding({ claim, place, rewrittenTest }: PlacedClaim): Finding {
  const { title, detail, scenario, criterion, category, breaks, repro, mutation } = claim;
  // A suggestion replaces lines of the real file, which in a notebook are JSON.
  const inCell = isNotebook(place.path) ? claim.suggestion : null;
  const isEdit = typeof inCell === 'string' && place.side === 'new' && !claim.fix?.length;
  const fix = isEdit ? [{ path: place.path, old: place.quote, new: inCell.replace(/\n$/, '') }] : claim.fix;
  const requirement = claim.rewritten_test?.requirement ?? null;
  return {
    id: idOf(category, place),
    source: 'reviewer',
    rule: category,
    ...place,
    severity: breaks === 'style' || breaks === 'nothing' ? 'minor' : claim.severity,
    category,
    title,
    detail,
    scenario,
    criterion,
    suggestion: isNotebook(place.path) ? null : (claim.suggestion ?? null),
    proof: 'unproven',
    repro: repro ? reproOf(repro) : null,
    fix: fix?.length ? { patch: '', status: 'untried', edits: fix } : null,
    mutation: mutation?.length ? { patch: '', survived: null, edits: mutation } : null,
    ...(breaks && { breaks }),
    ...(rewrittenTest && {
      deliberate: {
        path: rewrittenTest.path,
        line: rewrittenTest.line,
        quote: rewrittenTest.quote,
        requirement,
        excused: false,
      },
    }),
    ...UNDECIDED,
  };
}

export function guardFinding(hit: GuardHit, code: Code): Finding {
  const place = { ...code.at(hit.path, hit.line, hit.side), ...hit };
  return {
    id: idOf(hit.rule, place),
    source: 'guard',
    ...place,
    scenario: '',
    criterion: GUARD_RULES[hit.rule],
    suggestion: null,
    proof: 'unproven',
    repro: null,
    fix: null,
    mutation: null,
    ...UNDECIDED,
  };
}

export function worstFirst(a: Finding, b: Finding): number {
  return (
    Number(a.proof === 'refuted') - Number(b.proof === 'refuted') ||
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    Number(isProven(b)) - Number(isProven(a)) ||
    a.path.localeCompare(b.path, 'en') ||
    a.line - b.line
  );
}

/** Worst first, each finding once, each with an id of its own. */
export function distinct(findings: Finding[]): Finding[] {
  const seen = new Set<string>();
  const uses = new Map<string, number>();
  return findings.toSorted(worstFirst).flatMap((finding) => {
    const key = digest(finding.id, String(finding.line), finding.title);
    if (seen.has(key)) return [];
    seen.add(key);
    const earlier = uses.get(finding.id) ?? 0;
    uses.set(finding.id, earlier + 1);
    return earlier === 0 ? finding : { ...finding, id: digest(finding.id, String(earlier)).slice(0, ID_LENGTH) };
  });
}

export const isMoreSevere = (a: Pick<Finding, 'severity'>, b: Pick<Finding, 'severity'>): boolean =>
  SEVERITIES.indexOf(a.severity) < SEVERITIES.indexOf(b.severity);

const proofKey = ({ repro, mutation }: Finding): string =>
  JSON.stringify([repro?.content, repro?.command, repro?.steps, mutation?.edits]);

/** Two defects on one line share an id, so only their repros tell them apart. */
export const isSameProof = (a: Finding, b: Finding): boolean => a.id === b.id && proofKey(a) === proofKey(b);

/** A new finding with a held one's id is dropped as the same defect, unless it is more severe or has another repro. */
export function withHeld(findings: Finding[], held: Finding[]): Finding[] {
  const worst = held
    .toSorted(worstFirst)
    .filter((one, index, all) => all.findIndex(({ id }) => id === one.id) === index);
  const fresh = findings.flatMap((finding) => {
    const twin = worst.find(({ id }) => id === finding.id);
    if (!twin) return finding;
    const apart = (mark: string): Finding => ({ ...finding, id: digest(finding.id, mark).slice(0, ID_LENGTH) });
    if (isMoreSevere(finding, twin)) return apart(finding.severity);
    const isAnother =
      isProven(finding) && !finding.mutation && !held.some((one) => proofKey(one) === proofKey(finding));
    return isAnother ? apart(proofKey(finding)) : [];
  });
  return [...worst, ...fresh];
}

/**
 * Each dismissal silences one finding: the one with its id, or else one of its kind that quotes the same code. A finding
 * that is more severe than the dismissed one, or newly proven, may be another defect on that line, so it is not covered.
 */
export function applyDismissals(findings: Finding[], dismissals: Dismissal[]): Finding[] {
  const reasons = new Map<Finding, string>();
  for (const { id, reason, path, rule, quote = '', severity = 'critical', proven = true } of dismissals) {
    const lines = significantLines(quote);
    const quotesTheSame = (finding: Finding): boolean =>
      finding.source === 'reviewer' &&
      finding.path === path &&
      finding.rule === rule &&
      significantLines(finding.quote).some((line) => lines.includes(line));
    const covered = findings.filter(
      (finding) => !isMoreSevere(finding, { severity }) && (proven || !isProven(finding)),
    );
    const finding = covered.find((candidate) => candidate.id === id) ?? covered.find(quotesTheSame);
    if (finding) reasons.set(finding, reason);
  }
  return findings.map((finding) => ({ ...finding, dismissed: reasons.get(finding) ?? null }));
}
