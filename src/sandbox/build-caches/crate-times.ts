// Cargo compares file times, and a checkout's are all new. So a cache comes with a record of each crate's content and of
// the time that its files had, and a crate that still has that content gets that time again.
import { lstatSync, lutimesSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { entriesOf, isTaken, textOf } from '../../core/paths.ts';
import { digest } from '../../core/text.ts';

/** Stands for every file that is no crate's Rust source. Build scripts and macros read these unseen by Cargo. */
const REST = '';

/** By each crate's folder, and `REST`. */
const Times = z.record(z.string(), z.object({ content: z.string(), timeMs: z.number() }));

type Listing = Map<string, Stats | null>;

export interface CrateSources {
  root: string;
  /** The blob of each file, by its path. */
  ids: Map<string, string>;
  /** Paths that only some copies have. */
  withheld: string[];
  /** The record that came with the cache, if any. */
  record: unknown;
  /** Later than all that is in the cache. */
  nowMs: number;
}

export interface CrateTimes {
  /** To save with the cache. */
  record: string;
  crates: string[];
  /** The crates that differ from what the cache was built from. */
  outdated: string[];
  oldestMs: number;
  /** The function that this gives says whether any file has since been written, added or removed, apart from these. */
  watch(skipped: string[]): () => boolean;
}

/** Sets the times of all that lies beside or below a manifest, in a new checkout. */
export function dateCrates({ root, ids, withheld, record, nowMs }: CrateSources): CrateTimes {
  const listing = listFolder(root, withheld);
  const manifests = new Set([...listing.keys()].filter((path) => basename(path) === 'Cargo.toml').map(dirname));
  const crates = new Set([...manifests].filter((folder) => isOwnCrate(join(root, folder))));
  const ownersOf = (path: string, stats: Stats | null): string[] => {
    const isSource = stats?.isDirectory() || (stats?.isFile() && path.endsWith('.rs'));
    const owners = isSource ? upwards(path).filter((folder) => crates.has(folder)) : [];
    return owners.length > 0 ? owners : [REST];
  };

  const contents = new Map([REST, ...crates].map((owner): [string, string[]] => [owner, []]));
  for (const [path, stats] of listing) {
    if (stats?.isDirectory()) continue;
    // One blob can be checked out in several ways, as an LFS pointer is.
    const content = JSON.stringify([path, ids.get(path), stats?.mode, stats?.size]);
    for (const owner of ownersOf(path, stats)) contents.get(owner)?.push(content);
  }
  const rest = contents.get(REST)?.sort().join() ?? '';
  const [before, restId] = [new Map(Object.entries(Times.safeParse(record).data ?? {})), digest(rest)];
  const times = new Map(
    [...contents].map(([owner, files]) => {
      const [content, old] = [digest(restId, files.sort().join()), before.get(owner)];
      return [owner, old?.content === content ? old : { content, timeMs: nowMs }];
    }),
  );

  for (const [path, stats] of listing) {
    if (!stats || !upwards(path).some((folder) => manifests.has(folder))) continue;
    const time = new Date(times.get(ownersOf(path, stats)[0] ?? REST)?.timeMs ?? nowMs);
    lutimesSync(join(root, path), time, time);
  }
  return {
    record: JSON.stringify(Object.fromEntries([...times].sort(([a], [b]) => (a < b ? -1 : 1)))),
    crates: [...crates],
    outdated: [...crates].filter((crate) => times.get(crate) !== before.get(crate)),
    oldestMs: Math.min(...[...times.values()].map(({ timeMs }) => timeMs)),
    watch(skipped) {
      // Cargo writes a lock file where there is none, and follows what it says.
      const locks = [...manifests].map((folder) => join(folder, 'Cargo.lock')).filter((path) => !listing.has(path));
      const state = (): string => stateOf(listFolder(root, ['.git', ...withheld, ...locks, ...skipped]));
      const start = state();
      return () => state() !== start;
    },
  };
}

/** Neither a workspace's bare manifest nor a vendored crate. */
const isOwnCrate = (folder: string): boolean =>
  /^\s*(\[\s*package\s*\]|package\.name\b)/m.test(textOf(join(folder, 'Cargo.toml'))) &&
  !isTaken(join(folder, '.cargo-checksum.json'));

/** The path and the folders above it, nearest first. */
const upwards = (path: string): string[] => (path === '.' ? [path] : [path, ...upwards(dirname(path))]);

/** Has null for a name that is not UTF-8. */
function listFolder(root: string, skipped: string[]): Listing {
  const [listing, skip]: [Listing, Set<string>] = [new Map(), new Set(skipped)];
  const visit = (path: string): void => {
    if (skip.has(path)) return;
    const stats = orElse(() => lstatSync(join(root, path)), null);
    listing.set(path, stats);
    if (stats?.isDirectory()) for (const { name } of entriesOf(join(root, path))) visit(join(path, name));
  };
  visit('.');
  return listing;
}

/** No command can set back an inode's change time. */
function stateOf(listing: Listing): string {
  const files = [...listing].filter(([, stats]) => !stats?.isDirectory());
  return files.map(([path, stats]) => `${path} ${stats?.ino} ${stats?.ctimeMs} ${stats?.mtimeMs}`).join('\0');
}
