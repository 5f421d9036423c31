import { KNOWN_FAILING_ADVICE } from '../checks/commands/excuse.ts';
import type { NewDependency } from '../checks/dependencies/added.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Finding } from '../core/finding.ts';
import { linesShowingFailure } from '../core/output/failures.ts';
import { type Attempt, type CheckResult, isGreen } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import type { TreeId } from '../git/types.ts';
import type { Fault } from '../model/types.ts';
import { usesAgent } from '../rules/settings.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { AgentContext } from './agent/agent.ts';
import { briefFor, type GenerationContext, type RoundState } from './brief.ts';
import { breachesOf } from './contracts.ts';
import { builtinGenerator } from './generator.ts';
import type { ChangeGenerator } from './hand-over.ts';
import { Installer, WorkingCopy } from './working-copy.ts';

export interface Handover {
  patch: Patch;
  attempt: Attempt;
  /** Dependencies that a person must install before the work can go on. */
  missing: NewDependency[];
  /** Why the generator could not finish. `patch` then holds its work so far. */
  fault: Pick<Fault, 'message'> | null;
}

/** Throws a UsageError if the generator that was chosen has no key, or is not installed. */
export async function requireGenerator(context: AgentContext): Promise<void> {
  if (usesAgent(context.settings)) (await import('./agent/agent.ts')).findAgent(context);
  else await context.models.provider('generator');
}

async function openGenerator(context: GenerationContext): Promise<ChangeGenerator> {
  if (usesAgent(context.settings)) return (await import('./agent/generator.ts')).agentGenerator(context);
  return builtinGenerator(await context.models.provider('generator'), context);
}

/** Throws a UsageError, before anything is spent, if the generator cannot start or there is no sandbox. */
export async function openGeneration(run: PatchRun, context: GenerationContext): Promise<Generation> {
  const [generator, sandbox] = await Promise.all([openGenerator(context), context.execution.sandbox()]);
  if (sandbox.kind === 'unavailable') {
    throw new UsageError(
      'no-sandbox',
      'No sandbox works here, and the generator runs commands that a model wrote.',
      `${sandbox.advice}\nOr give --sandbox none to run them unconfined.`,
    );
  }
  return new Generation(generator, sandbox, new Installer(sandbox, run, context), context);
}

/** One run's generator, with the checks and contracts that its work must meet. */
export class Generation {
  constructor(
    private readonly generator: ChangeGenerator,
    private readonly sandbox: Sandbox,
    private readonly installer: Installer,
    private readonly context: GenerationContext,
  ) {}

  /** Runs the checks before any request, and gives those that fail. Throws a UsageError for one that cannot run. */
  async preflight(tree: TreeId): Promise<CheckResult[]> {
    const { assignment, execution, signal, progress } = this.context;
    const red: CheckResult[] = [];
    const revisions = { base: assignment.contracts.base ?? tree, head: tree };
    for (const check of assignment.checks) {
      const result = await execution.checks.run(check, revisions, ' before any change');
      signal.throwIfAborted();
      const named = `The check "${result.name}" (${result.command})`;
      const cause = await execution.causeOf(result, tree);
      const lastLines = [cause?.line ?? linesShowingFailure(result.output), cause?.advice ?? []].flat().join('\n');
      // No edit of the generator's can mend these, and each review would be incomplete.
      if (cause && !check.paths && (isGreen(result) || cause.kind === 'ignored-file')) {
        const known = result.status === 'excused' ? KNOWN_FAILING_ADVICE : '';
        throw new UsageError('check-unusable', `${named} cannot be judged in a clean copy.`, `${lastLines}${known}`);
      }
      if (result.status === 'excused') progress.warn(`${named} has failing tests that are excused: ${result.note}`);
      if (check.paths && !isGreen(result)) {
        progress.warn(`${named} is not green, so no change to ${check.paths.join(', ')} can pass.\n${lastLines}`);
        if (result.status === 'failed') red.push(result);
        continue;
      }
      if (result.status === 'not-run') {
        throw new UsageError(
          'check-unusable',
          `${named} cannot run. ${result.note}\n${lastLines}`.trimEnd(),
          "Install the project's dependencies, or give another command with --test. `sreview doctor` tries the checks.",
        );
      }
      if (result.status !== 'failed') continue;
      red.push(result);
      progress.warn(`${named} already fails, and nothing can pass until it is green.\n${lastLines}`);
      if (check.kind === 'build') break;
    }
    return red;
  }

  async generate(state: RoundState): Promise<Handover> {
    const { generator, sandbox, installer, context } = this;
    const copy = new WorkingCopy(sandbox, installer, state.from, state.base);
    const { openIn } = state;
    const repros = openIn ? async (): Promise<Finding[]> => openIn((await copy.patch()).tree) : null;
    const checks = async (): Promise<CheckResult[]> => {
      // No check can pass until a person has installed what is missing.
      if ((await installer.missing(await copy.patch())).length > 0) return [];
      const failedInstall = await copy.installAdded();
      return failedInstall ? [failedInstall] : this.failuresOf(await copy.patch());
    };
    try {
      const written = await generator.write(await briefFor(state, context), copy, { checks, repros });
      const patch = await copy.patch();
      return { ...written, patch, missing: await installer.missing(patch) };
    } catch (error) {
      if (!context.signal.aborted) throw error;
      // The edits so far are kept, for --resume to take up.
      const attempt = { summary: 'The generator was stopped.', disputes: [] };
      return { patch: await copy.patch(), attempt, missing: [], fault: { message: messageOf(context.signal.reason) } };
    } finally {
      await copy.close();
    }
  }

  /** The contracts and checks that a patch fails. The checks run on a clean copy, not the generator's own. */
  async failuresOf(patch: Patch): Promise<CheckResult[]> {
    const { assignment, execution } = this.context;
    const breaches = await breachesOf(patch, assignment.contracts, this.context);
    if (patch.tree === patch.start) return breaches;
    const revisions = { base: assignment.contracts.base ?? patch.start, head: patch.tree };
    const due = await execution.checks.concerning(assignment.checks, revisions);
    const results = await execution.checks.judge(due, revisions);
    return [...breaches, ...results.filter(({ status }) => status === 'failed' || status === 'not-run')];
  }

  /** Installs what the patch adds, as after --resume. Gives that install if it fails, and any broken contracts. */
  async prepareForReview(patch: Patch): Promise<CheckResult[]> {
    const installed = await this.installer.install(patch);
    const breaches = await breachesOf(patch, this.context.assignment.contracts, this.context);
    return installed && 'failure' in installed ? [installed.failure, ...breaches] : breaches;
  }
}
