import type { Calibration, CalibrationPreview } from '../../calibrate/calibrate.ts';
import type { CaseResult } from '../../calibrate/case-result.ts';
import type { Score, Share } from '../../calibrate/score.ts';
import type { ReviewMode } from '../../core/choices.ts';
import { count } from '../../core/text.ts';
import { oneLine } from '../../report/inert.ts';
import { describeCost, describeDuration } from '../../report/wording.ts';
import { table } from './table.ts';

const NOTHING = '-';

const WAY_NAMES: Record<ReviewMode, string> = { self: 'SELF-REVIEW', packet: 'PACKET ALONE', tools: 'TOOLS AND PROOF' };

const percent = (share: number): number => Math.round(100 * share);

function describeShare(share: Share | null): string {
  if (!share || share.total === 0) return NOTHING;
  const { total, low, high } = share;
  return `${share.count}/${total} ${percent(share.count / total)}% (${percent(low)}-${percent(high)})`;
}

const FIGURES: Record<string, (score: Score) => string> = {
  'Bugs caught': ({ bugsCaught }) => describeShare(bugsCaught),
  'Clean changes blocked': ({ cleanBlocked }) => describeShare(cleanBlocked),
  'Behavioural findings proven': ({ proven }) => describeShare(proven),
  'Incomplete reviews': ({ incomplete }) => describeShare(incomplete),
  'Findings a file': ({ findings, files }) =>
    files ? `${findings}/${files} ${(findings / files).toFixed(2)}` : NOTHING,
  'Median requests': ({ medianRequests }) => String(medianRequests ?? NOTHING),
  'Median time': ({ medianDurationMs }) => (medianDurationMs === null ? NOTHING : describeDuration(medianDurationMs)),
  Cost: ({ usage }) => describeCost(usage),
};

function describeTrial(trial: CaseResult | undefined): string {
  if (!trial) return NOTHING;
  const outcome = trial.catch ? `caught by ${trial.catch.by}` : trial.outcome;
  return `${outcome} (${count(trial.findings.length, 'finding')})`;
}

function heading({ model, provider, effort, criteria }: Calibration | CalibrationPreview): string {
  const rules = criteria.length > 0 ? criteria.map(oneLine).join(', ') : 'the built-in rubric alone';
  return `${oneLine(model)} through ${provider}, at ${effort} effort. Criteria: ${rules}.`;
}

function remarks({ leftOut, notes }: Calibration | CalibrationPreview): string[] {
  const idsFor = (why: string): string[] => leftOut.filter(({ reason }) => reason === why).map(({ id }) => id);
  const reasons = new Set(leftOut.map(({ reason }) => reason));
  return [...[...reasons].map((reason) => `Left out, because ${reason}: ${idsFor(reason).join(', ')}.`), ...notes];
}

export function estimateText({ cases, ways, estimate, maxCostUsd }: CalibrationPreview): string {
  const cost = estimate.costUsd === null ? 'of unknown price' : `about $${estimate.costUsd.toFixed(2)}`;
  const reviews = `${count(cases.length * ways.length, 'review')} of ${count(cases.length, 'case')}`;
  return `Estimate for ${reviews}: ${estimate.inputTokens} input tokens, ${cost}. Look-ups add to that, up to the cap of $${maxCostUsd.toFixed(2)}.`;
}

export function previewText(preview: CalibrationPreview): string {
  const lines = [heading(preview), `Cases: ${preview.cases.join(', ') || 'none'}.`, ...remarks(preview)];
  return [...lines, estimateText(preview), 'Dry run: nothing was sent.'].join('\n');
}

export function calibrationText(calibration: Calibration): string {
  const { ways, reasons, usage, durationMs } = calibration;
  const names = ways.map(({ way }) => WAY_NAMES[way]);
  const rows = (ways[0]?.cases ?? []).map(({ id, kind }, index) => [
    id,
    kind,
    ...ways.map(({ cases }) => describeTrial(cases[index])),
  ]);
  const figures = Object.entries(FIGURES).map(([name, describe]) => [name, ...ways.map(describe)]);
  const gaps = new Set(ways.flatMap(({ cases }) => cases.flatMap((trial) => trial.gaps.map(oneLine))));
  const total = `Brackets hold 95% intervals. In all: ${describeCost(usage)}, ${describeDuration(durationMs)}.`;
  return [
    heading(calibration),
    table([['CASE', 'KIND', ...names], ...rows]),
    table([['', ...names], ...figures]),
    [total, ...remarks(calibration), ...gaps].join('\n'),
    reasons.join('\n'),
  ].join('\n\n');
}
