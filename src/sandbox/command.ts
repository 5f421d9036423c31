import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, rmSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../core/errors.ts';
import { runOrThrow } from '../core/subprocess.ts';
import { plainText, printable } from '../core/text.ts';
import { type Job, startJob } from './job.ts';
import type { CommandResult, Launch } from './types.ts';

/** How long to wait for the end of the output, since a process that escaped the job may keep the pipe open. */
const DRAIN_MS = 1000;
/** A longer delay overflows Node's timers, and fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs a program to its end, with no input. `signal` stops it as the time limit does. */
export async function runCommand(
  launch: Launch,
  { privateDir, timeoutMs, signal }: { privateDir: string; timeoutMs: number; signal: AbortSignal },
): Promise<CommandResult> {
  const { reader, writer } = await openPipe(privateDir);
  const output = new Output();
  reader.on('data', (bytes: Buffer) => output.add(bytes));
  const drained = new Promise((resolve) => reader.once('close', resolve));

  let job: Job;
  try {
    job = await startJob(launch, ['ignore', writer, writer]);
  } catch (error) {
    reader.destroy();
    return { exitCode: null, output: `The command could not start: ${messageOf(error)}`, timedOut: false };
  } finally {
    closeSync(writer);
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
  // Bubblewrap reports its own failure as exit 1, which must not read as a failing test.
  const neverStarted = exitCode === 1 && /^bwrap: .*\n$/.test(text);
  return { exitCode: timedOut || neverStarted ? null : exitCode, output: text, timedOut };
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

  #trim(): void {
    this.#cut += Math.max(0, this.#tail.length - TAIL);
    this.#tail = this.#tail.slice(-TAIL);
  }
}
