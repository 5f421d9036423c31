// The numbers that servers give only in the words of a rejection.

export interface Overflow {
  window: number;
  /** Null where the server gives no count, or only a lower bound. */
  prompt: number | null;
}

// The wordings of vLLM, SGLang, OpenRouter, TGI and the Messages API.
const WINDOW =
  /(?:context length (?:is|of) |max_model_len=(?:max_total_tokens=)?|context limit: \d+ \+ \d+ > |tokens` must be <= )(\d+)/;
const PROMPT = /(?:request has |context limit: |Given: )(\d+)/;
const TOTAL = /(?:requested|total of) (?:about )?(\d+) tokens/;

/** Reads a complaint that the prompt and `maxTokens` together are over the window. Such a one repeats `maxTokens`. */
export function overflowIn(text: string, maxTokens: number): Overflow | null {
  const [window = 0, prompt, total = 0] = [WINDOW, PROMPT, TOTAL].map((words) => Number(words.exec(text)?.[1] ?? 0));
  if (window === 0 || !text.match(/\d+/g)?.includes(String(maxTokens))) return null;
  return { window, prompt: prompt || (total > maxTokens ? total - maxTokens : null) };
}

const DURATION = String.raw`(\d+(?:\.\d+)?) ?(ms|millisecond|h|hour|m|min|minute|s|sec|second)s?(?![a-z])`;
const WAIT = new RegExp(`(?:retry|try again) (?:in|after) ((?:${DURATION} ?)+)`, 'i');

function unitInMs(unit: string): number {
  if (/^(ms|milli)/.test(unit)) return 1;
  return unit.startsWith('h') ? 3_600_000 : unit.startsWith('m') ? 60_000 : 1000;
}

/** The wait in "Please retry in 35.2s" or "try again in 1m6s", in milliseconds. It is 0 where there is none. */
export function waitIn(text: string): number {
  const parts = (WAIT.exec(text)?.[1] ?? '').toLowerCase().matchAll(new RegExp(DURATION, 'g'));
  return [...parts].reduce((sum, [, amount, unit = '']) => sum + Number(amount) * unitInMs(unit), 0);
}
