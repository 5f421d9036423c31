import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createBudget } from '../../src/model/budget.ts';
import { NO_TOKENS } from '../../src/model/prices.ts';
import { look, submit } from './conversation.ts';
import { setUp } from './support.ts';

const OPUS = 'claude-opus-5-6';
const { signal } = new AbortController();
setMaxListeners(0, signal);
const tokens = (counts) => ({ ...NO_TOKENS, ...counts });

async function costOf(model, used, prices = {}) {
  const reservation = await createBudget({ maxCostUsd: 1000, prices }).reserve(model, NO_TOKENS, signal);
  return reservation.settle(tokens(used)).costUsd;
}

describe('prices', () => {
  test.each([
    [OPUS, { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 1e6 }, 29.2],
    ['global.anthropic.claude-opus-5-6', { input: 1e6 }, 4],
    ['us.anthropic.claude-haiku-4-5-20251001-v1:0', { input: 1e6 }, 1],
    ['claude-haiku-4-5@20251001', { output: 1e6 }, 5],
    ['claude-opus-5-5', { cacheRead: 1e6 }, 0.2],
    ['claude-fable-5-1', { cacheRead: 1e6 }, 0.25],
    ['claude-haiku-5-5', { input: 1e5 }, 0.01],
    ['claude-haiku-5-5', { input: 1e6 }, 0.5],
    ['claude-opus-5-7', { input: 1e6 }, null],
    ['constructor', { input: 1e6 }, null],
  ])('%s with %j costs %s', async (model, used, cost) => {
    expect(await costOf(model, used)).toBe(cost);
  });

  test("the user's own go before the list", async () => {
    const prices = { [OPUS]: { input: 10, output: 0 } };
    expect(await costOf(`eu.anthropic.${OPUS}`, { input: 1e6, cacheRead: 1e6, cacheWrite: 1e6 }, prices)).toBe(23.5);
  });
});

describe('estimates', () => {
  const largeChange = Array(15).fill((1.7 * 1.4e6) / 15);

  test('a 1.4 MB diff in 15 parts can start under $5', () => {
    const budget = createBudget({ maxCostUsd: 5, prices: {} });
    expect(budget.estimate(OPUS, largeChange).costUsd).toBeCloseTo(4.07, 2);
    expect(budget.refuse(OPUS, largeChange)).toBeNull();
  });

  test('a refusal gives the estimate and the flag', () => {
    expect(createBudget({ maxCostUsd: 1, prices: {} }).refuse(OPUS, largeChange)).toEqual({
      kind: 'budget',
      message: expect.stringMatching(/\$4\.07, over the cap of \$1\.00.*--max-cost/),
    });
  });

  test('an unknown price has a cap in tokens', () => {
    const budget = createBudget({ maxCostUsd: 5, prices: {} });
    expect(budget.estimate('local', [3000])).toEqual({ inputTokens: 1000, outputTokens: 3000, costUsd: null });
    expect(budget.refuse('local', largeChange)).toBeNull();
    expect(budget.refuse('local', [9e6]).message).toMatch(/3,003,000 tokens, over the cap of 2,000,000 tokens.*prices/);
  });

  test('need no SDK', async () => {
    const entryPoints = ['src/model/budget.ts', 'src/model/size.ts'];
    const { metafile } = await build({
      entryPoints,
      outdir: 'x',
      platform: 'node',
      bundle: true,
      write: false,
      metafile: true,
    });
    expect(Object.keys(metafile.inputs).filter((path) => path.includes('@anthropic-ai'))).toEqual([]);
  });
});

describe('reservations', () => {
  const sixtyCents = tokens({ output: 30_000 });

  test('wait for those in flight, then go ahead or fail by what those used', async () => {
    const budget = createBudget({ maxCostUsd: 1, prices: {} });
    const first = await budget.reserve(OPUS, sixtyCents, signal);
    const waiting = budget.reserve(OPUS, sixtyCents, signal);
    expect(await Promise.race([waiting, sleep(10, 'waits')])).toBe('waits');
    first.settle(tokens({ output: 25_000 }));
    const second = await waiting;
    expect(second.outputTokens).toBe(25_000);
    const third = budget.reserve(OPUS, sixtyCents, signal);
    second.settle(tokens({ output: 25_000 }));
    expect(await third).toEqual({ kind: 'budget', message: expect.stringContaining('with $1.00 used') });
  });

  test('stop waiting when the run is aborted', async () => {
    const budget = createBudget({ maxCostUsd: 1, prices: {} });
    await budget.reserve(OPUS, sixtyCents, signal);
    await expect(budget.reserve(OPUS, sixtyCents, AbortSignal.timeout(5))).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  test('never let concurrent requests pass the cap', async () => {
    const request = fc.record({ input: fc.nat(100_000), output: fc.nat(64_000), share: fc.constantFrom(0, 0.3, 1) });
    const property = fc.asyncProperty(fc.scheduler(), fc.array(request, { minLength: 5 }), async (order, requests) => {
      const budget = createBudget({ maxCostUsd: 2, prices: {} });
      const running = requests.map(async ({ input, output, share }) => {
        const held = await budget.reserve(OPUS, tokens({ input, output }), signal);
        await order.schedule(Promise.resolve());
        held.settle?.(tokens({ input, output: Math.floor(held.outputTokens * share) }));
      });
      await order.waitFor(Promise.all(running));
      expect(budget.usage().requests).toBeGreaterThan(0);
      expect(budget.usage().costUsd).toBeLessThan(2 + 1e-9);
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('in a conversation', () => {
  test('the cap shortens the last reply and stops the next request', async () => {
    const script = (request) => ({ ...look(), usage: { output_tokens: request.max_tokens } });
    const { converse, model } = await setUp(script, { maxCostUsd: 1 });
    const { fault, usage } = await converse();
    expect([fault.kind, model.requests.length]).toEqual(['budget', 2]);
    expect(model.requests[1].max_tokens).toBeLessThan(24_000);
    expect(usage.costUsd).toBeLessThan(1);
  });

  test('a reply cut for want of money blames the cap', async () => {
    const { converse } = await setUp([{ ...submit(), fault: 'cut' }], { maxCostUsd: 0.1 });
    expect(await converse()).toMatchObject({ fault: { kind: 'budget' }, usage: { requests: 1 } });
  });

  test('a free model runs with no money', async () => {
    const { converse } = await setUp([submit()], { maxCostUsd: 0, prices: { [OPUS]: { input: 0, output: 0 } } });
    expect(await converse()).toMatchObject({ fault: null, usage: { costUsd: 0 } });
  });
});
