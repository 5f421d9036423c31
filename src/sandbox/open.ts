import { setMaxListeners } from 'node:events';
import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { crossesLink, isWithin } from '../core/paths.ts';
import type { Repository, TreeId, Trees } from '../git/types.ts';
import { openBubblewrap } from './bubblewrap.ts';
import { type BuildCacheOptions, BuildCaches } from './build-caches/caches.ts';
import { checkOutCopy } from './checkout.ts';
import { manageCopy } from './copy.ts';
import { copyDependencies, linkOuterModules } from './dependencies/copy.ts';
import { copyRegistrySettings, findInstallation, installationAfter, worktreesOf } from './dependencies/installation.ts';
import { refuseStalePackages } from './dependencies/local-packages.ts';
import { unconfinedEnvironment } from './environment.ts';
import { fingerprintOf, isJvmManifest, surroundingsDigest } from './fingerprint.ts';
import { removeLargeFolder } from './folders.ts';
import { GitDirectories } from './git-directory.ts';
import { gitStates } from './git-state.ts';
import { probeSandbox } from './probe.ts';
import { JobQueue, jobsAtOnce } from './queue.ts';
import { openRuntime } from './runtime.ts';
import { SpareFiles } from './spare-files.ts';
import type {
  Confinement,
  Copy,
  CopyOptions,
  CopyPaths,
  GitView,
  Installation,
  Launcher,
  Sandbox,
  SandboxHost,
  SandboxSettings,
  SandboxSupport,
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

/** What the first copy sets up for all. */
interface Shared {
  confinement: Confinement;
  installation: Installation;
  host: SandboxHost;
  git: GitDirectories;
  spares: SpareFiles;
}

/** The kinds of copy that only the sandbox itself opens. Neither gets build caches. */
interface InnerOptions extends CopyOptions {
  installing?: boolean;
  seeding?: boolean;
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
  const queue = new JobQueue(jobsAtOnce(settings, isConfined(probe.kind)));
  let hasRunSetup = false;
  let isDisposed = false;

  // Set up on first use, because many runs never open a copy and need not scan the machine.
  let folder: string | undefined;
  let ready: Promise<Shared> | undefined;
  const initialise = async (): Promise<Shared> => {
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
    const spares = new SpareFiles(trees, folder);
    return { host, installation, git, spares, confinement: await confine(probe.kind, host, installation) };
  };

  const open = async (
    tree: TreeId,
    {
      installing = false,
      seeding = false,
      builtFrom,
      forCheck = false,
      decrypted = false,
      online = installing,
    }: InnerOptions,
  ): Promise<{ copy: Copy; copyPaths: CopyPaths }> => {
    signal.throwIfAborted();
    // Jobs may still be queued when another's error ends the run.
    if (isDisposed) throw new Error('This sandbox has been disposed of.');
    ready ??= initialise();
    const [{ confinement, installation, host, git, spares }, state] = await Promise.all([
      ready,
      stateOf(tree, forCheck),
    ]);
    const privateDir = await mkdtemp(join(host.folder, 'copy-'));
    const copyPaths = {
      folder: join(privateDir, 'project'),
      privateDir,
      installation,
      installing,
      online: online || settings.network,
    };
    try {
      const site = { ...copyPaths, seenAt: probe.kind === 'bubblewrap' ? repository.root : copyPaths.folder };
      // Models can read the caches, and may have chosen what a set-up command installed.
      const saves = forCheck && !decrypted && !hasRunSetup;
      // A copy that needs no build is for sreview's own errands, which compile nothing.
      const use = { forCheck, saves, openCopy: builtFrom === null ? undefined : openForSeed };
      const caches = installing || seeding ? undefined : await buildCaches?.fetch(tree, site, use);
      const setsTimes = caches?.setsTimes ?? false;
      const sharesFiles = !installing && !decrypted && (await spares.suits(tree, { setsTimes }));
      const spare = sharesFiles ? await spares.take(tree, copyPaths.folder) : null;
      const writtenMs = spare?.oldestMs ?? Date.now();
      const pointers = await checkOutCopy(copyPaths, options, tree, {
        ...state,
        decrypted,
        after: spare?.checkedOutAt,
      });
      const oldestFileMs = Math.min(writtenMs, caches?.setTimes() ?? writtenMs);
      const keepFiles = sharesFiles ? await spares.watch(copyPaths, tree, oldestFileMs) : undefined;
      // A check's output goes to the reviewer, so a search of the files must not find these.
      for (const path of forCheck ? options.view.withheld : [])
        if (!crossesLink(copyPaths.folder, dirname(path))) await rm(join(copyPaths.folder, path), { force: true });
      await git.write(copyPaths, state, { hasNewTimes: setsTimes });
      if (!installing) await refuseStalePackages(installation, trees.files(tree), copyPaths.folder);
      const equipped = await equip(await confinement.prepare(copyPaths), copyPaths, { kind: probe.kind, git, host });
      const launcher = (await caches?.restore(equipped)) ?? equipped;
      const copy = manageCopy(copyPaths, tree, launcher, options, {
        saveCaches: (ending) => caches?.save(ending),
        keepFiles,
      });
      return { copyPaths, copy: { ...copy, pointers, oldestFileMs, outdateCaches: () => caches?.outdate() } };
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

  const openForSeed = async (tree: TreeId): Promise<Copy> => {
    if (hasRunSetup) throw new Error("The dependencies are no longer the user's own.");
    return (await openTracked(tree, { seeding: true, forCheck: true })).copy;
  };

  const surroundings = new Map<boolean, Promise<string>>();
  const fingerprints = new Map<TreeId, ReturnType<typeof fingerprintOf>>();

  return {
    ...probe,
    queue,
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
      const fingerprint =
        fingerprints.get(tree) ??
        // A pass may be due to what is in a build cache, so it serves only the runs that would get that cache.
        Promise.all([around, buildCaches?.writersFor(files) ?? []]).then(([seen, writers]) =>
          fingerprintOf(tree, state, [seen, ...writers].join(), options),
        );
      fingerprints.set(tree, fingerprint);
      return fingerprint;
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
      isDisposed = true;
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
