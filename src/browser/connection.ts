import type { ChildProcess, ChildProcessWithoutNullStreams } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { VERSION } from '../core/package.ts';
import { plainText } from '../core/text.ts';

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;

/** An MCP client for a server that is already running. `onEvent` gets the events of the scripts in inside/. */
export async function connect(
  server: Pick<ChildProcess, 'on'> & Pick<ChildProcessWithoutNullStreams, 'stdin' | 'stdout' | 'stderr'>,
  onEvent?: (event: unknown) => void,
): Promise<Client> {
  const client = new Client({ name: 'sreview', version: VERSION });
  client.fallbackNotificationHandler = async ({ method, params }) => {
    if (method === 'notifications/sreview') onEvent?.(params);
  };
  let stderr = '';
  server.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });
  // Write errors can be ignored: when the server exits, the connection closes and pending requests fail.
  server.stdin.on('error', () => {});
  server.on('error', () => void client.close());
  server.on('close', () => void client.close());
  try {
    // The SDK's client transport always spawns the process. The server transport works over any two streams.
    await client.connect(new StdioServerTransport(server.stdout, server.stdin, { maxBufferSize: MAX_MESSAGE_BYTES }));
  } catch (error) {
    throw stderr === '' ? error : new Error(plainText(stderr).trim());
  }
  return client;
}
