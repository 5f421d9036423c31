// Holds one conversation against the fake, as the JSON argument describes it, and prints what happened.
import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { openProvider } from '../../src/model/models.ts';
import { FAKE_KEY, startFakeModel } from '../support/fake-model.ts';
import { conversationWith, providerOptions } from './conversation.ts';
import { startProxy } from './proxy-server.ts';

const {
  script,
  options,
  conversation,
  lookResult,
  reminders = [],
  login,
  abort,
  url,
  proxied,
} = JSON.parse(process.argv[2]);

/** Google's library trades a token in a file for an access token, here at a service of our own. */
async function googleCredentials() {
  const server = createServer((_, response) =>
    response
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ access_token: FAKE_KEY, expires_in: 3600 })),
  ).unref();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const account = {
    type: 'external_account',
    audience: 'dummy',
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    token_url: `http://127.0.0.1:${server.address().port}`,
    credential_source: { file: '/tmp/subject' },
  };
  writeFileSync('/tmp/subject', 'dummy');
  writeFileSync('/tmp/google.json', JSON.stringify(account));
  return { GOOGLE_APPLICATION_CREDENTIALS: '/tmp/google.json', GOOGLE_CLOUD_PROJECT: 'dummy' };
}

/** AWS's library trades a token in a file for keys at STS, whose address it takes from the process's environment. */
async function awsRole() {
  const keys = `<AccessKeyId>${FAKE_KEY}</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey><SessionToken>dummy</SessionToken>`;
  const result = `<Credentials>${keys}<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials>`;
  const action = 'AssumeRoleWithWebIdentity';
  const server = createServer(async (request, response) => {
    const hasToken = Buffer.concat(await request.toArray()).includes('WebIdentityToken=dummy');
    response.end(hasToken ? `<${action}Response><${action}Result>${result}</${action}Result></${action}Response>` : '');
  }).unref();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  process.env.AWS_ENDPOINT_URL_STS = `http://127.0.0.1:${server.address().port}`;
  writeFileSync('/tmp/subject', 'dummy');
  return { AWS_WEB_IDENTITY_TOKEN_FILE: '/tmp/subject', AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/dummy' };
}

/** What the process's own environment holds. A provider that used any of it would fail. */
function decoys() {
  const closed = 'http://127.0.0.1:2';
  writeFileSync('/tmp/decoy', 'not credentials');
  return {
    ...urlsFor(closed),
    HTTP_PROXY: closed,
    ANTHROPIC_API_KEY: 'decoy',
    ANTHROPIC_CUSTOM_HEADERS: 'x-api-key: decoy',
    AWS_BEARER_TOKEN_BEDROCK: 'decoy',
    AWS_ACCESS_KEY_ID: 'decoy',
    AWS_SECRET_ACCESS_KEY: 'decoy',
    GOOGLE_APPLICATION_CREDENTIALS: '/tmp/decoy',
  };
}

const urlsFor = (base) => ({
  ANTHROPIC_BASE_URL: base,
  ANTHROPIC_BEDROCK_BASE_URL: base,
  ANTHROPIC_VERTEX_BASE_URL: base,
});

const LOGINS = {
  none: () => ({}),
  key: () => ({ ANTHROPIC_API_KEY: FAKE_KEY }),
  subscription: () => ({ CLAUDE_CODE_OAUTH_TOKEN: FAKE_KEY }),
  'aws-token': () => ({ AWS_BEARER_TOKEN_BEDROCK: FAKE_KEY }),
  'aws-keys': () => ({ AWS_ACCESS_KEY_ID: FAKE_KEY, AWS_SECRET_ACCESS_KEY: 'dummy' }),
  'aws-role': awsRole,
  'aws-profile': () => {
    writeFileSync('/tmp/aws', `[work]\naws_access_key_id=${FAKE_KEY}\naws_secret_access_key=dummy\n`);
    return { AWS_SHARED_CREDENTIALS_FILE: '/tmp/aws', AWS_PROFILE: 'work' };
  },
  google: googleCredentials,
};

/** The other live processes in this namespace, whose first is bubblewrap's own. */
function otherProcesses() {
  const commandOf = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  const pids = readdirSync('/proc').filter((name) => Number(name) > 1 && Number(name) !== process.pid);
  return pids.map(commandOf).filter(Boolean);
}

async function converse(baseUrl, signal) {
  const proxy = proxied && (await startProxy({ login: proxied === 'refused' ? 'me:right' : '' }));
  const env = { ...process.env, ...urlsFor(baseUrl), ...(await LOGINS[login]()), HTTP_PROXY: proxy?.url };
  Object.assign(process.env, decoys());
  const settings = providerOptions({ ...options, signal, env });
  const ran = [];
  const fields = { ...conversation, onNoCall: () => reminders.shift() ?? null };
  const ending = await openProvider(settings)
    .then((provider) => provider.converse(conversationWith(ran, fields, lookResult)))
    .catch((error) => ({ thrown: [error.message ?? error, error.remedy].join(' ').trim() }));
  await proxy?.close();
  return { ...ending, ran, said: settings.said, proxied: proxy?.seen.map((line) => line.replace(baseUrl, 'MODEL')) };
}

async function main() {
  const controller = new AbortController();
  const model = await startFakeModel((_, index) => {
    if (abort) setTimeout(() => controller.abort(abort === 'time' ? new DOMException('', 'TimeoutError') : abort), 100);
    return script[Math.min(index, script.length - 1)];
  });
  let result = {};
  if (abort === 'SIGKILL') {
    const victim = spawn(process.execPath, [process.argv[1], JSON.stringify({ options, login, url: model.url })]);
    await new Promise((resolve) => controller.signal.addEventListener('abort', resolve));
    result = { before: otherProcesses() };
    victim.kill('SIGKILL');
  } else {
    result = await converse(model.url, controller.signal);
  }
  for (let waited = 0; waited < 100 && otherProcesses().length > 0; waited++) await sleep(100);
  const left = [...otherProcesses(), ...readdirSync(tmpdir()).filter((name) => name.startsWith('sreview-'))];
  const { requests, bodies, headers, rejections } = model;
  console.log(JSON.stringify({ ...result, requests, bodies, headers, rejections, left }));
  await model.close();
}

await (url ? converse(url, new AbortController().signal) : main());
