import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isTimeout, messageOf } from '../../core/errors.ts';
import type { Progress } from '../../core/progress.ts';
import { type CheckResult, commandFromRoot, isGreen } from '../../core/report.ts';
import type { Files, Revisions, TreeId, Trees } from '../../git/types.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { type CommandResult, CopyError, type Sandbox } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { presentOutput } from '../../tools/command-output.ts';
import { type Check, checkResult, checksConcerning } from './check.ts';
import type { TestResult } from './junit.ts';

export interface CheckRunnerOptions {
  trees: Trees;
  sandbox(): Promise<Sandbox>;
  masker: Masker;
  progress: Progress;
  timeoutSeconds: number;
  knownFailing: string[];
}

interface CheckOutcome extends Pick<CheckResult, 'status' | 'exitCode' | 'output' | 'note'> {
  /** By name, where the check wrote JUnit XML. Excused ones are left out. */
  failures: string[] | null;
}

const RUNNER_MISSING =
  /^npm (error|ERR!) (Missing script|enoent)|ERR_PNPM_NO_SCRIPT|^\S*python[\d.]*: No module named /m;
const STOPPED_EARLY =
  '"knownFailing" cannot apply, since the failure kept a later step from running. Make each step a check of its own.';
const MOST_NAMES = 10;

function couldNotStart({ exitCode, output }: CommandResult): boolean {
  return exitCode === 126 || exitCode === 127 || RUNNER_MISSING.test(output.slice(0, 400));
}

function listed(names: string[]): string {
  const more = names.length > MOST_NAMES ? `, and ${names.length - MOST_NAMES} more` : '';
  return `${names.slice(0, MOST_NAMES).join(', ')}${more}`;
}

/** Runs each check in a clean copy of its own, and never the same one twice on one tree. */
export class CheckRunner {
  private readonly outcomes = new Map<string, Promise<CheckOutcome>>();

  constructor(private readonly options: CheckRunnerOptions) {}

  async run(check: Check, tree: TreeId, where = ''): Promise<CheckResult> {
    const { failures: _, ...outcome } = await this.outcome(check, tree, where);
    const { masker } = this.options;
    // A cached output may contain a secret that the masker found after it was cached.
    const output = masker.hideKnown(outcome.output);
    return checkResult({ ...check, command: await masker.mask(check.command), ...outcome, output });
  }

  /** The checks that the files changed between two trees call for. */
  async concerning(checks: Check[], { base, head }: Revisions): Promise<Check[]> {
    return checksConcerning(checks, await this.options.trees.changedPaths(base, head));
  }

  /** Runs the checks on a change, and for each that fails, finds out whether it failed before too. */
  async judge(checks: Check[], { base, head }: Revisions): Promise<CheckResult[]> {
    const results: CheckResult[] = [];
    for (const check of checks) {
      const result = await this.run(check, head);
      const needsComparison = result.status === 'failed' || (result.status === 'not-run' && result.exitCode !== null);
      results.push(needsComparison ? await this.compared(check, result, { base, head }) : result);
      // Without the build's output, the other checks would fail for no fault of their own.
      if (check.kind === 'build' && !isGreen(result)) break;
    }
    return results;
  }

  private async compared(check: Check, result: CheckResult, trees: Revisions): Promise<CheckResult> {
    const after = await this.outcome(check, trees.head, '');
    const before = await this.outcome(check, trees.base, ' on the code before the change');
    if (before.status === 'not-run') return result;
    const failedBefore = before.status === 'failed';
    if (after.status === 'not-run') {
      return { ...result, status: 'failed', failedBefore, note: 'The command could start before the change.' };
    }
    if (!after.failures || (failedBefore && !before.failures)) return { ...result, failedBefore };
    const earlier = new Set(before.failures);
    const fresh = after.failures.filter((name) => !earlier.has(name));
    const old = after.failures.filter((name) => earlier.has(name));
    const sentences = [
      fresh.length > 0 && `Newly failing: ${listed(fresh)}.`,
      old.length > 0 &&
        `Failing before the change too: ${listed(old)}. "knownFailing" in sreview.json excuses a test by name.`,
    ];
    return { ...result, failedBefore, note: sentences.filter(Boolean).join(' ') };
  }

