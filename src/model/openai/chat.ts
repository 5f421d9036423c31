// Requests to Chat Completions, in the plainest form, which every compatible server takes.
import type { OpenAI } from 'openai';
import type { RequestTerms } from '../channel.ts';
import type { ToolAnswer } from '../conversation.ts';
import { wellFormed } from '../well-formed.ts';
import { type ChatMessage, ChatReader } from './chat-reader.ts';
import {
  imageUrls,
  OpenAiExchange,
  type OpenedStream,
  parametersOf,
  resultText,
  type StreamReader,
} from './exchange.ts';

const paragraphs = (texts: string[]): string => texts.filter((text) => text.trim() !== '').join('\n\n');

export class ChatExchange extends OpenAiExchange<ChatMessage> {
  readonly effortParameter = 'reasoning_effort';
  protected readonly api = 'the Chat Completions API';
  protected readonly parameters = {
    reasoning_effort: /reasoning[_. ]?(effort|value)|not support (thinking|reasoning)|thinking.* not supported/i,
    stream_options: /stream_options|include_usage/,
    // The older name is tried first, because a server that does not know the newer one may ignore it and set no limit.
    max_tokens: /use\W+max_completion_tokens/i,
  };

  protected open(
    later: ChatMessage[],
    { maxTokens, effort, without }: RequestTerms,
    signal: AbortSignal,
  ): Promise<OpenedStream> {
    const { model, system, tools, history = [], shared, opening } = this.conversation;
    const functions = tools.map((tool) => ({
      type: 'function' as const,
      function: { name: tool.name, description: tool.description, parameters: parametersOf(tool) },
    }));
    const request: OpenAI.ChatCompletionCreateParamsStreaming = {
      model,
      stream: true,
      ...(without.has('max_tokens') ? { max_completion_tokens: maxTokens } : { max_tokens: maxTokens }),
      ...(!without.has('reasoning_effort') && { reasoning_effort: effort }),
      ...(!without.has('stream_options') && { stream_options: { include_usage: true } }),
      ...(functions.length > 0 && { tools: functions }),
      messages: [
        { role: 'system', content: system },
        ...history.map(({ role, text }) => ({ role, content: text })),
        { role: 'user', content: paragraphs([shared, opening]) },
        ...later,
      ],
    };
    return this.client.chat.completions.create(wellFormed(request), { signal }).withResponse();
  }

  protected answerItems(answers: ToolAnswer[], words: string[], showsImages: boolean): ChatMessage[] {
    const results = answers.map(
      ({ call, result }): ChatMessage => ({
        role: 'tool',
        tool_call_id: call.id,
        content: resultText(result, showsImages),
      }),
    );
    // A tool's message can hold only text, so its images follow as the user's.
    const images = (showsImages ? answers : [])
      .flatMap(({ result }) => imageUrls(result))
      .map((url) => ({ type: 'image_url' as const, image_url: { url } }));
    const content =
      images.length > 0 ? [...images, ...words.map((text) => ({ type: 'text' as const, text }))] : paragraphs(words);
    return content.length > 0 ? [...results, { role: 'user', content }] : results;
  }

  protected reader(append: (reply: ChatMessage[]) => void): StreamReader {
    return new ChatReader(append);
  }
}
