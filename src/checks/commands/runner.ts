import { existsSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { allEnded } from '../../core/async.ts';
import { isTimeout, messageOf } from '../../core/errors.ts';
import type { Progress } from '../../core/progress.ts';
import { prompt } from '../../core/prompts.ts';
import { type CheckResult, commandFromRoot, isGreen } from '../../core/report.ts';
import { clip } from '../../core/text.ts';
import type { Revisions, TreeId, Trees } from '../../git/types.ts';
import { type CommandResult, type Copy, CopyError, type Sandbox } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { presentOutput } from '../../tools/command-output.ts';
import { type Check, checkResult, checksConcerning, isTestCheck } from './check.ts';
import {
  describeFailures,
  type Excuses,
  isGreenAlone,
  NO_RESULTS,
  noExcuse,
  oldFailuresAmong,
  ruleOn,
} from './excuse.ts';
import type { CheckMemory } from './memory.ts';
import { describeMissingFolder } from './missing-folder.ts';
import type { Recording } from './recording.ts';
import { RUNNER_MISSING, readTestRun } from './test-output.ts';
import { hasFailed, type TestResult } from './test-results.ts';

export interface CheckRunnerOptions extends Excuses {
  trees: Trees;
  sandbox(): Promise<Sandbox>;
  memory: CheckMemory;
  masker: Masker;
  progress: Progress;
  timeoutSeconds: number;
}

interface CheckOutcome extends Pick<CheckResult, 'status' | 'exitCode' | 'output' | 'note' | 'reused'> {
  /** From its JUnit XML. Absent unless the check ended in failure with output that may be read. */
  tests?: TestResult[];
  /** How long the command took, without its copy and the build. */
  seconds?: number | undefined;
  timedOut?: boolean;
  ignoresGit?: boolean;
}

/** How to make one run. */
interface RunOptions {
  /** Ends the phrase "Running test". */
  where: string;
  /** In seconds, in place of --check-timeout. */
  limit?: number | undefined;
  /** Runs it even if it passed in an earlier run. */
  isFresh?: boolean;
}

const BEFORE: RunOptions = { where: ' on the code before the change' };
/** Other code gets this many times the check's own duration, and some seconds more, in which to compile. */
const PATIENCE = { times: 3, seconds: 5 };
const LAST_LINES = 40;
const MAX_NOTE_CHARACTERS = 4000;

function couldNotStart({ exitCode, output }: CommandResult): boolean {
  return exitCode === 126 || exitCode === 127 || RUNNER_MISSING.test(output.slice(0, 400));
}

const isClean = ({ exitCode, gap, tests }: Recording): boolean => exitCode === 0 && !gap && !tests.some(hasFailed);

/** The limit's own figure is left out: it differs a little in every round, and a hang need be seen only once. */
const keyOf = (check: Check, tree: TreeId, limit?: number): string =>
  `${tree} ${limit !== undefined} ${check.kind} ${commandFromRoot(check)}`;

/**
 * Runs each check in a clean copy of its own, once on each tree and just as it is written. Only where its failing tests
 * might be excused does it run again, to record them. A pass is remembered across runs, and a check that was excused
 * last time is recorded at once.
 */
export class CheckRunner {
  private readonly outcomes = new Map<string, Promise<CheckOutcome>>();
  private readonly recordings = new Map<string, Promise<Recording | null>>();

  constructor(private readonly options: CheckRunnerOptions) {}

  /** Takes over what another runner has found, which had the same change, build and sandbox settings. */
  adopt(other: CheckRunner): void {
    for (const [key, outcome] of other.outcomes) this.outcomes.set(key, outcome);
    for (const [key, recording] of other.recordings) this.recordings.set(key, recording);
  }

  /** Runs a check on `head`. Its old failures are those that it has on `base`. */
  run(check: Check, revisions: Revisions, where = ''): Promise<CheckResult> {
    return this.result(check, revisions, { where });
  }

  /** Runs several checks on `head`. Those after a build that is not green are left out. */
  runAll(checks: Check[], revisions: Revisions, where: string): Promise<CheckResult[]> {
    return this.sideBySide(checks, (check) => this.run(check, revisions, where));
  }

  /** Runs a check on `head`, where it may well hang. Null if it has not ended within a few times its duration on `base`. */
  async runUnlessHanging(check: Check, revisions: Revisions, where: string): Promise<CheckResult | null> {
    const how = { where, limit: await this.limitOf(check, revisions) };
    await this.recordIfExcusedBefore(check, revisions, how);
    const { timedOut } = await this.outcome(check, revisions.head, how);
    return timedOut ? null : this.result(check, revisions, how);
  }

  private async limitOf(check: Check, { base }: Revisions): Promise<number> {
    const { seconds = Infinity } = await this.outcome(check, base, { where: '' });
    return Math.min(Math.ceil(PATIENCE.times * seconds + PATIENCE.seconds), this.options.timeoutSeconds);
  }

  /** Whether a check that is green on `base` stays green on `head`. Null if it hangs there. */
  async staysGreen(check: Check, revisions: Revisions, where: string): Promise<boolean | null> {
    const { status } = await this.outcome(check, revisions.base, { where: '' });
    const failure = await this.options.memory.entry('fails-as-expected', check, revisions.head);
    const hang = await this.options.memory.entry('hangs', check, revisions.head);
    if (failure.known && status === 'passed') return false;
    if (hang.known && status === 'passed') return null;
    const result = await this.runUnlessHanging(check, revisions, where);
    if ((!result || result.status === 'failed') && status === 'passed') {
      const limit = await this.limitOf(check, revisions);
      const { ignoresGit } = await this.outcome(check, revisions.head, { where, limit });
      (result ? failure : hang).remember({ output: '', ignoresGit });
    }
    return result && isGreen(result);
  }

  private async result(check: Check, revisions: Revisions, how: RunOptions): Promise<CheckResult> {
    const { masker, memory } = this.options;
    await this.recordIfExcusedBefore(check, revisions, how);
    const outcome = await this.outcome(check, revisions.head, how);
    const ruling = this.mayBeExcused(check, outcome) ? await this.ruling(check, outcome, revisions, how) : {};
    const { tests: _tests, seconds: _s, timedOut: _t, ignoresGit: _i, ...fields } = { ...outcome, ...ruling };
    if (fields.status === 'passed' || fields.status === 'excused')
      memory.noteExcused(check, fields.status === 'excused');
    // A cached output may contain a secret that the masker found after it was cached.
    const output = masker.hideKnown(fields.output);
    return checkResult({ ...check, command: await masker.mask(check.command), ...fields, output });
  }

  /** The recorded run stands for the check only if it is excused or hangs. To pass or fail, it runs as it is written. */
  private async recordIfExcusedBefore(check: Check, revisions: Revisions, how: RunOptions): Promise<void> {
    const { memory } = this.options;
    const key = keyOf(check, revisions.head, how.limit);
    const hasRun = (): boolean => this.outcomes.has(key) || this.outcomes.has(keyOf(check, revisions.head));
    if (how.isFresh || hasRun() || !this.hasExcuses() || !memory.wasExcused(check)) return;
    if ((await memory.entry('passes', check, revisions.head)).known) return;
    const recorded = await this.recording(check, revisions.head, how);
    if (!recorded || !(recorded.timedOut || recorded.tests.some(hasFailed))) return;
    const { seconds, timedOut, tests } = recorded;
    const outcome: CheckOutcome = { ...(await this.outcomeOf(recorded)), status: 'failed', seconds, timedOut, tests };
    const stands = timedOut || (await this.ruling(check, outcome, revisions, how)).status === 'excused';
    if (stands && !hasRun()) this.outcomes.set(key, Promise.resolve(outcome));
  }

  /** The checks that the files changed between two trees call for. */
  async concerning(checks: Check[], { base, head }: Revisions): Promise<Check[]> {
    return checksConcerning(checks, await this.options.trees.changedPaths(base, head));
  }

  /** Runs the checks on a change, and for each that fails, finds out whether it failed before too. */
  judge(checks: Check[], revisions: Revisions, { isFresh = false } = {}): Promise<CheckResult[]> {
    return this.sideBySide(checks, async (check) => {
      const result = await this.result(check, revisions, { where: '', isFresh });
      const needsComparison = result.status === 'failed' || (result.status === 'not-run' && result.exitCode !== null);
      return needsComparison ? this.compared(check, result, revisions) : result;
    });
  }

  /** The build runs first. The results are in the order of `checks`, as are the runs where they go one at a time. */
  private async sideBySide(checks: Check[], run: (check: Check) => Promise<CheckResult>): Promise<CheckResult[]> {
    const { masker, sandbox } = this.options;
    const build = checks.find(({ kind }) => kind === 'build');
    const built = build ? [await run(build)] : [];
    // Without the build's output, the other checks would fail for no fault of their own.
    const rest = built.every(isGreen) ? checks.filter((check) => check !== build) : [];
    const limit = pLimit(rest.length > 1 ? (await sandbox()).queue.width : 1);
    const results = [...built, ...(await allEnded(rest.map((check) => limit(run, check))))];
    // What is masked in one output must not depend on which check ended first.
    return results.map((result) => ({ ...result, output: masker.hideKnown(result.output) }));
  }

  private async compared(check: Check, result: CheckResult, { base, head }: Revisions): Promise<CheckResult> {
    const { masker, trees } = this.options;
    const recorded = result.status === 'failed' ? await this.recordings.get(keyOf(check, base)) : null;
    if (recorded && isClean(recorded)) return { ...result, failedBefore: false };
    if (recorded?.tests.some(hasFailed)) {
      const isExcused = isGreenAlone(recorded, this.options);
      return { ...result, failedBefore: !isExcused, ...(isExcused && { excusedBefore: true }) };
    }
    const before = await this.outcome(check, base, BEFORE);
    if (before.status === 'not-run') return result;
    const failedBefore = before.status === 'failed';
    if (result.status === 'not-run') {
      return { ...result, status: 'failed', failedBefore, note: 'The command could start before the change.' };
    }
    const { tests } = await this.outcome(check, head, { where: '' });
    if (result.note || !tests?.some(hasFailed) || (failedBefore && !before.tests?.length))
      return { ...result, failedBefore };
    const old = oldFailuresAmong(tests, before.tests ?? [], await trees.changedPaths(base, head));
    const fresh = tests.filter((test) => hasFailed(test) && !old.has(test));
    return { ...result, failedBefore, note: await masker.mask(describeFailures(fresh, [...old])) };
  }

  private hasExcuses(): boolean {
    return this.options.oldFailures === 'excuse' || this.options.knownFailing.length > 0;
  }

  private mayBeExcused(check: Check, { exitCode, output, tests }: CheckOutcome): boolean {
    if (!tests || exitCode === null || check.kind === 'build') return false;
    const runsTests = isTestCheck(check) || tests.length > 0 || readTestRun(output) !== null;
    return runsTests && this.hasExcuses();
  }

  private async ruling(
    check: Check,
    { output }: CheckOutcome,
    { base, head }: Revisions,
    how: RunOptions,
  ): Promise<Partial<CheckResult>> {
    const { masker, trees, knownFailing } = this.options;
    const onlyOld = knownFailing.length === 0;
    if (onlyOld && (await this.outcomes.get(keyOf(check, base)))?.status === 'passed') return {};
    const before = await this.recording(check, base, base === head ? how : BEFORE);
    if (before?.timedOut) return { note: noExcuse('the check reached --check-timeout before the change.') };
    if (onlyOld) {
      // Most failures are new, and then the run on the code before settles it.
      if (!before || isClean(before)) return {};
      if (before.tests.length === 0 && !before.gap) return { note: NO_RESULTS };
    }
    const after = await this.recording(check, head, how);
    if (!after) return {};
    const changed = { paths: await trees.changedPaths(base, head), base: trees.files(base), head: trees.files(head) };
    const ruling = await ruleOn({ output, after, changed, before: before?.tests ?? [] }, this.options);
    const note = clip(await masker.mask(ruling.note), MAX_NOTE_CHARACTERS);
    if (ruling.excused)
      return {
        status: 'excused',
        note,
        excusedTests: await Promise.all(ruling.excused.map((name) => masker.mask(name))),
        ...(ruling.areAllNamed && { excusedByName: true }),
      };
    if (after.gap?.kind !== 'other-cause' || !after.tests.some(hasFailed)) return { note };
    // The step that fails may not have been reached in the first run.
    const ending = (await presentOutput(after, 0, masker)).split('\n').slice(-LAST_LINES).join('\n');
    return { note, output: `${output}\n\n${prompt('check#run-again')}\n${ending}` };
  }

  private outcome(check: Check, tree: TreeId, how: RunOptions): Promise<CheckOutcome> {
    const key = keyOf(check, tree, how.limit);
    const known = this.outcomes.get(keyOf(check, tree)) ?? this.outcomes.get(key);
    const outcome = known ?? this.recallOrExecute(check, tree, how).catch(notRun);
    this.outcomes.set(key, outcome);
    return outcome;
  }

  /** Null where no copy can be made to run it in, or the run says nothing of the real files. */
  private recording(check: Check, tree: TreeId, { where, limit }: RunOptions): Promise<Recording | null> {
    const { progress, timeoutSeconds, trees } = this.options;
    const record = async (): Promise<Recording | null> => {
      const { recordCheck } = await import('./recording.ts');
      const run = await this.queued(limit, async () => {
        progress.step(`Running ${check.name}${where}, for each test's result`);
        return this.inCopy(check, tree, (copy) =>
          recordCheck(check, copy, trees.files(tree), (limit ?? timeoutSeconds) * 1000),
        );
      });
      return run.obstacle || run.isOutputWithheld ? null : run;
    };
    const key = keyOf(check, tree, limit);
    const recording =
      this.recordings.get(key) ?? record().catch((error) => (preventsRun(error) ? null : Promise.reject(error)));
    this.recordings.set(key, recording);
    return recording;
  }

  /** A `limit` that comes from the check's usual duration leaves no room for a busy machine. */
  private async queued<Run extends { timedOut?: boolean }>(
    limit: number | undefined,
    job: () => Promise<Run>,
  ): Promise<Run> {
    const { queue } = await this.options.sandbox();
    const isTight = limit !== undefined && limit < this.options.timeoutSeconds;
    return queue.runTimed(job, ({ timedOut = false }) => isTight && timedOut);
  }

  private async inCopy<T>(check: Check, tree: TreeId, work: (copy: Copy) => Promise<T>): Promise<T> {
    const copy = await (await this.options.sandbox()).openCopy(tree);
    try {
      if (check.cwd && !existsSync(join(copy.folder, check.cwd)))
        throw new CopyError(await describeMissingFolder(check.cwd, this.options.trees.files(tree)));
      return await work(copy);
    } finally {
      await copy.dispose();
    }
  }

  private async recallOrExecute(check: Check, tree: TreeId, how: RunOptions): Promise<CheckOutcome> {
    const { known, remember, forget } = await this.options.memory.entry('passes', check, tree);
    if (known && !how.isFresh)
      return { status: 'passed', exitCode: 0, output: known.output, seconds: known.seconds, note: null, reused: true };
    const outcome = await this.queued(how.limit, () => this.execute(check, tree, how));
    if (outcome.status === 'passed') remember(outcome);
    else await forget();
    return outcome;
  }

  private async execute(check: Check, tree: TreeId, { where, limit }: RunOptions): Promise<CheckOutcome> {
    const { masker, progress, timeoutSeconds, trees } = this.options;
    progress.step(`Running ${check.name}${where}: ${await masker.mask(check.command)}`);
    const sandbox = await this.options.sandbox();
    if (check.kind === 'build' && sandbox.build) return this.outcomeOf(await sandbox.build(tree));
    return this.inCopy(check, tree, async (copy) => {
      const started = performance.now();
      const result = await copy.run(commandFromRoot(check), { timeoutMs: (limit ?? timeoutSeconds) * 1000 });
      const seconds = (performance.now() - started) / 1000;
      const outcome = { ...(await this.outcomeOf(result)), seconds, timedOut: result.timedOut };
      if (outcome.status !== 'failed' || result.timedOut || result.isOutputWithheld) return outcome;
      const { collectJUnit } = await import('./junit.ts');
      return { ...outcome, tests: (await collectJUnit(copy.folder, trees.files(tree), result.output))?.tests ?? [] };
    });
  }

  private async outcomeOf(result: CommandResult): Promise<CheckOutcome> {
    const { masker, timeoutSeconds } = this.options;
    const output = await presentOutput(result, timeoutSeconds * 1000, masker);
    const { exitCode, ignoresGit } = result;
    const ran: CheckOutcome = { status: 'failed', exitCode, output, note: null, ignoresGit };
    if (result.obstacle) return { ...ran, status: 'not-run', exitCode: null, note: await masker.mask(result.obstacle) };
    if (result.exitCode === 0) return { ...ran, status: 'passed' };
    if (result.timedOut)
      return { ...ran, note: `It was stopped after ${timeoutSeconds} s, the limit set by --check-timeout.` };
    return couldNotStart(result)
      ? { ...ran, status: 'not-run', note: 'Its command was not found or cannot be run.' }
      : ran;
  }
}

const preventsRun = (error: unknown): boolean => error instanceof CopyError || isTimeout(error);

function notRun(error: unknown): CheckOutcome {
  if (!preventsRun(error)) throw error;
  return { status: 'not-run', exitCode: null, output: '', note: messageOf(error) };
}
