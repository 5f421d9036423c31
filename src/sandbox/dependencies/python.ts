import { existsSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { type Env, homeOf } from '../../core/environment.ts';
import { entriesOf, isFolder, isWithin, jsonOf, pathsIn, realPath, textOf } from '../../core/paths.ts';
import { cloneAs, cloneInto, type Move, relocateFile } from '../folders.ts';
import { CopyError, type CopyPaths, type Installation, type SandboxHost } from '../types.ts';
import { isVirtualEnvironment, pythonPrefixes } from './installation.ts';

/** The files in which an editable install records the path of its source. */
const EDITABLE_FILE = /\.(pth|egg-link)$|^_+editable_.*\.py$/;

/** The source folder of each virtual environment in an installation. */
export function pythonEnvironments({ dependencies, outerEnvironment }: Installation): string[] {
  const all = outerEnvironment ? [...dependencies, outerEnvironment] : dependencies;
  return all.map(({ source }) => source).filter(isVirtualEnvironment);
}

/** The folders of installed packages under a prefix, such as a virtual environment. */
export function packageFolders(prefix: string): string[] {
  return entriesOf(join(prefix, 'lib'))
    .filter(({ name }) => /^(python|pypy)/.test(name))
    .flatMap(({ name }) => ['site-packages', 'dist-packages'].map((leaf) => join(prefix, 'lib', name, leaf)))
    .filter(isFolder);
}

/**
 * Makes a virtual environment at `path` whose scripts and editable installs follow `moves`.
 * With `shareLibraries`, its packages are links to those of `source`, which spares copying gigabytes.
 */
export async function copyEnvironment(
  path: string,
  source: string,
  { moves, shareLibraries }: { moves: Move[]; shareLibraries: boolean },
): Promise<void> {
  if (shareLibraries) await linkEnvironment(path, source);
  else await cloneAs(path, source);
  const filesIn = (folder: string, pattern: RegExp): string[] =>
    entriesOf(folder)
      .filter((entry) => entry.isFile() && pattern.test(entry.name))
      .map(({ name }) => join(folder, name));
  const files = [
    ...filesIn(join(path, 'bin'), /./),
    ...packageFolders(path).flatMap((site) => filesIn(site, EDITABLE_FILE)),
  ];
  for (const file of files) relocateFile(file, moves);
}

async function linkEnvironment(path: string, source: string): Promise<void> {
  const sites = packageFolders(source);
  const mirror = async (from: string, to: string): Promise<void> => {
    const copied: string[] = [];
    mkdirSync(to, { recursive: true });
    for (const entry of entriesOf(from)) {
      const child = join(from, entry.name);
      if (entry.name === '__pycache__') continue;
      if (child === join(source, 'bin') || sites.some((site) => `${site}/`.startsWith(`${child}/`))) {
        await mirror(child, join(to, entry.name));
      } else if (entry.isDirectory() || (entry.isFile() && statSync(child).size > 1_000_000)) {
        symlinkSync(child, join(to, entry.name));
      } else copied.push(child);
    }
    await cloneInto(to, copied);
  };
  await mirror(source, path);
}

/** direct_url.json, which an installer writes for a package installed from a local folder. */
const DirectUrl = z.object({
  url: z.string().startsWith('file:///'),
  dir_info: z.object({ editable: z.boolean().optional() }),
});

const SOURCE_LAYOUTS = ['src', '.', 'lib', 'python'];

/**
 * The folders, relative to the project's root, that must lead PYTHONPATH so that Python imports the copy's code. An
 * editable install in a virtual environment needs none: either the copy is mounted at the repository's path
 * (`rootIsCopy`) or the install is rewritten. They are needed for an install that is not editable, that is in a shared
 * interpreter, or that points at another working tree.
 */
export function importFolders(
  host: SandboxHost,
  copyPaths: CopyPaths,
  { rootIsCopy }: { rootIsCopy: boolean },
): string[] {
  if (copyPaths.installing) return [];
  const { activeEnvironment, dependencies, outerEnvironment, roots } = copyPaths.installation;
  const environment = outerEnvironment?.source ?? dependencies.find(({ path }) => path === activeEnvironment)?.source;
  const checkouts = [...new Set([...roots, ...host.worktrees])].sort((a, b) => b.length - a.length);
  const inProject = (path: string): string | null => {
    const real = realPath(path) ?? path;
    const checkout = checkouts.find((root) => isWithin(real, root));
    return checkout === undefined ? null : relative(checkout, real);
  };
  const followsCopy = (path: string): boolean =>
    (rootIsCopy || environment !== undefined) &&
    roots.some((root) => join(root, inProject(path) ?? '') === join(path, '.'));

  const fromEditableFile = (file: string): string[] =>
    pathsNamedIn(file).flatMap(({ path, module }) => {
      const inner = inProject(path);
      if (inner === null || followsCopy(path)) return [];
      if (module === null) return [inner];
      if (basename(inner, '.py') === module) return [dirname(inner)];
      throw cannotRedirect(basename(file));
    });

  const fromRecord = (info: string): string[] => {
    const origin = DirectUrl.safeParse(jsonOf(join(info, 'direct_url.json'))).data;
    const project = origin ? inProject(fileURLToPath(origin.url)) : null;
    if (!origin || project === null) return [];
    const files = textOf(join(info, 'RECORD')).match(/^[^,\n]+/gm) ?? [];
    // Setuptools' strict mode points at a tree of links in the ignored build folder, which no copy has.
    const isStrict = files.some(
      (file) => file.endsWith('.pth') && textOf(join(info, '..', file)).includes('/build/__editable__'),
    );
    if (origin.dir_info.editable && !isStrict) return [];
    if (files.some((file) => file.endsWith('.so'))) throw cannotRedirect(basename(info));
    const modules = isStrict
      ? textOf(join(info, 'top_level.txt')).split('\n').filter(Boolean)
      : files
          .filter((file) => file.endsWith('.py') && !file.startsWith('..'))
          .map((file) => file.replace(/\/.*|\.py$/, ''));
    return [...new Set(modules)].map((module) => {
      const holds = (folder: string): boolean =>
        ['', '.py'].some((end) => existsSync(join(copyPaths.folder, folder, module + end)));
      const found = SOURCE_LAYOUTS.map((layout) => join(project, layout)).find(holds);
      if (found === undefined) throw cannotRedirect(basename(info));
      return found;
    });
  };

  const installed = (environment ? [environment] : sharedInterpreters(host.env))
    .flatMap(packageFolders)
    .flatMap(pathsIn);
  return [
    ...new Set([
      ...installed.filter((path) => EDITABLE_FILE.test(basename(path))).flatMap(fromEditableFile),
      ...installed.filter((path) => path.endsWith('.dist-info')).flatMap(fromRecord),
    ]),
  ];
}

/** The files in `site` that an install copied from the project, each with the paths that its original may have. */
export function filesInstalledFrom(roots: string[], site: string): { file: string; originals: string[] }[] {
  return pathsIn(site)
    .filter((path) => path.endsWith('.dist-info'))
    .flatMap((info) => {
      const origin = DirectUrl.safeParse(jsonOf(join(info, 'direct_url.json'))).data;
      const from = origin && !origin.dir_info.editable ? realPath(fileURLToPath(origin.url)) : null;
      const root = from && roots.find((each) => isWithin(from, each));
      if (!from || !root) return [];
      const files = textOf(join(info, 'RECORD')).match(/^[^,\n]+/gm) ?? [];
      return files
        .filter((file) => !file.startsWith('..') && !file.startsWith(basename(info)))
        .map((file) => ({ file, originals: SOURCE_LAYOUTS.map((layout) => join(relative(root, from), layout, file)) }));
    });
}

/** Paths in a .pth file (`module` is null) or a finder script (`module` is '' if the script does not name one). */
function pathsNamedIn(file: string): { path: string; module: string | null }[] {
  const text = textOf(file);
  if (!file.endsWith('.py')) return (text.match(/^\/.*\S/gm) ?? []).map((path) => ({ path, module: null }));
  const mapping = /^MAPPING\b.*/m.exec(text)?.[0] ?? text;
  return [...mapping.matchAll(/(?:['"]([\w.]+)['"][:,] *)?['"](\/[^'"\n]+)['"]/g)].map(
    ([, module = '', path = '']) => ({ path, module }),
  );
}

/** The prefixes in which packages may be installed when no virtual environment is in use. */
export function sharedInterpreters(env: Env): string[] {
  const prefixes = pythonPrefixes(env);
  // A version manager's shim can run any of its installed versions.
  const managed = prefixes
    .flatMap((prefix) => [join(prefix, 'versions'), join(prefix, 'installs/python')])
    .flatMap(pathsIn);
  return [...new Set([...prefixes, ...managed, '/usr/local', join(homeOf(env), '.local')])];
}

function cannotRedirect(name: string): CopyError {
  return new CopyError(
    `Python would import the installed ${name} and not the code under review. ` +
      'Install the project with `pip install -e .` in a virtual environment of this working tree.',
  );
}
