import { describe, expect, test } from 'vitest';
import { bedrockHeaders, bedrockId } from '../../src/model/anthropic/bedrock-models.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { look, submit } from './conversation.ts';
import { isolatedRunner } from './isolated.ts';

test.each([
  ['claude-opus-4-7', 'global.anthropic.claude-opus-4-7', false],
  ['claude-opus-4-6', 'global.anthropic.claude-opus-4-6-v1', true],
  ['claude-sonnet-4-6', 'global.anthropic.claude-sonnet-4-6', true],
  ['claude-haiku-4-5-20251001', 'global.anthropic.claude-haiku-4-5-20251001-v1:0', true],
  ['eu.anthropic.claude-opus-4-6-v1', 'eu.anthropic.claude-opus-4-6-v1', true],
])('on Bedrock %s is %s', (name, id, isOld) => {
  expect([bedrockId(name), 'anthropic-version' in bedrockHeaders(id)]).toEqual([id, isOld]);
});

describe.skipIf(!hasBubblewrap())('the cloud providers', () => {
  const run = isolatedRunner();
  const env = {
    AWS_EC2_METADATA_DISABLED: 'true',
    METADATA_SERVER_DETECTION: 'none',
    CLOUD_ML_REGION: 'global',
    ANTHROPIC_VERTEX_PROJECT_ID: 'dummy',
    ANTHROPIC_LOG: 'debug',
  };
  const throttled = { fault: 'stream-error', type: 'throttlingException', message: 'Slow down.' };

  test.each([
    ['bedrock', 'aws-token', 'global.anthropic.claude-opus-5-6', throttled],
    ['bedrock', 'aws-keys', 'global.anthropic.claude-opus-5-6', { status: 429 }],
    ['vertex', 'google', 'claude-opus-5-6', { status: 429 }],
  ])('%s with %s holds a conversation through a passing fault', async (provider, login, model, fault) => {
    const usage = { input_tokens: 1000, output_tokens: 100 };
    const script = [
      { ...fault, usage: { input_tokens: 1 } },
      { ...look(), usage },
      { ...submit(), usage },
    ];
    const result = await run({ script, options: { provider }, login }, { env });
    expect(result).toMatchObject({
      fault: null,
      rejections: [],
      ran: [
        ['look', {}],
        ['submit', {}],
      ],
    });
    expect(result.requests.map((request) => request.model)).toEqual([model, model, model]);
    expect(result.usage.costUsd).toBeCloseTo(0.012, 4);
    expect(result.said.join('\n')).toContain('The rate limit was reached');
  });

  test.each([
    ['bedrock', 'aws-token', 'AWS_BEARER_TOKEN_BEDROCK'],
    ['vertex', 'google', 'GOOGLE_APPLICATION_CREDENTIALS'],
  ])('%s names its own credentials when they are refused', async (provider, login, variable) => {
    const { fault } = await run({ script: [{ status: 403 }], options: { provider }, login }, { env });
    expect(fault).toEqual({ kind: 'credentials', message: expect.stringContaining(variable) });
  });

  test.each([
    ['bedrock', 'aws-token', []],
    ['bedrock', 'aws-profile', []],
    ['bedrock', 'aws-role', ['POST http']],
    ['vertex', 'google', ['POST http']],
  ])('%s with %s sends every request through the proxy', async (provider, login, forCredentials) => {
    const scenario = { script: [look(), submit()], options: { provider }, login, proxied: true };
    const { fault, proxied } = await run(scenario, { env });
    expect(fault).toBeNull();
    expect(proxied.map((line) => /^\w+ \w+/.exec(line)[0])).toEqual([...forCredentials, 'POST MODEL', 'POST MODEL']);
  });

  test.each([
    ['bedrock', 'aws-role'],
    ['vertex', 'google'],
  ])('%s names a proxy that refuses its request for credentials', async (provider, login) => {
    const { fault } = await run({ script: [], options: { provider }, login, proxied: 'refused' }, { env });
    expect(fault.message).toMatch(/the proxy http:\S+ wants a valid login/);
  });

  test.each(['bedrock', 'vertex'])("%s does not fall back on the process's credentials", async (provider) => {
    const { thrown, requests } = await run({ script: [], options: { provider }, login: 'none' }, { env });
    expect([thrown, requests]).toEqual([expect.stringMatching(/^No credentials/), []]);
  });

  test("Bedrock's own model id is sent as it is, and priced", async () => {
    const model = 'eu.anthropic.claude-sonnet-5-6';
    const scenario = {
      script: [submit()],
      options: { provider: 'bedrock' },
      login: 'aws-token',
      conversation: { model },
    };
    const { requests, usage } = await run(scenario, { env });
    expect(requests[0].model).toBe(model);
    expect(usage.costUsd).toBeGreaterThan(0);
  });

  test('an older model on Bedrock gets its id and its version of the API', async () => {
    const conversation = { model: 'claude-haiku-4-5' };
    const scenario = { script: [submit()], options: { provider: 'bedrock' }, login: 'aws-keys', conversation };
    expect((await run(scenario, { env })).fault).toBeNull();
  });

  test.each([
    ['bedrock', 'aws-token', 400, "data retention mode 'default' is not available for this model"],
    ['vertex', 'google', 403, "Access to this model requires data sharing to be enabled for publisher 'anthropic'."],
  ])('%s without data retention is not blamed on the credentials', async (provider, login, status, message) => {
    const { fault } = await run({ script: [{ status, message }], options: { provider }, login }, { env });
    expect(fault).toEqual({ kind: 'retention', message: expect.stringContaining('--model claude-opus-5-5') });
  });

  test('Vertex without a region is wrong usage', async () => {
    const scenario = { script: [], options: { provider: 'vertex' }, login: 'google' };
    expect((await run(scenario, { env: { ...env, CLOUD_ML_REGION: '' } })).thrown).toContain('Set CLOUD_ML_REGION');
  });
});
