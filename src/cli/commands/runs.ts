import * as z from 'zod';
import { type RunSummary, type Stats, statsOf, summaryOfRun } from '../../app/runs.ts';
import { SUSPICIOUS_STREAK } from '../../calibrate/streak.ts';
import { orElse } from '../../core/errors.ts';
import { describeCost, NO_USAGE } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { inertJson, oneLine } from '../../report/inert.ts';
import { shortened } from '../../report/wording.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { inert, print } from '../io/streams.ts';
import { table } from '../io/table.ts';

const RunsFlags = z.object({ format: z.enum(['text', 'json']).default('text'), stats: z.boolean().optional() });

function listText(rows: RunSummary[]): string {
  if (rows.length === 0) return 'There are no runs here yet.';
  // Swedish dates read as ISO ones, in local time. `toLocaleString` would make a formatter for each row.
  const dates = new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'short' });
  const cells = rows.map(({ id, kind, createdAt, outcome, unapplied, subject, usage }) => [
    id,
    orElse(() => dates.format(new Date(createdAt)), '?'),
    kind,
    unapplied ? `${outcome}, not applied` : outcome,
    usage.costUsd === null ? '?' : `$${usage.costUsd.toFixed(2)}`,
    shortened(oneLine(subject), 60),
  ]);
  return table([['ID', 'WHEN', 'KIND', 'OUTCOME', 'COST', 'SUBJECT'], ...cells]);
}

function statsText({ runs, reviews, passRate, streak, findings, costUsd, unpricedRuns }: Stats): string {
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

export const run: Handler = (_args, options) => {
  const { format, stats } = RunsFlags.parse(options);
  return withTerminal({}, async (call) => {
    if (stats) {
      const figures = statsOf(call);
      print(format === 'json' ? inertJson({ version: 1, ...figures }) : `${statsText(figures)}\n`);
    } else {
      const runs = [...call.store.runs.all()].map(summaryOfRun);
      print(format === 'json' ? inertJson({ version: 1, runs }) : `${inert(listText(runs))}\n`);
    }
    return EXIT.pass;
  });
};