  private outcome(check: Check, tree: TreeId, where: string): Promise<CheckOutcome> {
    const key = `${tree} ${check.kind} ${commandFromRoot(check)}`;
    const outcome = this.outcomes.get(key) ?? this.execute(check, tree, where).catch(notRun);
    this.outcomes.set(key, outcome);
    return outcome;
  }

  private async execute(check: Check, tree: TreeId, where: string): Promise<CheckOutcome> {
    const { masker, progress, timeoutSeconds, trees } = this.options;
    progress.step(`Running ${check.name}${where}: ${await masker.mask(check.command)}`);
    const sandbox = await this.options.sandbox();
    if (check.kind === 'build' && sandbox.build) return this.outcomeOf(await sandbox.build(tree));
    const copy = await sandbox.openCopy(tree);
    try {
      if (check.cwd && !existsSync(join(copy.folder, check.cwd)))
        throw new CopyError(`Its folder ${check.cwd} is not in the project. Correct "cwd" in ${CONFIG_FILE}.`);
      const result = await copy.run(commandFromRoot(check), { timeoutMs: timeoutSeconds * 1000 });
      const outcome = await this.outcomeOf(result);
      if (outcome.status !== 'failed' || result.timedOut || result.isOutputWithheld) return outcome;
      return { ...outcome, ...(await this.examineFailure(check, trees.files(tree), copy.folder, result.output)) };
    } finally {
      await copy.dispose();
    }
  }

  private async outcomeOf(result: CommandResult): Promise<CheckOutcome> {
    const { masker, timeoutSeconds } = this.options;
    const output = await presentOutput(result, timeoutSeconds * 1000, masker);
    const ran: CheckOutcome = { status: 'failed', exitCode: result.exitCode, output, note: null, failures: null };
    if (result.obstacle) return { ...ran, status: 'not-run', exitCode: null, note: await masker.mask(result.obstacle) };
    if (result.exitCode === 0) return { ...ran, status: 'passed' };
    if (result.timedOut)
      return { ...ran, note: `It was stopped after ${timeoutSeconds} s, the limit set by --check-timeout.` };
    return couldNotStart(result)
      ? { ...ran, status: 'not-run', note: 'Its command was not found or cannot be run.' }
      : ran;
  }

  /** Names the tests that failed, and excuses the check if all are known to fail. */
  private async examineFailure(
    check: Check,
    files: Files,
    folder: string,
    output: string,
  ): Promise<Partial<CheckOutcome>> {
    const { knownFailing, masker } = this.options;
    const { collectTestResults, isNamedBy } = await import('./junit.ts');
    const tests = await collectTestResults(folder, files, output);
    if (tests === null && knownFailing.length > 0) {
      return { note: '"knownFailing" cannot apply, since this check wrote no JUnit XML.' };
    }
    const failed = tests?.filter((test) => test.status === 'failed') ?? [];
    if (failed.length === 0) return {};
    const namesOf = (some: TestResult[]): Promise<string[]> => Promise.all(some.map((test) => masker.mask(test.name)));
    const failures = await namesOf(failed.filter((test) => !knownFailing.some((name) => isNamedBy(test, name))));
    if (failures.length > 0) return { failures };
    const { mayHaveStoppedEarly } = await import('./chain.ts');
    if (await mayHaveStoppedEarly(check.command, files)) return { note: STOPPED_EARLY };
    return { status: 'excused', note: listed(await namesOf(failed)), failures };
  }
}

function notRun(error: unknown): CheckOutcome {
  if (!(error instanceof CopyError || isTimeout(error))) throw error;
  return { status: 'not-run', exitCode: null, output: '', note: messageOf(error), failures: null };
}
