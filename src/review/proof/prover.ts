import { isTestPath } from '../../change/file-kinds.ts';
import { type Check, isTestCheck } from '../../checks/commands/runner.ts';
import type { TestRun } from '../../checks/commands/test-output.ts';
import { decodeBytes } from '../../core/encoding.ts';
import {
  type CommandOutcome,
  type ControlKind,
  type FileEdit,
  type Finding,
  filesOfRepro,
  isProven,
  type Repro,
} from '../../core/finding.ts';
import { isGreen } from '../../core/report.ts';
import type { TreeId } from '../../git/types.ts';
import { projectPath } from '../../tools/paths.ts';
import { squeeze } from '../quotes.ts';
import { CONTROL_MARK, failingAtEnd } from './break-source.ts';
import { type Cited, Controls } from './control.ts';
import {
  applyEdits,
  applyFix,
  type EditContext,
  editOfSuggestion,
  isOccupied,
  patchBetween,
  placeOfEdit,
  suggestionOf,
} from './edits.ts';
import { FAILED_CALL, failsToLoad, placesErrorIn, proofNote } from './output.ts';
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

export function asHeld(finding: Finding, { outcome, note }: Remaining): Finding {
  const { repro } = finding;
  return { ...finding, held: true, repro: repro && { ...repro, after: outcome ?? repro.after, note } };
}

type Proof = Pick<Finding, 'proof' | 'repro'>;

const fails = ({ outcome }: ReproRun): boolean => outcome.exitCode !== 0;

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

/** Decides, by running code, whether a finding is true, whether its fix works, and whether its defect has gone. */
export class Prover {
  private readonly controls: Controls;
  private readonly testChecks: Check[];

  constructor(private readonly context: ProofContext) {
    const { trees, base, alsoChanged = [], checks } = context;
    this.controls = new Controls(trees, base, async (tree) => [
      ...new Set([...(await trees.changedPaths(base, tree)), ...alsoChanged]),
    ]);
    this.testChecks = checks.some(isTestCheck) ? checks.filter(isTestCheck) : checks;
  }

  /** Sets a new finding's `proof`, `fix` and `mutation` by what happens on `head`. */
  async prove(claimed: Finding, head: TreeId): Promise<Finding> {
    const { context } = this;
    const edits = claimed.fix?.edits ?? (await editOfSuggestion(claimed, head, context));
    // A weak test's fix is meant to rewrite it.
    const fixed =
      edits.length > 0 ? await applyFix(head, edits, context, claimed.mutation ? null : context.base) : null;
    const fixedTree = fixed && 'tree' in fixed ? fixed.tree : null;
    const finding = claimed.mutation
      ? await this.proveWeakTest(claimed, head)
      : { ...claimed, ...(await this.proveDefect(claimed, head, fixedTree)) };
    if (!fixed) return finding;
    if ('fault' in fixed)
      return { ...finding, suggestion: null, fix: { patch: '', status: 'failed', note: fixed.fault, edits } };

    const revisions = { base: head, head: fixed.tree };
    const remaining = isProven(finding) ? await this.remaining(finding, fixed.tree) : null;
    const status = !isProven(finding) ? 'untried' : remaining ? 'failed' : 'verified';
    const note = remaining && (remaining.note ?? proofNote('still-fails'));
    const suggestion = remaining ? null : await suggestionOf(finding, revisions, context);
    return { ...finding, suggestion, fix: { patch: await patchBetween(revisions, context), status, note, edits } };
  }

  /** Null once a proven finding's defect is gone from `tree`, by every repro that showed it. */
  async remaining(finding: Finding, tree: TreeId): Promise<Remaining | null> {
    if (finding.mutation) return this.weaknessIn(finding, tree);
    for (const { path, repro } of [finding, ...(finding.twins ?? [])]) {
      const remaining = repro && (await this.whyNotPassing(repro, { path }, tree, true));
      if (remaining) return remaining;
    }
    return null;
  }

  /** Whether a proven finding's defect is plainly in `tree`. */
  async shows(finding: Finding, tree: TreeId): Promise<boolean> {
    if (finding.mutation) return (await this.weaknessIn(finding, tree))?.cannotRun === false;
    for (const { repro } of [finding, ...(finding.twins ?? [])]) {
      const run = repro && (await this.context.repros?.trial(repro, tree));
      if (run?.reading.kind === 'defect' || run?.reading.kind === 'load-defect') return true;
    }
    return false;
  }

  /** The held findings whose defects are not gone from `tree`. */
  async stillOpen(held: Finding[], tree: TreeId): Promise<Finding[]> {
    const checked = held.map(async (finding): Promise<Finding[]> => {
      this.context.repros?.parts.progress.step(`Running the held repro ${finding.id}`);
      const remaining = await this.remaining(finding, tree);
      return remaining ? [asHeld(finding, remaining)] : [];
    });
    return (await Promise.all(checked)).flat();
  }

  /** Whether one finding's fix, applied to `head`, also removes another's defect. */
  async cures({ fix }: Finding, other: Finding, head: TreeId): Promise<boolean> {
    const fixed = fix?.status === 'verified' ? await applyEdits(head, fix.edits ?? [], this.context) : null;
    return fixed !== null && 'tree' in fixed && (await this.remaining(other, fixed.tree)) === null;
  }

