import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { isFolder } from '../core/paths.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { capsOf } from './caps.ts';
import { type Job, runCommand, startJob } from './command.ts';
import { outerEnvironmentIn } from './dependencies/installation.ts';
import { relocate, removeLargeFolder } from './folders.ts';
import { type Copy, CopyError, type CopyPaths, type Launcher, type SandboxSettings } from './types.ts';

/** What takes something from a copy for later ones, once nothing runs in it. */
interface Keepers {
  saveCaches(ending: { wasStopped: boolean }): Promise<void> | undefined;
  keepFiles: (() => Promise<void>) | undefined;
}

/** Implements Copy on a prepared folder. It tracks the programs running there, so that an abort can end them all. */
export function manageCopy(
  copyPaths: CopyPaths,
  tree: TreeId,
  launcher: Launcher,
  { trees, signal, settings }: { trees: Trees; signal: AbortSignal; settings: SandboxSettings },
  { saveCaches, keepFiles }: Keepers,
): Omit<Copy, 'pointers' | 'oldestFileMs' | 'outdateCaches'> {
  const { folder, privateDir } = copyPaths;
  const outer = copyPaths.installation.outerEnvironment;
  const printedAs = [
    { from: folder, to: '.' },
    ...(outer ? [{ from: outerEnvironmentIn(privateDir, outer), to: outer.path }] : []),
  ];
  const caps = capsOf(settings);
  const spawned: Job[] = [];
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const interrupt = (): void => closing.abort(signal.reason);
  signal.addEventListener('abort', interrupt);
  if (signal.aborted) interrupt();

  const running = new Set<Promise<unknown>>();
  const track = <T>(work: Promise<T>): Promise<T> => {
    running.add(work);
    return work.finally(() => running.delete(work));
  };

  const exitCodes: (number | null)[] = [];
  const run: Copy['run'] = async (command, { env, readable = [], ...options }) => {
    closing.signal.throwIfAborted();
    const launch = await launcher.wrap(['/bin/sh', '-c', command], { readable, writable: [] });
    const result = await runCommand(
      { ...launch, env: { ...launch.env, ...env } },
      { ...options, privateDir, caps, signal: closing.signal },
    );
    exitCodes.push(result.exitCode);
    signal.throwIfAborted();
    // Unless the copy is a mount point, a command can replace it with a symlink, which sreview would then follow.
    if (!isFolder(folder)) throw new CopyError('A command removed or replaced the folder that it ran in.');
    // The copy's own path differs on every run, and means nothing to whoever reads the output.
    return { ...result, output: relocate(result.output, printedAs) };
  };

  const spawn: Copy['spawn'] = async (argv, access) => {
    closing.signal.throwIfAborted();
    const job = await startJob(await launcher.wrap(argv, access), 'pipe', caps);
    spawned.push(job);
    closing.signal.addEventListener('abort', job.end);
    if (closing.signal.aborted) job.end();
    track(job.exitCode).then(() => closing.signal.removeEventListener('abort', job.end));
    return job.child as ChildProcessWithoutNullStreams;
  };

  let disposal: Promise<void> | undefined;
  const dispose = async (): Promise<void> => {
    signal.removeEventListener('abort', interrupt);
    closing.abort(new Error('This copy has been disposed of.'));
    while (running.size > 0) await Promise.allSettled(running);
    if (!signal.aborted && exitCodes.length > 0) await saveCaches({ wasStopped: exitCodes.includes(null) });
    if (!signal.aborted) await launcher.release?.();
    if (!signal.aborted) await keepFiles?.();
    await removeLargeFolder(privateDir);
  };

  return {
    folder,
    home: join(privateDir, 'home'),
    run: (command, options) => track(run(command, options)),
    spawn: (argv, access) => track(spawn(argv, access)),
    breach: () => spawned.map((job) => job.breach()).find(Boolean) ?? null,
    async capture() {
      const captured = await trees.capture(folder, tree);
      // The tree's own ignore rules may not cover the dependencies, or a command may have changed those rules.
      return launcher.placed.length > 0 ? trees.withPathsFrom(captured, tree, launcher.placed) : captured;
    },
    dispose: () => (disposal ??= dispose()),
  };
}
