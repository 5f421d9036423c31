import { addUsage, NO_USAGE, type Usage } from '../../core/report.ts';
import { type Channel, createProvider, type Reply, type ToolAnswer } from '../conversation.ts';
import { cutAtLimit, tooLong } from '../faults.ts';
import { malformed, type RetryableError, waitToRetry } from '../retry.ts';
import { LEAST_ROOM, REPLY_TOKENS } from '../size.ts';
import type { Fault, Provider, ProviderOptions } from '../types.ts';
import { diagnose, readError } from './errors.ts';
import { adaptToRejection, type Limits, noLimits } from './limits.ts';
import { judgeStop } from './messages.ts';
import { type Client, streamOnce } from './stream.ts';
import { Transcript } from './transcript.ts';

export interface Endpoint {
  client: Client;
  /** What to do about credentials that it rejects. */
  credentialsRemedy: string;
  /** Its own name for a model, where that differs. */
  modelId?(model: string): string;
}

const REPLY_LIMIT_FACTOR = 3;

export function messagesProvider(endpoint: Endpoint, options: ProviderOptions): Provider {
  const limitsByModel = new Map<string, Limits>();
  return createProvider(options.signal, (conversation) => {
    const limits = limitsByModel.get(conversation.model) ?? noLimits();
    limitsByModel.set(conversation.model, limits);
    return new MessagesChannel(new Transcript(conversation), endpoint, limits, options);
  });
}

/** Requests replies from the Messages API, retrying and adapting a request until its reply is complete. */
class MessagesChannel implements Channel {
  usage: Usage = NO_USAGE;
  private replyTokens: number;

  constructor(
    private readonly transcript: Transcript,
    private readonly endpoint: Endpoint,
    private readonly limits: Limits,
    private readonly options: ProviderOptions,
  ) {
    this.replyTokens = REPLY_TOKENS[transcript.conversation.effort];
  }

  add(answers: ToolAnswer[], words: string[]): void {
    this.transcript.appendAnswers(answers, words);
  }

  async next(onBegin: () => void): Promise<Reply | Fault> {
    const { transcript, endpoint, limits, options } = this;
    const { budget, progress, signal, contextWindow } = options;
    const { model } = transcript.conversation;
    const modelId = endpoint.modelId?.(model) ?? model;
    const room = (contextWindow ?? Number.POSITIVE_INFINITY) - transcript.length.tokens;
    if (room < LEAST_ROOM) return tooLong(`about ${transcript.length.tokens} tokens of ${contextWindow}`);

    for (let tried = 0; ; ) {
      const output = Math.min(this.replyTokens, limits.maxTokens, room);
      const reservation = await budget.reserve(model, transcript.length.worstCase(output), signal);
      if ('kind' in reservation) return reservation;
      const without = new Set(limits.without);
      const request = transcript.request(modelId, reservation.outputTokens, without);
      const outcome = await streamOnce(endpoint.client, request, transcript.length.tokens, signal, onBegin);
      this.usage = addUsage(this.usage, reservation.settle(outcome.used));
      signal.throwIfAborted();

      let failure: RetryableError | Fault | null;
      if ('error' in outcome) {
        const error = readError(outcome.error);
        const limitation = adaptToRejection(limits, error, request, without);
        if (limitation !== null) {
          progress.note(`${model} at this endpoint ${limitation}, so the request goes again to suit it.`);
          continue;
        }
        failure = diagnose(error, modelId, endpoint.credentialsRemedy);
      } else if (outcome.message.stop_reason === 'max_tokens') {
        failure = request.max_tokens < output ? budget.exhausted(model) : this.allowLonger(output, room);
        if (failure === null) continue;
      } else {
        const { message, callsAreWhole, used } = outcome;
        const calls = message.content.filter((block) => block.type === 'tool_use');
        failure = judgeStop(message, calls.length > 0);
        if (!callsAreWhole) failure ??= malformed("A tool call's input was not whole JSON");
        if (failure === null) {
          transcript.appendReply(message.content, used);
          return { calls, paused: message.stop_reason === 'pause_turn' };
        }
      }
      const fault = 'kind' in failure ? failure : await waitToRetry(failure, ++tried, outcome.headers, options);
      if (fault !== null) return fault;
    }
  }

  /** After a reply was cut at `limit` tokens: raises the limit, or returns a fault if it cannot be raised. */
  private allowLonger(limit: number, room: number): Fault | null {
    if (limit >= room) return tooLong(`the reply was cut at the ${limit} tokens that were left`);
    if (limit >= this.limits.maxTokens) return cutAtLimit(limit);
    this.replyTokens = limit * REPLY_LIMIT_FACTOR;
    this.options.progress.note(`The reply was cut at ${limit} tokens. Asking again with more room.`);
    return null;
  }
}
