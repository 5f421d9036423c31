import type { BaseAnthropic, ClientOptions } from '@anthropic-ai/sdk/client';
import type { Env } from '../../core/environment.ts';
import type { Fetch } from '../../core/http.ts';
import { customHeaders, sdkOptions, sdkVariables } from '../connection.ts';
import type { ProviderOptions } from '../types.ts';

/** Options for all three clients. The SDK reads the process's environment for any that is left undefined. */
export function clientOptions(
  options: ProviderOptions,
  fetch: Fetch,
): Required<Pick<ClientOptions, 'fetch' | 'maxRetries' | 'logger' | 'logLevel' | 'openTelemetry'>> {
  const env = sdkVariables(options.env);
  const telemetry = (suffix: string): string | undefined => env[`ANTHROPIC_OPEN_TELEMETRY${suffix}`]?.toLowerCase();
  return {
    ...sdkOptions(fetch, options.progress, env.ANTHROPIC_LOG),
    openTelemetry: {
      propagation: telemetry('_PROPAGATION') !== 'false',
      traces: {
        enabled: telemetry('') !== 'false',
        contentMode: telemetry('_TRACES_CONTENT_MODE') === 'content' ? 'content' : 'metadata_only',
        maxContentBytes: Number(telemetry('_TRACES_MAX_CONTENT_BYTES')),
      },
    },
  };
}

/** The SDK's constructor always adds the process's ANTHROPIC_CUSTOM_HEADERS. This replaces them with the caller's. */
export function withCustomHeaders<Sdk extends BaseAnthropic>(client: Sdk, env: Env): Sdk {
  const headers = customHeaders(env.ANTHROPIC_CUSTOM_HEADERS);
  // The SDK has no public way to remove them.
  Object.assign(Reflect.get(client, '_options') as ClientOptions, { defaultHeaders: headers });
  return client;
}
