import { execa } from 'execa';
import type { Env } from './environment.ts';
import { messageOf } from './errors.ts';

export interface ProgramOptions {
  cwd?: string;
  /** The whole environment. */
  env: Env;
  input?: Buffer | string | undefined;
  maxBytes?: number | undefined;
  timeoutMs?: number | undefined;
}

export interface ProgramResult {
  /** `missing`: there is no such program, or no such folder. `failed`: it could not start, or was killed. */
  exit: number | 'too-long' | 'timed-out' | 'missing' | 'failed';
  stdout: Buffer;
  /** With no exit code, this ends in the reason. */
  stderr: string;
}

const MAX_OUTPUT_BYTES = 2 ** 31 - 1;

/** Runs a trusted program to its end. It never throws. */
export async function runToEnd(program: string, args: string[], options: ProgramOptions): Promise<ProgramResult> {
  const { cwd = '/', env, input, maxBytes = MAX_OUTPUT_BYTES, timeoutMs } = options;
  try {
    const child = execa(program, args, {
      ...(input?.length ? { input } : { stdin: 'ignore' }),
      cwd,
      env,
      extendEnv: false,
      encoding: 'buffer',
      stripFinalNewline: false,
      // execa would quote all of the output in the message of a failure, which takes eight times its size.
      buffer: { stdout: false },
      timeout: timeoutMs,
      killSignal: 'SIGKILL',
      reject: false,
    });
    const chunks: Buffer[] = [];
    let size = 0;
    child.stdout.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > maxBytes) child.kill();
      else chunks.push(chunk);
    });
    // The children of a killed program may hold its pipes open.
    child.once('exit', (_, killedBy) => killedBy && [child.stdout, child.stderr].map((stream) => stream.destroy()));
    const { stderr: complaint = '', timedOut, exitCode, code, originalMessage, signal } = await child;
    const output = { stdout: Buffer.concat(chunks), stderr: Buffer.from(complaint).toString() };
    if (size > maxBytes || timedOut) return { ...output, exit: timedOut ? 'timed-out' : 'too-long' };
    if (exitCode !== undefined) return { ...output, exit: exitCode };
    const stderr = output.stderr + (signal ? `ended by ${signal}` : originalMessage);
    return { ...output, stderr, exit: code === 'ENOENT' ? 'missing' : 'failed' };
  } catch (error) {
    // execa throws on an argument that no program could be given, such as one with a NUL.
    return { exit: 'failed', stdout: Buffer.alloc(0), stderr: messageOf(error) };
  }
}

/** Why a program did not succeed, in a line, or null if it did. */
export function complaintOf({ exit, stderr }: ProgramResult): string | null {
  return exit === 0 ? null : stderr.split('\n')[0] || 'it gave no reason';
}

/** Where the system's own tools are, whatever the caller's PATH holds. The last is NixOS's. */
export const SYSTEM_ENV: Env = { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' };

/** Runs one of the system's tools, such as `cp`, which has to succeed. */
export async function runOrThrow(program: string, args: string[]): Promise<void> {
  const complaint = complaintOf(await runToEnd(program, args, { env: SYSTEM_ENV }));
  if (complaint !== null) throw new Error(`${program} failed: ${complaint}`);
}
