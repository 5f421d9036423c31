import type { Anthropic } from '@anthropic-ai/sdk';
import type { ServiceError } from './errors.ts';
import type { OptionalParameter } from './transcript.ts';

/** What an endpoint has been found not to accept for one model. */
export interface Limits {
  without: Set<OptionalParameter>;
  maxTokens: number;
}

const REJECTION_PATTERNS: [OptionalParameter, RegExp][] = [
  ['cache_control', /cache_control|prompt caching/i],
  ['output_config', /output_config|effort/i],
  // A complaint about a thinking block in the history is not about the parameter.
  ['thinking', /^(?!.*(block|signature)).*(thinking|adaptive)/is],
];

export function noLimits(): Limits {
  return { without: new Set(), maxTokens: 128_000 };
}

/**
 * Updates `limits` if a rejection names an optional parameter or a lower `max_tokens`, and describes the limitation.
 * `sentWithout` is what the rejected request left out. A concurrent request may have updated `limits` since.
 */
export function adaptToRejection(
  limits: Limits,
  { status, text }: ServiceError,
  request: Anthropic.MessageStreamParams,
  sentWithout: ReadonlySet<OptionalParameter>,
): string | null {
  if (status !== 400 && status !== 422) return null;
  const named = REJECTION_PATTERNS.filter(([parameter, words]) => !sentWithout.has(parameter) && words.test(text)).map(
    ([name]) => name,
  );
  for (const parameter of named) limits.without.add(parameter);
  if (named.length > 0) return `does not take ${named.join(' or ')}`;

  if (!/max_(completion_)?tokens/.test(text) || /context/i.test(text)) return null;
  const numbers = (text.match(/\b\d{4,6}\b/g) ?? []).map(Number);
  const ceiling = numbers.find((number) => number < request.max_tokens);
  if (ceiling === undefined) return null;
  limits.maxTokens = Math.min(limits.maxTokens, ceiling);
  return `writes ${ceiling} tokens at most`;
}
