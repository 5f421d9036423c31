// The one table of settings. The config schemas, flags, variables, defaults and the docs' tables are all made from it.

import * as z from 'zod';
import {
  EFFORTS,
  FAIL_ON,
  GENERATORS,
  MAX_ROUNDS,
  PROVIDERS,
  REQUIREMENT_SOURCES,
  SANDBOX_MODES,
} from '../core/choices.ts';
import { GUARD_RULES } from '../core/guard-rules.ts';
import { languageName } from '../core/language.ts';

export const CONFIG_FILE = 'sreview.json';

export type FlagGroup = 'criteria' | 'checks' | 'verdict' | 'models' | 'app' | 'sandbox' | 'generator' | 'loop';

export interface SettingInfo {
  about: string;
  /** The heading under which help lists the flag, and the flag as commander writes it. */
  flag?: readonly [FlagGroup, string];
  /** The default in words, where it is not one value. */
  defaultText?: string;
  /** A path or a list of paths, which may be relative. */
  isPath?: true;
  /** Limits one invocation, so --resume does not take it up again. */
  isTransient?: true;
}

export const SETTING_INFO = new Map<z.ZodType, SettingInfo>();

function setting<Schema extends z.ZodType>(
  schema: Schema,
  about: string,
  info: Omit<SettingInfo, 'about'> = {},
): Schema {
  const described = schema.describe(about);
  SETTING_INFO.set(described, { about, ...info });
  return described;
}

const text = z.string().trim().min(1);
// Not trimmed, since a command may end in an escaped space.
const command = z.string().regex(/\S/, 'It is empty');
const texts = z.array(text);
// A timer cannot hold more than 2^31 ms.
const seconds = z.number().positive().max(2_000_000);
const dollars = z.number().nonnegative();
// A tag and not free text, since a repository may set it and it goes into the reviewer's instructions.
const languageTag = text.refine(languageName, 'Give a language tag, such as de or pt-BR');
const off = z.boolean().default(false);
const on = z.boolean().default(true);
const prices = { input: dollars, output: dollars, cacheRead: dollars.optional(), cacheWrite: dollars.optional() };
const ScopedCheck = z.strictObject({
  run: command.describe('The command.'),
  cwd: text
    .regex(
      /^(?!\/|~|(.*\/)?\.\.(\/|$))[^\\]*$/,
      'Give a folder inside the project, from its root and with forward slashes',
    )
    .optional()
    .describe("The folder to run in, from the project's root."),
  paths: texts.min(1).optional().describe('Globs, from the root. The check runs only if a changed file matches one.'),
});
const guardSwitches = Object.fromEntries(Object.keys(GUARD_RULES).map((rule) => [rule, z.boolean().optional()]));

/** What `loop` and `generate` use in place of the table's defaults. */
export const LOOP_DEFAULTS = { maxCost: 15, minScore: 4 };
/** What the `openai` provider uses in place of the table's models. */
export const OPENAI_MODEL = 'gpt-6.1-sol';
export const DEFAULT_EFFORT = { reviewer: 'high', generator: 'medium' } as const;

