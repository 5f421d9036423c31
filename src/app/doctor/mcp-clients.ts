// Where coding agents' settings list `sreview mcp`, and how they start it.

import { basename, join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { type Env, homeOf } from '../../core/environment.ts';
import { orElse } from '../../core/errors.ts';
import { textOf } from '../../core/paths.ts';
import { parseJsonFile } from '../../rules/parse.ts';

const CODEX_TIMEOUT_SECONDS = 60;
/** Programs that start sreview with the arguments and variables that they were given. */
const DIRECT = /^(sreview(\.js)?|node|npx|npm|pnpm|pnpx|yarn|bun|bunx|env)$/;
/** A word with its quotes, or an operator. */
const SHELL_WORD = /\d*[;&|<>]+|(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|<>])+/g;

const ListedServer = z.object({
  command: z.string(),
  args: z.array(z.string()).default([]),
  env: z.record(z.string(), z.unknown()).default({}),
  env_vars: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]),
  cwd: z.string().optional(),
  enabled: z.boolean().default(true),
  disabled_tools: z.array(z.string()).default([]),
  tool_timeout_sec: z.number().default(CODEX_TIMEOUT_SECONDS),
});

interface ListedLaunch {
  program: string;
  /** Those after `mcp`. */
  args: string[];
  /** Set by words of the form NAME=VALUE before the program. */
  env: Record<string, string>;
  isWrapped: boolean;
}

export type ServerEntry = z.infer<typeof ListedServer> & { launch: ListedLaunch };

const Servers = z.record(z.string(), z.unknown()).optional();
const ClientSettings = z.object({
  mcpServers: Servers,
  mcp_servers: Servers,
  projects: z.record(z.string(), z.object({ mcpServers: Servers })).optional(),
});

export interface McpListing {
  client: 'Claude Code' | 'Codex' | 'Cursor';
  file: string;
  /** Null where the file, or its entry named sreview, cannot be parsed. */
  entry: ServerEntry | null;
}

/** The simple commands of a shell script, as their words. Nothing is expanded. */
function commandsIn(script: string): string[][] {
  const commands: string[][] = [[]];
  for (const word of script.replaceAll('\n', ';').match(SHELL_WORD) ?? []) {
    if (/^\d*[;&|<>]/.test(word)) commands.push([]);
    else commands.at(-1)?.push(word.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3'));
  }
  return commands;
}

/** Finds `sreview mcp` in a command, or else in a script among its arguments. */
export function launchIn(command: string, args: string[]): ListedLaunch | null {
  for (const [index, words] of [[command, ...args], ...args.flatMap(commandsIn)].entries()) {
    const at = words.findIndex((word, n) => words[n + 1] === 'mcp' && /\bsreview\S*$/.test(word));
    if (at === -1) continue;
    const assignments = words.slice(0, at).flatMap((word) => [...word.matchAll(/^(\w+)=(.*)$/gs)]);
    return {
      program: words[at] ?? '',
      args: words.slice(at + 2),
      env: Object.fromEntries(assignments.map(([, name, value]) => [name, value])),
      isWrapped: index > 0 || !DIRECT.test(basename(command)),
    };
  }
  return null;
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
  const servers = { ...settings.mcpServers, ...settings.mcp_servers, ...settings.projects?.[root]?.mcpServers };
  return Object.entries(servers).flatMap(([name, listed]) => {
    const server = ListedServer.safeParse(listed).data;
    const launch = server && launchIn(server.command, server.args);
    if (launch) return { ...server, launch };
    // Any other may be a script of the user's own, or a server elsewhere, which cannot be judged here.
    const isMalformed = server
      ? /^sreview$|\bsreview\s+mcp\b/.test(server.command)
      : name === 'sreview' && 'command' in Object(listed);
    return isMalformed ? [null] : [];
  });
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
