// Look-ups in the file system. A path that is missing, forbidden or of the wrong kind counts as absent.
import {
  accessSync,
  constants,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Env } from './environment.ts';
import { orElse } from './errors.ts';

export const realPath = (path: string): string | null => orElse(() => realpathSync.native(path), null);
export const entriesOf = (folder: string): Dirent[] => orElse(() => readdirSync(folder, { withFileTypes: true }), []);
export const pathsIn = (folder: string): string[] => entriesOf(folder).map(({ name }) => join(folder, name));
export const textOf = (file: string): string => orElse(() => readFileSync(file, 'utf8'), '');
export const jsonOf = (file: string): unknown => orElse(() => JSON.parse(textOf(file)), null);
/** True for a dangling symlink too. */
export const isTaken = (path: string): boolean => orElse(() => !!lstatSync(path), false);
export const modeOf = (path: string): number | null => orElse(() => statSync(path).mode, null);
export const isLink = (path: string): boolean => orElse(() => lstatSync(path).isSymbolicLink(), false);
/** False for a symlink to a folder. */
export const isFolder = (path: string): boolean => orElse(() => lstatSync(path).isDirectory(), false);

/** Whether `path` is `folder` or lies under it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Whether any component of `path`, relative to `folder`, is a symlink, which could lead outside the folder. */
export function crossesLink(folder: string, path: string): boolean {
  const steps = path.split('/');
  return steps.some((_, index) => isLink(join(folder, ...steps.slice(0, index + 1))));
}

/** Relative entries are skipped, because they would resolve inside the project under review. */
export function searchPath(path = ''): string[] {
  return [...new Set(path.split(delimiter).filter(isAbsolute))].map((folder) => join(folder, '.'));
}

export function isExecutable(path: string): boolean {
  return orElse(() => accessSync(path, constants.X_OK) === undefined && statSync(path).isFile(), false);
}

export function findProgram(name: string, env: Env): string | undefined {
  return searchPath(env.PATH)
    .map((folder) => join(folder, name))
    .find(isExecutable);
}
