import type { Tokens } from '../prices.ts';

/** The service rejects a text block that is blank. */
export function textBlocks(...texts: string[]): { type: 'text'; text: string }[] {
  return texts.filter((text) => text.trim() !== '').map((text) => ({ type: 'text', text }));
}

/** A copy of JSON data in which half a surrogate pair, which the service rejects, has become U+FFFD. */
export function wellFormed<Value>(value: Value): Value {
  if (typeof value === 'string') return value.replace(/\p{Surrogate}/gu, '\ufffd') as Value;
  if (Array.isArray(value)) return value.map(wellFormed) as Value;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(wellFormed)) as Value;
}

/** Reads the service's `usage`. Other servers leave fields out, and those count as nothing. */
export function tokensUsed(usage: unknown): Tokens {
  const counted = (field: string): number => {
    const value: unknown = Object(usage)[field];
    return typeof value === 'number' && value > 0 ? value : 0;
  };
  return {
    input: counted('input_tokens'),
    output: counted('output_tokens'),
    cacheRead: counted('cache_read_input_tokens'),
    cacheWrite: counted('cache_creation_input_tokens'),
  };
}
