// Cargo compares file times, and a checkout's are all new. So a cache comes with a record of each crate's content and of
// the time that its files had, and a crate that still has that content gets that time again.
import { lstatSync, lutimesSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { entriesOf, isTaken, textOf } from '../../core/paths.ts';
import { digest } from '../../core/text.ts';

/** Stands for every file that is no crate's Rust source. Build scripts and macros read these unseen by Cargo. */
const REST = '';

/** By each crate's folder, and `REST`. */
const Times = z.record(z.string(), z.object({ content: z.string(), timeMs: z.number() }));

interface ListedPath {
  /** Null for a name that is not UTF-8. */
  stats: Stats | null;
  /** The folders with a manifest that are at or above it, nearest first. */
  under: string[];
}

type Listing = Map<string, ListedPath>;

export interface CrateSources {
  root: string;
  /** The blob of each file, by its path. */
  ids: Map<string, string>;
  /** Paths that only some copies have. */
  withheld: string[];
  /** The record that came with the cache, if any. */
  record: unknown;
  /** Where commands see `root`, which a crate can embed. */
  seenAt: string;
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
export function dateCrates({ root, ids, withheld, record, seenAt }: CrateSources): CrateTimes {
  const nowMs = Date.now();
  const listing = listFolder(root, withheld);
  const manifests = new Set([...listing.values()].flatMap(({ under }) => under[0] ?? []));
  const crates = new Set([...manifests].filter((folder) => isOwnCrate(join(root, folder))));
  const ownersOf = (path: string, { stats, under }: ListedPath): string[] => {
    const isSource = stats?.isDirectory() || (stats?.isFile() && path.endsWith('.rs'));
    const owners = isSource ? under.filter((folder) => crates.has(folder)) : [];
    return owners.length > 0 ? owners : [REST];
  };

  const contents = new Map([REST, ...crates].map((owner): [string, string[]] => [owner, []]));
  for (const [path, listed] of listing) {
    const { stats } = listed;
    if (stats?.isDirectory()) continue;
    // One blob can be checked out in several ways, as an LFS pointer is.
    const content = `${path} ${ids.get(path)} ${stats?.mode} ${stats?.size}\0`;
    for (const owner of ownersOf(path, listed)) contents.get(owner)?.push(content);
  }
  const rest = contents.get(REST)?.sort().join() ?? '';
  const [before, restId] = [new Map(Object.entries(Times.safeParse(record).data ?? {})), digest(seenAt, rest)];
  const times = new Map(
    [...contents].map(([owner, files]) => {
      const [content, old] = [digest(restId, files.sort().join()), before.get(owner)];
      const isKept = old?.content === content && (owner === REST || !runsAtBuild(join(root, owner)));
      return [owner, isKept ? old : { content, timeMs: nowMs }];
    }),
  );

  for (const [path, listed] of listing) {
    if (!listed.stats || listed.under.length === 0) continue;
    const time = new Date(times.get(ownersOf(path, listed)[0] ?? REST)?.timeMs ?? nowMs);
    lutimesSync(`${root}/${path}`, time, time);
  }
  return {
    record: JSON.stringify(Object.fromEntries(times)),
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

/** A build script or a macro can read and write anything, so a clean build may differ from the last one. */
const runsAtBuild = (folder: string): boolean =>
  isTaken(join(folder, 'build.rs')) ||
  /\b(build\s*=\s*["']|proc[-_]macro\b["']?\s*[=\]](?!\s*false))/.test(textOf(join(folder, 'Cargo.toml')));

function listFolder(root: string, skipped: string[]): Listing {
  const [listing, skip]: [Listing, Set<string>] = [new Map(), new Set(skipped)];
  const visit = (path: string, above: string[]): void => {
    if (skip.has(path)) return;
    // `join` would take much of the time in a large tree.
    const stats = orElse(() => lstatSync(`${root}/${path}`), null);
    const names = stats?.isDirectory() ? entriesOf(`${root}/${path}`).map(({ name }) => name) : [];
    const under = names.includes('Cargo.toml') ? [path, ...above] : above;
    listing.set(path, { stats, under });
    for (const name of names) visit(path === '.' ? name : `${path}/${name}`, under);
  };
  visit('.', []);
  return listing;
}

/** No command can set back an inode's change time. */
function stateOf(listing: Listing): string {
  const files = [...listing].filter(([, { stats }]) => !stats?.isDirectory());
  return files.map(([path, { stats }]) => `${path} ${stats?.ino} ${stats?.ctimeMs} ${stats?.mtimeMs}`).join('\0');
}
