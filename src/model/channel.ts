// What every HTTP API shares: the budget, retries, longer replies, and adapting a request that was rejected.
import { EFFORTS } from '../core/choices.ts';
import { addUsage, NO_USAGE, type Usage } from '../core/report.ts';
import { type Channel, createProvider, type Reply, type ToolAnswer } from './conversation.ts';
import type { ServiceError } from './diagnosis.ts';
import { cutAtLimit, quoted, type RetryableError, tooLong, waitToRetry } from './faults.ts';
import type { Tokens } from './prices.ts';
import { type Overflow, overflowIn } from './rejections.ts';
import { LEAST_ROOM, type PromptLength, REPLY_TOKENS, replyRoom } from './size.ts';
import type { Conversation, Effort, Fault, Provider, ProviderOptions } from './types.ts';

/** What may differ between the tries of one request. */
export interface RequestTerms {
  maxTokens: number;
  effort: Effort;
  /** The optional parameters to leave out. */
  without: ReadonlySet<string>;
}

/** How a request ended. `isCut` means at the limit that the request set. */
export type Ending =
  { reply: Reply } | { isCut: true } | { unusable: RetryableError | Fault } | { error: ServiceError };

export type RequestOutcome = Ending & { used: Tokens; headers: Headers | undefined };

/** One conversation in one API's format. */
export interface Exchange {
  readonly length: PromptLength;
  /** Parameters that are left out for a server that rejects them, each with the words of such a rejection. */
  readonly optional: Readonly<Record<string, RegExp>>;
  /** The one of them that carries the effort. */
  readonly effortParameter: string;
  appendAnswers(answers: ToolAnswer[], words: string[]): void;
  /** Makes one request, and appends its reply if that is usable. It never throws, so that a failure is charged too. */
  send(terms: RequestTerms, signal: AbortSignal, onBegin: () => void): Promise<RequestOutcome>;
  diagnose(error: ServiceError): RetryableError;
}

const REPLY_LIMIT_FACTOR = 3;
const MOST_REPLY_TOKENS = 128_000;

export function apiProvider(options: ProviderOptions, open: (conversation: Conversation) => Exchange): Provider {
  const limitsByModel = new Map<string, Limits>();
  return createProvider(options.signal, (conversation) => {
    const limits = limitsByModel.get(conversation.model) ?? {
      without: new Set(),
      refusedEfforts: new Set(),
      maxTokens: MOST_REPLY_TOKENS,
      window: options.contextWindow ?? Number.POSITIVE_INFINITY,
    };
    limitsByModel.set(conversation.model, limits);
    return new ApiChannel(conversation, open(conversation), limits, options);
  });
}

/** Requests replies, retrying and adapting a request until its reply is complete. */
class ApiChannel implements Channel {
  usage: Usage = NO_USAGE;
  private replyTokens: number;

  constructor(
    private readonly conversation: Conversation,
    private readonly exchange: Exchange,
    private readonly limits: Limits,
    private readonly options: ProviderOptions,
  ) {
    this.replyTokens = REPLY_TOKENS[conversation.effort];
  }

  add(answers: ToolAnswer[], words: string[]): void {
    this.exchange.appendAnswers(answers, words);
  }