/** What sreview.json may set. */
export const PROJECT_SETTINGS = {
  checks: setting(
    z.record(text, z.union([command, ScopedCheck])).default({}),
    'Commands that must pass. The flag replaces the configured ones',
    {
      flag: ['checks', '--test <command>'],
    },
  ),
  build: setting(command.optional(), 'Builds what the checks need. It runs once for each state of the code', {
    flag: ['checks', '--build <command>'],
  }),
  oldFailures: setting(
    z.enum(['block', 'excuse']).default('block'),
    'Whether tests that already failed before the change block, or are excused',
  ),
  checkTimeout: setting(seconds.default(600), 'Seconds that one check may take', {
    flag: ['checks', '--check-timeout <seconds>'],
  }),
  knownFailing: setting(texts.default([]), 'Tests, by name, whose failure is excused'),
  criteria: setting(texts.default([]), 'Further files of rules to review by', {
    flag: ['criteria', '--criteria <file>'],
    isPath: true,
  }),
  language: setting(languageTag.optional(), "The language of the reviewer's prose, as a tag such as de or pt-BR", {
    flag: ['criteria', '--language <tag>'],
  }),
  ignore: setting(texts.default([]), 'Globs of files that are not reviewed'),
  protect: setting(texts.default([]), 'Globs of files that the generator may not change'),
  requireTests: setting(off, "Refuse the generator's code when no test comes with it"),
  guards: setting(z.strictObject(guardSwitches).default({}), 'Set a rule to false to turn it off'),
  failOn: setting(z.enum(FAIL_ON).default('major'), 'The least severity that blocks', {
    flag: ['verdict', '--fail-on <severity>'],
  }),
  requireProof: setting(off, "Count only the reviewer's proven findings", { flag: ['verdict', '--require-proof'] }),
  minScore: setting(
    z.number().min(0).max(5).default(0),
    'Block a change with a finding if its mean score is under this',
    {
      flag: ['verdict', '--min-score <n>'],
    },
  ),
  model: setting(
    z.union([text, texts.min(1)]).default('claude-opus-5-6'),
    "The reviewer, or several for a loop's rounds in turn",
    {
      flag: ['models', '--model <id,...>'],
    },
  ),
  generatorModel: setting(text.default('claude-sonnet-5-6'), 'The generator', {
    flag: ['generator', '--generator-model <id>'],
  }),
  effort: setting(z.enum(EFFORTS).optional(), 'How hard the models think', {
    flag: ['models', '--effort <level>'],
    defaultText: `${DEFAULT_EFFORT.reviewer} to review, ${DEFAULT_EFFORT.generator} to generate`,
  }),
  maxCost: setting(dollars.default(5), 'The most that one run may spend, in USD', {
    flag: ['models', '--max-cost <usd>'],
  }),
  prices: setting(
    z.record(text, z.strictObject(prices)).default({}),
    `USD for a million tokens, by model: ${Object.keys(prices).join(', ')}`,
  ),
  timeout: setting(seconds.optional(), 'Seconds that a whole run may take', {
    flag: ['models', '--timeout <seconds>'],
    isTransient: true,
  }),
  concurrency: setting(z.int().min(1).max(64).default(8), 'Parts reviewed at once', {
    flag: ['models', '--concurrency <n>'],
  }),
  reviewers: setting(
    z.int().min(1).max(8).default(1),
    'Independent reviewers for each part, whose findings are merged',
    { flag: ['models', '--reviewers <n>'] },
  ),
  partLines: setting(
    z.int().min(10).default(1000),
    'Changed lines in one part. A part may be 25% larger, and five lines of tests or docs count as one',
  ),
  canary: setting(off, 'After a streak of approvals, test the reviewer on a change with a known bug'),
  app: z
    .strictObject({
      start: setting(command.optional(), 'Starts a web app for the reviewer to try', {
        flag: ['app', '--app-start <command>'],
      }),
      url: setting(text.optional(), 'Where the app answers, on loopback', { flag: ['app', '--app-url <url>'] }),
      timeout: setting(seconds.default(60), 'Seconds that the app may take to answer'),
    })
    .prefault({}),
  hook: z
    .strictObject({
      checks: setting(texts.optional(), 'Names of the checks that hooks run', { defaultText: 'all' }),
      timeout: setting(seconds.default(180), "Seconds that a hook's review may take"),
      onIncomplete: setting(
        z.enum(['block', 'warn']).default('block'),
        'What an incomplete review or a missing key does to a push',
      ),
    })
    .prefault({}),
};

/** These decide where code is sent and what it can reach, so a repository may not set them. */
export const PERSONAL_SETTINGS = {
  provider: setting(z.enum(PROVIDERS).default('anthropic'), 'Where the models run', {
    flag: ['models', '--provider <name>'],
  }),
  generator: setting(
    z.enum(GENERATORS).default('builtin'),
    'Who writes the change. An agent gets the network and its own login',
    { flag: ['generator', '--generator <name>'] },
  ),
  generatorCommand: setting(command.optional(), 'Any other agent, which gets the network, and its brief on stdin', {
    flag: ['generator', '--generator-command <command>'],
  }),
  generatorEnv: setting(texts.default([]), 'Variables, by name, that only the agent gets', {
    flag: ['generator', '--generator-env <name>'],
  }),
  generatorPaths: setting(texts.default([]), 'Files or folders, such as a login, that only the agent gets', {
    flag: ['generator', '--generator-path <path>'],
    isPath: true,
  }),
  generatorTimeout: setting(seconds.default(1800), 'Seconds that one run of the agent may take', {
    flag: ['generator', '--generator-timeout <seconds>'],
  }),
  generatorProvider: setting(z.enum(PROVIDERS).optional(), 'Where the generator runs', {
    flag: ['generator', '--generator-provider <name>'],
    defaultText: 'the same as the reviewer',
  }),
  contextWindow: setting(z.int().min(4096).optional(), "A small model's context window", {
    flag: ['models', '--context-window <tokens>'],
  }),
  setup: setting(command.optional(), 'Installs dependencies when the generator adds one', {
    flag: ['generator', '--setup <command>'],
  }),
  browser: setting(text.optional(), 'The Chromium or Chrome to use', { flag: ['app', '--browser <path>'] }),
  sandbox: z
    .strictObject({
      mode: setting(z.enum(SANDBOX_MODES).default('auto'), '`none` runs everything unconfined', {
        flag: ['sandbox', '--sandbox <mode>'],
      }),
      network: setting(off, 'Let commands reach the network', { flag: ['sandbox', '--allow-network'] }),
      ports: setting(z.array(z.int().min(1).max(65535)).default([]), 'Local ports that commands may reach', {
        flag: ['sandbox', '--allow-port <port>'],
      }),
      paths: setting(texts.default([]), 'Further paths that commands may read', {
        flag: ['sandbox', '--allow-path <path>'],
        isPath: true,
      }),
      refs: setting(texts.default([]), "Further branches and tags that a copy's git has", {
        flag: ['sandbox', '--allow-ref <name>'],
      }),
      maxMemory: setting(z.int().min(16).optional(), 'Megabytes of memory that one command may use', {
        flag: ['sandbox', '--max-memory <mb>'],
        defaultText: "8192, or 3/4 of a smaller machine's",
      }),
      maxProcesses: setting(z.int().min(8).default(1024), 'Processes that one command may have at once', {
        flag: ['sandbox', '--max-processes <n>'],
      }),
      envFile: setting(text.optional(), 'An env file of variables for commands', {
        flag: ['sandbox', '--pass-env <file>'],
        isPath: true,
      }),
    })
    .prefault({}),
};

