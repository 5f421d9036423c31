import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import type { SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import pLimit from 'p-limit';
import { type Env, homeOf } from '../core/environment.ts';
import { messageOf } from '../core/errors.ts';
import { crossesLink, isTaken, isWithin } from '../core/paths.ts';
import { complaintOf, runToEnd } from '../core/subprocess.ts';
import { openScratch } from '../store/scratch.ts';
import { copyDependencies } from './dependencies/copy.ts';
import { cacheIn } from './dependencies/installation.ts';
import { pythonEnvironments } from './dependencies/python.ts';
import { cargoSources, usePrivatePnpmStore } from './dependencies/registries.ts';
import { confinedEnvironment } from './environment.ts';
import { privateFolders, readOnlyMounts } from './mounts.ts';
import { findToolchains, grantedPaths } from './toolchains.ts';
import type { Confinement, Installation, SandboxHost } from './types.ts';

interface RuntimePolicy {
  filesystem: SandboxRuntimeConfig['filesystem'];
  network: 'none' | 'loopback' | 'all';
  /** The folder in which Unix sockets may be made and used. */
  sockets: string;
}

/** sandbox-runtime allows every read that is not denied, so the folders that hold users' files are denied. */
const PERSONAL = ['/Users', '/Volumes', '/private/tmp', '/private/var/tmp', '/home', '/root', '/tmp', '/var/tmp'];
/** sandbox-runtime lets every command write here by default, which would let files pass between copies. */
const SHARED_SCRATCH = ['/tmp/claude', '/private/tmp/claude'];

/** sandbox-runtime has one policy for the whole process, so setting it and wrapping a command must not interleave. */
const oneAtATime = pLimit(1);

/** Confines commands with @anthropic-ai/sandbox-runtime, which on macOS can allow and deny paths but not remap them. */
export function openRuntime(host: SandboxHost, installed: Installation): Confinement {
  const { settings } = host;
  const copyInto = copyDependencies(host);
  const toolchains = findToolchains(host, installed);

  return {
    async prepare(copyPaths) {
      const { folder, privateDir, installation, installing, online } = copyPaths;
      const { placed, redirect, release } = await copyInto(copyPaths);
      const [home, tmp] = [join(privateDir, 'home'), join(privateDir, 'tmp')];
      const caches = toolchains.caches.map((target) => ({
        source: installing ? cacheIn(privateDir, target) : (installation.caches.get(target) ?? target),
        target,
      }));
      for (const path of [home, tmp, ...(installing ? caches.map(({ source }) => source) : [])]) {
        mkdirSync(path, { recursive: true });
      }
      const granted = grantedPaths(host, copyPaths, toolchains);
      const exposed = [
        ...readOnlyMounts([...toolchains.programs, ...granted]),
        ...(installing ? [] : cargoSources(toolchains.logins, privateDir)),
        ...caches.filter(({ source }) => isTaken(source)),
      ];
      linkIntoHome(home, homeOf(host.env), exposed);
      const allowRead = [...exposed.map(({ source }) => source), ...pythonEnvironments(installation)];
      const denyRead = [...PERSONAL, ...privateFolders(host), ...toolchains.logins].filter(
        (path) => isTaken(path) && !granted.includes(path),
      );
      const network = online ? 'all' : settings.ports.length > 0 ? 'loopback' : 'none';
      const env = {
        ...redirect(confinedEnvironment(host, copyPaths)),
        ...usePrivatePnpmStore(copyPaths, home),
        HOME: home,
        ...settings.env,
      };
      const allowWrite = [folder, home, tmp, join(privateDir, 'outer'), join(privateDir, 'caches')];

      return {
        placed,
        release,
        async wrap(argv, { readable, writable }) {
          const filesystem = {
            denyRead,
            allowRead: [...allowRead, ...readable],
            allowWrite: [...allowWrite, ...writable],
            denyWrite: SHARED_SCRATCH.filter(isTaken),
          };
          const confined = await confine(['env', `TMPDIR=${tmp}`, ...argv], { filesystem, network, sockets: tmp });
          return { argv: confined, cwd: folder, env };
        },
      };
    },
  };
}

const PROBE = 'cat file > written && if cat ../private 2>/dev/null; then echo "a denied file was read" >&2; exit 1; fi';

/** Reads and writes in a small copy, which like a real one lies in a denied folder. Returns the error, or null. */
export async function tryRuntime(env: Env): Promise<string | null> {
  const { folder, dispose } = await openScratch(env);
  try {
    const copy = join(folder, 'project');
    mkdirSync(copy);
    for (const file of [join(copy, 'file'), join(folder, 'private')]) writeFileSync(file, 'text');
    const filesystem = { denyRead: [...PERSONAL.filter(isTaken), folder], allowWrite: [copy], denyWrite: [] };
    const [shell = '', ...args] = await confine(['/bin/sh', '-c', PROBE], {
      filesystem,
      network: 'none',
      sockets: copy,
    });
    return complaintOf(await runToEnd(shell, args, { cwd: copy, env, timeoutMs: 30_000 }));
  } catch (error) {
    return messageOf(error).replace(/\n.*/s, '');
  } finally {
    await dispose();
  }
}

/** Symlinks the allowed parts of the real HOME into the private one, where toolchains will look for their files. */
function linkIntoHome(home: string, realHome: string, exposed: { source: string; target: string }[]): void {
  for (const { source, target } of exposed) {
    const path = relative(realHome, target);
    if (!isWithin(target, realHome) || crossesLink(home, path) || isTaken(join(home, path))) continue;
    mkdirSync(dirname(join(home, path)), { recursive: true });
    symlinkSync(source, join(home, path));
  }
}

/**
 * sandbox-runtime is configured but never initialised. Initialising would start its domain-filtering proxies, which are
 * not needed, and install signal handlers.
 */
function confine(argv: string[], { filesystem, network, sockets }: RuntimePolicy): Promise<string[]> {
  return oneAtATime(async () => {
    const { SandboxManager } = await import('@anthropic-ai/sandbox-runtime');
    // On Linux it runs a helper of its own inside the sandbox.
    const library = join(createRequire(import.meta.url).resolve('@anthropic-ai/sandbox-runtime'), '../..');
    SandboxManager.updateConfig({
      // On macOS a writable folder inside a denied one is not readable unless it is listed here too.
      filesystem: { ...filesystem, allowRead: [...(filesystem.allowRead ?? []), ...filesystem.allowWrite, library] },
      // With no list of allowed domains at all, the network is left open.
      network: {
        ...(network !== 'all' && { allowedDomains: [] }),
        deniedDomains: [],
        allowLocalBinding: network !== 'none',
        allowUnixSockets: [sockets],
      } as SandboxRuntimeConfig['network'],
    });
    const command = argv.map((word) => `'${word.replaceAll("'", String.raw`'\''`)}'`).join(' ');
    return ['/bin/sh', '-c', await SandboxManager.wrapWithSandbox(`exec ${command}`, 'sh')];
  });
}
