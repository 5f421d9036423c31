import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { resolveSettings } from '../../src/rules/layers.ts';
import { withoutForeignModels } from '../../src/rules/repository-models.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { fakeOpenAi, reviewing } from '../support/fake-openai.ts';
import { approve, call, findings, generation } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { EMPTY_CART, editedShop, FIXED, shop, TEST } from '../support/shop.ts';

const REVIEW = ['review', '--no-exec', '--format', 'json'];
const LOOP = ['loop', 'Rewrite total.', '--test', TEST, '--sandbox', 'none', '--format', 'json'];
const both = (...servers) => Object.assign({}, ...servers.map(({ env }) => env));

test.each(['openai', 'openai-compatible'])(
  "%s: a finding is proven, and the repository's model stays at the user's provider",
  async (provider) => {
    const [claude, openai] = [await fakeModel(approve), await fakeOpenAi(reviewing(findings(EMPTY_CART)))];
    const { root } = editedShop(undefined, { 'sreview.json': '{ "model": "claude-opus-5-6" }' });
    const args = ['review', '--provider', provider, '--sandbox', 'none', '--format', 'json'];
    const { code, json } = await sreview(args, { cwd: root, env: both(claude, openai) });
    expect(json.findings).toMatchObject([{ title: EMPTY_CART.title, proof: 'regression' }]);
    expect([code, claude.requests.length]).toEqual([1, 0]);
  },
);

test('a repository can choose no provider, by name or by model', async () => {
  const [claude, openai] = [
    await fakeModel(approve, { models: { 'gpt-6.1-sol': {} } }),
    await fakeOpenAi(reviewing(approve)),
  ];
  const review = (config) =>
    sreview(REVIEW, {
      cwd: editedShop(FIXED, { 'sreview.json': JSON.stringify(config) }).root,
      env: both(claude, openai),
    });
  for (const key of ['provider', 'generatorProvider']) {
    expect(await review({ [key]: 'openai' })).toMatchObject({ code: 2, stderr: expect.stringContaining(key) });
  }
  await review({ model: 'gpt-6.1-sol' });
  expect([claude.requests.length > 0, openai.requests.length]).toEqual([true, 0]);
});

test('one vendor writes and another reviews, under one budget', async () => {
  const claude = await fakeModel(() => generation({ 'src/cart.js': FIXED }));
  const openai = await fakeOpenAi(reviewing(approve));
  const args = [...LOOP, '--provider', 'openai', '--generator-provider', 'anthropic'];
  const env = both(claude, openai);
  const keyless = await sreview(args, { cwd: shop().root, env: { ...env, OPENAI_API_KEY: '' } });
  expect([keyless.code, claude.requests.length]).toEqual([2, 0]);
  expect(keyless.stderr).toContain('OPENAI_API_KEY');

  const { code, json } = await sreview(args, { cwd: shop().root, env });
  expect([code, json.usage.requests]).toEqual([0, 2]);
  expect([...claude.requests, ...openai.requests].map(({ model }) => model)).toEqual([
    'claude-sonnet-5-6',
    'gpt-6.1-sol',
  ]);
});

test("what one vendor's generator spends is not left for the other's reviewer", async () => {
  const claude = await fakeModel(approve);
  const openai = await fakeOpenAi([
    { ...generation({ 'src/cart.js': FIXED }), tokens: { input: 249_000, output: 10 } },
  ]);
  const args = [...LOOP, '--generator-provider', 'openai', '--max-cost', '0.5'];
  const { code, stdout } = await sreview(args, { cwd: shop().root, env: both(claude, openai) });
  expect([code, openai.requests.length, claude.requests.length]).toEqual([3, 1, 0]);
  expect(stdout).toContain('--max-cost');
});

const ownEndpoint = ({ env }) => ({
  SREVIEW_GENERATOR_BASE_URL: env.OPENAI_BASE_URL ?? env.ANTHROPIC_BASE_URL,
  SREVIEW_GENERATOR_API_KEY: env.OPENAI_API_KEY ?? env.ANTHROPIC_API_KEY,
});
const WRITERS_KEY = 'dummy-wr1ter-key-0815';

