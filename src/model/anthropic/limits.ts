import type { Anthropic } from '@anthropic-ai/sdk';
import type { ServiceError } from './errors.ts';
import type { Extra } from './transcript.ts';

/** What an endpoint has been found not to accept for one model. */
export interface Limits {
  without: Set<Extra>;
  maxTokens: number;
}

const WORDS_FOR: [Extra, RegExp][] = [
  ['cache_control', /cache_control|prompt caching/i],
  ['output_config', /output_config|effort/i],
  // A complaint about a thinking block in the history is not about the parameter.
  ['thinking', /^(?!.*(block|signature)).*(thinking|adaptive)/is],
];

export function noLimits(): Limits {
  return { without: new Set(), maxTokens: 128_000 };
}

/**
 * Learns from a rejection that names something which the request can do without, and says what it learnt.
 * `sentWithout` is what that request left out: a concurrent one may have learnt the same thing meanwhile.
 */
export function learn(
  limits: Limits,
  { status, text }: ServiceError,
  request: Anthropic.MessageStreamParams,
  sentWithout: ReadonlySet<Extra>,
): string | null {
  if (status !== 400 && status !== 422) return null;
  const named = WORDS_FOR.filter(([extra, words]) => !sentWithout.has(extra) && words.test(text)).map(([name]) => name);
  for (const extra of named) limits.without.add(extra);
  if (named.length > 0) return `does not take ${named.join(' or ')}`;

  if (!/max_(completion_)?tokens/.test(text) || /context/i.test(text)) return null;
  const numbers = (text.match(/\b\d{4,6}\b/g) ?? []).map(Number);
  const ceiling = numbers.find((number) => number < request.max_tokens);
  if (ceiling === undefined) return null;
  limits.maxTokens = Math.min(limits.maxTokens, ceiling);
  return `writes ${ceiling} tokens at most`;
}
