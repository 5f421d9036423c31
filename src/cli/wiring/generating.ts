import { posix } from 'node:path';
import { changeBetween } from '../../change/change.ts';
import { maskChange } from '../../change/mask.ts';
import { detectChecks } from '../../checks/commands/detect.ts';
import { UsageError } from '../../core/errors.ts';
import { type CheckResult, type LoopReport, NO_USAGE, type Report } from '../../core/report.ts';
import type { Packet, Patch, PatchRun } from '../../core/run.ts';
import { type Assignment, buildBrief } from '../../generate/brief.ts';
import { type Contracts, protectedNames } from '../../generate/contracts.ts';
import type { GeneratorSetup } from '../../generate/generator.ts';
import { Installer } from '../../generate/installer.ts';
import { findCommit } from '../../git/revisions.ts';
import type { TreeId } from '../../git/types.ts';
import { packetSize } from '../../review/parts.ts';
import type { Preview } from '../../review/preview.ts';
import type { Execution } from '../../review/types.ts';
import { CRITERIA_NAMES, discoverCriteria, toDocument } from '../../rules/criteria.ts';
import { newRunId } from '../../store/runs.ts';
import { readInput } from '../io/stdin.ts';
import type { Flags } from './flags.ts';
import type { Reviewing } from './reviewing.ts';
import { checksOf } from './services.ts';
import { type Project, requireProject, type Session } from './session.ts';

export async function readTask(
  argument: string | undefined,
  file: string | undefined,
  session: Session,
): Promise<string | null> {
  if (argument !== undefined && file)
    throw new UsageError('invalid-option', 'There is both a task and a --task-file.', 'Give only one.');
  const task = file
    ? toDocument(file, await readInput(file, '--task-file', 'the task', session)).text
    : argument?.trim();
  if (task === '') throw new UsageError('invalid-option', 'The task is empty.', 'Say what should be done.');
  return task ?? null;
}

export function refuseReviewOnlyFlags(flags: Flags): void {
  const flag = flags.model === false ? '--no-model' : !flags.exec && '--no-exec';
  if (flag)
    throw new UsageError(
      'invalid-option',
      `${flag} works only with \`sreview review\`.`,
      'The generator is a model, and it runs code.',
    );
}

export async function newPatchRun(
  kind: PatchRun['kind'],
  task: string | null,
  flags: PatchRun['flags'],
  project: Project,
): Promise<PatchRun> {
  const parent = await findCommit(project.repository, 'HEAD');
  if (parent === null) {
    throw new UsageError(
      'unknown-revision',
      'This repository has no commits yet.',
      'Make one first: git commit --allow-empty -m "Start"',
    );
  }
  const id = newRunId();
  const result: LoopReport = {
    version: 1,
    id,
    outcome: 'incomplete',
    reasons: [],
    rounds: [],
    bestRound: null,
    applied: false,
    next: [],
    usage: NO_USAGE,
    durationMs: 0,
  };
  return {
    version: 1,
    id,
    kind,
    createdAt: new Date().toISOString(),
    task,
    flags,
    parent,
    start: await project.trees.ofWorkingTree(),
    base: null,
    patches: [],
    draft: null,
    held: [],
    requested: [],
    result,
  };
}

/** Fills in the project's checks where none are configured or given. */
export async function detectChecksIfNone(
  start: TreeId,
  { session, configuration: { settings } }: Reviewing,
): Promise<void> {
  if (Object.keys(settings.checks).length > 0) return;
  settings.checks = await detectChecks(requireProject(session).trees.files(start));
  const found = Object.entries(settings.checks).map(([name, command]) => `${name} (${command})`);
  if (found.length > 0) session.terminal.note(`Found these checks: ${found.join(', ')}.`);
  else session.terminal.warn('No checks were found, so no tests will run. Give one with --test CMD.');
}

