// Reads a Chat Completions stream. The SDK's own reader overwrites the fields in which other vendors stream reasoning.
import { randomUUID } from 'node:crypto';
import type { OpenAI } from 'openai';
import * as z from 'zod';
import { malformed, refused, tooLong, unknownStop } from '../faults.ts';
import { NO_TOKENS } from '../prices.ts';
import { CacheCounts, type StreamReader, TokenCount, tokensFrom, type WrittenCall } from './exchange.ts';

export type ChatMessage = OpenAI.ChatCompletionMessageParam;

const Piece = z.string().nullish();

const CallDelta = z.object({
  index: z.number().nullish(),
  id: Piece,
  function: z.object({ name: Piece, arguments: Piece }).nullish(),
  /** Gemini's signature of its thoughts. */
  extra_content: z.unknown().optional(),
});

/** OpenRouter's record of a model's reasoning. */
const ReasoningDetail = z.looseObject({ type: Piece, index: z.number().nullish(), text: Piece, summary: Piece });

const MessageDelta = z.object({
  content: Piece,
  refusal: Piece,
  reasoning: Piece,
  reasoning_content: Piece,
  reasoning_details: z.array(ReasoningDetail).nullish(),
  extra_content: z.unknown().optional(),
  tool_calls: z.array(CallDelta).nullish(),
});

const ChatChunk = z.object({
  choices: z.array(z.object({ delta: MessageDelta.nullish(), finish_reason: Piece })).nullish(),
  usage: z
    .object({
      prompt_tokens: TokenCount,
      completion_tokens: TokenCount,
      total_tokens: TokenCount,
      prompt_tokens_details: CacheCounts,
    })
    .nullish(),
});

const TEXT_FIELDS = ['content', 'refusal', 'reasoning', 'reasoning_content'] as const;
/** A reply that is cut short of this share of its limit was cut by something else, so a higher limit cannot help. */
const NEAR_LIMIT = 0.9;

export class ChatReader implements StreamReader {
  counted = NO_TOKENS;
  characters = 0;
  private finishReason: string | undefined;
  private extraContent: unknown;
  private readonly texts: Partial<Record<(typeof TEXT_FIELDS)[number], string>> = {};
  private readonly details: z.output<typeof ReasoningDetail>[] = [];
  private readonly calls: (WrittenCall & Pick<z.output<typeof CallDelta>, 'index' | 'extra_content'>)[] = [];

  constructor(private readonly append: (reply: ChatMessage[]) => void) {}

  read(event: unknown): void {
    const { choices, usage } = ChatChunk.parse(event);
    if (usage) {
      // Gemini bills its thinking as output, but counts it only in the total.
      const output = Math.max(usage.completion_tokens, usage.total_tokens - usage.prompt_tokens);
      this.counted = tokensFrom(usage.prompt_tokens, output, usage.prompt_tokens_details);
    }
    const { delta, finish_reason: reason } = choices?.[0] ?? {};
    // A gateway may add a `stop` of its own after the model's reason.
    if (reason && (!this.finishReason || reason !== 'stop')) this.finishReason = reason;
    if (!delta) return;
    for (const field of TEXT_FIELDS) {
      const piece = delta[field];
      if (typeof piece === 'string') this.texts[field] = (this.texts[field] ?? '') + piece;
      this.characters += piece?.length ?? 0;
    }
    this.extraContent = delta.extra_content ?? this.extraContent;
    for (const detail of delta.reasoning_details ?? []) this.addDetail(detail);
    for (const call of delta.tool_calls ?? []) this.addToCall(call);
  }

  /** A block of text comes in pieces, and its signature is valid only for the whole. */
  private addDetail(detail: z.output<typeof ReasoningDetail>): void {
    const last = this.details.at(-1);
    const field = detail.type === 'reasoning.text' ? 'text' : detail.type === 'reasoning.summary' ? 'summary' : null;
    if (!field || !last || last.type !== detail.type || last.index !== detail.index) {
      this.details.push(detail);
      return;
    }
    const given = Object.fromEntries(Object.entries(detail).filter(([, value]) => value));
    Object.assign(last, given, { [field]: (last[field] ?? '') + (detail[field] ?? '') });
  }

  /** Gemini gives every call the same index, or none. A new id, or a second name without an id, then starts a call. */
  private addToCall({ index, id, function: piece, extra_content }: z.output<typeof CallDelta>): void {
    let call = this.calls.findLast((earlier) => typeof index !== 'number' || earlier.index === index);
    const isAnother = id ? call?.id && call.id !== id : piece?.name && call?.name && !call.id;
    if (!call || isAnother) {
      call = { index, id: '', name: '', arguments: '' };
      this.calls.push(call);
    }
    call.id ||= id ?? '';
    call.name ||= piece?.name ?? '';
    call.arguments += piece?.arguments ?? '';
    call.extra_content ??= extra_content ?? undefined;
    this.characters += piece?.arguments?.length ?? 0;
  }

  finish(maxTokens: number): ReturnType<StreamReader['finish']> {
    const { finishReason: reason, counted, texts } = this;
    if (!reason) throw new Error('the stream ended with no finish reason');
    if (reason === 'error') throw { code: 'server_error', message: 'the reply ended in an error' };
    if (reason === 'length') {
      if (counted.output === 0 || counted.output >= maxTokens * NEAR_LIMIT) return { isCut: true };
      return { unusable: tooLong(`the server cut the reply at ${counted.output} tokens`) };
    }
    if (reason.startsWith('content_filter')) return { unusable: refused(reason) };
    if (texts.refusal) return { unusable: refused(null) };
    if (/malformed/i.test(reason) || (reason === 'tool_calls' && this.calls.length === 0)) {
      return { unusable: malformed('The server could not read a tool call') };
    }
    // Gemini and Ollama end a tool call with `stop`.
    if (reason !== 'stop' && reason !== 'tool_calls') return { unusable: unknownStop(reason) };
    for (const call of this.calls) call.id ||= `call_${randomUUID().slice(0, 8)}`;
    return { calls: this.calls, keep: () => this.append([this.message()]) };
  }

  /** Reasoning goes back in the fields that it came in. */
  private message(): ChatMessage {
    const { content, refusal: _refusal, ...reasoning } = this.texts;
    const calls = this.calls.map(({ id, name, arguments: text, extra_content }) => ({
      id,
      type: 'function' as const,
      function: { name, arguments: text || '{}' },
      extra_content,
    }));
    return {
      role: 'assistant',
      content: content || (calls.length > 0 ? null : ''),
      ...reasoning,
      ...(this.details.length > 0 && { reasoning_details: this.details }),
      ...(this.extraContent !== undefined && { extra_content: this.extraContent }),
      ...(calls.length > 0 && { tool_calls: calls }),
    };
  }
}
