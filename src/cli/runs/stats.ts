import { join } from 'node:path';
import { readStreak, SUSPICIOUS_STREAK } from '../../calibrate/streak.ts';
import { readIfThere } from '../../core/files.ts';
import type { Finding } from '../../core/finding.ts';
import { addUsage, NO_USAGE, type Report } from '../../core/report.ts';
import { reportsOf, resultOf } from '../../core/run.ts';
import { count } from '../../core/text.ts';
import { describeCost } from '../../report/wording.ts';
import { DISMISSALS_FILE, parseDismissals } from '../../rules/dismissals.ts';
import { table } from '../io/table.ts';
import type { Session } from '../wiring/session.ts';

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

export function statsOf({ runs, project, stateFolder }: Session): Stats {
  const all = [...runs.all()];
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
    streak: readStreak(stateFolder).length,
    findings: {
      total: distinct(() => true),
      refuted: distinct(({ proof }) => proof === 'refuted'),
      dismissed: distinct(({ id, dismissed }) => dismissed !== null || dismissals.some((each) => each.id === id)),
    },
    costUsd: priced.reduce(addUsage, NO_USAGE).costUsd ?? 0,
    unpricedRuns: all.length - priced.length,
  };
}

export function statsText({ runs, reviews, passRate, streak, findings, costUsd, unpricedRuns }: Stats): string {
  const advice = streak >= SUSPICIOUS_STREAK ? '; check the reviewer with `sreview calibrate`' : '';
  const unpriced = unpricedRuns > 0 ? `, and ${count(unpricedRuns, 'run')} of unknown price` : '';
  return table([
    ['Runs', String(runs)],
    [
      'Reviews',
      `${reviews.total}: ${reviews.pass} passed, ${reviews.blocked} blocked, ${reviews.incomplete} incomplete`,
    ],
    ['Pass rate', passRate === null ? '-' : `${Math.round(100 * passRate)}%`],
    ['Streak', `${count(streak, 'approval')} in a row with no finding${advice}`],
    ['Findings', `${findings.total}: ${findings.refuted} refuted, ${findings.dismissed} dismissed`],
    ['Cost', `${describeCost({ ...NO_USAGE, costUsd })}${unpriced}`],
  ]);
}
