import { unlessAborted } from '../core/async.ts';
import { digest } from '../core/text.ts';
import type { Conversation } from './types.ts';

/** Past this, the time lost is worth more than the cache. */
const LONGEST_WAIT_MS = 10_000;

/** Resolves when a conversation may start, with a function to call once its first response has begun or it has ended. */
export type Stagger = (conversation: Conversation) => Promise<() => void>;

/** A cached prefix is readable only once a response to it has begun, so the first to send one goes ahead alone. */
export function createStagger(signal: AbortSignal): Stagger {
  const leaders = new Map<string, Promise<void>>();
  return async ({ model, effort, system, shared, tools }) => {
    const prefix = digest(model, effort, system, shared, ...tools.map((tool) => tool.name));
    const leader = leaders.get(prefix);
    let begun = (): void => {};
    if (leader) {
      await unlessAborted(leader, signal);
      return begun;
    }
    const response = new Promise<void>((resolve) => {
      begun = resolve;
      setTimeout(resolve, LONGEST_WAIT_MS).unref();
    });
    leaders.set(prefix, response);
    return begun;
  };
}
