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
};

const LONG_PROMPT = { model: 'claude-haiku-5-5', above: 100_000, price: { input: 0.5, output: 2.5 } };

/** Removes the prefixes and suffixes of Bedrock and Vertex ids: `us.anthropic.NAME-20251001-v1:0`, `NAME@20251001`. */
export function plainName(model: string): string {
  return model.replace(/^.*anthropic[./]/, '').replace(/([-@]\d{8})?(-v\d+(:\d+)?)?$/, '');
}

export function promptTokens(tokens: Tokens): number {
  return tokens.input + tokens.cacheRead + tokens.cacheWrite;
}

/** The user's price for a model if there is one, else the list price for a prompt of that length. */
export function priceOf(model: string, promptLength: number, own: Record<string, Price>): Price | undefined {
  const name = plainName(model);
  const from = (table: Record<string, Price>, key: string): Price | undefined =>
    Object.hasOwn(table, key) ? table[key] : undefined;
  const isLong = name === LONG_PROMPT.model && promptLength > LONG_PROMPT.above;
  return from(own, model) ?? from(own, name) ?? (isLong ? LONG_PROMPT.price : from(LIST_PRICES, name));
}

export function costOf(tokens: Tokens, price: Price): number {
  const { input, output, cacheRead = input / 10, cacheWrite = input * 1.25 } = price;
  return (
    (tokens.input * input + tokens.output * output + tokens.cacheRead * cacheRead + tokens.cacheWrite * cacheWrite) /
    1e6
  );
}
