import { chmodSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { FAKE_KEY, startFakeModel } from '../support/fake-model.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { submit } from './conversation.ts';
import { isolatedRunner } from './isolated.ts';
import { listen } from './proxy-server.ts';
import { setEnvironment, setUp } from './support.ts';

/** A config folder whose active profile, `work`, has these fields. */
function configFolder(profile, root = scratchFolder()) {
  writeFiles(root, {
    active_config: 'work\n',
    'configs/work.json': JSON.stringify({ authentication: { type: 'user_oauth' }, ...profile }),
    'credentials/work.json': JSON.stringify({ type: 'oauth_token', access_token: FAKE_KEY }),
  });
  for (const file of ['active_config', 'configs/work.json', 'credentials/work.json'])
    chmodSync(join(root, file), 0o600);
  return root;
}

/** Fills the process's environment with settings that lead to a fake of its own. */
async function processModel() {
  const model = await startFakeModel(() => submit());
  onTestFinished(model.close);
  setEnvironment({
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'process-key',
    ANTHROPIC_AUTH_TOKEN: 'process-token',
    ANTHROPIC_CUSTOM_HEADERS: 'x-team: process\nx-process: 1',
    ANTHROPIC_CONFIG_DIR: configFolder({ base_url: model.url }),
    ANTHROPIC_PROFILE: 'work',
    ANTHROPIC_WORKSPACE_ID: 'process-workspace',
    ANTHROPIC_IDENTITY_TOKEN: 'process-identity',
    ANTHROPIC_LOG: 'debug',
  });
  return model;
}

test("two providers at once each use their own environment, and neither uses the process's", async () => {
  const other = await processModel();
  const variables = { ANTHROPIC_CUSTOM_HEADERS: 'x-team: first', ANTHROPIC_LOG: 'info' };
  const [first, second] = await Promise.all([
    setUp([submit()], { env: ({ env }) => ({ ...env, ...variables }) }),
    setUp([submit()], { env: ({ url }) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: FAKE_KEY }) }),
  ]);
  expect(await Promise.all([first.converse(), second.converse()])).toMatchObject([{ fault: null }, { fault: null }]);
  expect(first.model.headers).toMatchObject([{ 'x-team': 'first' }]);
  expect(second.model.headers[0]).not.toHaveProperty('x-team');
  expect(JSON.stringify([first.model.headers, second.model.headers])).not.toContain('process');
  expect([first.said.length > 0, second.said, other.requests]).toEqual([true, [], []]);
});

test("the process's credentials do not stand in for missing ones", async () => {
  await processModel();
  const opening = setUp([], { env: ({ url }) => ({ ANTHROPIC_BASE_URL: url }) });
  await expect(opening).rejects.toMatchObject({ code: 'no-credentials' });
});

test("the active profile under the caller's HOME gives the address and the token", async () => {
  const other = await processModel();
  const HOME = scratchFolder();
  const env = ({ url }) => configFolder({ base_url: url }, join(HOME, '.config/anthropic')) && { HOME };
  const { converse, model } = await setUp([submit()], { env });
  expect((await converse()).fault).toBeNull();
  expect([JSON.stringify(model.headers).includes('process'), other.requests]).toEqual([false, []]);
});

test('a profile that others can change is refused', async () => {
  const folder = configFolder({});
  chmodSync(join(folder, 'configs/work.json'), 0o664);
  const opening = setUp([], { env: ({ url }) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_CONFIG_DIR: folder }) });
  await expect(opening).rejects.toThrow('another user can change');
});

test.each(['ANTHROPIC_IDENTITY_TOKEN', 'ANTHROPIC_IDENTITY_TOKEN_FILE'])(
  "federation exchanges the caller's %s",
  async (variable) => {
    await processModel();
    const exchanges = [];
    const exchange = await listen(
      createServer(async (request, response) => {
        exchanges.push(JSON.parse(Buffer.concat(await request.toArray())));
        response.end(JSON.stringify({ access_token: FAKE_KEY, token_type: 'Bearer', expires_in: 3600 }));
      }),
    );
    onTestFinished(exchange.close);
    const folder = configFolder({
      base_url: exchange.url,
      authentication: { type: 'oidc_federation', credentials_path: join(scratchFolder(), 'cache') },
    });
    writeFiles(folder, { token: 'own-identity' });
    const env = ({ url }) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_CONFIG_DIR: folder,
      ANTHROPIC_PROFILE: 'work',
      ANTHROPIC_FEDERATION_RULE_ID: 'rule',
      ANTHROPIC_ORGANIZATION_ID: 'org',
      [variable]: variable.endsWith('FILE') ? join(folder, 'token') : 'own-identity',
    });
    const { converse } = await setUp([submit()], { env });
    expect((await converse()).fault).toBeNull();
    expect(exchanges).toMatchObject([
      { assertion: 'own-identity', federation_rule_id: 'rule', organization_id: 'org' },
    ]);
    expect(JSON.stringify(exchanges)).not.toContain('process');
  },
);

describe.skipIf(!hasBubblewrap())('a host program', () => {
  const run = isolatedRunner(join(import.meta.dirname, 'host-driver.ts'));

  test('gets no warning, keeps its global dispatcher, and exits with connections idle', async () => {
    expect(await run({})).toEqual({ proxied: 1, warnings: [], dispatcherIsOurs: false, patched: false });
  });
});
