import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openProvider } from '../../src/model/models.ts';
import { ChatReader } from '../../src/model/openai/chat-reader.ts';
import { priceOf } from '../../src/model/prices.ts';
import { waitIn } from '../../src/model/rejections.ts';
import { fakeOpenAi } from '../support/fake-openai.ts';
import { conversationWith, look, providerOptions, submit } from './conversation.ts';
import { setEnvironment } from './support.ts';

async function converse(provider, script, { env, fields, result, ...changes } = {}) {
  const server = await fakeOpenAi(script);
  const options = providerOptions({ provider, env: { ...server.env, ...env }, ...changes });
  const ran = [];
  const conversation = conversationWith(ran, { model: 'gpt-6.1-sol', ...fields }, result);
  return { ...(await (await openProvider(options)).converse(conversation)), ...server, ran, said: options.said };
}

const rejection = (status, message, more = {}) => ({ status, error: { message, ...more } });
const limitOf = (request) => request.max_output_tokens ?? request.max_tokens;
const effortOf = (request) => request.reasoning?.effort ?? request.reasoning_effort;
const NO_WAIT_HEADER = { 'retry-after-ms': '' };
const SCREENSHOT = { text: 'The page.', images: [{ mediaType: 'image/png', base64: 'AAAA' }] };
const BAD = submit({ from: 'a bad reply' });

