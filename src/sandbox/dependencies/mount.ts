import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import { entriesOf, isFolder, isTaken, isWithin, pathsIn } from '../../core/paths.ts';
import { cloneAs, cloneInto } from '../folders.ts';
import { type Mount, mountArguments } from '../mounts.ts';
import { tryBubblewrap } from '../probe.ts';
import type { CopyPaths, Dependency, SandboxHost } from '../types.ts';
import { cacheIn, dependenciesFor, isToolCache, outerEnvironmentIn } from './installation.ts';

/** Bubblewrap's start-up time is quadratic in the number of mounts. Past this many, copying is faster. */
const MOST_PACKAGE_MOUNTS = 1500;

/** The user's dependencies and caches, as one sandboxed copy gets them. */
export interface DependencyMounts {
  placed: string[];
  mounts: Mount[];
  /** Whether a path is inside the repository, and in neither the copy nor its dependencies. */
  isMissing(path: string): boolean;
}

interface SharedFolder {
  source: string;
  target: string;
}

/** Mounts dependencies so that commands can write in their folders without changing the user's originals. */
export function mountDependencies(
  program: string,
  host: SandboxHost,
  caches: string[],
): (copyPaths: CopyPaths) => Promise<DependencyMounts> {
  const { root } = host.repository;
  // Overlay support depends on bubblewrap's version, the kernel and the file system, so it is tested by trying.
  const overlayProbes = new Map<string, Promise<string | null>>();
  const canOverlay = async (shares: SharedFolder[]): Promise<boolean> => {
    if (shares.length === 0) return true;
    const args = mountArguments(shares.map(({ source }, index) => ({ kind: 'overlay', source, target: `/${index}` })));
    const key = args.join('\0');
    if (!overlayProbes.has(key)) overlayProbes.set(key, tryBubblewrap(program, args));
    return (await overlayProbes.get(key)) === null;
  };

  return async (copyPaths) => {
    const { folder, installation } = copyPaths;
    const dependencies = dependenciesFor(copyPaths);
    const placed = dependencies.map(({ path }) => path);
    const isMissing = (path: string): boolean =>
      isWithin(path, root) &&
      !isTaken(join(folder, relative(root, path))) &&
      !placed.some((dependency) => isWithin(path, join(root, dependency)));
    if (copyPaths.installing) return { placed, isMissing, mounts: await copyForSetup(copyPaths, dependencies, caches) };

    const outer = installation.outerEnvironment;
    const shares = [
      ...dependencies.map(({ path, source }) => ({ source, target: join(root, path) })),
      ...(outer ? [{ source: outer.source, target: outer.path }] : []),
      ...caches.map((path) => ({ source: installation.caches.get(path) ?? path, target: path })),
    ].filter(({ source }) => isTaken(source));
    const folders = shares.filter(({ source }) => isFolder(source));
    const modules = folders.filter(({ target }) => basename(target) === 'node_modules');
    const readOnly = (share: SharedFolder): Mount => ({ kind: 'read', ...share });

    if (await canOverlay(folders)) {
      const files = shares.filter((share) => !folders.includes(share)).map(readOnly);
      const overlays = folders.map((share): Mount => ({ kind: 'overlay', ...share }));
      return { placed, isMissing, mounts: [...overlays, ...emptyToolCaches(modules, copyPaths.privateDir), ...files] };
    }
    const mounts = [
      ...shares.filter((share) => !modules.includes(share)).map(readOnly),
      ...(await mountByPackage(modules, (target) => join(folder, relative(root, target)))),
    ];
    return { placed, isMissing, mounts };
  };
}

/** An overlay shows the user's tool caches too, so each gets something empty and writable mounted over it. */
function emptyToolCaches(modules: SharedFolder[], privateDir: string): Mount[] {
  return modules.flatMap(({ source, target }) =>
    entriesOf(source)
      .filter((entry) => isToolCache(entry.name) && !entry.isSymbolicLink())
      .map((entry): Mount => {
        if (entry.isDirectory()) return { kind: 'blank', target: join(target, entry.name) };
        const empty = join(mkdtempSync(join(privateDir, 'tool-cache-')), entry.name);
        writeFileSync(empty, '');
        return { kind: 'write', source: empty, target: join(target, entry.name) };
      }),
  );
}

/** Without overlays, each package is mounted read-only in a writable node_modules, where tools keep their caches. */
async function mountByPackage(modules: SharedFolder[], inCopy: (target: string) => string): Promise<Mount[]> {
  const mounts: Mount[] = [];
  for (const { source, target } of modules) {
    const entries = entriesOf(source).filter(({ name }) => !isToolCache(name));
    const packages = entries.filter((entry) => entry.isDirectory());
    const mounted = new Set(packages.slice(0, MOST_PACKAGE_MOUNTS - mounts.length));
    const copied = entries.filter((entry) => !mounted.has(entry)).map(({ name }) => join(source, name));
    await cloneInto(inCopy(target), copied);
    for (const { name } of mounted)
      mounts.push({ kind: 'read', source: join(source, name), target: join(target, name) });
  }
  return mounts;
}

/** A set-up command gets real copies, since what it installs must outlive its sandbox. Its caches start empty. */
async function copyForSetup(copyPaths: CopyPaths, dependencies: Dependency[], caches: string[]): Promise<Mount[]> {
  const { folder, privateDir, installation } = copyPaths;
  for (const { path, source } of dependencies) {
    if (basename(path) === 'node_modules' && isFolder(source)) {
      await cloneInto(
        join(folder, path),
        pathsIn(source).filter((entry) => !isToolCache(basename(entry))),
      );
    } else await cloneAs(join(folder, path), source);
  }
  const mounts = caches.map((target): Mount => {
    mkdirSync(cacheIn(privateDir, target), { recursive: true });
    return { kind: 'write', source: cacheIn(privateDir, target), target };
  });
  const outer = installation.outerEnvironment;
  if (!outer) return mounts;
  await cloneAs(outerEnvironmentIn(privateDir, outer), outer.source);
  return [...mounts, { kind: 'write', source: outerEnvironmentIn(privateDir, outer), target: outer.path }];
}