  async next(onBegin: () => void): Promise<Reply | Fault> {
    const { exchange, limits, options } = this;
    const { budget, progress, signal } = options;
    const { model, effort } = this.conversation;
    let room = replyRoom(limits.window, exchange.length.tokens);
    if (room < LEAST_ROOM) return tooLong(`about ${exchange.length.tokens} tokens of ${limits.window}`);

    for (let tried = 0; ; ) {
      const output = Math.min(this.replyTokens, limits.maxTokens, room);
      const reservation = await budget.reserve(model, exchange.length.worstCase(output), signal);
      if ('kind' in reservation) return reservation;
      const terms = {
        maxTokens: reservation.outputTokens,
        effort: acceptedEffort(limits, effort) ?? effort,
        without: new Set(limits.without),
      };
      const outcome = await exchange.send(terms, signal, onBegin);
      this.usage = addUsage(this.usage, reservation.settle(outcome.used));
      signal.throwIfAborted();
      if ('reply' in outcome) return outcome.reply;

      let failure: RetryableError | Fault | null;
      if ('error' in outcome) {
        const overflow = overflowIn(outcome.error.text, terms.maxTokens);
        if (overflow) {
          room = this.roomAfter(overflow, terms.maxTokens);
          if (room < LEAST_ROOM) return tooLong(quoted(outcome.error.text));
          progress.note(
            `${model} at this endpoint has a window of ${overflow.window} tokens. Asking for a shorter reply.`,
          );
          continue;
        }
        const limitation = adaptToRejection(limits, outcome.error, terms, exchange);
        if (limitation !== null) {
          progress.note(`${model} at this endpoint ${limitation}, so the request goes again to suit it.`);
          continue;
        }
        failure = exchange.diagnose(outcome.error);
      } else if ('isCut' in outcome) {
        failure = terms.maxTokens < output ? budget.exhausted(model) : this.allowLonger(output, room);
        if (failure === null) continue;
      } else {
        failure = outcome.unusable;
      }
      const answer = { headers: outcome.headers, text: 'error' in outcome ? outcome.error.text : '' };
      const fault = 'kind' in failure ? failure : await waitToRetry(failure, ++tried, answer, options);
      if (fault !== null) return fault;
    }
  }

  /** Takes in the server's counts, and gives a limit below the `refused` one: by those counts, or else half of it. */
  private roomAfter({ window, prompt }: Overflow, refused: number): number {
    const { limits, exchange } = this;
    limits.window = Math.min(limits.window, window);
    exchange.length.tokens = prompt ?? exchange.length.tokens;
    const room = replyRoom(limits.window, exchange.length.tokens);
    return room < refused ? room : Math.floor(refused / 2);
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

/** What an endpoint has been found not to accept for one model. */
interface Limits {
  without: Set<string>;
  refusedEfforts: Set<Effort>;
  maxTokens: number;
  window: number;
}

/** The highest level, up to `wanted`, that has not been refused. */
function acceptedEffort({ refusedEfforts }: Limits, wanted: Effort): Effort | undefined {
  return EFFORTS.slice(0, EFFORTS.indexOf(wanted) + 1).findLast((level) => !refusedEfforts.has(level));
}

/** A complaint about one level names that level or the allowed ones. One about the parameter names none. */
const EFFORT_LEVEL = new RegExp(String.raw`^(?=.*(effort|reasoning value)).*\b(${EFFORTS.join('|')})\b`, 'is');

/**
 * Updates `limits` if a rejection names an effort level, an optional parameter or a lower `max_tokens`, and
 * describes the limitation.
 * `sent` is what the rejected request had. A concurrent request may have updated `limits` since.
 */
function adaptToRejection(
  limits: Limits,
  { status, meaning = status, text }: ServiceError,
  sent: RequestTerms,
  { optional, effortParameter }: Exchange,
): string | null {
  if (meaning !== 400 && meaning !== 422) return null;
  const { effort } = sent;
  if (!sent.without.has(effortParameter) && EFFORT_LEVEL.test(text)) {
    limits.refusedEfforts.add(effort);
    const lower = acceptedEffort(limits, effort);
    if (lower) return `does not take the effort ${effort} (the next is ${lower})`;
  }
  const named = Object.entries(optional)
    .filter(([parameter, words]) => !sent.without.has(parameter) && words.test(text))
    .map(([name]) => name);
  for (const parameter of named) limits.without.add(parameter);
  if (named.length > 0) return `does not take ${named.join(' or ')}`;

  if (!/max_(completion_|output_)?tokens/.test(text) || /context/i.test(text)) return null;
  const numbers = (text.match(/\b\d{4,6}\b/g) ?? []).map(Number);
  const ceiling = numbers.find((number) => number < sent.maxTokens);
  if (ceiling === undefined) return null;
  limits.maxTokens = Math.min(limits.maxTokens, ceiling);
  return `writes ${ceiling} tokens at most`;
}
