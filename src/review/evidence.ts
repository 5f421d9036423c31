import { similarGroups } from '../change/similar.ts';
import type { FileChange } from '../core/diff.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { describeIssues } from '../core/tool.ts';
import type { Code, Place } from './quotes.ts';
import { type Citation, Claim, Submission } from './submission.ts';

export interface PlacedClaim {
  claim: Claim;
  place: Place;
  /** Set only where the change really rewrote that line of a test. */
  rewrittenTest?: Place | null;
}

export interface Examination {
  /** Null unless the submission is valid. */
  submission: Submission | null;
  faults: string[];
  /** The findings whose quotes are real, even in an invalid submission. */
  claims: PlacedClaim[];
}

/** What a submission must cite: each of these files, or with `any`, something. */
export type Coverage = { each: FileChange[] } | 'any';

function hasChangedText(file: FileChange): boolean {
  return file.hunks.some((hunk) => hunk.lines.some((line) => line.kind !== 'context' && line.text.trim() !== ''));
}

const shown = ({ path, quote }: Citation): Record<string, string> => ({
  path,
  quote: JSON.stringify(clip(quote, 200)),
});

function unsupported(submission: Submission): string[] {
  if (submission.findings.length > 0) return [];
  const claims = [
    submission.requirements.some(({ status }) => status === 'unmet') && prompt('review/faults#unmet-requirement'),
    submission.strongest_case.outcome === 'fails' && prompt('review/faults#failing-case'),
    submission.scores.functionality < 3 && prompt('review/faults#low-score'),
  ];
  return claims.filter((claim) => claim !== false);
}

/** The well-formed findings of any input, so that one bad field does not lose them. */
function claimsOf(input: unknown): Claim[] {
  const findings = typeof input === 'object' && input !== null && 'findings' in input ? input.findings : null;
  const read = (finding: unknown): Claim | undefined =>
    Claim.safeParse(finding).data ?? Claim.safeParse({ ...Object(finding), repro: null }).data;
  return Array.isArray(findings) ? findings.flatMap((finding) => read(finding) ?? []) : [];
}

/** Validates a submission, and looks each of its quotes up in the code. */
export async function examine(input: unknown, code: Code, coverage: Coverage): Promise<Examination> {
  const parsed = Submission.safeParse(input);
  const faults = parsed.success ? unsupported(parsed.data) : describeIssues(parsed.error);

  const claims: PlacedClaim[] = [];
  for (const claim of parsed.data?.findings ?? claimsOf(input)) {
    const place = await code.locate(claim);
    if (place)
      claims.push({
        claim,
        place,
        rewrittenTest: claim.rewritten_test && (await code.rewrittenTest(claim.rewritten_test)),
      });
    else faults.push(prompt('review/faults#finding-not-found', { title: claim.title, ...shown(claim) }));
  }
  if (!parsed.success) return { submission: null, faults, claims };

  const cited = new Set(claims.map(({ place }) => place.path));
  for (const [index, citation] of parsed.data.inspected.entries()) {
    const place = await code.locate(citation);
    if (place) cited.add(place.path);
    else faults.push(prompt('review/faults#citation-not-found', { index, ...shown(citation) }));
  }
  if (coverage === 'any') {
    if (cited.size === 0) faults.push(prompt('review/faults#nothing-quoted'));
  } else {
    for (const group of similarGroups(coverage.each))
      if (group.some((path) => cited.has(path))) for (const path of group) cited.add(path);
    const missing = coverage.each.filter((file) => !cited.has(file.path) && hasChangedText(file));
    if (missing.length > 0)
      faults.push(prompt('review/faults#files-not-quoted', { paths: missing.map((file) => file.path).join(', ') }));
  }
  return { submission: faults.length === 0 ? parsed.data : null, faults, claims };
}
