import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isTimeout, UsageError } from '../../core/errors.ts';
import { findRepository } from '../../git/repository.ts';
import { openTrees } from '../../git/trees.ts';
import type { Repository, Trees } from '../../git/types.ts';
import { RunStore } from '../../store/runs.ts';
import { openScratch } from '../../store/scratch.ts';
import { EXIT } from '../exit-codes.ts';
import { Terminal } from '../io/terminal.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** How long interrupted work has to end its children and store what it has. */
const GRACE_MS = 3000;

export interface Project {
  repository: Repository;
  trees: Trees;
  /** Private scratch space, deleted when the session ends. */
  folder: string;
}

/** What one command holds from its start to its end. */
export interface Session {
  terminal: Terminal;
  /** Aborted by Ctrl-C, and by the time limit. */
  signal: AbortSignal;
  /** Null outside a repository. */
  project: Project | null;
  /** Where the runs and, by default, the cache are kept. */
  stateFolder: string;
  runs: RunStore;
  /** Counts from the start of the process, and replaces any earlier limit. `setting` is what raises it. */
  limitTime(seconds: number | undefined, setting?: string): void;
  onClose(cleanUp: () => Promise<void>): void;
}

export function requireProject({ project }: Session): Project {
  if (project) return project;
  throw new UsageError(
    'no-repository',
    `${process.cwd()} is not in a git repository.`,
    'Run this inside one, or make one with `git init`.',
  );
}

function stateFolderFor(repository: Repository | null): string {
  return join(repository?.commonDir ?? (process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state')), 'sreview');
}

/** Runs a command's work, and leaves nothing behind however it ends. */
export async function withSession(
  flags: { quiet?: boolean | undefined; verbose?: boolean | undefined },
  work: (session: Session) => Promise<number>,
  cwd: string = process.cwd(),
): Promise<number> {
  const terminal = new Terminal(flags);
  const controller = new AbortController();
  const cleanUps: (() => Promise<void>)[] = [];
  let timer: NodeJS.Timeout | undefined;
  let interrupted = false;

  const interruption = new Promise<number>((resolve) => {
    for (const name of SIGNALS) {
      process.on(name, () => {
        if (interrupted) return resolve(EXIT.interrupted);
        interrupted = true;
        controller.abort(new Error('Interrupted.'));
        void sleep(GRACE_MS).then(() => resolve(EXIT.interrupted));
      });
    }
  });

  function limitTime(seconds: number | undefined, setting = '--timeout'): void {
    clearTimeout(timer);
    if (seconds === undefined) return;
    const reason = new DOMException(
      `The time limit of ${seconds} s was reached. Raise it with ${setting}.`,
      'TimeoutError',
    );
    timer = setTimeout(() => controller.abort(reason), Math.max(0, (seconds - process.uptime()) * 1000));
  }

  async function open(): Promise<number> {
    const repository = await findRepository(cwd, process.env);
    let project: Project | null = null;
    if (repository) {
      const scratch = await openScratch(process.env);
      cleanUps.push(scratch.dispose);
      project = { repository, trees: await openTrees(repository, scratch.folder), folder: scratch.folder };
    }
    const stateFolder = stateFolderFor(repository);
    const runs = new RunStore(join(stateFolder, 'runs'));
    const onClose = (cleanUp: () => Promise<void>): void => void cleanUps.push(cleanUp);
    return work({ terminal, signal: controller.signal, project, stateFolder, runs, limitTime, onClose });
  }

  try {
    const exitCode = await Promise.race([open(), interruption]);
    return interrupted ? EXIT.interrupted : exitCode;
  } catch (error) {
    if (interrupted) return EXIT.interrupted;
    throw error;
  } finally {
    clearTimeout(timer);
    terminal.stop();
    if (interrupted) terminal.note('Interrupted.');
    controller.abort(new Error('The run has ended.'));
    // The next run clears whatever this one cannot.
    for (const cleanUp of cleanUps.reverse()) await cleanUp().catch(() => {});
  }
}

/** For an error that is about to become an incomplete result. Wrong usage and Ctrl-C go on up instead. */
export function acceptAsFault(error: unknown, { signal, terminal }: Session): void {
  if (error instanceof UsageError || (signal.aborted && !isTimeout(signal.reason))) throw error;
  terminal.detail((error instanceof Error && error.stack) || String(error));
}