describe.each(['openai', 'openai-compatible'])('%s', (provider) => {
  const run = (script, options) => converse(provider, script, options);

  test('a conversation sends back reasoning, results and reminders', async () => {
    const both = { text: 'Looking.', calls: [...look({ a: 1 }).calls, { name: 'nothing', written: '{}' }] };
    const history = [
      { role: 'user', text: 'Write it.' },
      { role: 'assistant', text: 'Written.' },
    ];
    const fields = { history, opening: 'Half \ud83d', onNoCall: () => 'Submit now.' };
    const { fault, ran, requests } = await run([both, { text: 'Hm.' }, submit({ b: 'é' })], { fields });
    expect(fault).toBeNull();
    expect(ran).toEqual([
      ['look', { a: 1 }],
      ['submit', { b: 'é' }],
    ]);
    expect(JSON.stringify(requests[2])).toMatch(
      /The system prompt.*Write it.*Written.*The criteria.*Half \ufffd.*sealed-0.*Seen.*The call failed.*no tool nothing.*sealed-1.*Submit now/,
    );
    expect(requests[0]).toMatchObject(
      provider === 'openai' ? { url: '/v1/responses', store: false } : { url: '/v1/chat/completions' },
    );
    expect(effortOf(requests[0])).toBe('high');
  });

  test('cached tokens are part of the prompt, and have their own prices', async () => {
    const { usage } = await run([{ ...submit(), tokens: { input: 10_000, cached: 6000, written: 1000, output: 500 } }]);
    expect(usage).toMatchObject({ requests: 1, inputTokens: 10_000, outputTokens: 500 });
    expect(usage.costUsd).toBeCloseTo((3000 * 2 + 6000 * 0.1 + 1000 * 2.5 + 500 * 10) / 1e6, 9);
  });

  test('a server that counts nothing is still capped', async () => {
    const script = [{ ...look({ text: 'x'.repeat(3000) }), tokens: null }];
    const { fault, usage } = await run(script, { maxCostUsd: 0.05, fields: { maxTurns: 20 } });
    expect(fault.kind).toBe('budget');
    expect(usage.costUsd).toBeGreaterThan(0.03);
  });

  test.each([
    ['cut', { ...BAD, stop: 'length', tokens: { input: 10, output: 24_000 } }, 72_000],
    ['cut, and reported as whole', { ...BAD, tokens: { input: 10, output: 24_000 } }, 72_000],
    ['not whole JSON', { calls: [...BAD.calls, { name: 'look', written: '{"a":' }] }, 24_000],
    ['a call with no name', { calls: [...BAD.calls, { name: '' }] }, 24_000],
    ['ended early', { ...BAD, breaks: 'end' }, 24_000],
    ['disconnected', { ...BAD, breaks: 'reset' }, 24_000],
    ['failed midway', { ...BAD, breaks: { code: 'server_error', message: 'Oops' } }, 24_000],
    ['of another API', { events: [{ choices: 'none' }] }, 24_000],
  ])('a reply that is %s is charged, never used, and asked for again', async (_, bad, limit) => {
    const { fault, ran, requests, usage } = await run([bad, { ...submit(), tokens: { input: 1, output: 1 } }]);
    expect([fault, ran]).toEqual([null, [['submit', {}]]]);
    expect(requests.map(limitOf)).toEqual([24_000, limit]);
    expect(JSON.stringify(requests[1])).not.toContain('a bad reply');
    expect(usage.inputTokens).toBeGreaterThan(1);
  });

  test.each([
    [{ ...BAD, stop: 'content_filter' }, 'refusal', /content_filter/, 1],
    [{ ...BAD, refusal: 'No.' }, 'refusal', /declined/, 1],
    [{ ...BAD, stop: 'novel' }, 'service', /unknown reason, "novel"/, 1],
    [{ ...BAD, stop: 'length', tokens: null }, 'too-long', /limit of 128000/, 3],
    [{ ...BAD, breaks: { code: 'context_length_exceeded', message: 'Too much' } }, 'too-long', /Too much/, 1],
    [rejection(400, 'Flagged', { code: 'invalid_prompt' }), 'refusal', /Flagged/, 1],
    [rejection(401, 'Bad key'), 'credentials', /401 "Bad key", request "req_0".*OPENAI_API_KEY/, 1],
    [
      { status: 400, body: [{ error: { code: 400, message: 'API key not valid.' } }] },
      'credentials',
      /400 "API key/,
      1,
    ],
    [rejection(404, 'No such model'), 'service', /know the model gpt-6.1-sol.*includes the version/, 1],
    [rejection(429, 'Over quota', { code: 'insufficient_quota' }), 'service', /billing/, 1],
    [rejection(429, 'Request too large for tokens per min'), 'too-long', /429/, 1],
    [rejection(429, 'Slow down'), 'service', /rate limit.*Tried 5 times/, 5],
    [{ ...rejection(429, 'Later'), headers: { 'retry-after-ms': '600000' } }, 'service', /600 seconds/, 1],
    [{ ...rejection(429, 'Please try again in 2m6.5s.'), headers: NO_WAIT_HEADER }, 'service', /of 127 seconds/, 1],
    [
      {
        status: 429,
        body: [{ error: { message: 'Quota', details: [{}, { retryDelay: '135s' }] } }],
        headers: NO_WAIT_HEADER,
      },
      'service',
      /of 135 seconds/,
      1,
    ],
    [{ status: 200, body: { error: 'Unexpected endpoint' } }, 'service', /Unexpected endpoint.*such as \/v1/, 1],
    [{ status: 200, body: { error: { code: 402, message: 'Top up' } } }, 'service', /billed.*Top up/, 1],
    [{ status: 400, body: { message: "This model's maximum context length is 8192" } }, 'too-long', /8192/, 1],
    [rejection(500, 'tools param requires --jinja flag'), 'service', /rejected the request.*--jinja/, 1],
    [{ status: 503, body: { error: 'Loading' } }, 'service', /service failed.*Loading/, 5],
    [{ status: 307, headers: { location: '/elsewhere' } }, 'service', /redirects to http:.*elsewhere/, 1],
  ])('%j ends in a fault', async (reply, kind, words, tries) => {
    const { fault, ran, requests } = await run([reply]);
    expect(fault).toMatchObject({ kind, message: expect.stringMatching(words) });
    expect([ran, requests.length]).toEqual([[], tries]);
  });

  test("a request is adapted to a model's effort levels and reply limit", async () => {
    const [param, limit] =
      provider === 'openai' ? ['reasoning.effort', 'max_output_tokens'] : ['reasoning_effort', 'max_tokens'];
    const script = [
      rejection(400, "Unsupported value: 'xhigh' is not supported with this model.", { param }),
      rejection(400, `Unsupported parameter: '${param}' is not supported with this model.`, { param }),
      rejection(400, `${limit} is too large: 64000. This model supports at most 16384 completion tokens`),
      submit(),
    ];
    const { fault, requests } = await run(script, { fields: { effort: 'xhigh' } });
    expect(fault).toBeNull();
    expect(requests.map(effortOf)).toEqual(['xhigh', 'high', undefined, undefined]);
    expect(limitOf(requests[3])).toBe(16_384);
  });

  test('a screenshot is sent, and a model that cannot see is told that there was one', async () => {
    const script = [look(), rejection(500, 'image input is not supported'), submit()];
    const { fault, requests } = await run(script, { result: SCREENSHOT });
    const [, seeing, blind] = requests.map((request) => JSON.stringify(request));
    expect(fault).toBeNull();
    expect(seeing).toContain('data:image/png;base64,AAAA');
    expect(blind).not.toContain('AAAA');
    expect(blind).toContain('cannot show you');
  });

  test('the time limit ends a stream that hangs', async () => {
    const controller = new AbortController();
    const script = () => {
      setTimeout(() => controller.abort(new DOMException('Time is up.', 'TimeoutError')), 50);
      return { ...BAD, breaks: 'hang' };
    };
    const { fault, ran } = await run(script, { signal: controller.signal });
    expect([fault.kind, ran]).toEqual(['time', []]);
  });

  test("only the caller's variables are read", async () => {
    setEnvironment({ OPENAI_ORG_ID: 'theirs', OPENAI_PROJECT_ID: 'theirs', OPENAI_CUSTOM_HEADERS: 'x-other: theirs' });
    const { requests } = await run([submit()], {
      env: { OPENAI_PROJECT_ID: 'mine', OPENAI_CUSTOM_HEADERS: 'x-own: mine' },
    });
    expect(requests[0].headers).toMatchObject({ 'openai-project': 'mine', 'x-own': 'mine' });
    expect(Object.values(requests[0].headers)).not.toContain('theirs');
  });

  test.each([
    [{ OPENAI_API_KEY: ' ' }, 'no-credentials', /No credentials/],
    [{ OPENAI_API_KEY: 'two\nlines' }, 'provider-unusable', /line break/],
    [{ OPENAI_BASE_URL: '127.0.0.1:1' }, 'provider-unusable', /not an http/],
    [{ OPENAI_BASE_URL: 'http://me:word@127.0.0.1:1' }, 'provider-unusable', /user name/],
  ])('%j is refused before any request', async (env, code, words) => {
    await expect(run([], { env })).rejects.toMatchObject({ code, message: expect.stringMatching(words) });
  });
});

