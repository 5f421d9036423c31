import { unlessAborted } from '../core/async.ts';
import { addUsage, NO_USAGE, type Usage } from '../core/report.ts';
import { costOf, NO_TOKENS, type Price, priceOf, promptTokens, type Tokens } from './prices.ts';
import { tokensFor } from './size.ts';
import type { Budget, Estimate, Fault, Reservation } from './types.ts';

/** Enough for thinking and one submitted review. */
const TYPICAL_REPLY_TOKENS = 3000;
/** With a lower limit than this, a reply would almost certainly be truncated. */
const SHORTEST_REPLY_TOKENS = 1000;
/** The cap on a model of unknown price, for each dollar of --max-cost. */
const TOKENS_PER_DOLLAR = 400_000;
const FLAT_RATE = 1e6 / TOKENS_PER_DOLLAR;
const FLAT_PRICE: Price = { input: FLAT_RATE, output: FLAT_RATE, cacheRead: FLAT_RATE, cacheWrite: FLAT_RATE };

const dollars = (amount: number): string => `$${amount > 0 && amount < 0.01 ? amount.toFixed(4) : amount.toFixed(2)}`;
const tokens = (amount: number): string => `${Math.round(amount * TOKENS_PER_DOLLAR).toLocaleString('en-US')} tokens`;

export function createBudget(options: { maxCostUsd: number; prices: Record<string, Price> }): Budget {
  const { maxCostUsd, prices } = options;
  const inFlight = new Set<{ amount: number; settled: Promise<void> }>();
  let total = NO_USAGE;
  let spent = 0;

  const left = (): number => Math.max(0, maxCostUsd - spent);
  const isPriced = (model: string): boolean => priceOf(model, 0, prices) !== undefined;
  const charge = (model: string, used: Tokens): number =>
    costOf(used, priceOf(model, promptTokens(used), prices) ?? FLAT_PRICE);
  const typical = (characters: number): Tokens => ({
    ...NO_TOKENS,
    input: tokensFor(characters),
    output: TYPICAL_REPLY_TOKENS,
  });
  const expectedCharge = (model: string, promptCharacters: number[]): number =>
    promptCharacters.reduce((sum, characters) => sum + charge(model, typical(characters)), 0);

  function fault(model: string, say: (show: (amount: number) => string) => string): Fault {
    const message = isPriced(model)
      ? `${say(dollars)} Raise --max-cost, or work on a smaller change.`
      : `${say(tokens)} The price of ${model} is unknown, so each dollar of --max-cost allows ${tokens(1)}. ` +
        'Raise --max-cost, or give the price under "prices" in your config.';
    return { kind: 'budget', message };
  }

  function exhausted(model: string): Fault {
    return fault(
      model,
      (show) => `The cap of ${show(maxCostUsd)} leaves too little for another reply, with ${show(spent)} used.`,
    );
  }

  function hold(model: string, worstCase: Tokens): Reservation {
    let release = (): void => {};
    const settled = new Promise<void>((resolve) => {
      release = resolve;
    });
    const entry = { amount: charge(model, worstCase), settled };
    inFlight.add(entry);
    return {
      outputTokens: worstCase.output,
      settle(used: Tokens | null): Usage {
        inFlight.delete(entry);
        release();
        if (used === null) return NO_USAGE;
        const cost = charge(model, used);
        const costUsd = isPriced(model) ? cost : null;
        const usage = { requests: 1, inputTokens: promptTokens(used), outputTokens: used.output, costUsd };
        spent += cost;
        total = addUsage(total, usage);
        return usage;
      },
    };
  }

  /** The longest reply, up to the one asked for, that `money` pays for. */
  function affordableReply(model: string, worstCase: Tokens, money: number): number {
    const whole = charge(model, worstCase);
    if (whole <= money) return worstCase.output;
    const prompt = charge(model, { ...worstCase, output: 0 });
    return prompt >= money ? 0 : Math.floor((worstCase.output * (money - prompt)) / (whole - prompt));
  }

  return {
    usage: (): Usage => total,
    left,
    exhausted,

    record(usage: Usage): void {
      spent += usage.costUsd ?? 0;
      total = addUsage(total, usage);
    },

    estimate: (model: string, promptCharacters: number[]): Estimate => ({
      inputTokens: promptCharacters.reduce((sum, characters) => sum + tokensFor(characters), 0),
      outputTokens: promptCharacters.length * TYPICAL_REPLY_TOKENS,
      costUsd: isPriced(model) ? expectedCharge(model, promptCharacters) : null,
    }),

    refuse(model: string, promptCharacters: number[], isLowerBound = false): Fault | null {
      const expected = expectedCharge(model, promptCharacters);
      if (expected <= left()) return null;
      return fault(model, (show) => {
        const limit = spent > 0 ? `the ${show(left())} left under the cap` : `the cap of ${show(maxCostUsd)}`;
        return `The estimate is ${isLowerBound ? 'at least ' : ''}${show(expected)}, over ${limit}, so nothing was sent.`;
      });
    },

    async reserve(model: string, worstCase: Tokens, signal: AbortSignal): Promise<Reservation | Fault> {
      for (;;) {
        signal.throwIfAborted();
        const output = affordableReply(model, worstCase, left());
        if (output < Math.min(worstCase.output, SHORTEST_REPLY_TOKENS)) return exhausted(model);
        const others = [...inFlight];
        const free = others.reduce((money, other) => money - other.amount, maxCostUsd - spent);
        if (others.length === 0 || charge(model, worstCase) <= free) return hold(model, { ...worstCase, output });
        await unlessAborted(Promise.race(others.map((other) => other.settled)), signal);
      }
    },
  };
}
