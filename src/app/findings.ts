import type { Finding } from '../core/finding.ts';
import { type Run, reportsOf } from '../core/run.ts';
import type { Call } from './call.ts';
import { openFindingsFor } from './context.ts';

const MIN_PREFIX = 4;

/** The latest report of a finding, by its id or the beginning of that. An open finding outlives the run that proved it. */
export async function findFinding(id: string, call: Call): Promise<{ finding: Finding; run: Run | null } | null> {
  const isNamed = (finding: Finding): boolean => id.length >= MIN_PREFIX && finding.id.startsWith(id);
  for (const run of call.store.runs.all()) {
    const finding = reportsOf(run)
      .flatMap((report) => report.findings)
      .findLast(isNamed);
    if (finding) return { finding, run };
  }
  const open = (await (await openFindingsFor(call, null))?.all())?.find(({ finding }) => isNamed(finding));
  return open ? { finding: open.finding, run: null } : null;
}
