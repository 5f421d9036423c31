import { resolve } from 'node:path';
import * as z from 'zod';
import { EFFORTS, FAIL_ON, FORMATS, PROVIDERS, SANDBOX_MODES } from '../../core/choices.ts';
import type { UserConfig } from '../../rules/schema.ts';

const text = z.string().optional();
const texts = z.array(z.string()).default([]);
const number = z.number().optional();
const switchedOn = z.boolean().optional();
/** Commander reads `--no-x` as `x: false`. */
const unlessSwitchedOff = z.boolean().default(true);

export const OutputFlags = z.object({
  format: z.enum(FORMATS).default('text'),
  output: texts,
  quiet: switchedOn,
  verbose: switchedOn,
});
export type OutputFlags = z.infer<typeof OutputFlags>;

/** The flags of every command that reviews or generates. */
export const Flags = OutputFlags.extend({
  config: text,
  criteria: texts,
  requirements: texts,
  test: texts,
  testOutput: texts,
  checkTimeout: number,
  failOn: z.enum(FAIL_ON).optional(),
  requireProof: switchedOn,
  minScore: number,
  dismiss: texts,
  exec: unlessSwitchedOff,
  appStart: text,
  appUrl: text,
  browser: text,
  /** False with --no-model. */
  model: z.union([z.string(), z.boolean()]).optional(),
  generatorModel: text,
  effort: z.enum(EFFORTS).optional(),
  provider: z.enum(PROVIDERS).optional(),
  contextWindow: number,
  maxCost: number,
  timeout: number,
  concurrency: number,
  tools: unlessSwitchedOff,
  cache: unlessSwitchedOff,
  dryRun: switchedOn,
  sandbox: z.enum(SANDBOX_MODES).optional(),
  allowNetwork: switchedOn,
  allowPort: z.array(z.number()).optional(),
  allowPath: z.array(z.string()).optional(),
  passEnv: text,
  setup: text,
});
export type Flags = z.infer<typeof Flags>;

function checksOf(commands: string[]): Record<string, string> | undefined {
  if (commands.length === 0) return undefined;
  return Object.fromEntries(commands.map((command, index) => [index === 0 ? 'test' : `test-${index + 1}`, command]));
}

const SameAsConfig = Flags.pick({
  checkTimeout: true,
  failOn: true,
  requireProof: true,
  minScore: true,
  browser: true,
  generatorModel: true,
  effort: true,
  provider: true,
  contextWindow: true,
  maxCost: true,
  timeout: true,
  concurrency: true,
  setup: true,
});

/** The flags as the topmost layer of settings. */
export function configOf(flags: Flags): UserConfig {
  const models = typeof flags.model === 'string' ? flags.model.split(/[\s,]+/).filter(Boolean) : [];
  return {
    ...SameAsConfig.parse(flags),
    checks: checksOf(flags.test),
    model: models.length > 0 ? models : undefined,
    app: { start: flags.appStart, url: flags.appUrl },
    sandbox: {
      mode: flags.sandbox,
      network: flags.allowNetwork,
      ports: flags.allowPort,
      paths: flags.allowPath?.map((path) => resolve(path)),
      envFile: flags.passEnv && resolve(flags.passEnv),
    },
  };
}
