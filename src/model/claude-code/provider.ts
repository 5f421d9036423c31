import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import { tempFolderOf } from '../../core/environment.ts';
import { UsageError } from '../../core/errors.ts';
import { prompt } from '../../core/prompts.ts';
import { addUsage, NO_USAGE, type Usage } from '../../core/report.ts';
import { runToEnd } from '../../core/subprocess.ts';
import { refusal, type ToolResult } from '../../core/tool.ts';
import { judgeStop, textBlocks } from '../anthropic/messages.ts';
import { type Channel, createProvider, type Reply, type ToolAnswer } from '../conversation.ts';
import { cutAtLimit, malformed, quoted, type RetryableError, retryable, TRANSIENT_TRIES, tooLong } from '../faults.ts';
import { LEAST_ROOM, PromptLength, REPLY_TOKENS } from '../size.ts';
import type { Conversation, Fault, Provider, ProviderOptions } from '../types.ts';
import { clientEnvironment, NEEDED_FLAGS, PROGRAM, startClient } from './process.ts';
import { type ClientOutcome, type ClientReply, ClientSession } from './session.ts';
import { serveTools } from './tool-server.ts';

const HELP_TIMEOUT_MS = 30_000;

/** The user's own Claude Code, signed in however they chose, as one process for each conversation. */
export async function openClaudeCode(options: ProviderOptions): Promise<Provider> {
  const help = await runToEnd(PROGRAM, ['--help'], {
    cwd: tempFolderOf(options.env),
    env: clientEnvironment(options.env),
    timeoutMs: HELP_TIMEOUT_MS,
  });
  if (help.exit === 'missing') {
    throw new UsageError(
      'provider-unusable',
      `The claude-code provider needs Claude Code, and there is no \`${PROGRAM}\` on PATH.`,
      'Install it with `npm install -g @anthropic-ai/claude-code`, run `claude` once to sign in, then try again.',
    );
  }
  if (help.exit !== 0) {
    throw new UsageError(
      'provider-unusable',
      `\`${PROGRAM} --help\` failed: ${quoted(help.stderr || `exit ${help.exit}`)}`,
      'Install Claude Code again, or use another --provider.',
    );
  }
  const listed = new Set(help.stdout.toString().match(/--[\w-]+/g));
  const missing = NEEDED_FLAGS.filter((flag) => !listed.has(flag));
  if (missing.length > 0) {
    throw new UsageError(
      'provider-unusable',
      `This version of Claude Code lacks ${missing.join(', ')}, so the reviewer could not be kept isolated.`,
      'Run `claude update`. Version 2.1.358 is known to work.',
    );
  }
  return createProvider(options.signal, (conversation) => new ClaudeCodeChannel(conversation, options));
}

/** The client cannot make its next request until it has the tool results, so delaying them enforces the budget. */
class ClaudeCodeChannel implements Channel {
  usage: Usage = NO_USAGE;
  private readonly length = new PromptLength();
  private session: ClientSession | undefined;
  private replyTokens: number;
  private results: [callId: string, result: CallToolResult][] = [];
  private messages: object[];

  constructor(
    private readonly conversation: Conversation,
    private readonly options: ProviderOptions,
  ) {
    const { system, tools, history = [], shared, opening, effort } = conversation;
    this.messages = [message('user', shared, opening)];
    this.length.add([system, tools, history, this.messages]);
    this.replyTokens = REPLY_TOKENS[effort];
  }

  add(answers: ToolAnswer[], words: string[]): void {
    // The client itself answers a call to a tool that does not exist.
    const asked = answers.filter(({ call }) => this.conversation.tools.some((tool) => tool.name === call.name));
    this.results = asked.map((answer) => [
      answer.call.id,
      mcpResult(answer.result, answer === asked.at(-1) ? words : []),
    ]);
    if (answers.length === 0) this.messages = [message('user', ...words)];
    this.length.add([this.results, this.messages]);
  }

