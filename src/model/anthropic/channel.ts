import type { Anthropic } from '@anthropic-ai/sdk';
import { EFFORTS } from '../../core/choices.ts';
import { addUsage, NO_USAGE, type Usage } from '../../core/report.ts';
import { type Channel, createProvider, type Reply, type ToolAnswer } from '../conversation.ts';
import { cutAtLimit, type RetryableError, tooLong, waitToRetry } from '../faults.ts';
import { NO_TOKENS, promptTokens, type Tokens } from '../prices.ts';
import { LEAST_ROOM, REPLY_TOKENS, tokensFor } from '../size.ts';
import type { Effort, Fault, Provider, ProviderOptions } from '../types.ts';
import { diagnose, readError, type ServiceError } from './errors.ts';
import { areWhole, judgeStop, tokensUsed } from './messages.ts';
import { type OptionalParameter, Transcript } from './transcript.ts';

export interface Endpoint {
  client: Client;
  /** What to do about credentials that it rejects. */
  credentialsRemedy: string;
  /** Its own name for a model, where that differs. */
  modelId?(model: string): string;
  /** Further headers that it needs for a model. */
  headersFor?(model: string): Record<string, string>;
}

const REPLY_LIMIT_FACTOR = 3;
const MOST_REPLY_TOKENS = 128_000;

