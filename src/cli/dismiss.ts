import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { readIfThere } from '../core/files.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { reportsOf } from '../core/run.ts';
import { DISMISSALS_FILE, formatDismissals, parseDismissals } from '../rules/dismissals.ts';
import type { RunStore } from '../store/runs.ts';
import { EXIT } from './exit-codes.ts';
import { inert, print } from './io/streams.ts';
import type { Handler } from './program.ts';
import { requireProject, withSession } from './wiring/session.ts';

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

export const run: Handler = ([wanted = ''], options) => {
  const { reason } = z.object({ reason: z.string() }).parse(options);
  return withSession({}, async (session) => {
    const file = join(requireProject(session).repository.root, DISMISSALS_FILE);
    const finding = findFinding(wanted, session.runs);
    const { id, path, rule, quote, title, severity } = finding;
    const others = parseDismissals(readIfThere(file)).filter((dismissal) => dismissal.id !== id);
    // Renamed into place, so that a full disk cannot cost the earlier dismissals.
    const partial = `${file}.${process.pid}.part`;
    writeFileSync(
      partial,
      formatDismissals([...others, { id, reason, path, rule, quote, title, severity, proven: isProven(finding) }]),
      { flag: 'wx' },
    );
    renameSync(partial, file);
    print(`${inert(`Dismissed ${id}: ${title}`)}\nCommit ${DISMISSALS_FILE} to share it.\n`);
    return EXIT.pass;
  });
};
