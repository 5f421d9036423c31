import { setTimeout as sleep } from 'node:timers/promises';
import { clip, printable } from '../core/text.ts';
import { waitIn } from './rejections.ts';
import type { Fault, ProviderOptions } from './types.ts';

/** Text from a server or a client, shortened, escaped and quoted for use in a message. */
export function quoted(text: string): string {
  // The words on both sides of a cut are removed too, because the masker cannot recognise half of a key.
  const short = clip(text.trim(), 600).replace(/[\w+/=-]*\n\[… \d+ characters cut …\]\n[\w+/=-]*/, ' … ');
  return `"${printable(short.replace(/\s+/g, ' '))}"`;
}

export function tooLong(detail: string): Fault {
  return {
    kind: 'too-long',
    message: `The conversation does not fit the model's context window: ${detail}. Give it less to read, or use a model with a larger window (--model, --context-window).`,
  };
}

export function outOfTurns(maxTurns: number, closingTool: string): Fault {
  return {
    kind: 'turns',
    message: `The model used all ${maxTurns} turns without finishing through ${closingTool}. Run again, or with a smaller change or task.`,
  };
}

export function cutAtLimit(limit: number): Fault {
  return {
    kind: 'too-long',
    message: `The reply was cut at its limit of ${limit} tokens, and was not used. Lower --effort, or give the model less to do at once.`,
  };
}

export function refused(category: string | null | undefined): Fault {
  const remedy =
    category === 'reasoning_extraction'
      ? 'Look in the criteria or the task for words that ask for its reasoning, and ask for evidence instead.'
      : 'Harmless work can set this off, security code above all. Try another model with --model, or have a person do it.';
  return {
    kind: 'refusal',
    message: `The model declined to answer${category ? ` (category ${quoted(category)})` : ''}. ${remedy}`,
  };
}

export function unknownStop(reason: string): Fault {
  return {
    kind: 'service',
    message: `The reply stopped for an unknown reason, ${quoted(reason)}, and was not used. Run again, and update sreview if it recurs.`,
  };
}

/** Why a request gave no usable reply. */
export interface RetryableError {
  /** What happened, as a clause. */
  cause: string;
  /** The fault to report once no tries are left. */
  fault: Fault;
  /** The most tries, counting the first. */
  tries: number;
}

export const TRANSIENT_TRIES = 5;
/** If an endpoint asks for a longer wait than this, the request is not retried. */
export const LONGEST_WAIT_MS = 120_000;
const FIRST_WAIT_MS = 1000;

export function retryable(
  cause: string,
  remedy: string,
  tries: number,
  kind: Fault['kind'] = 'service',
): RetryableError {
  return { cause, tries, fault: { kind, message: `${cause}. ${remedy}` } };
}

export function malformed(cause: string): RetryableError {
  return retryable(cause, 'Run again, or with another --model.', 3);
}

export function brokenCall(): RetryableError {
  return malformed("A tool call's input was not whole JSON");
}

/** The wait that the server asks for, in milliseconds, seconds or as a date. */
function askedWait(headers: Headers | undefined): number | null {
  const after = headers?.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return readings.find((wait) => wait >= 0) ?? null;
}

/** Waits before the next try, or returns the fault if there is to be none. `tried` counts the try that just failed. */
export async function waitToRetry(
  { cause, fault, tries }: RetryableError,
  tried: number,
  { headers, text }: { headers: Headers | undefined; text: string },
  { progress, signal }: ProviderOptions,
): Promise<Fault | null> {
  const advice = headers?.get('x-should-retry');
  const allowed = advice === 'false' ? 1 : advice === 'true' ? Math.max(tries, 2) : tries;
  if (tried >= allowed) return tried > 1 ? { ...fault, message: `${fault.message} Tried ${tried} times.` } : fault;
  // The jitter keeps concurrent parts from all retrying at the same moment.
  const backoff = FIRST_WAIT_MS * 2 ** (tried - 1) * (1 - Math.random() / 4);
  // A wait in the text can be a few milliseconds, which would use up the tries at once.
  const wait = askedWait(headers) ?? Math.max(waitIn(text), backoff);
  const seconds = Math.ceil(wait / 1000);
  if (wait > LONGEST_WAIT_MS) {
    return { ...fault, message: `${fault.message} The endpoint asks for a wait of ${seconds} seconds.` };
  }
  progress.note(`${cause}. Trying again in ${seconds} s (${tried + 1} of ${allowed}).`);
  await sleep(wait, undefined, { signal });
  return null;
}
