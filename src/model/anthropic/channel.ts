import { addUsage, NO_USAGE, type Usage } from '../../core/report.ts';
import type { Channel, Reply, ToolAnswer } from '../conversation.ts';
import { tooLong } from '../faults.ts';
import { LEAST_ROOM, REPLY_TOKENS } from '../size.ts';
import type { Fault, ProviderOptions } from '../types.ts';
import { diagnose, type RetryableError, readError } from './errors.ts';
import { type Limits, learn } from './limits.ts';
import { waitToRetry } from './retry.ts';
import { cutAtLimit, judgeStop, malformed } from './stops.ts';
import { type Client, streamOnce } from './stream.ts';
import type { Transcript } from './transcript.ts';

export interface Endpoint {
  client: Client;
  /** What to do about credentials that it rejects. */
  credentialsRemedy: string;
  /** Its own name for a model, where that differs. */
  modelId?(model: string): string;
}

const GROWTH = 3;

/** Gets one whole reply after another from the Messages API, through whatever goes wrong on the way. */
export class MessagesChannel implements Channel {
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

      let trouble: RetryableError | Fault | null;
      if ('error' in outcome) {
        const error = readError(outcome.error);
        const lesson = learn(limits, error, request, without);
        if (lesson !== null) {
          progress.note(`${model} at this endpoint ${lesson}, so the request goes again to suit it.`);
          continue;
        }
        trouble = diagnose(error, modelId, endpoint.credentialsRemedy);
      } else if (outcome.message.stop_reason === 'max_tokens') {
        trouble = request.max_tokens < output ? budget.exhausted(model) : this.allowLonger(output, room);
        if (trouble === null) continue;
      } else {
        const { message, callsAreWhole, used } = outcome;
        const calls = message.content.filter((block) => block.type === 'tool_use');
        trouble = judgeStop(message, calls.length > 0);
        if (!callsAreWhole) trouble ??= malformed("A tool call's input was not whole JSON");
        if (trouble === null) {
          transcript.appendReply(message.content, used);
          return { calls, paused: message.stop_reason === 'pause_turn' };
        }
      }
      const fault = 'kind' in trouble ? trouble : await waitToRetry(trouble, ++tried, outcome.headers, options);
      if (fault !== null) return fault;
    }
  }

  /** After a reply was cut at `limit` tokens: allows a longer one, or says why there can be none. */
  private allowLonger(limit: number, room: number): Fault | null {
    if (limit >= room) return tooLong(`the reply was cut at the ${limit} tokens that were left`);
    if (limit >= this.limits.maxTokens) return cutAtLimit(limit);
    this.replyTokens = limit * GROWTH;
    this.options.progress.note(`The reply was cut at ${limit} tokens. Asking again with more room.`);
    return null;
  }
}
