import { resolve } from 'node:path';
import { type Change, changeBetween } from '../change/change.ts';
import { rangeAsBase } from '../change/misplaced.ts';
import { takeChange } from '../change/sources.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { type Finding, isProven } from '../core/finding.ts';
import type { PatchRun, ReviewRun } from '../core/run.ts';
import { openGeneration } from '../generate/generation.ts';
import { checkBranchName } from '../git/deliver.ts';
import { findCommit } from '../git/revisions.ts';
import { deliverIfPassed } from '../loop/delivery.ts';
import { findPatchRun, Journal, loadTrees } from '../loop/journal.ts';
import { type LoopEnding, type LoopStart, runFromStart } from '../loop/loop.ts';
import { isBranchTaken, ontoWorkingTree, reopen } from '../loop/resume.ts';
import { loopSteps, roundRequest } from '../loop/steps.ts';
import { upgradeRun } from '../loop/upgrade.ts';
import { type Preview, previewReview } from '../review/preview.ts';
import { GivenSettings, lastingSettings, mergeLayers } from '../rules/layers.ts';
import type { Trust } from '../rules/load.ts';
import type { SettingsLayer } from '../rules/settings.ts';
import { refuseUnusedPr } from './authors-words.ts';
import { acceptAsFault, type Call, requireProject } from './call.ts';
import {
  newPatchRun,
  type Opening,
  openPatchContext,
  type PatchContext,
  previewBrief,
  type TaskOptions,
  taskOf,
} from './patch-run.ts';
import { reviewAndKeep, settingsOfReview } from './review.ts';

export interface LoopRequest extends TaskOptions {
  /** Start by reviewing the change that is already there. */
  fix?: boolean | undefined;
  base?: string | undefined;
  /** The run to go on with. `task` is then guidance. */
  resume?: string | undefined;
  /** With `fix`: a stored review whose change, settings and chosen proofs the loop takes over. */
  takenFrom?: { review: ReviewRun; findings: Finding[] };
  /** Asks the person a question, where there is one to ask. */
  confirm?: ((question: string) => Promise<boolean>) | undefined;
}

interface Opened extends LoopStart {
  /** With --fix, the change that was already there. */
  existing: Change | null;
  given: SettingsLayer;
}

async function openNew(call: Call, request: LoopRequest): Promise<Opened> {
  const { fix, base } = request;
  const project = requireProject(call);
  if (taskOf(request) === null && !fix) {
    const remedy = 'Give one, as in `sreview loop "what to do"`, or fix the present change with --fix.';
    throw new UsageError('invalid-option', 'There is no task.', remedy);
  }
  if (base && !fix)
    throw new UsageError('invalid-option', '--base works only with --fix.', 'Add --fix, or drop --base.');

  const review = request.takenFrom?.review;
  const given = review ? mergeLayers(settingsOfReview(review), call.given) : call.given;
  const run = await newPatchRun({ ...call, given }, 'loop', request);
  run.authorsWords = review?.authorsWords;
  run.held = request.takenFrom?.findings.filter(isProven) ?? [];
  // A base that was never committed is gone by now.
  const reviewed = review?.revisions && (await project.trees.ofCommit(review.revisions.base).catch(() => null));
  const existing = reviewed
    ? await changeBetween(project.trees, reviewed, run.start, 'the reviewed change')
    : fix
      ? await takeChange(base ? { kind: 'base', ref: base } : { kind: 'default' }, project).catch((error: unknown) => {
          throw rangeAsBase(base) ?? error;
        })
      : null;
  if (existing) {
    Object.assign(run, { fix, base: existing.revisions?.base ?? run.start });
    if (run.base === run.start) {
      const remedy = 'Give a task without --fix, or name the change with --base REF.';
      throw new UsageError('empty-change', 'There is no change to fix.', remedy);
    }
    call.progress.note(`Starting from ${existing.description}.`);
    for (const note of existing.notes) call.progress.warn(note);
  }
  return { run, patch: { start: run.start, tree: run.start }, guidance: null, existing, given };
}

