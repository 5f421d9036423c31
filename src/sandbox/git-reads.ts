import { lstatSync, lutimesSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { orElse } from '../core/errors.ts';
import { isFolder, pathsIn } from '../core/paths.ts';
import type { CommandResult, Copy } from './types.ts';

/** Every git command reads HEAD. A library or a script may go straight to one of the others. */
const STATE = ['HEAD', 'index', 'refs'];

const filesAt = (path: string): string[] => (isFolder(path) ? pathsIn(path).flatMap(filesAt) : [path]);

function accessOf(file: string): string {
  const { ino, atimeMs, ctimeMs } = lstatSync(file);
  return `${ino} ${atimeMs} ${ctimeMs}`;
}

/** Gives a test of whether the files are still unread. */
function watchReads(files: string[]): () => boolean {
  // Most file systems note a read only if the last one is older than the file.
  for (const file of files) lutimesSync(file, 1, lstatSync(file).mtime);
  const accesses = (): string => files.map(accessOf).join();
  const before = accesses();
  return () => {
    if (accesses() !== before) return false;
    // Some note none, and then nothing is known.
    readFileSync(files[0] as string);
    return accesses() !== before;
  };
}

/** Runs a command in a new copy, and tells by access times whether it has looked at the commits or the index. */
export async function runWatchingGit(copy: Copy, ...args: Parameters<Copy['run']>): Promise<CommandResult> {
  const files = STATE.flatMap((name) => filesAt(join(copy.folder, '.git', name)));
  const isUnread = orElse(
    () => watchReads(files),
    () => false,
  );
  return { ...(await copy.run(...args)), ignoresGit: orElse(isUnread, false) };
}
