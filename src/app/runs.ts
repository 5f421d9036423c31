import { join } from 'node:path';
import { readStreak } from '../calibrate/streak.ts';
import { readIfThere } from '../core/files.ts';
import type { Finding } from '../core/finding.ts';
import { addUsage, NO_USAGE, type Report, type Usage } from '../core/report.ts';
import { patchOf, type Run, reportsOf, resultOf } from '../core/run.ts';
import { DISMISSALS_FILE, parseDismissals } from '../rules/dismissals.ts';
import type { Call } from './call.ts';

export interface Stats {
  runs: number;
  /** Those that were put to a model. Each round of a loop is one. */
  reviews: Record<'total' | Report['verdict'], number>;
  /** From 0 to 1, or null with no reviews. */
  passRate: number | null;
  streak: number;
  /** The reviewer's, each counted once however often it was reported. */
  findings: { total: number; refuted: number; dismissed: number };
  /** Of the runs whose price is known. */
  costUsd: number;
  unpricedRuns: number;
}

export function statsOf({ store, project }: Call): Stats {
  const all = [...store.runs.all()];
  const reports = all.flatMap(reportsOf).filter(({ model, usage }) => model !== null || usage.requests > 0);
  const ended = (verdict: Report['verdict']): number => reports.filter((report) => report.verdict === verdict).length;

  const findings = reports.flatMap((report) => report.findings).filter(({ source }) => source === 'reviewer');
  const distinct = (counts: (finding: Finding) => boolean): number =>
    new Set(findings.filter(counts).map(({ id }) => id)).size;
  // A finding is dismissed after the run that reported it was stored.
  const dismissals = parseDismissals(project && readIfThere(join(project.repository.root, DISMISSALS_FILE)));

  const priced = all.map((run) => resultOf(run).usage).filter(({ costUsd }) => costUsd !== null);
  return {
    runs: all.length,
    reviews: { total: reports.length, pass: ended('pass'), blocked: ended('blocked'), incomplete: ended('incomplete') },
    passRate: reports.length > 0 ? ended('pass') / reports.length : null,
    streak: readStreak(store.folder).length,
    findings: {
      total: distinct(() => true),
      refuted: distinct(({ proof }) => proof === 'refuted'),
      dismissed: distinct(({ id, dismissed }) => dismissed !== null || dismissals.some((each) => each.id === id)),
    },
    costUsd: priced.reduce(addUsage, NO_USAGE).costUsd ?? 0,
    unpricedRuns: all.length - priced.length,
  };
}

export interface RunSummary {
  id: string;
  kind: Run['kind'];
  createdAt: string;
  outcome: string;
  /** Whether it holds a patch that was never applied. */
  unapplied: boolean;
  subject: string;
  usage: Usage;
}

export function summaryOfRun(run: Run): RunSummary {
  const { id, kind, createdAt } = run;
  const { usage } = resultOf(run);
  if (run.kind === 'review')
    return { id, kind, createdAt, outcome: run.report.verdict, unapplied: false, subject: run.report.change, usage };
  const unapplied = !run.result.applied && patchOf(run) !== null;
  const subject = run.task ?? 'fix the existing change';
  return { id, kind, createdAt, outcome: run.result.outcome, unapplied, subject, usage };
}
