import { promptTokens, type Tokens } from './prices.ts';
import type { Effort } from './types.ts';

/** The first limit on a reply, thinking included. It is kept low because the budget reserves all of it. */
export const REPLY_TOKENS: Record<Effort, number> = {
  low: 24_000,
  medium: 24_000,
  high: 24_000,
  xhigh: 64_000,
  max: 64_000,
};
/** A window with fewer tokens left than this is full. */
export const LEAST_ROOM = 512;

/** Source code is dense, so this errs towards more tokens than prose would take. */
const CHARACTERS_PER_TOKEN = 3;
/** A generous allowance for a screenshot. */
const IMAGE_TOKENS = 4800;
/** The window of the current models. An older one says "prompt is too long", and the part is split again. */
const DEFAULT_WINDOW = 1_000_000;
const PROMPT_SHARE = 0.6;

export function tokensFor(characters: number): number {
  return Math.ceil(characters / CHARACTERS_PER_TOKEN);
}

/** What a reply may take of a window. A margin is left, since the prompt's length is partly an estimate. */
export function replyRoom(window: number, prompt: number): number {
  const free = window - prompt;
  const margin = Math.min(prompt / 10, free / 4, free - LEAST_ROOM);
  return free - Math.max(0, Math.ceil(margin));
}

/** The most characters that system prompt, tools and opening may have, leaving room for tool results and the reply. */
export function promptCharacterLimit(contextWindow: number | null): number {
  return Math.floor((contextWindow ?? DEFAULT_WINDOW) * PROMPT_SHARE * CHARACTERS_PER_TOKEN);
}

/** Text is counted in bytes, because a character outside ASCII can be a whole token. */
function tokensIn(value: unknown): number {
  if (typeof value === 'string') return tokensFor(Buffer.byteLength(value));
  if (typeof value !== 'object' || value === null) return 1;
  if ('type' in value && value.type === 'image') return IMAGE_TOKENS;
  return Object.entries(value).reduce((sum, [key, item]) => sum + tokensIn(key) + tokensIn(item), 0);
}

/** The length of a conversation's next prompt: the service's last count, and an estimate for what came since. */
export class PromptLength {
  tokens = 0;
  private cached = 0;

  add(content: unknown): void {
    this.tokens += tokensIn(content);
  }

  /** Replaces the estimate with the service's count for a prompt and its reply. */
  correct(used: Tokens): void {
    const counted = promptTokens(used) + used.output;
    // Some servers report no tokens, or only uncached ones. A count far below the estimate is ignored.
    if (counted > this.tokens / 2) this.tokens = counted;
    this.cached = used.cacheRead + used.cacheWrite;
  }

  /** The next request's highest cost: every new token is written to the cache, and the reply reaches its limit. */
  worstCase(output: number): Tokens {
    return { input: 0, cacheRead: this.cached, cacheWrite: this.tokens - this.cached, output };
  }
}
