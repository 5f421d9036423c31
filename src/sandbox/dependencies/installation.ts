import { existsSync, mkdirSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fromByteString } from '../../core/encoding.ts';
import type { Env } from '../../core/environment.ts';
import { orElse } from '../../core/errors.ts';
import { crossesLink, entriesOf, isFolder, isTaken, isWithin, realPath, searchPath } from '../../core/paths.ts';
import { userGit, withSubmodules } from '../../git/repository.ts';
import type { Repository } from '../../git/types.ts';
import type { CopyPaths, Dependency, Installation, SandboxHost, SandboxSettings } from '../types.ts';
import { poetryEnvironmentOf } from './poetry.ts';

/** What package managers and build back ends put in a project. Other ignored files, such as .env, stay out. */
const INSTALLED =
  /(^|\/)(node_modules|vendor|[^/]+\.egg-info|_version\.py|\.yarn(\/(cache|unplugged|install-state\.gz))?|\.pnp\.[^/]+)$/;
const USUAL_ENVIRONMENTS = ['.venv', 'venv', 'env'];

export const isVirtualEnvironment = (folder: string): boolean => existsSync(join(folder, 'pyvenv.cfg'));
const isInstalled = (root: string, path: string): boolean =>
  INSTALLED.test(path) || isVirtualEnvironment(join(root, path)) || existsSync(join(root, path, 'conda-meta'));

/** Finds the user's installed dependencies, and the paths inside the project that their settings allow. */
export async function findInstallation({
  repository,
  worktrees,
  settings,
  env,
}: Pick<SandboxHost, 'repository' | 'worktrees' | 'env'> & {
  settings: Pick<SandboxSettings, 'paths'>;
}): Promise<Installation> {
  const { root } = repository;
  const active = activatedEnvironment(root, env);
  const inner = active && isWithin(active, root) ? relative(root, active) : null;
  const found = [...(await ignoredPaths(repository)), 'node_modules', ...USUAL_ENVIRONMENTS, ...(inner ? [inner] : [])];
  const granted = settings.paths.filter((path) => isWithin(path, root)).map((path) => relative(root, path));
  const outerModules = modulesAbove(root);
  // A worktree inside another takes that one's packages as its own, so that workspace links lead to the copy's code.
  const lender = hasPackages(join(root, 'node_modules'))
    ? undefined
    : worktrees.find((worktree) => join(worktree, 'node_modules') === outerModules[0]);
  const dependencies = outermost([...found.filter((path) => isInstalled(root, path)), ...granted]).flatMap((path) => {
    const source = realPath(join(path === 'node_modules' ? (lender ?? root) : root, path));
    return source ? [{ path, source, ...(granted.includes(path) && { isLent: true }) }] : [];
  });
  const linked = dependencies.find(({ source }) => source === active);
  const outerEnvironment = active && !inner && !linked ? { path: active, source: active } : null;
  return {
    dependencies,
    outerModules: outerModules.slice(lender ? 1 : 0),
    outerEnvironment,
    activeEnvironment: inner ?? linked?.path ?? active ?? usualEnvironment(dependencies),
    roots: lender ? [root, lender] : [root],
    caches: new Map(),
  };
}

export async function worktreesOf(repository: Repository): Promise<string[]> {
  const listing = await repository.query(['worktree', 'list', '--porcelain']);
  return [...new Set([repository.root, ...(listing.match(/(?<=^worktree ).*/gm) ?? [])])];
}

/** What a set-up command installed in its copy. Symlinks are skipped, since the command could point them anywhere. */
export function installationAfter(
  { folder, privateDir, installation }: CopyPaths,
  isTracked: (path: string) => boolean,
): Installation {
  const walk = (path: string): string[] =>
    entriesOf(join(folder, path)).flatMap((entry) => {
      const child = join(path, entry.name);
      if (entry.name === '.git' || entry.isSymbolicLink()) return [];
      if (isInstalled(folder, child) && !isTracked(child)) return [child];
      return entry.isDirectory() ? walk(child) : [];
    });
  const fresh = walk('').map((path) => ({ path, source: join(folder, path) }));
  const kept = installation.dependencies.filter((old) => !fresh.some(({ path }) => isWithin(old.path, path)));
  const dependencies = [...fresh, ...kept];
  const outer = installation.outerEnvironment;
  const filled = entriesOf(join(privateDir, 'caches'))
    .map(({ name }): [string, string] => [decodeURIComponent(name), join(privateDir, 'caches', name)])
    .filter(([, cache]) => isFolder(cache) && entriesOf(cache).length > 0);
  return {
    dependencies,
    outerModules: installation.outerModules,
    outerEnvironment:
      outer && isFolder(outerEnvironmentIn(privateDir, outer))
        ? { ...outer, source: outerEnvironmentIn(privateDir, outer) }
        : outer,
    activeEnvironment: installation.activeEnvironment ?? usualEnvironment(dependencies),
    roots: [...installation.roots, folder],
    caches: new Map([...installation.caches, ...filled]),
  };
}