  /**
   * The one rule that refutes a finding, releases a held repro and verifies a fix: it exits 0 without the expected
   * text, the right test passed if it ran a test runner, and it fails on the control. Null if all that holds.
   */
  private async whyNotPassing(repro: Repro, cited: Cited, tree: TreeId, wasProven = false): Promise<Remaining | null> {
    const { repros } = this.context;
    if (!repros) return { note: proofNote('cannot-run'), outcome: null, cannotRun: true };
    const { reading, outcome, tests } = await repros.trial(repro, tree);
    if (reading.kind === 'unclear') return { note: reading.why, outcome, cannotRun: !reading.ran };
    if (reading.kind !== 'clean') return { note: null, outcome };
    if (repro.steps) return null;
    const isCutShort =
      !tests?.passedCount && (await this.isCutShort(repro, tree)) && !(await this.isCutShort(repro, this.context.base));
    const note = faultInTests(repro, tests) ?? (isCutShort ? proofNote('cut-short') : null);
    if (note) return { note, outcome };
    // A fix may rightly stop calling the cited code. Where the test that failed now passes, loading it is enough.
    const kind = repro.control === 'calls' && repro.tests?.failed.length ? 'load' : (repro.control ?? 'load');
    // A repro that was never seen to fail must notice the crash by itself.
    const control =
      kind === 'none' && !wasProven
        ? await this.controls.without(tree, cited.path)
        : await this.controls.make(tree, cited, kind, wasProven ? 'command' : 'process');
    return control && !fails(await repros.trial(repro, control))
      ? { note: proofNote('passes-when-broken'), outcome }
      : null;
  }

  /** Whether the code under test ends a plain script's process with exit 0, before the script is through. */
  private async isCutShort(repro: Repro, tree: TreeId): Promise<boolean> {
    const { path, content, command } = repro;
    const script = /(?:^|[\s/])(?:node|tsx|ts-node|bun|python[\d.]*)(?: -[^m\s]\S*)* (?:\.\/)?([^-\s]\S*)$/.exec(
      command?.trim() ?? '',
    )?.[1];
    const failing = path && content && script === path ? failingAtEnd(path, content) : null;
    const run = failing && (await this.context.repros?.trial({ ...repro, content: failing }, tree));
    return Boolean(run && !fails(run));
  }

  private async proveDefect(finding: Finding, head: TreeId, fixed: TreeId | null): Promise<Proof> {
    const { repros, base } = this.context;
    const { repro: given, path, line } = finding;
    if (!given) return { proof: 'unproven', repro: null };
    const objection = await this.objectionTo(given, head);
    if (objection || !repros) return { proof: 'unproven', repro: { ...given, note: objection } };

    repros.parts.progress.step(`Running the repro${path && ` for ${path}:${line}`}`);
    const [after, before] = await Promise.all([repros.trial(given, head), repros.trial(given, base)]);
    const { reading } = after;
    const isDefect = reading.kind === 'defect' || reading.kind === 'load-defect';
    const canPass = isDefect && (!fails(before) || (fixed !== null && !fails(await repros.trial(given, fixed))));
    const citedKind = given.steps ? 'none' : await this.controls.kindFor(finding, head);
    // Where the call itself fails, no body runs. That the repro can pass shows that the slip is not its own.
    const runsNoBody = canPass && (citedKind === 'head' || FAILED_CALL.test(after.outcome.output));
    let control: ControlKind = citedKind === 'head' ? 'calls' : citedKind;
    if (control === 'calls' && runsNoBody) control = 'load';
    if (control !== 'none' && reading.kind === 'load-defect') control = 'compile';
    const cited = { path, lines: path ? finding : undefined };
    const repro: Repro = { ...given, after: after.outcome, before: before.outcome, control };
    const unproven = (note: string | null): Proof => ({ proof: 'unproven', repro: { ...repro, note } });
    if (reading.kind === 'unclear') return unproven(reading.why);
    if ((await repros.trial(given, head, 2)).reading.kind !== reading.kind) return unproven(proofNote('unsteady'));
    const note = control === 'none' ? proofNote(given.steps ? 'no-control-steps' : 'no-control') : null;
    if (reading.kind === 'clean') {
      const remaining = await this.whyNotPassing(repro, cited, head);
      return remaining ? unproven(remaining.note) : { proof: 'refuted', repro: { ...repro, note } };
    }

    if (!fails(before) && before.reading.kind !== 'clean') return unproven(proofNote('expected-on-pass'));
    const doubt = await this.doubtAbout(repro, cited, head, after, canPass);
    if (doubt) return unproven(doubt);
    const { tests } = after;
    const ran = tests && {
      failed: tests.failed,
      ran: (tests.passedCount ?? 0) + (tests.failed.length || tests.failedCount),
    };
    return {
      proof: fails(before) ? 'reproduced' : 'regression',
      repro: { ...repro, note, ...(ran && { tests: ran }) },
    };
  }

