// A strict stand-in for the Responses API and Chat Completions, on loopback.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished } from 'vitest';

export const OPENAI_KEY = 'dummy-0penai-key-4711';

const declarations = (path) =>
  readFileSync(new URL(`../../node_modules/openai/resources/${path}.d.ts`, import.meta.url), 'utf8');
const RESPONSES = declarations('responses/responses');
const CHAT = declarations('chat/completions/completions');

function demand(isTrue, message) {
  if (!isTrue) throw new Error(message);
}

/** Checks an object's fields against the SDK's own declaration of an interface. */
function conform(source, name, value) {
  const [, indent, body] = new RegExp(String.raw`^( *)(?:export )?interface ${name} \{\n(.*?)^\1\}`, 'ms').exec(source);
  const fields = [...body.matchAll(new RegExp(String.raw`^${indent}    (\w+)(\??):`, 'gm'))];
  for (const key of Object.keys(value))
    demand(
      fields.some(([, field]) => field === key),
      `Unknown parameter: '${key}'.`,
    );
  for (const [, field, optional] of fields)
    demand(optional || field in value, `Missing required parameter: '${field}'.`);
}

function checkTool({ name, parameters }) {
  demand(/^[\w-]{1,64}$/.test(name), 'Invalid tool name.');
  demand(parameters.type === 'object' && parameters.properties, 'Invalid schema: object schema missing properties.');
}

function checkResponses(body, issued) {
  conform(RESPONSES, 'ResponseCreateParamsBase', body);
  demand(body.max_output_tokens >= 16 && (body.prompt_cache_key ?? '').length <= 64, 'A value is out of range.');
  for (const tool of body.tools) {
    conform(RESPONSES, 'FunctionTool', tool);
    checkTool(tool);
    demand(tool.strict === false, "Invalid schema: 'additionalProperties' is required to be false.");
  }
  for (const [at, item] of body.input.entries()) {
    if (item.type === 'function_call_output') {
      conform(RESPONSES, 'FunctionCallOutput', item);
      demand(
        body.input.slice(0, at).some(({ call_id }) => call_id === item.call_id),
        'No tool call found for an output.',
      );
    } else if (item.id) {
      const reply = issued.find((items) => items.some(({ id }) => id === item.id));
      const isWhole = reply?.every((own) => body.input.some((sent) => isDeepStrictEqual(own, sent)));
      demand(isWhole, `Item '${item.id}' was changed, or provided without its required item.`);
      demand(item.type !== 'reasoning' || item.encrypted_content, 'Items are not persisted when store is false.');
      const isAnswered = body.input.slice(at + 1).some(({ call_id }) => call_id === item.call_id);
      demand(item.type !== 'function_call' || isAnswered, 'No tool output found for function call.');
    } else conform(RESPONSES, 'EasyInputMessage', item);
    for (const part of item.id ? [] : [item.content ?? item.output].flat().filter((piece) => piece.type))
      conform(
        RESPONSES,
        { input_text: 'ResponseInputTextContent', input_image: 'ResponseInputImageContent' }[part.type],
        part,
      );
  }
}

function checkChat(body, issued) {
  conform(CHAT, 'ChatCompletionCreateParamsBase', body);
  for (const tool of body.tools ?? []) checkTool(tool.function);
  let waiting = [];
  for (const message of body.messages) {
    if (message.role === 'tool') {
      conform(CHAT, 'ChatCompletionToolMessageParam', message);
      demand(typeof message.content === 'string', "A tool's message holds only text.");
      demand(waiting.shift() === message.tool_call_id, "A tool's message must answer a preceding call.");
      continue;
    }
    demand(waiting.length === 0, 'Each tool call must be followed by its answer.');
    waiting = message.tool_calls?.map(({ id }) => id) ?? [];
    demand(
      waiting.length === 0 || issued.some((own) => isDeepStrictEqual(own, message)),
      'A signature is missing or invalid.',
    );
  }
  demand(waiting.length === 0, 'Each tool call must be followed by its answer.');
}

const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];
const argumentsOf = ({ input = {}, written = JSON.stringify(input) }) => written;

function responsesEvents(reply, body, n, issued) {
  const { calls = [], text, refusal, stop, tokens = { input: 1000, output: 100 } } = reply;
  const encrypted = body.include?.includes('reasoning.encrypted_content') && { encrypted_content: `sealed-${n}` };
  const content = refusal ? [{ type: 'refusal', refusal }] : [{ type: 'output_text', text, annotations: [] }];
  const output = [
    ...(body.reasoning ? [{ type: 'reasoning', id: `rs_${n}`, summary: [], ...encrypted }] : []),
    ...(text || refusal
      ? [{ type: 'message', id: `msg_${n}`, role: 'assistant', status: 'completed', phase: 'commentary', content }]
      : []),
    ...calls.map((call, at) => ({
      type: 'function_call',
      id: `fc_${n}_${at}`,
      call_id: `call_${n}_${at}`,
      name: call.name,
      arguments: argumentsOf(call),
      status: 'completed',
    })),
  ];
  issued.push(output);
  const status = stop ? 'incomplete' : 'completed';
  const usage = tokens && {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    input_tokens_details: { cached_tokens: tokens.cached ?? 0, cache_write_tokens: tokens.written ?? 0 },
  };
  const details = stop ? { reason: stop === 'length' ? 'max_output_tokens' : stop } : null;
  return {
    start: [
      { type: 'response.created', response: { status: 'in_progress', output: [] } },
      ...calls
        .flatMap((call) => halves(argumentsOf(call)))
        .map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
      ...output.map((item) => ({ type: 'response.output_item.done', item })),
    ],
    end: [
      { type: `response.${status}`, response: { status, error: null, incomplete_details: details, output, usage } },
    ],
    failure: (error) => ({ type: 'response.failed', response: { status: 'failed', error, output: [] } }),
  };
}