/** Gives a set-up command the project's own registry settings, which git ignores when they hold a token. */
export async function copyRegistrySettings(root: string, folder: string): Promise<string[]> {
  const names = ['.npmrc', '.yarnrc.yml'].filter(
    (name) => existsSync(join(root, name)) && !isTaken(join(folder, name)),
  );
  for (const name of names) await copyFile(join(root, name), join(folder, name));
  return names;
}

/** Where a copy keeps its version of a virtual environment that lies outside the project. */
export const outerEnvironmentIn = (privateDir: string, { path }: Dependency): string =>
  join(privateDir, 'outer', basename(path));

/** Where a set-up command writes its private version of a toolchain's cache. */
export const cacheIn = (privateDir: string, path: string): string =>
  join(privateDir, 'caches', encodeURIComponent(path));

/** The dependencies that can be placed in this copy: the parent is a real folder, and the path is free. */
export function dependenciesFor({ folder, installation }: CopyPaths): Dependency[] {
  // A lent file's folder may hold nothing that git tracks.
  for (const { path, isLent } of installation.dependencies)
    if (isLent && !crossesLink(folder, path))
      orElse(() => mkdirSync(dirname(join(folder, path)), { recursive: true }), undefined);
  return installation.dependencies.filter(
    ({ path }) => isFolder(dirname(join(folder, path))) && !crossesLink(folder, path) && !isTaken(join(folder, path)),
  );
}

/** The virtual environment to activate, for a project seen at `root`. */
export function activeEnvironmentAt(root: string, { activeEnvironment }: Installation): string | null {
  return activeEnvironment && resolve(root, activeEnvironment);
}

/** The prefix of each Python on the PATH, in order. */
export function pythonPrefixes(env: Env): string[] {
  const hasPython = (bin: string): boolean => ['python', 'python3'].some((name) => existsSync(join(bin, name)));
  return searchPath(env.PATH).filter(hasPython).map(dirname);
}

function activatedEnvironment(root: string, env: Env): string | null {
  // Poetry prefers the project's .venv to an environment of its own.
  const poetry = isFolder(join(root, '.venv')) ? undefined : poetryEnvironmentOf(root, env);
  const folder = [env.VIRTUAL_ENV, pythonPrefixes(env)[0], poetry].find((path) => path && isVirtualEnvironment(path));
  return folder ? realPath(folder) : null;
}

function usualEnvironment(dependencies: Dependency[]): string | null {
  const exists = (name: string): boolean =>
    dependencies.some(({ path, source }) => path === name && isVirtualEnvironment(source));
  return USUAL_ENVIRONMENTS.find(exists) ?? null;
}

/** Ignored files and folders, in checked-out submodules too. */
async function ignoredPaths(project: Repository): Promise<string[]> {
  const paths: string[][] = [];
  for (const repository of await withSubmodules(project)) {
    const args = ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'];
    const folder = relative(project.root, repository.root);
    paths.push((await userGit(repository).records(args)).map((path) => join(folder, fromByteString(path), '.')));
  }
  return paths.flat();
}

const hasPackages = (modules: string): boolean => entriesOf(modules).some(({ name }) => !name.startsWith('.'));

function modulesAbove(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [] : [...[join(parent, 'node_modules')].filter(hasPackages), ...modulesAbove(parent)];
}

function outermost(paths: string[]): string[] {
  const distinct = [...new Set(paths)].filter(Boolean);
  return distinct.filter((path) => !distinct.some((other) => other !== path && isWithin(path, other)));
}

/** Whether an entry of node_modules is a tool's cache. Those are left out, and tools rebuild them in the copy. */
export const isToolCache = (name: string): boolean => /^\.(cache|tmp|astro|vite.*)$|\.tsbuildinfo$/.test(name);

/** The ignored paths that no copy gets: all but installed dependencies, and the absolute paths in `lent`. */
export async function withheldPaths(repository: Repository, lent: string[]): Promise<string[]> {
  const { root } = repository;
  const isGiven = (path: string): boolean =>
    isInstalled(root, path) || lent.some((other) => isWithin(join(root, path), other));
  return (await ignoredPaths(repository)).filter((path) => !isGiven(path));
}
