import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, systemCodeOf, UsageError } from '../core/errors.ts';
import { writeAtomically } from '../core/files.ts';
import { foldersAbove } from './object-store.ts';
import type { Repository } from './types.ts';

type FileContent = { kind: 'file'; bytes: Buffer; mode: number } | { kind: 'link'; bytes: Buffer };

export interface Write {
  path: string;
  /** The current content and the new content. Null for no file. */
  from: FileContent | null;
  to: FileContent | null;
}

/** A value that changes whenever the file at `path` does. */
export function stampOf(root: string, path: string): string | null {
  const stats = statsOf(join(root, path));
  return stats === null || stats.isDirectory() ? null : `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}

/** `before` and `after` hold the file as git would check it out. The user's own endings and permissions are kept. */
export function planWrite(path: string, folders: { root: string; before: string; after: string }): Write {
  const [from, before, to] = [
    contentOf(folders.root, path),
    contentOf(folders.before, path),
    contentOf(folders.after, path),
  ];
  if (from?.kind !== 'file' || before?.kind !== 'file' || to?.kind !== 'file') return { path, from, to };
  const ending = from.bytes.equals(before.bytes)
    ? undefined
    : ['\n', '\r\n'].find((each) => withEnding(before.bytes, each).equals(from.bytes));
  const bytes = ending ? withEnding(to.bytes, ending) : to.bytes;
  const executeBits = to.mode & 0o100 ? (from.mode & 0o444) >> 2 : 0;
  const mode = to.mode === before.mode ? from.mode : (from.mode & ~0o111) | executeBits;
  return { path, from, to: { kind: 'file', bytes, mode } };
}

/** The paths that cannot be written without harm to something that git does not track. */
export function findObstacles(root: string, writes: Write[]): string[] {
  const removed = new Set(writes.filter(({ from, to }) => from && !to).map(({ path }) => path));
  const willBeEmpty = (folder: string): boolean =>
    fs.readdirSync(join(root, folder), { withFileTypes: true }).every((entry) => {
      const path = `${folder}/${entry.name}`;
      return entry.isDirectory() ? willBeEmpty(path) : removed.has(path);
    });
  const isObstructed = ({ path, from, to }: Write): boolean => {
    // A submodule, or a name that is not UTF-8: neither can be written from here.
    if (to === null) return from === null;
    const notFolder = foldersAbove(path).find((folder) => statsOf(join(root, folder))?.isDirectory() !== true);
    if (notFolder !== undefined) return statsOf(join(root, notFolder)) !== null && !removed.has(notFolder);
    if (foldersAbove(path).some((folder) => statsOf(join(root, folder, '.git')) && from === null)) return true;
    return statsOf(join(root, path))?.isDirectory() === true && !willBeEmpty(path);
  };
  return writes.filter(isObstructed).map(({ path }) => path);
}

/** Does all the writes, or rolls back on a failure. */
export function writeAll(repository: Repository, writes: Write[]): void {
  const done: Write[] = [];
  try {
    // Removals come first, so that a folder can replace a file, or a file a folder.
    for (const write of [...writes.filter(({ to }) => !to), ...writes.filter(({ to }) => to)]) {
      // A link is removed before it is replaced, so even a write that fails may need undoing.
      if (write.from?.kind === 'link' || write.to?.kind === 'link') done.push(write);
      put(repository, write.path, write.to);
      if (done.at(-1) !== write) done.push(write);
    }
  } catch (error) {
    for (const { path, from } of done.reverse()) put(repository, path, from);
    throw new UsageError(
      'unwritable-file',
      `The change could not be written, and the working tree is as it was: ${messageOf(error)}`,
      'Check the permissions and the free space there, then apply it again.',
    );
  }
}

function put(repository: Repository, path: string, content: FileContent | null): void {
  const file = join(repository.root, path);
  if (content === null) {
    fs.rmSync(file, { force: true });
    removeEmptyFoldersAbove(repository, path);
    return;
  }
  try {
    fs.mkdirSync(dirname(file), { recursive: true });
    if (statsOf(file)?.isDirectory()) removeEmptyFolders(file);
    if (content.kind === 'file') writeAtomically(file, content.bytes, content.mode);
    else {
      fs.rmSync(file, { force: true });
      fs.symlinkSync(content.bytes, file);
    }
  } catch (error) {
    removeEmptyFoldersAbove(repository, path);
    throw error;
  }
}

function removeEmptyFolders(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyFolders(join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

/** Like git, this keeps the folder that the command was run in. */
function removeEmptyFoldersAbove({ root, prefix }: Repository, path: string): void {
  try {
    for (const folder of foldersAbove(path).reverse()) {
      if (`${folder}/` === prefix) return;
      fs.rmdirSync(join(root, folder));
    }
  } catch {
    // rmdir fails on the first folder that is not empty, which is where to stop.
  }
}

function contentOf(root: string, path: string): FileContent | null {
  if (!foldersAbove(path).every((folder) => statsOf(join(root, folder))?.isDirectory())) return null;
  const file = join(root, path);
  const stats = statsOf(file);
  if (stats?.isSymbolicLink()) return { kind: 'link', bytes: fs.readlinkSync(file, 'buffer') };
  return stats?.isFile() ? { kind: 'file', bytes: fs.readFileSync(file), mode: stats.mode & 0o7777 } : null;
}

function statsOf(file: string): fs.Stats | null {
  try {
    return fs.lstatSync(file);
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ENOTDIR') return null;
    throw error;
  }
}

function withEnding(bytes: Buffer, ending: string): Buffer {
  return Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, ending), 'latin1');
}