/** Has the reasoning fields of DeepSeek and llama.cpp, OpenRouter, and Gemini, all at once. */
function chatEvents(reply, body, n, issued) {
  const {
    calls = [],
    text,
    refusal,
    stop = calls.length > 0 ? 'tool_calls' : 'stop',
    tokens = { input: 1000, output: 100 },
  } = reply;
  const thought = `Thought ${n}.`;
  const detail = { type: 'reasoning.text', index: 0 };
  const sealed = { type: 'reasoning.encrypted', index: 0, data: `sealed-${n}` };
  const toolCalls = calls.map((call, at) => ({
    id: `call_${n}_${at}`,
    type: 'function',
    function: { name: call.name, arguments: argumentsOf(call) },
    ...(at === 0 && { extra_content: { google: { thought_signature: `signed-${n}` } } }),
  }));
  const details = [{ ...detail, text: thought, signature: 'signed' }, sealed];
  issued.push({
    role: 'assistant',
    content: text ?? null,
    reasoning_content: thought,
    reasoning_details: details,
    tool_calls: toolCalls,
  });
  const deltas = [
    { role: 'assistant', content: null },
    ...halves(thought).map((piece) => ({ reasoning_content: piece, reasoning_details: [{ ...detail, text: piece }] })),
    { reasoning_details: [{ ...detail, signature: 'signed' }, sealed] },
    { content: text, refusal },
    ...toolCalls.flatMap((call, index) => [
      { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: '' } }] },
      ...halves(call.function.arguments).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const usage = tokens && {
    prompt_tokens: tokens.input,
    completion_tokens: tokens.output,
    total_tokens: tokens.input + tokens.output,
    prompt_tokens_details: { cached_tokens: tokens.cached, cache_write_tokens: tokens.written },
  };
  return {
    start: deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    end: [
      { choices: [{ index: 0, delta: {}, finish_reason: stop }] },
      ...(body.stream_options?.include_usage ? [{ choices: [], usage }] : []),
    ],
    failure: (error) => ({ error }),
  };
}

const ROUTES = { '/v1/responses': [checkResponses, responsesEvents], '/v1/chat/completions': [checkChat, chatEvents] };

/**
 * `script` is a list of replies, of which the last repeats, or a function of the request. A reply has `calls`, `text`,
 * `refusal`, `stop` and `tokens`; or `status` with `error` or `body`; or `breaks`: 'end', 'reset', 'hang' or an error.
 * The test fails if a request breaks the API's rules.
 */
export async function fakeOpenAi(script, key = OPENAI_KEY) {
  const [requests, rejections, issued] = [[], [], []];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    const n = requests.push({ ...body, headers: request.headers, url: request.url }) - 1;
    const refuse = (status, content, headers) =>
      response
        .writeHead(status, {
          'content-type': 'application/json',
          'x-request-id': `req_${n}`,
          'retry-after-ms': '1',
          ...headers,
        })
        .end(JSON.stringify(content));
    if (!ROUTES[request.url]) return refuse(404, { error: { message: 'Invalid URL' } });
    if (request.headers.authorization !== `Bearer ${key}`) {
      return refuse(401, {
        error: { message: `Incorrect API key provided: ${request.headers.authorization}`, code: 'invalid_api_key' },
      });
    }
    const [check, eventsOf] = ROUTES[request.url];
    try {
      demand(body.stream === true && !/\\ud[89a-f]/.test(JSON.stringify(body)), 'The body is not valid.');
      check(body, issued);
    } catch ({ message }) {
      rejections.push(message);
      return refuse(400, { error: { message } });
    }
    const reply = Array.isArray(script) ? script[Math.min(n, script.length - 1)] : script(body, n);
    if (reply.status) return refuse(reply.status, reply.body ?? { error: reply.error }, reply.headers);
    const { start, end, failure } = eventsOf(reply, body, n, issued);
    const {
      breaks,
      events = [...start, ...(breaks ? [] : end), ...(typeof breaks === 'object' ? [failure(breaks)] : [])],
    } = reply;
    response.writeHead(200, { 'content-type': 'text/event-stream', 'retry-after-ms': '1' });
    const text = events
      .map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
      .join('');
    if (breaks === 'reset') response.write(text, () => response.socket.end());
    else if (breaks === 'hang') response.write(text);
    else response.end(`${text}${body.messages ? 'data: [DONE]\n\n' : ''}`);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
    expect(rejections).toEqual([]);
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, requests, env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: key } };
}

/** Lets a reply that is written for the Messages API read either of OpenAI's requests. */
export const reviewing = (reply) => (body) =>
  reply({ messages: (body.input ?? body.messages).filter(({ role }) => role === 'user') });
