import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UsageError } from './errors.ts';
import { packagePath } from './package.ts';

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
