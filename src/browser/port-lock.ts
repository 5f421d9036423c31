import { readlink } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { TreeId } from '../git/types.ts';
import type { Sandbox } from '../sandbox/types.ts';

/** A browser session that shares its port with others. */
export interface PortUser {
  /** The time until which other reviewers should wait, because this one is still using the app. */
  busyUntil: number;
  /** Stops its app, which restarts when next used. */
  releasePort(): Promise<void>;
}

/** Gives a port to one session at a time. It is held for one operation, so an idle session blocks nobody. */
export class PortLock {
  private readonly queue = pLimit(1);
  private holder: PortUser | undefined;

  run<Result>(user: PortUser, work: () => Promise<Result>): Promise<Result> {
    return this.queue(async () => {
      // The holder may belong to another run. Its failure to stop is reported there, when it closes.
      if (this.holder !== user) await this.holder?.releasePort().catch(() => {});
      this.holder = user;
      return work();
    });
  }

  /** Keeps two reviewers from restarting each other's app at every click. */
  async waitForHolder(user: PortUser, signal: AbortSignal): Promise<void> {
    while (this.holder && this.holder !== user && Date.now() < this.holder.busyUntil && !signal.aborted) {
      await sleep(100);
    }
  }
}

const NAMESPACE = '/proc/self/ns/net';
const privateLoopbacks = new WeakMap<Sandbox, Promise<boolean>>();
/** Shared by all runs in the process, because they share the machine's ports. */
const sharedPorts = new Map<number, PortLock>();

async function hasPrivateLoopback(sandbox: Sandbox, tree: TreeId): Promise<boolean> {
  const ours = await readlink(NAMESPACE).catch(() => null);
  if (ours === null || sandbox.kind === 'none' || sandbox.kind === 'unavailable') return false;
  const copy = await sandbox.openCopy(tree, { builtFrom: null });
  try {
    const theirs = /^net:\[\d+\]$/m.exec((await copy.run(`readlink ${NAMESPACE}`, { timeoutMs: 30_000 })).output);
    return theirs !== null && theirs[0] !== ours;
  } finally {
    await copy.dispose();
  }
}

/** A sandbox with its own network namespace shares no port, so each of its sessions gets a separate lock. */
export async function portLockFor(sandbox: Sandbox, tree: TreeId, port: number): Promise<PortLock> {
  const isPrivate = privateLoopbacks.get(sandbox) ?? hasPrivateLoopback(sandbox, tree).catch(() => false);
  privateLoopbacks.set(sandbox, isPrivate);
  if (await isPrivate) return new PortLock();
  const lock = sharedPorts.get(port) ?? new PortLock();
  sharedPorts.set(port, lock);
  return lock;
}
