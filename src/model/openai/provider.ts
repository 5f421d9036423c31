import type { OpenAI } from 'openai';
import type { Env } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { createFetch } from '../../core/http.ts';
import { apiProvider } from '../channel.ts';
import { checkBaseUrl, checkKey, customHeaders, sdkOptions, sdkVariables } from '../connection.ts';
import type { Provider, ProviderName, ProviderOptions } from '../types.ts';
import { ChatExchange } from './chat.ts';
import { errorBody } from './errors.ts';
import { ResponsesExchange } from './responses.ts';

const OPENAI_API = 'https://api.openai.com/v1';
const EXAMPLE = 'such as http://localhost:11434/v1';

/** `openai` speaks the Responses API, and `openai-compatible` Chat Completions. */
export async function openOpenAi(options: ProviderOptions & { provider: ProviderName }): Promise<Provider> {
  const env = sdkVariables(options.env);
  const isCompatible = options.provider === 'openai-compatible';
  // There is no default, so that another vendor's key and the user's code never go to OpenAI by an oversight.
  if (isCompatible && !env.OPENAI_BASE_URL) {
    throw new UsageError(
      'provider-unusable',
      "The openai-compatible provider needs the server's address.",
      `Set OPENAI_BASE_URL, ${EXAMPLE}. For OpenAI itself, use --provider openai.`,
    );
  }
  const { variablePrefix = 'OPENAI' } = options;
  const client = await openClient(env, variablePrefix, options);
  const ApiExchange = isCompatible ? ChatExchange : ResponsesExchange;
  return apiProvider(options, (conversation) => new ApiExchange(client, conversation, variablePrefix));
}

async function openClient(env: Env, prefix: string, { progress }: ProviderOptions): Promise<OpenAI> {
  const { OPENAI_BASE_URL: baseURL = OPENAI_API, OPENAI_API_KEY: apiKey } = env;
  checkBaseUrl(prefix, baseURL, `Write it in full, ${EXAMPLE}.`);
  checkKey(`${prefix}_API_KEY`, apiKey);
  if (!apiKey) {
    throw new UsageError(
      'no-credentials',
      'No credentials for a model were found.',
      [
        'Set OPENAI_API_KEY (to any text, such as "none", for a server at OPENAI_BASE_URL that needs no key).',
        'To review with checks and guards alone, run `sreview review --no-model`.',
      ].join('\n'),
    );
  }
  const fetch = createFetch(env, baseURL);
  const sdk = await import('openai');

  class OpenAiClient extends sdk.OpenAI {
    constructor() {
      // The SDK reads the process's environment for any option that is left undefined.
      super({
        ...sdkOptions(fetch, progress, env.OPENAI_LOG),
        baseURL,
        apiKey,
        organization: env.OPENAI_ORG_ID ?? null,
        project: env.OPENAI_PROJECT_ID ?? null,
        adminAPIKey: null,
        webhookSecret: null,
      });
      // Its constructor always adds the process's OPENAI_CUSTOM_HEADERS.
      this._options.defaultHeaders = customHeaders(env.OPENAI_CUSTOM_HEADERS);
    }

    protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers) {
      return super.makeStatusError(status, { error: errorBody(body) }, text, headers);
    }
  }
  return new OpenAiClient();
}
