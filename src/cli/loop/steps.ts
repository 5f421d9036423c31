import { changeBetween } from '../../change/change.ts';
import type { CheckResult } from '../../core/report.ts';
import type { Patch, PatchRun } from '../../core/run.ts';
import type { Assignment } from '../../generate/brief.ts';
import { breachesOf } from '../../generate/contracts.ts';
import { type GeneratorSetup, generate } from '../../generate/generator.ts';
import type { Steps } from '../../loop/loop.ts';
import { withHeld } from '../../review/findings.ts';
import { stillFailing } from '../../review/proof.ts';
import { checkGaps } from '../../review/review.ts';
import type { ReviewRequest } from '../../review/types.ts';
import { decide } from '../../review/verdict.ts';
import { reviewerModel } from '../../rules/settings.ts';
import { briefFor } from '../wiring/generating.ts';
import { type Reviewing, requestFor, reviewAndKeep } from '../wiring/reviewing.ts';
import { requireProject } from '../wiring/session.ts';

export interface LoopOptions {
  blind?: boolean | undefined;
  allowTestChanges?: boolean | undefined;
}

/** The request for a review of the whole change. The user's task stands as the requirements, unless replaced or withheld. */
export async function roundRequest(
  run: PatchRun,
  patch: Patch,
  options: LoopOptions,
  reviewing: Reviewing,
): Promise<ReviewRequest> {
  const description = run.base ? 'the existing change, with any fixes' : "the generator's patch";
  const change = await changeBetween(
    requireProject(reviewing.session).trees,
    run.base ?? patch.start,
    patch.tree,
    description,
  );
  const request = await requestFor(run.id, change, reviewing);
  const taskStands = run.task !== null && !options.blind && request.requirements.length === 0;
  return taskStands ? { ...request, requirements: [{ name: 'The request', text: run.task ?? '' }] } : request;
}

/** The loop's steps, made of the real generator and the real review. This is the only place where both are in reach. */
export function loopSteps(
  run: PatchRun,
  parts: {
    reviewing: Reviewing;
    setup: GeneratorSetup;
    assignment: Assignment;
    red: CheckResult[];
    save(): Promise<unknown>;
  },
  options: LoopOptions & { guidance: string | null },
): Steps {
  const { reviewing, setup, assignment, red } = parts;
  const { services, configuration } = reviewing;
  const { trees, masker, progress } = setup;
  return {
    progress,
    save: async () => void (await parts.save()),

    async generate(from, review) {
      const situation = { base: run.base ?? from.start, from, red, review, guidance: options.guidance };
      return generate(await briefFor(assignment, situation, reviewing), from, setup);
    },

    async review(patch, { round, held, countScores, fresh }) {
      const request = await roundRequest(run, patch, options, reviewing);
      const model = reviewerModel(services.settings, Math.max(0, round - (run.base ? 0 : 1)));
      const policy = countScores ? request.policy : { ...request.policy, minScore: 0 };
      if (round === 0) return (await reviewAndKeep({ ...request, model, policy }, round, reviewing)).report;

      // After --resume, or a hand-over that was no longer refused, the dependencies may not be in place.
      const installed = await setup.installer.install(patch);
      const supplied = [
        ...request.supplied,
        ...(installed && 'failure' in installed ? [installed.failure] : []),
        ...(await breachesOf(patch, setup.contracts, trees, masker)),
      ];
      const generated = run.base ? await changeBetween(trees, patch.start, patch.tree, 'the fixes') : request.change;
      const ownRound = { held, generated, allowTestChanges: options.allowTestChanges ?? false };
      return (await reviewAndKeep({ ...request, model, policy, supplied, round: ownRound, fresh }, round, reviewing))
        .report;
    },

    async rejudge(report, patch, held) {
      const repros = await services.execution?.repros();
      const unknown = held.filter(({ id }) => !report.findings.some((finding) => finding.id === id));
      const findings = withHeld(report.findings, repros ? await stillFailing(unknown, repros, patch.tree) : []);
      const ran = await setup.checkRunner.judge(setup.checks, { base: run.base ?? patch.start, head: patch.tree });
      const others = report.checks.filter(({ name, command }) => command === '' || name === 'app' || name === 'setup');
      const gaps = [...new Set([...report.gaps, ...checkGaps(ran)])];
      return decide({ ...report, findings, checks: [...ran, ...others], gaps }, configuration.policy);
    },
  };
}
