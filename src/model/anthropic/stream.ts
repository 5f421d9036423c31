import type { Anthropic } from '@anthropic-ai/sdk';
import { NO_TOKENS, promptTokens, type Tokens } from '../prices.ts';
import { tokensFor } from '../size.ts';
import { tokensUsed } from './messages.ts';

/** What the Claude API, Bedrock and Vertex clients have in common. */
export interface Client {
  messages: Pick<Anthropic['messages'], 'stream'>;
}

export type StreamOutcome = { used: Tokens; headers: Headers | undefined } & (
  | { message: Anthropic.Message; callsAreWhole: boolean }
  | { error: unknown }
);

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/**
 * Makes one request. It never throws, so that a failed request's tokens are counted too. If the server reports no
 * tokens, estimates are used, so that the cost cap still applies.
 */
export async function streamOnce(
  client: Client,
  request: Anthropic.MessageStreamParams,
  estimatedPrompt: number,
  signal: AbortSignal,
  onBegin: () => void,
): Promise<StreamOutcome> {
  // The SDK completes a truncated tool input into a plausible object, so the raw text is kept to be checked.
  const inputs = new Map<number, string>();
  let used = NO_TOKENS;
  let characters = 0;
  const stream = client.messages.stream(request, { signal }).on('streamEvent', (event, snapshot) => {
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
    const callsAreWhole = [...inputs.values()].every((input) => input === '' || isJson(input));
    const output = used.output || tokensFor(characters);
    return { message, callsAreWhole, used: { ...used, output }, headers: stream.response?.headers };
  } catch (error) {
    const headers: Headers | undefined = stream.response?.headers ?? Object(error).headers;
    // The count of output tokens comes last, so for a broken stream it is estimated from the text received.
    const output = Math.max(used.output, tokensFor(characters));
    return { error, used: { ...used, output }, headers };
  }
}
