import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { VERSION } from '../core/package.ts';
import { plainText } from '../core/text.ts';

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** An MCP client for a server that is already running. `onEvent` gets the events of the scripts in inside/. */
export async function connect(
  server: ChildProcessWithoutNullStreams,
  onEvent?: (event: unknown) => void,
): Promise<Client> {
  const client = new Client({ name: 'sreview', version: VERSION });
  client.fallbackNotificationHandler = async ({ method, params }) => {
    if (method === 'notifications/sreview') onEvent?.(params);
  };
  let complaint = '';
  server.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = (complaint + text).slice(-2000);
  });
  // A server that has gone shows as a closed connection, which fails every request that waits.
  server.stdin.on('error', () => {});
  server.on('error', () => void client.close());
  server.on('close', () => void client.close());
  try {
    // The SDK's client transport insists on starting the process. This one speaks the same over any two streams.
    await client.connect(new StdioServerTransport(server.stdout, server.stdin, { maxBufferSize: MAX_MESSAGE_BYTES }));
  } catch (error) {
    throw complaint === '' ? error : new Error(plainText(complaint).trim());
  }
  return client;
}
