import { plainName } from '../prices.ts';

/** What Bedrock appends to the names of older models. */
const SUFFIXES = new Map([
  ['claude-opus-4-6', '-v1'],
  ['claude-opus-4-5', '-20251101-v1:0'],
  ['claude-sonnet-4-5', '-20250929-v1:0'],
  ['claude-haiku-4-5', '-20251001-v1:0'],
]);

const UP_TO_4_6 = /^claude-(3-|[a-z]+-4(-[0-6])?$)/;

/** Bedrock's id for a name of the Claude API. Its own ids are left as they are. */
export function bedrockId(model: string): string {
  if (!model.startsWith('claude-')) return model;
  return `global.anthropic.${model}${SUFFIXES.get(model) ?? (/-\d{8}$/.test(model) ? '-v1:0' : '')}`;
}

/** Older models refuse the SDK's version of the API. The SDK copies this header to the body's `anthropic_version`. */
export function bedrockHeaders(model: string): Record<string, string> {
  return UP_TO_4_6.test(plainName(model)) ? { 'anthropic-version': 'bedrock-2023-05-31' } : {};
}
