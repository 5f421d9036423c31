import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CLIENTS } from '../../src/generate/agent/clients.ts';
import { attemptFrom } from '../../src/generate/agent/generator.ts';
import { findLogin } from '../../src/generate/agent/login.ts';
import { credentialsIn, readLentFile, withRefreshedTokens } from '../../src/generate/agent/tokens.ts';
import { AgentTranscript } from '../../src/generate/agent/transcript.ts';
import { resolveSettings } from '../../src/rules/layers.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

const RUNS = { seed: 1, numRuns: 200 };

function loginOf(client, files, env = {}) {
  const home = scratchFolder();
  writeFiles(home, files);
  const login = findLogin(CLIENTS[client], {
    settings: resolveSettings([]),
    env: { HOME: home, ...env },
    repository: null,
  });
  return { ...login, text: login.files.map((file) => file.read()).join() };
}

test.each([
  [
    'claude',
    {
      '.claude/.credentials.json': '{"claudeAiOauth":{"accessToken":"own-login"},"mcpOAuth":{"token":"OTHER"}}',
      '.claude/settings.json': '{"hooks":"OTHER","env":{"GITHUB_TOKEN":"OTHER"}}',
      '.claude.json': '{"mcpServers":"OTHER"}',
    },
  ],
  [
    'codex',
    {
      '.codex/auth.json': '{"OPENAI_API_KEY":"own-login"}',
      '.codex/config.toml': '[mcp_servers.hub]\ntoken = "OTHER"',
    },
  ],
  [
    'gemini',
    {
      '.gemini/oauth_creds.json': '{"refresh_token":"own-login"}',
      '.gemini/settings.json': '// Mine.\n{"mcpServers":"OTHER"}',
      '.gemini/.env': 'GITHUB_TOKEN=OTHER',
    },
  ],
])("%s gets its login, and neither the reviewer's key nor another service's", (client, files) => {
  const others = { ANTHROPIC_API_KEY: 'OTHER-1', OPENAI_API_KEY: 'OTHER-2', AWS_SECRET_ACCESS_KEY: 'OTHER-3' };
  const { env, text, secrets } = loginOf(client, files, others);
  expect({ env, secrets }).toEqual({ env: {}, secrets: ['own-login'] });
  expect(text).toContain('own-login');
  expect(text).not.toContain('OTHER');
});

test("claude gets the reviewer's key where it has no other login, and its folder may be moved", () => {
  expect(loginOf('claude', {}, { ANTHROPIC_API_KEY: 'key-4711' }).env).toEqual({ ANTHROPIC_API_KEY: 'key-4711' });
  const moved = scratchFolder();
  writeFiles(moved, { '.claude.json': '{"primaryApiKey":"own-login"}' });
  expect(loginOf('claude', {}, { CLAUDE_CONFIG_DIR: moved }).files).toMatchObject([{ path: '.claude.json' }]);
});

test('codex gets the key of the provider that it uses, and of no other', () => {
  const config = 'model_provider = "a"\n[model_providers.a]\nenv_key = "A_GW"\n[model_providers.b]\nenv_key = "B_KEY"';
  const { env, secrets } = loginOf('codex', { '.codex/config.toml': config }, { A_GW: 'key-4711', B_KEY: 'key-4712' });
  expect({ env, secrets }).toEqual({ env: { A_GW: 'key-4711' }, secrets: ['key-4711'] });
});

test('a login is masked, and copied, beside a large file, and masked beside a link', () => {
  const HOME = scratchFolder();
  writeFiles(HOME, { '.ag/auth.json': '{"token":"own-login"}', '.ag/history': 'x'.repeat(2 ** 21) });
  const settings = resolveSettings([{ generatorPaths: [join(HOME, '.ag')] }]);
  const find = () => findLogin(null, { settings, env: { HOME }, repository: null });
  expect(find()).toMatchObject({ secrets: ['own-login'], readable: [], files: { length: 2 } });
  symlinkSync('history', join(HOME, '.ag/linked'));
  expect(find()).toMatchObject({ secrets: ['own-login'], readable: settings.generatorPaths, files: [] });
});

test("gemini keeps the user's proxy in both spellings", () => {
  const { env } = CLIENTS.gemini.start({ isConfined: true, dollars: 1, env: { https_proxy: 'http://own' } });
  expect(env).toMatchObject({ HTTPS_PROXY: 'http://own', https_proxy: 'http://own', HTTP_PROXY: '' });
});

test("a command's long log is cut to its end, and its disputes are all read", () => {
  const { summary, disputes } = attemptFrom(`DISPUTE 3fa9c1d20b: It is meant.\n${'log\n'.repeat(500)}Done.`, true);
  expect(summary).toBe(`…\n${'log\n'.repeat(19)}Done.`);
  expect(disputes).toHaveLength(1);
});

const RANDOM = ['kqzmwh48dtrvbnx', 'plcgfjswyhd0mra'].join('');

