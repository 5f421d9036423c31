import type { Option } from 'commander';
import { CAP_FOR_A_REVIEW, DEFAULT_FLOOR, HALVES, REVIEW_MODES } from '../../calibrate/modes.ts';
import {
  countOption,
  judgingOptions,
  modelOptions,
  option,
  outputOptions,
  repeatable,
  sandboxOptions,
  textOption,
} from '../options.ts';

/** Some of another command's flags. Those that mean something else here get their own description. */
function borrow(options: Option[], names: string[], descriptions: Record<string, string> = {}): Option[] {
  const borrowed = options.filter((flag) => names.includes(flag.name()) || flag.name() in descriptions);
  for (const flag of borrowed) flag.description = descriptions[flag.name()] ?? flag.description;
  return borrowed;
}

export const calibrationOptions = (): Record<string, Option[]> => ({
  'What to measure': [
    countOption('--cases <n>', 'only the first n cases', 1, 10_000),
    option('--half <half>', 'only this half of the cases').choices(HALVES),
    repeatable('--case <id>', 'only this case, such as case-01'),
    option('--compare', 'review each case three ways: as its author, with the packet alone, and with tools'),
    repeatable('--way <way>', `only this way: ${REVIEW_MODES.join(', ')}`),
    countOption('--floor <percent>', `of bugs to catch, and clean changes to pass (default: ${DEFAULT_FLOOR})`, 0, 100),
    ...borrow(judgingOptions(), ['config', 'criteria']),
  ],
  Models: borrow(modelOptions(), ['effort', 'provider', 'context-window', 'timeout'], {
    model: 'the reviewer to measure',
    'max-cost': `the most to spend in all (default: ${CAP_FOR_A_REVIEW} for each review)`,
    concurrency: 'cases reviewed at once (default: 8)',
    'dry-run': 'print the cases and their cost; needs no key',
  }),
  Sandbox: borrow(sandboxOptions(), ['sandbox', 'allow-path']),
  Output: [
    option('--format <format>', 'what to print (default: text)').choices(['text', 'json']),
    textOption('--output <file>', 'write the result to a file'),
    ...borrow(outputOptions(), ['quiet']),
  ],
});
