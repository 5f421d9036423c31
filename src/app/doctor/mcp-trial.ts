// What would keep a listed `sreview mcp` from giving a review. The listed command is never run, since a repository can choose it.

import { existsSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type Env, homeOf } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { packagePath } from '../../core/package.ts';
import { findProgram, isExecutable, isFolder } from '../../core/paths.ts';
import { complaintOf, runToEnd } from '../../core/subprocess.ts';
import { openModels } from '../../model/models.ts';
import { flagEntries, flagName, settingsFromVariables, variableName } from '../../rules/flags.ts';
import { loadRules } from '../../rules/load.ts';
import type { Settings } from '../../rules/settings.ts';
import { createMasker } from '../../secrets/masker.ts';
import { type Call, withCall } from '../call.ts';
import type { McpListing, ServerEntry } from './mcp-clients.ts';

const START_TIMEOUT_MS = 30_000;
/** All that Codex passes on unasked. */
const CODEX_VARIABLES = ['HOME', 'LOGNAME', 'PATH', 'SHELL', 'USER', 'LANG', 'LC_ALL', 'TERM', 'TMPDIR', 'TZ'];
/** The listed variables that are used in the trial. Others, such as NODE_OPTIONS or PATH, could run a repository's code. */
const SAFE_TO_SET = /^(SREVIEW|ANTHROPIC|OPENAI)_/;

const withKey = (vendor: string): string[] =>
  ['API_KEY', 'AUTH_TOKEN', 'BASE_URL', 'CUSTOM_HEADERS'].map((name) => `${vendor}_${name}`);
/** The variables by which each provider's model is reached. */
const MODEL_VARIABLES: Record<Settings['provider'], string[]> = {
  anthropic: withKey('ANTHROPIC'),
  openai: withKey('OPENAI'),
  'openai-compatible': [...withKey('OPENAI'), 'SREVIEW_MODEL'],
  'claude-code': ['CLAUDE_CODE_OAUTH_TOKEN', 'CLAUDE_CONFIG_DIR'],
  bedrock: ['REGION', 'PROFILE', 'ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN', 'BEARER_TOKEN_BEDROCK'].map(
    (name) => `AWS_${name}`,
  ),
  vertex: ['CLOUD_ML_REGION', 'ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_APPLICATION_CREDENTIALS'],
};

interface SetupProblem {
  problem: string;
  remedy: string;
  /** The server may get what it lacks from a place that cannot be seen here. */
  isDoubtful?: boolean;
}

/** How the client would start the server. */
interface ServerStart {
  args: string[];
  /** With the flags among them, as the variables that stand for them. */
  env: Env;
  folder: string;
}

function startOf(args: string[], env: Env, root: string): ServerStart {
  const options = Object.fromEntries(
    flagEntries().map((entry) => [
      flagName(entry),
      { type: entry.flag[1].includes('<') ? 'string' : 'boolean' } as const,
    ]),
  );
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const flags = Object.entries(values).map(([name, value]) => [variableName(name), String(value)]);
  return { args, env: { ...env, ...Object.fromEntries(flags) }, folder: resolve(root, positionals[0] ?? '.') };
}

/** Starts this sreview with the listed arguments. */
async function whyNotServing(args: string[], root: string, env: Env): Promise<string | null> {
  const clientInfo = { name: 'doctor', version: '1' };
  const input = [
    { id: 1, method: 'initialize', params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo } },
    { method: 'notifications/initialized' },
    { id: 2, method: 'tools/list' },
  ].map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const options = { cwd: root, env, input: input.join(''), timeoutMs: START_TIMEOUT_MS };
  const result = await runToEnd(process.execPath, [packagePath('bin', 'sreview.js'), 'mcp', ...args], options);
  return complaintOf(result) ?? (result.stdout.includes('"name":"review"') ? null : 'it lists no tools');
}

function settingsOf({ env, folder }: ServerStart, call: Call): Promise<Settings> {
  return withCall(
    { ...call, cwd: folder, env, given: settingsFromVariables(env) },
    async (started) => (await loadRules(started, { change: null, trust: 'person' })).settings,
  );
}

/** The caller's variables that the review depends on, and that Codex would keep from the server. */
function withheldByCodex(entry: ServerEntry, { env }: ServerStart, served: Settings, call: Call): SetupProblem | null {
  const inShell = settingsFromVariables(call.env).provider;
  const provider = (!env.SREVIEW_PROVIDER && inShell) || served.provider;
  const own =
    call.env.XDG_CONFIG_HOME && existsSync(join(call.env.XDG_CONFIG_HOME, 'sreview')) ? 'XDG_CONFIG_HOME' : [];
  const needed = [own, provider === served.provider ? [] : 'SREVIEW_PROVIDER', MODEL_VARIABLES[provider]].flat();
  const withheld = needed.filter((name) => call.env[name] && !env[name] && !(name in entry.env));
  if (withheld.length === 0) return null;
  const remedy = `Set env_vars = ${JSON.stringify([...entry.env_vars, ...withheld])} in its table.`;
  return { problem: `Codex does not pass on ${withheld.join(' or ')}.`, remedy };
}

