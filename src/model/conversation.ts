import { prompt } from '../core/prompts.ts';
import type { Usage } from '../core/report.ts';
import { outOfTurns, withinTime } from './faults.ts';
import { createStagger } from './stagger.ts';
import { runTool } from './tool.ts';
import type { Conversation, ConversationResult, Fault, Provider, ToolResult } from './types.ts';

export interface Call {
  id: string;
  name: string;
  input: unknown;
}

/** A reply that is whole and may be acted on. */
export interface Reply {
  calls: Call[];
  /** The model has not finished its turn, and needs no answer to go on. */
  paused: boolean;
}

export interface ToolAnswer {
  call: Call;
  result: ToolResult;
}

/** One conversation's line to a model: all that differs between providers. */
export interface Channel {
  readonly usage: Usage;
  /** Sends what is waiting and gets the reply. `onBegin` is called when a response starts to arrive. */
  next(onBegin: () => void): Promise<Reply | Fault>;
  /** What the next request adds: an answer for each call, then any words. */
  add(answers: ToolAnswer[], words: string[]): void;
  close?(): Promise<void>;
}

export function createProvider(signal: AbortSignal, openChannel: (conversation: Conversation) => Channel): Provider {
  const stagger = createStagger(signal);
  let everAnswered = false;
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      const channel = openChannel(conversation);
      const fault = await withinTime(signal, async () => {
        const begun = await stagger(conversation);
        const onBegin = (): void => {
          everAnswered = true;
          begun();
        };
        try {
          return await talk(conversation, channel, onBegin, signal);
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

async function talk(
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
      const result = await runTool(tools, call.name, call.input);
      if (result.ends) return null;
      answers.push({ call, result });
    }
    if (turn > maxTurns) return outOfTurns(maxTurns, closingTool);
    if (turn + 1 >= maxTurns) words.push(prompt('model/last-call', { tool: closingTool }));
    channel.add(answers, words);
  }
}
