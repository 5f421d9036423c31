import type { CheckRunner } from '../../checks/commands/runner.ts';
import { readTestRun, type TestRun } from '../../checks/commands/test-output.ts';
import type { App } from '../../checks/probes/probe.ts';
import { remembered } from '../../core/async.ts';
import { type CommandOutcome, filesOfRepro, type Repro } from '../../core/finding.ts';
import type { Progress } from '../../core/progress.ts';
import type { TreeId, Trees } from '../../git/types.ts';
import { withoutDismissals } from '../../rules/dismissals.ts';
import { type CommandResult, CopyError, type Sandbox } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { COMMAND_TIMEOUT_MS, presentOutput } from '../../tools/command-output.ts';
import { proofNote, type ReproOutcome, readRun } from './output.ts';

export interface ReproRun {
  reading: ReproOutcome;
  outcome: CommandOutcome;
  showsExpected: boolean;
  /** Null where it ran no test runner. */
  tests: TestRun | null;
}

const unclear = (why: string, output = ''): ReproRun => ({
  reading: { kind: 'unclear', why },
  outcome: { exitCode: null, output },
  showsExpected: false,
  tests: null,
});

/** Runs the repros that a reviewer wrote. It exists only with a sandbox, or the user's consent to do without. */
export class ReproRunner {
  private readonly runs = new Map<string, Promise<CommandResult>>();
  private readonly replays = new Map<string, Promise<ReproRun>>();
  readonly timeoutMs: number;

  constructor(
    readonly parts: {
      trees: Trees;
      sandbox: Sandbox;
      checks: CheckRunner;
      app: App | null;
      masker: Masker;
      progress: Progress;
    },
    checkTimeoutSeconds: number,
  ) {
    this.timeoutMs = Math.min(COMMAND_TIMEOUT_MS, checkTimeoutSeconds * 1000);
  }

  /** Runs a repro in a clean copy, over whatever is at its path. Only another `attempt` runs it again. */
  async trial(repro: Repro, tree: TreeId, attempt = 1): Promise<ReproRun> {
    const { trees, sandbox, masker } = this.parts;
    const shown = await withoutDismissals(trees, tree);
    if (repro.steps) {
      const key = JSON.stringify([shown, attempt, repro.steps, repro.expect]);
      return remembered(this.replays, key, () => sandbox.queue.run(() => this.replay(repro, shown)));
    }
    // The expected text decides only how the output is read, so a reviewer may correct it without another run.
    const key = JSON.stringify([shown, attempt, filesOfRepro(repro), repro.command]);
    try {
      const result = await remembered(this.runs, key, () => sandbox.queue.run(() => this.run(repro, shown)));
      const output = await masker.mask(result.output);
      const tests = readTestRun(output);
      return {
        ...readRun({ ...result, output }, repro, tests),
        tests,
        outcome: {
          exitCode: result.exitCode,
          output: await presentOutput(result, this.timeoutMs, masker, repro.expect),
        },
      };
    } catch (error) {
      if (error instanceof CopyError) return unclear(error.message);
      throw error;
    }
  }

  private async run(repro: Repro, tree: TreeId): Promise<CommandResult> {
    const { trees, sandbox } = this.parts;
    const files = filesOfRepro(repro).map(({ path, content }) => ({ path, content: Buffer.from(content) }));
    const copy = await sandbox.openCopy(await trees.withFiles(tree, files), { builtFrom: tree });
    return copy.run(repro.command ?? '', { timeoutMs: this.timeoutMs }).finally(() => copy.dispose());
  }

  private async replay(repro: Repro, tree: TreeId): Promise<ReproRun> {
    const { app, masker } = this.parts;
    if (!app) return unclear(proofNote('no-app'));
    const started = await app.start(tree);
    if ('failure' in started) return unclear(proofNote('app-down'), await masker.mask(started.failure));
    const { session } = started;
    const replayed = await session.replay(repro.steps ?? [], repro.expect).finally(() => session.close());
    const output = await masker.mask(replayed.output);
    if (replayed.outcome === 'stuck') return unclear(proofNote('stuck'), output);
    const appeared = replayed.outcome === 'appeared';
    const reading: ReproOutcome = appeared ? { kind: 'defect', loadFailure: null } : { kind: 'clean' };
    return { reading, outcome: { exitCode: Number(appeared), output }, showsExpected: appeared, tests: null };
  }
}
