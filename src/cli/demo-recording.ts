import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import * as z from 'zod';
import { packagePath } from '../core/package.ts';
import { resolveSettings } from '../rules/layers.ts';

const Reply = z.object({ calls: z.array(z.object({ name: z.string(), input: z.unknown() })) });
const Recording = z.object({ replies: z.array(Reply) });

function stream(response: ServerResponse, { calls }: z.infer<typeof Reply>, turn: number): void {
  const send = (type: string, data: object): void => {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  };
  const usage = { input_tokens: 0, output_tokens: 0 };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  send('message_start', {
    message: { id: `msg_${turn}`, type: 'message', role: 'assistant', model: 'recording', content: [], usage },
  });
  for (const [index, { name, input }] of calls.entries()) {
    send('content_block_start', {
      index,
      content_block: { type: 'tool_use', id: `toolu_${turn}_${index}`, name, input: {} },
    });
    send('content_block_delta', { index, delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) } });
    send('content_block_stop', { index });
  }
  send('message_delta', { delta: { stop_reason: 'tool_use' }, usage });
  send('message_stop', {});
  response.end();
}

/** Serves the recorded replies in order on loopback, so that the loop that hears them is the ordinary one. */
export async function serveRecording(): Promise<{ url: string; rewind(): void; close(): void }> {
  const { replies } = Recording.parse(
    JSON.parse(readFileSync(packagePath('fixtures', 'demo', 'recording.json'), 'utf8')),
  );
  let turn = 0;
  const server = createServer((request, response) => {
    request.resume().on('end', () => {
      const reply = replies[turn++];
      if (reply) return stream(response, reply, turn);
      const error = { type: 'invalid_request_error', message: 'The run took a turn that the recording does not have.' };
      response.writeHead(400, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    rewind() {
      turn = 0;
    },
    close: () => void server.close(),
  };
}

/** Writes a user's config under `folder` in which the models are free, as a recording is, and gives the folder. */
export function configForReplay(folder: string): string {
  const { model, generatorModel } = resolveSettings([]);
  const prices = Object.fromEntries([model, generatorModel].flat().map((name) => [name, { input: 0, output: 0 }]));
  mkdirSync(join(folder, 'sreview'));
  writeFileSync(join(folder, 'sreview', 'config.json'), JSON.stringify({ prices }));
  return folder;
}
