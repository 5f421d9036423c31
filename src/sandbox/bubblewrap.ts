import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { homeOf } from '../core/environment.ts';
import { findProgram, isWithin, pathsIn } from '../core/paths.ts';
import { activeEnvironmentAt, isToolCache } from './dependencies/installation.ts';
import { mountDependencies } from './dependencies/mount.ts';
import { importFolders } from './dependencies/python.ts';
import { cargoSources, usePrivatePnpmStore } from './dependencies/registries.ts';
import { activate, confinedEnvironment } from './environment.ts';
import {
  hidingMounts,
  listeningSockets,
  type Mount,
  mountArguments,
  privateFolders,
  readOnlyMounts,
  systemMounts,
  systemSecrets,
  writePlaceholders,
} from './mounts.ts';
import { openPortBridge } from './ports.ts';
import { ISOLATION } from './probe.ts';
import { accountHome, findToolchains, grantedPaths } from './toolchains.ts';
import type { Confinement, Installation, SandboxHost } from './types.ts';

/** Confines commands to the system folders, the user's toolchains, and the copy, mounted at the repository's path. */
export async function openBubblewrap(host: SandboxHost, installed: Installation): Promise<Confinement> {
  const { settings } = host;
  const { root } = host.repository;
  // Resolved here, because a command's PATH may start with a project folder that holds another `bwrap`.
  const program = findProgram('bwrap', host.env) ?? 'bwrap';
  // A container's user may have no home folder, in which case HOME is `/`.
  const home = homeOf(host.env) === '/' ? '/home/sandbox' : homeOf(host.env);
  const account = accountHome();
  const system = systemMounts();
  const toolchains = findToolchains(host, installed);
  const outerCaches = installed.outerModules.flatMap(pathsIn).filter((path) => isToolCache(basename(path)));
  const secrets = [...systemSecrets(), ...privateFolders(host), ...outerCaches];
  const bridge =
    settings.ports.length > 0 && !settings.network ? await openPortBridge(settings.ports, host.folder) : null;
  const mountsFor = mountDependencies(program, host, toolchains.caches);
  writePlaceholders(host.folder);

  return {
    async prepare(copyPaths) {
      const { folder, privateDir, installing, online } = copyPaths;
      const mounted = await mountsFor(copyPaths);
      const privateMount = (name: string, target: string): Mount => {
        mkdirSync(join(privateDir, name));
        return { kind: 'write', source: join(privateDir, name), target };
      };
      const scratch = [privateMount('tmp', '/tmp'), privateMount('var-tmp', '/var/tmp'), privateMount('home', home)];
      if (account && account !== home) scratch.push(privateMount('account', account));
      const registries = installing ? [] : cargoSources(toolchains.logins, privateDir);
      const granted = grantedPaths(host, copyPaths, toolchains);
      const imports = importFolders(host, copyPaths, { rootIsCopy: true }).map((path) => join(root, path));
      const env = {
        ...activate(confinedEnvironment(host, copyPaths), activeEnvironmentAt(root, copyPaths.installation), imports),
        ...usePrivatePnpmStore(copyPaths, home),
        HOME: home,
        ...settings.env,
      };

      return {
        placed: mounted.placed,
        async wrap(argv, { readable, writable }) {
          const isInSystem = ({ target }: Mount): boolean => system.some((part) => isWithin(target, part.target));
          const isPrivate = ({ target }: Mount): boolean => secrets.some((secret) => isWithin(target, secret));
          const exposed = readOnlyMounts(
            [...toolchains.programs, ...granted, ...readable].filter((path) => !isWithin(path, root)),
          )
            .filter((mount) => !isWithin(mount.target, root))
            .filter((mount) => !isInSystem(mount) || isPrivate(mount));
          const sockets = listeningSockets().filter((socket) => !settings.paths.some((path) => isWithin(socket, path)));
          const hidden = [...secrets, ...sockets, ...(installing ? [] : toolchains.logins)].filter(
            (secret) => !granted.includes(secret),
          );
          const mounts: Mount[] = [
            ...system,
            ...hidingMounts(hidden, [...system, ...exposed], host.folder),
            ...hidingMounts(sockets, mounted.mounts, host.folder),
            ...scratch,
            ...exposed,
            ...registries,
            { kind: 'write', source: folder, target: root },
            ...mounted.mounts,
            ...readOnlyMounts(readable.filter((path) => mounted.isMissing(path))),
            ...writable.map((path): Mount => ({ kind: 'write', source: path, target: path })),
            ...(bridge ? [bridge.mount] : []),
          ];
          return {
            argv: [
              ...[program, ...ISOLATION, ...(online ? ['--share-net'] : []), ...mountArguments(mounts)],
              ...['--remount-ro', '/', '--chdir', root, '--', ...(bridge && !online ? bridge.prefix : []), ...argv],
            ],
            cwd: '/',
            env,
          };
        },
      };
    },
    close: async () => bridge?.close(),
  };
}
