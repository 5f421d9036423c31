import pLimit from 'p-limit';
import {
  type Calibration,
  type CalibrationPreview,
  measure,
  promptSizes,
  sandboxNotes,
} from '../calibrate/calibrate.ts';
import { type Selection, selectCases } from '../calibrate/cases.ts';
import { judge } from '../calibrate/score.ts';
import { stageCase } from '../calibrate/stage.ts';
import { CAP_FOR_A_REVIEW, type ReviewMode } from '../core/choices.ts';
import { UsageError } from '../core/errors.ts';
import { loadRules, type Trust } from '../rules/load.ts';
import { effortOf, reviewerModel } from '../rules/settings.ts';
import type { Call } from './call.ts';
import { openCalibration, openContext } from './context.ts';

export interface CalibrateOptions extends Selection {
  modes: ReviewMode[];
  floor: number;
  dryRun: boolean;
  /** Told the plan before anything is spent. */
  onPlan(preview: CalibrationPreview): void;
}

/** Measures the user's reviewer on the bundled cases. A dry run gives only the plan. */
export async function runCalibration(
  call: Call,
  options: CalibrateOptions,
  trust: Trust,
): Promise<Calibration | CalibrationPreview> {
  const { modes: ways, floor } = options;
  const { cases, leftOut } = await selectCases(options, call.env);
  const defaults = { maxCost: Math.max(5, CAP_FOR_A_REVIEW * cases.length * ways.length) };
  // Each case runs in a project of its own, and nothing runs in the user's.
  const given = { ...call.given, exec: false, cache: false };
  const context = await openContext(call, await loadRules({ ...call, given }, { change: null, trust, defaults }), null);
  const { settings, models, progress } = context;
  if (options.dryRun) models.requireModel('reviewer');
  else await models.provider();

  progress.step('Preparing the cases');
  const model = reviewerModel(settings, 0);
  const setup = await openCalibration(context, model, true);
  const staged = await pLimit(settings.concurrency).map(cases, (source) => stageCase(source, setup));
  const sizes = await promptSizes(staged, ways);
  const rotates = [settings.model].flat().length > 1;
  const conditions = {
    version: 1 as const,
    model,
    provider: settings.provider,
    effort: effortOf(settings, 'reviewer'),
    criteria: setup.criteria.map(({ name }) => name),
    floor,
    leftOut,
    notes: [
      ...(rotates ? ['Only the first of your models is measured. Name another with --model.'] : []),
      ...(await sandboxNotes(staged)),
    ],
    estimate: models.budget.estimate(model, sizes),
    maxCostUsd: settings.maxCost,
  };
  const preview: CalibrationPreview = { ...conditions, dryRun: true, cases: cases.map(({ id }) => id), ways };
  if (options.dryRun) return preview;
  options.onPlan(preview);
  if (models.budget.refuse(model, sizes)) {
    const cause = `The estimate is over the cap of $${settings.maxCost.toFixed(2)}, so nothing was sent.`;
    throw new UsageError('invalid-option', cause, 'Raise --max-cost, or take fewer with --cases.');
  }

  const started = Date.now();
  const scores = await measure(staged, ways, settings.concurrency, progress);
  const usage = models.budget.usage();
  return { ...conditions, ...judge(scores, floor), usage, durationMs: Date.now() - started, ways: scores };
}
