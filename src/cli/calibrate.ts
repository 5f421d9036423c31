import pLimit from 'p-limit';
import * as z from 'zod';
import {
  type Calibration,
  type CalibrationPreview,
  measure,
  promptSizes,
  sandboxNotes,
} from '../calibrate/calibrate.ts';
import { CAP_FOR_A_REVIEW, DEFAULT_FLOOR, HALVES, REVIEW_MODES, type ReviewMode } from '../calibrate/modes.ts';
import { judge } from '../calibrate/score.ts';
import { selectCases } from '../calibrate/select.ts';
import { type StagedCase, stageCase } from '../calibrate/stage.ts';
import { UsageError } from '../core/errors.ts';
import { inertJson } from '../report/inert.ts';
import { reviewerModel } from '../rules/settings.ts';
import { calibrationText, estimateText, previewText } from './calibrate/text.ts';
import { EXIT, unlessUndelivered } from './exit-codes.ts';
import { checkWritable, writeResult } from './io/output.ts';
import { inert, print } from './io/streams.ts';
import type { Handler } from './program.ts';
import { openBench } from './wiring/bench.ts';
import { configure, defaultCaller } from './wiring/configure.ts';
import { Flags } from './wiring/flags.ts';
import type { Reviewing } from './wiring/reviewing.ts';
import { openServices } from './wiring/services.ts';
import { type Session, withSession } from './wiring/session.ts';

const CalibrateFlags = z.object({
  cases: z.number().optional(),
  half: z.enum(HALVES).optional(),
  case: z.array(z.string()).optional(),
  compare: z.boolean().optional(),
  way: z.array(z.string()).default([]),
  floor: z.number().default(DEFAULT_FLOOR),
  format: z.enum(['text', 'json']).default('text'),
  output: z.string().optional(),
});
type CalibrateFlags = z.infer<typeof CalibrateFlags>;

const EXIT_CODES = { pass: EXIT.pass, 'under-floor': EXIT.blocked, incomplete: EXIT.incomplete };

function waysOf({ way: named, compare }: CalibrateFlags): ReviewMode[] {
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
function deliver(result: unknown, text: string, { format, output = '-' }: CalibrateFlags, session: Session): boolean {
  session.terminal.stop();
  const content = format === 'json' ? inertJson(result) : `${inert(text)}\n`;
  const written = output !== '-' && writeResult(output, content, session);
  if (written) session.terminal.note(`Wrote ${output}.`);
  else print(content);
  return written || output === '-';
}

async function calibrate(cases: StagedCase[], preview: CalibrationPreview, reviewing: Reviewing): Promise<Calibration> {
  const { settings, budget, progress } = reviewing.services;
  const { dryRun: _dryRun, cases: _ids, ways, ...conditions } = preview;
  const started = Date.now();
  let done = 0;
  const showProgress = (): void => progress.step(`${done} of ${cases.length * ways.length} reviews done`);
  showProgress();
  const scores = await measure(cases, ways, {
    concurrency: settings.concurrency,
    onTrial(way, { id, outcome }) {
      progress.note(`${id}${ways.length > 1 ? ` (${way})` : ''}: ${outcome}`);
      done++;
      showProgress();
    },
  });
  const judgement = judge(scores, preview.floor);
  return { ...conditions, ...judgement, usage: budget.usage(), durationMs: Date.now() - started, ways: scores };
}

export const run: Handler = (_args, options) => {
  const own = CalibrateFlags.parse(options);
  const flags = Flags.parse({ ...(options as object), output: [], cache: false });
  const ways = waysOf(own);
  if (own.output && own.output !== '-') checkWritable(own.output);

  return withSession(flags, async (session) => {
    const { cases, leftOut } = await selectCases({ ids: own.case, half: own.half, limit: own.cases }, process.env);
    const defaults = { maxCost: Math.max(5, CAP_FOR_A_REVIEW * cases.length * ways.length) };
    const configuration = await configure(session, flags, { change: null, caller: defaultCaller(), defaults });
    const { settings } = configuration;
    // Each case gets a execution of its own, and nothing runs in the user's project.
    const services = await openServices(session, { ...flags, exec: false }, settings);
    const reviewing = { session, flags, configuration, services };
    if (!flags.dryRun) await services.provider();

    session.terminal.step('Preparing the cases');
    const model = reviewerModel(settings, 0);
    const bench = await openBench(model, reviewing);
    const staged = await pLimit(settings.concurrency).map(cases, (source) => stageCase(source, bench));
    const sizes = await promptSizes(staged, ways);
    const rotates = [settings.model].flat().length > 1;
    const preview: CalibrationPreview = {
      version: 1,
      dryRun: true,
      model,
      provider: settings.provider,
      effort: settings.effort ?? 'high',
      criteria: bench.criteria.map(({ name }) => name),
      floor: own.floor,
      cases: cases.map(({ id }) => id),
      ways,
      leftOut,
      notes: [
        ...(rotates ? ['Only the first of your models is measured. Name another with --model.'] : []),
        ...(await sandboxNotes(staged)),
      ],
      estimate: services.budget.estimate(model, sizes),
      maxCostUsd: settings.maxCost,
    };
    if (flags.dryRun) return unlessUndelivered(EXIT.pass, deliver(preview, previewText(preview), own, session));

    session.terminal.note(estimateText(preview));
    if (services.budget.refuse(model, sizes)) {
      throw new UsageError(
        'invalid-option',
        `The estimate is over the cap of $${settings.maxCost.toFixed(2)}, so nothing was sent.`,
        'Raise --max-cost, or take fewer with --cases.',
      );
    }
    const calibration = await calibrate(staged, preview, reviewing);
    const delivered = deliver(calibration, calibrationText(calibration), own, session);
    return unlessUndelivered(EXIT_CODES[calibration.outcome], delivered);
  });
};
