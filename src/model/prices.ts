/** USD per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** A tenth of `input` unless given. */
  cacheRead?: number;
  /** A quarter more than `input` unless given. */
  cacheWrite?: number;
}

/** One request's tokens. `input` leaves out those read from or written to the cache. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

const LIST_PRICES: Record<string, Price> = {
  'claude-opus-5-6': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-sonnet-5-6': { input: 2, output: 10, cacheRead: 0.1 },
  'claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2 },
  'claude-haiku-5-5': { input: 0.1, output: 0.5 },
  'claude-opus-5-5': { input: 4, output: 20, cacheRead: 0.2 },
  'claude-opus-5': { input: 5, output: 25 },
  'claude-sonnet-5-5': { input: 2, output: 10 },
  'claude-sonnet-5': { input: 2, output: 10 },
  'claude-fable-5-1': { input: 10, output: 50, cacheRead: 0.25 },
  'claude-fable-5': { input: 10, output: 50 },
  'claude-opus-4-8': { input: 5, output: 25 },
  'claude-opus-4-7': { input: 5, output: 25 },
  'claude-opus-4-6': { input: 5, output: 25 },
  'claude-opus-4-5': { input: 5, output: 25 },
  'claude-sonnet-4-6': { input: 3, output: 15 },
  'claude-haiku-4-5': { input: 1, output: 5 },
  'gpt-6-astra': { input: 10, output: 50 },
  'gpt-6.1-sol': { input: 2, output: 10, cacheRead: 0.1 },
  'gpt-6.1-terra': { input: 1, output: 5, cacheRead: 0.05 },
  'gpt-6-luna': { input: 0.1, output: 0.5 },
  'gpt-5.6-sol': { input: 4, output: 20 },
  'gpt-5.5': { input: 5, output: 30 },
  'gpt-5': { input: 1.25, output: 10 },
  'gpt-5-mini': { input: 0.25, output: 2 },
  'gpt-5-nano': { input: 0.05, output: 0.4 },
  'gpt-4.1': { input: 2, output: 8, cacheRead: 0.5 },
  'gpt-4o-mini': { input: 0.15, output: 0.6, cacheRead: 0.075 },
  o3: { input: 2, output: 8, cacheRead: 0.5 },
};

/** Above a prompt length, these models' prices are multiplied, for the whole request. */
const LONG_PROMPTS = [
  { models: /^claude-haiku-5-5$/, above: 100_000, input: 5, output: 5 },
  { models: /^gpt-(6|5\.[56])/, above: 272_000, input: 2, output: 1.5 },
];

/**
 * Removes what a service adds to a model's name: `us.anthropic.NAME-20251001-v1:0`, `NAME@20251001`, `openai/NAME`,
 * `NAME-2025-08-07`.
 */
export function plainName(model: string): string {
  return model.replace(/^.*anthropic[./]|^openai\//, '').replace(/([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d+(:\d+)?)?$/, '');
}

export function promptTokens(tokens: Tokens): number {
  return tokens.input + tokens.cacheRead + tokens.cacheWrite;
}

/** The user's price for a model if there is one, else the list price for a prompt of that length. */
export function priceOf(model: string, promptLength: number, own: Record<string, Price>): Price | undefined {
  const name = plainName(model);
  const from = (table: Record<string, Price>, key: string): Price | undefined =>
    Object.hasOwn(table, key) ? table[key] : undefined;
  const chosen = from(own, model) ?? from(own, name);
  const listed = from(LIST_PRICES, name);
  const long = LONG_PROMPTS.find(({ models, above }) => models.test(name) && promptLength > above);
  if (chosen || !listed || !long) return chosen ?? listed;
  const { input, output, cacheRead } = listed;
  return { input: input * long.input, output: output * long.output, cacheRead: cacheRead && cacheRead * long.input };
}

export function costOf(tokens: Tokens, price: Price): number {
  const { input, output, cacheRead = input / 10, cacheWrite = input * 1.25 } = price;
  return (
    (tokens.input * input + tokens.output * output + tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite) /
    1e6
  );
}
