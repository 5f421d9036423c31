import { commandFromRoot, isGreen, type Report } from '../core/report.ts';
import type { Run } from '../core/run.ts';
import type { Revisions } from '../git/types.ts';
import { guardFindings, planReview } from '../review/facts.ts';
import { OpenFindings } from '../review/open-findings.ts';
import { openProver, type ReviewRequest, rulesDigest } from '../review/request.ts';
import { blockingAmong, decide } from '../review/verdict.ts';
import type { Context } from './context.ts';

/** A run's reviews of exactly these trees, newest first. */
function reviewsOf({ base, head }: Revisions, run: Run): { id: string; round: number; report: Report }[] {
  const { id } = run;
  if (run.kind === 'review') {
    return run.revisions?.base === base && run.revisions.head === head ? [{ id, round: 1, report: run.report }] : [];
  }
  const rounds = run.patches.filter(({ start, tree }) => (run.base ?? start) === base && tree === head);
  return run.result.rounds
    .filter(({ round }) => rounds.some((patch) => patch.round === round))
    .map(({ round, report }) => ({ id, round, report }))
    .reverse();
}

/** A stored pass of the same change that did all that this review would do, and that passes by its policy too. */
export async function findEarlierPass(request: ReviewRequest, context: Context): Promise<Report | null> {
  const { revisions, files } = request.change;
  // A review by hand goes by the change's own edits to the rules, which a hook must not.
  if (!revisions || context.ruleFiles.notes().length > 0) return null;
  // What a stored review was asked to meet is not compared.
  if (request.requirements.length > 0) return null;
  const reviews = [...context.store.runs.all()]
    .flatMap((run) => reviewsOf(revisions, run))
    .filter(({ report }) => report.model);
  if (reviews.length === 0) return null;

  const plan = await planReview(request, context);
  const commands = [
    ...request.checks.map(commandFromRoot),
    ...(context.execution?.app ? [context.execution.app.command] : []),
  ];
  for (const { id, round, report } of reviews) {
    const judged = decide(report, request.policy);
    // A later review that found a fault outweighs an earlier one that did not.
    const failed = report.checks.some(
      (check) => check.status === 'failed' && commands.includes(commandFromRoot(check)),
    );
    if (failed || judged.findings.some(({ blocking }) => blocking)) return null;
    // A person's review excuses a break that an agent's must not.
    if (request.isByAgent && report.findings.some(({ deliberate }) => deliberate?.excused)) return null;
    const read = new Set(report.files.filter(({ coverage }) => coverage === 'reviewed').map(({ path }) => path));
    const ran = new Set(report.checks.map(commandFromRoot));
    const didAll =
      files.every(({ path }) => read.has(path) || plan.skipped.has(path)) &&
      commands.every((command) => ran.has(command));
    const { standard, base = revisions.base } = context.store.runs.material(id, round) ?? {};
    const isAlike = standard === rulesDigest(request, context.settings) && base === revisions.base;
    if (!didAll || !isAlike || report.verdict !== 'pass' || judged.verdict !== 'pass') continue;
    // That run may not have faced them: one was proven since, or was dismissed for that run alone.
    const prover = (): ReturnType<typeof openProver> => openProver(context, request, revisions.base);
    const { open, gaps } = await new OpenFindings(request, context).recheck(prover, plan.code);
    if (gaps.length > 0 || blockingAmong(open, request.policy).length > 0) return null;
    // The guards are stricter with an agent than with the person who may have asked for that review.
    const hits = request.isByAgent ? await guardFindings(request, plan, context) : [];
    // The runner repeats only the checks that could end differently now.
    const results = (await context.execution?.checks.judge(request.checks, revisions)) ?? [];
    return blockingAmong(hits, request.policy).length === 0 && results.every(isGreen) ? judged : null;
  }
  return null;
}
