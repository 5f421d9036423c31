// The library. It prints nothing, installs no signal handler, and keeps no state between calls.

import * as z from 'zod';
import { refuseUnusedPr } from './app/authors-words.ts';
import { type Call, withCall } from './app/call.ts';
import { runGenerate } from './app/generate.ts';
import { runLoop } from './app/loop.ts';
import { chooseChange, runReview } from './app/review.ts';
import { UsageError } from './core/errors.ts';
import { type ProgressEvent, progressTo } from './core/progress.ts';
import type { GenerateReport, LoopReport, Report } from './core/report.ts';
import { settingsFromVariables } from './rules/flags.ts';
import { GivenSettings, mergeLayers } from './rules/layers.ts';
import type { Trust } from './rules/load.ts';
import { parseValue } from './rules/parse.ts';
import type { SettingsLayer } from './rules/settings.ts';

export type { UsageCode } from './core/errors.ts';
export type { Finding } from './core/finding.ts';
export type { ProgressEvent } from './core/progress.ts';
export type { CheckResult, GenerateReport, LoopReport, Report } from './core/report.ts';
export { UsageError };

/** The keys of sreview.json, those of the user's own config, and those that concern one run. */
export type Settings = SettingsLayer;

export interface Options {
  /** A folder in the project. By default, the process's. */
  cwd?: string;
  /** The whole environment, with the credentials, PATH and HOME. By default, the process's. */
  env?: Record<string, string | undefined>;
  /** On abort, all that is running is ended, and the call rejects with the signal's reason. */
  signal?: AbortSignal;
  onProgress?(event: ProgressEvent): void;
  /** These beat variables and config files, as flags do. */
  settings?: Settings;
  /** With `person`, uncommitted edits to the rule files count. With `ci`, the default, they do not. */
  trust?: 'person' | 'ci';
}

/** Name the change in one way at most. With none, it is the uncommitted work, or else the branch. */
export interface ReviewOptions extends Options {
  diff?: string | Uint8Array;
  /** `A..B`, `A...B` or one commit. */
  range?: string;
  /** The commits since the merge base with this. */
  base?: string;
  staged?: boolean;
  /** Reviews only the changed files at these paths or globs, which start from `cwd`. */
  paths?: string[];
  /** Lets an empty `diff` pass, or `paths` that match no changed file. */
  allowEmpty?: boolean;
}

export interface GenerateOptions extends Options {
  task: string;
}

export interface LoopOptions extends Options {
  /** What to do. With `resume`, further guidance. */
  task?: string;
  /** Starts by reviewing the change that is already there. */
  fix?: boolean;
  /** With `fix`: the change is all since the merge base with this. */
  base?: string;
  /** The id of a run to go on with. */
  resume?: string;
}

const word = z.string().min(1);
const Common = z.strictObject({
  cwd: word,
  env: z.preprocess((env) => (typeof env === 'object' ? { ...env } : env), z.record(z.string(), z.string().optional())),
  signal: z.instanceof(AbortSignal),
  onProgress: z.custom<Options['onProgress']>((value) => typeof value === 'function', 'Expected a function'),
  settings: GivenSettings,
  trust: z.enum(['person', 'ci']),
});
const diff = z.union([z.string(), z.instanceof(Uint8Array)]);
const ReviewInput = Common.extend({
  diff,
  range: word,
  base: word,
  staged: z.boolean(),
  paths: z.array(word),
  allowEmpty: z.boolean(),
}).partial();
const GenerateInput = Common.extend({ task: z.string() }).partial();
const LoopInput = GenerateInput.extend({ fix: z.boolean(), base: word, resume: word }).partial();

async function run<Input extends Options, Result>(
  options: unknown,
  schema: z.ZodType<Input>,
  unused: ('generator' | 'loop')[],
  work: (call: Call, input: Input, trust: Trust) => Promise<Result>,
): Promise<Result> {
  const input = parseValue(options, 'the argument', schema, 'invalid-option');
  const { cwd = process.cwd(), env = { ...process.env }, signal = new AbortController().signal } = input;
  const progress = progressTo((kind, text) => input.onProgress?.({ kind: kind === 'modelStep' ? 'step' : kind, text }));
  const given = mergeLayers(settingsFromVariables(env, input.settings, unused), input.settings ?? {});
  return withCall({ cwd, env, signal, progress, given }, (call) => work(call, input, input.trust ?? 'ci'));
}

/** Reviews one change. It resolves whatever the verdict, and rejects with a UsageError on wrong usage. */
export function review(options: ReviewOptions = {}): Promise<Report> {
  return run(options, ReviewInput, ['generator', 'loop'], async (call, input, trust) => {
    refuseUnusedPr(call);
    const given = input.diff;
    const diff = given === undefined ? undefined : { name: 'the caller', read: async () => Buffer.from(given) };
    return (await runReview(call, () => chooseChange(call, { ...input, diff }, trust))).run.report;
  });
}

/** Generates, checks, reviews and retries. A patch that passes is applied, unless `settings.apply` is false. */
export function loop(options: LoopOptions): Promise<LoopReport> {
  return run(options, LoopInput, [], async (call, input, trust) => (await runLoop(call, input, trust)).result);
}

/** Writes a change, with no review. Its patch is applied only if `settings.apply` is true, or `settings.branch` is given. */
export function generate(options: GenerateOptions): Promise<GenerateReport> {
  return run(
    options,
    GenerateInput,
    ['loop'],
    async (call, input, trust) => (await runGenerate(call, input, trust)).report,
  );
}