  async next(onBegin: () => void): Promise<Reply | Fault> {
    for (let tried = 1; ; tried++) {
      const outcome = await this.request(onBegin);
      if ('kind' in outcome) return outcome;
      if ('retry' in outcome) {
        this.options.progress.note(`${outcome.retry.cause}. Claude Code tries again in ${outcome.seconds} s.`);
        if (tried >= TRANSIENT_TRIES) return outcome.retry.fault;
        continue;
      }
      const { calls, idle } = outcome;
      const failure = this.judge(outcome);
      if (failure === null) return { calls, paused: false };
      if ('kind' in failure) return failure;
      if (tried >= failure.tries) return failure.fault;

      // The client keeps a broken reply in its history, so the model has to be told that its calls were not run.
      this.options.progress.note(`${failure.cause}. Asking again.`);
      const notRun = prompt('model/not-run');
      this.results = calls.map((call) => [call.id, mcpResult(refusal(notRun), [])]);
      if (idle) this.messages = [message('user', notRun)];
    }
  }

  async close(): Promise<void> {
    await this.session?.client.stop();
  }

  private judge({ stop, calls, callsAreWhole, idle }: ClientReply): RetryableError | Fault | null {
    const hasCalls = calls.length > 0;
    if (stop === null) {
      return retryable('The connection ended before a whole reply had come', 'Check the network, then run again.', 3);
    }
    if (stop.stop_reason === 'max_tokens') {
      const { effort, model } = this.conversation;
      if (this.replyTokens < REPLY_TOKENS[effort]) return this.options.budget.exhausted(model);
      return {
        cause: `The reply was cut at ${this.replyTokens} tokens`,
        fault: cutAtLimit(this.replyTokens),
        tries: 3,
      };
    }
    return (
      judgeStop(stop, hasCalls, callsAreWhole) ??
      (hasCalls || idle ? null : malformed('The reply was empty or unfinished'))
    );
  }

  /** Lets the client make one request, if the budget and the window allow it. */
  private async request(onBegin: () => void): Promise<ClientOutcome> {
    const { budget, signal, contextWindow } = this.options;
    if (contextWindow !== null && contextWindow - this.length.tokens < LEAST_ROOM) {
      return tooLong(`about ${this.length.tokens} tokens of ${contextWindow}`);
    }
    const reservation = await budget.reserve(this.conversation.model, this.length.worstCase(this.replyTokens), signal);
    if ('kind' in reservation) return reservation;
    try {
      const session = this.session ?? (await this.start(reservation.outputTokens));
      for (const [callId, result] of this.results.splice(0)) session.tools.answer(callId, result);
      for (const waiting of this.messages.splice(0)) session.client.send(waiting);
      return await session.follow(onBegin);
    } finally {
      const used = this.session?.used ?? null;
      if (used) this.length.correct(used);
      this.usage = addUsage(this.usage, reservation.settle(used));
    }
  }

  private async start(replyTokens: number): Promise<ClientSession> {
    this.replyTokens = replyTokens;
    const tools = await serveTools(this.conversation.tools, (response) => client.send(response));
    const client = startClient(this.conversation, replyTokens, this.options.env);
    this.session = new ClientSession(client, tools, this.conversation, this.options.signal);
    for (const { role, text } of this.conversation.history ?? []) {
      client.send({ ...message(role, text), shouldQuery: false });
      // The client queues a user's turn but records an assistant's at once, which would put them out of order.
      if (role === 'user') await this.session.follow();
    }
    return this.session;
  }
}

function message(role: 'user' | 'assistant', ...texts: string[]): object {
  return { type: role, message: { role, content: textBlocks(...texts) } };
}

function mcpResult({ text, images = [], isError }: ToolResult, words: string[]): CallToolResult {
  const pictures = images.map(({ mediaType, base64 }) => ({
    type: 'image' as const,
    mimeType: mediaType,
    data: base64,
  }));
  return { content: [...textBlocks(text), ...pictures, ...textBlocks(...words)], isError };
}
