import { describeCheck } from '../checks/commands/describe.ts';
import type { Finding } from '../core/finding.ts';
import { clipOutput } from '../core/output/clip.ts';
import type { Progress } from '../core/progress.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { Attempt, CheckResult } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import type { Fault } from '../model/types.ts';
import type { WorkingCopy } from './working-copy.ts';

/** How often a round's work is sent back before it is reviewed as it is. */
export const MAX_REFUSALS = 2;

/** What the copy's present files fail. */
export interface Validation {
  /** The checks and the contracts. */
  checks(): Promise<CheckResult[]>;
  /** The held repros. Null where none is held. */
  repros: (() => Promise<Finding[]>) | null;
}

/** Whatever writes a change. */
export interface ChangeGenerator {
  /** Edits `copy` as the brief asks. */
  write(brief: Packet, copy: WorkingCopy, validation: Validation): Promise<{ attempt: Attempt; fault: Fault | null }>;
}

export function describeOpen(findings: Finding[]): string {
  const described = findings.map(({ id, title, repro }) =>
    fence(
      [`${id}: ${title}`, repro?.command, clipOutput(repro?.after?.output ?? '', 3000, repro?.expect), repro?.note]
        .filter(Boolean)
        .join('\n'),
    ),
  );
  return findings.length > 0
    ? prompt('generate/repros#fail', { findings: described.join('\n\n') })
    : prompt('generate/repros#pass');
}

/** What the generator is told of the checks and repros that its work fails. Null if it can be handed over. */
export async function reasonsToRefuse(
  { checks, repros }: Validation,
  { disputes }: Attempt,
  progress: Progress,
): Promise<string | null> {
  const failures = await checks();
  // A disputed finding is for a person to decide.
  const open = ((await repros?.()) ?? []).filter(({ id }) => !disputes.some(({ finding }) => finding.includes(id)));
  if (failures.length + open.length === 0) return null;
  const names = [...failures.map(({ name }) => name), ...open.map(({ id }) => `the repro ${id}`)];
  progress.note(`Sent back to the generator: ${names.join(', ')} failed.`);
  return [...failures.map(describeCheck), ...(open.length > 0 ? [describeOpen(open)] : [])].join('\n\n');
}
