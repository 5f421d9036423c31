import { type Finding, isProven } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import { type Attempt, blockedByScoresAlone, type LoopReport, type Report } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import { count } from '../core/text.ts';
import type { Handover } from '../generate/generation.ts';
import type { Settings } from '../rules/settings.ts';
import { bestRound } from './best-round.ts';

export interface Steps {
  generate(from: Patch, review: Report | null): Promise<Handover>;
  /** A new review of the whole change. It is given the patch and the held repros, never the generator's words. */
  review(
    patch: Patch,
    options: { round: number; held: Finding[]; countScores: boolean; fresh: boolean },
  ): Promise<Report>;
  /** An earlier report judged again, with no model, by today's checks, held repros, open findings and dismissals. */
  rejudge(report: Report, patch: Patch, held: Finding[], countScores?: boolean): Promise<Report>;
  /** Whether a reviewer would be given the same code for both. */
  isSameChange(one: Patch, other: Patch): Promise<boolean>;
  /** Whether a patch has the code that a finding quotes, or for removed code, removes it too. */
  hasEdit(patch: Patch, finding: Finding): Promise<boolean>;
  save(): Promise<unknown>;
  progress: Progress;
}

export type LoopEnding = Pick<LoopReport, 'outcome' | 'reasons'> & { install?: string[] };

/** Where the rounds begin. With an `attempt`, the patch has been handed over and only awaits its review. */
export interface LoopPosition {
  patch: Patch;
  review: Report | null;
  attempt: Attempt | null;
  /** The first round has guidance or a task that `review` never judged, so that review cannot end the loop. */
  hasMoreToDo?: boolean;
}

/** Where a loop starts, whether it is new or resumed. */
export interface LoopStart {
  run: PatchRun;
  patch: Patch;
  guidance: string | null;
}

/** Reviews any existing change as round 0, then runs the rounds that are needed. */
export async function runFromStart(
  { run, patch, guidance }: LoopStart,
  settings: Settings,
  steps: Steps,
): Promise<LoopEnding> {
  let position = await resumePosition(run, patch, guidance !== null, steps);
  if (run.base && run.result.rounds.length === 0 && !run.draft)
    position = { ...position, review: await reviewRound(run, { round: 0, patch, attempt: null, fresh: false }, steps) };
  const { bestRound } = run.result;
  // A reviewer who was not told the task, or its follow-up, cannot say that the change has done it.
  const taskUnseen =
    (run.task !== null && bestRound === 0 && (settings.blind || settings.requirements.length > 0)) ||
    (bestRound ?? 0) <= (run.followUpAfter ?? -1);
  const ending = position.review && guidance === null && !run.draft ? endingOf(position.review) : null;
  return ending && !(ending.outcome === 'pass' && taskUnseen)
    ? ending
    : runRounds(run, { ...position, hasMoreToDo: guidance !== null || taskUnseen }, settings.maxRounds, steps);
}

/**
 * The best round is judged again, since a dismissal may have cleared it. Its report stands only for the code that was
 * reviewed, so code that has changed since gets a review of its own.
 */
async function resumePosition(run: PatchRun, patch: Patch, hasGuidance: boolean, steps: Steps): Promise<LoopPosition> {
  if (run.draft?.attempt && !hasGuidance) return { patch, review: null, attempt: run.draft.attempt };
  const { rounds, bestRound } = run.result;
  const best = rounds.find(({ round }) => round === bestRound);
  const reviewed = run.patches.find(({ round }) => round === best?.round);
  if (!best || !reviewed) return { patch, review: null, attempt: null };
  const isCurrent = !run.draft && (await steps.isSameChange(reviewed, patch));
  const hasWorkLeft = hasGuidance || best.round <= (run.followUpAfter ?? -1);
  if (!run.draft && !hasWorkLeft && (!isCurrent || best.report.gaps.length > 0)) {
    const last = rounds.at(-1)?.round ?? 0;
    if (last === 0) {
      // Round 0 is the user's own change, so it is done again.
      [run.result.rounds, run.patches, run.result.bestRound] = [[], [], null];
      return { patch, review: null, attempt: null };
    }
    const next = { round: last + 1, patch, attempt: best.attempt, fresh: false };
    return { patch, review: await reviewRound(run, next, steps), attempt: null };
  }
  if (isCurrent) Object.assign(reviewed, patch);
  best.report = await steps.rejudge(best.report, reviewed, run.held);
  holdProven(run, best.report);
  return { patch, review: best.report, attempt: null };
}

/** Generates, reviews and retries. `run` is brought up to date and saved at every step. */
export async function runRounds(
  run: PatchRun,
  from: LoopPosition,
  maxRounds: number,
  steps: Steps,
): Promise<LoopEnding> {
  let { patch, review, attempt } = from;
  const first = (run.result.rounds.at(-1)?.round ?? 0) + 1;
  const last = first + maxRounds - 1;
  for (let round = first; round <= last; round++) {
    steps.progress.note(`Round ${round} of ${last}`);
    const fresh = attempt === null;
    const before = round === first && from.hasMoreToDo ? null : review;
    if (attempt === null) {
      const handover = await steps.generate(patch, review);
      const unfinished = recordHandover(run, handover, patch);
      await steps.save();
      if (unfinished) return (await keepScoredRound(run, before, unfinished, steps)) ?? unfinished;
      // A draft from before an install has had no review, so it gets one even when this round adds nothing.
      if (handover.patch.tree === patch.tree && run.draft?.tree !== patch.tree)
        return (await keepScoredRound(run, before, {}, steps)) ?? escalateUnchanged(run, handover.attempt, steps);
      ({ patch, attempt } = handover);
    }
    review = await reviewRound(run, { round, patch, attempt, fresh }, steps);
    const kept = review.verdict === 'pass' ? null : await keepScoredRound(run, before, review, steps);
    const ending = kept ?? endingOf(review);
    if (ending) return ending;
    attempt = null;
  }
  return escalate(run, steps, `Still blocked after ${count(last, 'round')}.`);
}