function codexTimeout({ tool_timeout_sec: allowed }: ServerEntry, { timeout, hook }: Settings): SetupProblem | null {
  const needed = timeout ?? hook.timeout;
  if (allowed > needed) return null;
  return {
    problem: `Codex ends a call after ${allowed} s, and a review may take ${needed} s.`,
    remedy: `Set tool_timeout_sec = ${Math.max(600, 2 * needed)} in its table.`,
  };
}

/** Throws a UsageError if the server would have no model, address or key. It sends no request. */
async function openReviewer(served: Settings, { env }: ServerStart, call: Call): Promise<void> {
  // A cloud's login is known only by trying it, and rests on variables that the trial does not set.
  if (!served.useModel || served.provider === 'bedrock' || served.provider === 'vertex') return;
  await openModels(served, { ...call, env, masker: createMasker([]) }).provider();
}

/** The first thing that would keep an agent from getting a review, or null. */
export async function problemWith(
  { client, entry }: McpListing,
  root: string,
  settings: Settings,
  call: Call,
): Promise<SetupProblem | null> {
  if (!entry)
    return {
      problem: 'The file or its entry cannot be parsed.',
      remedy: 'Correct its syntax. `command` names only the program, and `args` is a list that starts with "mcp".',
    };
  if (!entry.enabled || entry.disabled_tools.includes('review'))
    return { problem: 'Its `review` tool is turned off.', remedy: 'Remove `enabled` or `disabled_tools` there.' };
  const isCodex = client === 'Codex';
  const known: Env = { ...call.env, workspaceFolder: root, CLAUDE_PROJECT_DIR: root, userHome: homeOf(call.env) };
  const expand = (text: string): string =>
    isCodex
      ? text
      : text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, or = '') => known[name] ?? or);
  if (entry.cwd && !isFolder(resolve(root, expand(entry.cwd))))
    return { problem: `Its cwd, ${entry.cwd}, is not a folder.`, remedy: 'Correct it, or remove it.' };
  const command = expand(entry.command);
  if (!(command.includes('/') ? isExecutable(resolve(root, command)) : findProgram(command, call.env)))
    return { problem: `Its command, ${command}, is not found.`, remedy: 'Give the full path of sreview there.' };

  // A shell or another wrapper can change the folder, the arguments and the variables.
  const { isWrapped } = entry.launch;
  const judged = (found: SetupProblem | null): SetupProblem | null =>
    found && isWrapped
      ? { ...found, remedy: `Unless ${command} sees to that: ${found.remedy}`, isDoubtful: true }
      : found;
  const inShell: Env = { ...call.env, PWD: root };
  const expandWord = (word: string): string =>
    isWrapped
      ? expand(word)
          .replace(/^~(?=\/|$)/, '$HOME')
          .replace(/\$\{?(\w+)\}?/g, (whole, name: string) => inShell[name] ?? whole)
      : expand(word);
  const program = expandWord(entry.launch.program);
  if (isAbsolute(program) && !existsSync(program))
    return judged({ problem: `${program} is not found.`, remedy: 'Give the full path of sreview there.' });

  const inherited = Object.entries(call.env).filter(
    ([name]) => !isCodex || CODEX_VARIABLES.includes(name) || entry.env_vars.includes(name),
  );
  const listed = Object.entries({ ...entry.env, ...entry.launch.env })
    .filter(([name]) => SAFE_TO_SET.test(name))
    .map(([name, value]) => [name, expand(String(value))]);
  const env: Env = Object.fromEntries([...inherited, ...listed]);
  const start = startOf(entry.launch.args.map(expandWord), env, root);
  const complaint = await whyNotServing(start.args, root, env);
  if (complaint)
    return judged({
      problem: `The server does not start: ${complaint}`,
      remedy: 'Correct it by `sreview mcp --help`.',
    });

  try {
    const served = await settingsOf(start, call);
    const withheld = isCodex ? judged(withheldByCodex(entry, start, served, call)) : null;
    const late = isCodex ? codexTimeout(entry, served) : null;
    const found = withheld?.isDoubtful ? (late ?? withheld) : (withheld ?? late);
    if (!found) await openReviewer(served, start, call);
    return found;
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // As on the `credentials` line, --no-model makes a missing key a warning.
    const isDoubtful = error.code === 'no-credentials' && !settings.useModel;
    return judged({
      problem: `The server starts, but cannot review. ${error.message}`,
      remedy: error.remedy,
      isDoubtful,
    });
  }
}
