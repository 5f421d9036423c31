import { unlessAborted } from '../core/async.ts';
import { isTimeout, messageOf } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import type { Usage } from '../core/report.ts';
import { digest } from '../core/text.ts';
import { refusal, runTool, type ToolResult } from '../core/tool.ts';
import { outOfTurns } from './faults.ts';
import type { Conversation, ConversationResult, Fault, Provider } from './types.ts';

/** A longer wait for the prompt cache costs more in time than it saves in money. */
const CACHE_WAIT_MS = 10_000;

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

/** A complete reply, whose tool calls may be run. */
export interface Reply {
  calls: ToolCall[];
  /** The model has not finished its turn, and needs no answer to go on. */
  paused: boolean;
}

export interface ToolAnswer {
  call: ToolCall;
  result: ToolResult;
}

/** One conversation's connection to a model. Each provider implements it. */
export interface Channel {
  readonly usage: Usage;
  /** Sends the pending messages and returns the reply. `onBegin` is called when a response starts to arrive. */
  next(onBegin: () => void): Promise<Reply | Fault>;
  /** Queues a result for each call, then any further text, for the next request. */
  add(answers: ToolAnswer[], words: string[]): void;
  close?(): Promise<void>;
}

export function createProvider(signal: AbortSignal, openChannel: (conversation: Conversation) => Channel): Provider {
  const waitForCache = createCacheWait(signal);
  let everAnswered = false;
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      const channel = openChannel(conversation);
      const fault = await withinTime(signal, async () => {
        const begun = await waitForCache(conversation);
        const onBegin = (): void => {
          everAnswered = true;
          begun();
        };
        try {
          return await runTurns(conversation, channel, onBegin, signal);
        } finally {
          begun();
          await channel.close?.();
        }
      });
      if (fault?.usageError && !everAnswered) throw fault.usageError;
      return { fault, usage: channel.usage };
    },
  };
}

async function runTurns(
  conversation: Conversation,
  channel: Channel,
  onBegin: () => void,
  signal: AbortSignal,
): Promise<Fault | null> {
  const { tools, closingTool, maxTurns } = conversation;
  for (let turn = 1; ; turn++) {
    const reply = await channel.next(onBegin);
    if ('kind' in reply) return reply;

    const words: string[] = [];
    if (reply.calls.length === 0 && !reply.paused) {
      const reminder = conversation.onNoCall();
      if (reminder === null) return null;
      words.push(reminder);
    }
    const closes = reply.calls.some((call) => call.name === closingTool);
    if (turn >= maxTurns && !closes) return outOfTurns(maxTurns, closingTool);

    const answers: ToolAnswer[] = [];
    for (const call of reply.calls) {
      signal.throwIfAborted();
      const isPremature =
        tools.some(({ name, needsEarlierCalls }) => name === call.name && needsEarlierCalls) &&
        answers.some(({ result }) => result.isError);
      const result = isPremature
        ? refusal(prompt('model/tool-errors#earlier-call-failed', { name: call.name }))
        : await runTool(tools, call.name, call.input);
      if (result.ends) return null;
      answers.push({ call, result });
    }
    if (turn > maxTurns) return outOfTurns(maxTurns, closingTool);
    if (turn + 1 >= maxTurns) words.push(prompt('model/last-call', { tool: closingTool }));
    channel.add(answers, words);
  }
}

/**
 * A cached prompt prefix is readable only once a response to it has begun, so conversations with the same prefix wait
 * for the first. The wait resolves to a function to call when the response begins or the conversation ends.
 */
function createCacheWait(signal: AbortSignal): (conversation: Conversation) => Promise<() => void> {
  const firstResponses = new Map<string, Promise<void>>();
  return async ({ model, effort, system, shared, tools }) => {
    const prefix = digest(model, effort, system, shared, ...tools.map((tool) => tool.name));
    const firstResponse = firstResponses.get(prefix);
    let begun = (): void => {};
    if (firstResponse) {
      await unlessAborted(firstResponse, signal);
      return begun;
    }
    const response = new Promise<void>((resolve) => {
      begun = resolve;
      setTimeout(resolve, CACHE_WAIT_MS).unref();
    });
    firstResponses.set(prefix, response);
    return begun;
  };
}

/** Runs a conversation. The run's time limit becomes a fault, while Ctrl-C and a tool's error are rethrown. */
async function withinTime(signal: AbortSignal, run: () => Promise<Fault | null>): Promise<Fault | null> {
  try {
    return await run();
  } catch (error) {
    if (!signal.aborted) throw error;
    if (!isTimeout(signal.reason)) throw signal.reason;
    return { kind: 'time', message: messageOf(signal.reason) };
  }
}