test.each([
  ['openai', 'openai-compatible'],
  ['openai-compatible', 'openai'],
  ['openai-compatible', 'openai-compatible'],
])('%s reviews and %s writes, each with its own server, key and headers', async (provider, generator) => {
  const writer = await fakeOpenAi([generation({ 'src/cart.js': FIXED })], WRITERS_KEY);
  const reviewer = await fakeOpenAi(reviewing(approve));
  const headers = {
    OPENAI_CUSTOM_HEADERS: 'x-a: reviewers-4711',
    SREVIEW_GENERATOR_CUSTOM_HEADERS: 'x-b: writers-0815',
  };
  const env = { ...reviewer.env, ...ownEndpoint(writer), ...headers, OPENAI_ORG_ID: 'reviewers-org' };
  const args = [
    ...[
      'loop',
      `Rewrite total, not ${WRITERS_KEY} or writers-0815.`,
      ...LOOP.slice(2),
      '--test',
      '! env | grep -q 081[5]',
    ],
    ...['--provider', provider, '--generator-provider', generator, '--model', 'big', '--generator-model', 'small'],
  ];
  const { code } = await sreview(args, { cwd: shop().root, env });
  expect([code, ...[writer, reviewer].map(({ requests }) => requests.map(({ model }) => model))]).toEqual([
    0,
    ['small'],
    ['big'],
  ]);
  expect(writer.requests[0].headers['x-b']).toBe('writers-0815');
  expect(JSON.stringify(writer.requests)).not.toMatch(/reviewers-|4711/);
  expect(JSON.stringify(reviewer.requests)).not.toMatch(/-0815/);
});

test.each([
  ['openai-compatible', {}, /would share OPENAI_BASE_URL.*SREVIEW_GENERATOR_BASE_URL/s],
  ['openai-compatible', { SREVIEW_GENERATOR_BASE_URL: 'URL' }, /lacks SREVIEW_GENERATOR_API_KEY/],
  ['openai', { SREVIEW_GENERATOR_API_KEY: 'none' }, /lacks SREVIEW_GENERATOR_BASE_URL/],
  ['claude-code', { SREVIEW_GENERATOR_API_KEY: 'none' }, /has its own login/],
  [
    'anthropic',
    { SREVIEW_GENERATOR_BASE_URL: 'nowhere', SREVIEW_GENERATOR_API_KEY: 'none' },
    /GENERATOR_BASE_URL is not/,
  ],
])('a generator on %s with %j is refused before any request', async (generator, variables, words) => {
  const { env, requests } = await fakeOpenAi(reviewing(approve));
  const address = variables.SREVIEW_GENERATOR_BASE_URL === 'URL' && { SREVIEW_GENERATOR_BASE_URL: env.OPENAI_BASE_URL };
  const args = [...LOOP, '--provider', 'openai', '--generator-provider', generator, '--generator-model', 'small'];
  const { code, stderr } = await sreview(args, { cwd: shop().root, env: { ...env, ...variables, ...address } });
  expect([code, stderr, requests]).toEqual([2, expect.stringMatching(words), []]);
});

test("doctor tries the generator's own endpoint, and names its variables", async () => {
  const [first, second] = [await fakeModel(() => call('ready', {})), await fakeModel(() => call('ready', {}))];
  const env = { ...first.env, ...ownEndpoint(second), SREVIEW_GENERATOR_API_KEY: WRITERS_KEY };
  const { stdout } = await sreview(['doctor', '--no-exec', '--format', 'json'], { cwd: shop().root, env });
  expect(stdout).toContain(`SREVIEW_GENERATOR_API_KEY is set, for ${second.env.ANTHROPIC_BASE_URL}`);
  expect(stdout).toContain('Check SREVIEW_GENERATOR_API_KEY.');
  expect([stdout.includes(WRITERS_KEY), first.requests.length]).toEqual([false, 1]);
  expect(second.rejections.splice(0)).toEqual(['401 invalid API key']);
});

test("a repository's Claude model gives way to the model of a user who chose another vendor", async () => {
  const { env, requests } = await fakeOpenAi(reviewing(approve));
  const XDG_CONFIG_HOME = scratchFolder();
  writeFiles(XDG_CONFIG_HOME, { 'sreview/config.json': '{ "provider": "openai", "model": "gpt-5" }' });
  const { root } = editedShop(FIXED, { 'sreview.json': '{ "model": "claude-opus-5-6" }' });
  await sreview(REVIEW, { cwd: root, env: { ...env, XDG_CONFIG_HOME } });
  expect(requests.map(({ model }) => model)).toEqual(['gpt-5']);
});

