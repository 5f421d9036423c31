import { Anthropic, type ClientOptions } from '@anthropic-ai/sdk';
import type { AnthropicConfig } from '@anthropic-ai/sdk/core/credentials';
import { oidcFederationProvider } from '@anthropic-ai/sdk/lib/credentials/oidc-federation';
import type { Env } from '../../core/environment.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { createFetch, type Fetch } from '../../core/http.ts';
import { checkBaseUrl, checkKey, sdkVariables } from '../connection.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { messagesProvider } from './channel.ts';
import { clientOptions, withCustomHeaders } from './client.ts';
import { loadProfile } from './profile.ts';

const CLAUDE_API = 'https://api.anthropic.com';

/** Uses only the credentials that it is given, never those of the process's environment. */
class ApiClient extends Anthropic {
  protected override _shouldResolveDefaultCredentials(): boolean {
    return false;
  }
}

/** The Claude API, or any server with the Messages API at ANTHROPIC_BASE_URL. */
export async function openAnthropic(options: ProviderOptions): Promise<Provider> {
  const env = sdkVariables(options.env);
  const { variablePrefix: prefix = 'ANTHROPIC' } = options;
  checkBaseUrl(
    prefix,
    env.ANTHROPIC_BASE_URL ?? CLAUDE_API,
    'Write it in full, such as http://localhost:11434, or unset it to use the Claude API.',
  );
  const fetch = createFetch(env, env.ANTHROPIC_BASE_URL ?? CLAUDE_API);
  const client = new ApiClient({
    ...clientOptions(options, fetch),
    baseURL: env.ANTHROPIC_BASE_URL ?? null,
    apiKey: null,
    authToken: null,
    ...credentialsIn(env, prefix, fetch),
  });
  const credentialsRemedy = `Check ${prefix}_API_KEY${options.variablePrefix ? '' : ', or the token or profile that you use in its place'}.`;
  return messagesProvider({ client: withCustomHeaders(client, env), credentialsRemedy }, options);
}

function credentialsIn(env: Env, prefix: string, fetch: Fetch): ClientOptions {
  const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_AUTH_TOKEN: authToken } = env;
  checkKey(apiKey ? `${prefix}_API_KEY` : 'ANTHROPIC_AUTH_TOKEN', apiKey ?? authToken);
  if (apiKey) return { apiKey };
  if (authToken) return { authToken };

  const inHeaders = /^\s*(authorization|x-api-key)\s*:\s*\S/im.test(env.ANTHROPIC_CUSTOM_HEADERS ?? '');
  try {
    const profile = loadProfile(env);
    if (profile) return profileCredentials(profile, env, fetch);
  } catch (error) {
    if (inHeaders) return {};
    throw new UsageError(
      'provider-unusable',
      `The Anthropic profile cannot be used: ${messageOf(error)}`,
      'Fix the profile, or set ANTHROPIC_API_KEY, which takes precedence.',
    );
  }
  if (inHeaders) return {};
  const openAi = env.OPENAI_BASE_URL ? 'openai, or openai-compatible for another server' : 'openai';
  throw new UsageError(
    'no-credentials',
    'No credentials for a model were found.',
    [
      'Set ANTHROPIC_API_KEY (to any text, such as "none", for a server at ANTHROPIC_BASE_URL that needs no key).',
      'With a Claude subscription and Claude Code, use --provider claude-code.',
      ...(env.OPENAI_API_KEY ? [`To use the OPENAI_API_KEY that is set, give --provider ${openAi}.`] : []),
      'To review with checks and guards alone, run `sreview review --no-model`.',
    ].join('\n'),
  );
}

function profileCredentials(config: AnthropicConfig, env: Env, fetch: Fetch): ClientOptions {
  const { authentication, organization_id: organizationId, base_url: baseURL = CLAUDE_API } = config;
  if (authentication.type === 'user_oauth') return { config };
  if (!authentication.federation_rule_id || !organizationId) {
    throw new Error('identity federation needs ANTHROPIC_FEDERATION_RULE_ID and ANTHROPIC_ORGANIZATION_ID.');
  }
  if (authentication.identity_token) return { config };

  // A config can name a token's file, but cannot hold the token itself.
  const token = env.ANTHROPIC_IDENTITY_TOKEN;
  if (!token) throw new Error('identity federation needs ANTHROPIC_IDENTITY_TOKEN_FILE or ANTHROPIC_IDENTITY_TOKEN.');
  const credentials = oidcFederationProvider({
    identityTokenProvider: () => token,
    federationRuleId: authentication.federation_rule_id,
    serviceAccountId: authentication.service_account_id,
    organizationId,
    workspaceId: config.workspace_id,
    baseURL: baseURL.replace(/\/+$/, ''),
    fetch,
  });
  return { credentials, baseURL: env.ANTHROPIC_BASE_URL ?? baseURL };
}
