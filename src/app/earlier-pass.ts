import type { Report } from '../core/report.ts';
import type { Run } from '../core/run.ts';
import type { Revisions } from '../git/types.ts';
import { planReview } from '../review/plan.ts';
import { rulesDigest } from '../review/request.ts';
import type { ReviewRequest } from '../review/types.ts';
import { decide } from '../review/verdict.ts';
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

  const { skipped } = await planReview(request, context);
  const commands = [
    ...request.checks.map(({ command }) => command),
    ...(context.execution?.app ? [context.execution.app.command] : []),
  ];
  for (const { id, round, report } of reviews) {
    const judged = decide(report, request.policy);
    // A later review that found a fault outweighs an earlier one that did not.
    const failed = report.checks.some(({ command, status }) => status === 'failed' && commands.includes(command));
    if (failed || judged.findings.some(({ blocking }) => blocking)) return null;
    const read = new Set(report.files.filter(({ coverage }) => coverage === 'reviewed').map(({ path }) => path));
    const ran = new Set(report.checks.map(({ command }) => command));
    const didAll =
      files.every(({ path }) => read.has(path) || skipped.has(path)) && commands.every((command) => ran.has(command));
    const isAlike = context.store.runs.material(id, round)?.standard === rulesDigest(request, context.settings);
    if (didAll && isAlike && report.verdict === 'pass' && judged.verdict === 'pass') return judged;
  }
  return null;
}