/** These concern one run, so no config file has them. */
export const RUN_SETTINGS = {
  config: setting(text.optional(), `Use this file in place of ${CONFIG_FILE}`, {
    flag: ['criteria', '--config <file>'],
    isPath: true,
  }),
  requirements: setting(texts.default([]), 'Files that say what the change must do', {
    flag: ['criteria', '--requirements <file>'],
    isPath: true,
  }),
  requirementsFrom: setting(
    z.enum(REQUIREMENT_SOURCES).optional(),
    "Take requirements from the commit messages, or the pull request's title and body",
    { flag: ['criteria', '--requirements-from <source>'] },
  ),
  pr: setting(
    z
      .int()
      .min(1)
      .max(2 ** 31)
      .optional(),
    "The pull request to post to or to read, where the job's event does not name it",
    {
      flag: ['criteria', '--pr <number>'],
    },
  ),
  focus: setting(texts.default([]), 'What to examine most closely, in words', { flag: ['criteria', '--focus <text>'] }),
  testOutput: setting(texts.default([]), 'Files with the output of tests that ran elsewhere', {
    flag: ['checks', '--test-output <file>'],
    isPath: true,
  }),
  dismiss: setting(texts.default([]), 'Findings to dismiss for this run', { flag: ['verdict', '--dismiss <id>'] }),
  useModel: setting(on, 'Run only the checks and guards; needs no key', { flag: ['models', '--no-model'] }),
  exec: setting(on, "Run none of the project's code", { flag: ['checks', '--no-exec'] }),
  tools: setting(on, 'Give the reviewer no tools', { flag: ['models', '--no-tools'] }),
  cache: setting(on, 'Use no cached review, check result or build', { flag: ['models', '--no-cache'] }),
  maxRounds: setting(z.int().min(1).max(MAX_ROUNDS).default(MAX_ROUNDS), 'The most rounds', {
    flag: ['loop', '--max-rounds <n>'],
    isTransient: true,
  }),
  blind: setting(off, 'Withhold the task from the reviewer', { flag: ['loop', '--blind'] }),
  allowTestChanges: setting(off, 'Let the generator weaken or delete existing tests', {
    flag: ['loop', '--allow-test-changes'],
  }),
  apply: setting(z.boolean().optional(), 'Keep the patch instead of applying it', { flag: ['loop', '--no-apply'] }),
  branch: setting(text.optional(), 'Commit the patch to a new branch, and leave the working tree alone', {
    flag: ['loop', '--branch <name>'],
  }),
};

/** Every setting, with its default filled in. */
export const Settings = z.strictObject({ ...PROJECT_SETTINGS, ...PERSONAL_SETTINGS, ...RUN_SETTINGS });
export type Settings = z.output<typeof Settings> & {
  /** Set where nobody chose the reviewer. It stands in on an account without the data retention that the default needs. */
  fallbackModel?: string | undefined;
  /** The roles for which nobody chose a model, and whose provider has no default. */
  withoutModel?: ('reviewer' | 'generator')[] | undefined;
};

/** The settings that one source gives. */
export type SettingsLayer = z.input<typeof Settings>;

export const usesAgent = ({ generator, generatorCommand }: Settings): boolean =>
  generator !== 'builtin' || generatorCommand !== undefined;

export function effortOf({ effort }: Settings, role: keyof typeof DEFAULT_EFFORT): (typeof EFFORTS)[number] {
  return effort ?? DEFAULT_EFFORT[role];
}

/** The reviewer for a round, counted from 0. */
export function reviewerModel({ model }: Settings, turn: number): string {
  const models = [model].flat();
  return models[turn % models.length] as string;
}
