import { type Command, InvalidArgumentError, Option } from 'commander';
import * as z from 'zod';
import { FORMATS } from '../core/choices.ts';
import { messageOf } from '../core/errors.ts';
import { describeDefault, flagEntries, flagName, isRepeatable, parseFlagValue, variableFor } from '../rules/flags.ts';
import type { FlagGroup } from '../rules/settings.ts';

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
export function settingOptions(wanted: FlagGroup | string[], descriptions: Record<string, string> = {}): Option[] {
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

/** A flag's line in help: its meaning, its choices, then what the meaning has in brackets, and the variable that sets it. */
export function optionDescription(
  { description, argChoices, envVar }: Option,
  quote = (text: string): string => text,
): string {
  const [meaning, ...remarks] = description.split(/(?= \(default)/);
  const choices = argChoices ? `: ${argChoices.map(quote).join(', ')}` : '';
  return [meaning, choices, ...remarks, envVar ? ` (set by ${envVar})` : ''].join('');
}

export interface FlagLayout {
  /** The flags under each heading. */
  groups: Record<string, Option[]>;
  /** The names of those that most people need. Help lists them at the top, and not under their heading. */
  first?: string[];
  /** The names of those that do nothing for this command. They are accepted, so that no script breaks. */
  hidden?: string[];
}

/** Adds flags under headings, each with its variable. */
export function addOptions(command: Command, { groups, first = [], hidden = [] }: FlagLayout): void {
  const all = Object.entries(groups).flatMap(([heading, flags]) => flags.map((flag) => flag.helpGroup(`${heading}:`)));
  const top = first.flatMap((name) => all.filter((flag) => flag.name() === name));
  for (const flag of new Set([...top.map((flag) => flag.helpGroup('Most used:')), ...all])) {
    const variable = variableFor(flag.name(), flag.required, process.env);
    command.addOption((variable ? flag.env(variable) : flag).hideHelp(hidden.includes(flag.name())));
  }
}
