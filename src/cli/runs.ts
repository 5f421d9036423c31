import * as z from 'zod';
import type { Usage } from '../core/report.ts';
import { patchOf, type Run, resultOf } from '../core/run.ts';
import { inertJson, oneLine } from '../report/inert.ts';
import { shortened } from '../report/wording.ts';
import { EXIT } from './exit-codes.ts';
import { inert, print } from './io/streams.ts';
import { table } from './io/table.ts';
import type { Handler } from './program.ts';
import { statsOf, statsText } from './runs/stats.ts';
import { withSession } from './wiring/session.ts';

const RunsFlags = z.object({ format: z.enum(['text', 'json']).default('text'), stats: z.boolean().optional() });

interface Row {
  id: string;
  kind: Run['kind'];
  createdAt: string;
  outcome: string;
  /** Whether it holds a patch that was never applied. */
  unapplied: boolean;
  subject: string;
  usage: Usage;
}

function rowOf(run: Run): Row {
  const { id, kind, createdAt } = run;
  const { usage } = resultOf(run);
  if (run.kind === 'review')
    return { id, kind, createdAt, outcome: run.report.verdict, unapplied: false, subject: run.report.change, usage };
  const unapplied = !run.result.applied && patchOf(run) !== null;
  return {
    id,
    kind,
    createdAt,
    outcome: run.result.outcome,
    unapplied,
    subject: run.task ?? 'mend the existing change',
    usage,
  };
}

function listText(rows: Row[]): string {
  const cells = rows.map(({ id, kind, createdAt, outcome, unapplied, subject, usage }) => [
    id,
    // Swedish dates read as ISO ones, in local time.
    new Date(createdAt).toLocaleString('sv', { dateStyle: 'short', timeStyle: 'short' }),
    kind,
    unapplied ? `${outcome}, not applied` : outcome,
    usage.costUsd === null ? '?' : `$${usage.costUsd.toFixed(2)}`,
    shortened(oneLine(subject), 60),
  ]);
  return table([['ID', 'WHEN', 'KIND', 'OUTCOME', 'COST', 'SUBJECT'], ...cells]);
}

export const run: Handler = (_args, options) => {
  const { format, stats } = RunsFlags.parse(options);
  return withSession({}, async (session) => {
    if (stats) {
      const figures = statsOf(session);
      print(format === 'json' ? inertJson({ version: 1, ...figures }) : `${statsText(figures)}\n`);
      return EXIT.pass;
    }
    const rows = [...session.runs.all()].map(rowOf);
    if (format === 'json') print(inertJson({ version: 1, runs: rows }));
    else print(`${inert(rows.length > 0 ? listText(rows) : 'There are no runs here yet.')}\n`);
    return EXIT.pass;
  });
};
