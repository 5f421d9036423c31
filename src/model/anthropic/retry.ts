import { setTimeout as sleep } from 'node:timers/promises';
import type { Fault, ProviderOptions } from '../types.ts';
import { LONGEST_WAIT_MS, type RetryableError } from './errors.ts';

const FIRST_WAIT_MS = 1000;

/** The wait that the server asks for, in milliseconds, seconds or as a date. */
function askedWait(headers: Headers | undefined): number | null {
  const after = headers?.get('retry-after') ?? '';
  const readings = [
    Number.parseFloat(headers?.get('retry-after-ms') ?? ''),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  return readings.find((wait) => wait >= 0) ?? null;
}

/** Waits out a setback that may pass, or returns the fault to end with. `tried` counts the try that just failed. */
export async function waitToRetry(
  { cause, fault, tries }: RetryableError,
  tried: number,
  headers: Headers | undefined,
  { progress, signal }: ProviderOptions,
): Promise<Fault | null> {
  const advice = headers?.get('x-should-retry');
  const allowed = advice === 'false' ? 1 : advice === 'true' ? Math.max(tries, 2) : tries;
  if (tried >= allowed) return tried > 1 ? { ...fault, message: `${fault.message} Tried ${tried} times.` } : fault;
  // The jitter keeps concurrent parts from all coming back at the same moment.
  const wait = askedWait(headers) ?? FIRST_WAIT_MS * 2 ** (tried - 1) * (1 - Math.random() / 4);
  const seconds = Math.ceil(wait / 1000);
  if (wait > LONGEST_WAIT_MS) {
    return { ...fault, message: `${fault.message} The endpoint asks for a wait of ${seconds} seconds.` };
  }
  progress.note(`${cause}. Trying again in ${seconds} s (${tried + 1} of ${allowed}).`);
  await sleep(wait, undefined, { signal });
  return null;
}
