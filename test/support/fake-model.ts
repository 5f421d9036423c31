// A Messages endpoint on loopback that answers from a script and rejects what the real service rejects.
//
// A reply is { text?, thinking?, calls?: [{ name, input }], stopReason?, stopDetails?, usage?, delayMs? }.
// `usage` has the service's field names. `delayMs` holds the reply back after its stream has begun.
// The 5.6 models begin with an empty thinking block, which binds the history, unless `thinking` is null.
//
// A fault is one of these. Each but `silence` carries `retry-after-ms: 1`, unless given `headers` of its own.
//   { status: 529, type?, message?, errorCode?, headers? }    an HTTP error
//   { fault: 'stream-error', type?, message?, ...reply }      an error event after the content
//   { fault: 'drop' | 'early-close' | 'silence', ...reply }   after the content, the socket dies, ends or hangs
//   { fault: 'cut', ...reply }                                stops at max_tokens, with a tool input that still parses
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { AWS_EVENTS, SERVER_SENT_EVENTS, wholeMessage } from './fake-model-encodings.ts';
import { complaintAbout, MODELS, OTHER_MODEL, promptPieces, signatureFor, tokensOf } from './fake-model-rules.ts';

export const FAKE_KEY = 'dummy-key';

const LARGEST_BODY = 32 * 2 ** 20;
const SHORTEST_CACHED = 512;
const LOOKBACK = 20;
const QUICK_RETRY = { 'retry-after-ms': '1' };
const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

function sendError(response, { status, type = ERROR_TYPES[status] ?? 'api_error', message = type, ...rest }) {
  const details = rest.errorCode && { error_code: rest.errorCode };
  response.writeHead(status, { 'content-type': 'application/json', ...(rest.headers ?? QUICK_RETRY) });
  response.end(JSON.stringify({ type: 'error', error: { type, message, details } }));
}

/** Bedrock and Vertex name the model in the path and the version in the body. */
function routeOf(url) {
  const { pathname, searchParams } = new URL(url, 'http://fake');
  if (pathname === '/v1/messages') return { lenient: searchParams.has('beta') };
  const bedrock = /^\/model\/([^/]+)\/invoke-with-response-stream$/.exec(pathname);
  if (bedrock) return { cloud: 'bedrock', model: decodeURIComponent(bedrock[1]) };
  const vertex = /\/publishers\/anthropic\/models\/([^/]+):streamRawPredict$/.exec(pathname);
  return vertex && { cloud: 'vertex', model: decodeURIComponent(vertex[1]) };
}

function nameOnBedrock(id) {
  const older = { 'claude-opus-4-6-v1': 'claude-opus-4-6', 'claude-haiku-4-5-20251001-v1:0': 'claude-haiku-4-5' };
  const name = /anthropic\.(.*)/.exec(id)?.[1];
  return Object.values(older).includes(name) ? undefined : (older[name] ?? name);
}

function parse(body) {
  const lone = /\p{Surrogate}/u;
  const check = (key, value) => {
    if (lone.test(key) || (typeof value === 'string' && lone.test(value)))
      throw new Error('no low surrogate in string');
    return value;
  };
  return JSON.parse(body, /\\ud[89a-f]/i.test(body) ? check : undefined);
}

/** Counts the prompt as the service would. `commit` makes its breakpoints readable by later requests. */
function countPrompt(request, cache) {
  const hash = createHash('sha256').update(JSON.stringify([request.model, request.output_config, request.thinking]));
  let total = 0;
  const prefixes = promptPieces(request).map(({ text, marked }) => {
    total += tokensOf(text);
    return { key: hash.update(text).copy().digest('hex'), tokens: total, marked: marked && total >= SHORTEST_CACHED };
  });
  const reachable = prefixes.filter((_, at) => prefixes.slice(at, at + LOOKBACK).some(({ marked }) => marked));
  const read = reachable.findLast(({ key }) => cache.has(key))?.tokens ?? 0;
  const marks = prefixes.filter(({ marked }) => marked);
  const cached = marks.at(-1)?.tokens ?? 0;
  return {
    usage: { input_tokens: total - cached, cache_read_input_tokens: read, cache_creation_input_tokens: cached - read },
    commit: () => marks.map(({ key }) => cache.add(key)),
  };
}

/** Each content block as its start and its deltas. */
function contentOf(reply, request, index) {
  const blocks = [];
  const { thinking = MODELS[request.model]?.alwaysThinks ? '' : null } = reply;
  if (thinking !== null) {
    blocks.push([
      { type: 'thinking', thinking: '', signature: '' },
      { type: 'thinking_delta', thinking },
      { type: 'signature_delta', signature: signatureFor(request, request.messages, thinking) },
    ]);
  }
  if (reply.text !== undefined)
    blocks.push([
      { type: 'text', text: '' },
      { type: 'text_delta', text: reply.text },
    ]);
  for (const [place, { name, input = {} }] of (reply.calls ?? []).entries()) {
    const whole = JSON.stringify(input);
    const json = reply.fault === 'cut' && place === reply.calls.length - 1 ? whole.slice(0, -1) : whole;
    const middle = json.length >> 1;
    const halves = [json.slice(0, middle), json.slice(middle)];
    blocks.push([
      { type: 'tool_use', id: `toolu_${index}_${place}`, name, input: {} },
      ...halves.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
    ]);
  }
  return blocks;
}

