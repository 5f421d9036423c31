import { closeSync, fstatSync, lstatSync, openSync, readFileSync, readSync, rmSync, writeFileSync } from 'node:fs';
import writeFileAtomic from 'write-file-atomic';
import { inputTooLarge, MAX_INPUT_BYTES, messageOf, orElse, systemCodeOf, UsageError } from './errors.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'does not exist',
  ENOTDIR: 'does not exist',
  EISDIR: 'is a folder',
  EACCES: 'may not be read by you',
};

/** Reads a file that the user named for `purpose`, such as a flag. It may be a pipe, whose size is not known ahead. */
export function readNamedFile(file: string, purpose: string): Buffer {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, 'r');
    if (fstatSync(descriptor).size > MAX_INPUT_BYTES) throw inputTooLarge(file);
    const chunks: Buffer[] = [];
    for (let total = 0; total <= MAX_INPUT_BYTES; ) {
      const chunk = Buffer.allocUnsafe(2 ** 16);
      const length = readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    throw inputTooLarge(file);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const cause = CAUSES[systemCodeOf(error) ?? ''] ?? `cannot be read (${messageOf(error)})`;
    throw new UsageError('unreadable-file', `${file}, given for ${purpose}, ${cause}.`, 'Check the path.');
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

export function readIfThere(file: string): Buffer | null {
  return orElse(() => readFileSync(file), null);
}

/** Readers see the old content or the new, never a part. A link is replaced, not followed. The mode is kept unless given. */
export function writeAtomically(file: string, content: string | Uint8Array, mode?: number): void {
  if (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(file);
  // The library writes with one system call, which on a nearly full disk stops short without an error.
  const fill = (temporary: string): void => writeFileSync(temporary, content);
  writeFileAtomic.sync(file, '', { mode, fsync: false, tmpfileCreated: fill });
}

/** The same for a file of the user's, where a failure is theirs to put right. */
export function replaceFile(file: string, content: string | Uint8Array): void {
  try {
    writeAtomically(file, content);
  } catch (error) {
    const cause = `${file} cannot be written: ${messageOf(error)}`;
    throw new UsageError('unwritable-file', cause, "Check the folder's permissions and free space.");
  }
}
