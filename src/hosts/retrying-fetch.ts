import { setTimeout as sleep } from 'node:timers/promises';
import type { Fetch } from '../core/http.ts';
import type { Progress } from '../core/progress.ts';

const RETRIES = 3;
const REQUEST_SECONDS = 30;
const TOTAL_WAIT_SECONDS = 120;
/** Both hosts want a minute's pause where a limit gives no time of its own. */
const UNSTATED_WAIT_SECONDS = 60;
const FIRST_FAULT_WAIT_SECONDS = 0.25;

type FetchAttempt = { response: Response; body: string } | { error: unknown };

/** Retries after rate limits and transient failures. All its calls share one limit on the total wait. */
export function retryingFetch(fetch: Fetch, host: string, progress: Progress, signal: AbortSignal): Fetch {
  let secondsLeft = TOTAL_WAIT_SECONDS;
  return async (url, init) => {
    for (let retry = 0; ; retry++) {
      const attempt = await fetchWhole(fetch, url, init, signal);
      const limited = 'response' in attempt ? rateLimitSeconds(attempt.response, attempt.body) : null;
      // A POST that failed may still have taken effect, and a second one would then post twice.
      const faulty = init?.method !== 'POST' && ('error' in attempt || attempt.response.status >= 500);
      const wait = limited ?? (faulty ? FIRST_FAULT_WAIT_SECONDS * 2 ** retry : null);

      if (wait === null || retry === RETRIES || wait > secondsLeft) {
        if (limited !== null)
          throw new Error(`the rate limit was reached, and ${host} asks for a wait of ${limited} s`);
        if ('error' in attempt) throw attempt.error;
        return new Response(attempt.body || null, attempt.response);
      }
      if (limited !== null) progress.note(`${host}'s rate limit was reached. Waiting ${limited} s.`);
      secondsLeft -= wait;
      await sleep(wait * 1000, undefined, { signal });
    }
  };
}

/** Reads the body here, because Octokit treats a truncated reply as an empty one, such as "no comments yet". */
async function fetchWhole(
  fetch: Fetch,
  url: string | URL | Request,
  init: RequestInit | undefined,
  signal: AbortSignal,
): Promise<FetchAttempt> {
  const timeout = AbortSignal.timeout(REQUEST_SECONDS * 1000);
  try {
    const response = await fetch(url, { ...init, signal: AbortSignal.any([signal, timeout]) });
    return { response, body: await response.text() };
  } catch (error) {
    return { error: timeout.aborted ? new Error(`no answer came within ${REQUEST_SECONDS} s`) : error };
  }
}

function rateLimitSeconds({ status, headers }: Response, body: string): number | null {
  if (status !== 403 && status !== 429) return null;
  const stated = Number.parseInt(headers.get('retry-after') ?? '', 10);
  if (stated >= 0) return stated;
  // GitHub's names have the prefix, and GitLab's do not.
  const limit = (name: string): string => headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`) ?? '';
  const reset = Number.parseInt(limit('reset'), 10);
  if (limit('remaining') === '0' && reset > 0) {
    return Math.max(1, Math.ceil(reset - Date.now() / 1000));
  }
  return status === 429 || /rate limit/i.test(body) ? UNSTATED_WAIT_SECONDS : null;
}
