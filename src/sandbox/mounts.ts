import { readlinkSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { homeOf, tempFolderOf } from '../core/environment.ts';
import { packagePath } from '../core/package.ts';
import { crossesLink, entriesOf, isLink, isWithin, modeOf, realPath, textOf } from '../core/paths.ts';
import type { SandboxHost } from './types.ts';

export interface Binding {
  kind: 'read' | 'write';
  source: string;
  target: string;
}

/** One piece of the file system that a sandboxed command sees. */
export type Mount =
  | Binding
  /** Writes stay in memory and last for one command. A layer on disk would sync the whole disk after each command. */
  | { kind: 'overlay'; source: string; target: string }
  | { kind: 'link'; source: string; target: string }
  | { kind: 'blank'; target: string };

/** Read-only mounts for the paths that exist, each at both its given and its real path. */
export function readOnlyMounts(paths: string[]): Binding[] {
  const mounts = paths.flatMap((path) => {
    const source = realPath(path);
    return source ? [source, path].map((target) => ({ kind: 'read' as const, source, target })) : [];
  });
  const distinct = [...new Map(mounts.map((mount) => [mount.target, mount])).values()];
  return distinct.filter(
    ({ target }) => !distinct.some((other) => other.target !== target && isWithin(target, other.target)),
  );
}

/** Writes the empty files that `hidingMounts` mounts over secret ones. Maven refuses a settings file with no root element. */
export function writePlaceholders(folder: string): void {
  writeFileSync(join(folder, 'empty'), '');
  writeFileSync(join(folder, 'empty.xml'), '<settings/>\n');
}

/** Mounts an empty file or folder over each secret that one of `mounts` would expose as part of a parent folder. */
export function hidingMounts(secrets: string[], mounts: Mount[], placeholderDir: string): Mount[] {
  const real = new Set(secrets.flatMap((secret) => realPath(secret) ?? []));
  return mounts.flatMap((mount) => {
    if (mount.kind !== 'read' && mount.kind !== 'overlay') return [];
    return [...real]
      .filter((secret) => secret !== mount.source && isWithin(secret, mount.source))
      .map((secret): Mount => {
        const target = join(mount.target, relative(mount.source, secret));
        const isFolder = statSync(secret, { throwIfNoEntry: false })?.isDirectory();
        const source = join(placeholderDir, secret.endsWith('settings.xml') ? 'empty.xml' : 'empty');
        return isFolder ? { kind: 'blank', target } : { kind: 'read', source, target };
      });
  });
}

/** Bubblewrap's arguments, with parents before children. Of two mounts with the same target, the later wins. */
export function mountArguments(mounts: Mount[]): string[] {
  const depth = ({ target }: Mount): number => target.split('/').length;
  const ordered = [...new Map(mounts.map((mount) => [mount.target, mount])).values()].sort(
    (a, b) => depth(a) - depth(b),
  );
  const writable = ordered.filter((mount): mount is Binding => mount.kind === 'write').reverse();
  // An earlier command may have left a link on the way to a mount point, which bubblewrap would follow.
  const isDiverted = (mount: Mount): boolean => {
    const above = writable.find((other) => other !== mount && isWithin(mount.target, other.target));
    return above !== undefined && crossesLink(above.source, relative(above.target, mount.target));
  };
  return ordered.filter((mount) => !isDiverted(mount)).flatMap(argumentsOf);
}

function argumentsOf(mount: Mount): string[] {
  switch (mount.kind) {
    case 'read':
      return ['--ro-bind-try', mount.source, mount.target];
    case 'write':
      return ['--bind', mount.source, mount.target];
    case 'overlay':
      return ['--overlay-src', mount.source, '--tmp-overlay', mount.target];
    case 'link':
      return ['--symlink', mount.source, mount.target];
    case 'blank':
      return ['--tmpfs', mount.target];
  }
}

/** Programs, libraries and their settings. Not all of `/`, because a socket works even on a read-only mount. */
const SYSTEM_FOLDERS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt'],
  ...['/nix/store', '/gnu/store', '/snap', '/home/linuxbrew/.linuxbrew', '/var/cache/fontconfig'],
  ...['/sys/devices/system/cpu', '/sys/fs/cgroup'],
];

/** World-readable files that may hold credentials. */
const SYSTEM_LOGINS = ['/etc/environment', '/etc/gitconfig', '/etc/apt/auth.conf', '/etc/apt/auth.conf.d'];

export function systemMounts(): Mount[] {
  const links = SYSTEM_FOLDERS.filter((path) => isLink(path) && dirname(path) === '/');
  return [
    ...links.map((target): Mount => ({ kind: 'link', source: readlinkSync(target), target })),
    ...readOnlyMounts(SYSTEM_FOLDERS.filter((path) => !links.includes(path))),
  ];
}

/** The files in /etc to hide. A command run as root owns them, and could read them even without capabilities. */
export function systemSecrets(): string[] {
  const walk = (folder: string): string[] =>
    entriesOf(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      const mode = entry.isSymbolicLink() ? null : modeOf(path);
      if (mode === null) return [];
      if (!(mode & 0o004)) return [path];
      return entry.isDirectory() ? walk(path) : [];
    });
  return [...SYSTEM_LOGINS, ...walk('/etc')];
}

/** Every Unix socket on which something listens now. */
export function listeningSockets(): string[] {
  return [...new Set(textOf('/proc/net/unix').match(/(?<= )\/.*$/gm))];
}

/** The folders to hide, even inside a system folder: the user's files, the repository and the scratch files. */
export function privateFolders({ repository, worktrees, folder, env }: SandboxHost): string[] {
  // A reviewer must not read the calibration answers, which ship with sreview and so are often under /usr.
  const answers = [packagePath('fixtures', 'calibration')].filter((path) => !isWithin(path, repository.root));
  return [
    homeOf(env),
    tempFolderOf(env),
    folder,
    repository.root,
    repository.gitDir,
    repository.commonDir,
    ...worktrees,
    ...answers,
  ];
}
