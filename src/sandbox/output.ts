import { lstatSync, lutimesSync } from 'node:fs';
import { lutimes, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { isFolder, isTaken } from '../core/paths.ts';
import { runToEnd, SYSTEM_ENV } from '../core/subprocess.ts';
import { cloneInto } from './folders.ts';
import type { Copy } from './types.ts';

/** Longer than the ticks, of up to 10 ms, in which file times advance. */
export const TICK_MS = 15;

/** Files that a command wrote in one copy, kept for others. */
export interface KeptOutput {
  folder: string;
  paths: string[];
  /** When the command had ended. */
  keptAtMs: number;
}

/** Writes a file whose timestamp is older than anything that a command writes afterwards. */
export async function writeTimestamp(file: string): Promise<string> {
  await writeFile(file, '');
  await delay(TICK_MS);
  return file;
}

/** Moves the files that were written in `copy` since `stamp` into `folder`, whether or not git ignores them. */
export async function keepOutput(copy: string, stamp: string, folder: string): Promise<KeptOutput> {
  const written = [
    '-name',
    '.git',
    '-prune',
    '-o',
    '-cnewer',
    stamp,
    '(',
    '-type',
    'f',
    '-o',
    '-type',
    'l',
    ')',
    '-print0',
  ];
  const { stdout } = await runToEnd('find', ['.', ...written], { cwd: copy, env: SYSTEM_ENV });
  const paths = stdout
    .toString()
    .split('\0')
    .filter((path) => path && isTaken(join(copy, path)))
    .map((path) => path.slice('./'.length));
  for (const parent of new Set(['.', ...paths.map(dirname)])) await mkdir(join(folder, parent), { recursive: true });
  for (const path of paths) await rename(join(copy, path), join(folder, path));
  return { folder, paths, keptAtMs: Date.now() };
}

/** Gives a copy its own version of the output. */
export async function placeOutput(
  { folder, paths, keptAtMs }: KeptOutput,
  { folder: copy, oldestFileMs, outdateCaches }: Pick<Copy, 'folder' | 'oldestFileMs' | 'outdateCaches'>,
): Promise<void> {
  if (paths.length > 0) outdateCaches?.();
  const parents = new Set<string>();
  for (const path of paths)
    for (let parent = dirname(path); parent !== '.'; parent = dirname(parent)) parents.add(parent);
  // Whatever is in the way goes first, outermost first, since `cp` would write through a link.
  for (const parent of [...parents].sort())
    if (!isFolder(join(copy, parent))) await rm(join(copy, parent), { force: true });
  for (const path of paths) if (isTaken(join(copy, path))) await rm(join(copy, path), { recursive: true });
  await cloneInto(copy, [`${folder}/.`]);
  // In a new checkout every source is newer than the output, so make and its like miss none that the build did not see.
  const leadMs = keptAtMs - oldestFileMs;
  for (const path of leadMs > 0 ? paths : []) {
    const time = (lstatSync(join(copy, path)).mtimeMs - leadMs - TICK_MS) / 1000;
    lutimesSync(join(copy, path), time, time);
  }
  // Cargo would take a generated source that is older than the copy's build cache to be unchanged.
  const now = new Date();
  for (const path of paths.filter((each) => each.endsWith('.rs') && !each.split('/').includes('target')))
    await lutimes(join(copy, path), now, now);
}
