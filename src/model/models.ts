import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { once } from '../core/async.ts';
import { loadUndici } from '../core/http.ts';
import type { Tool, ToolResult } from '../core/tool.ts';
import type { Masker } from '../secrets/masker.ts';
import { withActivity } from './activity.ts';
import { createBudget } from './budget.ts';
import { withFallback } from './fallback.ts';
import type { Price } from './prices.ts';
import type { Budget, Conversation, ConversationResult, Provider, ProviderName, ProviderOptions } from './types.ts';

const PRELOAD_PAUSE_MS = 20;

/** The models of one run, under one budget. */
export interface Models {
  /** Opens the provider on first use. Throws a UsageError, before any request, if it cannot be used. */
  provider(): Promise<Provider>;
  /** Tells one service from another, for the cache. */
  endpointId: string;
  budget: Budget;
}

export function openModels(
  settings: { provider: ProviderName; maxCost: number; prices: Record<string, Price>; contextWindow?: number },
  { env, progress, signal, masker }: Pick<ProviderOptions, 'env' | 'progress' | 'signal'> & { masker: Masker },
): Models {
  const { provider, maxCost, prices, contextWindow = null } = settings;
  const budget = createBudget({ maxCostUsd: maxCost, prices });
  return {
    budget,
    endpointId: `${provider} ${env.ANTHROPIC_BASE_URL ?? ''}`,
    provider: once(async () => {
      const opened = await openProvider({ provider, env, budget, progress, signal, contextWindow });
      return withActivity(withFallback(masked(opened, masker), progress), progress, budget, masker);
    }),
  };
}

/**
 * Every conversation passes through here, so no tool and no caller can send a known secret by forgetting to mask it.
 * Faults are masked too, since a server's error text may repeat the key.
 */
function masked(provider: Provider, masker: Masker): Provider {
  const maskedTool = (tool: Tool): Tool => ({
    ...tool,
    async run(input: unknown): Promise<ToolResult> {
      const result = await tool.run(input);
      return { ...result, text: await masker.mask(result.text) };
    },
  });
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      const { system, shared, opening, history, tools } = conversation;
      const { fault, usage } = await provider.converse({
        ...conversation,
        system: masker.hideKnown(system),
        shared: masker.hideKnown(shared),
        opening: masker.hideKnown(opening),
        history: history?.map((turn) => ({ ...turn, text: masker.hideKnown(turn.text) })),
        tools: tools.map(maskedTool),
      });
      return { fault: fault && { ...fault, message: await masker.mask(fault.message) }, usage };
    },
  };
}

/** Loads the default provider's libraries, for a caller that is waiting for git anyway. */
export async function preloadProvider(): Promise<void> {
  for (const load of [loadUndici, () => import('./anthropic/api.ts')]) {
    // Loading blocks this thread, so the next git process is given time to start.
    await sleep(PRELOAD_PAUSE_MS);
    await load();
  }
}

/** Throws a UsageError, before any request, if the provider cannot be used. Only the chosen one's code is loaded. */
export async function openProvider(options: ProviderOptions & { provider: ProviderName }): Promise<Provider> {
  // Every concurrent conversation listens to the one signal, and Node would warn of a listener leak.
  setMaxListeners(0, options.signal);
  switch (options.provider) {
    case 'anthropic':
      return (await import('./anthropic/api.ts')).openAnthropic(options);
    case 'bedrock':
      return (await import('./anthropic/cloud.ts')).openBedrock(options);
    case 'vertex':
      return (await import('./anthropic/cloud.ts')).openVertex(options);
    case 'claude-code':
      return (await import('./claude-code/provider.ts')).openClaudeCode(options);
  }
}
