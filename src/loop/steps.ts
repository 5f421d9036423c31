import { changeBetween } from '../change/change.ts';
import { checksOf } from '../checks/commands/runner.ts';
import { prompt } from '../core/prompts.ts';
import type { CheckResult, Report } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import type { GenerationContext } from '../generate/brief.ts';
import type { Generation } from '../generate/generation.ts';
import { withHeld } from '../review/findings.ts';
import { openProver, type ReviewRequest, requestFor, type Services } from '../review/request.ts';
import { checkGaps } from '../review/review.ts';
import { decide } from '../review/verdict.ts';
import { reviewerModel } from '../rules/settings.ts';
import type { LoopStart, Steps } from './loop.ts';

/** What the loop needs of a use case's context. */
export type LoopContext = GenerationContext & Services;

/** The request for a review of the whole change. The user's task is the requirements, unless replaced or withheld. */
export async function roundRequest(run: PatchRun, patch: Patch, context: LoopContext): Promise<ReviewRequest> {
  const description = run.base ? 'the existing change, with any fixes' : "the generator's patch";
  const change = await changeBetween(context.trees, run.base ?? patch.start, patch.tree, description);
  const request = await requestFor(run.id, change, context);
  if (run.task === null || context.settings.blind || request.requirements.length > 0) return request;
  return { ...request, requirements: [{ name: prompt('review/labels#request'), text: run.task }] };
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
  return {
    progress,
    save,
    generate: (from, review) => generation.generate({ base: run.base ?? from.start, from, red, review, guidance }),

    async review(patch, { round, held, countScores, fresh }) {
      const whole = await roundRequest(run, patch, context);
      const model = reviewerModel(settings, Math.max(0, round - (run.base ? 0 : 1)));
      const request = { ...whole, model, policy: countScores ? whole.policy : { ...whole.policy, minScore: 0 } };
      if (round === 0) return parts.review({ ...request, held }, round);
      const supplied = [...request.supplied, ...(await generation.prepareForReview(patch))];
      const generated = run.base ? await changeBetween(trees, patch.start, patch.tree, 'the fixes') : request.change;
      return parts.review({ ...request, supplied, held, generated, fresh }, round);
    },

    async rejudge(report, patch, held) {
      const revisions = { base: run.base ?? patch.start, head: patch.tree };
      const prover = await openProver(context, { checks: checksOf(settings.checks) }, revisions.base);
      const unknown = held.filter(({ id }) => !report.findings.some((finding) => finding.id === id));
      const findings = withHeld(report.findings, (await prover?.stillOpen(unknown, patch.tree)) ?? []);
      const ran = await execution.checks.judge(checksOf(settings.checks), revisions);
      const checks = [...ran, ...report.checks.filter(({ kind }) => kind !== 'command')];
      return decide(
        { ...report, findings, checks, gaps: [...new Set([...report.gaps, ...checkGaps(ran)])] },
        context.policy,
      );
    },
  };
}
