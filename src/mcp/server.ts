// `sreview mcp`: the protocol on stdin and stdout, and the life of the process.

import { Console } from 'node:console';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { AgentRequests } from '../app/gates/agent-requests.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { VERSION } from '../core/package.ts';
import { silentProgress } from '../core/progress.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { oneLine } from '../report/inert.ts';
import type { SettingsLayer } from '../rules/settings.ts';
import { progressFor } from './progress.ts';
import type { AgentResult } from './results.ts';
import { toolsFor } from './tools.ts';

const MAX_ERROR = 2000;

const log = (text: string): void => console.error(`sreview: ${oneLine(clip(text, MAX_ERROR))}`);

/** A client that does not read structured content gets the same as text. */
const answer = (result: AgentResult): CallToolResult => ({
  structuredContent: result,
  content: [{ type: 'text', text: JSON.stringify(result) }],
});

function failure(error: unknown): CallToolResult {
  const remedy = error instanceof UsageError ? clip(error.remedy, MAX_ERROR) : prompt('mcp/errors#unexpected');
  const text = prompt('mcp/errors#failed', { cause: clip(messageOf(error), MAX_ERROR), remedy });
  return { isError: true, content: [{ type: 'text', text }] };
}

/** Serves until the client leaves or a signal comes, and resolves once every call has cleaned up. */
export async function serve(cwd: string, given: SettingsLayer): Promise<void> {
  // A library's logging, such as ANTHROPIC_LOG=debug, would break the protocol on stdout.
  Object.assign(console, new Console(process.stderr));
  const ended = new Promise<void>((end) => {
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => end());
    process.stdin.on('end', end).on('error', () => end());
    process.stdout.on('error', () => end());
  });

  const place = { cwd, env: process.env, given };
  const tools = toolsFor(
    await AgentRequests.open({ ...place, signal: new AbortController().signal, progress: silentProgress }),
  );
  const running = new Set<Promise<CallToolResult>>();
  const server = new Server(
    { name: 'sreview', version: VERSION },
    { capabilities: { tools: {} }, instructions: prompt('mcp/tools#instructions') },
  );
  server.onerror = (error) => log(`A message could not be handled: ${error.message}`);
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(({ listing }) => listing) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const tool = tools.find(({ listing }) => listing.name === params.name);
    if (!tool) {
      const names = { name: clip(params.name, 100), tools: tools.map(({ listing }) => listing.name).join(', ') };
      throw new McpError(ErrorCode.InvalidParams, prompt('model/tool-errors#unknown-tool', names));
    }
    const progressToken = params._meta?.progressToken;
    const { stop, ...reporting } = progressFor((progress, message) => {
      if (progressToken === undefined) return;
      sendNotification({ method: 'notifications/progress', params: { progressToken, progress, message } }).catch(
        (error: unknown) => log(messageOf(error)),
      );
    });
    const call = tool
      .run(params.arguments ?? {}, { ...place, ...reporting, signal })
      .then(answer, failure)
      .finally(() => {
        stop();
        running.delete(call);
      });
    running.add(call);
    return call;
  });

  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  await server.connect(new StdioServerTransport());
  if (process.stdin.isTTY)
    log('This is an MCP server, for an agent to start. See `sreview mcp --help`. Ctrl-C ends it.');
  await Promise.race([ended, closed]);
  // Closing aborts each call's signal.
  await server.close();
  await Promise.all(running);
}
