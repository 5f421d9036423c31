import { JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';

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
export type ClientEvent = z.infer<typeof ClientEvent>;

/** One line of the client's output, or null for a line that sreview does not use. */
export function readEvent(line: string): ClientEvent | null {
  try {
    return ClientEvent.safeParse(JSON.parse(line)).data ?? null;
  } catch {
    return null;
  }
}
