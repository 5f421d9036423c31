import { type Command, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { FORMATS } from '../core/choices.ts';
import { messageOf } from '../core/errors.ts';
import {
  describeDefault,
  type FlagEntry,
  flagEntries,
  flagName,
  isRepeatable,
  parseFlagValue,
  variableFor,
} from '../rules/flags.ts';

export const option = (flags: string, description: string): Option => new Option(flags, description);

/** A flag whose value must fit a schema. */
export function valueOption(
  flags: string,
  description: string,
  schema: z.ZodType = z.string(),
  repeats = false,
): Option {
  const flag = option(flags, repeats ? `${description} (repeatable)` : description);
  if (schema instanceof z.ZodEnum) return flag.choices(schema.options as string[]);
  return flag.argParser((text, earlier: unknown) => {
    try {
      const value = parseFlagValue(text, schema);
      return repeats ? [...((earlier as unknown[]) ?? []), value] : value;
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  });
}

export const wholeNumber = (least: number, most: number): z.ZodType => z.int().min(least).max(most);

/** The flags from the table of settings that are in this group, or have these names. */
export function settingOptions(
  wanted: FlagEntry['flag'][0] | string[],
  descriptions: Record<string, string> = {},
): Option[] {
  return flagEntries()
    .filter((entry) => (Array.isArray(wanted) ? wanted.includes(flagName(entry)) : entry.flag[0] === wanted))
    .map((entry) => {
      const [, flags] = entry.flag;
      const byDefault = describeDefault(entry);
      const about = `${entry.about.replace(/^./, (letter) => letter.toLowerCase())}${byDefault && ` (default: ${byDefault})`}`;
      const description = descriptions[flagName(entry)] ?? about;
      return flags.includes('<')
        ? valueOption(flags, description, entry.schema, isRepeatable(entry))
        : option(flags, description);
    });
}

export const outputOptions = (): Option[] => [
  option('--format <format>', 'what to print (default: text)').choices(FORMATS),
  valueOption('--output <[format=]file>', 'write the result to a file', z.string(), true),
  option('--quiet', 'no progress'),
  option('--verbose', 'more progress, and whole outputs'),
];

/** Adds flags under headings, each with its variable. */
export function addOptions(command: Command, groups: Record<string, Option[]>): void {
  for (const [heading, options] of Object.entries(groups)) {
    for (const flag of options) {
      const variable = variableFor(flag.name(), flag.required, process.env);
      command.addOption((variable ? flag.env(variable) : flag).helpGroup(`${heading}:`));
    }
  }
}
