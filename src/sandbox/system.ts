import { readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeOf, tempFolderOf } from '../core/environment.ts';
import { packagePath } from '../core/package.ts';
import { type Mount, show } from './mounts.ts';
import { entriesOf, isLink, isWithin, modeOf, textOf } from './paths.ts';
import type { SandboxHost } from './types.ts';

/** Programs, libraries and their settings. An allowlist, because a socket on a read-only mount still answers. */
export const SYSTEM_FOLDERS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/etc', '/opt'],
  ...['/nix/store', '/gnu/store', '/snap', '/home/linuxbrew/.linuxbrew', '/var/cache/fontconfig'],
  ...['/sys/devices/system/cpu', '/sys/fs/cgroup'],
];

/** Files that anyone may read, and that hold logins all the same. */
const SYSTEM_LOGINS = ['/etc/environment', '/etc/gitconfig', '/etc/apt/auth.conf', '/etc/apt/auth.conf.d'];

export function systemMounts(): Mount[] {
  const links = SYSTEM_FOLDERS.filter((path) => isLink(path) && dirname(path) === '/');
  return [
    ...links.map((target): Mount => ({ kind: 'link', source: readlinkSync(target), target })),
    ...show(SYSTEM_FOLDERS.filter((path) => !links.includes(path))),
  ];
}

/** What in /etc is not for everyone. Root's commands could read it as its owner, even with no capabilities. */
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

/** The user's own files, the repository's history and the run's scratch files, wherever they happen to be. */
export function privateFolders({ repository, worktrees, folder, env }: SandboxHost): string[] {
  // Calibration's answers ship with sreview, which is often installed under /usr.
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
