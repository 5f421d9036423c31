import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import type { TreeId, Trees } from '../git/types.ts';
import { runCommand } from './command.ts';
import { discard } from './folders.ts';
import { startJob } from './job.ts';
import { isFolder, relocate } from './paths.ts';
import { type Copy, CopyError, type CopyPaths, type Launcher } from './types.ts';

interface CopyOptions {
  copyPaths: CopyPaths;
  tree: TreeId;
  trees: Trees;
  launcher: Launcher;
  signal: AbortSignal;
}

/** Implements Copy on a prepared folder. It tracks the programs running there, so that an abort can end them all. */
export function manageCopy({ copyPaths, tree, trees, launcher, signal }: CopyOptions): Copy {
  const { folder, privateDir } = copyPaths;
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

  const run: Copy['run'] = async (command, { timeoutMs }) => {
    closing.signal.throwIfAborted();
    const launch = await launcher.wrap(['/bin/sh', '-c', command], { readable: [], writable: [] });
    const result = await runCommand(launch, { privateDir, timeoutMs, signal: closing.signal });
    signal.throwIfAborted();
    // Unless the copy is a mount point, a command can replace it with a symlink, which sreview would then follow.
    if (!isFolder(folder)) throw new CopyError('A command removed or replaced the folder that it ran in.');
    // The copy's own path differs on every run, and means nothing to whoever reads the output.
    return { ...result, output: relocate(result.output, [{ from: folder, to: '.' }]) };
  };

  const spawn: Copy['spawn'] = async (argv, access) => {
    closing.signal.throwIfAborted();
    const job = await startJob(await launcher.wrap(argv, access), 'pipe');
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
    if (!signal.aborted) await launcher.release?.();
    await discard(privateDir);
  };

  return {
    folder,
    run: (command, options) => track(run(command, options)),
    spawn: (argv, access) => track(spawn(argv, access)),
    async capture() {
      const captured = await trees.capture(folder, tree);
      // The tree's own ignore rules may not cover the dependencies, or a command may have changed those rules.
      return launcher.placed.length > 0 ? trees.withPathsFrom(captured, tree, launcher.placed) : captured;
    },
    dispose: () => (disposal ??= dispose()),
  };
}
