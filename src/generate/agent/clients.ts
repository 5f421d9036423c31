// The agents that sreview knows by name: how each is started, where it keeps its login, and what it prints.

import * as z from 'zod';
import type { GENERATORS } from '../../core/choices.ts';
import type { Env } from '../../core/environment.ts';
import type { Usage } from '../../core/report.ts';

/** What one line of an agent's output says. */
export interface AgentEvent {
  /** A tool that it has begun to use. */
  action?: string | undefined;
  /** Its last message so far, or more of that. */
  message?: string | undefined;
  addition?: string;
  error?: string | undefined;
  /** Why it is asking its model again. */
  retry?: string;
  /** It stopped because it had spent what it was allowed. */
  isOverBudget?: boolean;
  usage?: Partial<Usage>;
}

export interface ClientFile {
  /** From the client's folder. */
  name: string;
  /** From HOME, if the file is there while no variable moves the folder. */
  usualPlace?: string;
  /** The keys to pass on. The others hold hooks, MCP servers, and tokens for other services. */
  keys?: string[];
  /** Reads, from those keys, the variables that the file names as its login. */
  variables?: z.ZodType<string[]>;
}

export interface AgentClient {
  install: string;
  signIn: string;
  /** Its folder, from HOME, and the variable that moves it. */
  folder: string;
  movedFolder(env: Env): string | undefined;
  files: ClientFile[];
  /** The variables that hold its login, endpoint and model. */
  variables(env: Env): RegExp;
  /** Confined, it may run any command, and its own sandbox is off, since sandboxes do not nest. */
  start(options: { isConfined: boolean; dollars: number; env: Env }): { args: string[]; env?: Record<string, string> };
  events: z.ZodType<AgentEvent>;
}

const amount = z.number().nonnegative();
const tokens = amount.catch(0);
const ToolInput = z.object({ command: z.string(), file_path: z.string(), pattern: z.string() }).partial().catch({});
const ErrorText = z.object({ message: z.string() });

const actionOf = (tool: string, input: z.infer<typeof ToolInput>): string =>
  input.command ? `running ${input.command}` : `using ${tool} ${input.file_path ?? input.pattern ?? ''}`;

/** Claude Code's last line. Any other command may print it too, to report its cost. */
export const ResultLine = z
  .object({
    total_cost_usd: amount,
    result: z.string().optional(),
    is_error: z.boolean().optional(),
    subtype: z.string().optional(),
    errors: z.array(z.string()).catch([]),
    num_turns: amount.catch(1),
    usage: z
      .object({
        input_tokens: tokens,
        cache_read_input_tokens: tokens,
        cache_creation_input_tokens: tokens,
        output_tokens: tokens,
      })
      .optional(),
  })
  .transform(
    ({ usage, ...line }): AgentEvent => ({
      message: line.result,
      error: line.is_error ? line.result || line.errors.join(' ') || 'It reported an error.' : undefined,
      isOverBudget: line.subtype === 'error_max_budget_usd',
      usage: {
        requests: line.num_turns,
        costUsd: line.total_cost_usd,
        ...(usage && {
          inputTokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
          outputTokens: usage.output_tokens,
        }),
      },
    }),
  );

const TokenCounts = z
  .object({ input_tokens: tokens, output_tokens: tokens })
  .transform(({ input_tokens, output_tokens }) => ({ inputTokens: input_tokens, outputTokens: output_tokens }));

const ClaudeCall = z.object({ type: z.literal('tool_use'), name: z.string(), input: ToolInput });

const claude: AgentClient = {
  install: '@anthropic-ai/claude-code',
  signIn: 'Sign in with `claude`, or set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`.',
  folder: '.claude',
  movedFolder: (env) => env.CLAUDE_CONFIG_DIR,
  files: [
    { name: '.credentials.json', keys: ['claudeAiOauth'] },
    { name: '.claude.json', usualPlace: '.claude.json', keys: ['primaryApiKey', 'oauthAccount'] },
    { name: 'settings.json', keys: ['model', 'effortLevel', 'env', 'apiKeyHelper', 'permissions'] },
    { name: 'CLAUDE.md' },
  ],
  variables: (env) =>
    new RegExp(
      [
        '^ANTHROPIC_(?!ADMIN_)',
        '^CLAUDE_CODE_(OAUTH_|CLIENT_|USE_|SKIP_\\w+_AUTH|DISABLE_)',
        ...(env.CLAUDE_CODE_USE_BEDROCK ? ['^AWS_'] : []),
        ...(env.CLAUDE_CODE_USE_VERTEX ? ['^(GOOGLE_(CLOUD|APPLICATION)|GCLOUD|CLOUD_ML|VERTEX)_'] : []),
      ].join('|'),
    ),
  start: ({ isConfined, dollars }) => ({
    args: [
      ...['--print', '--output-format=stream-json', '--verbose', '--no-session-persistence'],
      // The repository's settings could choose its endpoint, and its MCP servers could spend outside the budget.
      ...['--setting-sources=user', '--strict-mcp-config'],
      ...['--permission-mode=acceptEdits', `--max-budget-usd=${dollars.toFixed(4)}`],
      ...(isConfined ? ['--allowedTools=Bash'] : []),
    ],
    env: { DISABLE_AUTOUPDATER: '1' },
  }),
  events: z.union([
    ResultLine,
    z
      .object({ subtype: z.literal('api_retry'), error: z.string(), error_status: z.number().nullish() })
      .transform(({ error, error_status }) => ({ retry: error_status ? `HTTP ${error_status} (${error})` : error })),
    z
      .object({
        type: z.literal('assistant'),
        message: z.object({ content: z.array(ClaudeCall.nullable().catch(null)) }),
      })
      .transform(({ message }) => {
        const call = message.content.findLast(Boolean);
        return { action: call ? actionOf(call.name, call.input) : undefined };
      }),
  ]),
};

