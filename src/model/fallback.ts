import type { Progress } from '../core/progress.ts';
import { addUsage, NO_USAGE } from '../core/report.ts';
import type { Conversation, ConversationResult, Provider } from './types.ts';

export function fallbackNotice(model: string, fallbackModel: string): string {
  return `${model} needs 30-day data retention, which this account does not have, so ${fallbackModel} is used. --model ${fallbackModel} makes that your choice.`;
}

/** Moves a conversation to its fallback model if its own is refused, and later ones without asking again. */
export function withFallback(provider: Provider, progress: Progress): Provider {
  const refused = new Set<string>();
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      const { model, fallbackModel } = conversation;
      if (!fallbackModel) return provider.converse(conversation);
      const first = refused.has(model) ? null : await provider.converse(conversation);
      // After a reply the tools have run, so the conversation cannot start again.
      if (first && (first.fault?.kind !== 'retention' || first.usage.outputTokens > 0)) return first;
      if (!refused.has(model)) progress.note(fallbackNotice(model, fallbackModel));
      refused.add(model);
      const { fault, usage } = await provider.converse({ ...conversation, model: fallbackModel });
      return { fault, usage: addUsage(first?.usage ?? NO_USAGE, usage), fallbackModel };
    },
  };
}
