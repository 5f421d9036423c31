import type { LoopReport, Report } from '../core/report.ts';

export const EXIT = { pass: 0, blocked: 1, usage: 2, incomplete: 3, escalated: 4, interrupted: 130 } as const;

export function exitCodeOf(result: Report | LoopReport): number {
  return EXIT['verdict' in result ? result.verdict : result.outcome];
}

/** A result that did not arrive is no pass. */
export function unlessUndelivered(exitCode: number, delivered: boolean): number {
  return exitCode === EXIT.pass && !delivered ? EXIT.incomplete : exitCode;
}
