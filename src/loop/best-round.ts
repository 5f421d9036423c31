import { isProven } from '../core/finding.ts';
import type { LoopRound, Report } from '../core/report.ts';
import type { PatchRun } from '../core/run.ts';
import { meanScore } from '../review/verdict.ts';

/** Lower is better. Failed checks and proofs rank before unproven findings and scores. */
function rankKey(report: Report): number[] {
  const blocking = report.findings.filter((finding) => finding.blocking);
  return [
    Number(report.verdict !== 'pass'),
    Number(report.gaps.length > 0),
    report.checks.filter(({ status }) => status === 'failed').length,
    blocking.filter((finding) => isProven(finding) || finding.source === 'guard').length,
    blocking.length,
    -(meanScore(report) ?? 0),
  ];
}

/** Of equals, the later. Round 0 made no patch, and a round before a follow-up lacks it, so those come last. */
export function bestRound(
  rounds: LoopRound[],
  { followUpAfter = 0 }: Pick<PatchRun, 'followUpAfter'> = {},
): number | null {
  const compare = (a: LoopRound, b: LoopRound): number => {
    const theirs = rankKey(b.report);
    const difference = rankKey(a.report)
      .map((value, index) => value - (theirs[index] ?? 0))
      .find(Boolean);
    return Number(a.round <= followUpAfter) - Number(b.round <= followUpAfter) || difference || b.round - a.round;
  };
  return rounds.toSorted(compare)[0]?.round ?? null;
}
