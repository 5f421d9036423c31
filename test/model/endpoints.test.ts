import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { promptCharacterLimit } from '../../src/model/size.ts';
import { FAKE_KEY } from '../support/fake-model.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { look, submit, tool } from './conversation.ts';
import { setUp } from './support.ts';

const withOnly = (variables) => ({ env: ({ url }) => ({ ANTHROPIC_BASE_URL: url, ...variables }) });

describe('credentials', () => {
  test('with none, the message gives every way on', async () => {
    const error = await setUp([], withOnly({ ANTHROPIC_API_KEY: ' ' })).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.remedy).toMatch(/ANTHROPIC_API_KEY.*needs no key.*--provider claude-code.*--no-model/s);
  });

  test("with only OpenAI's, the message offers that provider", async () => {
    const error = await setUp([], withOnly({ OPENAI_API_KEY: 'dummy' })).catch((thrown) => thrown);
    expect(error.remedy).toContain('--provider openai.');
  });

  test.each([{ ANTHROPIC_AUTH_TOKEN: FAKE_KEY }, { ANTHROPIC_CUSTOM_HEADERS: `x-api-key: ${FAKE_KEY}` }])(
    '%j will do',
    async (variables) => {
      const { converse } = await setUp([submit()], withOnly(variables));
      expect((await converse()).fault).toBeNull();
    },
  );

  test('a profile will do', async () => {
    const folder = scratchFolder();
    writeFiles(folder, {
      'configs/default.json': JSON.stringify({ authentication: { type: 'user_oauth' } }),
      'credentials/default.json': JSON.stringify({ type: 'oauth_token', access_token: FAKE_KEY }),
    });
    chmodSync(join(folder, 'credentials/default.json'), 0o600);
    const { converse } = await setUp([submit()], withOnly({ ANTHROPIC_CONFIG_DIR: folder }));
    expect((await converse()).fault).toBeNull();
  });

  test('federation counts, and a failed exchange is about credentials', async () => {
    const federation = {
      ANTHROPIC_FEDERATION_RULE_ID: 'r',
      ANTHROPIC_ORGANIZATION_ID: 'o',
      ANTHROPIC_IDENTITY_TOKEN: 't',
    };
    const { converse } = await setUp([], withOnly(federation));
    expect((await converse()).fault).toEqual({ kind: 'credentials', message: expect.stringContaining('not accepted') });
  });

  test.each([
    [{ ANTHROPIC_PROFILE: 'absent' }, 'profile cannot be used'],
    [{ ANTHROPIC_API_KEY: 'secret\nsecret' }, 'ANTHROPIC_API_KEY holds a line break'],
    [{ ANTHROPIC_API_KEY: FAKE_KEY, ANTHROPIC_BASE_URL: 'localhost:11434' }, 'not an http or https address'],
  ])('%j is wrong usage', async (variables, words) => {
    const error = await setUp([], withOnly(variables)).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(words);
    expect(error.message).not.toContain('secret');
  });
});

test('an error that comes with the status 200 is read as that error', async () => {
  const { converse } = await setUp([{ status: 200, type: 'billing_error', message: 'Top up' }]);
  expect((await converse()).fault.message).toMatch(/cannot be billed.*Top up/);
});

test("the SDK's log goes to progress and not to the console", async () => {
  const spies = ['log', 'info', 'debug'].map((level) => vi.spyOn(console, level));
  const { converse, said } = await setUp([submit()], { env: ({ env }) => ({ ...env, ANTHROPIC_LOG: 'debug' }) });
  await converse();
  expect(said.join()).toContain('sending request');
  expect(said.join()).not.toContain(FAKE_KEY);
  expect(spies.flatMap((spy) => spy.mock.calls)).toEqual([]);
});

describe('an endpoint that supports less', () => {
  test('has each parameter that it names left out from then on', async () => {
    const script = (request) => {
      const extra = ['cache_control', 'thinking', 'output_config'].find((name) =>
        JSON.stringify(request).includes(name),
      );
      return extra ? { status: 400, message: `${extra}: Extra inputs are not permitted` } : submit();
    };
    const { converse, model } = await setUp(script, { fake: { models: { local: {} } } });
    const first = await converse({ model: 'local' });
    const second = await converse({ model: 'local' });
    expect([first, second]).toMatchObject([
      { fault: null, usage: { requests: 4, costUsd: null } },
      { fault: null, usage: { requests: 1 } },
    ]);
    expect(Object.keys(model.requests[4]).sort()).toEqual([
      'max_tokens',
      'messages',
      'model',
      'stream',
      'system',
      'tools',
    ]);
  });

  test.each([
    ["This model does not support effort level 'xhigh'. Supported levels: high, low, max, medium.", ['xhigh'], 'high'],
    ["output_config.effort: Input should be 'low' or 'medium'", ['xhigh', 'high'], 'medium'],
    ['Unsupported effort. Allowed: low, none.', ['xhigh', 'high', 'medium', 'low'], undefined],
    ['This model does not support the effort parameter.', ['xhigh'], undefined],
  ])('and says %j is asked at a lower effort from then on', async (message, refused, accepted) => {
    const effortOf = (request) => request.output_config?.effort;
    const { converse, model } = await setUp((request) =>
      refused.includes(effortOf(request)) ? { status: 400, message } : submit(),
    );
    await converse({ effort: 'xhigh' });
    expect((await converse({ effort: 'xhigh' })).fault).toBeNull();
    expect(model.requests.map(effortOf)).toEqual([...refused, accepted, accepted]);
  });

  test('is not asked for ever', async () => {
    const { converse } = await setUp(() => ({ status: 400, message: 'effort' }));
    expect(await converse()).toMatchObject({ fault: { kind: 'service' }, usage: { requests: 2 } });
  });

  test("an older model's limits are kept apart from the others'", async () => {
    const { converse, model } = await setUp([{ ...submit(), fault: 'cut' }, submit(), submit()]);
    expect((await converse({ model: 'claude-haiku-4-5' })).fault).toBeNull();
    expect(model.requests.at(-1).max_tokens).toBe(64_000);
    await converse();
    expect(model.requests.at(-1)).toMatchObject({ thinking: { type: 'adaptive' }, output_config: { effort: 'high' } });
  });
});

describe('a small context window', () => {
  const contextWindow = 8000;

  test('takes a prompt at the limit, with a reply sized to fit', async () => {
    const { converse, model } = await setUp([submit()], { contextWindow });
    const { fault, usage } = await converse({ opening: 'x'.repeat(promptCharacterLimit(contextWindow) - 300) });
    expect(fault).toBeNull();
    expect(model.requests[0].max_tokens).toBeGreaterThan(2500);
    expect(usage.inputTokens + model.requests[0].max_tokens).toBeLessThan(contextWindow);
  });

  test('is never sent more than it holds', async () => {
    const { converse, model } = await setUp([], { contextWindow });
    expect((await converse({ opening: '語'.repeat(8000) })).fault.kind).toBe('too-long');
    expect(model.requests).toEqual([]);
  });

  test('is filled by look-ups even if the server counts nothing', async () => {
    const usage = { input_tokens: 0, output_tokens: 0 };
    const { converse, model } = await setUp(() => ({ ...look(), usage }), { contextWindow });
    const { fault } = await converse({ tools: [tool('look', async () => ({ text: 'x'.repeat(9000) }))] });
    expect([fault.kind, model.requests.length]).toEqual(['too-long', 3]);
  });

  test('makes a cut reply too long', async () => {
    const { converse } = await setUp([{ ...submit(), fault: 'cut' }], { contextWindow });
    expect((await converse()).fault.kind).toBe('too-long');
  });
});
