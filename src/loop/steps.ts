import { changeBetween } from '../change/change.ts';
import { checksOf } from '../checks/commands/check.ts';
import { isTimeout } from '../core/errors.ts';
import { type Finding, isAboutTestChange, isProven } from '../core/finding.ts';
import { shownText } from '../core/notebook/view.ts';
import { prompt } from '../core/prompts.ts';
import { type CheckResult, isConfiguredCheck, type Report } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import { squeeze } from '../core/text.ts';
import type { GenerationContext } from '../generate/brief.ts';
import type { Generation } from '../generate/generation.ts';
import type { TreeId } from '../git/types.ts';
import { planReview } from '../review/facts.ts';
import { isSameProof, withHeld } from '../review/findings.ts';
import { OpenFindings } from '../review/open-findings.ts';
import { openProver, type ReviewRequest, requestFor, type Services } from '../review/request.ts';
import { checkGaps } from '../review/review.ts';
import { blockingAmong, decide } from '../review/verdict.ts';
import { DISMISSALS_FILE } from '../rules/dismissals.ts';
import { reviewerModel } from '../rules/settings.ts';
import type { LoopStart, Steps } from './loop.ts';

/** What the loop needs of a use case's context. */
export type LoopContext = GenerationContext &
  Services & {
    /** What was checked out when this command began. Null for a detached HEAD. */
    startBranch: string | null;
  };

/** The request for a review of the whole change. The user's task is the requirements, unless replaced or withheld. */
export async function roundRequest(run: PatchRun, patch: Patch, context: LoopContext): Promise<ReviewRequest> {
  const description = run.base ? 'the existing change, with any fixes' : "the generator's patch";
  const change = await changeBetween(context.trees, run.base ?? patch.start, patch.tree, description);
  const request = { ...(await requestFor(run.id, change, context)), isWhole: true };
  if (run.task === null || context.settings.blind || context.settings.requirements.length > 0) return request;
  const task = { name: prompt('review/labels#request'), text: run.task };
  return { ...request, requirements: [task, ...request.requirements] };
}

interface StepParts {
  generation: Generation;
  /** The checks that failed before any change. */
  red: CheckResult[];
  save(): Promise<unknown>;
  review(request: ReviewRequest, round: number): Promise<Report>;
}

/** The loop's steps, made of the real generator and the real review. */
export function loopSteps({ run, guidance }: LoopStart, context: LoopContext, parts: StepParts): Steps {
  const { generation, red, save } = parts;
  const { trees, settings, execution, progress } = context;
  const checks = checksOf(settings);
  return {
    progress,
    save,
    async generate(from, review) {
      const base = run.base ?? from.start;
      const held = blockingAmong(run.held, context.policy);
      const prover = held.length > 0 && (await openProver(context, { checks }, base));
      const openIn = prover ? (tree: TreeId): Promise<Finding[]> => prover.stillOpen(held, tree) : undefined;
      return generation.generate({ base, from, red, review, guidance, openIn });
    },

    async isSameChange(one, other) {
      const bases = run.base ? [] : await trees.changedPaths(one.start, other.start);
      return [...bases, ...(await trees.changedPaths(one.tree, other.tree))].every((path) => path === DISMISSALS_FILE);
    },

    async hasEdit({ start, tree }, { path, quote, side }) {
      const timesIn = async (id: TreeId): Promise<number> => {
        const bytes = await trees.files(id).read(path);
        return bytes ? squeeze(await context.masker.mask(shownText(path, bytes))).split(squeeze(quote)).length - 1 : 0;
      };
      return side === 'new' ? (await timesIn(tree)) > 0 : (await timesIn(tree)) < (await timesIn(run.base ?? start));
    },

    async review(patch, { round, held, countScores, fresh }) {
      const whole = await roundRequest(run, patch, context);
      const model = reviewerModel(settings, Math.max(0, round - (run.base ? 0 : 1)));
      const request = { ...whole, model, policy: countScores ? whole.policy : { ...whole.policy, minScore: 0 } };
      if (round === 0) return parts.review({ ...request, held }, round);
      const supplied = [...request.supplied, ...(await generation.prepareForReview(patch))];
      const generated = run.base ? await changeBetween(trees, patch.start, patch.tree, 'the fixes') : request.change;
      return parts.review({ ...request, supplied, held, generated, fresh }, round);
    },

    async rejudge(report, patch, held, countScores = true) {
      // A retry that the user stopped is kept for --resume, not given up for the round before it.
      if (!isTimeout(context.signal.reason)) context.signal.throwIfAborted();
      const revisions = { base: run.base ?? patch.start, head: patch.tree };
      const prover = await openProver(context, { checks }, revisions.base);
      const unknown = held.filter(
        (one) => !report.findings.some((finding) => isProven(finding) && isSameProof(finding, one)),
      );
      const whole = await roundRequest(run, patch, context);
      // As a generator's, since a patch that may never be applied closes no finding.
      const request = { ...whole, held, generated: whole.change };
      const { code } = await planReview(request, context);
      const { open, gaps } = await new OpenFindings(request, context).recheck(async () => prover, code);
      // A guard's finding about tests is minor once they may be changed.
      const earlier = report.findings.map(
        (finding): Finding =>
          settings.allowTestChanges && isAboutTestChange(finding) ? { ...finding, severity: 'minor' } : finding,
      );
      const findings = withHeld(earlier, [...((await prover?.stillOpen(unknown, patch.tree)) ?? []), ...open]);
      const ran = await execution.checks.judge(await execution.checks.concerning(checks, revisions), revisions);
      const results = [...ran, ...report.checks.filter((check) => !isConfiguredCheck(check))];
      return decide(
        { ...report, findings, checks: results, gaps: [...new Set([...report.gaps, ...checkGaps(ran), ...gaps])] },
        countScores ? context.policy : { ...context.policy, minScore: 0 },
      );
    },
  };
}
