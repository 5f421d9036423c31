import { type ChildProcess, type StdioOptions, spawn } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, constants, openSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import { runOrThrow } from '../core/subprocess.ts';
import { plainText, printable } from '../core/text.ts';
import { type Caps, watchCaps } from './caps.ts';
import type { CommandOptions, CommandResult, Launch } from './types.ts';

/** How long to wait for the end of the output, since a process that escaped the job may keep the pipe open. */
const DRAIN_MS = 1000;
/** A longer delay overflows Node's timers, and fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs a program to its end. `signal` stops it as the time limit does. */
export async function runCommand(
  launch: Launch,
  options: Pick<CommandOptions, 'timeoutMs' | 'input' | 'onOutput'> & {
    privateDir: string;
    signal: AbortSignal;
    caps: Caps;
  },
): Promise<CommandResult> {
  const { privateDir, timeoutMs, signal, caps, input, onOutput } = options;
  const stdin = input === undefined ? 'ignore' : openInput(privateDir, input);
  const { reader, writer } = await openPipe(privateDir);
  const output = new Output();
  reader.on('data', (bytes: Buffer) => output.add(bytes));
  if (onOutput) reader.on('data', onOutput);
  const drained = new Promise((resolve) => reader.once('close', resolve));

  let job: Job;
  try {
    job = await startJob(launch, [stdin, writer, writer], caps);
  } catch (error) {
    reader.destroy();
    return { exitCode: null, output: `The command could not start: ${messageOf(error)}`, timedOut: false };
  } finally {
    closeSync(writer);
    if (stdin !== 'ignore') closeSync(stdin);
  }

  let timedOut = false;
  const timer = setTimeout(
    () => {
      timedOut = job.child.exitCode === null;
      job.end();
    },
    Math.min(timeoutMs, LONGEST_TIMER_MS),
  );
  signal.addEventListener('abort', job.end);
  if (signal.aborted) job.end();
  const exitCode = await job.exitCode;
  clearTimeout(timer);
  signal.removeEventListener('abort', job.end);

  await Promise.race([drained, delay(DRAIN_MS, null, { ref: false })]);
  reader.destroy();
  const text = output.end();
  const obstacle = job.breach();
  if (obstacle) return { exitCode: null, output: `${text}\n[${obstacle}]`.trimStart(), timedOut: false, obstacle };
  // Bubblewrap reports its own failure as exit 1, which must not read as a failing test.
  const neverStarted = exitCode === 1 && /^bwrap: .*\n$/.test(text);
  return {
    exitCode: timedOut || neverStarted ? null : exitCode,
    output: text,
    timedOut,
    ...(output.isCut() && { isCut: true }),
  };
}

/** Opens a FIFO, because Node's own stdio pipes are sockets, on which `echo > /dev/stderr` fails. */
async function openPipe(folder: string): Promise<{ reader: Socket; writer: number }> {
  const path = join(folder, `output-${randomUUID()}`);
  await runOrThrow('mkfifo', [path]);
  const reader = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const writer = openSync(path, constants.O_WRONLY);
  rmSync(path);
  return { reader, writer };
}

/** A file, which unlike a pipe holds any amount, and unlike a socket can be opened again as /dev/stdin. */
function openInput(folder: string, text: string): number {
  const path = join(folder, `input-${randomUUID()}`);
  writeFileSync(path, text);
  const descriptor = openSync(path, constants.O_RDONLY);
  rmSync(path);
  return descriptor;
}

const HEAD = 100_000;
const TAIL = 200_000;

/** Keeps the head and the tail of a stream of any length. */
export class Output {
  readonly #decoder = new StringDecoder('utf8');
  #head = '';
  #tail = '';
  #cut = 0;

