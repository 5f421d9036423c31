import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { type Env, tempFolderOf } from '../../core/environment.ts';
import { systemCodeOf } from '../../core/errors.ts';
import { wellFormed } from '../anthropic/messages.ts';
import type { Conversation } from '../types.ts';
import { clientArguments, clientEnvironment, PROGRAM } from './command.ts';

export interface ClientProcess {
  lines: AsyncIterable<string>;
  send(message: object): void;
  /** The end of what it wrote to stderr, once it has exited. */
  stderrTail(): Promise<string>;
  /** Ends it and all that it started, and removes its folder. */
  stop(): Promise<void>;
}

/** Time for the client to finish writing its own files, which SIGKILL could leave half written. */
const GRACE_SECONDS = 2;

/** Descriptor 3 closes when sreview dies, even by SIGKILL, and the watcher then ends the client's process group. */
const WATCHED = `
(trap '' TERM; read -r _ <&3; kill -TERM 0; rm -rf -- "$0"; sleep ${GRACE_SECONDS}; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 3<&-`;

export function startClient(conversation: Conversation, replyTokens: number, env: Env): ClientProcess {
  const folder = mkdtempSync(join(tempFolderOf(env), 'sreview-claude-'));
  const [cwd, systemFile] = [join(folder, 'empty'), join(folder, 'system.md')];
  mkdirSync(cwd);
  writeFileSync(systemFile, conversation.system);
  const child = execa('/bin/sh', ['-c', WATCHED, folder, PROGRAM, ...clientArguments(conversation, systemFile)], {
    cwd,
    env: { ...clientEnvironment(env), CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(replyTokens) },
    extendEnv: false,
    detached: true,
    cleanup: false,
    buffer: false,
    reject: false,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  let stderr = '';
  // execa's promise also waits for descriptor 3, which the watcher holds open after the client has exited.
  const exited = Promise.race([child, new Promise((resolve) => child.on('exit', resolve))]);
  const stderrClosed = new Promise((resolve) => child.stderr.on('close', resolve));
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-2000);
  });

  const withinGrace = (event: Promise<unknown>): Promise<unknown> =>
    Promise.race([event, sleep(GRACE_SECONDS * 1000, null, { ref: false })]);
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, signal);
    } catch (error) {
      // The group is gone already, which macOS reports as EPERM.
      if (systemCodeOf(error) !== 'ESRCH' && systemCodeOf(error) !== 'EPERM') throw error;
    }
  };

  return {
    lines: createInterface({ input: child.stdout }),
    send: (message) => child.stdin.write(`${JSON.stringify(wellFormed(message))}\n`),
    stderrTail: () => withinGrace(stderrClosed).then(() => stderr),
    async stop(): Promise<void> {
      signalGroup('SIGTERM');
      await withinGrace(exited);
      signalGroup('SIGKILL');
      await exited;
      for (const stream of child.stdio) stream?.destroy();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
