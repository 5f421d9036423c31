import { format } from 'node:util';
import type { BaseAnthropic, ClientOptions } from '@anthropic-ai/sdk/client';
import * as z from 'zod';
import type { Env } from '../../core/environment.ts';
import { type Fetch, withoutRedirects } from '../../core/http.ts';
import type { ProviderOptions } from '../types.ts';

const LogLevel = z.enum(['off', 'error', 'warn', 'info', 'debug']).catch('warn');

/** Reads variables as the SDK does: trimmed, with a blank one counting as unset. */
export function sdkVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]));
}

/** Options for all three clients. The SDK reads the process's environment for any that is left undefined. */
export function clientOptions(
  options: ProviderOptions,
  fetch: Fetch,
): Required<Pick<ClientOptions, 'fetch' | 'maxRetries' | 'logger' | 'logLevel' | 'openTelemetry'>> {
  const env = sdkVariables(options.env);
  const log = (...parts: unknown[]): void => options.progress.detail(format(...parts));
  const telemetry = (suffix: string): string | undefined => env[`ANTHROPIC_OPEN_TELEMETRY${suffix}`]?.toLowerCase();
  return {
    fetch: withoutRedirects(fetch),
    // sreview does the retrying, so that each try is shown and budgeted.
    maxRetries: 0,
    // The default logger writes to stdout.
    logger: { error: log, warn: log, info: log, debug: log },
    logLevel: LogLevel.parse(env.ANTHROPIC_LOG),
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
  const lines = [...(env.ANTHROPIC_CUSTOM_HEADERS ?? '').matchAll(/^([^:\n]*):(.*)$/gm)];
  const headers = Object.fromEntries(lines.map(([, name = '', value = '']) => [name.trim(), value.trim()]));
  // The SDK has no public way to remove them.
  Object.assign(Reflect.get(client, '_options') as ClientOptions, { defaultHeaders: headers });
  return client;
}
