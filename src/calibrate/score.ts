import type { ReviewMode } from '../core/choices.ts';
import { isProven } from '../core/finding.ts';
import { addUsage, NO_USAGE, type Usage } from '../core/report.ts';
import { count } from '../core/text.ts';
import type { CaseResult } from './case-result.ts';
import { median, wilson } from './statistics.ts';

/** A count, with the 95% interval of its share. */
export interface Share {
  count: number;
  total: number;
  low: number;
  high: number;
}

/** One way's figures. Those about findings and requests are over the complete reviews. */
export interface Score {
  way: ReviewMode;
  bugsCaught: Share;
  cleanBlocked: Share;
  /** Of the reviewer's findings about functionality or security. Null where no repro could run. */
  proven: Share | null;
  incomplete: Share;
  findings: number;
  files: number;
  medianRequests: number | null;
  medianDurationMs: number | null;
  usage: Usage;
  cases: CaseResult[];
}

export interface Judgement {
  outcome: 'pass' | 'under-floor' | 'incomplete';
  reasons: string[];
}

function shareOf<Item>(items: Item[], counts: (item: Item) => boolean): Share {
  const counted = items.filter(counts).length;
  return { count: counted, total: items.length, ...wilson(counted, items.length) };
}

const isClean = ({ kind }: CaseResult): boolean => kind === 'clean';
const isBug = (trial: CaseResult): boolean => !isClean(trial);

export function scoreOf(way: ReviewMode, trials: CaseResult[], canProve: boolean): Score {
  const complete = trials.filter(({ outcome }) => outcome !== 'incomplete');
  const findings = complete.flatMap((trial) => trial.findings).filter(({ source }) => source === 'reviewer');
  const behavioural = findings.filter(({ category }) => category === 'functionality' || category === 'security');
  return {
    way,
    bugsCaught: shareOf(trials.filter(isBug), ({ outcome }) => outcome === 'caught'),
    cleanBlocked: shareOf(complete.filter(isClean), ({ outcome }) => outcome === 'blocked'),
    proven: canProve ? shareOf(behavioural, isProven) : null,
    incomplete: shareOf(trials, ({ outcome }) => outcome === 'incomplete'),
    findings: findings.length,
    files: complete.reduce((sum, { files }) => sum + files, 0),
    medianRequests: median(complete.map(({ usage }) => usage.requests)),
    medianDurationMs: median(complete.map(({ durationMs }) => durationMs)),
    usage: trials.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    cases: trials,
  };
}

/** Only what was seen to go wrong counts here, so that an outage is not taken for a bad reviewer. */
function shortfalls({ cases }: Score, floor: number): string[] {
  const tooMany = (trials: CaseResult[], outcome: CaseResult['outcome'], noun: string): string[] => {
    const wrong = trials.filter((trial) => trial.outcome === outcome).length;
    if (100 * (trials.length - wrong) >= floor * trials.length) return [];
    return [
      `The reviewer ${outcome} ${wrong} of ${count(trials.length, noun)}, so it is under the floor of ${floor}%.`,
    ];
  };
  return [
    ...tooMany(cases.filter(isBug), 'missed', 'bug'),
    ...tooMany(cases.filter(isClean), 'blocked', 'clean change'),
  ];
}

/** Holds the last isolated way to the floor. Self-review decides nothing. */
export function judge(scores: Score[], floor: number): Judgement {
  const judged = scores.findLast(({ way }) => way !== 'self');
  const under = judged ? shortfalls(judged, floor) : [];
  const unfinished = scores.reduce((sum, { incomplete }) => sum + incomplete.count, 0);
  const gaps = [
    ...(unfinished > 0 ? [`${count(unfinished, 'review was', 'reviews were')} incomplete.`] : []),
    ...(judged ? [] : ['Self-review is only for comparison, so nothing was held to the floor.']),
    ...(judged?.bugsCaught.total === 0 ? ['No case with a bug was reviewed, so no catch could be measured.'] : []),
  ];
  if (under.length > 0) return { outcome: 'under-floor', reasons: [...under, ...gaps] };
  if (gaps.length > 0) return { outcome: 'incomplete', reasons: gaps };
  return { outcome: 'pass', reasons: [`The reviewer meets the floor of ${floor}%.`] };
}
