import { resolve } from 'node:path';
import type { Change } from '../change/change.ts';
import { type Check, entryOf } from '../checks/commands/check.ts';
import { proposeChecks } from '../checks/detect/propose.ts';
import type { Execution } from '../checks/probes/probe.ts';
import { UsageError } from '../core/errors.ts';
import { commandFromRoot, NO_USAGE } from '../core/report.ts';
import type { PatchRun } from '../core/run.ts';
import { assignmentFor, briefFor, type RoundState } from '../generate/brief.ts';
import { requireGenerator } from '../generate/generation.ts';
import { findCommit } from '../git/revisions.ts';
import type { TreeId } from '../git/types.ts';
import type { PatchPlace } from '../loop/journal.ts';
import type { LoopContext } from '../loop/steps.ts';
import { packetSize } from '../review/parts.ts';
import type { Preview } from '../review/preview.ts';
import { lastingSettings } from '../rules/layers.ts';
import { loadRules, type Rules, type Trust } from '../rules/load.ts';
import { LOOP_DEFAULTS, type Settings, usesAgent } from '../rules/settings.ts';
import { newRunId } from '../store/store.ts';
import type { Surroundings } from '../tools/workspace.ts';
import { withAuthorsWords } from './authors-words.ts';
import { type Call, requireProject } from './call.ts';
import { tellingLines } from './check-trial.ts';
import { type Context, openContext } from './context.ts';
import { chooseChecks } from './init/choose-checks.ts';

// What `loop` and `generate` do alike before the generator starts.

export interface TaskOptions {
  task?: string | undefined;
  /** The file that the task was read from, which the generator may not change. */
  taskFile?: string | undefined;
}

export type PatchContext = Context & LoopContext & PatchPlace;

/** The task, trimmed. Null where none was given. */
export function taskOf({ task }: TaskOptions): string | null {
  if (task?.trim() === '') throw new UsageError('invalid-option', 'The task is empty.', 'Say what should be done.');
  return task?.trim() ?? null;
}

export async function newPatchRun(call: Call, kind: PatchRun['kind'], options: TaskOptions): Promise<PatchRun> {
  const { repository, trees } = requireProject(call);
  const parent = await findCommit(repository, 'HEAD');
  if (parent === null) {
    const remedy = 'Make one first: git commit --allow-empty -m "Start"';
    throw new UsageError('unknown-revision', 'This repository has no commits yet.', remedy);
  }
  const id = newRunId();
  const progress = { rounds: [], bestRound: null, applied: false, next: [], usage: NO_USAGE, durationMs: 0 };
  return {
    version: 1,
    id,
    kind,
    createdAt: new Date().toISOString(),
    task: taskOf(options),
    taskFile: options.taskFile && resolve(call.cwd, options.taskFile),
    // Whether `generate` applies its patch says nothing about a loop that resumes it.
    settings: lastingSettings(kind === 'loop' ? call.given : { ...call.given, apply: undefined }),
    parent,
    start: await trees.ofWorkingTree(),
    base: null,
    patches: [],
    draft: null,
    held: [],
    requested: [],
    result: { version: 1, id, outcome: 'incomplete', reasons: [], ...progress },
  };
}

export interface Opening {
  trust: Trust;
  isDryRun?: boolean;
}