export function messagesProvider(endpoint: Endpoint, options: ProviderOptions): Provider {
  const limitsByModel = new Map<string, Limits>();
  return createProvider(options.signal, (conversation) => {
    const limits = limitsByModel.get(conversation.model) ?? {
      without: new Set(),
      refusedEfforts: new Set(),
      maxTokens: MOST_REPLY_TOKENS,
    };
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
    const { model, effort } = transcript.conversation;
    const modelId = endpoint.modelId?.(model) ?? model;
    const room = (contextWindow ?? Number.POSITIVE_INFINITY) - transcript.length.tokens;
    if (room < LEAST_ROOM) return tooLong(`about ${transcript.length.tokens} tokens of ${contextWindow}`);

    for (let tried = 0; ; ) {
      const output = Math.min(this.replyTokens, limits.maxTokens, room);
      const reservation = await budget.reserve(model, transcript.length.worstCase(output), signal);
      if ('kind' in reservation) return reservation;
      const without = new Set(limits.without);
      const request = transcript.request(
        modelId,
        reservation.outputTokens,
        without,
        acceptedEffort(limits, effort) ?? effort,
      );
      const outcome = await streamOnce(endpoint, request, transcript.length.tokens, signal, onBegin);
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
      } else if (isCut(outcome.message, request)) {
        failure = request.max_tokens < output ? budget.exhausted(model) : this.allowLonger(output, room);
        if (failure === null) continue;
      } else {
        const { message, callsAreWhole, used } = outcome;
        const calls = message.content.filter((block) => block.type === 'tool_use');
        failure = judgeStop(message, calls.length > 0, callsAreWhole);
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

/** A gateway may say `end_turn` whatever happened. A reply that used every token may then have lost a later call. */
function isCut({ stop_reason, usage }: Anthropic.Message, { max_tokens }: Anthropic.MessageStreamParams): boolean {
  return stop_reason === 'max_tokens' || (stop_reason === 'end_turn' && tokensUsed(usage).output === max_tokens);
}

/** What an endpoint has been found not to accept for one model. */
interface Limits {
  without: Set<OptionalParameter>;
  refusedEfforts: Set<Effort>;
  maxTokens: number;
}

/** The highest level, up to `wanted`, that has not been refused. */
function acceptedEffort({ refusedEfforts }: Limits, wanted: Effort): Effort | undefined {
  return EFFORTS.slice(0, EFFORTS.indexOf(wanted) + 1).findLast((level) => !refusedEfforts.has(level));
}

/** A complaint about one level names that level or the allowed ones. One about the parameter names none. */
const EFFORT_LEVEL = new RegExp(String.raw`^(?=.*effort).*\b(${EFFORTS.join('|')})\b`, 'is');

const REJECTION_PATTERNS: [OptionalParameter, RegExp][] = [
  ['cache_control', /cache_control|prompt caching/i],
  ['output_config', /output_config|effort/i],
  // A complaint about a thinking block in the history is not about the parameter.
  ['thinking', /^(?!.*(block|signature)).*(thinking|adaptive)/is],
];

/**
 * Updates `limits` if a rejection names an effort level, an optional parameter or a lower `max_tokens`, and
 * describes the limitation.
 * `sentWithout` is what the rejected request left out. A concurrent request may have updated `limits` since.
 */
function adaptToRejection(
  limits: Limits,
  { status, text }: ServiceError,
  request: Anthropic.MessageStreamParams,
  sentWithout: ReadonlySet<OptionalParameter>,
): string | null {
  if (status !== 400 && status !== 422) return null;
  const effort = request.output_config?.effort;
  if (effort && EFFORT_LEVEL.test(text)) {
    limits.refusedEfforts.add(effort);
    const lower = acceptedEffort(limits, effort);
    if (lower) return `does not take the effort ${effort} (the next is ${lower})`;
  }
  const named = REJECTION_PATTERNS.filter(([parameter, words]) => !sentWithout.has(parameter) && words.test(text)).map(
    ([name]) => name,
  );
  for (const parameter of named) limits.without.add(parameter);
  if (named.length > 0) return `does not take ${named.join(' or ')}`;

  if (!/max_(completion_)?tokens/.test(text) || /context/i.test(text)) return null;
  const numbers = (text.match(/\b\d{4,6}\b/g) ?? []).map(Number);
  const ceiling = numbers.find((number) => number < request.max_tokens);
  if (ceiling === undefined) return null;
  limits.maxTokens = Math.min(limits.maxTokens, ceiling);
  return `writes ${ceiling} tokens at most`;
}

/** What the Claude API, Bedrock and Vertex clients have in common. */
interface Client {
  messages: Pick<Anthropic['messages'], 'stream'>;
}

type StreamOutcome = { used: Tokens; headers: Headers | undefined } & (
  | { message: Anthropic.Message; callsAreWhole: boolean }
  | { error: unknown }
);

/**
 * Makes one request. It never throws, so that a failed request's tokens are counted too. If the server reports no
 * tokens, estimates are used, so that the cost cap still applies.
 */
async function streamOnce(
  { client, headersFor }: Endpoint,
  request: Anthropic.MessageStreamParams,
  estimatedPrompt: number,
  signal: AbortSignal,
  onBegin: () => void,
): Promise<StreamOutcome> {
  // The SDK completes a truncated tool input into a plausible object, so the raw text is kept to be checked.
  const inputs = new Map<number, string>();
  let used = NO_TOKENS;
  let characters = 0;
  const sending = { signal, headers: headersFor?.(request.model) };
  const stream = client.messages.stream(request, sending).on('streamEvent', (event, snapshot) => {
    if (event.type === 'message_start') onBegin();
    used = tokensUsed(snapshot.usage);
    if (promptTokens(used) === 0) used = { ...used, input: estimatedPrompt };
    if (event.type !== 'content_block_delta') return;
    const { delta, index } = event;
    if (delta.type === 'text_delta') characters += delta.text.length;
    if (delta.type === 'thinking_delta') characters += delta.thinking.length;
    if (delta.type !== 'input_json_delta') return;
    characters += delta.partial_json.length;
    inputs.set(index, (inputs.get(index) ?? '') + delta.partial_json);
  });
  try {
    const message = await stream.finalMessage();
    const callsAreWhole = areWhole(inputs.values());
    const output = used.output || tokensFor(characters);
    return { message, callsAreWhole, used: { ...used, output }, headers: stream.response?.headers };
  } catch (error) {
    const headers: Headers | undefined = stream.response?.headers ?? Object(error).headers;
    // The count of output tokens comes last, so for a broken stream it is estimated from the text received.
    const output = Math.max(used.output, tokensFor(characters));
    return { error, used: { ...used, output }, headers };
  }
}
