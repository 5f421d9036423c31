import { isDependencyFile } from '../checks/dependencies/added.ts';
import type { Progress } from '../core/progress.ts';
import { type Patch, type PatchRun, patchOf } from '../core/run.ts';
import { findCommit } from '../git/revisions.ts';
import type { Project, Trees } from '../git/types.ts';
import { bestRound } from './best-round.ts';

/** Drops a round whose review was cut short, so that it is done again, and gives the work to go on from. */
export function reopen(run: PatchRun): Patch {
  const { result } = run;
  const latest = result.rounds.at(-1);
  if (latest && latest.report.gaps.length > 0 && result.outcome !== 'pass') {
    const patch = latest.round === result.bestRound && patchOf(run, latest.round);
    // A round can gain a gap when it is judged again, and its patch is then in no draft.
    if (patch && latest.attempt) run.draft ??= { start: patch.start, tree: patch.tree, attempt: latest.attempt };
    result.rounds.pop();
    run.patches = run.patches.filter(({ round }) => round !== latest.round);
    result.bestRound = bestRound(result.rounds, run);
  }
  const best = run.patches.find(({ round }) => round === result.bestRound);
  const { start, tree } = run.draft ?? best ?? { start: run.start, tree: run.start };
  return { start, tree };
}

/** Whether the branch that a run made is deleted, or is in HEAD, by a merge or a squash. */
export async function isBranchTaken(
  name: string,
  { parent }: PatchRun,
  { repository, trees }: Project,
): Promise<boolean> {
  const [tip, head] = [await findCommit(repository, `refs/heads/${name}`), await findCommit(repository, 'HEAD')];
  if (!tip || !head || !parent || (await repository.history.mergeBase(tip, head)) === tip) return true;
  const [before, made, now] = [await trees.ofCommit(parent), await trees.ofCommit(tip), await trees.ofCommit(head)];
  const different = new Set(await trees.changedPaths(made, now));
  return (await trees.changedPaths(before, made)).some((path) => !different.has(path));
}

/** Moves the run onto the user's files as they are now. Their manifests win, since they did the install. */
export async function ontoWorkingTree(run: PatchRun, patch: Patch, trees: Trees, progress: Progress): Promise<Patch> {
  const now = await trees.ofWorkingTree();
  const { outcome, applied, bestRound: best } = run.result;
  if (outcome === 'pass' && applied && !run.settings?.branch) run.appliedRound = best;
  if (!run.draft && best !== null && best === run.appliedRound) {
    // The patch is the user's now, so what they have since changed or undone of it stays that way.
    if (now !== patch.start) run.base ??= patch.start;
    return { start: now, tree: now };
  }
  const { tree, conflicts } =
    now === patch.start ? { ...patch, conflicts: [] } : await trees.merge(patch.start, now, patch.tree);
  const clashes = conflicts.filter((path) => !isDependencyFile(path));
  if (clashes.length > 0) {
    progress.warn(
      `Your edits to ${clashes.join(', ')} clash with this run's patch, so it goes on from its own snapshot.`,
    );
    return patch;
  }
  // What the user has taken of the patch is still unapproved, so it must stay in the change that is reviewed.
  const left = new Set(await trees.changedPaths(now, tree));
  const taken = (await trees.changedPaths(patch.start, patch.tree)).some(
    (path) => !left.has(path) && !isDependencyFile(path),
  );
  if (taken || (applied && now !== patch.start)) run.base ??= patch.start;
  run.draft = run.draft && tree !== now ? { ...run.draft, start: now, tree } : null;
  return { start: now, tree };
}
