import { posix } from 'node:path';
import { changeBetween } from '../change/change.ts';
import { maskChange } from '../change/mask.ts';
import { type Check, checksOf } from '../checks/commands/runner.ts';
import type { NewDependency } from '../checks/dependencies/added.ts';
import type { Execution } from '../checks/probes/probe.ts';
import { UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import type { Attempt, CheckResult, Report } from '../core/report.ts';
import type { Packet, Patch, PatchRun } from '../core/run.ts';
import type { TreeId, Trees } from '../git/types.ts';
import type { Models } from '../model/models.ts';
import type { Fault } from '../model/types.ts';
import { CRITERIA_NAMES, discoverCriteria } from '../rules/criteria.ts';
import type { Rules } from '../rules/load.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Assignment, buildBrief } from './brief.ts';
import { breachesOf } from './contracts.ts';
import { builtinGenerator } from './generator.ts';
import { Installer } from './installer.ts';
import { WorkingCopy } from './working-copy.ts';

/** What generating needs of a use case's context. */
export interface GenerationContext extends Rules {
  readonly trees: Trees;
  readonly execution: Execution;
  readonly models: Models;
  readonly masker: Masker;
  readonly progress: Progress;
  readonly signal: AbortSignal;
}

/** Where the work stands at the start of a round. */
export interface RoundState {
  base: TreeId;
  from: Patch;
  /** The checks that failed before any change. */
  red: CheckResult[];
  review: Report | null;
  guidance: string | null;
}

export interface Handover {
  patch: Patch;
  attempt: Attempt;
  /** Dependencies that a person must install before the work can go on. */
  missing: NewDependency[];
  /** Why the generator could not finish. `patch` then holds its work so far. */
  fault: Fault | null;
}

/** One run's generator, with the checks and contracts that its work must meet. */
export interface Generation {
  /** Runs the checks before any request, and gives those that fail. Throws a UsageError for one that cannot run. */
  preflight(tree: TreeId): Promise<CheckResult[]>;
  generate(state: RoundState): Promise<Handover>;
  /** The contracts and checks that a patch fails. The checks run on a clean copy, not the generator's own. */
  failuresOf(patch: Patch): Promise<CheckResult[]>;
  /** Installs what the patch adds, as after --resume. Gives that install if it fails, and any broken contracts. */
  prepareForReview(patch: Patch): Promise<CheckResult[]>;
}

/** What the generator is told in every round. The task's file, like every rule file, is protected. */
export async function assignmentFor(run: PatchRun, context: GenerationContext): Promise<Assignment> {
  const { ruleFiles, settings, criteria, requirements, trees } = context;
  const files = (await trees.files(run.start).list()).filter((path) => CRITERIA_NAMES.includes(posix.basename(path)));
  const discovered = await discoverCriteria(ruleFiles, files);
  const taskPath = run.taskFile && ruleFiles.pathInRepository(run.taskFile);
  const protectedFiles = [...ruleFiles.paths, ...(taskPath ? [taskPath] : [])];
  return {
    task: run.task,
    instructions: [...discovered, ...criteria, ...requirements],
    checks: checksOf(settings.checks),
    contracts: {
      globs: settings.protect,
      ruleFiles: protectedFiles,
      requireTests: settings.requireTests,
      base: run.base,
    },
    canInstall: settings.setup !== undefined,
  };
}

export async function briefFor(assignment: Assignment, state: RoundState, context: GenerationContext): Promise<Packet> {
  const { base, from, red, review, guidance } = state;
  const { files } = await changeBetween(context.trees, base, from.tree, 'the change so far');
  const failing = review ? review.checks.filter(({ status }) => status === 'failed') : red;
  const changeSoFar = (await maskChange(files, context.masker)).files;
  const brief = buildBrief(assignment, { changeSoFar, failing, review, guidance });
  return { ...brief, part: await context.masker.mask(brief.part) };
}

/** Throws a UsageError, before anything is spent, if there is no key or no sandbox. */
export async function openGeneration(
  run: PatchRun,
  assignment: Assignment,
  context: GenerationContext,
): Promise<Generation> {
  const { settings, trees, execution, masker, progress } = context;
  const { checks, contracts } = assignment;
  const [provider, sandbox] = await Promise.all([context.models.provider(), execution.sandbox()]);
  if (sandbox.kind === 'unavailable') {
    throw new UsageError(
      'no-sandbox',
      'No sandbox works here, and the generator runs commands that a model wrote.',
      `${sandbox.advice}\nOr give --sandbox none to run them unconfined.`,
    );
  }
  const installer = new Installer({ trees, sandbox, masker, progress }, settings.setup ?? null, run.requested);
  const generator = builtinGenerator(provider, context);

  async function failuresOf(patch: Patch): Promise<CheckResult[]> {
    const breaches = await breachesOf(patch, contracts, trees, masker);
    if (patch.tree === patch.start) return breaches;
    const results = await execution.checks.judge(checks, { base: patch.start, head: patch.tree });
    return [...breaches, ...results.filter(({ status }) => status === 'failed' || status === 'not-run')];
  }

  return {
    failuresOf,
    preflight: (tree) => preflight(checks, tree, context),

    async generate(state) {
      const copy = new WorkingCopy(sandbox, installer, state.from);
      const validate = async (): Promise<CheckResult[]> => {
        // No check can pass until a person has installed what is missing.
        if ((await installer.missing(await copy.patch())).length > 0) return [];
        const failedInstall = await copy.installAdded();
        return failedInstall ? [failedInstall] : failuresOf(await copy.patch());
      };
      try {
        const written = await generator.write(await briefFor(assignment, state, context), copy, validate);
        const patch = await copy.patch();
        return { ...written, patch, missing: await installer.missing(patch) };
      } finally {
        await copy.close();
      }
    },

    async prepareForReview(patch) {
      const installed = await installer.install(patch);
      const breaches = await breachesOf(patch, contracts, trees, masker);
      return installed && 'failure' in installed ? [installed.failure, ...breaches] : breaches;
    },
  };
}

async function preflight(checks: Check[], tree: TreeId, context: GenerationContext): Promise<CheckResult[]> {
  const red: CheckResult[] = [];
  for (const check of checks) {
    const result = await context.execution.checks.run(check, tree, ' before any change');
    context.signal.throwIfAborted();
    const named = `The check "${result.name}" (${result.command})`;
    const lastLines = result.output.split('\n').filter(Boolean).slice(-8).join('\n');
    if (result.status === 'not-run') {
      throw new UsageError(
        'check-unusable',
        `${named} cannot run. ${result.note}\n${lastLines}`.trimEnd(),
        "Install the project's dependencies, or give another command with --test. `sreview doctor` tries the checks.",
      );
    }
    if (result.status !== 'failed') continue;
    red.push(result);
    context.progress.warn(`${named} already fails, and nothing can pass until it is green.\n${lastLines}`);
  }
  return red;
}
