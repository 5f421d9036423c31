import * as z from 'zod';
import { runCalibration } from '../../app/calibrate.ts';
import type { Calibration, CalibrationPreview } from '../../calibrate/calibrate.ts';
import type { CaseResult } from '../../calibrate/case-result.ts';
import type { Score, Share } from '../../calibrate/score.ts';
import { DEFAULT_FLOOR, HALVES, REVIEW_MODES, type ReviewMode } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import { describeCost } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { inertJson, oneLine } from '../../report/inert.ts';
import { describeDuration } from '../../report/wording.ts';
import { type Handler, type TerminalCall, trustHere, withTerminal } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { checkWritable, writeResult } from '../io/output.ts';
import { inert, print } from '../io/streams.ts';
import { table } from '../io/table.ts';

const CalibrateFlags = z.object({
  cases: z.number().optional(),
  half: z.enum(HALVES).optional(),
  case: z.array(z.string()).optional(),
  compare: z.boolean().optional(),
  way: z.array(z.string()).default([]),
  floor: z.number().default(DEFAULT_FLOOR),
  format: z.enum(['text', 'json']).default('text'),
  output: z.string().optional(),
  dryRun: z.boolean().default(false),
});
type CalibrateFlags = z.infer<typeof CalibrateFlags>;

const EXIT_CODES = { pass: EXIT.pass, 'under-floor': EXIT.blocked, incomplete: EXIT.incomplete };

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

function describeCase(trial: CaseResult | undefined): string {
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

function estimateText({ cases, ways, estimate, maxCostUsd }: CalibrationPreview): string {
  const cost = estimate.costUsd === null ? 'of unknown price' : `about $${estimate.costUsd.toFixed(2)}`;
  const reviews = `${count(cases.length * ways.length, 'review')} of ${count(cases.length, 'case')}`;
  return `Estimate for ${reviews}: ${estimate.inputTokens} input tokens, ${cost}. Look-ups add to that, up to the cap of $${maxCostUsd.toFixed(2)}.`;
}

function previewText(preview: CalibrationPreview): string {
  const lines = [heading(preview), `Cases: ${preview.cases.join(', ') || 'none'}.`, ...remarks(preview)];
  return [...lines, estimateText(preview), 'Dry run: nothing was sent.'].join('\n');
}

function calibrationText(calibration: Calibration): string {
  const { ways, reasons, usage, durationMs } = calibration;
  const names = ways.map(({ way }) => WAY_NAMES[way]);
  const rows = (ways[0]?.cases ?? []).map(({ id, kind }, index) => [
    id,
    kind,
    ...ways.map(({ cases }) => describeCase(cases[index])),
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

function modesOf({ way: named, compare }: CalibrateFlags): ReviewMode[] {
  const unknown = named.find((name) => !REVIEW_MODES.some((way) => way === name));
  if (unknown)
    throw new UsageError(
      'invalid-option',
      `There is no way "${unknown}".`,
      `The ways are: ${REVIEW_MODES.join(', ')}.`,
    );
  if (named.length > 0) return REVIEW_MODES.filter((way) => named.includes(way));
  return compare ? [...REVIEW_MODES] : ['tools'];
}

/** What cannot go to its file goes to stdout, and then the answer is false. */
function deliver(result: unknown, text: string, { format, output = '-' }: CalibrateFlags, call: TerminalCall): boolean {
  call.progress.stop();
  const content = format === 'json' ? inertJson(result) : `${inert(text)}\n`;
  const written = output !== '-' && writeResult(output, content, call);
  if (written) call.progress.note(`Wrote ${output}.`);
  else print(content);
  return written || output === '-';
}

export const run: Handler = (_args, options) => {
  const flags = CalibrateFlags.parse(options);
  const selection = { ...flags, ids: flags.case, limit: flags.cases, modes: modesOf(flags) };
  if (flags.output && flags.output !== '-') checkWritable(flags.output);
  return withTerminal(options, async (call) => {
    const onPlan = (preview: CalibrationPreview): void => call.progress.note(estimateText(preview));
    const result = await runCalibration(call, { ...selection, onPlan }, trustHere());
    if ('dryRun' in result) return unlessUndelivered(EXIT.pass, deliver(result, previewText(result), flags, call));
    return unlessUndelivered(EXIT_CODES[result.outcome], deliver(result, calibrationText(result), flags, call));
  });
};
