import { setMaxListeners } from 'node:events';
import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Repository, TreeId, Trees } from '../git/types.ts';
import { openBubblewrap } from './bubblewrap.ts';
import { checkOutCopy } from './checkout.ts';
import { manageCopy } from './copy.ts';
import { copyRegistrySettings, findInstallation, installationAfter } from './dependencies/installation.ts';
import { refuseStalePackages } from './dependencies/local-packages.ts';
import { discard } from './folders.ts';
import { isWithin } from './paths.ts';
import { probeSandbox, type SandboxSupport } from './probe.ts';
import { openRuntime } from './runtime.ts';
import type { Confinement, Copy, CopyPaths, Installation, Sandbox, SandboxHost, SandboxSettings } from './types.ts';
import { openUnconfined } from './unconfined.ts';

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
      return {
        copyPaths,
        copy: manageCopy({ copyPaths, tree, trees, signal, launcher: await confinement.prepare(copyPaths) }),
      };
    } catch (error) {
      await discard(privateDir);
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
      if (folder) await discard(folder);
    },
  };
}

async function confine(kind: Sandbox['kind'], host: SandboxHost, installation: Installation): Promise<Confinement> {
  if (kind === 'bubblewrap') return openBubblewrap(host, installation);
  return kind === 'sandbox-runtime' ? openRuntime(host, installation) : openUnconfined(host);
}

async function worktreesOf(repository: Repository): Promise<string[]> {
  const listing = await repository.query(['worktree', 'list', '--porcelain']);
  return [...new Set([repository.root, ...(listing.match(/(?<=^worktree ).*/gm) ?? [])])];
}
