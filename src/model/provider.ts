import { setMaxListeners } from 'node:events';
import type { Provider, ProviderName, ProviderOptions } from './types.ts';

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
