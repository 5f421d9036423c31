import { copyFile, mkdir } from 'node:fs/promises';
import { runOrThrow } from '../core/subprocess.ts';
import { removeFolder } from '../store/scratch.ts';
import { isFolder } from './paths.ts';

/** Copies files and folders into `folder`, copy-on-write where the file system can. Symlinks are not followed. */
export async function cloneInto(folder: string, sources: string[]): Promise<void> {
  await mkdir(folder, { recursive: true });
  const flags = process.platform === 'darwin' ? ['-RPpc'] : ['-RP', '--preserve=mode,timestamps', '--reflink=auto'];
  const batch = 500;
  for (let start = 0; start < sources.length; start += batch) {
    const paths = [...sources.slice(start, start + batch), folder];
    // BusyBox, and macOS when it copies between volumes, refuse the copy-on-write flags.
    await runOrThrow('cp', [...flags, ...paths]).catch(() => runOrThrow('cp', ['-RPpf', ...paths]));
  }
}

/** Copies one file or folder under a new name. */
export function cloneAs(path: string, source: string): Promise<void> {
  return isFolder(source) ? cloneInto(path, [`${source}/.`]) : copyFile(source, path);
}

/** Deletes a folder. On a large one, the system's rm takes half as long as Node's. */
export async function discard(folder: string): Promise<void> {
  await runOrThrow('rm', ['-rf', folder]).catch(() => removeFolder(folder));
}
