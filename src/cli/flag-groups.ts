// Which flags the larger commands have, and under which headings their help lists them.

import type { Option } from 'commander';
import * as z from 'zod';
import { CAP_FOR_A_REVIEW, DEFAULT_FLOOR, HALVES, HOSTS, REVIEW_MODES } from '../core/choices.ts';
import { DEFAULT_EFFORT, type FlagGroup, LOOP_DEFAULTS, PROJECT_SETTINGS } from '../rules/settings.ts';
import { type FlagLayout, option, outputOptions, settingOptions, valueOption, wholeNumber } from './options.ts';

const names = (list: string): string[] => list.split(' ');

export const textOrJson = (about = 'what to print (default: text)'): Option =>
  option('--format <format>', about).choices(['text', 'json']);

const dryRun = (): Option => option('--dry-run', 'print what would be sent and its cost; needs no key');
const taskFile = (): Option => valueOption('--task-file <file>', 'read the task from a file (- is stdin)');

/** The table of settings describes these for loops too. */
function inAReview(): Record<string, string> {
  const { model, maxCost } = PROJECT_SETTINGS;
  return {
    model: `the reviewer (default: ${model.def.defaultValue})`,
    effort: `how hard the reviewer thinks (default: ${DEFAULT_EFFORT.reviewer})`,
    'max-cost': `the most to spend, in USD (default: ${maxCost.def.defaultValue})`,
    'min-score': 'block a change with a finding if its mean score is under this',
  };
}

/** The flags of every command that reviews, less those named. */
function judging(without: string[] = [], descriptions: Record<string, string> = {}): FlagLayout['groups'] {
  const flags = (group: FlagGroup): Option[] =>
    settingOptions(group, descriptions).filter((flag) => !without.includes(flag.name()));
  return {
    'Criteria and requirements': flags('criteria'),
    Checks: flags('checks'),
    'What blocks': flags('verdict'),
    Models: flags('models'),
    'A web app': flags('app'),
    Sandbox: flags('sandbox'),
  };
}

export const reviewFlags = (): FlagLayout => ({
  first: names('base staged test focus requirements format dry-run'),
  groups: {
    'Which change': [
      option('--staged', 'review what is staged'),
      valueOption('--base <ref>', 'review the commits since the merge base with this'),
      valueOption('--diff <file>', 'review the diff in a file (- is stdin)'),
      option('--allow-empty', 'let an empty diff pass, or paths with no changed file'),
    ],
    ...judging([], inAReview()),
    Output: [
      ...outputOptions(),
      option('--post <host>', 'post the review to the pull or merge request').choices(HOSTS),
      dryRun(),
    ],
  },
});

export const loopFlags = (): FlagLayout => ({
  first: names('fix test generator task-file resume no-apply max-cost'),
  groups: {
    'The loop': [
      taskFile(),
      option('--fix', 'start by reviewing the change that is already there'),
      valueOption('--base <ref>', 'with --fix: the change is all since the merge base with this'),
      valueOption('--resume <id>', 'go on with a run; the argument is then guidance'),
      ...settingOptions('generator'),
      ...settingOptions('loop'),
    ],
    ...judging(),
    Output: [...outputOptions(), dryRun()],
  },
  hidden: names('no-model no-exec'),
});

export const generateFlags = (): FlagLayout => ({
  first: names('task-file apply test generator-model max-cost dry-run'),
  groups: {
    'The change': [
      taskFile(),
      ...settingOptions('generator'),
      option('--apply', 'apply the patch to the working tree'),
    ],
    ...judging(names('focus language requirements-from pr'), {
      criteria: 'further files of rules to follow',
      'no-cache': 'use no cached check result or build',
      'max-cost': `the most to spend, in USD (default: ${LOOP_DEFAULTS.maxCost})`,
    }),
    Output: [textOrJson(), ...outputOptions().filter((flag) => flag.name() !== 'format'), dryRun()],
  },
  // Each concerns only a review.
  hidden: [
    ...[...settingOptions('verdict'), ...settingOptions('app')].map((flag) => flag.name()),
    ...names('test-output no-exec no-model model concurrency reviewers no-tools'),
  ],
});

// Where variables set both --model and --no-model, the later one wins.
const HOOK_FIRST = names('test fail-on require-proof model no-model timeout');
const inAHook = (): Record<string, string> => ({
  ...inAReview(),
  timeout: 'seconds that the review may take, in place of "hook.timeout"',
});

export const prePushFlags = (): FlagLayout => ({ first: HOOK_FIRST, groups: judging([], inAHook()) });

/** An agent's own words never reach its reviewer. */
export const stopFlags = (): FlagLayout => ({
  first: HOOK_FIRST,
  groups: judging(names('requirements-from pr'), inAHook()),
});

export const calibrateFlags = (): FlagLayout => ({
  first: names('cases compare model effort max-cost dry-run'),
  groups: {
    'What to measure': [
      valueOption('--cases <n>', 'only the first n cases', wholeNumber(1, 10_000)),
      option('--half <half>', 'only this half of the cases').choices(HALVES),
      valueOption('--case <id>', 'only this case, such as case-01', z.string(), true),
      option('--compare', 'review each case three ways: as its author, with the packet alone, and with tools'),
      valueOption('--way <way>', `only this way: ${REVIEW_MODES.join(', ')}`, z.string(), true),
      valueOption(
        '--floor <percent>',
        `the share of bugs to catch, and of clean changes to pass (default: ${DEFAULT_FLOOR})`,
        wholeNumber(0, 100),
      ),
      ...settingOptions(['config', 'criteria']),
    ],
    Models: [
      ...settingOptions(names('model effort provider context-window max-cost timeout concurrency'), {
        model: 'the reviewer to measure',
        'max-cost': `the most to spend in all (default: ${CAP_FOR_A_REVIEW} for each review)`,
        concurrency: 'cases reviewed at once',
      }),
      option('--dry-run', 'print the cases and their cost; needs no key'),
    ],
    Sandbox: settingOptions(['sandbox', 'allow-path']),
    Output: [
      textOrJson(),
      valueOption('--output <file>', 'write the result to a file'),
      option('--quiet', 'no progress'),
    ],
  },
});

export const doctorFlags = (): FlagLayout => ({
  first: names('test provider model no-model no-exec format'),
  groups: {
    'What to try': settingOptions(
      names('config test check-timeout no-exec model generator-model provider generator-provider timeout no-model'),
      { ...inAReview(), 'no-model': 'send no request to a model' },
    ),
    'Your own agent': settingOptions(names('generator generator-command generator-env generator-path')),
    'A web app': settingOptions('app'),
    Sandbox: settingOptions('sandbox'),
    Output: [textOrJson(), option('--quiet', 'no progress')],
  },
});
