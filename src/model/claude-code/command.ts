import type { Env } from '../../core/environment.ts';
import { TRANSIENT_TRIES } from '../retry.ts';
import type { Conversation } from '../types.ts';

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

export function clientArguments({ model, effort }: Conversation, systemPromptFile: string): string[] {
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
/** Variables that select the client's login and endpoint. These are passed on. */
const ACCESS =
  /^CLAUDE_(\w*CONFIG_DIR|CODE_(OAUTH_|CLIENT_|CERT_|PROXY_|SKIP_\w+_AUTH|USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_|GATEWAY_)))/;

export function clientEnvironment(env: Env): Env {
  const kept = Object.entries(env).filter(([name]) => ACCESS.test(name) || !INHERITED_CONTEXT.test(name));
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
