import { type Command, InvalidArgumentError, Option } from 'commander';
import { EFFORTS, FAIL_ON, FORMATS, MAX_ROUNDS, PROVIDERS, SANDBOX_MODES } from '../core/choices.ts';

export const option = (flags: string, description: string): Option => new Option(flags, description);

export function repeatable(flags: string, description: string, parse: (value: string) => unknown = filled): Option {
  return option(flags, `${description} (repeatable)`).argParser((value, earlier: unknown[] = []) => [
    ...earlier,
    parse(value),
  ]);
}

/** An unset shell variable gives an empty value, and an empty command would pass as a check. */
function filled(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('It is empty.');
  return value;
}

export function textOption(flags: string, description: string): Option {
  return option(flags, description).argParser(filled);
}

function numberIn(least: number, most: number, whole = false): (text: string) => number {
  return (text) => {
    const value = Number(filled(text));
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Give a ${whole ? 'whole ' : ''}number from ${least} to ${most}.`);
  };
}

export function countOption(flags: string, description: string, least: number, most: number): Option {
  return option(flags, description).argParser(numberIn(least, most, true));
}

const seconds = numberIn(0.1, 2_000_000);

export const modelOptions = (): Option[] => [
  textOption('--model <id>', 'the reviewer, or several with commas to rotate (default: claude-opus-5-6)'),
  option('--effort <level>', 'how hard the models think').choices(EFFORTS),
  option('--provider <name>', 'where the models run').choices(PROVIDERS),
  countOption('--context-window <tokens>', "a small model's context window", 4096, 100_000_000),
  option('--max-cost <usd>', 'the most to spend (default: 5 a review, 15 a loop)').argParser(numberIn(0, 100_000)),
  option('--timeout <seconds>', 'time limit for the whole run').argParser(seconds),
  countOption('--concurrency <n>', 'parts reviewed at once (default: 8)', 1, 64),
  option('--no-tools', 'give the reviewer the packet alone'),
  option('--no-cache', 'neither read nor write cached reviews'),
  option('--dry-run', 'print what would be sent and its cost; needs no key'),
];

export const judgingOptions = (): Option[] => [
  textOption('--config <file>', 'use this in place of sreview.json'),
  repeatable('--criteria <file>', 'further rules to review by'),
  repeatable('--requirements <file>', 'what the change must do'),
  repeatable('--test <command>', 'a check that must pass, in place of the configured ones'),
  repeatable('--test-output <file>', 'output of tests that ran elsewhere'),
  option('--check-timeout <seconds>', 'time limit for one check (default: 600)').argParser(seconds),
  option('--fail-on <severity>', 'the least severity that blocks (default: major)').choices(FAIL_ON),
  option('--require-proof', "count only the reviewer's proven findings"),
  option('--min-score <n>', 'block under this mean score (default: off; 4 in loop)').argParser(numberIn(0, 5)),
  repeatable('--dismiss <id>', 'dismiss a finding for this run'),
  option('--no-model', 'run only the checks and guards; needs no key'),
  option('--no-exec', "run none of the project's code"),
  textOption('--app-start <command>', 'starts a web app for the reviewer to try'),
  textOption('--app-url <url>', 'where that app answers'),
  textOption('--browser <path>', 'the Chromium or Chrome to use'),
];

export const sandboxOptions = (): Option[] => [
  option('--sandbox <mode>', '`none` runs everything unconfined').choices(SANDBOX_MODES),
  option('--allow-network', 'let commands reach the network'),
  repeatable('--allow-port <port>', 'let commands reach a local port', numberIn(1, 65535, true)),
  repeatable('--allow-path <path>', 'let commands read a path'),
  textOption('--pass-env <file>', 'give commands the variables in an env file'),
];

export const generatorOptions = (): Option[] => [
  textOption('--task-file <file>', 'read the task from a file (- is stdin)'),
  textOption('--generator-model <id>', 'the generator (default: claude-sonnet-5-6)'),
  textOption('--setup <command>', 'installs dependencies when the change adds one'),
];

export const loopOptions = (): Option[] => [
  option('--fix', 'start by reviewing the change that is already there'),
  textOption('--base <ref>', 'with --fix: the change is all since the merge base with this'),
  textOption('--resume <id>', 'go on with a run; the argument is then guidance'),
  countOption('--max-rounds <n>', `fewer rounds than ${MAX_ROUNDS}`, 1, MAX_ROUNDS),
  option('--blind', 'withhold the task from the reviewer'),
  option('--allow-test-changes', 'let the generator weaken or delete existing tests'),
  option('--no-apply', 'keep the patch instead of applying it'),
  textOption('--branch <name>', 'commit the patch to a new branch instead'),
];

export const outputOptions = (): Option[] => [
  option('--format <format>', 'what to print (default: text)').choices(FORMATS),
  repeatable('--output <[format=]file>', 'write the result to a file'),
  option('--quiet', 'no progress'),
  option('--verbose', 'more progress, and whole outputs'),
];

/** Each flag also has a variable: --fail-on is SREVIEW_FAIL_ON. An empty one, or a switch set to 0, counts as unset. */
export function addOptions(command: Command, groups: Record<string, Option[]>): Command {
  for (const [heading, options] of Object.entries(groups)) {
    for (const flag of options) {
      const variable = `SREVIEW_${flag.name().replaceAll('-', '_').toUpperCase()}`;
      const value = process.env[variable];
      if (value && (flag.required || !/^(0|false|no|off)$/i.test(value))) flag.env(variable);
      command.addOption(flag.helpGroup(`${heading}:`));
    }
  }
  return command;
}
