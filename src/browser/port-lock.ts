import { readlink } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { TreeId } from '../git/types.ts';
import type { Sandbox } from '../sandbox/types.ts';

/** A session, as the others see it. */
export interface PortUser {
  /** Until when it would rather keep the port, because a reviewer is in the middle of something. */
  busyUntil: number;
  /** Stops its app. It starts again when next used. */
  giveWay(): Promise<void>;
}

/** One port, used by one session at a time. A turn lasts for one piece of work, so an open session blocks nobody. */
export class PortLock {
  private readonly queue = pLimit(1);
  private holder: PortUser | undefined;

  take<Result>(contender: PortUser, work: () => Promise<Result>): Promise<Result> {
    return this.queue(async () => {
      if (this.holder !== contender) await this.holder?.giveWay();
      this.holder = contender;
      return work();
    });
  }

  /** Keeps two reviewers from restarting each other's app at every click. */
  async waitForHolder(contender: PortUser, signal: AbortSignal): Promise<void> {
    while (this.holder && this.holder !== contender && Date.now() < this.holder.busyUntil && !signal.aborted) {
      await sleep(100);
    }
  }
}

const NAMESPACE = '/proc/self/ns/net';
const privateLoopbacks = new WeakMap<Sandbox, Promise<boolean>>();
const sharedPorts = new Map<number, PortLock>();

async function hasPrivateLoopback(runner: Sandbox, tree: TreeId): Promise<boolean> {
  const ours = await readlink(NAMESPACE).catch(() => null);
  if (ours === null || runner.sandbox === 'none' || runner.sandbox === 'unavailable') return false;
  const copy = await runner.openCopy(tree);
  try {
    const theirs = /^net:\[\d+\]$/m.exec((await copy.run(`readlink ${NAMESPACE}`, { timeoutMs: 30_000 })).output);
    return theirs !== null && theirs[0] !== ours;
  } finally {
    await copy.dispose();
  }
}

/** A session with a loopback of its own takes turns with nobody. */
export async function portLockFor(runner: Sandbox, tree: TreeId, port: number): Promise<PortLock> {
  if (!privateLoopbacks.has(runner)) {
    privateLoopbacks.set(
      runner,
      hasPrivateLoopback(runner, tree).catch(() => false),
    );
  }
  if (await privateLoopbacks.get(runner)) return new PortLock();
  const turns = sharedPorts.get(port) ?? new PortLock();
  sharedPorts.set(port, turns);
  return turns;
}
