// A host program that fetches through a proxy and directly. It prints what that changed in the process.
import { createServer } from 'node:http';
import { createFetch } from '../../src/core/http.ts';
import { listen, startProxy } from './proxy-server.ts';

/** Keeps idle connections open for good, without itself keeping the process alive. */
function backgroundServer(listener) {
  const server = createServer(listener).on('connection', (socket) => socket.unref());
  return Object.assign(server.unref(), { keepAliveTimeout: 0 });
}

const warnings = [];
process.on('warning', (warning) => warnings.push(warning.message));
const { emitWarning } = process;
const target = await listen(
  backgroundServer((_, response) => response.setHeader('keep-alive', 'timeout=600').end('hi')),
);
const proxy = await startProxy({ server: backgroundServer() });
for (const env of [{}, { HTTP_PROXY: proxy.url }]) await (await createFetch(env)(target.url)).text();

const { Agent, getGlobalDispatcher } = await import('undici');
const dispatcherIsOurs = getGlobalDispatcher() instanceof Agent;
const patched = emitWarning !== process.emitWarning;
process.on('exit', () =>
  console.log(JSON.stringify({ proxied: proxy.seen.length, warnings, dispatcherIsOurs, patched })),
);
