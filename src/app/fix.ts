import { join } from 'node:path';
import { type Check, checksOf } from '../checks/commands/check.ts';
import type { Execution } from '../checks/probes/probe.ts';
import { UsageError } from '../core/errors.ts';
import { readIfThere } from '../core/files.ts';
import { type Finding, hasVerifiedFix, isProven, needsFixing, stands } from '../core/finding.ts';
import { linesShowingFailure } from '../core/output/failures.ts';
import type { ReviewRun } from '../core/run.ts';
import { applyToWorkingTree } from '../git/deliver.ts';
import type { Project, Revisions, TreeId } from '../git/types.ts';
import { standingFindings } from '../report/wording.ts';
import { applyDismissals } from '../review/findings.ts';
import { applyFix, type EditContext } from '../review/proof/edits.ts';
import type { Prover } from '../review/proof/prover.ts';
import { openProver } from '../review/request.ts';
import { DISMISSALS_FILE, parseDismissals } from '../rules/dismissals.ts';
import { mergeLayers } from '../rules/layers.ts';
import { loadRules } from '../rules/load.ts';
import { protectedAmong } from '../rules/protected.ts';
import { withRepros } from './apply.ts';
import { type Call, requireProject } from './call.ts';
import { type Context, openContext } from './context.ts';
import { settingsOfReview } from './review.ts';

/** What became of one finding's fix, or of its test. */
export interface FixOutcome {
  finding: Finding;
  status: 'applied' | 'already-fixed' | 'left-out';
  /** Why it was left out. */
  reason?: string;
}

export interface FixResult {
  outcomes: FixOutcome[];
  /** The repros' files that were added as tests, or why none was. */
  tests: { added: string[] } | { reason: string };
}

/** It has a verified fix, or else a missing test that `addTests` would add. */
export function canBeTaken(finding: Finding, addTests: boolean): boolean {
  return hasVerifiedFix(finding) || (addTests && Boolean(finding.mutation) && isProven(finding));
}

/** Without those that were dismissed after their review was stored. */
export function stillOpen(findings: Finding[], { repository }: Project): Finding[] {
  const dismissals = parseDismissals(readIfThere(join(repository.root, DISMISSALS_FILE)));
  return applyDismissals(findings, dismissals).filter(stands);
}

/** The latest review, with the named findings, or else with all that need fixing. */
export function findingsToFix(call: Call, ids: string[]): { run: ReviewRun; findings: Finding[] } {
  const project = requireProject(call);
  for (const run of call.store.runs.all()) {
    if (run.kind !== 'review') continue;
    const named = ids.map((id) => {
      const [finding, ...others] = run.report.findings.filter((candidate) => id && candidate.id.startsWith(id));
      if (finding && others.length === 0) return finding;
      const cause = `The latest review has ${finding ? 'several findings that begin with' : 'no finding'} "${id}".`;
      throw new UsageError('unusable-run', cause, `Take the id from \`sreview show ${run.id}\`.`);
    });
    const open = stillOpen(standingFindings(run.report), project).filter(needsFixing);
    return { run, findings: ids.length > 0 ? [...new Set(named)] : open };
  }
  throw new UsageError('unusable-run', 'There is no review to take fixes from.', 'Run `sreview review` first.');
}

/** Tries fixes on the user's files as they are now, by the repros and by the checks of the review that gave them. */
class FixTrial {
  constructor(
    private readonly context: Context & EditContext & { execution: Execution },
    private readonly checks: Check[],
    private readonly prover: Prover,
    private readonly revisions: Revisions,
  ) {}

  /** Why a tree with these findings fixed will not do, or null if it will. */
  async objectionTo(tree: TreeId, fixed: Finding[]): Promise<string | null> {
    for (const finding of fixed) {
      const remaining = await this.prover.remaining(finding, tree);
      if (remaining) return `The repro of ${finding.id} does not pass with it. ${remaining.note ?? ''}`.trimEnd();
    }
    for (const check of this.checks) {
      const { name, status, output, note } = await this.context.execution.checks.run(check, {
        ...this.revisions,
        head: tree,
      });
      const shown = [...linesShowingFailure(output), note].filter(Boolean).join('\n');
      if (status !== 'failed' && status !== 'not-run') continue;
      const also =
        (await this.context.execution.checks.run(check, this.revisions)).status === status
          ? ', and without it: fix that first, or give another with --test'
          : '';
      return `The check "${name}" ${status === 'failed' ? 'fails' : 'cannot run'} with it${also}.\n${shown}`.trimEnd();
    }
    return null;
  }

