import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  type JSONRPCMessage,
  ListToolsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { VERSION } from '../../core/package.ts';
import { prompt } from '../../core/prompts.ts';
import type { Tool } from '../../core/tool.ts';
import { SERVER } from './process.ts';

/** The client replaces a larger result with a file name. This is the highest limit that it accepts. */
const LARGEST_RESULT = { 'anthropic/maxResultSizeChars': 500_000 };

export interface ToolServer {
  /** Takes a control request, in which the client wraps each MCP message. */
  receive(requestId: string, message: JSONRPCMessage | undefined): void;
  /** Gives the result for a call, whether or not the client has asked for it yet. */
  answer(callId: string, result: CallToolResult): void;
}

/**
 * Offers the tools over MCP but runs none. The client asks as soon as a call has streamed in, before the reply's stop
 * reason is known, so its request waits here until the conversation has checked the reply and run the tool.
 */
export async function serveTools(tools: Tool[], send: (message: object) => void): Promise<ToolServer> {
  const slots = new Map<unknown, { result: Promise<CallToolResult>; fill(result: CallToolResult): void }>();
  const slotFor = (callId: unknown): NonNullable<ReturnType<typeof slots.get>> => {
    let fill = (_result: CallToolResult): void => {};
    const result = new Promise<CallToolResult>((resolve) => {
      fill = resolve;
    });
    const slot = slots.get(callId) ?? { result, fill };
    slots.set(callId, slot);
    return slot;
  };

  const server = new Server({ name: SERVER, version: VERSION }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({
    tools: tools.map(({ name, description, inputSchema }) => ({
      name,
      description,
      inputSchema: { ...inputSchema, type: 'object' as const },
      _meta: LARGEST_RESULT,
    })),
  }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
    const callId = params._meta?.['claudecode/toolUseId'];
    if (callId === undefined) throw new Error(prompt('model/tool-errors#no-call-id'));
    return slotFor(callId).result;
  });

  const respond = (response: object): void => send({ type: 'control_response', response });
  const succeed = (requestId: string | undefined, message: JSONRPCMessage): void =>
    respond({ subtype: 'success', request_id: requestId, response: { mcp_response: message } });
  const requestIds = new Map<unknown, string>();
  const transport: Transport = {
    async start(): Promise<void> {},
    async close(): Promise<void> {},
    async send(message: JSONRPCMessage): Promise<void> {
      if ('id' in message) succeed(requestIds.get(message.id), message);
    },
  };
  await server.connect(transport);

  return {
    answer: (callId, result) => slotFor(callId).fill(result),
    receive(requestId: string, message: JSONRPCMessage | undefined): void {
      if (message === undefined) {
        respond({ subtype: 'error', request_id: requestId, error: 'Only MCP messages are answered.' });
        return;
      }
      if ('id' in message) requestIds.set(message.id, requestId);
      else succeed(requestId, { jsonrpc: '2.0', id: 0, result: {} });
      transport.onmessage?.(message);
    },
  };
}
