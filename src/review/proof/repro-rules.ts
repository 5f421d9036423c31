import type { Check } from '../../checks/commands/check.ts';
import type { TestRun } from '../../checks/commands/test-output.ts';
import { type CommandOutcome, filesOfRepro, type Repro } from '../../core/finding.ts';
import { squeeze } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';
import { projectPath } from '../../tools/paths.ts';
import { failingAtEnd } from './break-source.ts';
import { type Cited, Controls } from './control.ts';
import { type EditContext, isOccupied } from './edits.ts';
import { proofNote } from './output.ts';
import type { ReproRun, ReproRunner } from './runner.ts';

export interface ProofContext extends EditContext {
  /** Null where nothing that a reviewer wrote may run. */
  repros: ReproRunner | null;
  checks: Check[];
  /** The code before the change. */
  base: TreeId;
  /** Further files that count as changed, where `base` is not the code before the whole change. */
  alsoChanged?: string[];
}

/** Why a defect cannot be called gone. */
export interface Remaining {
  /** Null where the repro shows the defect as it did. */
  note: string | null;
  outcome: CommandOutcome | null;
  /** The repro says nothing either way. */
  cannotRun?: boolean;
}

export const fails = ({ outcome }: ReproRun): boolean => outcome.exitCode !== 0;

/** Why a test runner's output does not show that the right test passed, if it does not. */
function faultInTests({ tests: earlier, content, expect }: Repro, now: TestRun | null): string | null {
  // node --test also runs a plain script, which has no test to name.
  const isPlainScript = earlier?.ran === 0 && !/\b(test|it|describe)\s*[.(]/.test(content ?? '');
  if ((!earlier && !now) || (isPlainScript && !now?.failedCount)) return null;
  if (now && now.failedCount + now.failed.length > 0) return proofNote('test-failed');
  if (!now || now.passedCount === 0) return proofNote('no-test');
  if (!earlier && now.skipsAny) return proofNote('test-skipped');
  // TAP names an assertion by its message, and a message with the expected text cannot appear once it passes.
  const named = earlier?.failed.filter((name) => !name.includes(squeeze(expect))) ?? [];
  const absent = named.find((name) => !now.passed.includes(name));
  if (absent && now.passed.length > 0) return proofNote('test-absent', { name: absent });
  // Where the names cannot be compared, as many must pass as ran before.
  return (now.passed.length === 0 || named.length < (earlier?.failed.length ?? 0)) &&
    (now.passedCount ?? Infinity) < (earlier?.ran ?? 0)
    ? proofNote('fewer-tests')
    : null;
}

/** When a repro may run, and when it passes. */
export class ReproRules {
  readonly controls: Controls;

  constructor(private readonly context: ProofContext) {
    const { trees, base, alsoChanged = [] } = context;
    this.controls = new Controls(trees, base, async (tree) => [
      ...new Set([...(await trees.changedPaths(base, tree)), ...alsoChanged]),
    ]);
  }

  /** Why a new repro may not be run at all. */
  async objectionTo(repro: Repro, head: TreeId): Promise<string | null> {
    const { repros, trees, base } = this.context;
    if (!repros) return proofNote('cannot-run');
    if (repro.expect.trim() === '') return proofNote('no-expect');
    if (repro.steps) return null;
    if (!repro.command?.trim()) return proofNote('no-command');
    if (repro.content && !repro.path) return proofNote('outside');
    for (const { path } of filesOfRepro(repro)) {
      if (!projectPath(path)) return proofNote('outside');
      for (const tree of [head, base])
        if (await isOccupied(path, trees.files(tree))) return proofNote('replaces', { path });
    }
    return null;
  }

  /**
   * The one rule that refutes a finding, releases a held repro and verifies a fix: it exits 0 without the expected
   * text, the right test passed if it ran a test runner, and it fails on the control. Null if all that holds.
   */
  async whyNotPassing(repro: Repro, cited: Cited, tree: TreeId, wasProven = false): Promise<Remaining | null> {
    const { repros } = this.context;
    if (!repros) return { note: proofNote('cannot-run'), outcome: null, cannotRun: true };
    const { reading, outcome, tests } = await repros.trial(repro, tree);
    if (reading.kind === 'unclear') return { note: reading.why, outcome, cannotRun: !reading.ran };
    if (reading.kind !== 'clean') return { note: null, outcome };
    if (repro.steps) return null;
    // An exit that was there when the finding was proven, as after --help, is the code's own behaviour.
    const hasNewExit = !tests?.passedCount && (await this.controls.addedExits(tree)) > (repro.exits ?? 0);
    const isCutShort = hasNewExit && (await this.isCutShort(repro, tree));
    const note = faultInTests(repro, tests) ?? (isCutShort ? proofNote('cut-short') : null);
    if (note) return { note, outcome };
    // A fix may rightly stop calling the cited code. Where the test that failed now passes, loading it is enough.
    const kind = repro.control === 'calls' && repro.tests?.failed.length ? 'load' : (repro.control ?? 'load');
    const control = wasProven
      ? await this.controls.make(tree, cited, kind, 'command')
      : await this.controls.toRefute(tree, cited, kind);
    return control && !fails(await repros.trial(repro, control))
      ? { note: proofNote('passes-when-broken'), outcome }
      : null;
  }

  /** Whether the code under test ends a plain script's process with exit 0, before the script is through. */
  private async isCutShort(repro: Repro, tree: TreeId): Promise<boolean> {
    const { path, content, command } = repro;
    const script = /(?:^|[\s/])(?:node|tsx|ts-node|bun|python[\d.]*)(?: -[^m\s]\S*)* (?:\.\/)?([^-\s][^\s;]*)/.exec(
      command?.trim() ?? '',
    )?.[1];
    const failing = path && content && script === path ? failingAtEnd(path, content) : null;
    const run = failing && (await this.context.repros?.trial({ ...repro, content: failing }, tree));
    return Boolean(run && !fails(run));
  }
}
