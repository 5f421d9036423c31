import { existsSync } from 'node:fs';
import { toByteString } from '../core/encoding.ts';
import type { Env } from '../core/environment.ts';
import { UsageError } from '../core/errors.ts';
import { runToEnd } from '../core/subprocess.ts';
import { clip } from '../core/text.ts';

export interface GitOptions {
  cwd: string;
  /** The caller's variables, of which git's own are mostly dropped. */
  inherited: Env;
  env?: Env;
  /** Overrides the user's git config. */
  config?: Record<string, string>;
  maxBytes?: number;
  timeoutMs?: number;
}

export interface GitResult {
  /** The exit code, or the limit that was hit. */
  exit: number | 'too-long' | 'timed-out';
  stdout: Buffer;
  stderr: string;
}

export class GitError extends Error {
  constructor(
    args: string[],
    readonly result: GitResult,
  ) {
    super(`git ${args[0]} failed: ${clip(result.stderr.trim(), 2000) || `exit ${result.exit}`}`);
  }
}

/** The GIT_ variables to keep. Others, such as those set in a hook, could point git at the wrong repository. */
const HARMLESS_VARIABLE =
  /^GIT_(CONFIG_|AUTHOR_|COMMITTER_|LFS_|SSH|SSL_|ASKPASS$|EXEC_PATH$|CEILING_DIRECTORIES$|DISCOVERY_ACROSS_FILESYSTEM$)/;

export const ALWAYS_SET = {
  // Messages are matched in English.
  LC_ALL: 'C',
  // Otherwise a mere query may rewrite the index, or fetch in a partial clone.
  GIT_OPTIONAL_LOCKS: '0',
  GIT_NO_LAZY_FETCH: '1',
  // Older versions of git lack the variable above.
  GIT_ALLOW_PROTOCOL: 'none',
  GIT_TERMINAL_PROMPT: '0',
  // A replacement object would show other code than the code that is pushed.
  GIT_NO_REPLACE_OBJECTS: '1',
};

/** Git, bound to one repository and one set of settings. */
export class Git {
  constructor(private readonly options: GitOptions) {}

  with(options: Partial<GitOptions>): Git {
    return new Git({
      ...this.options,
      ...options,
      env: { ...this.options.env, ...options.env },
      config: { ...this.options.config, ...options.config },
    });
  }

  /** For commands whose exit code is an answer. Throws only when git cannot start, or is killed. */
  async attempt(args: string[], input?: Buffer | string): Promise<GitResult> {
    const { cwd, inherited, env, config = {}, maxBytes, timeoutMs } = this.options;
    const settings = Object.entries(config).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
    const { exit, stdout, stderr } = await runToEnd('git', [...settings, ...args], {
      cwd,
      env: { ...withoutGitVariables(inherited), ...ALWAYS_SET, ...env },
      input,
      maxBytes,
      timeoutMs,
    });
    if (exit !== 'missing' && exit !== 'failed') return { exit, stdout, stderr };
    if (exit === 'missing' && existsSync(cwd)) {
      throw new UsageError('git-unusable', 'Git was not found.', 'Install git 2.39 or later, and put it on your PATH.');
    }
    throw new Error(`git ${args[0]} did not finish: ${clip(stderr.trim(), 2000)}`);
  }

  async bytes(args: string[], input?: Buffer | string): Promise<Buffer> {
    const result = await this.attempt(args, input);
    if (result.exit !== 0) throw new GitError(args, result);
    return result.stdout;
  }

  /** The output, without its final newline. */
  async text(args: string[], input?: Buffer | string): Promise<string> {
    return withoutLineEnd(await this.bytes(args, input));
  }

  /** Like `text`, but null when git exits non-zero. */
  async probe(args: string[]): Promise<string | null> {
    const result = await this.attempt(args);
    return result.exit === 0 ? withoutLineEnd(result.stdout) : null;
  }

  /** The NUL-ended records of a `-z` command, as raw strings. */
  async records(args: string[], input?: Buffer | string): Promise<Raw[]> {
    return (await this.bytes(args, input)).toString('latin1').split('\0').slice(0, -1);
  }
}

/** One character for each byte, since a file's name need not be UTF-8. */
export type Raw = string;

export function toRaw(path: string): Raw {
  if (path.includes('\0')) throw new Error('A path cannot hold a NUL character.');
  return toByteString(path);
}

/** Input for a `-z --stdin` command. */
export function asRecords(records: Raw[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(''), 'latin1');
}

function withoutGitVariables(env: Env): Env {
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => !name.startsWith('GIT_') || HARMLESS_VARIABLE.test(name)),
  );
}

function withoutLineEnd(output: Buffer): string {
  return output.toString().replace(/\n$/, '');
}
