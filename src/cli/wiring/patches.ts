import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { addUsage, type Usage } from '../../core/report.ts';
import { type Patch, type PatchRun, patchOf } from '../../core/run.ts';
import { printable } from '../../core/text.ts';
import { applyToWorkingTree, commitToBranch } from '../../git/deliver.ts';
import type { TreeId } from '../../git/types.ts';
import type { LoopEnding } from '../../loop/loop.ts';
import { nextCommands } from '../../loop/next.ts';
import { storing } from './reviewing.ts';
import { requireProject, type Session } from './session.ts';

const TREES = 'trees.pack';
const UNFINISHED: LoopEnding = { outcome: 'incomplete', reasons: ['The run was stopped, or is still going.'] };

/** Stores a run with its trees as it goes, so that a kill loses no finished step. */
export class Journal {
  private readonly earlier: { usage: Usage; durationMs: number };
  private packed = '';

  constructor(
    private readonly run: PatchRun,
    private readonly session: Session,
    private readonly spent: () => Usage,
  ) {
    this.earlier = { usage: run.result.usage, durationMs: run.result.durationMs };
  }

  async save({ outcome, reasons, install }: LoopEnding = UNFINISHED): Promise<boolean> {
    const { run, session } = this;
    Object.assign(run.result, { outcome, reasons });
    run.result.next = nextCommands(run, install);
    run.result.usage = addUsage(this.earlier.usage, this.spent());
    run.result.durationMs = this.earlier.durationMs + Math.round(process.uptime() * 1000);

    const patches = [...run.patches, ...(run.draft ? [run.draft] : [])];
    const trees = [
      ...new Set([run.start, run.base ?? run.start, ...patches.flatMap(({ start, tree }) => [start, tree])]),
    ];
    const pack = trees.join() === this.packed ? null : await requireProject(session).trees.pack(trees);
    return storing(session, () => {
      // The trees go first, so that no record names one that is missing.
      if (pack) session.runs.attach(run.id, TREES, pack);
      this.packed = trees.join();
      session.runs.save(run);
    });
  }

  /** The last save. If it fails, a patch that exists nowhere else is put where the user can still get it. */
  async close(ending: LoopEnding): Promise<void> {
    const patch = patchOf(this.run);
    if ((await this.save(ending)) || !patch || this.run.result.applied) return;
    const bytes = await requireProject(this.session).trees.diff(patch.start, patch.tree);
    this.run.result.next = [];
    try {
      const file = join(mkdtempSync(join(tmpdir(), 'rescued-patch-')), `${this.run.id}.patch`);
      writeFileSync(file, bytes);
      this.session.terminal.warn(`The patch is in ${file}. Take it with \`git apply\`.`);
    } catch {
      this.session.terminal.warn('There is nowhere to keep the patch, so here it is:');
      process.stderr.write(printable(bytes.toString()));
    }
  }
}

export function findPatchRun(id: string, session: Session): PatchRun {
  const run = session.runs.find(id);
  if (run.kind !== 'review') return run;
  throw new UsageError(
    'unusable-run',
    `Run ${run.id} is a review, and has no patch.`,
    'To have its findings mended, run `sreview loop --fix`.',
  );
}

export async function loadTrees(run: PatchRun, session: Session): Promise<void> {
  const pack = session.runs.attachment(run.id, TREES);
  if (!pack) throw new UsageError('unusable-run', `The snapshot of run ${run.id} is missing.`, 'Start a new run.');
  await requireProject(session).trees.load(pack);
}

export async function loadPatch(run: PatchRun, round: number | null, session: Session): Promise<Patch> {
  const patch = patchOf(run, round);
  if (!patch) {
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has no patch${round === null ? '' : ` for round ${round}`}.`,
      `See what it did with \`sreview show ${run.id}\`.`,
    );
  }
  await loadTrees(run, session);
  return patch;
}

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
  session: Session,
): Promise<string[]> {
  const { repository, trees } = requireProject(session);
  // An earlier round's patch may predate the commit that the run has been resumed on.
  const whole = await trees.merge(patch.start, run.start, patch.tree);
  if (whole.conflicts.length > 0) return whole.conflicts;
  const alone =
    run.base === null && run.parent
      ? await trees.merge(patch.start, await trees.ofCommit(run.parent), patch.tree)
      : null;
  const standsAlone = alone?.conflicts.length === 0 && ((await passesChecks?.(alone.tree)) ?? true);
  const tree = alone && standsAlone ? alone.tree : whole.tree;
  await commitToBranch(repository, trees, {
    name,
    parent: run.parent,
    tree,
    message: run.task ?? 'Mend the findings of a review',
  });
  const company = standsAlone
    ? tree === whole.tree
      ? ''
      : ', without your uncommitted work'
    : ', with any uncommitted work';
  session.terminal.note(`Committed the patch to the branch ${name}${company}.`);
  return [];
}

/** Applies a patch, or commits it to a new branch. Gives the reason if it could not, in which case nothing was touched. */
export async function deliver(
  run: PatchRun,
  patch: Patch,
  delivery: Delivery,
  session: Session,
): Promise<string | null> {
  const { repository, trees } = requireProject(session);
  const { branch } = delivery;
  const conflicts = branch
    ? await toBranch(run, patch, branch, delivery, session)
    : (await applyToWorkingTree(repository, trees, patch.start, patch.tree)).conflicts;
  if (conflicts.length > 0) {
    const remedy = branch
      ? `Read it with: sreview show ${run.id} --patch`
      : `Undo them and apply it, or take it as a branch: sreview apply ${run.id} --branch sreview-${run.id}`;
    return `Your edits to ${conflicts.join(', ')} clash with the patch, so nothing was applied. ${remedy}`;
  }
  if (!branch) session.terminal.note('Applied the patch to your working tree, uncommitted.');
  run.result.applied = true;
  return null;
}
