import { lstatSync } from 'node:fs';
import { cp } from 'node:fs/promises';

/**
 * Adds to a copy's cache what another copy has saved since that one was made, at `since`. A file that the copy wrote
 * itself stays, so that it still fits the files that were written with it.
 */
export function mergeInto(folder: string, snapshot: string, since: number): Promise<void> {
  const isWanted = (source: string, target: string): boolean => {
    const [theirs, ours] = [lstatSync(source), lstatSync(target, { throwIfNoEntry: false })];
    if (theirs.isDirectory()) return ours?.isDirectory() ?? true;
    if (theirs.isSymbolicLink()) return !ours;
    return theirs.isFile() && (!ours || (ours.isFile() && ours.mtimeMs < Math.min(since, theirs.mtimeMs)));
  };
  return cp(snapshot, folder, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true, filter: isWanted });
}