test.each([
  [{ provider: 'openai' }, {}, 'claude-a', 'gpt-6.1-sol'],
  [{ provider: 'openai', model: 'gpt-own' }, {}, 'gpt-a', 'gpt-a'],
  [{ provider: 'openai', model: 'gpt-own' }, { provider: 'anthropic' }, 'claude-a', 'claude-a'],
  [{ provider: 'openai-compatible', model: 'qwen' }, {}, 'claude-a', 'qwen'],
  [{ model: 'qwen' }, { provider: 'openai-compatible' }, 'gpt-a', 'qwen'],
  [{ model: 'claude-own' }, { provider: 'openai-compatible' }, 'qwen', 'qwen'],
  [{ model: 'claude-own', generatorModel: 'claude-own' }, {}, 'gpt-a', 'claude-own'],
  [{ model: 'claude-own' }, {}, 'claude-a', 'claude-a'],
])("with the user's %j, the flags %j and a repository's %s, both roles use %s", (user, given, listed, model) => {
  const project = withoutForeignModels({ model: listed, generatorModel: listed }, user, given);
  expect(resolveSettings([user, project, given])).toMatchObject({ model, generatorModel: model });
});

test('a cached review belongs to its server', async () => {
  const [first, second] = [await fakeOpenAi(reviewing(approve)), await fakeOpenAi(reviewing(approve))];
  const { root } = editedShop(FIXED);
  for (const { env } of [first, first, second]) await sreview([...REVIEW, '--provider', 'openai'], { cwd: root, env });
  expect([first.requests.length, second.requests.length]).toEqual([1, 1]);
});

test('doctor tries each provider with its own model, and shows no key', async () => {
  const [claude, openai] = [await fakeModel(() => call('ready', {})), await fakeOpenAi([call('ready', {})])];
  const { root } = shop();
  const doctor = async (args, env) => {
    const flags = ['doctor', '--no-exec', '--format', 'json', '--provider', 'openai-compatible', ...args];
    const { json } = await sreview(flags, { cwd: root, env: { ...both(claude, openai), ...env } });
    return json
      .filter(({ name }) => /credentials|model/.test(name))
      .map(({ status, detail, fix }) => `${status} ${detail} ${fix}`)
      .join('\n');
  };
  expect(await doctor([])).toMatch(/^fail .*no default model.*--model.*\nskip Needs a model/);
  expect(await doctor(['--model', 'small', '--generator-provider', 'anthropic'])).toMatch(
    /^ok OPENAI_API_KEY is set, for http:.*\nok small answered.*\nok ANTHROPIC_API_KEY.*\nok claude-sonnet-5-6 answered.*$/,
  );
  const refused = await doctor(['--model', 'small'], { OPENAI_API_KEY: 'wr0ng-key-0815-4711' });
  expect(refused).toMatch(/^ok .*\nfail small gave no answer.*Incorrect API key.*Check OPENAI_API_KEY.*$/);
  expect(refused).not.toContain('wr0ng');
});

test('the SDK is not in the main bundle, and the library finds it', async () => {
  const hasSdk = (file) => readFileSync(packagePath('dist', file), 'utf8').includes('OPENAI_ADMIN_KEY');
  expect(['main.cjs', 'openai.cjs'].map(hasSdk)).toEqual([false, true]);
  const { env } = await fakeOpenAi(reviewing(approve));
  const script = `const { review } = await import(${JSON.stringify(packagePath('dist', 'index.js'))});
    const { model } = await review({ cwd: process.cwd(), env: process.env, settings: { provider: 'openai', exec: false } });
    process.stdout.write(model);`;
  const options = { cwd: editedShop(FIXED).root, env: { ...process.env, ...env } };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stdout).toBe('gpt-6.1-sol');
});

test.each([['review'], ['generate', 'Fix it'], ['calibrate']])(
  'a dry run of %s prices no model that would not be used',
  async (...command) => {
    const args = [...command, '--dry-run', '--provider', 'openai-compatible'];
    expect(await sreview(args, { cwd: editedShop().root })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('has no default model'),
    });
  },
);
