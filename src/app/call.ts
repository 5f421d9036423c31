import { setMaxListeners } from 'node:events';
import { refuseMisplacedFiles, refuseMisplacedFocus } from '../change/misplaced.ts';
import type { Env } from '../core/environment.ts';
import { isTimeout, UsageError } from '../core/errors.ts';
import { isFolder, realPath } from '../core/paths.ts';
import type { Progress } from '../core/progress.ts';
import { findRepository } from '../git/repository.ts';
import { openTrees } from '../git/trees.ts';
import type { Project } from '../git/types.ts';
import { withAbsolutePaths } from '../rules/layers.ts';
import type { SettingsLayer } from '../rules/settings.ts';
import { openScratch } from '../store/scratch.ts';
import { Store } from '../store/store.ts';

/** How long interrupted work has to end its children and store what it has. */
const GRACE_MS = 3000;

/** What a front end gives a use case. */
export interface Caller {
  readonly cwd: string;
  readonly env: Env;
  readonly signal: AbortSignal;
  readonly progress: Progress;
  /** Settings from flags, variables or a library's caller, which beat every config file. */
  readonly given: SettingsLayer;
}

/** One call of a use case, before any rules are read. Its folder and the paths in its settings are absolute. */
export interface Call extends Caller {
  readonly startedAt: number;
  /** Null outside a repository. */
  readonly project: (Project & { folder: string }) | null;
  readonly store: Store;
  onClose(cleanUp: () => unknown): void;
}

export function requireProject({ project, cwd }: Call): NonNullable<Call['project']> {
  if (project) return project;
  const remedy = 'Run this inside one, or make one with `git init`.';
  throw new UsageError('no-repository', `${cwd} is not in a git repository.`, remedy);
}

/** Runs a use case, and leaves nothing behind however it ends. Once the caller aborts, it rejects with their reason. */
export async function withCall<Result>(caller: Caller, work: (call: Call) => Promise<Result>): Promise<Result> {
  const { env, signal, progress } = caller;
  signal.throwIfAborted();
  const startedAt = Date.now();
  const controller = new AbortController();
  // Every conversation and every copy listens to it, which Node would report as a leak.
  setMaxListeners(0, controller.signal);
  const cleanUps: (() => unknown)[] = [];
  const onClose = (cleanUp: () => unknown): void => void cleanUps.push(cleanUp);

  const graceOver = new Promise<never>((_, reject) => {
    const interrupt = (): void => {
      // Not the caller's reason, which may be a TimeoutError and would then be taken for the run's own time limit.
      controller.abort(new Error('Interrupted.'));
      const timer = setTimeout(reject, GRACE_MS);
      onClose(() => clearTimeout(timer));
    };
    signal.addEventListener('abort', interrupt);
    onClose(() => signal.removeEventListener('abort', interrupt));
  });

  async function open(): Promise<Result> {
    const cwd = realFolder(caller.cwd);
    refuseMisplaced(caller.given, cwd);
    const repository = await findRepository(cwd, env);
    let project: Call['project'] = null;
    if (repository) {
      const { folder, dispose } = await openScratch(env);
      onClose(dispose);
      project = { repository, trees: await openTrees(repository, folder), folder };
    }
    const store = new Store(repository?.commonDir, env, progress);
    const given = withAbsolutePaths(caller.given, cwd, env);
    return work({ cwd, env, signal: controller.signal, progress, given, startedAt, project, store, onClose });
  }

  const [outcome] = await Promise.allSettled([Promise.race([open(), graceOver])]);
  controller.abort(new Error('The run has ended.'));
  // The next run clears whatever this one cannot.
  for (const cleanUp of cleanUps.reverse()) await Promise.allSettled([cleanUp()]);
  signal.throwIfAborted();
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

function refuseMisplaced({ criteria, requirements, testOutput, focus }: SettingsLayer, cwd: string): void {
  refuseMisplacedFiles('--criteria', criteria, cwd);
  refuseMisplacedFiles('--requirements', requirements, cwd);
  refuseMisplacedFiles('--test-output', testOutput, cwd);
  refuseMisplacedFocus(focus, cwd);
}

function realFolder(path: string): string {
  const real = realPath(path);
  if (real && isFolder(real)) return real;
  throw new UsageError('invalid-option', `${path} is not a folder.`, 'Give the folder of a project as `cwd`.');
}

/** The call's signal, which also aborts `seconds` after the call began. `setting` is what raises the limit. */
export function signalWithin(call: Call, seconds: number | undefined, setting = '--timeout'): AbortSignal {
  if (seconds === undefined) return call.signal;
  const limit = new AbortController();
  setMaxListeners(0, limit.signal);
  const reason = new DOMException(
    `The time limit of ${seconds} s was reached. Raise it with ${setting}.`,
    'TimeoutError',
  );
  const timer = setTimeout(() => limit.abort(reason), Math.max(0, call.startedAt + seconds * 1000 - Date.now()));
  call.onClose(() => clearTimeout(timer));
  if (call.signal.aborted) limit.abort(call.signal.reason);
  call.signal.addEventListener('abort', () => limit.abort(call.signal.reason));
  return limit.signal;
}

/** For an error that is about to become an incomplete result. Wrong usage and an interruption are thrown on. */
export function acceptAsFault(error: unknown, { signal, progress }: Call): void {
  if (error instanceof UsageError || (signal.aborted && !isTimeout(signal.reason))) throw error;
  progress.detail((error instanceof Error && error.stack) || String(error));
}
