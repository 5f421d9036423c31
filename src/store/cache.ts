import { basename, join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../core/errors.ts';
import { pathsIn } from '../core/paths.ts';
import type { Progress } from '../core/progress.ts';
import { digest } from '../core/text.ts';
import { entriesIn, evict, readStored, writePrivately } from './files.ts';

const LIMITS = { entries: 2000, bytes: 100 * 2 ** 20 };

// The checksum catches damage that still parses, such as a lost finding.
const Envelope = z.object({ version: z.literal(1), checksum: z.string(), json: z.string() });

export interface Cache {
  /** A damaged entry is a miss. */
  get<Value>(key: string, schema: z.ZodType<Value>): Value | null;
  keys(): string[];
  /** Never throws, so that a failed write does not lose the review. */
  set(key: string, value: unknown): void;
}

export function openCache(root: string, progress: Progress): Cache {
  // A folder of our own, since eviction deletes from it and `root` may be any folder that the user names.
  const folder = join(root, 'reviews-v1');
  let evicted = false;
  let warned = false;
  return {
    get<Value>(key: string, schema: z.ZodType<Value>): Value | null {
      const envelope = readStored(join(folder, `${key}.json`), Envelope);
      if (!envelope || envelope.checksum !== digest(key, envelope.json)) return null;
      return schema.safeParse(JSON.parse(envelope.json)).data ?? null;
    },
    keys: () => pathsIn(folder).map((path) => basename(path, '.json')),
    set(key: string, value: unknown): void {
      try {
        if (!evicted) evict(entriesIn(folder), LIMITS);
        evicted = true;
        const json = JSON.stringify(value);
        writePrivately(join(folder, `${key}.json`), JSON.stringify({ version: 1, checksum: digest(key, json), json }));
      } catch (error) {
        if (!warned) progress.warn(`The review could not be cached, so a rerun pays again: ${messageOf(error)}`);
        warned = true;
      }
    },
  };
}
