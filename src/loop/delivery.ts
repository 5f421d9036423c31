import { checksOf } from '../checks/commands/runner.ts';
import { isTimeout } from '../core/errors.ts';
import { isGreen } from '../core/report.ts';
import { type Patch, type PatchRun, patchOf } from '../core/run.ts';
import { applyToWorkingTree, commitToBranch } from '../git/deliver.ts';
import type { TreeId } from '../git/types.ts';
import type { PatchPlace } from './journal.ts';
import type { LoopEnding } from './loop.ts';
import type { LoopContext } from './steps.ts';

interface Delivery {
  branch?: string | undefined;
  /** Given where code can be run, to find out whether the patch works without the user's uncommitted work. */
  passesChecks?(tree: TreeId): Promise<boolean>;
}

/** Gives the paths that clash. The user's uncommitted work stays off the branch, unless the patch builds on it. */
async function toBranch(
  run: PatchRun,
  patch: Patch,
  name: string,
  { passesChecks }: Delivery,
  place: PatchPlace,
): Promise<string[]> {
  const { repository, trees } = place.project;
  // An earlier round's patch may predate the commit that the run has been resumed on.
  const whole = await trees.merge(patch.start, run.start, patch.tree);
  if (whole.conflicts.length > 0) return whole.conflicts;
  const alone =
    run.base === null && run.parent
      ? await trees.merge(patch.start, await trees.ofCommit(run.parent), patch.tree)
      : null;
  const standsAlone = alone?.conflicts.length === 0 && ((await passesChecks?.(alone.tree)) ?? true);
  const tree = alone && standsAlone ? alone.tree : whole.tree;
  const message = run.task ?? 'Fix the findings of a review';
  await commitToBranch(repository, trees, { name, parent: run.parent, tree, message });
  const leftOut = tree === whole.tree ? '' : ', without your uncommitted work';
  place.progress.note(
    `Committed the patch to the branch ${name}${standsAlone ? leftOut : ', with any uncommitted work'}.`,
  );
  return [];
}

/** Applies a patch, or commits it to a new branch. Gives the reason if it could not, in which case nothing was touched. */
export async function deliver(
  run: PatchRun,
  patch: Patch,
  delivery: Delivery,
  place: PatchPlace,
): Promise<string | null> {
  const { repository, trees } = place.project;
  const { branch } = delivery;
  // A patch that passed just within the time limit is still delivered.
  if (!isTimeout(place.signal.reason)) place.signal.throwIfAborted();
  const conflicts = branch
    ? await toBranch(run, patch, branch, delivery, place)
    : (await applyToWorkingTree(repository, trees, patch.start, patch.tree)).conflicts;
  if (conflicts.length > 0) {
    const remedy = branch
      ? `Read it with: sreview show ${run.id} --patch`
      : `Undo them and apply it, or take it as a branch: sreview apply ${run.id} --branch sreview-${run.id}`;
    return `Your edits to ${conflicts.join(', ')} clash with the patch, so nothing was applied. ${remedy}`;
  }
  if (!branch) place.progress.note('Applied the patch to your working tree, uncommitted.');
  run.result.applied = true;
  return null;
}

/** Applies a patch that has passed, or commits it, as the settings say. A clash turns the pass into an escalation. */
export async function deliverIfPassed(
  run: PatchRun,
  ending: LoopEnding,
  context: PatchPlace & LoopContext,
): Promise<LoopEnding> {
  const { apply = true, branch, checks } = context.settings;
  const patch = patchOf(run);
  if (ending.outcome !== 'pass' || !patch || !(apply || branch)) return ending;
  const passesChecks = async (head: TreeId): Promise<boolean> =>
    (await context.execution.checks.judge(checksOf(checks), { base: patch.start, head })).every(isGreen);
  const clash = await deliver(run, patch, { branch, passesChecks }, context);
  return clash ? { outcome: 'escalated', reasons: ['The review passed.', clash] } : ending;
}
