// A server and a key that are the generator's alone.
import { usesOpenAiSdk } from '../core/choices.ts';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import type { ProviderName, ProviderOptions } from './types.ts';

export const GENERATOR_PREFIX = 'SREVIEW_GENERATOR';
const [BASE_URL, API_KEY] = [`${GENERATOR_PREFIX}_BASE_URL`, `${GENERATOR_PREFIX}_API_KEY`];
const SET_BOTH = `Set ${BASE_URL} (such as http://localhost:11434/v1, or https://api.openai.com/v1) and ${API_KEY} (to any text, such as "none", for a server that needs no key).`;

export type ProviderVariables = Pick<ProviderOptions, 'env' | 'variablePrefix'>;

export const hasOwnEndpoint = (env: Env): boolean => Boolean(env[BASE_URL]?.trim() || env[API_KEY]?.trim());

/** The variables with which the generator's provider is opened. Throws a UsageError if a key could reach another's server. */
export function generatorVariables(generator: ProviderName, reviewer: ProviderName, env: Env): ProviderVariables {
  if (!hasOwnEndpoint(env)) {
    if (generator === reviewer || !usesOpenAiSdk(generator) || !usesOpenAiSdk(reviewer)) return { env };
    throw new UsageError(
      'provider-unusable',
      `The generator (${generator}) and the reviewer (${reviewer}) would share OPENAI_BASE_URL and OPENAI_API_KEY.`,
      `Those are the reviewer's, so give the generator its own. ${SET_BOTH}`,
    );
  }
  if (generator !== 'anthropic' && !usesOpenAiSdk(generator)) {
    throw new UsageError(
      'provider-unusable',
      `The ${generator} provider has its own login, and cannot use ${BASE_URL} or ${API_KEY}.`,
      'Unset them, or give --generator-provider anthropic, openai or openai-compatible.',
    );
  }
  // Neither has a default: that would pair one server's key with another's address.
  const missing = [BASE_URL, API_KEY].find((name) => !env[name]?.trim());
  if (missing) throw new UsageError('provider-unusable', `The generator's own endpoint lacks ${missing}.`, SET_BOTH);

  const vendor = generator === 'anthropic' ? 'ANTHROPIC' : 'OPENAI';
  // Headers, tokens, profiles and account ids are all for the other server.
  const others = Object.entries(env).filter(([name]) => !name.startsWith(`${vendor}_`) || name === `${vendor}_LOG`);
  const own = ['BASE_URL', 'API_KEY', 'CUSTOM_HEADERS'].map((name) => [
    `${vendor}_${name}`,
    env[`${GENERATOR_PREFIX}_${name}`],
  ]);
  return { env: Object.fromEntries([...others, ...own]), variablePrefix: GENERATOR_PREFIX };
}
