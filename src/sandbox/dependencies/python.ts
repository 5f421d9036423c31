import { mkdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { cloneAs, cloneInto } from '../folders.ts';
import { entriesOf, isFolder, type Move, relocateFile } from '../paths.ts';
import type { Installation } from '../types.ts';
import { isVirtualEnvironment } from './installation.ts';

/** The files in which an editable install records the path of its source. */
export const EDITABLE_FILE = /\.(pth|egg-link)$|^_+editable_.*\.py$/;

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