const CodexKeyVariable = z
  .object({
    model_provider: z.string(),
    model_providers: z.record(z.string(), z.object({ env_key: z.string().optional() })),
  })
  .transform(({ model_provider, model_providers }) => [model_providers[model_provider]?.env_key ?? []].flat());

const codex: AgentClient = {
  install: '@openai/codex',
  signIn: 'Run `codex login`, or set CODEX_API_KEY.',
  folder: '.codex',
  movedFolder: (env) => env.CODEX_HOME,
  files: [
    { name: 'auth.json' },
    { name: '.env' },
    {
      name: 'config.toml',
      keys: [
        ...['model', 'model_reasoning_effort', 'model_context_window', 'model_provider', 'model_providers'],
        ...['openai_base_url', 'chatgpt_base_url', 'analytics'],
      ],
      variables: CodexKeyVariable,
    },
    { name: 'AGENTS.md' },
  ],
  // It does not read OPENAI_API_KEY.
  variables: () => /^CODEX_(API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)$/,
  start: ({ isConfined }) => ({
    args: ['exec', '--json', '--ephemeral', `--sandbox=${isConfined ? 'danger-full-access' : 'workspace-write'}`],
  }),
  events: z.union([
    z
      .object({ item: z.object({ type: z.literal('agent_message'), text: z.string() }) })
      .transform(({ item }) => ({ message: item.text })),
    z
      .object({ type: z.literal('item.started'), item: z.looseObject({ type: z.string() }) })
      .transform(({ item }) => ({ action: actionOf(item.type, ToolInput.parse(item)) })),
    z.object({ type: z.literal('turn.completed'), usage: TokenCounts }),
    z.object({ type: z.literal('turn.failed'), error: ErrorText }).transform(({ error }) => ({ error: error.message })),
  ]),
};

/** Each proxy variable in both cases, as the user has it, or empty. */
const ownProxies = (env: Env): Record<string, string> =>
  Object.fromEntries(
    ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'].flatMap((upper) => {
      const names = [upper, upper.toLowerCase()];
      return names.map((name) => [name, env[name] ?? names.map((each) => env[each]).find(Boolean) ?? '']);
    }),
  );

const gemini: AgentClient = {
  install: '@google/gemini-cli',
  signIn: 'Sign in with `gemini`, or set GEMINI_API_KEY.',
  folder: '.gemini',
  movedFolder: (env) => env.GEMINI_CLI_HOME && `${env.GEMINI_CLI_HOME}/.gemini`,
  files: [
    { name: 'oauth_creds.json' },
    { name: '.env' },
    { name: 'settings.json', keys: ['security', 'model', 'privacy'] },
    { name: 'GEMINI.md' },
  ],
  variables: () =>
    /^(GEMINI_(API_KEY|MODEL|CLI_CUSTOM_HEADERS)|GOOGLE_(API_KEY|APPLICATION_|CLOUD_|GENAI_|(GEMINI|VERTEX)_BASE_URL)|CODE_ASSIST_)/,
  start: ({ isConfined, env }) => ({
    args: ['--output-format=stream-json', '--skip-trust', `--approval-mode=${isConfined ? 'yolo' : 'auto_edit'}`],
    env: {
      // It fills unset variables from the repository's .env, which must not choose the route, endpoint or key.
      ...ownProxies(env),
      GEMINI_TELEMETRY_ENABLED: 'false',
      GEMINI_CLI_CUSTOM_HEADERS: '',
      GOOGLE_GEMINI_BASE_URL: '',
      GOOGLE_VERTEX_BASE_URL: '',
      CODE_ASSIST_ENDPOINT: 'https://cloudcode-pa.googleapis.com',
      // Unconfined, it may find the user's own key in ~/.env.
      ...(isConfined && { GEMINI_SANDBOX: 'false', GEMINI_API_KEY: '', GOOGLE_API_KEY: '' }),
    },
  }),
  events: z.union([
    z
      .object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() })
      .transform(({ content }) => ({ addition: content })),
    z
      .object({ type: z.literal('tool_use'), tool_name: z.string(), parameters: ToolInput })
      .transform(({ tool_name, parameters }) => ({ action: actionOf(tool_name, parameters), message: '' })),
    z
      .object({ type: z.literal('result'), error: ErrorText.optional(), stats: TokenCounts.optional() })
      .transform(({ error, stats }) => ({ error: error?.message, ...(stats && { usage: stats }) })),
  ]),
};

export const CLIENTS: Record<Exclude<(typeof GENERATORS)[number], 'builtin'>, AgentClient> = { claude, codex, gemini };
