import { randomBytes } from 'node:crypto';
import { mkdir, rename } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { pathsIn } from '../core/paths.ts';
import { runOrThrow, runToEnd, SYSTEM_ENV } from '../core/subprocess.ts';
import { removeFolder } from './scratch.ts';

const GIGABYTE = 2 ** 20;
/** Sizes are in kilobytes. */
const LIMITS = { entries: 20, each: 3 * GIGABYTE, total: 6 * GIGABYTE };
const SNAPSHOT = /^([0-9a-f]+)-(\d+)-(\d+)-[0-9a-f]+$/;
/** A folder on its way in or out. */
const PASSING = /^passing-(\d+)-/;
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

interface Snapshot {
  path: string;
  key: string;
  savedAt: number;
  kilobytes: number;
}

const unique = (): string => randomBytes(6).toString('hex');

/**
 * Folders kept by key, which several runs may use at once. A snapshot never changes, and it comes and goes by a rename.
 * So a copy of one is whole if the snapshot is still there afterwards.
 */
export class Snapshots {
  constructor(
    private readonly folder: string,
    private readonly limits = LIMITS,
  ) {}

  isEmpty(): boolean {
    return this.all().length === 0;
  }

  /** The newest under the first of these keys that has any. One from the future would outdate no source file. */
  find(keys: string[], savedAfter = 0): string | undefined {
    const past = this.all().filter(({ savedAt }) => savedAt > savedAfter && savedAt <= Date.now());
    return keys.flatMap((key) => past.filter((each) => each.key === key))[0]?.path;
  }

  /** Moves `source` in, in place of what the key held. One that is too large only empties the key. */
  async save(key: string, source: string): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    const { stdout } = await runToEnd('du', ['-sk', source], { env: SYSTEM_ENV });
    const kilobytes = Number.parseInt(stdout.toString(), 10);
    const outdated = this.all().filter((each) => each.key === key);
    if (kilobytes <= this.limits.each) {
      const arriving = this.passingName();
      // Unlike a rename, mv crosses file systems.
      await runOrThrow('mv', [source, arriving]);
      await rename(arriving, join(this.folder, `${key}-${Date.now()}-${kilobytes}-${unique()}`));
    }
    await this.remove(outdated.map(({ path }) => path));
    await this.evict();
  }

  private async evict(): Promise<void> {
    let total = 0;
    const excess = this.all().filter(({ kilobytes }, index) => {
      total += kilobytes;
      return index >= this.limits.entries || total > this.limits.total;
    });
    const abandoned = pathsIn(this.folder).filter(
      (path) => Date.now() - Number(PASSING.exec(basename(path))?.[1]) > ABANDONED_AFTER_MS,
    );
    await this.remove([...excess.map(({ path }) => path), ...abandoned]);
  }

  /** Another run may be removing the same ones. */
  private async remove(paths: string[]): Promise<void> {
    await Promise.allSettled(
      paths.map(async (path) => {
        const leaving = this.passingName();
        await rename(path, leaving);
        await removeFolder(leaving);
      }),
    );
  }

  private passingName(): string {
    return join(this.folder, `passing-${Date.now()}-${unique()}`);
  }

  /** Newest first. */
  private all(): Snapshot[] {
    const found = pathsIn(this.folder).flatMap((path) => {
      const [, key, savedAt, kilobytes] = SNAPSHOT.exec(basename(path)) ?? [];
      return key ? [{ path, key, savedAt: Number(savedAt), kilobytes: Number(kilobytes) }] : [];
    });
    return found.sort((a, b) => b.savedAt - a.savedAt);
  }
}
