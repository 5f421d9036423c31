import { UsageError } from '../core/errors.ts';
import type { CheckResult, GenerateReport } from '../core/report.ts';
import type { PatchRun } from '../core/run.ts';
import type { RoundState } from '../generate/brief.ts';
import { openGeneration } from '../generate/generation.ts';
import { deliverChecked } from '../loop/delivery.ts';
import { Journal } from '../loop/journal.ts';
import { type LoopEnding, recordHandover } from '../loop/loop.ts';
import type { Preview } from '../review/preview.ts';
import type { Trust } from '../rules/load.ts';
import type { Call } from './call.ts';
import {
  newPatchRun,
  type Opening,
  openPatchContext,
  type PatchContext,
  previewBrief,
  type TaskOptions,
  taskOf,
} from './patch-run.ts';

export interface Generated {
  report: GenerateReport;
  /** The patch byte for byte. Empty where the work is unfinished. */
  patch: Buffer;
  /** The patch is finished, but a check or a contract fails on it. */
  isBlocked: boolean;
}

async function open(
  call: Call,
  options: TaskOptions,
  opening: Opening,
): Promise<{ run: PatchRun; context: PatchContext }> {
  if (taskOf(options) === null)
    throw new UsageError('invalid-option', 'There is no task.', 'Give one: sreview generate "what to do"');
  const run = await newPatchRun(call, 'generate', options);
  return { run, context: await openPatchContext(call, run, null, opening) };
}

function firstState({ start }: PatchRun, red: CheckResult[]): RoundState {
  return { base: start, from: { start, tree: start }, red, review: null, guidance: null };
}

export async function dryRunGenerate(call: Call, options: TaskOptions, trust: Trust): Promise<Preview> {
  const { run, context } = await open(call, options, { trust, isDryRun: true });
  return previewBrief(firstState(run, []), context);
}

/** Writes a change, with no review. */
export async function runGenerate(call: Call, options: TaskOptions, trust: Trust): Promise<Generated> {
  const { run, context } = await open(call, options, { trust });
  const generation = await openGeneration(run, context);
  const state = firstState(run, await generation.preflight(run.start));
  const journal = new Journal(run, context);
  const handover = await generation.generate(state);
  const { patch, attempt } = handover;
  const unfinished = recordHandover(run, handover, state.from);
  await journal.save();

  const failures = unfinished || !run.draft ? [] : await generation.failuresOf(patch);
  const isBlocked = failures.some(({ status }) => status === 'failed');
  let ending: LoopEnding = unfinished ?? { outcome: 'pass', reasons: ['The patch has not been reviewed.'] };
  if (!unfinished && !run.draft) {
    ending = { outcome: 'incomplete', reasons: [`The generator changed nothing. It said: ${attempt.summary}`] };
  } else if (failures.length > 0) {
    const reasons = failures.map(({ name, status, note }) =>
      `The check "${name}" ${status === 'failed' ? 'failed' : 'could not run'}. ${note ?? ''}`.trimEnd(),
    );
    ending = { outcome: isBlocked ? 'escalated' : 'incomplete', reasons };
  }
  const { apply, branch } = context.settings;
  const clash = (apply || branch) && ending.outcome === 'pass' ? await deliverChecked(run, patch, context) : null;
  await journal.close(clash ? { outcome: 'escalated', reasons: [clash] } : ending);

  // Unfinished work must not be passed on as if it were the change.
  const bytes = unfinished ? Buffer.alloc(0) : await context.trees.diff(patch.start, patch.tree);
  return { report: { ...run.result, summary: attempt.summary, patch: bytes.toString() }, patch: bytes, isBlocked };
}