/** The settings with the checks and the build that `init` would write. A dry run tries none of them. */
async function withFoundChecks(call: Call, rules: Rules, tree: TreeId, isDryRun = false): Promise<Settings> {
  const { progress } = call;
  const proposals = await proposeChecks(requireProject(call).trees.files(tree));
  let checks = proposals.map(({ commands: [command = ''], ...scope }): Check => ({ ...scope, command }));
  let { build } = rules.settings;
  if (checks.length > 0 && !isDryRun) {
    const context = await openContext(call, rules, null);
    // A missing key or agent is told before the checks take their time.
    await requireGenerator(context);
    const chosen = await chooseChecks(proposals, tree, context);
    for (const trial of chosen.dropped)
      progress.warn(`The check "${trial.check.name}" is left out: it cannot start.\n${tellingLines(trial).join('\n')}`);
    [checks, build] = [chosen.kept.map(({ check }) => check), chosen.build?.check.command];
  }
  const found = checks.map((check) => `${check.name} (${commandFromRoot(check)})`);
  if (found.length > 0) progress.note(`Found these checks: ${found.join(', ')}. \`sreview init\` saves them.`);
  else if (proposals.length === 0)
    progress.warn('No checks were found, so no tests will run. Give one with --test CMD.');
  else {
    const remedy = "Install the project's dependencies, or give a command with --test.";
    throw new UsageError('check-unusable', "None of the project's checks can start.", remedy);
  }
  return { ...rules.settings, build, checks: Object.fromEntries(checks.map((check) => [check.name, entryOf(check)])) };
}

/** The context for a run, with the project's checks detected where none are set. `existing` is the change to fix. */
export async function openPatchContext(
  call: Call,
  run: PatchRun,
  existing: Change | null,
  { trust, isDryRun }: Opening,
): Promise<PatchContext> {
  const project = requireProject(call);
  const rules = await loadRules(call, { change: existing, trust, defaults: LOOP_DEFAULTS });
  const refused = !rules.settings.useModel ? '--no-model' : !rules.settings.exec && '--no-exec';
  if (refused) {
    const remedy = 'The generator is a model, and it runs code.';
    throw new UsageError('invalid-option', `${refused} works only with \`sreview review\`.`, remedy);
  }

  const hasChecks = Object.keys(rules.settings.checks).length > 0;
  const checked = hasChecks ? rules.settings : await withFoundChecks(call, rules, run.start, isDryRun);
  const isBlind = run.kind === 'loop' && rules.settings.blind;
  const taskPath = isBlind && run.taskFile ? rules.ruleFiles.pathInRepository(run.taskFile) : null;
  const withheld = taskPath ? [taskPath] : [];
  const requirementsFrom = run.kind === 'loop' ? rules.settings.requirementsFrom : undefined;
  const settings = { ...checked, requirementsFrom };
  const opened = await openContext(call, { ...rules, settings }, existing, withheld);
  const context = await withAuthorsWords(opened, existing, run.authorsWords);
  run.authorsWords = context.authorsWords;
  // No model is sent the task unmasked, so the stored run need not hold its secrets either.
  run.task &&= await context.masker.mask(run.task);
  if (run.settings?.focus)
    run.settings.focus = await Promise.all(settings.focus.map((text) => context.masker.mask(text)));
  const { trees } = project;
  if (taskPath && (await trees.files(run.start).read(taskPath))) {
    const cause = `--blind cannot withhold ${taskPath}, which the reviewer can read in the project.`;
    throw new UsageError('invalid-option', cause, 'Move it out of the repository, or have git ignore it.');
  }
  const startBranch = await project.repository.history.currentBranch();
  const assignment = await assignmentFor(run, { ...context, trees });
  return Object.freeze({
    ...context,
    project,
    trees,
    assignment,
    startBranch,
    execution: context.execution as Execution,
    surroundings: context.surroundings as Surroundings,
  });
}

export async function previewBrief(state: RoundState, context: PatchContext): Promise<Preview> {
  context.models.requireModel('generator');
  const brief = await briefFor(state, context);
  const model = context.settings.generatorModel;
  const estimate = context.models.budget.estimate(model, [packetSize(brief)]);
  if (usesAgent(context.settings)) {
    const notes = ['This is what the agent first gets on stdin.'];
    const unpriced = { ...estimate, costUsd: null };
    return { version: 1, dryRun: true, model: null, files: [], packets: [brief], estimate: unpriced, notes };
  }
  const notes = ["This is the generator's first request. Its later turns, and any reviews, come on top."];
  return { version: 1, dryRun: true, model, files: [], packets: [brief], estimate, notes };
}
