import { resolve } from 'node:path';
import * as z from 'zod';
import { type Env, homeOf } from '../core/environment.ts';
import {
  OPENAI_MODEL,
  PERSONAL_SETTINGS,
  PROJECT_SETTINGS,
  reviewerModel,
  SETTING_INFO,
  type SettingInfo,
  Settings,
  type SettingsLayer,
} from './settings.ts';

export interface SettingEntry extends SettingInfo {
  /** Such as `failOn` or `sandbox.mode`. */
  key: string;
  /** The schema of a given value. */
  schema: z.ZodType;
  byDefault: unknown;
}

type SettingsShape = Record<string, z.ZodType>;

const innerOf = (schema: z.ZodType): z.ZodType => (schema as z.ZodOptional<z.ZodType>).unwrap();
const groupOf = (schema: z.ZodType): SettingsShape => (innerOf(schema) as z.ZodObject).shape;

/** A table's settings as a flat list. */
export function entriesOfTable(table: SettingsShape = Settings.shape, prefix = ''): SettingEntry[] {
  return Object.entries(table).flatMap(([name, schema]) => {
    const info = SETTING_INFO.get(schema);
    if (!info) return entriesOfTable(groupOf(schema), `${name}.`);
    const byDefault = schema instanceof z.ZodDefault ? schema.def.defaultValue : undefined;
    return { ...info, key: prefix + name, schema: innerOf(schema), byDefault };
  });
}

/** A table's schema without its defaults, which in one layer would override the layers below it. */
function layerSchema(table: SettingsShape): z.ZodObject {
  const fields = Object.entries(table).map(([name, schema]) => {
    const about = SETTING_INFO.get(schema)?.about;
    return [name, about ? innerOf(schema).describe(`${about}.`) : layerSchema(groupOf(schema))];
  });
  return z.strictObject(Object.fromEntries(fields)).partial();
}

const withLink = { $schema: z.string().optional() };
type ConfigSchema = z.ZodType<SettingsLayer & { $schema?: string }>;

export const ProjectConfig = layerSchema(PROJECT_SETTINGS).extend(withLink) as ConfigSchema;
export const UserConfig = layerSchema({ ...PROJECT_SETTINGS, ...PERSONAL_SETTINGS }).extend(withLink) as ConfigSchema;
/** What flags, variables and a library's caller may set. */
export const GivenSettings = layerSchema(Settings.shape) as z.ZodType<SettingsLayer>;

/** A layer made of one value for each setting. Those that are undefined are left out. */
export function layerFrom(pick: (entry: SettingEntry) => unknown): SettingsLayer {
  const layer: Record<string, unknown> = {};
  for (const entry of entriesOfTable()) {
    const [name = '', member] = entry.key.split('.');
    const value = pick(entry);
    if (value !== undefined) layer[name] = member ? { ...(layer[name] as object), [member]: value } : value;
  }
  return layer;
}

export function valueIn(layer: SettingsLayer, { key }: SettingEntry): unknown {
  return key.split('.').reduce<unknown>((value, name) => Object(value)[name], layer);
}

/** Later layers win. `guards` and `prices` are merged key by key. The two ways to choose a generator count as one. */
export function mergeLayers(...layers: SettingsLayer[]): SettingsLayer {
  const choosing = layers.findLast((layer) => layer.generator ?? layer.generatorCommand);
  return layerFrom((entry) => {
    if (entry.key === 'generator' || entry.key === 'generatorCommand') return choosing?.[entry.key];
    const values = layers.map((layer) => valueIn(layer, entry)).filter((value) => value !== undefined);
    const isMerged = values.length > 0 && (entry.key === 'guards' || entry.key === 'prices');
    return isMerged ? Object.assign({}, ...values) : values.at(-1);
  });
}

export function resolveSettings(layers: SettingsLayer[]): Settings {
  const merged = mergeLayers(...layers);
  return withDefaultModels(Settings.parse(merged), merged);
}

/** The table's default models are Anthropic's. The model follows the provider, and never the other way. */
function withDefaultModels(parsed: Settings, chosen: SettingsLayer): Settings {
  const settings = { ...parsed };
  const { provider, generatorProvider = provider } = settings;
  if (chosen.model === undefined) {
    if (provider === 'openai') settings.model = OPENAI_MODEL;
    else if (provider === 'openai-compatible') settings.withoutModel = ['reviewer'];
    else settings.fallbackModel = 'claude-opus-5-5';
  }
  if (chosen.generatorModel !== undefined) return settings;
  if (generatorProvider === 'openai') settings.generatorModel = OPENAI_MODEL;
  if (generatorProvider === 'openai-compatible') {
    if (provider === generatorProvider && chosen.model) settings.generatorModel = reviewerModel(settings, 0);
    else settings.withoutModel = [...(settings.withoutModel ?? []), 'generator'];
  }
  return settings;
}

export function withAbsolutePaths(layer: SettingsLayer, folder: string, env: Env): SettingsLayer {
  const absolute = (path: string): string => resolve(folder, path.replace(/^~(?=\/|$)/, homeOf(env)));
  return layerFrom((entry) => {
    const value = valueIn(layer, entry) as string | string[] | undefined;
    if (!entry.isPath || value === undefined) return value;
    return Array.isArray(value) ? value.map(absolute) : absolute(value);
  });
}

/** The settings that --resume takes up again. */
export function lastingSettings(layer: SettingsLayer): SettingsLayer {
  return layerFrom((entry) => (entry.isTransient ? undefined : valueIn(layer, entry)));
}
