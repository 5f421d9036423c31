import { checksOf } from '../checks/commands/check.ts';
import { isTimeout } from '../core/errors.ts';
import { isGreen } from '../core/report.ts';
import { type Patch, type PatchRun, patchOf } from '../core/run.ts';
import { applyToWorkingTree, commitToBranch } from '../git/deliver.ts';
import type { TreeId } from '../git/types.ts';
import { openProver } from '../review/request.ts';
import { blockingAmong } from '../review/verdict.ts';
import type { PatchPlace } from './journal.ts';
import type { LoopEnding } from './loop.ts';
import type { LoopContext } from './steps.ts';

const MAX_RECHECKS = 3;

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
  run.settings = { ...run.settings, branch };
  return null;
}

/** Delivers a patch that has just passed, but only onto code that was checked with it. Gives the reason if it does not. */
export async function deliverChecked(
  run: PatchRun,
  patch: Patch,
  context: PatchPlace & LoopContext,
): Promise<string | null> {
  const { settings, trees, execution, project } = context;
  const { branch } = settings;
  const checks = checksOf(settings);
  const failuresIn = async (head: TreeId): Promise<string[]> => {
    const due = await execution.checks.concerning(checks, { base: run.base ?? patch.start, head });
    const results = await execution.checks.judge(due, { base: run.base ?? patch.start, head });
    const prover = await openProver(context, { checks }, run.base ?? patch.start);
    const open = (await prover?.stillOpen(blockingAmong(run.held, context.policy), head)) ?? [];
    return [
      ...results.filter((result) => !isGreen(result)).map(({ name }) => `the check "${name}"`),
      ...open.map(({ id }) => `the repro ${id}`),
    ];
  };
  const passesChecks = async (head: TreeId): Promise<boolean> => (await failuresIn(head)).length === 0;
  if (branch) return deliver(run, patch, { branch, passesChecks }, context);

  const kept = `so nothing was applied. The patch is kept: sreview apply ${run.id}`;
  // The user may go on working while the checks run.
  for (let checked = patch.start, tries = 0; ; tries++) {
    if ((await project.repository.history.currentBranch()) !== context.startBranch)
      return `Another branch has been checked out since the run began, ${kept}`;
    const now = await trees.ofWorkingTree();
    const merged = now === checked ? null : await trees.merge(patch.start, now, patch.tree);
    if (!merged || merged.conflicts.length > 0) return deliver(run, patch, {}, context);
    if (tries === MAX_RECHECKS) return `Your files kept changing while the patch was checked with them, ${kept}`;
    const failures = await failuresIn(merged.tree);
    if (failures.length > 0) return `With your newer edits, the patch fails ${failures.join(' and ')}, ${kept}`;
    checked = now;
  }
}

/** Applies a patch that has passed, or commits it, as the settings say. If it cannot, the pass becomes an escalation. */
export async function deliverIfPassed(
  run: PatchRun,
  ending: LoopEnding,
  context: PatchPlace & LoopContext,
): Promise<LoopEnding> {
  const { apply = true, branch } = context.settings;
  const patch = patchOf(run);
  if (ending.outcome !== 'pass' || !patch || !(apply || branch)) return ending;
  const refusal = await deliverChecked(run, patch, context);
  return refusal ? { outcome: 'escalated', reasons: ['The review passed.', refusal] } : ending;
}
