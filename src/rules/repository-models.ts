// A repository can name a model but not a provider, so its model may be of no use to a user of another vendor.
import { usesOpenAiSdk } from '../core/choices.ts';
import type { Settings, SettingsLayer } from './settings.ts';

type Chosen = SettingsLayer['model'];

const isClaude = (chosen: Chosen): boolean => [chosen].flat().some((name) => /claude/i.test(name ?? ''));
const isGpt = (chosen: Chosen): boolean => [chosen].flat().every((name) => /^(gpt-|o\d)/.test(name ?? ''));

interface RoleChoice {
  provider: Settings['provider'];
  /** The provider and the model that the user's own config gives the role. */
  ownProvider: SettingsLayer['provider'];
  ownModel: Chosen;
}

function givesWay(listed: Chosen, { provider, ownProvider, ownModel }: RoleChoice): boolean {
  if (provider === 'openai' && isClaude(listed)) return true;
  const isForProvider = ownProvider ? ownProvider === provider : isClaude(ownModel) !== usesOpenAiSdk(provider);
  if (ownModel === undefined || !isForProvider) return false;
  // Only the user knows what a compatible server has.
  return provider === 'openai-compatible' || !(provider === 'openai' ? isGpt(listed) : isClaude(listed));
}

/** The repository's settings, without the models that are not for the user's providers. */
export function withoutForeignModels(project: SettingsLayer, user: SettingsLayer, given: SettingsLayer): SettingsLayer {
  const provider = given.provider ?? user.provider ?? 'anthropic';
  const generatorProvider = given.generatorProvider ?? user.generatorProvider ?? provider;
  const { model, generatorModel, ...rest } = project;
  const reviewer = { provider, ownProvider: user.provider, ownModel: user.model };
  const generator = {
    provider: generatorProvider,
    ownProvider: user.generatorProvider ?? user.provider,
    ownModel: user.generatorModel ?? (generatorProvider === provider ? user.model : undefined),
  };
  return {
    ...rest,
    ...(!givesWay(model, reviewer) && { model }),
    ...(!givesWay(generatorModel, generator) && { generatorModel }),
  };
}
