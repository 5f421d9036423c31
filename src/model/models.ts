import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { usesOpenAiSdk } from '../core/choices.ts';
import { UsageError } from '../core/errors.ts';
import { loadUndici } from '../core/http.ts';
import type { Tool, ToolResult } from '../core/tool.ts';
import type { Masker } from '../secrets/masker.ts';
import { withActivity } from './activity.ts';
import { createBudget } from './budget.ts';
import { withFallback } from './fallback.ts';
import { generatorVariables, type ProviderVariables } from './generator-endpoint.ts';
import type { Price } from './prices.ts';
import type {
  Budget,
  Conversation,
  ConversationResult,
  ModelRole,
  Provider,
  ProviderName,
  ProviderOptions,
} from './types.ts';

const PRELOAD_PAUSE_MS = 20;

/** The models of one run, under one budget. */
export interface Models {
  /** Opens a role's provider, the reviewer's by default. Throws a UsageError, before any request, if it cannot be used. */
  provider(role?: ModelRole): Promise<Provider>;
  /** Throws a UsageError where nobody chose the role's model and its provider has no default. */
  requireModel(role: ModelRole): void;
  /** Tells the reviewer's service from another, for the cache. */
  endpointId: string;
  budget: Budget;
}

interface ModelSettings {
  provider: ProviderName;
  generatorProvider?: ProviderName | undefined;
  withoutModel?: ModelRole[] | undefined;
  maxCost: number;
  prices: Record<string, Price>;
  contextWindow?: number;
}

export function providerFor({ provider, generatorProvider }: ModelSettings, role: ModelRole): ProviderName {
  return (role === 'generator' && generatorProvider) || provider;
}

export function openModels(
  settings: ModelSettings,
  { env, progress, signal, masker }: Pick<ProviderOptions, 'env' | 'progress' | 'signal'> & { masker: Masker },
): Models {
  const { maxCost, prices, contextWindow = null } = settings;
  const budget = createBudget({ maxCostUsd: maxCost, prices });
  const opened = new Map<string, Promise<Provider>>();
  const open = async (provider: ProviderName, variables: ProviderVariables): Promise<Provider> => {
    const plain = await openProvider({ provider, ...variables, budget, progress, signal, contextWindow });
    return withActivity(withFallback(masked(plain, masker), progress), progress, budget, masker);
  };
  const requireModel = (role: ModelRole): void => {
    if (!settings.withoutModel?.includes(role)) return;
    throw new UsageError(
      'provider-unusable',
      `The ${providerFor(settings, role)} provider has no default model for the ${role}.`,
      `Name one that the server has, with ${role === 'reviewer' ? '--model' : '--generator-model'}.`,
    );
  };
  const baseUrl = usesOpenAiSdk(settings.provider) ? env.OPENAI_BASE_URL : env.ANTHROPIC_BASE_URL;
  return {
    budget,
    requireModel,
    endpointId: `${settings.provider} ${baseUrl ?? ''}`,
    async provider(role = 'reviewer'): Promise<Provider> {
      requireModel(role);
      const name = providerFor(settings, role);
      const variables = role === 'generator' ? generatorVariables(name, settings.provider, env) : { env };
      const key = `${name} ${variables.variablePrefix}`;
      const provider = opened.get(key) ?? open(name, variables);
      opened.set(key, provider);
      return provider;
    },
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

/** Loads a provider's libraries, for a caller that is waiting for git anyway. */
export async function preloadProvider(provider: ProviderName): Promise<void> {
  if (provider === 'claude-code') return;
  const loadSdk = () => (usesOpenAiSdk(provider) ? import('./openai/provider.ts') : import('./anthropic/api.ts'));
  for (const load of [loadUndici, loadSdk]) {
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
    case 'openai':
    case 'openai-compatible':
      return (await import('./openai/provider.ts')).openOpenAi(options);
  }
}
