import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { looksBinary } from '../core/encoding.ts';
import { isFolder } from '../core/paths.ts';
import { runOrThrow } from '../core/subprocess.ts';
import { removeFolder } from '../store/scratch.ts';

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

/** On a large folder, the system's rm takes half as long as Node's. */
export async function removeLargeFolder(folder: string): Promise<void> {
  await runOrThrow('rm', ['-rf', folder]).catch(() => removeFolder(folder));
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
