import { JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { unlessAborted } from '../../core/async.ts';
import { orElse } from '../../core/errors.ts';
import { diagnose } from '../anthropic/errors.ts';
import { areWhole, type Stop, tokensUsed } from '../anthropic/messages.ts';
import type { ToolCall } from '../conversation.ts';
import { LONGEST_WAIT_MS, quoted, type RetryableError } from '../faults.ts';
import { NO_TOKENS, type Tokens } from '../prices.ts';
import type { Conversation, Fault } from '../types.ts';
import type { ClientProcess } from './process.ts';
import type { ToolServer } from './tool-server.ts';

const Counts = z.record(z.string(), z.unknown());

const StreamEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message_start'), message: z.object({ usage: Counts.catch({}) }) }),
  z.object({
    type: z.literal('message_delta'),
    delta: z.object({
      stop_reason: z.string().nullable(),
      stop_sequence: z.string().nullish(),
      stop_details: z.object({ category: z.string().nullish() }).nullish(),
    }),
    usage: Counts.catch({}),
  }),
  z.object({
    type: z.literal('content_block_delta'),
    index: z.number(),
    delta: z.object({ partial_json: z.string() }),
  }),
  z.object({ type: z.literal('message_stop') }),
]);

const Call = z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: z.unknown() });

const ClientEvent = z.union([
  z.object({ type: z.literal('stream_event'), event: StreamEvent }).transform(({ event }) => event),
  z
    .object({ type: z.literal('assistant'), message: z.object({ content: z.array(Call.nullable().catch(null)) }) })
    .transform(({ message }) => ({ type: 'calls' as const, calls: message.content.filter((call) => call !== null) })),
  z
    .object({ subtype: z.literal('init'), tools: z.array(z.string()) })
    .transform(({ tools }) => ({ type: 'init' as const, tools })),
  z
    .object({
      subtype: z.literal('api_retry'),
      retry_delay_ms: z.number(),
      error_status: z.number().nullish(),
      error: z.string().catch(''),
    })
    .transform((retry) => ({ type: 'retry' as const, ...retry })),
  z.object({
    type: z.literal('result'),
    // `subtype` says "success" for a failed login too.
    is_error: z.boolean(),
    result: z.string().catch(''),
    api_error: z.string().catch(''),
    api_error_status: z.number().nullable().catch(null),
  }),
  z.object({
    type: z.literal('control_request'),
    request_id: z.string(),
    request: z.object({ message: JSONRPCMessageSchema.optional().catch(undefined) }),
  }),
]);
type ClientEvent = z.infer<typeof ClientEvent>;

/** One line of the client's output, or null for a line that sreview does not use. */
function readEvent(line: string): ClientEvent | null {
  return orElse(() => ClientEvent.parse(JSON.parse(line)), null);
}

/** `stop` is null if the stream broke. An `idle` client waits for a message. */
export interface ClientReply {
  stop: Stop | null;
  calls: ToolCall[];
  callsAreWhole: boolean;
  idle: boolean;
}

/** How one request of the client's ended. */
export type ClientOutcome = ClientReply | { retry: RetryableError; seconds: number } | Fault;

const LOGIN_REMEDY = 'Run `claude` and sign in, then run sreview again.';

/** Follows a running client, one request to the service at a time. */
export class ClientSession {
  /** What the request being followed has used so far. Null if none was made. */
  used: Tokens | null = null;
  private readonly lines: AsyncIterator<string>;
  private unreadEvent: ClientEvent | null = null;

  constructor(
    readonly client: ClientProcess,
    readonly tools: ToolServer,
    private readonly conversation: Conversation,
    private readonly signal: AbortSignal,
  ) {
    this.lines = client.lines[Symbol.asyncIterator]();
  }

  async follow(onBegin?: () => void): Promise<ClientOutcome> {
    this.used = null;
    const calls: ToolCall[] = [];
    let counts = {};
    let stop: Stop | null = null;
    // After a reply with no tool call, the client either ends its turn or makes another request. The next event shows which.
    let stopped = false;
    const inputs = new Map<number, string>();
    const reply = (idle: boolean): ClientReply => ({ stop, calls, callsAreWhole: areWhole(inputs.values()), idle });
    for (;;) {
      const event = await this.nextEvent();
      if (event === null) return failure(`exited early (${quoted(await this.client.stderrTail())})`);
      if ((event.type === 'message_start' && this.used !== null) || (event.type === 'retry' && stopped)) {
        this.unreadEvent = event;
        return reply(false);
      }
      switch (event.type) {
        case 'init': {
          const ours = this.conversation.tools.map((tool) => tool.name);
          if (String(event.tools.toSorted()) === String(ours.toSorted())) break;
          return failure(`offered the model the tools ${quoted(event.tools.join(', '))} in place of sreview's`);
        }
        case 'message_start':
          onBegin?.();
          counts = event.message.usage;
          this.used = tokensUsed(counts);
          break;
        case 'calls':
          calls.push(...event.calls);
          if (calls.length > 0 && this.used === null)
            return failure('did not stream a reply, so it could not be checked');
          break;
        case 'content_block_delta':
          inputs.set(event.index, (inputs.get(event.index) ?? '') + event.delta.partial_json);
          break;
        case 'message_delta':
          stop = event.delta;
          this.used = tokensUsed({
            ...counts,
            ...Object.fromEntries(Object.entries(event.usage).filter(([, n]) => n)),
          });
          break;
        case 'message_stop':
          // After a refusal the client may retry with another model. That reply is not wanted.
          if (calls.length > 0 || stop?.stop_reason === 'refusal') return reply(false);
          stopped = true;
          break;
        case 'retry': {
          this.used ??= NO_TOKENS;
          const retry = this.diagnose(event.error_status ?? null, event.error, '');
          const waitIsTooLong = event.retry_delay_ms > LONGEST_WAIT_MS;
          return waitIsTooLong ? retry.fault : { retry, seconds: Math.ceil(event.retry_delay_ms / 1000) };
        }
        case 'result':
          if (!event.is_error || (stop !== null && stop.stop_reason !== 'end_turn')) return reply(true);
          if (event.api_error_status !== null) this.used ??= NO_TOKENS;
          return this.diagnose(event.api_error_status, event.result, event.api_error).fault;
      }
    }
  }

  private diagnose(status: number | null, text: string, name: string): RetryableError {
    const error = { status, text, name, errorCode: null, requestID: null };
    return diagnose(error, this.conversation.model, LOGIN_REMEDY);
  }

  /** Null once the client's output has ended. */
  private async nextEvent(): Promise<ClientEvent | null> {
    let event = this.unreadEvent;
    this.unreadEvent = null;
    while (event === null || event.type === 'control_request') {
      if (event) this.tools.receive(event.request_id, event.request.message);
      const line = await unlessAborted(this.lines.next(), this.signal);
      if (line.done) return null;
      event = readEvent(line.value);
    }
    return event;
  }
}

function failure(what: string): Fault {
  return {
    kind: 'service',
    message: `Claude Code ${what}. Check it with \`claude doctor\`, update it and sreview, or use another --provider.`,
  };
}
