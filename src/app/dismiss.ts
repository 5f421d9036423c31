import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { readIfThere, writeAtomically } from '../core/files.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { reportsOf } from '../core/run.ts';
import { DISMISSALS_FILE, formatDismissals, parseDismissals } from '../rules/dismissals.ts';
import type { RunStore } from '../store/store.ts';
import { type Call, requireProject } from './call.ts';

const MIN_PREFIX = 4;

function findFinding(id: string, runs: RunStore): Finding {
  for (const run of runs.all()) {
    const findings = reportsOf(run).flatMap((report) => report.findings);
    const finding = findings.findLast((candidate) => id.length >= MIN_PREFIX && candidate.id.startsWith(id));
    if (finding) return finding;
  }
  throw new UsageError(
    'unusable-run',
    `No stored run has a finding "${id}".`,
    'Take the id from `sreview show`. For a finding from CI, review the change here first, or pass --dismiss ID there.',
  );
}

/** Records a stored run's finding as false, in the file that the user commits. */
export function dismissFinding(call: Call, wanted: string, reason: string): Finding {
  const file = join(requireProject(call).repository.root, DISMISSALS_FILE);
  const finding = findFinding(wanted, call.store.runs);
  const { id, path, rule, quote, title, severity } = finding;
  const others = parseDismissals(readIfThere(file)).filter((dismissal) => dismissal.id !== id);
  writeAtomically(
    file,
    formatDismissals([...others, { id, reason, path, rule, quote, title, severity, proven: isProven(finding) }]),
  );
  return finding;
}
