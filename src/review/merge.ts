import type { FileChange } from '../core/diff.ts';
import type { FileReport, PageProblem, Report, Scores } from '../core/report.ts';
import { count, digest } from '../core/text.ts';
import type { Plan } from './facts.ts';
import type { ReviewedPart } from './parts.ts';
import { mergeRequirements, unanswered } from './requirements.ts';

const FILES_NAMED = 5;

export function fileReport(file: FileChange, coverage: FileReport['coverage'], reason: string | null): FileReport {
  const { path, oldPath, status, binary, added, removed } = file;
  return { path, oldPath, status, binary, added, removed, coverage, reason };
}

/** A file counts as reviewed only if every part that holds a piece of it was. */
export function coverageOf(plan: Plan, parts: ReviewedPart[]): FileReport[] {
  const failures = new Map<string, string>();
  const assigned = new Set<string>();
  for (const { files, failure } of parts) {
    for (const { path } of files) {
      assigned.add(path);
      if (failure) failures.set(path, failure.message);
    }
  }
  return plan.files.map((file) => {
    const skipped = plan.skipped.get(file.path);
    if (skipped) return fileReport(file, plan.unreadable.has(file.path) ? 'failed' : 'skipped', skipped);
    const failure = failures.get(file.path);
    if (failure) return fileReport(file, 'failed', failure);
    return assigned.has(file.path)
      ? fileReport(file, 'reviewed', null)
      : fileReport(file, 'skipped', 'no model was asked');
  });
}

/** One sentence for each cause, naming what went unreviewed. */
export function gapsIn(files: FileReport[], parts: ReviewedPart[]): string[] {
  const causes = new Map<string, string[]>();
  for (const { path, coverage, reason } of files) {
    if (coverage !== 'failed' || !reason) continue;
    if (!causes.has(reason)) causes.set(reason, []);
    causes.get(reason)?.push(path);
  }
  const gaps = [...causes].map(([cause, paths]) => {
    const names = paths.length > FILES_NAMED ? count(paths.length, 'file') : paths.join(', ');
    return `Not reviewed (${names}): ${cause}`;
  });
  const unsettled = parts.find((part) => part.failure && part.files.length === 0);
  return unsettled ? [...gaps, `Some requirements could not be settled: ${unsettled.failure?.message}`] : gaps;
}

/** Where the last reviewer to judge the requirements listed none, the user's own are listed as unknown. */
export function requirementsOf(plan: Plan, parts: ReviewedPart[]): Report['requirements'] {
  const answered = parts.filter((part) => part.submission);
  const merged = mergeRequirements(answered.flatMap((part) => part.submission?.requirements ?? []));
  const last =
    new Set(answered.map(({ files }) => files)).size === 1
      ? answered[0]
      : answered.find((part) => part.files.length === 0);
  if (last?.submission?.requirements.length !== 0) return merged;
  // The author's words may ask for nothing at all.
  const usersOwn = plan.requirements.filter(({ isByAuthor }) => !isByAuthor);
  return mergeRequirements([...merged, ...unanswered(usersOwn, merged)]);
}

/** The lowest of each score, over the parts. */
export function lowestScores(parts: ReviewedPart[]): Report['scores'] {
  const lowest: Report['scores'] = {};
  for (const { submission, files, isPartial } of parts) {
    if (!submission || files.length === 0 || isPartial) continue;
    for (const [name, score] of Object.entries(submission.scores) as [keyof Scores, number][]) {
      lowest[name] = Math.min(score, lowest[name] ?? score);
    }
  }
  return lowest;
}

export function summaryOf(reviewed: ReviewedPart[]): string {
  const parts = reviewed.filter(({ isPartial }) => !isPartial);
  const critical = parts.filter((part) => part.findings.length > 0);
  const summaries = (critical.length > 0 ? critical : parts).map((part) => part.submission?.summary.trim());
  return [...new Set(summaries.filter(Boolean))].join('\n\n');
}

export function screenshotsOf(parts: ReviewedPart[]): Map<string, Buffer> {
  const shots = parts.flatMap((part) => part.activity.screenshots);
  const nameOf = (bytes: Buffer): string => `screenshot-${digest(bytes.toString('base64')).slice(0, 8)}.png`;
  return new Map(shots.map((shot) => [nameOf(shot), shot]));
}

export function distinctProblems(problems: PageProblem[]): PageProblem[] {
  return [...new Map(problems.map((problem) => [`${problem.kind} ${problem.text}`, problem])).values()];
}
