import { createHash } from 'node:crypto';
import { constants, createReadStream } from 'node:fs';
import { chmod, copyFile, lstat, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Repository } from './types.ts';

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\noid sha256:([0-9a-f]{64})\nsize (\d+)\n$/;
const MAX_POINTER_BYTES = 1024;

interface Pointer {
  oid: string;
  size: number;
  mode: number;
}

/**
 * Replaces the LFS pointers among `paths` with their content, where that is on this machine. The LFS filter would
 * download the rest. Returns the pointers that are left although the user's own file is not one.
 */
export async function fillPointers(repository: Repository, folder: string, paths: string[]): Promise<string[]> {
  const left: string[] = [];
  let storage: string | undefined;
  for (const path of paths) {
    const [file, own] = [join(folder, path), join(repository.root, path)];
    const pointer = await pointerIn(file);
    if (!pointer || (await pointerIn(own))) continue;
    const { oid, mode } = pointer;
    storage ??= resolve(repository.commonDir, (await repository.probe(['config', 'lfs.storage'])) || 'lfs');
    const stored = join(storage, 'objects', oid.slice(0, 2), oid.slice(2, 4), oid);
    const source = (await hasSize(stored, pointer)) ? stored : (await hasContent(own, pointer)) ? own : null;
    if (source === null) {
      left.push(path);
      continue;
    }
    await copyFile(source, file, constants.COPYFILE_FICLONE);
    await chmod(file, mode);
  }
  return left;
}

async function pointerIn(file: string): Promise<Pointer | null> {
  const stats = await lstat(file).catch(() => null);
  if (!stats?.isFile() || stats.size > MAX_POINTER_BYTES) return null;
  const [, oid, size] = POINTER.exec(await readFile(file, 'latin1')) ?? [];
  return oid ? { oid, size: Number(size), mode: stats.mode } : null;
}

async function hasSize(file: string, { size }: Pointer): Promise<boolean> {
  const stats = await lstat(file).catch(() => null);
  return stats?.isFile() === true && stats.size === size;
}

async function hasContent(file: string, pointer: Pointer): Promise<boolean> {
  if (!(await hasSize(file, pointer))) return false;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('hex') === pointer.oid;
}
