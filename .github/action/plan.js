// Decides, from the event and the inputs, what the job may do. See docs/ci.md.
import { randomUUID } from 'node:crypto';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

/** These run with the repository's secrets whoever wrote the change, and check out the base, not the change. */
const PRIVILEGED_EVENTS = ['pull_request_target', 'workflow_run', 'issue_comment'];
const OWN_CODE_EVENTS = ['push', 'merge_group', 'schedule'];
const CLOUD_LOGIN = /^(AWS|GOOGLE|CLOUDSDK|CLAUDE|ANTHROPIC)_.*(KEY|TOKEN|SECRET|CREDENTIALS|PROFILE)/;

const { env } = process;
const event = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8'));

function stop(message) {
  console.log(`::error title=sreview::${message}`);
  process.exit(2);
}

function choice(name, choices) {
  const value = env[`INPUT_${name.toUpperCase()}`];
  return choices.includes(value) ? value : stop(`The input "${name}" must be ${choices.join(' or ')}.`);
}

const isOn = (name) => choice(name, ['true', 'false']) === 'true';

/** Where the event does not say whose code it is, it counts as a fork's. */
function isOwnCode() {
  const source = event.pull_request?.head?.repo ?? event.workflow_run?.head_repository;
  if (source) return source.full_name === env.GITHUB_REPOSITORY;
  return OWN_CODE_EVENTS.includes(env.GITHUB_EVENT_NAME);
}

/** A cloud's login can be in a file or in the machine itself, so it is assumed, except where GitHub withholds secrets. */
function hasCloudLogin(secretsWithheld) {
  if (!secretsWithheld || env.RUNNER_ENVIRONMENT === 'self-hosted') return true;
  return Object.keys(env).some((name) => CLOUD_LOGIN.test(name) && env[name]);
}

const provider = /^--provider[=\s]+(\S+)/m.exec(env.INPUT_ARGS)?.[1] ?? (env.SREVIEW_PROVIDER || 'anthropic');
const keyVariable = provider.startsWith('openai') ? 'OPENAI_API_KEY' : 'ANTHROPIC_API_KEY';

function hasCredentials(secretsWithheld) {
  const variables = ['API_KEY', 'AUTH_TOKEN', 'PROFILE', 'CUSTOM_HEADERS', 'FEDERATION_RULE_ID'];
  if (env.INPUT_HAS_KEY === 'true' || env[keyVariable]) return true;
  if (variables.some((name) => env[`ANTHROPIC_${name}`])) return true;
  return !['anthropic', 'openai'].includes(provider) && hasCloudLogin(secretsWithheld);
}

const privileged = PRIVILEGED_EVENTS.includes(env.GITHUB_EVENT_NAME);
if (privileged && !env.INPUT_RANGE) {
  stop(`A ${env.GITHUB_EVENT_NAME} job does not check out the change. Name it with the input "range".`);
}

if (env.INPUT_RANGE?.startsWith('-')) stop('The input "range" cannot begin with a dash.');

const ownCode = isOwnCode();
const fromFork = !ownCode && (privileged || Boolean(event.pull_request));
const model = hasCredentials(fromFork && !privileged);
if (!model) {
  console.log("::warning title=sreview::This job has no key, as is usual for a fork's. No model will read the change.");
}

const withheld = isOn('exec') && fromFork && (privileged || model);
if (withheld) console.log("::notice title=sreview::This job may hold secrets, so a fork's code is not run.");
const exec = isOn('exec') && !withheld;
const confined = choice('sandbox', ['auto', 'none']) === 'auto';
const pullRequest = event.pull_request ?? event.issue?.pull_request ?? event.workflow_run?.event === 'pull_request';

// A cached review is believed, so the folder may hold nothing but what the cache step puts there.
const cacheFolder = join(env.RUNNER_TEMP, 'sreview-cache');
rmSync(cacheFolder, { recursive: true, force: true });

const outputs = {
  model,
  exec,
  sandbox: exec && confined ? 'auto' : 'none',
  post: isOn('post') && Boolean(pullRequest),
  cache: isOn('cache') && model && ownCode && (confined || !exec),
  'key-variable': keyVariable,
  'cache-folder': cacheFolder,
  'cache-key': `sreview-${randomUUID()}`,
};
for (const [name, value] of Object.entries(outputs)) appendFileSync(env.GITHUB_OUTPUT, `${name}=${value}\n`);
