import { isTestPath } from '../../change/file-kinds.ts';
import { type Check, isTestCheck } from '../../checks/commands/check.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { FileEdit, Finding } from '../../core/finding.ts';
import { isGreen } from '../../core/report.ts';
import { squeeze } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';
import { projectPath } from '../../tools/paths.ts';
import { applyEdits, patchBetween, placeOfEdit } from './edits.ts';
import { failsToLoad, proofNote } from './output.ts';
import { fails, type ProofContext, type Remaining, type ReproRules } from './repro-rules.ts';

/** Findings that a test cannot fail, which are judged by a mutation of the code. */
export class WeakTests {
  private readonly testChecks: Check[];

  constructor(
    private readonly context: ProofContext,
    private readonly rules: ReproRules,
  ) {
    const { checks } = context;
    this.testChecks = checks.some(isTestCheck) ? checks.filter(isTestCheck) : checks;
  }

  /** A weak test is proven by a mutation that the checks miss and the repro catches, and refuted if they catch it. */
  async prove(finding: Finding, head: TreeId): Promise<Finding> {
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
    // It may only have been slow to compile.
    if (survived === null) return judged('unproven', null, proofNote('mutation-hangs'));
    if (typeof survived === 'string') return judged('unproven', null, survived);
    if (!survived) return judged('refuted', false, null);

    const objection = repro ? await this.rules.objectionTo(repro, head) : proofNote('no-missing-test');
    if (!repro || objection) return judged('unproven', true, objection);
    const place = await placeOfEdit(edits[0] as FileEdit, head, this.context);
    const control = (await this.rules.controls.kindFor({ ...place, side: 'new' }, head)) === 'calls' ? 'calls' : 'load';
    const [remaining, intact, broken] = await Promise.all([
      this.rules.whyNotPassing({ ...repro, control }, { path: place.path, lines: place }, head),
      repros.trial(repro, head),
      repros.trial(repro, mutated.tree),
    ]);
    const run = { before: intact.outcome, after: broken.outcome };
    if (remaining) return judged('unproven', true, remaining.note ?? proofNote('fails-unmutated'), run);
    if (!fails(broken) || broken.outcome.exitCode === null)
      return judged('unproven', true, proofNote('misses-mutation'), run);
    return judged('reproduced', true, null, run);
  }

  /** Whether the test checks still pass on the mutated code, or why that cannot be told. Null if one hangs. */
  private async survives(intact: TreeId, mutated: TreeId): Promise<boolean | string | null> {
    const runner = this.context.repros?.parts.checks;
    if (!runner || this.testChecks.length === 0) return proofNote('no-checks');
    for (const check of this.testChecks) {
      const unmutated = await runner.run(check, { base: this.context.base, head: intact });
      if (!isGreen(unmutated)) return proofNote('red-check', { name: check.name });
      const result = await runner.runUnlessHanging(check, { base: intact, head: mutated }, ' with a mutation');
      if (!result) return null;
      if (result.status === 'not-run') return proofNote('red-check', { name: check.name });
      if (!isGreen(result))
        return failsToLoad(result.output) && !failsToLoad(unmutated.output) ? proofNote('mutation-unloadable') : false;
    }
    return true;
  }

  /** Null once the checks catch the mutation. */
  async remaining({ mutation, repro }: Finding, tree: TreeId): Promise<Remaining | null> {
    const mutated = await applyEdits(tree, mutation?.edits ?? [], this.context);
    if ('fault' in mutated) {
      // The code has been rewritten. The missing test, added as it was given, then settles it.
      const added = repro?.path ? await this.context.trees.files(tree).read(repro.path) : null;
      const isAdded = added !== null && squeeze(decodeBytes(added)) === squeeze(repro?.content ?? '');
      return isAdded ? null : { note: proofNote('mutation-stale'), outcome: null, cannotRun: true };
    }
    const survived = await this.survives(tree, mutated.tree);
    // The checks passed in good time with this mutation when it was proven, so a hang now means that they notice it.
    return survived === false || survived === null
      ? null
      : {
          note: survived === true ? proofNote('still-survives') : survived,
          outcome: null,
          cannotRun: survived !== true,
        };
  }
}
