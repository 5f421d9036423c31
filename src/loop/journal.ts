import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Env, tempFolderOf } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import { addUsage, type Usage } from '../core/report.ts';
import { type Patch, type PatchRun, patchOf } from '../core/run.ts';
import type { Project } from '../git/types.ts';
import type { Models } from '../model/models.ts';
import type { Store } from '../store/store.ts';
import type { LoopEnding } from './loop.ts';
import { nextCommands } from './next.ts';

const TREES = 'trees.pack';

const UNFINISHED: LoopEnding = { outcome: 'incomplete', reasons: ['The run was stopped, or is still going.'] };

/** What storing and delivering a patch need of a use case's context. */
export interface PatchPlace {
  project: Project;
  store: Store;
  progress: Progress;
  signal: AbortSignal;
}

/** Stores a run with its trees as it goes, so that a kill loses no finished step. */
export class Journal {
  private readonly earlier: { usage: Usage; durationMs: number };
  private packed = '';

  constructor(
    private readonly run: PatchRun,
    private readonly context: PatchPlace & { models: Models; startedAt: number; env: Env },
  ) {
    this.earlier = { usage: run.result.usage, durationMs: run.result.durationMs };
  }

  async save({ outcome, reasons, install }: LoopEnding = UNFINISHED): Promise<boolean> {
    const { run } = this;
    const { project, store, models, startedAt } = this.context;
    Object.assign(run.result, { outcome, reasons });
    run.result.next = nextCommands(run, install);
    run.result.usage = addUsage(this.earlier.usage, models.budget.usage());
    run.result.durationMs = this.earlier.durationMs + Date.now() - startedAt;

    const patches = [...run.patches, ...(run.draft ? [run.draft] : [])];
    const trees = [
      ...new Set([run.start, run.base ?? run.start, ...patches.flatMap(({ start, tree }) => [start, tree])]),
    ];
    const pack = trees.join() === this.packed ? null : await project.trees.pack(trees);
    return store.tryWrite((runs) => {
      // The trees go first, so that no record names one that is missing.
      if (pack) runs.attach(run.id, TREES, pack);
      this.packed = trees.join();
      runs.save(run);
    });
  }

  /** The last save. If it fails, a patch that exists nowhere else is put where the user can still get it. */
  async close(ending: LoopEnding): Promise<void> {
    const patch = patchOf(this.run);
    if ((await this.save(ending)) || !patch || this.run.result.applied) return;
    const { project, progress, env } = this.context;
    const bytes = await project.trees.diff(patch.start, patch.tree);
    this.run.result.next = [];
    try {
      const file = join(mkdtempSync(join(tempFolderOf(env), 'rescued-patch-')), `${this.run.id}.patch`);
      writeFileSync(file, bytes);
      progress.warn(`The patch is in ${file}. Take it with \`git apply\`.`);
    } catch {
      progress.warn(`There is nowhere to keep the patch, so here it is:\n${bytes}`);
    }
  }
}

export function findPatchRun(id: string, store: Store): PatchRun {
  const run = store.runs.find(id);
  if (run.kind !== 'review') return run;
  throw new UsageError(
    'unusable-run',
    `Run ${run.id} is a review, and has no patch.`,
    'To have its findings fixed, run `sreview loop --fix`.',
  );
}

export async function loadTrees(run: PatchRun, { project, store }: PatchPlace): Promise<void> {
  const pack = store.runs.attachment(run.id, TREES);
  if (!pack) throw new UsageError('unusable-run', `The snapshot of run ${run.id} is missing.`, 'Start a new run.');
  await project.trees.load(pack);
}

export async function loadPatch(run: PatchRun, round: number | null, place: PatchPlace): Promise<Patch> {
  const patch = patchOf(run, round);
  if (!patch) {
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has no patch${round === null ? '' : ` for round ${round}`}.`,
      `See what it did with \`sreview show ${run.id}\`.`,
    );
  }
  await loadTrees(run, place);
  return patch;
}
