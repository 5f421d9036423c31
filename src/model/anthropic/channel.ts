import type { Anthropic } from '@anthropic-ai/sdk';
import { apiProvider, type Exchange, type RequestOutcome } from '../channel.ts';
import { NO_TOKENS, promptTokens, type Tokens } from '../prices.ts';
import { tokensFor } from '../size.ts';
import type { Conversation, Provider, ProviderOptions } from '../types.ts';
import { diagnose, readError } from './errors.ts';
import { areWhole, judgeStop, tokensUsed } from './messages.ts';
import { Transcript } from './transcript.ts';

export interface Endpoint {
  client: Client;
  /** What to do about credentials that it rejects. */
  credentialsRemedy: string;
  /** Its own name for a model, where that differs. */
  modelId?(model: string): string;
  /** Further headers that it needs for a model. */
  headersFor?(model: string): Record<string, string>;
}

const OPTIONAL_PARAMETERS = {
  cache_control: /cache_control|prompt caching/i,
  output_config: /output_config|effort/i,
  // A complaint about a thinking block in the history is not about the parameter.
  thinking: /^(?!.*(block|signature)).*(thinking|adaptive)/is,
};

export function messagesProvider(endpoint: Endpoint, options: ProviderOptions): Provider {
  return apiProvider(options, (conversation) => messagesExchange(endpoint, conversation));
}

function messagesExchange(endpoint: Endpoint, conversation: Conversation): Exchange {
  const transcript = new Transcript(conversation);
  const modelId = endpoint.modelId?.(conversation.model) ?? conversation.model;
  return {
    length: transcript.length,
    optional: OPTIONAL_PARAMETERS,
    effortParameter: 'output_config',
    appendAnswers: (answers, words) => transcript.appendAnswers(answers, words),
    diagnose: (error) => diagnose(error, modelId, endpoint.credentialsRemedy),

    async send({ maxTokens, without, effort }, signal, onBegin): Promise<RequestOutcome> {
      const request = transcript.request(modelId, maxTokens, without, effort);
      const outcome = await streamOnce(endpoint, request, transcript.length.tokens, signal, onBegin);
      const { used, headers } = outcome;
      if ('error' in outcome) return { used, headers, error: readError(outcome.error) };
      const { message, callsAreWhole } = outcome;
      if (isCut(message, request)) return { used, headers, isCut: true };
      const calls = message.content.filter((block) => block.type === 'tool_use');
      const unusable = judgeStop(message, calls.length > 0, callsAreWhole);
      if (unusable) return { used, headers, unusable };
      transcript.appendReply(message.content, used);
      return { used, headers, reply: { calls, paused: message.stop_reason === 'pause_turn' } };
    },
  };
}

/** A gateway may say `end_turn` whatever happened. A reply that used every token may then have lost a later call. */
function isCut({ stop_reason, usage }: Anthropic.Message, { max_tokens }: Anthropic.MessageStreamParams): boolean {
  return stop_reason === 'max_tokens' || (stop_reason === 'end_turn' && tokensUsed(usage).output === max_tokens);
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
