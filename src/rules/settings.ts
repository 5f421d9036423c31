import type { UserConfig } from './schema.ts';

type Defaulted =
  | 'checks'
  | 'checkTimeout'
  | 'knownFailing'
  | 'ignore'
  | 'protect'
  | 'requireTests'
  | 'guards'
  | 'failOn'
  | 'requireProof'
  | 'model'
  | 'generatorModel'
  | 'maxCost'
  | 'prices'
  | 'concurrency'
  | 'partLines'
  | 'canary'
  | 'provider'
  | 'app'
  | 'hook'
  | 'sandbox';

/** Keys left optional have no default, or one that depends on the command. */
export type Settings = UserConfig & Required<Pick<UserConfig, Defaulted>>;

const DEFAULTS: Settings = {
  checks: {},
  checkTimeout: 600,
  knownFailing: [],
  ignore: [],
  protect: [],
  requireTests: false,
  guards: {},
  failOn: 'major',
  requireProof: false,
  model: 'claude-opus-5-6',
  generatorModel: 'claude-sonnet-5-6',
  maxCost: 5,
  prices: {},
  concurrency: 8,
  partLines: 1000,
  canary: false,
  provider: 'anthropic',
  app: {},
  hook: {},
  sandbox: {},
};

export const LOOP_DEFAULTS: UserConfig = { maxCost: 15, minScore: 4 };

const MERGED_BY_KEY = new Set(['guards', 'prices', 'app', 'hook', 'sandbox']);

const definedEntries = (object: object): [string, unknown][] =>
  Object.entries(object).filter(([, value]) => value !== undefined);

/** Later layers win. */
export function resolveSettings(layers: UserConfig[]): Settings {
  const settings: Record<string, unknown> = { ...DEFAULTS };
  for (const [key, value] of layers.flatMap(definedEntries)) {
    settings[key] = MERGED_BY_KEY.has(key)
      ? { ...(settings[key] as object), ...Object.fromEntries(definedEntries(value as object)) }
      : value;
  }
  return settings as Settings;
}

/** The reviewer for a round, counted from 0. */
export function reviewerModel(settings: Settings, turn: number): string {
  const models = [settings.model].flat();
  return models[turn % models.length] as string;
}
