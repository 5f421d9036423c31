import {
  accessSync,
  constants,
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { looksBinary } from '../core/encoding.ts';
import type { Env } from '../core/environment.ts';

/** Scanning the machine meets paths that are missing, forbidden or of the wrong kind. All count as absent. */
function orElse<T>(read: () => T, absent: T): T {
  try {
    return read();
  } catch {
    return absent;
  }
}

export const realPath = (path: string): string | null => orElse(() => realpathSync.native(path), null);
export const entriesOf = (folder: string): Dirent[] => orElse(() => readdirSync(folder, { withFileTypes: true }), []);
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

export function searchPath(path = ''): string[] {
  return [...new Set(path.split(delimiter).filter(isAbsolute))].map((folder) => join(folder, '.'));
}

export function findProgram(name: string, env: Env): string | undefined {
  return searchPath(env.PATH)
    .map((folder) => join(folder, name))
    .find((file) => orElse(() => accessSync(file, constants.X_OK) === undefined, false));
}

export interface Move {
  from: string;
  to: string;
}

/** `text` with every mention of the folder `from`, or of a path under it, moved to `to`. */
export function relocate(text: string, moves: Move[]): string {
  const targets = new Map(moves.map(({ from, to }) => [from, to]));
  const longestFirst = [...targets.keys()].sort((a, b) => b.length - a.length);
  const choices = longestFirst.map((from) => from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
  const mention = new RegExp(`(?<![\\w.@+-])(?:${choices})(?![\\w.@+-])`, 'g');
  return choices ? text.replace(mention, (from) => targets.get(from) ?? from) : text;
}

/** Applies `relocate` to a script or a settings file. Binary and large files are skipped. */
export function relocateFile(file: string, moves: Move[]): void {
  if (statSync(file).size > 1_000_000) return;
  const bytes = readFileSync(file);
  const text = bytes.toString();
  const moved = looksBinary(bytes) ? text : relocate(text, moves);
  if (moved !== text) writeFileSync(file, moved);
}
