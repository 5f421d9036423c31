// Runs `sreview loop` with a real client as the generator, against fakes, and prints what happened.
// In the JSON argument, `commands` is the shell command that the client's model gives in each round.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { packagePath } from '../../src/core/package.ts';
import { startFakeModel } from './fake-model.ts';
import { approve, call, findings, isReviewer, openingOf } from './replies.ts';
import { writeFiles } from './repository.ts';
import { BUGGY_LINE, EMPTY_CART } from './shop.ts';

const { client, commands, args } = JSON.parse(process.argv[2]);
const DONE = 'PRIVATE-claim: it is done.';
const turns = commands.flatMap((command) => [command, null]);
const asked = [];

/** The next command, or null for the last message of a round. */
function nextTurn(request) {
  asked.push(JSON.stringify(request));
  return turns.shift() ?? null;
}

const model = await startFakeModel((request) => {
  if (isReviewer(request)) return (openingOf(request).includes(BUGGY_LINE) ? findings(EMPTY_CART) : approve)(request);
  const command = nextTurn(request);
  return command ? call('Bash', { command }) : { text: DONE };
});

const jwt = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.signature`;
const [EXPIRED, FRESH] = [jwt(1), jwt(4e9)];

function responsesEvents(request) {
  const cmd = nextTurn(request);
  const item = cmd
    ? {
        type: 'function_call',
        call_id: `call_${asked.length}`,
        name: 'exec_command',
        arguments: JSON.stringify({ cmd }),
      }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: DONE }] };
  const usage = { input_tokens: 1000, output_tokens: 100, total_tokens: 1100 };
  return [
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id: `resp_${asked.length}`, usage } },
  ];
}

function geminiEvents(request) {
  const command = nextTurn(request);
  const part = command ? { functionCall: { name: 'run_shell_command', args: { command } } } : { text: DONE };
  const usageMetadata = { promptTokenCount: 1000, candidatesTokenCount: 100, totalTokenCount: 1100 };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata }];
}

/** As much of OpenAI's and Google's services as their clients need. */
const services = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  const { url, headers } = request;
  if (url === '/token')
    return response.end(JSON.stringify({ id_token: FRESH, access_token: FRESH, refresh_token: 'second-refresh' }));
  const eventsOf = url === '/v1/responses' ? responsesEvents : url.includes(':streamGenerateContent') && geminiEvents;
  if (!eventsOf) return response.writeHead(404).end('{}');
  if (headers.authorization !== `Bearer ${FRESH}` && headers['x-goog-api-key'] !== 'gemini-key-4711')
    return response.writeHead(401).end('{}');
  const events = eventsOf(JSON.parse(body)).map((event) => `data: ${JSON.stringify(event)}\n\n`);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
}).unref();
await new Promise((resolve) => services.listen(0, '127.0.0.1', resolve));
const url = `http://127.0.0.1:${services.address().port}`;

/** The files of each client. The first is read back at the end. */
const HOMES = {
  claude: {
    '.claude/settings.json': JSON.stringify({
      model: 'claude-sonnet-5-6',
      env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    }),
  },
  codex: {
    '.codex/auth.json': JSON.stringify({
      tokens: { id_token: EXPIRED, access_token: EXPIRED, refresh_token: 'first-refresh', account_id: 'account' },
      last_refresh: '2020-01-01T00:00:00Z',
    }),
    '.codex/config.toml': `model = "gpt-5.5"\nmodel_provider = "fake"\nchatgpt_base_url = "${url}"
[model_providers.fake]\nname = "Fake"\nbase_url = "${url}/v1"\nrequires_openai_auth = true\n`,
  },
  gemini: {
    '.gemini/.env': `GEMINI_API_KEY=gemini-key-4711\nGOOGLE_GEMINI_BASE_URL=${url}\n`,
    '.gemini/settings.json': JSON.stringify({
      security: { auth: { selectedType: 'gemini-api-key' } },
      model: { name: 'gemini-2.5-pro' },
      privacy: { usageStatisticsEnabled: false },
    }),
  },
};
const home = '/tmp/home';
writeFiles(home, HOMES[client]);

const env = {
  ...process.env,
  ...model.env,
  HOME: home,
  PATH: `${process.env.PATH}:${dirname(process.execPath)}`,
  CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/token`,
};
const flags = [
  '--generator',
  client,
  ...(client === 'codex' ? ['--generator-env', 'CODEX_REFRESH_TOKEN_URL_OVERRIDE'] : []),
];
const ending = await new Promise((resolve) => {
  execFile(process.execPath, [packagePath('bin', 'sreview.js'), ...args, ...flags], { env }, (error, stdout, stderr) =>
    resolve({ code: error?.code ?? 0, stdout, stderr }),
  ).stdin.end();
});
const login = readFileSync(join(home, Object.keys(HOMES[client])[0]), 'utf8');
const reviews = JSON.stringify(model.requests.filter(isReviewer));
console.log(JSON.stringify({ ...ending, asked, reviews, login, rejections: model.rejections }));
await model.close();