  /** Adds each fix in turn. With `isCareful`, each must pass before the next is added. */
  async addAll(
    start: TreeId,
    findings: Finding[],
    isCareful: boolean,
  ): Promise<{ tree: TreeId; outcomes: FixOutcome[] }> {
    let tree = start;
    const outcomes: FixOutcome[] = [];
    for (const finding of findings) {
      // Another fix, or the user, may have removed the defect, and then its own fix would be an edit for nothing.
      if ((await this.prover.remaining(finding, tree)) === null) {
        outcomes.push({ finding, status: 'already-fixed' });
        continue;
      }
      const edited = await applyFix(tree, finding.fix?.edits ?? [], this.context);
      const reason =
        'fault' in edited
          ? `It clashes with a newer edit or another fix. ${edited.fault}`
          : isCareful && (await this.objectionTo(edited.tree, [...fixedAmong(outcomes), finding]));
      outcomes.push(reason ? { finding, status: 'left-out', reason } : { finding, status: 'applied' });
      if (!reason && 'tree' in edited) tree = edited.tree;
    }
    return { tree, outcomes };
  }
}

const fixedAmong = (outcomes: FixOutcome[]): Finding[] =>
  outcomes.filter(({ status }) => status !== 'left-out').map(({ finding }) => finding);

async function openTrial(
  call: Call,
  run: ReviewRun,
  revisions: Revisions,
): Promise<{ trial: FixTrial; context: Context }> {
  const { sandbox, checks: reviewed, build, checkTimeout, config } = settingsOfReview(run);
  const given = mergeLayers({ sandbox, checks: reviewed, build, checkTimeout, config }, call.given);
  const context = await openContext(call, await loadRules({ ...call, given }, { change: null, trust: 'person' }), null);
  const { settings, execution, trees, ruleFiles } = context;
  const checks = checksOf(settings);
  const lost = run.report.checks.find(({ kind, name }) => kind === 'command' && !settings.checks[name]);
  if (lost && !call.given.checks) {
    const cause = `The review's check "${lost.name}" was not stored, since a command held a secret.`;
    throw new UsageError('check-unusable', cause, 'Give it again with --test.');
  }
  const paths = [...ruleFiles.paths, ...(run.ruleFiles ?? [])];
  const prover = await openProver(
    context,
    { checks, ruleFiles: paths },
    revisions.head,
    run.report.files.map(({ path }) => path),
  );
  if (!prover || !trees || !execution || !(await context.repros())) {
    const advice = (await execution?.sandbox())?.advice ?? '';
    const remedy = `${advice}\nOr give --sandbox none to run them unconfined.`;
    throw new UsageError(
      'no-sandbox',
      'No sandbox works here, and a fix and its repro are code that a model wrote.',
      remedy,
    );
  }
  const editing = {
    ...context,
    trees,
    execution,
    protectedAmong: (some: string[]) => protectedAmong(some, { globs: settings.protect, ruleFiles: paths }),
  };
  return { trial: new FixTrial(editing, checks, prover, revisions), context };
}

/** Applies verified fixes to the working tree, once they pass together. With `addTests`, their repros come too. */
export async function applyFixes(
  call: Call,
  run: ReviewRun,
  findings: Finding[],
  addTests: boolean,
): Promise<FixResult> {
  const { repository, trees } = requireProject(call);
  const now = await trees.ofWorkingTree();
  const paths = run.report.files.map(({ path }) => path);
  // A base that was never committed is gone by now.
  const changed = run.revisions && (await trees.changedPaths(run.revisions.base, now).catch(() => null));
  if (changed && !changed.some((path) => paths.includes(path))) {
    const cause = `Your files do not have the change that was last reviewed: ${run.report.change}.`;
    throw new UsageError('unusable-run', cause, 'Check it out or apply it first.');
  }
  const base = (changed && run.revisions?.base) || now;
  const { trial, context } = await openTrial(call, run, { base, head: now });
  const verified = findings.filter(hasVerifiedFix);
  // All together first, since a check may need several fixes. Only if that fails is each one tried in turn.
  let { tree, outcomes } = await trial.addAll(now, verified, false);
  if (tree !== now && (await trial.objectionTo(tree, fixedAmong(outcomes))))
    ({ tree, outcomes } = await trial.addAll(now, verified, true));

  let tests: FixResult['tests'] = { added: [] };
  if (addTests) {
    // A weak test's repro is the missing test, and passes as the code stands.
    const missing = findings.filter((finding) => canBeTaken(finding, addTests) && !hasVerifiedFix(finding));
    const added = await withRepros(trees, tree, [...fixedAmong(outcomes), ...missing]);
    const reason = added.tree === tree ? null : await trial.objectionTo(added.tree, []);
    tests = reason ? { reason } : { added: await trees.changedPaths(tree, added.tree) };
    if (!reason) tree = added.tree;
  }

  context.signal.throwIfAborted();
  const { conflicts } = await applyToWorkingTree(repository, trees, now, tree);
  if (conflicts.length === 0) return { outcomes, tests };
  const reason = `${conflicts.join(', ')} changed while the fixes were being tried, so nothing was written.`;
  return {
    outcomes: verified.map((finding) => ({ finding, status: 'left-out', reason })),
    tests: addTests ? { reason } : tests,
  };
}
