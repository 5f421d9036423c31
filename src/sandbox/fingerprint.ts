import { createHash } from 'node:crypto';
import { lstatSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { orElse } from '../core/errors.ts';
import { VERSION } from '../core/package.ts';
import { entriesOf, pathsIn, realPath, searchPath, textOf } from '../core/paths.ts';
import { digest } from '../core/text.ts';
import { withSubmodules } from '../git/repository.ts';
import type { Repository } from '../git/types.ts';
import { isToolCache } from './dependencies/installation.ts';
import { packageFolders, sharedInterpreters } from './dependencies/python.ts';
import { confinedEnvironment } from './environment.ts';
import { preferencesOf } from './git-directory.ts';
import type { GitState } from './git-state.ts';
import { findToolchains } from './toolchains.ts';
import type { Installation, SandboxHost } from './types.ts';

/** Toolchains are too large to look at each file. Installers replace files, which shows in the folders above them. */
const TOOLCHAIN_DEPTH = 3;
const SYSTEM_PACKAGES = ['/var/lib/dpkg/status', '/var/lib/rpm', '/var/lib/pacman/local', '/lib/apk/db/installed'];
/** Other package caches never change a version. These hold snapshots, and what `mvn install` wrote. */
const JVM_PACKAGES = /\/(\.m2\/repository|caches\/modules-2)$/;

export const isJvmManifest = (path: string): boolean => /(^|\/)(pom\.xml|build\.gradle(\.kts)?)$/.test(path);

/** Running the tests by hand writes these. */
const isByProduct = (path: string): boolean =>
  basename(path) === '__pycache__' || (basename(dirname(path)) === 'node_modules' && isToolCache(basename(path)));

/** The time of the last change, which unlike the time of modification cannot be set back. */
function stampOf(path: string, stat: typeof statSync = lstatSync): string {
  const stats = orElse(() => stat(path, { throwIfNoEntry: false }), undefined);
  return `${path}\0${stats?.ino} ${stats?.size} ${stats?.ctimeMs}\0`;
}

/** Differs once any file under these paths is added, removed or written. */
function stampOfFiles(roots: string[]): string {
  const hash = createHash('sha256');
  const visit = (folder: string): void => {
    for (const entry of entriesOf(folder)) {
      const path = join(folder, entry.name);
      if (isByProduct(path)) continue;
      hash.update(entry.isDirectory() ? `${path}\0` : stampOf(path));
      if (entry.isDirectory()) visit(path);
    }
  };
  for (const root of roots) {
    if (entriesOf(root).length === 0) hash.update(stampOf(root));
    visit(root);
  }
  return hash.digest('hex');
}

function stampsOfFolders(folder: string, depth: number): string[] {
  const inner = depth > 0 ? entriesOf(folder).filter((entry) => entry.isDirectory()) : [];
  const paths = inner.map(({ name }) => join(folder, name)).filter((path) => !isByProduct(path));
  return [stampOf(folder), ...paths.flatMap((path) => stampsOfFolders(path, depth - 1))];
}

/** The PATH without what differs in a hook: git puts its own folder first, and the launcher adds Node's. */
function steadyPath({ PATH = '', GIT_EXEC_PATH }: SandboxHost['env']): string {
  const folders = [...PATH.split(delimiter), dirname(process.execPath)].filter((folder) => folder !== GIT_EXEC_PATH);
  return [...new Set(folders)].join(delimiter);
}

/** What decides a checkout's files and git's answers, besides the trees and the history. */
async function checkoutSettings(repository: Repository): Promise<unknown[]> {
  const { gitDir, commonDir } = repository;
  return [
    await repository.probe(['config', '--get-regexp', String.raw`^(core|filter)\.`]),
    await preferencesOf(repository),
    (await withSubmodules(repository)).map(({ root }) => root),
    [join(gitDir, 'info/sparse-checkout'), join(commonDir, 'info/attributes')].map((file) => textOf(file)),
    stampOfFiles([join(commonDir, 'lfs/objects')]),
  ];
}

/** A digest of all that a confined command can see besides its tree and the state of git. */
export async function surroundingsDigest(
  host: SandboxHost,
  installation: Installation,
  usesJvm: boolean,
): Promise<string> {
  const env = { ...host.env, PATH: steadyPath(host.env) };
  const { repository, settings } = host;
  const { programs, caches, logins } = findToolchains({ repository, env }, installation);
  const { dependencies, outerModules, outerEnvironment } = installation;
  const packages = [
    ...dependencies.map(({ source }) => source),
    ...outerModules,
    ...(outerEnvironment ? [outerEnvironment.source] : []),
    ...(usesJvm ? caches.filter((path) => JVM_PACKAGES.test(path)) : []),
  ];
  const toolchains = [...programs, ...sharedInterpreters(env).flatMap(packageFolders), ...SYSTEM_PACKAGES];
  const folders = [...new Set(toolchains.flatMap((path) => realPath(path) ?? []))];
  // A version manager's choice is a file at its top, and a program on the PATH may be a link or be edited in place.
  const loose = [...new Set([...searchPath(env.PATH), ...folders])].flatMap(pathsIn);
  return digest(
    JSON.stringify([
      VERSION,
      repository.root,
      settings,
      Object.entries(confinedEnvironment({ ...host, env }, { installing: false, online: false })).sort(),
      await checkoutSettings(repository),
      installation,
      stampOfFiles(packages),
      folders.flatMap((folder) => stampsOfFolders(folder, TOOLCHAIN_DEPTH)),
      [...loose, ...logins].filter((path) => !isByProduct(path)).map((path) => stampOf(path, statSync)),
    ]),
  );
}

/** A digest of what git answers in a copy. */
export function gitDigest({ history: { outline }, commit, branch, committed, staged, announced }: GitState): string {
  const history = { ...outline, refs: [...outline.refs], remoteHeads: [...outline.remoteHeads] };
  return digest(JSON.stringify([history, commit, branch, committed, staged, announced]));
}
