import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type * as z from 'zod';

/** Readers see the old content or the new, never a part. Only the user can read it. */
export function writePrivately(file: string, content: string | Uint8Array): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const partial = `${file}.${randomBytes(4).toString('hex')}.part`;
  try {
    writeFileSync(partial, content, { mode: 0o600 });
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
}

export function readIfThere(file: string): Buffer | null {
  try {
    return readFileSync(file);
  } catch {
    return null;
  }
}

/** Null for a missing or damaged file. */
export function readStored<Value>(file: string, schema: z.ZodType<Value>): Value | null {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return null;
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

export interface StoredFile {
  path: string;
  bytes: number;
  modifiedMs: number;
}

/** Another run may be deleting these at the same moment. */
export function entriesIn(folder: string): StoredFile[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? [{ path, bytes: stats.size, modifiedMs: stats.mtimeMs }] : [];
  });
}

/** Deletes the oldest entries past either limit. The newest always stays. */
export function evict(entries: StoredFile[], limits: { entries: number; bytes: number }): void {
  let total = 0;
  for (const [index, entry] of entries.toSorted((a, b) => b.modifiedMs - a.modifiedMs).entries()) {
    total += entry.bytes;
    if (index > 0 && (index >= limits.entries || total > limits.bytes)) {
      rmSync(entry.path, { recursive: true, force: true });
    }
  }
}