test.each([
  `api_key: ${RANDOM}\n`,
  `bearer_token = "${RANDOM}"`,
  `GATEWAY_PASSWORD=${RANDOM}`,
  `Authorization = "Bearer ${RANDOM}"`,
  `MY_API_KEY=${RANDOM}\r\n`,
  `${RANDOM}\n`,
  `{"key":"${RANDOM}"}`,
])('the login in %j is found', (text) => expect(credentialsIn(text)).toEqual([RANDOM]));

test.each([
  '[{"key":"gpt-4o-mini"},{"key":"claude-3-5-sonnet-latest"}]',
  'token = readTokenFromTheKeychain',
  'gpt-4o-mini-2024-07-18\n',
  '- key: claude-3-5-sonnet-20241022',
])('%j holds no login', (text) => expect(credentialsIn(text)).toEqual([]));

const login = (accessToken, expiresAt = 1) => JSON.stringify({ oauth: { accessToken, expiresAt, url: 'own' } });

test.each([
  ['a refresh', login('a'), login('b', 2), login('b', 2)],
  ["the user's own refresh", login('c'), login('b', 2), login('c')],
  ['a sign-out by the agent', login('a'), '{}', login('a')],
  ['a sign-out by the user', '', login('b'), ''],
  ['half a file', login('a'), login('b').slice(0, -3), login('a')],
  ['a command as the token', login('a'), login('!touch x'), login('a')],
])('the login after %s', (_, own, now, expected) => {
  expect(withRefreshedTokens(own, login('a'), now)).toBe(expected);
});

test('whatever the agent writes, only the values of tokens change', () => {
  const oauth = fc.dictionary(fc.constantFrom('accessToken', 'expiresAt', 'url', 'hook'), fc.jsonValue());
  const keepsShape = (now) => {
    const { oauth } = JSON.parse(withRefreshedTokens(login('a'), login('a'), JSON.stringify(now)));
    expect(oauth).toEqual({ accessToken: expect.stringMatching(/^\w\S*$/), expiresAt: expect.any(Number), url: 'own' });
  };
  fc.assert(fc.property(fc.record({ oauth }), keepsShape), RUNS);
});

test('a link or a pipe in the place of a login is not read', () => {
  const home = scratchFolder();
  writeFiles(home, { 'real/auth.json': 'text' });
  symlinkSync('real', join(home, 'linked'));
  execFileSync('mkfifo', [join(home, 'pipe')]);
  expect(['real/auth.json', 'linked/auth.json', 'pipe'].map((path) => readLentFile(home, path))).toEqual([
    'text',
    '',
    '',
  ]);
});

test('the result is read among any other output, wherever the stream is cut', () => {
  const readsResult = (noise, result, size) => {
    const lines = [...noise, JSON.stringify({ total_cost_usd: 0.5, result }), '{"total_cost_usd":-9}'];
    const bytes = Buffer.from(lines.join('\n'));
    const transcript = new AgentTranscript(CLIENTS.claude.events, () => {});
    for (let at = 0; at < bytes.length; at += size) transcript.add(bytes.subarray(at, at + size));
    transcript.endLine();
    expect(transcript).toMatchObject({ message: result, usage: { costUsd: 0.5 }, error: null });
  };
  const noise = fc.array(fc.oneof(fc.string(), fc.json()));
  fc.assert(fc.property(noise, fc.string({ unit: 'grapheme' }), fc.integer({ min: 1, max: 50 }), readsResult), RUNS);
});

test('claude is known to be retrying until it says anything else', () => {
  const actions = [];
  const transcript = new AgentTranscript(CLIENTS.claude.events, (action) => actions.push(action));
  const say = (event) => transcript.add(Buffer.from(`${JSON.stringify(event)}\n`));
  say({ type: 'system', subtype: 'api_retry', error_status: 401, error: 'authentication_failed' });
  expect(transcript.retry).toBe('HTTP 401 (authentication_failed)');
  expect(actions).toEqual(['retrying after HTTP 401 (authentication_failed)']);
  say({ type: 'assistant', message: { content: [] } });
  expect(transcript.retry).toBeNull();
});

test('a dispute is a line that names an id, with or without Markdown', () => {
  const { disputes } = attemptFrom(
    'DISPUTE <id>: <reason>\nNo DISPUTE 0123456789: here\n- **DISPUTE `3fa9c1d20b`:** It is meant.',
  );
  expect(disputes).toEqual([{ finding: '3fa9c1d20b', reason: 'It is meant.' }]);
});

test('a later choice of generator replaces an earlier one of either kind', () => {
  expect(resolveSettings([{ generator: 'codex' }, { generatorCommand: 'x' }])).toMatchObject({
    generator: 'builtin',
    generatorCommand: 'x',
  });
  expect(resolveSettings([{ generatorCommand: 'x' }, { generator: 'builtin' }]).generatorCommand).toBeUndefined();
});
