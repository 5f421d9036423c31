import { type ControlKind, type Finding, isProven, type Repro } from '../../core/finding.ts';
import type { Revisions, TreeId } from '../../git/types.ts';
import { CONTROL_MARK } from './break-source.ts';
import type { Cited } from './control.ts';
import { applyEdits, applyFix, editOfSuggestion, patchBetween, suggestionOf } from './edits.ts';
import { FAILED_CALL, placesErrorIn, proofNote } from './output.ts';
import { fails, type ProofContext, type Remaining, ReproRules } from './repro-rules.ts';
import type { ReproRun } from './runner.ts';
import { WeakTests } from './weak-tests.ts';

export function asHeld(finding: Finding, { outcome, note }: Remaining): Finding {
  const { repro } = finding;
  return { ...finding, held: true, repro: repro && { ...repro, after: outcome ?? repro.after, note } };
}

type Proof = Pick<Finding, 'proof' | 'repro'>;

/** Decides, by running code, whether a finding is true, whether its fix works, and whether its defect has gone. */
export class Prover {
  private readonly rules: ReproRules;
  private readonly weakTests: WeakTests;
  /** The proofs that have overlapped since none was under way. */
  private batch = { begun: 0, ended: 0 };

  constructor(private readonly context: ProofContext) {
    this.rules = new ReproRules(context);
    this.weakTests = new WeakTests(context, this.rules);
  }

  /** Sets a new finding's `proof`, `fix` and `mutation` by what happens on `head`. */
  async prove(claimed: Finding, head: TreeId): Promise<Finding> {
    const { batch } = this;
    batch.begun++;
    try {
      return await this.proveWithFix(claimed, head);
    } finally {
      if (++batch.ended === batch.begun) this.batch = { begun: 0, ended: 0 };
      else if (claimed.repro)
        this.context.repros?.parts.progress.step(`Running repros: ${batch.ended} of ${batch.begun} findings are done`);
    }
  }

  private async proveWithFix(claimed: Finding, head: TreeId): Promise<Finding> {
    const { context } = this;
    const edits = claimed.fix?.edits ?? (await editOfSuggestion(claimed, head, context));
    // A weak test's fix is meant to rewrite it.
    const fixed =
      edits.length > 0 ? await applyFix(head, edits, context, claimed.mutation ? null : context.base) : null;
    const fixedTree = fixed && 'tree' in fixed ? fixed.tree : null;
    const finding = claimed.mutation
      ? await this.weakTests.prove(claimed, head)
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
    if (finding.mutation) return this.weakTests.remaining(finding, tree);
    for (const { path, repro } of [finding, ...(finding.twins ?? [])]) {
      const remaining = repro && (await this.rules.whyNotPassing(repro, { path }, tree, true));
      if (remaining) return remaining;
    }
    return null;
  }

  /** Whether a proven finding's defect is plainly in `tree`. */
  async shows(finding: Finding, tree: TreeId): Promise<boolean> {
    if (finding.mutation) return (await this.weakTests.remaining(finding, tree))?.cannotRun === false;
    for (const { repro } of [finding, ...(finding.twins ?? [])]) {
      const run = repro && (await this.context.repros?.trial(repro, tree));
      if (run?.reading.kind === 'defect' || run?.reading.kind === 'load-defect') return true;
    }
    return false;
  }

  /** Whether a finding's repro runs and fails on a change, in whatever way, and exits 0 before it. */
  async regresses({ repro, mutation }: Finding, { base, head }: Revisions): Promise<boolean> {
    const { repros } = this.context;
    if (!repro || !repros || mutation) return false;
    const { reading } = await repros.trial(repro, head);
    return (
      reading.kind === 'unclear' && reading.ran === true && (await repros.trial(repro, base)).reading.kind === 'clean'
    );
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

  private async proveDefect(finding: Finding, head: TreeId, fixed: TreeId | null): Promise<Proof> {
    const { repros, base } = this.context;
    const { repro: given, path, line } = finding;
    if (!given) return { proof: 'unproven', repro: null };
    const objection = await this.rules.objectionTo(given, head);
    if (objection || !repros) return { proof: 'unproven', repro: { ...given, note: objection } };

    repros.parts.progress.step(`Running the repro${path && ` for ${path}:${line}`}`);
    const [after, before] = await Promise.all([repros.trial(given, head), repros.trial(given, base)]);
    const { reading } = after;
    const isDefect = reading.kind === 'defect' || reading.kind === 'load-defect';
    const canPass = isDefect && (!fails(before) || (fixed !== null && !fails(await repros.trial(given, fixed))));
    const citedKind = given.steps ? 'none' : await this.rules.controls.kindFor(finding, head);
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
      const remaining = await this.rules.whyNotPassing(repro, cited, head);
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
      repro: { ...repro, note, exits: await this.rules.controls.addedExits(head), ...(ran && { tests: ran }) },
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
      const control = await this.rules.controls.make(head, cited, each, 'command');
      const run = control ? await this.context.repros?.trial(repro, control) : null;
      const isOurError = kind === 'compile' && canPass && run?.outcome.output.includes(CONTROL_MARK);
      return !run || (run.showsExpected && !isOurError);
    });
    return (await Promise.all(runs)).includes(true) ? proofNote('same-when-broken') : null;
  }
}
