import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { version } from '../../package.json';
import { UsageError } from './errors.ts';

export const VERSION: string = version;

/** A file that ships with sreview. This module sits at different depths in the source and in the bundle. */
export function packagePath(...parts: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, ...parts);
}

/**
 * The folder of an optional package: inside sreview's own install, or beside it, as `npm install -g` leaves it.
 * Node's own search is not used, because it climbs every parent folder and so can reach the reviewed repository.
 */
export function locateOptional(name: string, installHint: string, home: string = packagePath()): string {
  const parents = [join(home, 'node_modules')];
  if (basename(dirname(home)) === 'node_modules') parents.push(dirname(home));
  const folder = parents.map((parent) => join(parent, name)).find((path) => existsSync(join(path, 'package.json')));
  if (folder === undefined)
    throw new UsageError('missing-package', `The optional package ${name} is not installed.`, installHint);
  return folder;
}
