import { readlinkSync } from 'node:fs';
import { chmod, lstat, mkdtemp, readdir, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Env, tempFolderOf } from '../core/environment.ts';
import { messageOf, orElse, systemCodeOf, UsageError } from '../core/errors.ts';
import { textOf } from '../core/paths.ts';

export interface Scratch {
  folder: string;
  dispose(): Promise<void>;
}

/** The name identifies the owning process (pid, start time, pid namespace), so no separate lock file is needed. */
const SCRATCH_NAME = /^sreview-(\d+)-(\d+)-(\d+)-\w{6}$/;
const UNKNOWN = '0';
/** A process in another container cannot be seen from here, so only age can show that its folder is abandoned. */
const ABANDONED_AFTER_MS = 7 * 24 * 60 * 60 * 1000;

/** Creates a private temporary folder, and deletes those left by sreview processes that have died. */
export async function openScratch(env: Env): Promise<Scratch> {
  let parent: string;
  let folder: string;
  try {
    parent = await realpath(tempFolderOf(env));
    const start = statusOf(process.pid)?.start ?? UNKNOWN;
    folder = await mkdtemp(join(parent, `sreview-${process.pid}-${start}-${pidNamespace()}-`));
  } catch (error) {
    throw new UsageError(
      'unwritable-file',
      `Cannot make a temporary folder: ${messageOf(error)}`,
      'Set TMPDIR to a writable folder.',
    );
  }
  await clearAbandoned(parent);
  return { folder, dispose: () => removeFolder(folder) };
}

/** Removes a folder even if something has made parts of it read-only, as Go's module cache does. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 2 });
  try {
    await remove();
  } catch {
    await unlock(folder);
    await remove();
  }
}

async function unlock(folder: string): Promise<void> {
  try {
    await chmod(folder, 0o700);
    for (const entry of await readdir(folder, { withFileTypes: true })) {
      if (entry.isDirectory()) await unlock(join(folder, entry.name));
    }
  } catch (error) {
    // Parts of the failed removal may still be under way.
    if (systemCodeOf(error) !== 'ENOENT') throw error;
  }
}

/** Errors are ignored: another run may be deleting the same folder, and the next run will try again. */
async function clearAbandoned(parent: string): Promise<void> {
  const names = await readdir(parent).catch(() => []);
  await Promise.allSettled(
    names.map(async (name) => {
      const [, pid, start, namespace] = SCRATCH_NAME.exec(name) ?? [];
      if (!pid || !start) return;
      const folder = join(parent, name);
      const stats = await lstat(folder);
      if (!stats.isDirectory() || stats.uid !== process.getuid?.()) return;
      const abandoned =
        namespace === pidNamespace() ? !isRunning(Number(pid), start) : Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS;
      if (abandoned) await removeFolder(folder);
    }),
  );
}

function isRunning(pid: number, start: string): boolean {
  try {
    process.kill(pid, 0);
  } catch {
    // Gone, or the pid now belongs to another user.
    return false;
  }
  const status = statusOf(pid);
  return status === null || (status.state !== 'Z' && (start === UNKNOWN || status.start === start));
}

/** Null where there is no /proc. */
function statusOf(pid: number): { state?: string; start?: string } | null {
  const stat = textOf(`/proc/${pid}/stat`);
  // The program's name comes first, in brackets, and may itself hold any character.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return stat === '' ? null : { state: fields[0], start: fields[19] };
}

function pidNamespace(): string {
  return orElse(() => readlinkSync('/proc/self/ns/pid').replace(/\D/g, ''), UNKNOWN);
}
