import pLimit from 'p-limit';
import type { App } from '../checks/probes/probe.ts';
import type { CommandOutcome, Repro } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { CopyError, type Sandbox } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { COMMAND_TIMEOUT_MS, presentOutput } from '../tools/command-output.ts';
import { type ReproOutcome, readRun } from './repro-output.ts';

export interface ReproRun {
  sighting: ReproOutcome;
  outcome: CommandOutcome;
}

const CONCURRENT_TRIALS = 2;

const unclear = (why: string, output = ''): ReproRun => ({
  sighting: { kind: 'unclear', why },
  outcome: { exitCode: null, output },
});

/** Where what a reviewer wrote may be run. There is none without a sandbox or the user's consent. */
export class ReproRunner {
  private readonly limit = pLimit(CONCURRENT_TRIALS);
  private readonly trials = new Map<string, Promise<ReproRun>>();
  readonly timeoutMs: number;

  constructor(
    readonly parts: { trees: Trees; sandbox: Sandbox; app: App | null; masker: Masker; progress: Progress },
    checkTimeoutSeconds: number,
  ) {
    this.timeoutMs = Math.min(COMMAND_TIMEOUT_MS, checkTimeoutSeconds * 1000);
  }

  /** Runs a repro in a clean copy, over whatever is at its path. Only another `attempt` runs it again. */
  trial(repro: Repro, tree: TreeId, attempt = 1): Promise<ReproRun> {
    const key = JSON.stringify([tree, attempt, repro.path, repro.content, repro.command, repro.steps, repro.expect]);
    const trial =
      this.trials.get(key) ?? this.limit(() => (repro.steps ? this.replay(repro, tree) : this.run(repro, tree)));
    this.trials.set(key, trial);
    return trial;
  }

  private async run(repro: Repro, tree: TreeId): Promise<ReproRun> {
    const { trees, sandbox, masker } = this.parts;
    const { path, content, command } = repro;
    const withRepro = path && content ? await trees.withFiles(tree, [{ path, content: Buffer.from(content) }]) : tree;
    try {
      const copy = await sandbox.openCopy(withRepro);
      const result = await copy.run(command ?? '', { timeoutMs: this.timeoutMs }).finally(() => copy.dispose());
      return {
        sighting: readRun({ ...result, output: await masker.mask(result.output) }, repro),
        outcome: { exitCode: result.exitCode, output: await presentOutput(result, this.timeoutMs, masker) },
      };
    } catch (error) {
      if (error instanceof CopyError) return unclear(error.message);
      throw error;
    }
  }

  private async replay(repro: Repro, tree: TreeId): Promise<ReproRun> {
    const { app, masker } = this.parts;
    if (!app) return unclear('It has browser steps, and no app is configured.');
    const started = await app.start(tree);
    if ('failure' in started) return unclear('The app did not start.', await masker.mask(started.failure));
    const { session } = started;
    const replayed = await session.replay(repro.steps ?? [], repro.expect).finally(() => session.close());
    const output = await masker.mask(replayed.output);
    if (replayed.outcome === 'stuck') return unclear('One of its steps could not be done.', output);
    const appeared = replayed.outcome === 'appeared';
    return { sighting: { kind: appeared ? 'defect' : 'clean' }, outcome: { exitCode: Number(appeared), output } };
  }
}
