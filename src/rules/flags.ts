// Settings as text: flags and their variables.

import * as z from 'zod';
import { once } from '../core/async.ts';
import type { Env } from '../core/environment.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { entriesOfTable, GivenSettings, layerFrom, type SettingEntry, valueIn } from './layers.ts';
import { type FlagGroup, LOOP_DEFAULTS, type SettingsLayer } from './settings.ts';

export type FlagEntry = SettingEntry & Required<Pick<SettingEntry, 'flag'>>;

export const flagEntries: () => FlagEntry[] = once(() =>
  entriesOfTable().filter((entry): entry is FlagEntry => !!entry.flag),
);

/** `fail-on` for `--fail-on <severity>`. */
export const flagName = ({ flag }: FlagEntry): string => flag[1].replace(/^--| .*/g, '');

export const isRepeatable = ({ key, schema }: FlagEntry): boolean => key === 'checks' || schema instanceof z.ZodArray;

/** SREVIEW_FAIL_ON for `fail-on`. */
export const variableName = (name: string): string => `SREVIEW_${name.replaceAll('-', '_').toUpperCase()}`;

/** The variable for a flag, if it is set. A switch that is set to 0 counts as unset. */
export function variableFor(name: string, takesValue: boolean, env: Env): string | null {
  const variable = variableName(name);
  const value = env[variable];
  return value && (takesValue || !/^(0|false|no|off)$/i.test(value)) ? variable : null;
}

/** One value of a flag. Throws an Error that says what to give instead. */
export function parseFlagValue(given: string, schema: z.ZodType): unknown {
  // An unset shell variable gives an empty value, and an empty command would pass as a check.
  if (given.trim() === '') throw new Error('It is empty.');
  const item = schema instanceof z.ZodArray ? schema.element : schema;
  if (item instanceof z.ZodEnum && !item.safeParse(given).success)
    throw new Error(`Allowed choices are ${item.options.join(', ')}.`);
  if (!(item instanceof z.ZodNumber)) {
    const issue = item instanceof z.ZodString && item.safeParse(given).error?.issues[0];
    if (issue) throw new Error(`${issue.message}.`);
    return given;
  }
  if (item.safeParse(Number(given)).success) return Number(given);
  const least = `${item.safeParse(item.minValue).success ? 'from' : 'above'} ${item.minValue}`;
  const most =
    Number(item.maxValue) < Number.MAX_SAFE_INTEGER
      ? ` ${least.startsWith('from') ? '' : 'and up '}to ${item.maxValue}`
      : ' up';
  throw new Error(`Give a ${item.isInt ? 'whole ' : ''}number ${least}${most}.`);
}

/** The key under which commander puts a flag's value. `--no-cache` gives `cache: false`. */
function optionKey(entry: FlagEntry): string {
  return flagName(entry)
    .replace(/^no-/, '')
    .replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
}

/** The settings in commander's parsed options. Stored runs of format 1 hold the same object. */
export function settingsFromOptions(options: Record<string, unknown>): SettingsLayer {
  const layer = layerFrom((entry) => {
    const value = entry.flag && options[optionKey(entry as FlagEntry)];
    if (Array.isArray(value) && value.length === 0) return undefined;
    // --model and --no-model share one key.
    if (entry.key === 'useModel') return value === false ? value : undefined;
    if (entry.key === 'model') return typeof value === 'string' ? (value.match(/[^\s,]+/g) ?? undefined) : undefined;
    if (entry.key !== 'checks' || !Array.isArray(value)) return value;
    return Object.fromEntries(value.map((command, index) => [index === 0 ? 'test' : `test-${index + 1}`, command]));
  });
  return GivenSettings.parse(layer);
}

/** The settings that SREVIEW_* variables give. As with flags, one that is `given` or is for another use is not read. */
export function settingsFromVariables(env: Env, given: SettingsLayer = {}, unused: FlagGroup[] = []): SettingsLayer {
  const overridden = flagEntries()
    .filter((entry) => valueIn(given, entry) !== undefined)
    .map(optionKey);
  const options = flagEntries().flatMap((entry) => {
    if (unused.includes(entry.flag[0]) || overridden.includes(optionKey(entry))) return [];
    const takesValue = entry.flag[1].includes('<');
    const variable = variableFor(flagName(entry), takesValue, env);
    if (!variable) return [];
    try {
      const value = takesValue ? parseFlagValue(env[variable] ?? '', entry.schema) : !flagName(entry).startsWith('no-');
      return [[optionKey(entry), isRepeatable(entry) ? [value] : value]];
    } catch (error) {
      throw new UsageError('invalid-option', `${variable} is wrong. ${messageOf(error)}`, 'Correct it, or unset it.');
    }
  });
  return settingsFromOptions(Object.fromEntries(options));
}

/** The default for a person to read, or '' where there is none worth saying. */
export function describeDefault({ key, byDefault, defaultText }: SettingEntry): string {
  const inLoop: unknown = Object(LOOP_DEFAULTS)[key];
  if (inLoop !== undefined) return `${byDefault}; ${inLoop} in a loop`;
  return defaultText ?? (typeof byDefault === 'string' || typeof byDefault === 'number' ? String(byDefault) : '');
}
