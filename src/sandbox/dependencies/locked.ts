// The downloaded Go modules and crates that a project's lock files name. Their caches are too large to look at whole.
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Env } from '../../core/environment.ts';
import { entriesOf, isFolder, pathsIn } from '../../core/paths.ts';
import type { Files } from '../../git/types.ts';
import { packageSources } from '../toolchains.ts';

async function lockText(files: Files, name: string): Promise<string> {
  const locks = (await files.list()).filter((path) => basename(path) === name);
  return (await Promise.all(locks.map((path) => files.read(path)))).join('\n');
}

export async function moduleFolders(files: Files, env: Env): Promise<string[]> {
  const modules = [...(await lockText(files, 'go.sum')).matchAll(/^([\w.~/-]+) (v[\w.+-]+) h1:/gm)]
    .map(([, path, version]) => `${path}@${version}`.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`))
    .filter((name) => !name.includes('..'));
  return [...new Set(modules)].map((name) => join(packageSources(env).go, name));
}

function writtenAfter(folder: string, time: number): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === '.git' ? [] : writtenAfter(path, time);
    const written = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return written > time ? `${path} ${written}` : [];
  });
}

/** The files of these crates that were written after Cargo had unpacked them, each with its time. */
export async function crateEdits(files: Files, env: Env): Promise<string[]> {
  const lock = await lockText(files, 'Cargo.lock');
  const { registry, git } = packageSources(env);
  const within = (store: string, names: string[]): string[] =>
    pathsIn(store).flatMap((source) => [...new Set(names)].map((name) => join(source, name)));
  const released = [...lock.matchAll(/^name = "([\w-]+)"\r?\nversion = "([\w.+-]+)"/gm)];
  const folders = [
    ...within(
      join(registry, 'src'),
      released.map(([, name, version]) => `${name}-${version}`),
    ),
    ...within(join(git, 'checkouts'), lock.match(/(?<=^source = "git\+.*#)[0-9a-f]{7}/gm) ?? []),
  ];
  return folders.filter(isFolder).flatMap((folder) => {
    const unpacked = lstatSync(join(folder, '.cargo-ok'), { throwIfNoEntry: false });
    return unpacked ? writtenAfter(folder, unpacked.mtimeMs) : [];
  });
}
