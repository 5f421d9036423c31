// Memory and processes are capped by watching. A limit on address space would break the JVM, Go, V8 and Chromium, which
// reserve far more than they use. The limit on processes is for a whole user, and cgroups need privileges.
import { totalmem } from 'node:os';
import { setTimeout as delay } from 'node:timers/promises';
import { orElse } from '../core/errors.ts';
import { entriesOf, textOf } from '../core/paths.ts';
import { runToEnd, SYSTEM_ENV } from '../core/subprocess.ts';
import type { SandboxSettings } from './types.ts';

const MEGABYTE = 2 ** 20;
const DEFAULT_MEGABYTES = 8192;
const POLL_MS = process.platform === 'linux' ? 100 : 500;

export interface Caps {
  megabytes: number;
  processes: number;
}

export function capsOf({ maxMemory, maxProcesses }: SandboxSettings): Caps {
  const affordable = Math.floor((totalmem() * 0.75) / MEGABYTE);
  return { megabytes: maxMemory ?? Math.min(DEFAULT_MEGABYTES, affordable), processes: maxProcesses };
}

/** One process on the machine. */
export interface Process {
  id: number;
  parent: number;
  group: number;
}

/** Adds to `members` the processes in the leader's group, and all that descend from a member. */
export function addDescendants(members: Set<number>, leader: number, processes: Process[]): void {
  for (let size = -1; size !== members.size; ) {
    size = members.size;
    for (const { id, parent, group } of processes) if (group === leader || members.has(parent)) members.add(id);
  }
}

/** The kilobytes that each process of a job uses. `exact` is asked for only when the quick figures are over the cap. */
type Meter = () => Promise<{ kilobytes: Map<number, number>; exact?(): number }>;

const sumOf = (numbers: Iterable<number>): number => [...numbers].reduce((sum, each) => sum + each, 0);
const sumOfFields = (text: string, fields: RegExp): number =>
  sumOf([...text.matchAll(fields)].map(([, n]) => Number(n)));

/** Mapped files are not counted, since the system can drop them. */
function procMeter(leader: number, mark: string): Meter {
  const members = new Set([leader]);
  let seen = new Set<number>();
  return async () => {
    const living = new Set(
      entriesOf('/proc')
        .map(({ name }) => Number(name))
        .filter(Boolean),
    );
    const fresh = [...living].filter((id) => !seen.has(id));
    seen = living;
    for (const id of members) if (!living.has(id)) members.delete(id);
    const processes = fresh.map((id): Process => {
      const [, parent, group] = textOf(`/proc/${id}/stat`)
        .replace(/^.*\) /s, '')
        .split(' ');
      return { id, parent: Number(parent), group: Number(group) };
    });
    // Outside bubblewrap, a daemon loses its parent and its group, but keeps its environment.
    for (const { id, parent } of processes)
      if ((id > leader || parent === 1) && textOf(`/proc/${id}/environ`).includes(mark)) members.add(id);
    addDescendants(members, leader, processes);

    const used = (id: number): number =>
      sumOfFields(textOf(`/proc/${id}/status`), /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm);
    const kilobytes = new Map([...members].map((id) => [id, used(id)]));
    // Forked processes share pages, which the quick figure counts once for each.
    const share = (id: number): number =>
      sumOfFields(textOf(`/proc/${id}/smaps_rollup`), /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)/gm) || used(id);
    return { kilobytes, exact: () => sumOf([...members].map(share)) };
  };
}

/** For macOS, which has no /proc. */
export function psMeter(leader: number): Meter {
  let members = new Set([leader]);
  return async () => {
    const { stdout } = await runToEnd('ps', ['-ax', '-o', 'pid=,ppid=,pgid=,rss='], { env: SYSTEM_ENV });
    const processes = [...stdout.toString().matchAll(/(\d+) +(\d+) +(\d+) +(\d+)/g)].map((row) => {
      const [, id = 0, parent = 0, group = 0, size = 0] = row.map(Number);
      return { id, parent, group, size };
    });
    addDescendants(members, leader, processes);
    const kilobytes = new Map(processes.filter(({ id }) => members.has(id)).map(({ id, size }) => [id, size]));
    members = new Set(kilobytes.keys());
    return { kilobytes };
  };
}

/** Watches a job while `isRunning`. If it goes over a cap, pauses its processes and says which cap, and how to raise it. */
export async function watchCaps(
  { leader, mark, isRunning }: { leader: number; mark: string; isRunning(): boolean },
  { megabytes, processes }: Caps,
): Promise<string | null> {
  const measure = process.platform === 'linux' ? procMeter(leader, mark) : psMeter(leader);
  for (;;) {
    await delay(POLL_MS, null, { ref: false });
    if (!isRunning()) return null;
    const { kilobytes, exact } = await measure();
    const allowed = megabytes * 1024;
    const breach =
      kilobytes.size > processes
        ? explain(`${processes} processes`, '--max-processes N', 'maxProcesses')
        : sumOf(kilobytes.values()) > allowed && (!exact || exact() > allowed)
          ? explain(`${megabytes} MB of memory`, '--max-memory MB', 'maxMemory')
          : null;
    if (breach === null) continue;
    // Ending the job takes a moment, in which it would go on growing.
    for (const id of kilobytes.keys()) orElse(() => process.kill(id, 'SIGSTOP'), false);
    return breach;
  }
}

const explain = (cap: string, flag: string, key: string): string =>
  `It was stopped at the cap of ${cap} for one command. Raise it with ${flag}, or "sandbox.${key}" in your own config.`;
