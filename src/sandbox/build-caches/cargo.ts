import { mkdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesOf, isFolder, isTaken, isWithin, pathsIn, textOf } from '../../core/paths.ts';
import { crateEdits } from '../dependencies/locked.ts';
import { type CacheScene, type Compiler, named } from './types.ts';

/** Not the finished programs, which a check could run without building them. Cargo links those again from these. */
const INTERMEDIATE = ['.fingerprint', 'build', 'deps', 'incremental'];

/** The folders such as `debug` and `wasm32-wasip1/release`. */
function profilesIn(target: string, path = '.', depth = 3): string[] {
  if (isFolder(join(target, path, '.fingerprint'))) return [path];
  const folders = depth > 0 ? entriesOf(join(target, path)).filter((entry) => entry.isDirectory()) : [];
  return folders.flatMap(({ name }) => profilesIn(target, join(path, name), depth - 1));
}

const CARGO_HASH = /-[0-9a-f]{16}(\..*)?$/;

/** Cargo never deletes what a build script no longer writes, or a library that has been renamed. */
function removeOutdated(target: string, { root, outdated }: CacheScene): void {
  if (outdated.length === 0) return;
  const own = outdated.flatMap(
    (crate) => textOf(join(root, crate, 'Cargo.toml')).match(/(?<=^[ \t]*(package\.)?name *= *["'])[\w-]+/gm) ?? [],
  );
  const isOwn = (name: string): boolean => own.includes(name.replace(CARGO_HASH, ''));
  const isStale = { build: isOwn, '.fingerprint': isOwn, deps: (name: string): boolean => !CARGO_HASH.test(name) };
  for (const profile of profilesIn(target))
    for (const [part, matches] of Object.entries(isStale))
      for (const path of pathsIn(join(target, profile, part)))
        if (matches(basename(path))) rmSync(path, { recursive: true, force: true });
}

export const cargo: Compiler = {
  name: 'cargo',
  goesByTime: true,
  places: (files) =>
    named(files, 'Cargo.toml')
      .map((manifest) => join(dirname(manifest), 'target'))
      .filter((target) => !files.some((file) => file === target || file.startsWith(`${target}/`)))
      .map((target) => join('project', target)),
  partsOf: (target) => [
    'CACHEDIR.TAG',
    ...profilesIn(target).flatMap((profile) => INTERMEDIATE.map((name) => join(profile, name))),
  ],
  prepare(target, scene) {
    removeOutdated(target, scene);
    // CARGO_TARGET_TMPDIR, which Cargo makes only when it compiles a test.
    if (!isTaken(join(target, 'tmp'))) mkdirSync(join(target, 'tmp'), { recursive: true });
  },
  // Cargo takes a downloaded or vendored crate to be unchanged while its version is.
  outsideEdits: crateEdits,
  async unwatched(tree) {
    const files = await tree.list();
    const vendors = [...new Set(named(files, '.cargo-checksum.json').map((file) => dirname(dirname(file))))];
    return files.filter((file) => vendors.some((vendor) => vendor === '.' || isWithin(file, vendor)));
  },
};
