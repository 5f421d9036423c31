import { setMaxListeners } from 'node:events';
import type { Progress } from '../core/progress.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Conversation, ConversationResult, Provider, ProviderName, ProviderOptions } from './types.ts';

/** Throws a UsageError, before any request, if the provider cannot be used. Only the chosen one's code is loaded. */
export async function openProvider(options: ProviderOptions & { provider: ProviderName }): Promise<Provider> {
  // Every concurrent conversation listens to the one signal, and Node would take that for a leak.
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

/** A provider whose faults and progress are masked, since a server's error text may echo the key. */
export async function openMaskedProvider(
  options: ProviderOptions & { provider: ProviderName },
  masker: Masker,
): Promise<Provider> {
  const masked = (kind: keyof Progress) => (text: string) => options.progress[kind](masker.hideKnown(text));
  const progress = { step: masked('step'), note: masked('note'), warn: masked('warn'), detail: masked('detail') };
  const provider = await openProvider({ ...options, progress });
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      const { fault, usage } = await provider.converse(conversation);
      return { fault: fault && { ...fault, message: await masker.mask(fault.message) }, usage };
    },
  };
}
