import { basename, join, relative } from 'node:path';
import { isFolder, isWithin, pathsIn, realPath } from '../../core/paths.ts';
import type { Repository } from '../../git/types.ts';
import { findToolchains } from '../toolchains.ts';
import type { Dependency, Installation } from '../types.ts';
import { poetryFolders } from './poetry.ts';
import { filesInstalledFrom, packageFolders, sharedInterpreters } from './python.ts';

/** A folder of installed dependencies. Its `path` is absolute, and is where commands see it. */
export interface PackageStore extends Dependency {
  /** The folders in it that hold packages, relative to it. The rest is scripts, settings and downloads. */
  packages: string[];
  /** For a store that all projects share, the extension of its language's files. */
  extension?: string;
}

/** The part of an installation that a model may read without running anything. */
export interface ReadableInstallation {
  stores: PackageStore[];
  /** The paths by which installed files may refer to the project's root. */
  roots: string[];
  /** Files that were copied out of the project by an install, each with the paths that its original may have. */
  copies: Map<string, string[]>;
}

/** Where packages are, by how a store's path ends. */
const LAYOUTS: [RegExp, string][] = [
  [/\/(node_modules|vendor|site-packages|dist-packages|\.yarn\/unplugged)$/, ''],
  [/\/\.yarn$/, 'unplugged'],
];
const CARGO_LAYOUTS: Record<string, string> = { registry: 'src', git: 'checkouts' };

/** With `isLent`, a model's commands can read the toolchains' packages, so its reading tools may too. */
export function readableInstallation(
  repository: Repository,
  installation: Installation,
  isLent: boolean,
): ReadableInstallation {
  const { root } = repository;
  const { dependencies, outerModules, outerEnvironment, roots } = installation;
  const inPlace = (path: string): Dependency => ({ path, source: realPath(path) ?? path });
  const sites = isLent && !installation.activeEnvironment ? sharedSites(repository) : [];
  const own = [
    ...dependencies.map(({ path, source }) => ({ path: join(root, path), source })),
    ...outerModules.map(inPlace),
    ...sites.map((site) => ({ ...inPlace(site), extension: '.py' })),
    ...(outerEnvironment ? [outerEnvironment] : []),
  ].map((dependency) => ({ ...dependency, packages: packagesIn(dependency) }));
  const stores = [...own, ...(isLent ? cacheStores(repository, installation) : [])].filter(
    ({ packages }) => packages.length > 0,
  );
  const copies = stores.flatMap(({ path, source, packages }) =>
    packages
      .filter((folder) => /(site|dist)-packages$/.test(join(path, folder)))
      .flatMap((site) =>
        filesInstalledFrom(roots, join(source, site)).map(({ file, originals }): [string, string[]] => [
          join(path, site, file),
          originals,
        ]),
      ),
  );
  return { stores, roots, copies: new Map(copies) };
}

function packagesIn({ path, source }: Dependency): string[] {
  const layout = LAYOUTS.find(([pattern]) => pattern.test(path))?.[1];
  if (layout === undefined) return packageFolders(source).map((site) => relative(source, site));
  // A link with such a name could lead to any folder.
  return basename(source) === basename(path) && isFolder(join(source, layout)) ? [layout] : [];
}

/** Where Python finds packages when no virtual environment is active. */
function sharedSites({ root, env }: Repository): string[] {
  return [...sharedInterpreters(env), ...poetryFolders(env).flatMap(pathsIn)]
    .flatMap(packageFolders)
    .filter((site) => !isWithin(site, root));
}

/** The unpacked sources in the caches of Go and Cargo. */
function cacheStores(repository: Repository, installation: Installation): PackageStore[] {
  const { sources } = findToolchains({ repository, env: repository.env }, installation);
  return sources.flatMap(({ path, tool }) => {
    const source = installation.caches.get(path) ?? realPath(path);
    if (!source) return [];
    const packages =
      tool === 'go'
        ? pathsIn(source).filter((folder) => basename(folder) !== 'cache')
        : [join(source, CARGO_LAYOUTS[basename(path)] ?? '')];
    return {
      path,
      source,
      extension: tool === 'go' ? '.go' : '.rs',
      packages: packages.filter(isFolder).map((folder) => relative(source, folder)),
    };
  });
}
