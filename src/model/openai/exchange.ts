// What the Responses API and Chat Completions have in common.
import type { OpenAI } from 'openai';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { prompt } from '../../core/prompts.ts';
import type { Tool, ToolResult } from '../../core/tool.ts';
import type { Ending, Exchange, RequestOutcome, RequestTerms } from '../channel.ts';
import type { ToolAnswer } from '../conversation.ts';
import type { ServiceError } from '../diagnosis.ts';
import { brokenCall, malformed, type RetryableError } from '../faults.ts';
import { NO_TOKENS, promptTokens, type Tokens } from '../prices.ts';
import { PromptLength, tokensFor } from '../size.ts';
import type { Conversation } from '../types.ts';
import { diagnoseOpenAi, readOpenAiError } from './errors.ts';

/** Other servers leave counts out, and those are zero. */
export const TokenCount = z.number().nonnegative().catch(0);
export const CacheCounts = z
  .object({ cached_tokens: TokenCount, cache_write_tokens: TokenCount })
  .catch({ cached_tokens: 0, cache_write_tokens: 0 });

/** Both APIs count cached tokens as part of the prompt. */
export function tokensFrom(prompted: number, output: number, cache: z.output<typeof CacheCounts>): Tokens {
  const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = cache;
  return { input: Math.max(0, prompted - cacheRead - cacheWrite), output, cacheRead, cacheWrite };
}

export interface WrittenCall {
  id: string;
  name: string;
  /** JSON text. */
  arguments: string;
}

/** Puts one reply together from its stream. */
export interface StreamReader {
  /** Throws if the event is an error, or is not of this API. */
  read(event: unknown): void;
  /** What the server has counted so far. */
  readonly counted: Tokens;
  /** The length of what the model has written so far. */
  readonly characters: number;
  /** The calls of a reply that ended well, with a function that appends it to the conversation. Or else why not. */
  finish(maxTokens: number): { calls: WrittenCall[]; keep(): void } | Exclude<Ending, { reply: unknown }>;
}

export interface OpenedStream {
  data: AsyncIterable<unknown>;
  response: Response;
}

/** Servers reject an object's schema that has no `properties`. */
export function parametersOf({ inputSchema }: Tool): Record<string, unknown> {
  return { properties: {}, ...inputSchema, type: 'object' };
}

/** Neither API can mark a result as an error, so the text says it. */
export function resultText({ text, isError, images = [] }: ToolResult, showsImages: boolean): string {
  const lines = [
    isError ? prompt('model/tool-errors#failed') : '',
    text,
    images.length > 0 && !showsImages ? prompt('model/tool-errors#no-images') : '',
  ];
  return lines.filter((line) => line.trim() !== '').join('\n') || prompt('model/no-output');
}

export function imageUrls({ images = [] }: ToolResult): string[] {
  return images.map(({ mediaType, base64 }) => `data:${mediaType};base64,${base64}`);
}

/** `Item` is what the API calls a message or an input item. */
export abstract class OpenAiExchange<Item> implements Exchange {
  readonly length = new PromptLength();
  abstract readonly effortParameter: string;
  protected abstract readonly api: string;
  protected abstract readonly parameters: Record<string, RegExp>;
  /** Replies as they came, and answers to them. Those are written for each request, since images may be refused. */
  private readonly turns: ({ reply: Item[] } | { answers: ToolAnswer[]; words: string[] })[] = [];
  private hasImages = false;

  constructor(
    protected readonly client: OpenAI,
    protected readonly conversation: Conversation,
    private readonly variablePrefix: string,
  ) {
    const { system, tools, history = [], shared, opening } = conversation;
    const described = tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]);
    this.length.add([system, described, history, shared, opening]);
  }

  protected abstract open(later: Item[], terms: RequestTerms, signal: AbortSignal): Promise<OpenedStream>;
  protected abstract reader(append: (reply: Item[]) => void): StreamReader;
  protected abstract answerItems(answers: ToolAnswer[], words: string[], showsImages: boolean): Item[];

  get optional(): Record<string, RegExp> {
    return { ...this.parameters, ...(this.hasImages && { images: /image|vision|multi-?modal/i }) };
  }

  diagnose(error: ServiceError): RetryableError {
    return diagnoseOpenAi(error, this.conversation.model, this.api, this.variablePrefix);
  }

  appendAnswers(answers: ToolAnswer[], words: string[]): void {
    this.turns.push({ answers, words });
    const images = answers.flatMap(({ result }) => result.images ?? []);
    this.hasImages ||= images.length > 0;
    this.length.add([answers.map(({ result }) => result.text), images.map(() => ({ type: 'image' })), words]);
  }

  async send(terms: RequestTerms, signal: AbortSignal, onBegin: () => void): Promise<RequestOutcome> {
    const later = this.turns.flatMap((turn) =>
      'reply' in turn ? turn.reply : this.answerItems(turn.answers, turn.words, !terms.without.has('images')),
    );
    const reader = this.reader((reply) => this.turns.push({ reply }));
    let headers: Headers | undefined;
    let hasBegun = false;
    try {
      const { data, response } = await this.open(later, terms, signal);
      headers = response.headers;
      for await (const event of data) {
        hasBegun = true;
        onBegin();
        reader.read(event);
      }
      const used = this.used(reader);
      return { used, headers, ...this.judge(reader, terms.maxTokens, used) };
    } catch (error) {
      const used = hasBegun ? this.used(reader) : NO_TOKENS;
      headers ??= Object(error).headers;
      if (error instanceof z.ZodError)
        return { used, headers, unusable: malformed(`A reply did not follow ${this.api}`) };
      return { used, headers, error: readOpenAiError(error) };
    }
  }

  /** The counts come last, and some servers give none. Estimates stand in, so that the cost cap still applies. */
  private used({ counted, characters }: StreamReader): Tokens {
    const input = promptTokens(counted) === 0 ? this.length.tokens : counted.input;
    return { ...counted, input, output: counted.output || tokensFor(characters) };
  }

  private judge(reader: StreamReader, maxTokens: number, used: Tokens): Ending {
    const finished = reader.finish(maxTokens);
    if (!('calls' in finished)) return finished;
    // A gateway may report a normal end whatever happened. A reply that used every token may have lost a later call.
    if (reader.counted.output === maxTokens) return { isCut: true };
    const calls = finished.calls.map(({ id, name, arguments: text }) => ({
      id,
      name,
      input: orElse((): unknown => JSON.parse(text || '{}'), undefined),
    }));
    if (calls.some(({ input }) => input === undefined)) return { unusable: brokenCall() };
    if (calls.some(({ name }) => name === '')) return { unusable: malformed('A tool call named no tool') };
    finished.keep();
    this.length.tokens += used.output;
    this.length.correct(used);
    return { reply: { calls, paused: false } };
  }
}
