import { format } from 'node:util';
import type { ClientOptions } from '@anthropic-ai/sdk';
import type { Progress } from '../../core/progress.ts';
import { createProvider } from '../conversation.ts';
import type { Provider, ProviderOptions } from '../types.ts';
import { type Endpoint, MessagesChannel } from './channel.ts';
import { type Limits, noLimits } from './limits.ts';
import { Transcript } from './transcript.ts';

/** Retries are ours, so that each is shown, bounded and budgeted. The SDK's own logger would write to stdout. */
export function clientOptions(progress: Progress): Pick<ClientOptions, 'maxRetries' | 'logger'> {
  const log = (...parts: unknown[]): void => progress.detail(format(...parts));
  return { maxRetries: 0, logger: { error: log, warn: log, info: log, debug: log } };
}

export function messagesProvider(endpoint: Endpoint, options: ProviderOptions): Provider {
  const limitsByModel = new Map<string, Limits>();
  return createProvider(options.signal, (conversation) => {
    const limits = limitsByModel.get(conversation.model) ?? noLimits();
    limitsByModel.set(conversation.model, limits);
    return new MessagesChannel(new Transcript(conversation), endpoint, limits, options);
  });
}
