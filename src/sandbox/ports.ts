import { once } from 'node:events';
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { Mount } from './mounts.ts';

const INSIDE = '/run/sreview/ports';

/** Runs inside the sandbox: listens on each port, passes connections to its socket, and says when it is ready. */
const RELAY = `
const net = require('node:net');
const listen = (port, host) => new Promise((done) => net.createServer({ allowHalfOpen: true }, (near) => {
  const far = net.connect({ path: '${INSIDE}/' + port, allowHalfOpen: true });
  for (const [from, to] of [[near, far], [far, near]]) from.on('error', () => to.destroy()).pipe(to);
}).on('error', done).listen(port, host, done));
const ports = process.argv[1].split(',').map(Number);
Promise.all(ports.flatMap((port) => [listen(port, '127.0.0.1'), listen(port, '::1')])).then(() => console.log());
`;

const START_RELAY = '(NODE_OPTIONS= "$1" -e "$2" "$3" </dev/null 2>/dev/null &) | read -r _; shift 3; exec "$@"';

/** Carries chosen ports of this machine's loopback into sandboxes, each of which has a loopback of its own. */
export interface PortBridge {
  mount: Mount;
  /** Goes before a sandboxed program's own arguments. */
  prefix: string[];
  close(): void;
}

export async function openPortBridge(ports: number[], parent: string): Promise<PortBridge> {
  const folder = join(parent, 'ports');
  mkdirSync(folder);
  // A socket's path may be about 100 bytes long, so the folder is named by its descriptor.
  const descriptor = openSync(folder, 'r');
  const open = new Set<Socket>();
  const carry = (from: Socket, to: Socket): void => {
    open.add(from);
    from.on('error', () => to.destroy()).on('close', () => open.delete(from));
    from.pipe(to);
  };
  const distinct = [...new Set(ports)];
  const servers = distinct.map((port) =>
    createServer({ allowHalfOpen: true }, (near) => {
      const far = connect({ port, host: 'localhost', allowHalfOpen: true });
      carry(near, far);
      carry(far, near);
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