  /** Why a repro that showed its expected text may not have got it from the project's code. */
  private async doubtAbout(
    repro: Repro,
    cited: Cited,
    head: TreeId,
    { reading }: ReproRun,
    canPass: boolean,
  ): Promise<string | null> {
    const { control: kind = 'none' } = repro;
    // The error could be the repro's own, unless the compiler places it in the cited file.
    if (reading.kind === 'load-defect' && !canPass && !(cited.path && placesErrorIn(cited.path, reading)))
      return proofNote('never-loads');
    if (kind === 'none') return reading.kind === 'defect' && !canPass ? reading.loadFailure : null;
    // The second control keeps every line whole. For a repro that was never seen to pass, it is an error that can be caught.
    const kinds = new Set<ControlKind>([kind, canPass && kind !== 'compile' ? 'load' : 'compile']);
    const runs = [...kinds].map(async (each) => {
      const control = await this.controls.make(head, cited, each, 'command');
      const run = control ? await this.context.repros?.trial(repro, control) : null;
      const isOurError = kind === 'compile' && canPass && run?.outcome.output.includes(CONTROL_MARK);
      return !run || (run.showsExpected && !isOurError);
    });
    return (await Promise.all(runs)).includes(true) ? proofNote('same-when-broken') : null;
  }

  /** A weak test is proven by a mutation that the checks miss and the repro catches, and refuted if they catch it. */
  private async proveWeakTest(finding: Finding, head: TreeId): Promise<Finding> {
    const { repros } = this.context;
    const { repro } = finding;
    const edits = finding.mutation?.edits ?? [];
    const paths = edits.map(({ path }) => projectPath(path) ?? path);
    const mutated = await applyEdits(head, edits, this.context);
    const patch = 'tree' in mutated ? await patchBetween({ base: head, head: mutated.tree }, this.context) : '';
    const judged = (proof: Finding['proof'], survived: boolean | null, note: string | null, run = {}): Finding => ({
      ...finding,
      proof,
      repro: repro && { ...repro, ...run },
      mutation: { patch, survived, note, edits },
    });
    if ('fault' in mutated) return judged('unproven', null, mutated.fault);
    if (paths.some(isTestPath)) return judged('unproven', null, proofNote('mutates-test'));
    if (!repros) return judged('unproven', null, proofNote('cannot-run'));
    const survived = await this.survives(head, mutated.tree);
    if (typeof survived === 'string') return judged('unproven', null, survived);
    if (!survived) return judged('refuted', false, null);

    const objection = repro ? await this.objectionTo(repro, head) : proofNote('no-missing-test');
    if (!repro || objection) return judged('unproven', true, objection);
    const place = await placeOfEdit(edits[0] as FileEdit, head, this.context);
    const control = (await this.controls.kindFor({ ...place, side: 'new' }, head)) === 'calls' ? 'calls' : 'load';
    const [remaining, intact, broken] = await Promise.all([
      this.whyNotPassing({ ...repro, control }, { path: place.path, lines: place }, head),
      repros.trial(repro, head),
      repros.trial(repro, mutated.tree),
    ]);
    const run = { before: intact.outcome, after: broken.outcome };
    if (remaining) return judged('unproven', true, remaining.note ?? proofNote('fails-unmutated'), run);
    if (!fails(broken) || broken.outcome.exitCode === null)
      return judged('unproven', true, proofNote('misses-mutation'), run);
    return judged('reproduced', true, null, run);
  }

  /** Whether the test checks still pass on the mutated code, or why that cannot be told. */
  private async survives(intact: TreeId, mutated: TreeId): Promise<boolean | string> {
    const runner = this.context.repros?.parts.checks;
    if (!runner || this.testChecks.length === 0) return proofNote('no-checks');
    for (const check of this.testChecks) {
      const unmutated = await runner.run(check, intact);
      if (!isGreen(unmutated)) return proofNote('red-check', { name: check.name });
      const result = await runner.run(check, mutated, ' with a mutation');
      if (result.status === 'not-run') return proofNote('red-check', { name: check.name });
      if (!isGreen(result))
        return failsToLoad(result.output) && !failsToLoad(unmutated.output) ? proofNote('mutation-unloadable') : false;
    }
    return true;
  }

  private async weaknessIn({ mutation, repro }: Finding, tree: TreeId): Promise<Remaining | null> {
    const mutated = await applyEdits(tree, mutation?.edits ?? [], this.context);
    if ('fault' in mutated) {
      // The code has been rewritten. The missing test, added as it was given, then settles it.
      const added = repro?.path ? await this.context.trees.files(tree).read(repro.path) : null;
      const isAdded = added !== null && squeeze(decodeBytes(added)) === squeeze(repro?.content ?? '');
      return isAdded ? null : { note: proofNote('mutation-stale'), outcome: null, cannotRun: true };
    }
    const survived = await this.survives(tree, mutated.tree);
    return survived === false
      ? null
      : {
          note: survived === true ? proofNote('still-survives') : survived,
          outcome: null,
          cannotRun: survived !== true,
        };
  }

  /** Why a new repro may not be run at all. */
  private async objectionTo(repro: Repro, head: TreeId): Promise<string | null> {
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
}
