import { Anthropic } from '@anthropic-ai/sdk';
import { loadConfig } from '@anthropic-ai/sdk/core/credentials';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { plainFetch } from './plain-fetch.ts';
import { clientOptions, messagesProvider } from './provider.ts';

/** The Claude API, or whatever speaks the Messages API at ANTHROPIC_BASE_URL. */
export async function openAnthropic(options: ProviderOptions): Promise<Provider> {
  const client = new Anthropic({ ...clientOptions(options.progress), fetch: plainFetch });
  if (!URL.canParse(client.baseURL) || !/^https?:/i.test(client.baseURL)) {
    throw new UsageError(
      'provider-unusable',
      'ANTHROPIC_BASE_URL is not an http or https address.',
      'Write it in full, such as http://localhost:11434, or unset it to use the Claude API.',
    );
  }
  const { username, password } = new URL(client.baseURL);
  if (username || password) {
    throw new UsageError(
      'provider-unusable',
      'ANTHROPIC_BASE_URL holds a user name or a password, which cannot be sent that way.',
      'Put them in a header, with ANTHROPIC_CUSTOM_HEADERS.',
    );
  }
  await requireCredentials(client);
  return messagesProvider(
    { client, credentialsRemedy: 'Check ANTHROPIC_API_KEY, or the token or profile that you use in its place.' },
    options,
  );
}

async function requireCredentials(client: Anthropic): Promise<void> {
  const secret = client.apiKey || client.authToken;
  // Left to fetch, this would be an error that quotes the key.
  if (secret && /[^ -~]/.test(secret)) {
    throw new UsageError(
      'provider-unusable',
      `${client.apiKey ? 'ANTHROPIC_API_KEY' : 'ANTHROPIC_AUTH_TOKEN'} holds a line break or another character that no key has.`,
      'Copy the key again, with nothing round it.',
    );
  }
  const inHeaders = /^\s*(authorization|x-api-key)\s*:\s*\S/im.test(process.env.ANTHROPIC_CUSTOM_HEADERS ?? '');
  if (secret || inHeaders || (await hasProfile())) return;
  throw new UsageError(
    'no-credentials',
    'No credentials for a model were found.',
    [
      'Set ANTHROPIC_API_KEY (to any text, such as "none", for a server at ANTHROPIC_BASE_URL that needs no key).',
      'With a Claude subscription and Claude Code, use --provider claude-code.',
      'To review with checks and guards alone, use --no-model.',
    ].join('\n'),
  );
}

/** A profile on disk, or identity federation set up in the environment. */
async function hasProfile(): Promise<boolean> {
  try {
    return (await loadConfig()) !== null;
  } catch (error) {
    throw new UsageError(
      'provider-unusable',
      `The Anthropic profile cannot be used: ${messageOf(error)}`,
      'Mend the profile, or set ANTHROPIC_API_KEY, which goes before it.',
    );
  }
}
