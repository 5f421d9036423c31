import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { plainFetch } from '../../src/model/anthropic/plain-fetch.ts';

const POST = { method: 'POST', body: 'héllo', headers: { 'x-key': 'k' } };

async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe.each([
  ['plainFetch', plainFetch],
  ["Node's fetch", fetch],
])('%s', (_, send) => {
  test('carries the body, headers and status, through a redirect too', async () => {
    const url = await serve(async (request, response) => {
      const body = Buffer.concat(await request.toArray());
      if (request.url === '/moved') return void response.writeHead(307, { location: '/' }).end();
      const { 'x-key': key, 'content-length': length } = request.headers;
      response.writeHead(429, { 'retry-after': '3' }).end(`${key} ${length} ${body}`);
    });
    for (const path of ['/', '/moved']) {
      const reply = await send(url + path, POST);
      expect([reply.status, reply.headers.get('retry-after'), await reply.text()]).toEqual([429, '3', 'k 6 héllo']);
    }
  });

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('reads a reply in %s', async (encoding, compress) => {
    const url = await serve((_, response) =>
      response.writeHead(200, { 'content-encoding': encoding }).end(compress('hi')),
    );
    expect(await (await send(url, POST)).text()).toBe('hi');
  });

  test('streams, and an abort ends the reply and the connection', async () => {
    let closed: Promise<unknown> | undefined;
    const url = await serve((_, response) => {
      closed = once(response, 'close');
      response.write('first');
    });
    const controller = new AbortController();
    const reader = (await send(url, { ...POST, signal: controller.signal })).body?.getReader();
    expect(Buffer.from((await reader?.read())?.value).toString()).toBe('first');
    controller.abort();
    await expect(reader?.read()).rejects.toMatchObject({ name: 'AbortError' });
    await closed;
  });

  test('a dropped socket is an error, before or within the reply', async () => {
    const url = await serve((request, response) =>
      request.url === '/early' ? response.destroy() : response.write('half', () => response.destroy()),
    );
    await expect(send(`${url}/early`, POST)).rejects.toThrow(TypeError);
    await expect(send(url, POST).then((reply) => reply.text())).rejects.toThrow('terminated');
  });
});

test("one connection is reused, and a proxy variable hands over to Node's fetch", async () => {
  const url = await serve(({ socket, headers }, response) =>
    response.end(headers['user-agent'] ?? `${socket.remotePort}`),
  );
  const ask = async () => (await plainFetch(url, POST)).text();
  const port = await ask();
  expect(port).toMatch(/^\d+$/);
  expect(await ask()).toBe(port);
  vi.stubEnv('https_proxy', url);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await ask()).toBe('node');
});