/** A retry that scores alone forced must not end worse: if it is unfinished or fails by its own fault, the round before it passes. */
async function keepScoredRound(
  run: PatchRun,
  scored: Report | null,
  retry: { findings?: Finding[]; install?: string[]; reasons?: string[] },
  steps: Steps,
): Promise<LoopEnding | null> {
  const earlier = run.result.rounds.find(({ report }) => report === scored);
  const patch = run.patches.find(({ round }) => round === earlier?.round);
  if (!earlier || !patch || !blockedByScoresAlone(earlier.report)) return null;
  for (const finding of retry.findings ?? []) {
    const isOpinion = finding.blocking && finding.source === 'reviewer' && !isProven(finding);
    if (isOpinion && (await steps.hasEdit(patch, finding))) return null;
  }
  const report = await steps.rejudge(earlier.report, patch, run.held, false);
  if (report.verdict !== 'pass') return null;
  earlier.report = report;
  run.result.bestRound = earlier.round;
  run.draft = null;
  run.requested = run.requested.filter((command) => !retry.install?.includes(command));
  steps.progress.note(`The retry is dropped. ${retry.reasons?.[0] ?? 'It changed nothing.'}`);
  return {
    outcome: 'pass',
    reasons: [`Round ${earlier.round} is kept: only its scores were low, and the retry was no better.`],
  };
}

/** Null for a blocked review, which calls for another round. An unfinished one never feeds the generator. */
function endingOf(report: Report): LoopEnding | null {
  if (report.gaps.length > 0) return { outcome: 'incomplete', reasons: report.reasons };
  return report.verdict === 'pass' ? { outcome: 'pass', reasons: [] } : null;
}

async function reviewRound(
  run: PatchRun,
  { round, patch, attempt, fresh }: { round: number; patch: Patch; attempt: Attempt | null; fresh: boolean },
  steps: Steps,
): Promise<Report> {
  const { rounds } = run.result;
  if (round === 0) steps.progress.note('Round 0: the change that is already there');
  const countScores = !rounds.some(({ report }) => blockedByScoresAlone(report));
  const report = await steps.review(patch, { round, held: run.held, countScores, fresh });
  rounds.push({ round, report, attempt });
  run.patches.push({ round, ...patch });
  holdProven(run, report);
  if (report.gaps.length === 0) run.draft = null;
  run.result.bestRound = report.verdict === 'pass' ? round : bestRound(rounds, run);
  await steps.save();
  steps.progress.note(`Round ${round}: ${report.verdict}. ${report.reasons.join(' ')}`.trimEnd());
  return report;
}

function holdProven(run: PatchRun, report: Report): void {
  // A finding that was held already may have gained a twin's repro.
  const proven = report.findings.filter((finding) => isProven(finding) && !finding.deliberate?.excused);
  const isReplaced = (held: Finding): boolean => proven.some(({ id, title }) => id === held.id && title === held.title);
  run.held = [...run.held.filter((held) => !isReplaced(held)), ...proven];
}

/** Keeps the generator's work as the run's draft. Gives an ending where that work is unfinished. */
export function recordHandover(run: PatchRun, handover: Handover, before: Patch): LoopEnding | null {
  const { patch, attempt, fault, missing } = handover;
  if (patch.tree !== before.tree) run.draft = { ...patch, attempt: fault || missing.length > 0 ? null : attempt };
  if (fault) return { outcome: 'incomplete', reasons: [`The generator could not finish. ${fault.message}`] };
  if (missing.length === 0) return null;
  const install = missing.map((dependency) => dependency.install);
  run.requested.push(...install);
  const names = missing.map(({ name, manifest }) => `${name} (${manifest})`).join(', ');
  const reason = `The change needs new dependencies: ${names}. Install them, or give --setup CMD so that sreview can.`;
  return { outcome: 'escalated', reasons: [reason], install };
}

/** For a generator that changed nothing. Its disputes are added to the last round, for the person to read. */
function escalateUnchanged(run: PatchRun, attempt: Attempt, steps: Steps): Promise<LoopEnding> {
  const latest = run.result.rounds.at(-1);
  if (latest) {
    const earlier = latest.attempt ?? { summary: '', disputes: [] };
    const kept = earlier.disputes.filter(
      ({ finding }) => !attempt.disputes.some((dispute) => dispute.finding === finding),
    );
    latest.attempt = { ...earlier, disputes: [...kept, ...attempt.disputes] };
  }
  return escalate(
    run,
    steps,
    `The generator changed nothing in round ${(latest?.round ?? 0) + 1}. It said: ${attempt.summary}`,
  );
}

/** A defect proven late may be in an earlier round's code too, so all rounds face all repros before one is named best. */
async function escalate(run: PatchRun, steps: Steps, reason: string): Promise<LoopEnding> {
  const { rounds } = run.result;
  const rejudged = [];
  for (const round of rounds) {
    const patch = run.patches.find((candidate) => candidate.round === round.round);
    rejudged.push({ ...round, report: patch ? await steps.rejudge(round.report, patch, run.held) : round.report });
  }
  run.result.bestRound = bestRound(rejudged, run);
  const best = rejudged.find(({ round }) => round === run.result.bestRound);
  run.result.rounds = rounds.map((round) => (round.round === best?.round ? best : round));
  return { outcome: 'escalated', reasons: [reason, ...(best?.report.reasons ?? [])] };
}
