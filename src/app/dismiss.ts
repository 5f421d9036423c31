import { lstatSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, systemCodeOf, UsageError } from '../core/errors.ts';
import { readIfThere, writeAtomically } from '../core/files.ts';
import { type Finding, isProven } from '../core/finding.ts';
import { DISMISSALS_FILE, formatDismissals, parseDismissals } from '../rules/dismissals.ts';
import { type Call, requireProject } from './call.ts';
import { findFinding } from './findings.ts';
import { type Dismisser, noteDismissal } from './gates/agent-dismissals.ts';
import { AgentMemory } from './gates/agent-memory.ts';

/** The lock is held for a few reads and writes, so one this old was left by a process that was killed. */
const STALE_LOCK_MS = 10_000;
const RETRY_MS = 20;

/** Lets one process at a time update `file`. The lock is an empty folder, which git does not see. */
function withLock(file: string, update: () => void): void {
  const lock = `${file}.lock`;
  const release = (): void => rmSync(lock, { recursive: true, force: true });
  for (;;) {
    try {
      mkdirSync(lock);
      break;
    } catch (error) {
      if (systemCodeOf(error) !== 'EEXIST') {
        const cause = `${file} cannot be written: ${messageOf(error)}`;
        throw new UsageError('unwritable-file', cause, "Check the folder's permissions and free space.");
      }
    }
    const held = lstatSync(lock, { throwIfNoEntry: false });
    if (held && Math.abs(Date.now() - held.mtimeMs) > STALE_LOCK_MS) release();
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
  }
  try {
    update();
  } finally {
    release();
  }
}

/** Records a stored run's finding as false, in the file that the user commits. The Stop hook ignores an agent's. */
export async function dismissFinding(
  call: Call,
  wanted: string,
  reason: string,
  by: Dismisser = 'person',
): Promise<Finding> {
  const file = join(requireProject(call).repository.root, DISMISSALS_FILE);
  const { finding } = (await findFinding(wanted, call)) ?? {};
  if (!finding) {
    throw new UsageError(
      'unusable-run',
      `No stored run has a finding "${wanted}".`,
      'Take the id from `sreview show`. For a finding from CI, review the change here first, or pass --dismiss ID there.',
    );
  }
  const { id, path, rule, quote, title, severity } = finding;
  const dismissal = { id, reason, path, rule, quote, title, severity, proven: isProven(finding) };
  withLock(file, () => {
    const others = parseDismissals(readIfThere(file)).filter((other) => other.id !== id);
    writeAtomically(file, formatDismissals([...others, dismissal]));
    noteDismissal(new AgentMemory(call.store), dismissal, by);
  });
  return finding;
}
