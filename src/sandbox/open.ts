import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crossesLink, isFolder, isWithin } from '../core/paths.ts';
import { digest } from '../core/text.ts';
import type { Repository, TreeId, Trees } from '../git/types.ts';
import { openBubblewrap } from './bubblewrap.ts';
import { type BuildCacheOptions, BuildCaches } from './build-caches/caches.ts';
import { capsOf } from './caps.ts';
import { checkOutCopy } from './checkout.ts';
import { type Job, runCommand, startJob } from './command.ts';
import { copyDependencies, linkOuterModules } from './dependencies/copy.ts';
import {
  copyRegistrySettings,
  findInstallation,
  installationAfter,
  outerEnvironmentIn,
  worktreesOf,
} from './dependencies/installation.ts';
import { refuseStalePackages } from './dependencies/local-packages.ts';
import { unconfinedEnvironment } from './environment.ts';
import { gitDigest, isJvmManifest, surroundingsDigest } from './fingerprint.ts';
import { relocate, removeLargeFolder } from './folders.ts';
import { GitDirectories } from './git-directory.ts';
import { gitStates } from './git-state.ts';
import { probeSandbox } from './probe.ts';
import { openRuntime } from './runtime.ts';
import {
  type Confinement,
  type Copy,
  CopyError,
  type CopyOptions,
  type CopyPaths,
  type GitView,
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
  view: GitView;
  /** Without these, every copy compiles from nothing. */
  buildCaches?: BuildCacheOptions | undefined;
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
  const { repository, trees, settings, view, signal } = options;
  setMaxListeners(0, signal);
  const stateOf = gitStates(options, view, settings.refs);
  // Unconfined commands have the user's own HOME, with its caches.
  const buildCaches =
    options.buildCaches && isConfined(probe.kind) ? new BuildCaches(options, options.buildCaches) : null;
  let hasRunSetup = false;

  // Set up on first use, because many runs never open a copy and need not scan the machine.
  let folder: string | undefined;
  let ready:
    | Promise<{ confinement: Confinement; installation: Installation; host: SandboxHost; git: GitDirectories }>
    | undefined;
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
    const git = new GitDirectories(options, folder, view.withheld);
    return { host, installation, git, confinement: await confine(probe.kind, host, installation) };
  };

  const open = async (
    tree: TreeId,
    {
      installing = false,
      forCheck = false,
      decrypted = false,
      online = installing,
    }: CopyOptions & { installing?: boolean },
  ): Promise<{ copy: Copy; copyPaths: CopyPaths }> => {
    signal.throwIfAborted();
    ready ??= initialise();
    const [{ confinement, installation, host, git }, state] = await Promise.all([ready, stateOf(tree, forCheck)]);
    const privateDir = await mkdtemp(join(host.folder, 'copy-'));
    const copyPaths = {
      folder: join(privateDir, 'project'),
      privateDir,
      installation,
      installing,
      online: online || settings.network,
    };
    try {
      const caches = installing ? undefined : await buildCaches?.fetch(tree, privateDir);
      const pointers = await checkOutCopy(copyPaths, options, tree, { ...state, decrypted });
      // A check's output goes to the reviewer, so a search of the files must not find these.
      for (const path of forCheck ? options.view.withheld : [])
        if (!crossesLink(copyPaths.folder, dirname(path))) await rm(join(copyPaths.folder, path), { force: true });
      await git.write(copyPaths, state);
      if (!installing) await refuseStalePackages(installation, trees.files(tree), copyPaths.folder);
      const equipped = await equip(await confinement.prepare(copyPaths), copyPaths, { kind: probe.kind, git, host });
      const launcher = (await caches?.restore(equipped)) ?? equipped;
      // Models can read the caches, and may have chosen what a set-up command installed.
      const save = forCheck && !decrypted && !hasRunSetup ? caches?.save : undefined;
      return { copyPaths, copy: { ...manageCopy(copyPaths, tree, launcher, options, save), pointers } };
    } catch (error) {
      await removeLargeFolder(privateDir);
      signal.throwIfAborted();
      throw error;
    }
  };

  const copies: ReturnType<typeof open>[] = [];
  const openTracked: typeof open = (...args) => {
    const opening = open(...args);
    copies.push(opening);
    return opening;
  };

  const surroundings = new Map<boolean, Promise<string>>();

  return {
    ...probe,
    openCopy: async (tree, copyOptions = {}) => (await openTracked(tree, copyOptions)).copy,

    async fingerprint(tree) {
      const seesMore = settings.network || settings.ports.length > 0 || settings.paths.length > 0;
      if (seesMore || hasRunSetup || !isConfined(probe.kind)) return null;
      ready ??= initialise();
      const [{ host, installation }, state, files] = await Promise.all([
        ready,
        stateOf(tree, true),
        trees.files(tree).list(),
      ]);
      const usesJvm = files.some(isJvmManifest);
      const around = surroundings.get(usesJvm) ?? surroundingsDigest(host, installation, usesJvm);
      surroundings.set(usesJvm, around);
      const base = view.change?.revisions?.base ?? state.committed;
      return digest(tree, base, gitDigest(state), await around, ...view.withheld);
    },

    async installation() {
      ready ??= initialise();
      return (await ready).installation;
    },

    async install(tree, command, limits) {
      hasRunSetup = true;
      const { copy, copyPaths } = await openTracked(tree, { installing: true });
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

const isConfined = (kind: Sandbox['kind']): boolean => kind === 'bubblewrap' || kind === 'sandbox-runtime';

async function confine(kind: Sandbox['kind'], host: SandboxHost, installed: Installation): Promise<Confinement> {
  if (kind === 'bubblewrap') return openBubblewrap(host, installed);
  return kind === 'sandbox-runtime' ? openRuntime(host, installed) : openUnconfined(host);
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

/** Adds what commands need under any confinement: a git identity, and the packages above the project. */
async function equip(
  launcher: Launcher,
  { privateDir, installation: { outerModules } }: CopyPaths,
  { kind, git, host }: { kind: Sandbox['kind']; git: GitDirectories; host: SandboxHost },
): Promise<Launcher> {
  const hasOwnHome = isConfined(kind);
  const config = join(privateDir, 'home/.gitconfig');
  await git.writeGlobalConfig(config, { included: hasOwnHome ? [] : ['/etc/gitconfig'] });
  const readable = [...outerModules, ...(kind === 'bubblewrap' ? [] : linkOuterModules(outerModules, privateDir))];
  return {
    ...launcher,
    async wrap(argv, access) {
      const launch = await launcher.wrap(argv, { ...access, readable: [...access.readable, ...readable] });
      // An identity in the user's environment would hold even in a test that sets another HOME, as the system's does.
      if (hasOwnHome && !host.env.GIT_AUTHOR_EMAIL) return launch;
      const system = hasOwnHome ? join(launch.env.HOME ?? '', '.gitconfig') : config;
      return { ...launch, env: { GIT_CONFIG_SYSTEM: system, ...launch.env } };
    },
  };
}

/** Implements Copy on a prepared folder. It tracks the programs running there, so that an abort can end them all. */
function manageCopy(
  copyPaths: CopyPaths,
  tree: TreeId,
  launcher: Launcher,
  { trees, signal, settings }: SandboxOptions,
  saveCaches?: () => Promise<void>,
): Omit<Copy, 'pointers'> {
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
    // A compiler that was stopped may have left half a file.
    if (!signal.aborted && exitCodes.length > 0 && !exitCodes.includes(null)) await saveCaches?.();
    if (!signal.aborted) await launcher.release?.();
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