test('openai-compatible has no default address', async () => {
  const opening = openProvider(providerOptions({ provider: 'openai-compatible', env: {} }));
  await expect(opening).rejects.toThrow(/needs the server's address/);
});

test.each([
  ['openai', rejection(400, 'Encrypted content is not supported with this model.', { param: 'include' }), '"include"'],
  [
    'openai',
    rejection(400, 'Not on this model.', { param: 'input[0].content[0].prompt_cache_breakpoint' }),
    '_breakpoint"',
  ],
  [
    'openai-compatible',
    rejection(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    '"max_tokens"',
  ],
  ['openai-compatible', rejection(400, '"small" does not support thinking'), '"reasoning_effort"'],
  ['openai-compatible', { status: 422, body: { detail: [{ loc: ['body', 'stream_options'] }] } }, '"stream_options"'],
])('%s leaves out what %j names', async (provider, reply, field) => {
  const { fault, requests } = await converse(provider, [reply, submit()]);
  expect(fault).toBeNull();
  expect(requests.map((request) => JSON.stringify(request).includes(field))).toEqual([true, false]);
  expect(limitOf(requests[1]) ?? requests[1].max_completion_tokens).toBe(24_000);
});

describe('a server that refuses a prompt and a reply limit that are together over its window', () => {
  const WINDOW = 16_384;
  const WORDINGS = {
    vLLM: (prompt, limit) =>
      `'max_tokens' or 'max_completion_tokens' is too large: ${limit}. This model's maximum context length is ${WINDOW} tokens and your request has ${prompt} input tokens (${limit} > ${WINDOW} - ${prompt}).`,
    'older vLLM': (prompt, limit) =>
      `This model's maximum context length is ${WINDOW} tokens. However, you requested ${prompt + limit} tokens (${prompt} in the messages, ${limit} in the completion).`,
    'newer vLLM': (_, limit) =>
      limit > WINDOW
        ? `max_tokens=${limit} cannot be greater than max_model_len=max_total_tokens=${WINDOW}. Please request fewer output tokens.`
        : `This model's maximum context length is ${WINDOW} tokens. However, you requested ${limit} output tokens and your prompt contains at least ${WINDOW + 1 - limit} input tokens, for a total of at least ${WINDOW + 1} tokens.`,
    SGLang: (prompt, limit) =>
      `Requested token count exceeds the model's maximum context length of ${WINDOW} tokens. You requested a total of ${prompt + limit} tokens: ${prompt} tokens from the input messages and ${limit} tokens for the completion.`,
    OpenRouter: (prompt, limit) =>
      `This endpoint's maximum context length is ${WINDOW} tokens. However, you requested about ${prompt + limit} tokens (${prompt - 9} of text input, 9 of tool input, ${limit} in the output).`,
    TGI: (prompt, limit) =>
      `\`inputs\` tokens + \`max_new_tokens\` must be <= ${WINDOW}. Given: ${prompt} \`inputs\` tokens and ${limit} \`max_new_tokens\``,
    'the Messages API': (prompt, limit) =>
      `input length and \`max_tokens\` exceed context limit: ${prompt} + ${limit} > ${WINDOW}, decrease input length or \`max_tokens\` and try again`,
  };
  const server = (words, prompt) => (body) =>
    prompt + body.max_tokens > WINDOW
      ? rejection(400, words(prompt, body.max_tokens))
      : { ...(body.messages.length === 2 ? look() : submit()), tokens: { input: prompt, output: 10 } };

  test.each(Object.entries(WORDINGS))(
    'in the words of %s is asked for less, while there is room',
    async (name, words) => {
      const { fault, requests } = await converse('openai-compatible', server(words, 5000));
      expect([fault, requests.length]).toEqual([null, name === 'newer vLLM' ? 4 : 3]);
      expect(limitOf(requests.at(-1))).toBeGreaterThan(10_000);

      const full = await converse('openai-compatible', server(words, WINDOW));
      expect(full.fault).toMatchObject({ kind: 'too-long', message: expect.stringContaining(String(WINDOW)) });
      expect(full.requests.length).toBe(name === 'newer vLLM' ? 6 : 1);
    },
  );

  test('is left a margin for a low estimate, where the window is known', async () => {
    const options = { contextWindow: WINDOW, fields: { opening: 'x'.repeat(15_000) } };
    const { fault, requests } = await converse('openai-compatible', server(WORDINGS.vLLM, 5400), options);
    expect([fault, requests.length]).toEqual([null, 2]);
  });
});

test.each([
  ['Please retry in 34.921293368s.', 34_921.293368],
  ['Please try again in 950ms. Visit', 950],
  ['Please retry in 16h14m21.5s', 58_461_500],
  ['Please retry after 20 seconds.', 20_000],
  ['Try again in 2 minutes', 120_000],
  ['Try again in 2 months', 0],
  ['Please try again later.', 0],
])('%j asks for a wait of %d ms', (text, wait) => {
  expect(waitIn(text)).toBeCloseTo(wait);
});

test('a wait is read whatever its parts', () => {
  const property = fc.property(fc.nat(99), fc.nat(59), fc.nat(59_999), (hours, minutes, ms) => {
    const written = `${hours ? `${hours}h` : ''}${minutes ? `${minutes}m` : ''}${ms / 1000}s`;
    expect(waitIn(`Limit 30000. Please try again in ${written}. See 5m`)).toBeCloseTo(
      (hours * 60 + minutes) * 60_000 + ms,
    );
  });
  fc.assert(property, { seed: 1 });
});

test('a reply that a full window cut is not asked for again', async () => {
  const { fault, requests } = await converse('openai-compatible', [{ ...BAD, stop: 'length' }]);
  expect([fault.kind, requests.length]).toEqual(['too-long', 1]);
});

test("Gemini's whole calls, with no index or id, are kept apart, and its thinking is charged", async () => {
  const calls = [...look({ a: 1 }).calls, ...submit({ b: 2 }).calls].map(({ name, input }) => ({
    id: '',
    function: { name, arguments: JSON.stringify(input) },
  }));
  const counts = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 500 };
  const events = [{ choices: [{ delta: { tool_calls: calls }, finish_reason: 'stop' }], usage: counts }];
  const { ran, usage } = await converse('openai-compatible', [{ events }]);
  expect(ran).toEqual([
    ['look', { a: 1 }],
    ['submit', { b: 2 }],
  ]);
  expect(usage.outputTokens).toBe(400);
});

test('calls are put together however their pieces are cut, numbered and interleaved', () => {
  const pieces = fc.array(fc.array(fc.string(), { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 });
  const property = fc.property(
    pieces,
    fc.constantFrom('own', 'zero', 'none'),
    fc.boolean(),
    (calls, numbering, repeatsId) => {
      const deltas = calls.flatMap((texts, n) =>
        texts.map((text, at) => ({
          at,
          index: { own: n, zero: 0 }[numbering],
          id: at === 0 || repeatsId ? `id${n}` : null,
          function: { name: at === 0 ? `tool${n}` : null, arguments: text },
        })),
      );
      if (numbering === 'own') deltas.sort((one, other) => one.at - other.at);
      const reader = new ChatReader(() => {});
      for (const delta of deltas) reader.read({ choices: [{ delta: { tool_calls: [delta] } }] });
      reader.read({ choices: [{ finish_reason: 'tool_calls' }] });
      expect(reader.finish(100).calls).toMatchObject(
        calls.map((texts, n) => ({ id: `id${n}`, name: `tool${n}`, arguments: texts.join('') })),
      );
    },
  );
  fc.assert(property, { seed: 1 });
});

test('dated and routed names have their price, and a long prompt costs more', () => {
  expect(priceOf('openai/gpt-5-2025-08-07', 300_000, {})).toEqual({ input: 1.25, output: 10 });
  expect(priceOf('gpt-6.1-sol', 300_000, {})).toEqual({ input: 4, output: 15, cacheRead: 0.2 });
  expect(priceOf('gpt-6.1-sol', 300_000, { 'gpt-6.1-sol': { input: 1, output: 1 } })).toEqual({ input: 1, output: 1 });
});
