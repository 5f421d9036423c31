import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { isFolder, isWithin } from '../core/paths.ts';
import type { Repository, TreeId, Trees } from '../git/types.ts';
import { openBubblewrap } from './bubblewrap.ts';
import { checkOutCopy } from './checkout.ts';
import { runCommand, startJob } from './command.ts';
import { copyDependencies } from './dependencies/copy.ts';
import { copyRegistrySettings, findInstallation, installationAfter } from './dependencies/installation.ts';
import { refuseStalePackages } from './dependencies/local-packages.ts';
import { unconfinedEnvironment } from './environment.ts';
import { relocate, removeLargeFolder } from './folders.ts';
import { probeSandbox } from './probe.ts';
import { openRuntime } from './runtime.ts';
import {
  type Confinement,
  type Copy,
  CopyError,
  type CopyPaths,
  type Installation,
  type Launcher,
  type Sandbox,
  type SandboxHost,
  type SandboxSettings,
  type SandboxSupport,
} from './types.ts';

export interface SandboxOptions {
  repository: Repository;
  trees: Trees;
  /** A private scratch folder. */
  folder: string;
  settings: SandboxSettings;
  /** On abort, everything running is ended, and `run` rejects with the signal's reason. */
  signal: AbortSignal;
}

/** Opens the best sandbox that works on this machine, unless the user chose none. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const probe: SandboxSupport =
    options.settings.mode === 'none' ? { kind: 'none', advice: null } : await probeSandbox(options.repository.env);
  return openSandboxWith(probe, options);
}

export async function openSandboxWith(probe: SandboxSupport, options: SandboxOptions): Promise<Sandbox> {
  const { repository, trees, settings, signal } = options;
  setMaxListeners(0, signal);

  // Set up on first use, because many runs never open a copy and need not scan the machine.
  let folder: string | undefined;
  let ready: Promise<{ confinement: Confinement; installation: Installation; host: SandboxHost }> | undefined;
  const initialise = async (): NonNullable<typeof ready> => {
    await mkdir(options.folder, { recursive: true });
    folder = await realpath(await mkdtemp(join(options.folder, 'copies-')));
    const host: SandboxHost = {
      repository,
      worktrees: await worktreesOf(repository),
      folder,
      settings,
      env: repository.env,
    };
    const installation = await findInstallation(host);
    return { host, installation, confinement: await confine(probe.kind, host, installation) };
  };

  const open = async (tree: TreeId, installing: boolean): Promise<{ copy: Copy; copyPaths: CopyPaths }> => {
    signal.throwIfAborted();
    ready ??= initialise();
    const { confinement, installation, host } = await ready;
    const privateDir = await mkdtemp(join(host.folder, 'copy-'));
    const copyPaths = { folder: join(privateDir, 'project'), privateDir, installation, installing };
    try {
      await checkOutCopy(copyPaths, tree, { repository, trees });
      if (!installing) await refuseStalePackages(installation, trees.files(tree), copyPaths.folder);
      const launcher = await confinement.prepare(copyPaths);
      return { copyPaths, copy: manageCopy(copyPaths, tree, launcher, options) };
    } catch (error) {
      await removeLargeFolder(privateDir);
      signal.throwIfAborted();
      throw error;
    }
  };

  const copies: ReturnType<typeof open>[] = [];
  const openTracked: typeof open = (tree, installing) => {
    const opening = open(tree, installing);
    copies.push(opening);
    return opening;
  };

  return {
    ...probe,
    openCopy: async (tree) => (await openTracked(tree, false)).copy,

    async install(tree, command, limits) {
      const { copy, copyPaths } = await openTracked(tree, true);
      const registryFiles = await copyRegistrySettings(repository.root, copyPaths.folder);
      const result = await copy.run(command, limits);
      if (result.exitCode !== 0) {
        await copy.dispose();
        return { ...result, tree };
      }
      // This copy is kept, because later copies take the new dependencies from it.
      const tracked = await trees.files(tree).list();
      const installation = installationAfter(copyPaths, (path) => tracked.some((file) => isWithin(file, path)));
      ready = ready?.then((before) => ({ ...before, installation }));
      const untracked = [...registryFiles, ...installation.dependencies.map(({ path }) => path)];
      return { ...result, tree: await trees.withPathsFrom(await copy.capture(), tree, untracked) };
    },

    async dispose() {
      const opened = await Promise.allSettled(copies.splice(0));
      await Promise.all(opened.map((each) => each.status === 'fulfilled' && each.value.copy.dispose()));
      await (await ready?.catch(() => undefined))?.confinement.close?.();
      ready = undefined;
      if (folder) await removeLargeFolder(folder);
    },
  };
}

async function confine(kind: Sandbox['kind'], host: SandboxHost, installed: Installation): Promise<Confinement> {
  if (kind === 'bubblewrap') return openBubblewrap(host, installed);
  return kind === 'sandbox-runtime' ? openRuntime(host, installed) : openUnconfined(host);
}

async function worktreesOf(repository: Repository): Promise<string[]> {
  const listing = await repository.query(['worktree', 'list', '--porcelain']);
  return [...new Set([repository.root, ...(listing.match(/(?<=^worktree ).*/gm) ?? [])])];
}

/** Commands run in the copy with the user's own rights, and without their credentials in the environment. */
function openUnconfined(host: SandboxHost): Confinement {
  const copyInto = copyDependencies(host);
  return {
    async prepare(copyPaths) {
      const { placed, redirect, release } = await copyInto(copyPaths);
      const env = { ...redirect(unconfinedEnvironment(host, copyPaths)), ...host.settings.env };
      return { placed, release, wrap: async (argv) => ({ argv, cwd: copyPaths.folder, env }) };
    },
  };
}

/** Implements Copy on a prepared folder. It tracks the programs running there, so that an abort can end them all. */
function manageCopy(copyPaths: CopyPaths, tree: TreeId, launcher: Launcher, { trees, signal }: SandboxOptions): Copy {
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
    await removeLargeFolder(privateDir);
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
