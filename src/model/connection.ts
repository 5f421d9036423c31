// The variables and options that both vendors' SDKs treat alike.
import { format } from 'node:util';
import * as z from 'zod';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { type Fetch, withoutRedirects } from '../core/http.ts';
import type { Progress } from '../core/progress.ts';

const LogLevel = z.enum(['off', 'error', 'warn', 'info', 'debug']).catch('warn');

interface SdkOptions {
  fetch: Fetch;
  maxRetries: number;
  logger: Record<'error' | 'warn' | 'info' | 'debug', (...parts: unknown[]) => void>;
  logLevel: z.output<typeof LogLevel>;
}

/** Reads variables as the SDKs do: trimmed, with a blank one counting as unset. */
export function sdkVariables(env: Env): Env {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value?.trim() || undefined]));
}

export function sdkOptions(fetch: Fetch, progress: Progress, logLevel: string | undefined): SdkOptions {
  const log = (...parts: unknown[]): void => progress.detail(format(...parts));
  return {
    fetch: withoutRedirects(fetch),
    // sreview does the retrying, so that each try is shown and budgeted.
    maxRetries: 0,
    // The default logger writes to stdout.
    logger: { error: log, warn: log, info: log, debug: log },
    logLevel: LogLevel.parse(logLevel),
  };
}

/** Reads a variable that has one `Name: value` on each line. */
export function customHeaders(text = ''): Record<string, string> {
  const lines = [...text.matchAll(/^([^:\n]*):(.*)$/gm)];
  return Object.fromEntries(lines.map(([, name = '', value = '']) => [name.trim(), value.trim()]));
}

export function checkBaseUrl(vendor: 'ANTHROPIC' | 'OPENAI', url: string, remedy: string): void {
  if (!URL.canParse(url) || !/^https?:/i.test(url)) {
    throw new UsageError('provider-unusable', `${vendor}_BASE_URL is not an http or https address.`, remedy);
  }
  const { username, password } = new URL(url);
  if (username || password) {
    throw new UsageError(
      'provider-unusable',
      `${vendor}_BASE_URL holds a user name or a password, which cannot be sent that way.`,
      `Put them in a header, with ${vendor}_CUSTOM_HEADERS.`,
    );
  }
}

/** fetch would reject such a header with an error that quotes the key. */
export function checkKey(variable: string, key = ''): void {
  if (!/[^ -~]/.test(key)) return;
  throw new UsageError(
    'provider-unusable',
    `${variable} holds a line break or another character that no key has.`,
    'Copy the key again, with nothing round it.',
  );
}
