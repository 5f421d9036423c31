import { Anthropic } from '@anthropic-ai/sdk';
import { describe, expect, test } from 'vitest';
import { messagesProvider } from '../../src/model/anthropic/channel.ts';
import { diagnose, readError } from '../../src/model/anthropic/errors.ts';
import { conversationWith, look, providerOptions, submit, tool } from './conversation.ts';
import { setUp } from './support.ts';

const rejected = (message) => ({ status: 400, message });
const stopped = (stopReason, more = {}) => ({ ...submit(), stopReason, ...more });

test.each([
  [{ status: 401 }, 'credentials', 'Check ANTHROPIC_API_KEY'],
  [{ status: 402 }, 'service', 'billing and limits'],
  [{ status: 403 }, 'credentials', 'may not use claude-opus-5-6'],
  [{ status: 404 }, 'service', 'Check --model'],
  [{ status: 413 }, 'too-long', 'Give it less to read'],
  [{ status: 429, errorCode: 'enforced_spend_limit_reached' }, 'service', 'spend limit'],
  [{ status: 429, errorCode: 'contract_spend_limit_reached' }, 'service', 'spend limit'],
  [{ status: 429, headers: { 'retry-after': '3600' } }, 'service', 'a wait of 3600 seconds'],
  [{ status: 429, headers: { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' } }, 'service', 'asks for a wait'],
  [{ status: 500, headers: { 'x-should-retry': 'false' } }, 'service', 'Run again later'],
  [rejected('You have reached your specified API usage limits.'), 'service', 'spend limit'],
  [rejected('This model requires 30-day data retention.'), 'retention', '--model claude-opus-5-5'],
  [rejected('prompt is too long: 1000001 tokens > 1000000 maximum'), 'too-long', '1000001 tokens'],
  [rejected('the request exceeds the available context size'), 'too-long', '--context-window'],
  [rejected('The thinking block is bound to a different conversation.'), 'service', 'bound to'],
  [rejected('Odd\n\u001b[2J'), 'service', '"Odd \\u001b[2J"'],
  [{ fault: 'stream-error', type: 'authentication_error' }, 'credentials', 'not accepted'],
  [stopped('refusal', { stopDetails: { category: 'cyber' } }), 'refusal', '"cyber"'],
  [stopped('refusal', { stopDetails: { category: 'reasoning_extraction' } }), 'refusal', 'ask for evidence'],
  [{ stopReason: 'refusal', thinking: null }, 'refusal', 'another model'],
  [stopped('model_context_window_exceeded'), 'too-long', 'was cut'],
  [stopped('stop_sequence'), 'service', 'stop sequence'],
  [stopped('server_timeout'), 'service', 'unknown reason, "server_timeout"'],
])('%j ends the conversation at once', async (reply, kind, words) => {
  const { converse, ran } = await setUp(() => reply);
  const { fault, usage } = await converse();
  expect(fault).toEqual({ kind, message: expect.stringContaining(words) });
  expect([ran, usage.requests]).toEqual([[], 1]);
});

describe.each([
  [{ status: 408 }, 'service failed', 5],
  [{ status: 409 }, 'service failed', 5],
  [{ status: 429 }, 'rate limit', 5],
  [{ status: 500 }, 'service failed', 5],
  [{ status: 529 }, 'overloaded', 5],
  [{ status: 400, headers: { 'x-should-retry': 'true', 'retry-after': '0' } }, 'rejected', 2],
  [{ ...submit(), fault: 'stream-error' }, 'overloaded', 5],
  [{ ...submit(), fault: 'drop' }, 'connection ended', 5],
  [{ ...submit(), fault: 'early-close' }, 'connection ended', 5],
  [stopped('schema_enforcement_failed'), 'did not match its schema', 3],
  [stopped('pause_turn'), 'stopped with pause_turn', 3],
  [stopped('end_turn', { fault: 'cut' }), 'not whole JSON', 3],
  [stopped('tool_use', { fault: 'cut' }), 'not whole JSON', 3],
])('%j', (reply, words, tries) => {
  test('is retried aloud, with the same request', async () => {
    const { converse, model, ran, said } = await setUp([reply, submit({ whole: true })]);
    expect((await converse()).fault).toBeNull();
    expect(ran).toEqual([['submit', { whole: true }]]);
    expect(model.bodies[1]).toBe(model.bodies[0]);
    expect(said).toEqual([expect.stringMatching(`${words}.*Trying again`)]);
  });

  test(`is given up after ${tries} tries`, async () => {
    const { converse, model, ran } = await setUp(() => reply);
    const { fault, usage } = await converse();
    expect(fault).toEqual({ kind: 'service', message: expect.stringMatching(`${words}.*Tried ${tries} times`) });
    expect([ran, usage.requests, model.requests.length]).toEqual([[], tries, tries]);
  });
});

test('a cut reply that still parses is thrown away, and asked for again with more room', async () => {
  const { converse, model, ran } = await setUp([
    { ...submit({ findings: [] }), fault: 'cut' },
    submit({ findings: [1] }),
  ]);
  expect((await converse()).fault).toBeNull();
  expect(ran).toEqual([['submit', { findings: [1] }]]);
  expect(model.requests[1].messages).toEqual(model.requests[0].messages);
});

test('a whole call that a gateway ends with end_turn is run, unless the reply used every token', async () => {
  const { converse, ran } = await setUp([
    { ...look({ n: 1 }), stopReason: 'end_turn' },
    { ...look({ n: 2 }), stopReason: 'end_turn', usage: { output_tokens: 24_000 } },
    stopped('end_turn'),
  ]);
  expect((await converse()).fault).toBeNull();
  expect(ran).toEqual([
    ['look', { n: 1 }],
    ['submit', {}],
  ]);
});

test('a reply that is always cut ends at the limit of the model', async () => {
  const { converse, model, ran } = await setUp(() => ({ ...submit(), fault: 'cut' }));
  expect((await converse()).fault).toEqual({ kind: 'too-long', message: expect.stringContaining('Lower --effort') });
  expect([ran, model.requests.map((request) => request.max_tokens)]).toEqual([[], [24_000, 72_000, 128_000]]);
});

test('a broken stream is paid for', async () => {
  const broken = { fault: 'drop', text: 'x'.repeat(3000), usage: { input_tokens: 1000 } };
  const { converse } = await setUp([broken, { status: 401 }]);
  expect((await converse()).usage).toEqual({ requests: 2, inputTokens: 1000, outputTokens: 1000, costUsd: 0.024 });
});

test('silence is tried twice', async () => {
  const { model } = await setUp(() => ({ fault: 'silence' }));
  const client = new Anthropic({
    baseURL: model.url,
    apiKey: model.env.ANTHROPIC_API_KEY,
    maxRetries: 0,
    streamIdleTimeout: 50,
  });
  const provider = messagesProvider({ client, credentialsRemedy: '' }, providerOptions());
  expect((await provider.converse(conversationWith([]))).fault.message).toMatch(/went silent.*Check the network/);
  expect(model.requests).toHaveLength(2);
});

test('an endpoint that is not listening is named', async () => {
  const { converse, model } = await setUp([]);
  await model.close();
  expect((await converse()).fault.message).toMatch(/cannot be reached.*127\.0\.0\.1.*base URL/);
});

describe.each([
  ['a silent stream', { fault: 'silence' }],
  ['a retry wait', { status: 429, headers: { 'retry-after': '119' } }],
  ['a tool', look()],
])('during %s', (_, reply) => {
  async function abortWith(reason) {
    const controller = new AbortController();
    const { signal } = controller;
    const script = () => {
      setTimeout(() => controller.abort(reason), 30);
      return reply;
    };
    const { converse } = await setUp(script, { signal });
    const waiting = () =>
      new Promise((_, reject) =>
        signal.aborted ? reject(reason) : signal.addEventListener('abort', () => reject(reason)),
      );
    return converse({ tools: [tool('look', waiting)] });
  }

  test('the time limit is a fault', async () => {
    expect(await abortWith(new DOMException('Late', 'TimeoutError'))).toMatchObject({
      fault: { kind: 'time', message: 'Late' },
      usage: { requests: 1 },
    });
  });

  test('Ctrl-C is thrown', async () => {
    const reason = new Error('Interrupted');
    await expect(abortWith(reason)).rejects.toBe(reason);
  });
});

test('nothing is sent once the time is up', async () => {
  const { converse, model } = await setUp([], { signal: AbortSignal.abort(new DOMException('', 'TimeoutError')) });
  const endings = await Promise.all([converse(), converse()]);
  expect([endings.map(({ fault }) => fault.kind), model.requests]).toEqual([['time', 'time'], []]);
});

test.each(['DEPTH_ZERO_SELF_SIGNED_CERT', 'CERT_HAS_EXPIRED', 'UNABLE_TO_VERIFY_LEAF_SIGNATURE'])(
  'a certificate refused with %s is no passing fault',
  (code) => {
    const { fault, tries } = diagnose(readError(new Error(`Connection to host:443 failed: ${code}`)), 'model', '');
    expect([fault.message, tries]).toEqual([expect.stringContaining('NODE_EXTRA_CA_CERTS'), 1]);
  },
);