  add(bytes: Buffer): void {
    const text = this.#decoder.write(bytes);
    const room = HEAD - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    if (this.#tail.length > 2 * TAIL) this.#trim();
  }

  /** Everything kept, as plain text. */
  end(): string {
    this.#tail += this.#decoder.end();
    this.#trim();
    const mark = this.#cut > 0 ? `\n[… ${this.#cut} characters cut …]\n` : '';
    // The cut may have fallen inside a surrogate pair.
    return printable(plainText(this.#head + mark + this.#tail)).replace(/\p{Cs}/gu, '');
  }

  isCut(): boolean {
    return this.#cut > 0;
  }

  #trim(): void {
    this.#cut += Math.max(0, this.#tail.length - TAIL);
    this.#tail = this.#tail.slice(-TAIL);
  }
}

/**
 * A shell script that waits for its stdin to close, which happens when sreview ends the job or is itself killed. It
 * then kills the job's process group, every process with the job's marker variable ($1), and their descendants. All get
 * SIGSTOP before any gets SIGKILL, so that none can escape by forking or by being reparented.
 */
const WATCHER_SCRIPT = String.raw`
read -r group; read -r _
if [ -e /proc/self/environ ]; then
  marked() { grep -las "$1=1" /proc/[0-9]*/environ | cut -d/ -f3; }
  processes() { cat /proc/[0-9]*/stat | sed 's/ (.*) . / /'; }
else
  marked() { ps -axEww -o pid=,command= | grep "$1=[1]" | awk '{ print $1 }'; }
  processes() { ps -ax -o pid=,ppid=,pgid=; }
fi
targets=
for _ in 1 2 3 4 5 6 7 8; do
  found=$(processes | awk -v group="$group" -v marked="$(marked "$1" | tr '\n' ' ')" '
    { parent[$1] = $2; if ($3 == group) ours[$1] }
    END {
      for (n = split(marked, ids); n; n--) ours[ids[n]]
      do { grew = 0; for (id in parent) if (!(id in ours) && parent[id] in ours) { ours[id]; grew = 1 } } while (grew)
      for (id in ours) print id
    }' | sort)
  [ "$found" = "$targets" ] && break
  targets=$found
  kill -s STOP $targets
done
kill -s KILL $targets
[ -z "$group" ] || kill -s KILL -- "-$group"
`;

/** A program and everything that it starts. */
export interface Job {
  child: ChildProcess;
  /** Settles once the program has exited and all that it started has been ended. Null if a signal ended it. */
  exitCode: Promise<number | null>;
  end(): Promise<void>;
  /** Which cap has ended it, and how to raise that. */
  breach(): string | null;
}

/** Rejects if the program cannot start. */
export async function startJob(
  { argv: [program = '', ...args], cwd, env }: Launch,
  stdio: StdioOptions,
  caps: Caps,
): Promise<Job> {
  const mark = `_SREVIEW_JOB_${randomBytes(8).toString('hex')}`;
  const watcher = spawn('/bin/sh', ['-c', WATCHER_SCRIPT, 'sreview-watcher', mark], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${env.PATH}` },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const watcherExit = exitOf(watcher);
  await once(watcher, 'spawn');
  // A command may kill the watcher, which breaks this pipe.
  watcher.stdin.on('error', () => {});
  const killAll = async (): Promise<void> => {
    watcher.stdin.end();
    await watcherExit;
  };

  try {
    const child = spawn(program, args, { cwd, env: { ...env, [mark]: '1' }, stdio, detached: true });
    if (child.pid) watcher.stdin.write(`${child.pid}\n`);
    const exitCode = exitOf(child).finally(killAll);
    await once(child, 'spawn');
    const end = async (): Promise<void> => {
      await killAll();
      child.kill('SIGKILL');
      await exitCode;
    };
    let breach: string | null = null;
    const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
    void watchCaps({ leader: child.pid as number, mark, isRunning }, caps).then((found) => {
      breach = found;
      return found ? end() : undefined;
    });
    return { child, exitCode, end, breach: () => breach };
  } catch (error) {
    await killAll();
    throw error;
  }
}

function exitOf(child: ChildProcess): Promise<number | null> {
  return new Promise((resolve) => child.once('exit', resolve));
}