/** The generator's standing orders. The task's file, like every rule file, is out of its reach. */
export async function assignmentFor(
  run: PatchRun,
  taskFile: string | undefined,
  reviewing: Reviewing,
): Promise<Assignment & { contracts: Contracts }> {
  const { rules, settings, criteria, requirements } = reviewing.configuration;
  // No model is ever sent the task unmasked, so the stored run need not hold its secrets either.
  run.task &&= await reviewing.services.masker.mask(run.task);
  const files = await requireProject(reviewing.session).trees.files(run.start).list();
  const discovered = await discoverCriteria(
    rules,
    files.filter((path) => CRITERIA_NAMES.includes(posix.basename(path))),
  );
  const taskPath = taskFile && taskFile !== '-' ? rules.pathInRepository(taskFile) : null;
  const contracts = {
    globs: settings.protect,
    ruleFiles: [...rules.paths, ...(taskPath ? [taskPath] : [])],
    requireTests: settings.requireTests,
    base: run.base,
  };
  return {
    task: run.task,
    instructions: [...discovered, ...criteria, ...requirements],
    checks: checksOf(settings.checks),
    protectedNames: protectedNames(contracts),
    canInstall: settings.setup !== undefined,
    contracts,
  };
}

/** Stops before anything is spent if there is no key, or no sandbox. */
export async function openGenerator(
  run: PatchRun,
  contracts: Contracts,
  { session, services }: Reviewing,
): Promise<GeneratorSetup> {
  const { settings, masker, progress } = services;
  const { trees } = requireProject(session);
  const execution = services.execution as Execution;
  const [provider, runner] = await Promise.all([services.provider(), execution.runner()]);
  if (runner.sandbox === 'unavailable') {
    throw new UsageError(
      'no-sandbox',
      'No sandbox works here, and the generator runs commands that a model wrote.',
      `${runner.advice}\nOr give --sandbox none to run them unconfined.`,
    );
  }
  return {
    provider,
    trees,
    runner,
    contracts,
    masker,
    progress,
    model: settings.generatorModel,
    effort: settings.effort ?? 'medium',
    installer: new Installer({ trees, runner, masker, progress }, settings.setup ?? null, run.requested),
    checkRunner: execution.checks,
    checks: checksOf(settings.checks),
    commandTimeoutMs: settings.checkTimeout * 1000,
  };
}

/** Runs the checks before any request, and gives those that are red. One that cannot run stops the command. */
export async function preflight(tree: TreeId, setup: GeneratorSetup, session: Session): Promise<CheckResult[]> {
  const red: CheckResult[] = [];
  for (const check of setup.checks) {
    const result = await setup.checkRunner.run(check, tree, ' before any change');
    session.signal.throwIfAborted();
    const lastLines = result.output.split('\n').filter(Boolean).slice(-8).join('\n');
    if (result.status === 'not-run') {
      throw new UsageError(
        'check-unusable',
        `The check "${result.name}" (${result.command}) cannot run. ${result.note}\n${lastLines}`.trimEnd(),
        "Install the project's dependencies, or give another command with --test. `sreview doctor` tries the checks.",
      );
    }
    if (result.status !== 'failed') continue;
    red.push(result);
    session.terminal.warn(
      `The check "${result.name}" (${result.command}) already fails, and nothing can pass until it is green.\n${lastLines}`,
    );
  }
  return red;
}

interface Standing {
  base: TreeId;
  from: Patch;
  /** The checks that failed before any change. */
  red: CheckResult[];
  review: Report | null;
  guidance: string | null;
}

export async function briefFor(
  assignment: Assignment,
  { base, from, red, review, guidance }: Standing,
  { session, services }: Reviewing,
): Promise<Packet> {
  const { files } = await changeBetween(requireProject(session).trees, base, from.tree, 'the change so far');
  const failing = review ? review.checks.filter(({ status }) => status === 'failed') : red;
  const changeSoFar = (await maskChange(files, services.masker)).files;
  const brief = buildBrief(assignment, { changeSoFar, failing, review, guidance });
  return { ...brief, part: await services.masker.mask(brief.part) };
}

export function previewBrief(brief: Packet, { services }: Reviewing): Preview {
  const model = services.settings.generatorModel;
  const notes = ["This is the generator's first request. Its later turns, and any reviews, come on top."];
  return {
    version: 1,
    dryRun: true,
    model,
    files: [],
    packets: [brief],
    estimate: services.budget.estimate(model, [packetSize(brief)]),
    notes,
  };
}
