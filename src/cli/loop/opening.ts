import * as z from 'zod';
import { type Change, changeBetween } from '../../change/change.ts';
import { takeChange } from '../../change/sources.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import type { Patch, PatchRun } from '../../core/run.ts';
import { findCommit } from '../../git/revisions.ts';
import { ontoWorkingTree, reopen } from '../../loop/resume.ts';
import { Flags } from '../wiring/flags.ts';
import { newPatchRun, readTask } from '../wiring/generating.ts';
import { findPatchRun, loadTrees } from '../wiring/patches.ts';
import { lastingFlags } from '../wiring/resume-flags.ts';
import { requireProject, type Session } from '../wiring/session.ts';

export const LoopFlags = Flags.extend({
  taskFile: z.string().optional(),
  fix: z.boolean().optional(),
  base: z.string().optional(),
  resume: z.string().optional(),
  maxRounds: z.number().default(MAX_ROUNDS),
  blind: z.boolean().optional(),
  allowTestChanges: z.boolean().optional(),
  apply: z.boolean().default(true),
  branch: z.string().optional(),
});
export type LoopFlags = z.infer<typeof LoopFlags>;

export interface Opening {
  run: PatchRun;
  flags: LoopFlags;
  patch: Patch;
  /** With --fix, the change that was already there. */
  existing: Change | null;
  guidance: string | null;
}

export async function openNew(argument: string | undefined, options: object, session: Session): Promise<Opening> {
  const flags = LoopFlags.parse(options);
  const project = requireProject(session);
  const task = await readTask(argument, flags.taskFile, session);
  if (task === null && !flags.fix) {
    throw new UsageError(
      'invalid-option',
      'There is no task.',
      'Give one, as in `sreview loop "what to do"`, or mend the present change with --fix.',
    );
  }
  if (flags.base && !flags.fix)
    throw new UsageError('invalid-option', '--base works only with --fix.', 'Add --fix, or drop --base.');
  const run = await newPatchRun('loop', task, lastingFlags(options), project);
  const existing = flags.fix
    ? await takeChange(flags.base ? { kind: 'base', ref: flags.base } : { kind: 'default' }, project)
    : null;
  if (existing) {
    run.base = existing.revisions?.base ?? run.start;
    if (run.base === run.start)
      throw new UsageError(
        'empty-change',
        'There is no change to fix.',
        'Give a task without --fix, or name the change with --base REF.',
      );
    session.terminal.note(`Starting from ${existing.description}.`);
  }
  return { run, flags, patch: { start: run.start, tree: run.start }, existing, guidance: null };
}

export async function openStored(
  id: string,
  argument: string | undefined,
  options: Record<string, unknown>,
  session: Session,
): Promise<Opening> {
  const run = findPatchRun(id, session);
  if (run.kind === 'loop' && run.result.outcome === 'pass') {
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has already passed.`,
      run.result.applied ? 'Start a new one.' : `Take its patch with \`sreview apply ${run.id}\`.`,
    );
  }
  const given = LoopFlags.parse(options);
  // Commander sets each `--no-x` that was not given to true, which must not undo what the run was started with.
  const chosen = Object.entries(options).filter(
    ([name, value]) => !(value === true && ['tools', 'cache', 'exec', 'apply'].includes(name)),
  );
  const flags = { ...run.flags, ...Object.fromEntries(chosen) };
  const guidance = await readTask(argument, given.taskFile, session);
  await loadTrees(run, session);
  const project = requireProject(session);
  const patch = await ontoWorkingTree(run, reopen(run), project.trees, session.terminal);
  const parent = patch.start === run.start ? run.parent : await findCommit(project.repository, 'HEAD');
  Object.assign(run, { kind: 'loop', flags: lastingFlags(flags), start: patch.start, parent });
  run.result.applied = false;
  // What has been committed since the base may not write its own rules. The user's edits since then may.
  const existing =
    run.flags.fix && run.base && parent
      ? await changeBetween(project.trees, run.base, await project.trees.ofCommit(parent), 'the existing change')
      : null;
  return { run, flags: LoopFlags.parse(flags), patch, existing, guidance };
}
