import type { IncomingMessage, RequestOptions } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';

/** The limits of Node's own fetch. Once a reply has begun, the SDK watches it for silence. */
const CONNECT_MS = 10_000;
const FIRST_BYTE_MS = 300_000;
const REDIRECTS = [301, 302, 303, 307, 308];
const WITHOUT_BODY = [204, 205, 304];

/**
 * The SDK's `fetch`, over node:http. Node's own parses HTTP in WebAssembly, and compiling that takes longer than a small
 * review does. It still gets all that is out of the ordinary: a proxy, a redirect, or a body that is not text.
 */
export async function plainFetch(input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const hasProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  if (hasProxy || input instanceof Request || typeof init.body !== 'string') return fetch(input, init);

  const { method, signal, body } = init;
  const headers = Object.fromEntries(new Headers(init.headers));
  const failure = (message: string, cause: unknown): unknown =>
    signal?.aborted ? signal.reason : new TypeError(message, { cause });
  const reply = await send(new URL(input), { method, headers, signal: signal ?? undefined }, body).catch((cause) => {
    throw failure('fetch failed', cause);
  });
  const { statusCode: status = 0 } = reply;
  if (REDIRECTS.includes(status)) {
    reply.destroy();
    return fetch(input, init);
  }

  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* decoded(reply);
    } catch (cause) {
      throw failure('terminated', cause);
    }
  }
  return new Response(WITHOUT_BODY.includes(status) ? null : chunks(), {
    status,
    headers: Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]),
  });
}

async function send(url: URL, options: RequestOptions, body: string): Promise<IncomingMessage> {
  const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { ...options, timeout: CONNECT_MS }, (reply) => {
      outgoing.setTimeout(0);
      resolve(reply);
    });
    // This takes the first limit's place once there is a connection.
    outgoing.setTimeout(FIRST_BYTE_MS, () => outgoing.destroy(new Error('The request timed out.')));
    outgoing.on('error', reject).end(body);
  });
}

/** No compression is asked for, but a gateway or a custom header may bring it about. */
function decoded(reply: IncomingMessage): Readable {
  const encoding = reply.headers['content-encoding'] ?? '';
  if (!/^(gzip|deflate|br)$/.test(encoding)) return reply;
  // A failure reaches whoever reads the result.
  return pipeline(reply, encoding === 'br' ? createBrotliDecompress() : createUnzip(), () => {});
}