async function sendReply(response, reply, request, index, prompt, encoding) {
  const send = (type, fields = {}) => response.write(encoding.encode({ type, ...fields }));
  const blocks = contentOf(reply, request, index);
  const { output_tokens, ...input } = {
    ...prompt.usage,
    output_tokens: tokensOf(JSON.stringify(blocks)),
    ...reply.usage,
  };
  // A script that states the input means all of it.
  const uncached = reply.usage?.input_tokens !== undefined && {
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
  };
  const usage = { ...input, ...uncached, ...reply.usage, output_tokens: 1 };

  response.writeHead(200, {
    'content-type': encoding.type,
    'request-id': `req_${index}`,
    ...(reply.headers ?? QUICK_RETRY),
  });
  prompt.commit();
  const message = { id: `msg_${index}`, type: 'message', role: 'assistant', model: request.model, content: [], usage };
  send('message_start', { message: { ...message, stop_reason: null, stop_sequence: null } });
  if (reply.delayMs) await sleep(reply.delayMs, undefined, { ref: false });
  for (const [place, [start, ...deltas]] of blocks.entries()) {
    send('content_block_start', { index: place, content_block: start });
    for (const delta of deltas) send('content_block_delta', { index: place, delta });
    send('content_block_stop', { index: place });
  }

  if (reply.fault === 'silence') return;
  if (reply.fault === 'drop') return response.socket?.end();
  if (reply.fault === 'stream-error') {
    send('error', { error: { type: reply.type ?? 'overloaded_error', message: reply.message ?? 'Overloaded' } });
  } else if (reply.fault !== 'early-close') {
    const natural = reply.fault === 'cut' ? 'max_tokens' : reply.calls?.length ? 'tool_use' : 'end_turn';
    const delta = {
      stop_reason: reply.stopReason ?? natural,
      stop_sequence: null,
      stop_details: reply.stopDetails ?? null,
    };
    send('message_delta', { delta, usage: { output_tokens } });
    send('message_stop');
  }
  response.end();
}

/**
 * `script` is a list of replies, taken in order, or a function (request, index) that gives each.
 * `models` names further models to serve, with any limits of theirs: { 'local-model': { window: 8000 } }.
 */
export async function startFakeModel(script = [], { models = {} } = {}) {
  const fake = { requests: [], bodies: [], headers: [], rejections: [] };
  const cache = new Set();
  const paused = new Set();
  let answered = 0;

  function refusalOf(headers, route, request, size) {
    const key = headers['x-api-key'] ?? headers.authorization?.replace(/^Bearer /, '');
    if (key !== FAKE_KEY && !key?.startsWith(`AWS4-HMAC-SHA256 Credential=${FAKE_KEY}/`))
      return [401, 'invalid API key'];
    if (!route.cloud && !/^(2023-06-01|2026-10-21)$/.test(headers['anthropic-version'])) {
      return [400, 'anthropic-version: a known version is required'];
    }
    if (size > LARGEST_BODY) return [413, 'Request exceeds the maximum allowed number of bytes.'];
    if (route.cloud === 'bedrock' && request.cache_control)
      return [400, 'cache_control: Extra inputs are not permitted'];
    const name = route.cloud === 'bedrock' ? nameOnBedrock(request.model) : request.model;
    const model = Object.hasOwn(models, name) ? { ...OTHER_MODEL, ...models[name] } : MODELS[name];
    if (!model) return [404, `model: ${request.model}`];
    const complaint = complaintAbout(request, { model, lenient: route.lenient, paused });
    return complaint && [400, complaint];
  }

  async function answer(incoming, response) {
    const reject = (status, message) => {
      fake.rejections.push(`${status} ${message}`);
      sendError(response, { status, message });
    };
    const bytes = Buffer.concat(await incoming.toArray());
    const route = incoming.method === 'POST' && routeOf(incoming.url);
    if (!route) return sendError(response, { status: 404, message: 'Not found' });
    const body = bytes.toString();
    fake.bodies.push(body);
    fake.headers.push(incoming.headers);
    let request = {};
    try {
      request = parse(body);
    } catch (error) {
      return reject(400, `The request body is not valid JSON: ${error.message}`);
    } finally {
      fake.requests.push(request);
    }
    if (route.cloud) {
      if (!request.anthropic_version) return reject(400, 'anthropic_version: Field required');
      const isOld = route.cloud === 'bedrock' && /-4-[56]\b/.test(route.model);
      if (isOld && request.anthropic_version !== 'bedrock-2023-05-31') return reject(400, 'Invalid API version');
      delete request.anthropic_version;
      Object.assign(request, { model: route.model, stream: true });
    }
    const refusal = refusalOf(incoming.headers, route, request, bytes.length);
    if (refusal) return reject(...refusal);

    const index = answered++;
    const prompt = countPrompt(request, cache);
    const reply = typeof script === 'function' ? await script(request, index) : script[index];
    if (!reply) return reject(400, `The script has no reply for request ${index + 1}.`);
    if (reply.status) return sendError(response, reply);
    if (reply.stopReason === 'pause_turn') paused.add(request.messages.length + 1);
    const encoding = route.cloud === 'bedrock' ? AWS_EVENTS : request.stream ? SERVER_SENT_EVENTS : wholeMessage();
    await sendReply(response, reply, request, index, prompt, encoding);
  }

  const server = createServer((incoming, response) =>
    answer(incoming, response).catch((error) => {
      if (incoming.complete) fake.rejections.push(`The script or the fake threw: ${error.stack}`);
      if (response.headersSent) response.destroy();
      else sendError(response, { status: 400, message: `The script or the fake threw: ${error.message}` });
    }),
  );
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    ...fake,
    url,
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: FAKE_KEY },
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
