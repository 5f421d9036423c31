// The variables and options that both vendors' SDKs treat alike.
import { format } from 'node:util';
import * as z from 'zod';
import type { Env } from '../core/environment.ts';
import { orElse, UsageError } from '../core/errors.ts';
import { type Fetch, TransportError, withoutRedirects } from '../core/http.ts';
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

/** A successful answer to a request for a stream that is something else, such as a web page. */
export class NotAStream extends TransportError {
  constructor(readonly body: string) {
    super('the answer is no event stream', 'Check the base URL.');
  }

  /** A gateway may send an ordinary error with the status 200. */
  get json(): unknown {
    return orElse((): unknown => JSON.parse(this.body), null);
  }
}

/** The SDKs read such an answer as a stream with no events, and drop its words. */
function requiringStreams(fetch: Fetch): Fetch {
  return async (input, init) => {
    const response = await fetch(input, init);
    const asksForStream = typeof init?.body === 'string' && init.body.includes('"stream":true');
    if (!asksForStream || !response.ok || /event-?stream/i.test(response.headers.get('content-type') ?? ''))
      return response;
    // A gateway may give a real stream another type.
    const body = await response.clone().text();
    if (body.trim() === '' || /^data:/m.test(body)) return response;
    throw new NotAStream(body);
  };
}

export function sdkOptions(fetch: Fetch, progress: Progress, logLevel: string | undefined): SdkOptions {
  const log = (...parts: unknown[]): void => progress.detail(format(...parts));
  return {
    fetch: requiringStreams(withoutRedirects(fetch)),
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

export function checkBaseUrl(prefix: string, url: string, remedy: string): void {
  if (!URL.canParse(url) || !/^https?:/i.test(url)) {
    throw new UsageError('provider-unusable', `${prefix}_BASE_URL is not an http or https address.`, remedy);
  }
  const { username, password } = new URL(url);
  if (username || password) {
    throw new UsageError(
      'provider-unusable',
      `${prefix}_BASE_URL holds a user name or a password, which cannot be sent that way.`,
      `Put them in a header, with ${prefix}_CUSTOM_HEADERS.`,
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
