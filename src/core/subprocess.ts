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

/** Without a copy, since a diff may be large. */
const asBuffer = (bytes: Uint8Array = new Uint8Array()): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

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
      maxBuffer: { stdout: maxBytes },
      timeout: timeoutMs,
      killSignal: 'SIGKILL',
      reject: false,
    });
    // The children of a killed program may hold its pipes open.
    child.once('exit', (_, killedBy) => killedBy && [child.stdout, child.stderr].map((stream) => stream.destroy()));
    const result = await child;
    const { stdout, isMaxBuffer, timedOut, exitCode, code, originalMessage, signal } = result;
    const output = { stdout: asBuffer(stdout), stderr: asBuffer(result.stderr).toString() };
    if (isMaxBuffer || timedOut) return { ...output, exit: isMaxBuffer ? 'too-long' : 'timed-out' };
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
