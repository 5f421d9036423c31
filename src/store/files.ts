import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { orElse } from '../core/errors.ts';
import { writeAtomically } from '../core/files.ts';
import { pathsIn, textOf } from '../core/paths.ts';

/** Only the user can read it. */
export function writePrivately(file: string, content: string | Uint8Array, mode = 0o600): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeAtomically(file, content, mode);
}

/** Null for a missing or damaged file. */
export function readStored<Value>(file: string, schema: z.ZodType<Value>): Value | null {
  return orElse(() => schema.parse(JSON.parse(textOf(file))), null);
}

export interface StoredFile {
  path: string;
  bytes: number;
  modifiedMs: number;
}

/** Another run may be deleting these at the same moment. */
export function entriesIn(folder: string): StoredFile[] {
  return pathsIn(folder).flatMap((path) => {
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
