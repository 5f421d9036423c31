import { readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeOf, tempFolderOf } from '../core/environment.ts';
import { packagePath } from '../core/package.ts';
import { type Mount, readOnlyMounts } from './mounts.ts';
import { entriesOf, isLink, isWithin, modeOf, textOf } from './paths.ts';
import type { SandboxHost } from './types.ts';

/** Programs, libraries and their settings. Not all of `/`, because a socket works even on a read-only mount. */
export const SYSTEM_FOLDERS = [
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
