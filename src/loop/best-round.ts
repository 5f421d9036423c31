import { isProven } from '../core/finding.ts';
import type { LoopRound, Report } from '../core/report.ts';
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

/** Of equals, the later. Round 0 made no patch, so it is best only when it is the only one. */
export function bestRound(rounds: LoopRound[]): number | null {
  const compare = (a: LoopRound, b: LoopRound): number => {
    const theirs = rankKey(b.report);
    const difference = rankKey(a.report)
      .map((value, index) => value - (theirs[index] ?? 0))
      .find(Boolean);
    return Number(a.round === 0) - Number(b.round === 0) || difference || b.round - a.round;
  };
  return rounds.toSorted(compare)[0]?.round ?? null;
}
