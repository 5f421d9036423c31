import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { type Env, tempFolderOf } from '../../core/environment.ts';
import { systemCodeOf } from '../../core/errors.ts';
import { TRANSIENT_TRIES } from '../faults.ts';
import type { Conversation } from '../types.ts';
import { wellFormed } from '../well-formed.ts';

export const PROGRAM = 'claude';
export const SERVER = 'sreview';

/** Without these the client adds settings, hooks, skills, the user's MCP servers and git history, or saves the conversation. */
const ISOLATION = ['--restricted', '--strict-mcp-config', '--disable-slash-commands', '--no-session-persistence'];
const STREAMING = [
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--verbose',
  '--include-partial-messages',
];

/** What the client's --help must list. */
export const NEEDED_FLAGS = [...ISOLATION, '--system-prompt', '--tools', '--include-partial-messages', '--effort'];

function clientArguments({ model, effort }: Conversation, systemPromptFile: string): string[] {
  // An `sdk` server is reached over the client's own stdin and stdout, so no port is opened.
  const servers = { mcpServers: { [SERVER]: { type: 'sdk', name: SERVER } } };
  return [
    '--print',
    ...ISOLATION,
    ...STREAMING,
    ...['--tools', ''],
    `--system-prompt-file=${systemPromptFile}`,
    `--mcp-config=${JSON.stringify(servers)}`,
    `--allowedTools=mcp__${SERVER}`,
    '--permission-mode=dontAsk',
    `--model=${model}`,
    `--effort=${effort}`,
  ];
}

/** Started from a git hook or an agent's hook, sreview inherits variables that point to the author's repository and conversation. */
const INHERITED_CONTEXT = /^(GIT_|CLAUDE|(OLD)?PWD$|MAX_THINKING_TOKENS$)/;
/** The credentials of code hosts, CI jobs, registries and other vendors, and addresses that can hold them. */
const OTHERS_ACCESS = /^((GH|GITHUB|GITLAB|GL|CI|ACTIONS|OPENAI|GEMINI|CODEX|SREVIEW)_|(NPM|NODE_AUTH)_TOKEN$)/;
/** Variables that select the client's login and endpoint. These are passed on. */
const ACCESS =
  /^CLAUDE_(\w*CONFIG_DIR|CODE_(OAUTH_|CLIENT_|CERT_|PROXY_|SKIP_\w+_AUTH|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_|GATEWAY_)))/;

export function clientEnvironment(env: Env): Env {
  const kept = Object.entries(env).filter(
    ([name]) => ACCESS.test(name) || !(INHERITED_CONTEXT.test(name) || OTHERS_ACCESS.test(name)),
  );
  return {
    ...Object.fromEntries(kept),
    // Otherwise `@path` in a diff inlines that file.
    CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
    CLAUDE_CODE_DISABLE_CLAUDE_MDS: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    // The tools keep the names that the prompts use, and are all offered at once.
    CLAUDE_AGENT_SDK_MCP_NO_PREFIX: '1',
    ENABLE_TOOL_SEARCH: 'false',
    // The client must not summarise the history or truncate results, and must stream every reply so that it can be checked.
    DISABLE_COMPACT: '1',
    MAX_MCP_OUTPUT_TOKENS: '1000000',
    CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
    // Our tools have their own time limits.
    MCP_TOOL_TIMEOUT: '86400000',
    CLAUDE_CODE_MAX_RETRIES: String(TRANSIENT_TRIES - 1),
  };
}

export interface ClientProcess {
  lines: AsyncIterable<string>;
  send(message: object): void;
  /** The end of what it wrote to stderr, once it has exited. */
  stderrTail(): Promise<string>;
  /** Ends it and all that it started, and removes its folder. */
  stop(): Promise<void>;
}

/** Time for the client to finish writing its own files, which SIGKILL could leave half written. */
const GRACE_SECONDS = 2;

/** Descriptor 3 closes when sreview dies, even by SIGKILL, and the watcher then ends the client's process group. */
const WATCHED = `
(trap '' TERM; read -r _ <&3; kill -TERM 0; rm -rf -- "$0"; sleep ${GRACE_SECONDS}; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-`;

export function startClient(conversation: Conversation, replyTokens: number, env: Env): ClientProcess {
  const folder = mkdtempSync(join(tempFolderOf(env), 'sreview-claude-'));
  const [cwd, systemFile] = [join(folder, 'empty'), join(folder, 'system.md')];
  mkdirSync(cwd);
  writeFileSync(systemFile, conversation.system);
  const child = execa('/bin/sh', ['-c', WATCHED, folder, PROGRAM, ...clientArguments(conversation, systemFile)], {
    cwd,
    env: { ...clientEnvironment(env), CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(replyTokens) },
    extendEnv: false,
    detached: true,
    cleanup: false,
    buffer: false,
    reject: false,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  let stderr = '';
  // execa's promise also waits for descriptor 3, which the watcher holds open after the client has exited.
  const exited = Promise.race([child, new Promise((resolve) => child.on('exit', resolve))]);
  const stderrClosed = new Promise((resolve) => child.stderr.on('close', resolve));
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });

  const withinGrace = (event: Promise<unknown>): Promise<unknown> =>
    Promise.race([event, sleep(GRACE_SECONDS * 1000, null, { ref: false })]);
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, signal);
    } catch (error) {
      // The group is gone already, which macOS reports as EPERM.
      if (systemCodeOf(error) !== 'ESRCH' && systemCodeOf(error) !== 'EPERM') throw error;
    }
  };

  return {
    lines: createInterface({ input: child.stdout }),
    send: (message) => child.stdin.write(`${JSON.stringify(wellFormed(message))}\n`),
    stderrTail: () => withinGrace(stderrClosed).then(() => stderr),
    async stop(): Promise<void> {
      signalGroup('SIGTERM');
      await withinGrace(exited);
      signalGroup('SIGKILL');
      await exited;
      for (const stream of child.stdio) stream?.destroy();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
