import type { FileChange } from '../../core/diff.ts';
import type { LoopReport, NextStep, Report } from '../../core/report.ts';
import type { Packet } from '../../core/run.ts';

/** What was reviewed in one round, and what the reviewer was told. */
export interface RoundView {
  round: number;
  files: FileChange[];
  packets: Packet[];
}

export interface PageView {
  result: Report | LoopReport;
  task: string | null;
  /** A plain review has one entry. */
  rounds: RoundView[];
  /** The bytes for each name in a report's `browser.screenshots`. */
  screenshots: Map<string, Buffer>;
  /** What a person can run after a review. A loop's report has its own. */
  next?: NextStep[];
}

export function roundAnchor(round: number): string {
  return `round-${round}`;
}

export function findingAnchor(round: number, id: string): string {
  return `${roundAnchor(round)}-${id.replace(/[^\w-]/g, '_')}`;
}
