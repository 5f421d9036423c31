// The Responses API. Nothing is stored at OpenAI, so every output item goes back as it came, encrypted reasoning included.
import type { OpenAI } from 'openai';
import * as z from 'zod';
import { digest } from '../../core/text.ts';
import type { RequestTerms } from '../channel.ts';
import type { ToolAnswer } from '../conversation.ts';
import { malformed, refused, unknownStop } from '../faults.ts';
import { NO_TOKENS } from '../prices.ts';
import { wellFormed } from '../well-formed.ts';
import {
  CacheCounts,
  imageUrls,
  OpenAiExchange,
  type OpenedStream,
  parametersOf,
  resultText,
  type StreamReader,
  TokenCount,
  tokensFrom,
} from './exchange.ts';

type InputItem = OpenAI.Responses.ResponseInputItem;

const ResponseEvent = z.looseObject({ type: z.string(), delta: z.string().catch('') });
const LAST_EVENTS = ['response.completed', 'response.incomplete', 'response.failed'];

const FinalResponse = z.object({
  status: z.string().nullish(),
  error: z.looseObject({}).nullish(),
  incomplete_details: z.object({ reason: z.string().nullish() }).nullish(),
  output: z
    .array(
      z.looseObject({
        type: z.string(),
        status: z.string().nullish(),
        content: z.array(z.looseObject({ type: z.string() })).nullish(),
      }),
    )
    .default([]),
  usage: z.object({ input_tokens: TokenCount, output_tokens: TokenCount, input_tokens_details: CacheCounts }).nullish(),
});

const FunctionCall = z.object({ call_id: z.string(), name: z.string(), arguments: z.string() });

const inputText = (text: string): OpenAI.Responses.ResponseInputText => ({ type: 'input_text', text });

export class ResponsesExchange extends OpenAiExchange<InputItem> {
  readonly effortParameter = 'reasoning';
  protected readonly api = 'the Responses API';
  protected readonly parameters = {
    // A complaint about a reasoning item in the history is not about the parameter.
    reasoning: /reasoning\.effort|parameter:? '?reasoning\b(?!\.encrypted)/i,
    include: /encrypted content is not supported|\(include\)|'include'/i,
    prompt_cache_key: /prompt_cache_key/,
    prompt_cache_breakpoint: /cache.breakpoint/i,
  };

  protected open(
    later: InputItem[],
    { maxTokens, effort, without }: RequestTerms,
    signal: AbortSignal,
  ): Promise<OpenedStream> {
    const { model, system, tools, history = [], shared, opening } = this.conversation;
    // Recent models cache only up to a breakpoint, and set their own at the end of the prompt.
    const breakpoint = !without.has('prompt_cache_breakpoint') && {
      prompt_cache_breakpoint: { mode: 'explicit' as const },
    };
    const content = [{ ...inputText(shared), ...breakpoint }, inputText(opening)].filter(
      ({ text }) => text.trim() !== '',
    );
    const request: OpenAI.Responses.ResponseCreateParamsStreaming = {
      model,
      stream: true,
      store: false,
      max_output_tokens: maxTokens,
      ...(!without.has('reasoning') && { reasoning: { effort } }),
      ...(!without.has('include') && { include: ['reasoning.encrypted_content'] }),
      ...(!without.has('prompt_cache_key') && { prompt_cache_key: digest(system, shared) }),
      instructions: system,
      // Strict mode, the default here, allows no optional field.
      tools: tools.map((tool) => ({
        type: 'function',
        name: tool.name,
        description: tool.description,
        parameters: parametersOf(tool),
        strict: false,
      })),
      input: [...history.map(({ role, text }) => ({ role, content: text })), { role: 'user', content }, ...later],
    };
    // The SDK's `responses.stream()` throws on llama.cpp's events.
    return this.client.responses.create(wellFormed(request), { signal }).withResponse();
  }

  protected answerItems(answers: ToolAnswer[], words: string[], showsImages: boolean): InputItem[] {
    const outputs = answers.map(({ call, result }): InputItem => {
      const text = resultText(result, showsImages);
      const images = (showsImages ? imageUrls(result) : []).map((url) => ({
        type: 'input_image' as const,
        image_url: url,
      }));
      const output = images.length > 0 ? [inputText(text), ...images] : text;
      return { type: 'function_call_output', call_id: call.id, output };
    });
    return words.length > 0 ? [...outputs, { role: 'user', content: words.map(inputText) }] : outputs;
  }

  protected reader(append: (reply: InputItem[]) => void): StreamReader {
    return new ResponseReader(append);
  }
}

class ResponseReader implements StreamReader {
  counted = NO_TOKENS;
  characters = 0;
  private response: z.output<typeof FinalResponse> | undefined;

  constructor(private readonly append: (reply: InputItem[]) => void) {}

  read(data: unknown): void {
    const event = ResponseEvent.parse(data);
    if (event.type === 'error') throw event;
    this.characters += event.delta.length;
    if (!LAST_EVENTS.includes(event.type)) return;
    const response = FinalResponse.parse(event.response);
    const { usage, error } = response;
    if (usage) this.counted = tokensFrom(usage.input_tokens, usage.output_tokens, usage.input_tokens_details);
    if (error || event.type === 'response.failed') throw error ?? { code: 'server_error' };
    this.response = { ...response, status: response.status ?? event.type.replace('response.', '') };
  }

  finish(): ReturnType<StreamReader['finish']> {
    if (!this.response) throw new Error('the stream ended with no response');
    const { status, incomplete_details: details, output } = this.response;
    const reason = details?.reason ?? status;
    if (reason === 'max_output_tokens') return { isCut: true };
    if (reason === 'content_filter') return { unusable: refused(reason) };
    if (reason !== 'completed') return { unusable: unknownStop(String(reason)) };
    if (output.some(({ content }) => content?.some(({ type }) => type === 'refusal')))
      return { unusable: refused(null) };
    if (output.some((item) => item.status && item.status !== 'completed')) {
      return { unusable: malformed('A part of the reply was unfinished') };
    }
    const calls = output.filter(({ type }) => type === 'function_call').map((item) => FunctionCall.parse(item));
    return {
      calls: calls.map(({ call_id: id, ...call }) => ({ id, ...call })),
      keep: () => this.append(output as InputItem[]),
    };
  }
}
