// Where coding agents' settings list `sreview mcp`, and what would keep it from working there.

import { join, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { type Env, homeOf } from '../core/environment.ts';
import { orElse } from '../core/errors.ts';
import { packagePath } from '../core/package.ts';
import { findProgram, isExecutable, textOf } from '../core/paths.ts';
import { complaintOf, runToEnd } from '../core/subprocess.ts';
import { parseJsonFile } from '../rules/parse.ts';
import type { Settings } from '../rules/settings.ts';

const CODEX_TIMEOUT_SECONDS = 60;
const START_TIMEOUT_MS = 30_000;
/** What follows the vendor's name in the variables by which its model is reached. */
const MODEL_VARIABLES = ['API_KEY', 'AUTH_TOKEN', 'BASE_URL'];

const ServerEntry = z.object({
  command: z.string(),
  args: z.array(z.string()),
  env: z.record(z.string(), z.unknown()).default({}),
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  tool_timeout_sec: z.number().default(CODEX_TIMEOUT_SECONDS),
});
type ServerEntry = z.infer<typeof ServerEntry>;

const Servers = z.record(z.string(), z.unknown()).optional();
const ClientSettings = z.object({
  mcpServers: Servers,
  mcp_servers: Servers,
  projects: z.record(z.string(), z.object({ mcpServers: Servers })).optional(),
});

interface SetupProblem {
  problem: string;
  remedy: string;
}

export interface McpListing {
  client: 'Claude Code' | 'Codex' | 'Cursor';
  file: string;
  /** Null where the file names sreview but cannot be parsed. */
  entry: ServerEntry | null;
}

function entriesIn(file: string, root: string): (ServerEntry | null)[] {
  const text = textOf(file);
  if (!text.includes('sreview')) return [];
  const read = (): z.infer<typeof ClientSettings> =>
    file.endsWith('.toml')
      ? ClientSettings.parse(parseToml(text))
      : parseJsonFile(Buffer.from(text), file, ClientSettings);
  const settings = orElse(read, null);
  if (!settings) return [null];
  return Object.values({ ...settings.mcpServers, ...settings.mcp_servers, ...settings.projects?.[root]?.mcpServers })
    .flatMap((server) => ServerEntry.safeParse(server).data ?? [])
    .filter(({ command, args }) => /\bsreview\S* mcp( |$)/.test([command, ...args].join(' ')));
}

export function findMcpListings(root: string, env: Env): McpListing[] {
  const home = homeOf(env);
  const files: Record<McpListing['client'], string[]> = {
    'Claude Code': [join(root, '.mcp.json'), join(env.CLAUDE_CONFIG_DIR || home, '.claude.json')],
    Codex: [join(root, '.codex/config.toml'), join(env.CODEX_HOME || join(home, '.codex'), 'config.toml')],
    Cursor: [join(root, '.cursor/mcp.json'), join(home, '.cursor/mcp.json')],
  };
  return (Object.keys(files) as McpListing['client'][]).flatMap((client) =>
    [...new Set(files[client])].flatMap((file) => entriesIn(file, root).map((entry) => ({ client, file, entry }))),
  );
}

/** Starts this sreview with the listed arguments. The listed command is never run, since a repository can choose it. */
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

/** A flag's value in the listed arguments, or else its variable's. */
function givenIn({ args, env }: ServerEntry, flag: string): string | undefined {
  const value = new RegExp(`--${flag}[ =](\\S+)`).exec(args.join(' '))?.[1] ?? env[`SREVIEW_${flag.toUpperCase()}`];
  return value === undefined ? undefined : String(value);
}

function codexProblem(entry: ServerEntry, { hook, provider }: Settings, env: Env): SetupProblem | null {
  const [vendor] = (givenIn(entry, 'provider') ?? provider).toUpperCase().split('-');
  const passed = [...entry.env_vars, ...Object.keys(entry.env)];
  const withheld = MODEL_VARIABLES.map((name) => `${vendor}_${name}`).filter(
    (name) => env[name] && !passed.includes(name),
  );
  if (withheld.length > 0) {
    const remedy = `Set env_vars = ${JSON.stringify([...entry.env_vars, ...withheld])} in its table.`;
    return { problem: `Codex does not pass on ${withheld.join(' or ')}.`, remedy };
  }
  const needed = Number(givenIn(entry, 'timeout') ?? hook.timeout);
  if (entry.tool_timeout_sec > needed) return null;
  return {
    problem: `Codex ends a call after ${entry.tool_timeout_sec} s, and a review may take ${needed} s.`,
    remedy: `Set tool_timeout_sec = ${Math.max(600, 2 * needed)} in its table.`,
  };
}

/** The first thing that would keep an agent from getting a review, or null. */
export async function problemWith(
  { client, entry }: McpListing,
  root: string,
  settings: Settings,
  env: Env,
): Promise<SetupProblem | null> {
  if (!entry) return { problem: 'The file cannot be parsed.', remedy: 'Correct its syntax.' };
  const folders: Env = { ...env, workspaceFolder: root, CLAUDE_PROJECT_DIR: root, userHome: homeOf(env) };
  const expand = (text: string): string =>
    client === 'Codex'
      ? text
      : text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, or = '') => folders[name] ?? or);
  const command = expand(entry.command);
  if (!(command.includes('/') ? isExecutable(resolve(root, command)) : findProgram(command, env)))
    return { problem: `Its command, ${command}, is not found.`, remedy: 'Give the full path of sreview there.' };
  const complaint = await whyNotServing(entry.args.slice(entry.args.indexOf('mcp') + 1).map(expand), root, env);
  if (complaint)
    return { problem: `The server does not start: ${complaint}`, remedy: 'Correct it by `sreview mcp --help`.' };
  return client === 'Codex' ? codexProblem(entry, settings, env) : null;
}
