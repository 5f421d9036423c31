import * as z from 'zod';
import { runCalibration } from '../../app/calibrate.ts';
import type { CalibrationPreview } from '../../calibrate/calibrate.ts';
import { DEFAULT_FLOOR, HALVES, REVIEW_MODES, type ReviewMode } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import { inertJson } from '../../report/inert.ts';
import { type Handler, type TerminalCall, trustHere, withTerminal } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { calibrationText, estimateText, previewText } from '../io/calibration-text.ts';
import { checkWritable, writeResult } from '../io/output.ts';
import { inert, print } from '../io/streams.ts';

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
