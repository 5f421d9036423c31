import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';

/** Listens on loopback. `close` also ends every connection. */
export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const close = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(() => resolve()));
  };
  return { port, url: `http://127.0.0.1:${port}`, close };
}

/** Joins a socket to a port on loopback. */
export function relay(socket, port) {
  const upstream = connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket.on('error', () => {}).on('close', () => upstream.destroy());
  socket.pipe(upstream).pipe(socket);
}

/** A forward proxy for which every host is loopback. `seen` has `METHOD target` for each request that it let through. */
export async function startProxy({ login = '', server = createServer() } = {}) {
  const seen = [];
  const admits = ({ method, url, headers }) =>
    (!login || headers['proxy-authorization'] === `Basic ${btoa(login)}`) && seen.push(`${method} ${url}`);
  server.on('request', (incoming, response) => {
    if (!admits(incoming)) return response.writeHead(407).end('Log in first.');
    const { port, pathname, search } = new URL(incoming.url);
    const { 'proxy-authorization': _, ...headers } = incoming.headers;
    const options = {
      host: '127.0.0.1',
      port,
      path: pathname + search,
      method: incoming.method,
      headers,
      agent: false,
    };
    const outgoing = request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    incoming.pipe(outgoing.on('error', () => response.destroy()));
  });
  server.on('connect', (incoming, socket) => {
    if (!admits(incoming)) return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    relay(socket, Number(incoming.url.split(':').at(-1)));
  });
  return { ...(await listen(server)), seen };
}
