import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { UsageError } from './errors.ts';
import { packagePath } from './package.ts';

/**
 * The folder of an optional package: inside sreview's own install, or beside it, as `npm install -g` leaves it.
 * Node's own search is not used, because it climbs every parent folder and so can reach the reviewed repository.
 */
export function locateOptional(name: string, installHint: string, home: string = packagePath()): string {
  const shelves = [join(home, 'node_modules')];
  if (basename(dirname(home)) === 'node_modules') shelves.push(dirname(home));
  const folder = shelves.map((shelf) => join(shelf, name)).find((path) => existsSync(join(path, 'package.json')));
  if (folder === undefined)
    throw new UsageError('missing-package', `The optional package ${name} is not installed.`, installHint);
  return folder;
}

/** Loads an optional package's main entry, from where `locateOptional` finds it. */
export async function importOptional<Module>(name: string, installHint: string): Promise<Module> {
  return createRequire(join(locateOptional(name, installHint), 'package.json'))(name);
}
