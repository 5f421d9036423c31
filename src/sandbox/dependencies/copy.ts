import { mkdirSync, mkdtempSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { crossesLink, entriesOf, isFolder, pathsIn } from '../../core/paths.ts';
import { runToEnd, SYSTEM_ENV } from '../../core/subprocess.ts';
import { activate } from '../environment.ts';
import { cloneAs, cloneInto, type Move, relocate, relocateFile } from '../folders.ts';
import { writeTimestamp } from '../output.ts';
import type { CopyPaths, Dependency, Environment, SandboxHost } from '../types.ts';
import {
  activeEnvironmentAt,
  dependenciesFor,
  isToolCache,
  isVirtualEnvironment,
  outerEnvironmentIn,
} from './installation.ts';
import { copyEnvironment, importFolders } from './python.ts';

/** Dependencies copied in, for where nothing can be mounted. Paths inside them are rewritten to point at the copy. */
export interface CopiedDependencies {
  placed: string[];
  /** Rewrites the search paths in `env` that point at the repository to point at the copy. */
  redirect(env: Environment): Environment;
  /** Saves the packages that no command changed, so that the next copy can reuse them. */
  release(): Promise<void>;
}

export function copyDependencies(host: SandboxHost): (copyPaths: CopyPaths) => Promise<CopiedDependencies> {
  /** Unchanged, unused package folders, keyed by the path of the original. */
  const spares = new Map<string, string[]>();

  const fillModules = async (modules: string, source: string): Promise<void> => {
    mkdirSync(modules);
    const missing: string[] = [];
    for (const { name } of entriesOf(source).filter((entry) => !isToolCache(entry.name))) {
      const spare = spares.get(join(source, name))?.pop();
      if (spare) renameSync(spare, join(modules, name));
      else missing.push(join(source, name));
    }
    await cloneInto(modules, missing);
  };

  const keepSpares = async (modules: string, source: string, stamp: string, relocated: Set<string>): Promise<void> => {
    const scan = await runToEnd('find', ['.', '-cnewer', stamp, '-print0'], { cwd: modules, env: SYSTEM_ENV });
    if (scan.exit !== 0) return;
    const changed = new Set(
      scan.stdout
        .toString()
        .split('\0')
        .map((path) => path.split('/')[1]),
    );
    const spareDir = mkdtempSync(join(host.folder, 'spare-'));
    for (const entry of entriesOf(modules)) {
      if (!entry.isDirectory() || changed.has(entry.name) || relocated.has(entry.name)) continue;
      const original = join(source, entry.name);
      renameSync(join(modules, entry.name), join(spareDir, entry.name));
      spares.set(original, [...(spares.get(original) ?? []), join(spareDir, entry.name)]);
    }
  };

  return async (copyPaths) => {
    const { folder, privateDir, installation, installing } = copyPaths;
    const imports = importFolders(host, copyPaths, { rootIsCopy: false }).map((path) => join(folder, path));
    const dependencies = dependenciesFor(copyPaths);
    const outer = installation.outerEnvironment;
    const moves = [
      ...installation.roots.map((from) => ({ from, to: folder })),
      ...dependencies.map(({ path, source }) => ({ from: source, to: join(folder, path) })),
      ...(outer ? [outer.path, outer.source].map((from) => ({ from, to: outerEnvironmentIn(privateDir, outer) })) : []),
    ];
    const options = { moves, shareLibraries: !installing };
    const filled: (Dependency & { relocated: Set<string> })[] = [];
    for (const { path, source } of dependencies) {
      const destination = join(folder, path);
      if (isVirtualEnvironment(source)) await copyEnvironment(destination, source, options);
      else if (basename(path) === 'node_modules' && isFolder(source)) {
        await fillModules(destination, source);
        filled.push({ path, source, relocated: relocateModules(destination, source, moves) });
      } else await cloneAs(destination, source);
    }
    if (outer) await copyEnvironment(outerEnvironmentIn(privateDir, outer), outer.source, options);
    const stamp = await writeTimestamp(join(privateDir, 'stamp'));

    return {
      placed: dependencies.map(({ path }) => path),
      redirect(env) {
        const moved = Object.entries(env).map(([name, value]) => [
          name,
          /PATH$/.test(name) ? relocate(value, moves) : value,
        ]);
        const active = outer ? outerEnvironmentIn(privateDir, outer) : activeEnvironmentAt(folder, installation);
        return activate(Object.fromEntries(moved), active, imports);
      },
      async release() {
        for (const { path, source, relocated } of filled) {
          if (!crossesLink(folder, path)) await keepSpares(join(folder, path), source, stamp, relocated);
        }
      },
    };
  };
}

/** Links the packages above the project into the folder above the copy, where Node finds them. Gives any new folder. */
export function linkOuterModules(outerModules: string[], privateDir: string): string[] {
  if (outerModules.length === 0) return [];
  const modules = join(privateDir, 'node_modules');
  mkdirSync(modules);
  const nearest = new Map(
    outerModules
      .toReversed()
      .flatMap(pathsIn)
      .map((path) => [basename(path), path]),
  );
  for (const [name, path] of nearest) if (!isToolCache(name)) symlinkSync(path, join(modules, name));
  return [modules];
}

/**
 * Rewrites the symlinks and scripts of a copied node_modules: those that pointed into the project now point into the
 * copy, and those that pointed outside it keep their target. Returns the top-level entries that changed.
 */
function relocateModules(modules: string, source: string, moves: Move[]): Set<string> {
  const changed = new Set<string>();
  const visit = (path: string): void => {
    for (const entry of entriesOf(join(modules, path))) {
      const child = join(path, entry.name);
      const file = join(modules, child);
      if (entry.isDirectory() && /^(@[^/]+|\.bin)$/.test(child)) visit(child);
      else if (entry.isFile() && path === '.bin') {
        relocateFile(file, moves);
        changed.add('.bin');
      } else if (entry.isSymbolicLink()) {
        const link = readlinkSync(file);
        const wanted = relocate(resolve(source, path, link), moves);
        if (resolve(dirname(file), link) === wanted) continue;
        rmSync(file);
        symlinkSync(wanted, file);
        changed.add(path || child);
      }
    }
  };
  visit('');
  return changed;
}
