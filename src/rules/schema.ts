import * as z from 'zod';
import { EFFORTS, FAIL_ON, PROVIDERS, SANDBOX_MODES } from '../core/choices.ts';
import { GUARD_RULES } from '../core/guard-rules.ts';

export const CONFIG_FILE = 'sreview.json';

const text = z.string().trim().min(1);
const texts = z.array(text);
// A timer cannot hold more than 2^31 ms.
const seconds = z.number().positive().max(2_000_000);
const dollars = z.number().nonnegative();

const Price = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});

const guardSwitches = Object.fromEntries(Object.keys(GUARD_RULES).map((rule) => [rule, z.boolean().optional()]));

export const ProjectConfig = z
  .strictObject({
    $schema: z.string(),
    checks: z.record(text, text).describe('Commands that must pass, by name.'),
    checkTimeout: seconds.describe('Seconds that one check may take.'),
    knownFailing: texts.describe('Tests, by their name in JUnit XML, whose failure is excused.'),
    criteria: texts.describe("Further criteria files, from the repository's root."),
    ignore: texts.describe('Globs of files that are not reviewed.'),
    protect: texts.describe('Globs of files that the generator may not change.'),
    requireTests: z.boolean().describe("Refuse the generator's code when no test comes with it."),
    guards: z.strictObject(guardSwitches).describe('Set a rule to false to turn it off.'),
    failOn: z.enum(FAIL_ON).describe('The least severity that blocks.'),
    requireProof: z.boolean().describe("Count only the reviewer's proven findings."),
    minScore: z.number().min(0).max(5).describe('A lower mean score blocks while a finding stands.'),
    model: z.union([text, texts.min(1)]).describe('The reviewer, or several to rotate from round to round.'),
    generatorModel: text,
    effort: z.enum(EFFORTS),
    maxCost: dollars.describe('The most that one run may spend, in USD.'),
    prices: z.record(text, Price).describe('USD for a million tokens, by model.'),
    timeout: seconds.describe('Seconds that a whole run may take.'),
    concurrency: z.int().min(1).max(64).describe('Parts reviewed at once.'),
    partLines: z.int().min(10).describe('Changed lines in one part.'),
    canary: z.boolean().describe('After a streak of approvals, test the reviewer on a known-bad change.'),
    app: z.strictObject({ start: text, url: text, timeout: seconds }).partial().describe('A web app to try.'),
    hook: z
      .strictObject({
        checks: texts.describe('Names of the checks that hooks run.'),
        timeout: seconds,
        onIncomplete: z.enum(['block', 'warn']).describe('What an incomplete review or a missing key does.'),
      })
      .partial(),
  })
  .partial();
export type ProjectConfig = z.infer<typeof ProjectConfig>;

/** Keys that decide where code goes and what it can reach, so a repository may not set them. */
export const PersonalConfig = z
  .strictObject({
    provider: z.enum(PROVIDERS),
    contextWindow: z.int().min(4096),
    setup: text,
    browser: text,
    sandbox: z
      .strictObject({
        mode: z.enum(SANDBOX_MODES),
        network: z.boolean(),
        ports: z.array(z.int().min(1).max(65535)),
        paths: texts,
        envFile: text,
      })
      .partial(),
  })
  .partial();

export const UserConfig = ProjectConfig.extend(PersonalConfig.shape);
export type UserConfig = z.infer<typeof UserConfig>;
