import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Mount } from './mounts.ts';

const INSIDE = '/run/sreview/ports';

/** Runs inside the sandbox: listens on each port, passes connections to its socket, and says when it is ready. */
const RELAY = `
const net = require('node:net');
const listen = (port, host) => new Promise((done) => net.createServer({ allowHalfOpen: true }, (client) => {
  const upstream = net.connect({ path: '${INSIDE}/' + port, allowHalfOpen: true });
  for (const [from, to] of [[client, upstream], [upstream, client]]) from.on('error', () => to.destroy()).pipe(to);
}).on('error', done).listen(port, host, done));
const ports = process.argv[1].split(',').map(Number);
Promise.all(ports.flatMap((port) => [listen(port, '127.0.0.1'), listen(port, '::1')])).then(() => console.log());
`;

const START_RELAY = '(NODE_OPTIONS= "$1" -e "$2" "$3" </dev/null 2>/dev/null &) | read -r _; shift 3; exec "$@"';

/** Forwards chosen ports of the host's loopback into sandboxes, each of which has its own network namespace. */
export interface PortBridge {
  mount: Mount;
  /** The words to put before a sandboxed command, to start the relay. */
  prefix: string[];
  close(): void;
}

export async function openPortBridge(ports: number[], parent: string): Promise<PortBridge> {
  const folder = join(parent, 'ports');
  mkdirSync(folder);
  // A socket's path is limited to about 100 bytes, so the folder is reached through its file descriptor.
  const descriptor = openSync(folder, 'r');
  const open = new Set<Socket>();
  const forward = (from: Socket, to: Socket): void => {
    open.add(from);
    from.on('error', () => to.destroy()).on('close', () => open.delete(from));
    from.pipe(to);
  };
  const distinct = [...new Set(ports)];
  const servers = distinct.map((port) =>
    createServer({ allowHalfOpen: true }, (client) => {
      const upstream = connect({ port, host: 'localhost', allowHalfOpen: true });
      forward(client, upstream);
      forward(upstream, client);
    })
      .listen(`/proc/self/fd/${descriptor}/${port}`)
      .unref(),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  return {
    mount: { kind: 'read', source: folder, target: INSIDE },
    prefix: ['/bin/sh', '-c', START_RELAY, 'sh', process.execPath, RELAY, distinct.join()],
    close() {
      for (const server of servers) server.close();
      for (const socket of open) socket.destroy();
      closeSync(descriptor);
    },
  };
}
