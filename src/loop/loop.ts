import { type Finding, isProven } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import { type Attempt, blockedByScoresAlone, type LoopReport, type Report } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import { count } from '../core/text.ts';
import type { Handover } from '../generate/generator.ts';
import { bestRound } from './best-round.ts';

export interface Steps {
  generate(from: Patch, review: Report | null): Promise<Handover>;
  /** A new review of the whole change. It is given the patch and the held repros, never the generator's words. */
  review(
    patch: Patch,
    options: { round: number; held: Finding[]; countScores: boolean; fresh: boolean },
  ): Promise<Report>;
  /** An earlier report judged again, with no model, by the checks, held repros and dismissals that there are now. */
  rejudge(report: Report, patch: Patch, held: Finding[]): Promise<Report>;
  save(): Promise<void>;
  progress: Progress;
}

export type LoopEnding = Pick<LoopReport, 'outcome' | 'reasons'> & { install?: string[] };

/** Where the rounds begin. With an `attempt`, the patch has been handed over and only awaits its review. */
export interface LoopPosition {
  patch: Patch;
  review: Report | null;
  attempt: Attempt | null;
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
    if (attempt === null) {
      const handover = await steps.generate(patch, review);
      const ending = await recordHandover(run, handover, patch, steps);
      if (ending) return ending;
      ({ patch, attempt } = handover);
    }
    review = await reviewRound(run, { round, patch, attempt, fresh }, steps);
    const ending = endingOf(review);
    if (ending) return ending;
    attempt = null;
  }
  return escalate(run, steps, `Still blocked after ${count(maxRounds, 'round')}.`);
}

/** Null for a blocked review, which calls for another round. An unfinished one never feeds the generator. */
export function endingOf(report: Report): LoopEnding | null {
  if (report.gaps.length > 0) return { outcome: 'incomplete', reasons: report.reasons };
  return report.verdict === 'pass' ? { outcome: 'pass', reasons: [] } : null;
}

export async function reviewRound(
  run: PatchRun,
  { round, patch, attempt, fresh }: { round: number; patch: Patch; attempt: Attempt | null; fresh: boolean },
  steps: Steps,
): Promise<Report> {
  const { rounds } = run.result;
  const countScores = !rounds.some(({ report }) => blockedByScoresAlone(report));
  const report = await steps.review(patch, { round, held: run.held, countScores, fresh });
  rounds.push({ round, report, attempt });
  run.patches.push({ round, ...patch });
  run.held.push(...report.findings.filter((finding) => isProven(finding) && !finding.held));
  if (report.gaps.length === 0) run.draft = null;
  run.result.bestRound = report.verdict === 'pass' ? round : bestRound(rounds);
  await steps.save();
  steps.progress.note(`Round ${round}: ${report.verdict}. ${report.reasons.join(' ')}`.trimEnd());
  return report;
}

/** Stores the generator's work. Gives an ending where it cannot go to review. */
async function recordHandover(
  run: PatchRun,
  handover: Handover,
  before: Patch,
  steps: Steps,
): Promise<LoopEnding | null> {
  const { patch, attempt, fault, missing } = handover;
  const changed = patch.tree !== before.tree;
  if (changed) run.draft = { ...patch, attempt: fault || missing.length > 0 ? null : attempt };
  await steps.save();
  if (fault) return { outcome: 'incomplete', reasons: [`The generator could not finish. ${fault.message}`] };
  if (missing.length > 0) return askForInstall(run, handover);
  // Work from before an install has had no review, so it is news even when this round adds nothing.
  if (changed || run.draft?.tree === patch.tree) return null;

  const latest = run.result.rounds.at(-1);
  if (latest) {
    const earlier = latest.attempt ?? { summary: '', disputes: [] };
    const kept = earlier.disputes.filter(
      ({ finding }) => !attempt.disputes.some((dispute) => dispute.finding === finding),
    );
    latest.attempt = { ...earlier, disputes: [...kept, ...attempt.disputes] };
  }
  return escalate(run, steps, `The generator changed nothing. It said: ${attempt.summary}`);
}

export function askForInstall(run: PatchRun, { missing }: Handover): LoopEnding {
  const install = missing.map((dependency) => dependency.install);
  run.requested.push(...install);
  const names = missing.map(({ name, manifest }) => `${name} (${manifest})`).join(', ');
  const reason = `The change needs new dependencies: ${names}. Install them, or give --setup CMD so that sreview can.`;
  return { outcome: 'escalated', reasons: [reason], install };
}

/** A defect proven late may be in an earlier round's code too, so all rounds face all repros before one is named best. */
async function escalate(run: PatchRun, steps: Steps, reason: string): Promise<LoopEnding> {
  const { rounds } = run.result;
  const rejudged = [];
  for (const round of rounds) {
    const patch = run.patches.find((candidate) => candidate.round === round.round);
    rejudged.push({ ...round, report: patch ? await steps.rejudge(round.report, patch, run.held) : round.report });
  }
  run.result.bestRound = bestRound(rejudged);
  const best = rejudged.find(({ round }) => round === run.result.bestRound);
  run.result.rounds = rounds.map((round) => (round.round === best?.round ? best : round));
  return { outcome: 'escalated', reasons: [reason, ...(best?.report.reasons ?? [])] };
}