async function openStored(call: Call, id: string, request: LoopRequest): Promise<Opened> {
  if (request.fix)
    throw new UsageError('invalid-option', '--resume and --fix each say where to start.', 'Give only one.');
  const project = requireProject(call);
  const { repository, trees } = project;
  const run = upgradeRun(findPatchRun(id, call.store));
  const guidance = taskOf(request);
  if (run.kind === 'loop' && run.result.outcome === 'pass') {
    const take = run.result.applied ? '' : `Take its patch with \`sreview apply ${run.id}\`. `;
    const remedy = `${take}To add to it, say what: sreview loop --resume ${run.id} "now also…"`;
    if (guidance === null) throw new UsageError('unusable-run', `Run ${run.id} has already passed.`, remedy);
    // A follow-up is more to do, so the reviewer must hear of it. The rounds that passed without it cannot be the best.
    run.task = [run.task, guidance].filter(Boolean).join('\n\n');
    run.followUpAfter = run.result.rounds.at(-1)?.round;
  }
  const { branch } = GivenSettings.parse(run.settings);
  if (branch && run.result.applied) {
    // sreview never moves a branch. More work goes to a new one, until the user has merged or deleted the last.
    const isTaken = await isBranchTaken(branch, run, project);
    run.settings = { ...run.settings, branch: isTaken ? undefined : `${branch}-${run.result.rounds.length + 1}` };
  }
  const stored = GivenSettings.parse(run.settings);
  // The model and the login that were chosen for one generator are not for another.
  const { generator, generatorCommand } = call.given;
  const chosen = generatorCommand ?? generator;
  if (chosen && chosen !== (stored.generatorCommand ?? stored.generator ?? 'builtin'))
    stored.generatorModel = stored.generatorEnv = stored.generatorPaths = undefined;
  const given = mergeLayers(stored, call.given);
  await loadTrees(run, { ...call, project });
  const patch = await ontoWorkingTree(run, reopen(run), trees, call.progress);
  const parent = patch.start === run.start ? run.parent : await findCommit(repository, 'HEAD');
  const taskFile = request.taskFile ? resolve(call.cwd, request.taskFile) : run.taskFile;
  Object.assign(run, { kind: 'loop', settings: lastingSettings(given), taskFile, start: patch.start, parent });
  run.result.applied = false;

  // What has been committed since the base may not write its own rules. The user's edits since then may.
  const committed = run.fix && parent && (await trees.ofCommit(parent));
  const existing =
    committed && run.base ? await changeBetween(trees, run.base, committed, 'the existing change') : null;
  return { run, patch, guidance, existing, given };
}

async function open(
  call: Call,
  request: LoopRequest,
  opening: Opening,
): Promise<{ start: LoopStart; context: PatchContext }> {
  refuseUnusedPr(call);
  const start = await (request.resume ? openStored(call, request.resume, request) : openNew(call, request));
  const { run, existing, given } = start;
  if (given.branch) await checkBranchName(requireProject(call).repository, given.branch);
  return { start, context: await openPatchContext({ ...call, given }, run, existing, opening) };
}

export async function dryRunLoop(call: Call, request: LoopRequest, trust: Trust): Promise<Preview> {
  const { start, context } = await open(call, request, { trust, isDryRun: true });
  const { run, patch, guidance } = start;
  if (run.fix) return previewReview(await roundRequest(run, patch, context), context);
  const state = { base: run.base ?? patch.start, from: patch, red: [], review: null, guidance };
  return previewBrief(state, context);
}

/** Generates, checks, reviews and retries, then delivers a patch that passed. Gives the stored run. */
export async function runLoop(call: Call, request: LoopRequest, trust: Trust): Promise<PatchRun> {
  const { start, context } = await open(call, request, { trust });
  const { run } = start;
  // The reviewer may have another provider, whose missing key is told before the generator spends anything.
  await context.models.provider('reviewer');
  const generation = await openGeneration(run, context);
  const journal = new Journal(run, context);
  let ending: LoopEnding;
  try {
    const red = await generation.preflight(run.start);
    const mustAsk = red.length > 0 && !request.fix && !request.resume;
    if (mustAsk && (await request.confirm?.('Is making it pass part of the task?')) === false) {
      const remedy = 'Fix the check first, name its tests in "knownFailing", or choose another with --test.';
      throw new UsageError('check-unusable', 'Stopped, with nothing spent.', remedy);
    }
    await journal.save();
    context.progress.note(`Run ${run.id}. If it is stopped, \`sreview loop --resume ${run.id}\` goes on.`);
    const steps = loopSteps(start, context, {
      generation,
      red,
      save: () => journal.save(),
      review: (review, round) => reviewAndKeep(review, round, context),
    });
    ending = await deliverIfPassed(run, await runFromStart(start, context.settings, steps), context);
  } catch (error) {
    acceptAsFault(error, context);
    ending = { outcome: 'incomplete', reasons: [`The loop could not be finished: ${messageOf(error)}`] };
  }
  await journal.close(ending);
  return run;
}
