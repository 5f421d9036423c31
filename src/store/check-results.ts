import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { orElse } from '../core/errors.ts';
import { entriesIn, evict, readStored, writePrivately } from './files.ts';

const LIMITS = { entries: 1000, bytes: 20 * 2 ** 20 };
/** A check can see the clock too. */
const LIFETIME_MS = 24 * 60 * 60 * 1000;

const StoredResult = z.object({
  output: z.string(),
  seconds: z.number().optional(),
  /** For a check that may have read the state of git, the only state in which the result holds. */
  git: z.string().optional(),
  savedAt: z.number(),
});
export type StoredResult = z.infer<typeof StoredResult>;

/** The results that need not be got again. Nothing here throws, since a lost entry costs only time. */
export class CheckResultStore {
  private hasEvicted = false;

  constructor(private readonly folder: string) {}

  get(key: string): StoredResult | null {
    const result = readStored(this.fileOf(key), StoredResult);
    return result && Math.abs(Date.now() - result.savedAt) < LIFETIME_MS ? result : null;
  }

  set(key: string, { output, seconds, git }: Omit<StoredResult, 'savedAt'>): void {
    orElse(() => {
      if (!this.hasEvicted) evict(entriesIn(this.folder), LIMITS);
      this.hasEvicted = true;
      writePrivately(this.fileOf(key), JSON.stringify({ output, seconds, git, savedAt: Date.now() }));
    }, undefined);
  }

  delete(key: string): void {
    orElse(() => rmSync(this.fileOf(key), { force: true }), undefined);
  }

  isEmpty(): boolean {
    return entriesIn(this.folder).length === 0;
  }

  private fileOf(key: string): string {
    return join(this.folder, `${key}.json`);
  }
}
