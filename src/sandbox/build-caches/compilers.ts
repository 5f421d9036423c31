import { rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesOf, isFolder, isWithin, pathsIn, textOf } from '../../core/paths.ts';
import type { Environment } from '../types.ts';

/** Where a toolchain keeps what it has compiled. Paths start from a copy's private folder. */
export interface Compiler {
  name: string;
  /** The folders that hold its cache, for a project with these files. */
  places(files: string[]): string[];
  /** What to keep of a place, as paths inside it. By default, all. */
  partsOf?(folder: string): string[];
  /** The files whose change the toolchain may miss. A cache serves only trees that have them as it had. */
  unwatched?(files: string[]): string[];
  /** Readies a restored place for use, in a copy that has these files at `root`. */
  prepare?(folder: string, root: string, files: string[]): void;
  /** `home` is the copy's HOME, as commands see it. */
  variables?(home: string): Environment;
}

const named = (files: string[], name: string): string[] => files.filter((file) => basename(file) === name);

const GO_CACHE = '.cache/go-build';

const go: Compiler = {
  name: 'go',
  places: (files) => (named(files, 'go.mod').length > 0 ? [join('home', GO_CACHE)] : []),
  variables: (home) => ({ GOCACHE: join(home, GO_CACHE) }),
  // cgo does not hash what it includes or links from outside a package's own folder.
  unwatched: (files) =>
    files.filter((file) => /\.(h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|S|m|c|cc|cpp|cxx|a|o|so)$/.test(file)),
  // As `go clean -testcache` does. Go would repeat a pass although a script that the test runs has changed.
  prepare(folder) {
    const file = join(folder, 'testexpire.txt');
    rmSync(file, { recursive: true, force: true });
    writeFileSync(file, `${Date.now()}000000\n`, { flag: 'wx' });
  },
};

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
function removeOwnOutput(target: string, root: string, files: string[]): void {
  const all = new Set(files);
  const own = named(files, 'Cargo.toml')
    .filter((manifest) => !all.has(join(dirname(manifest), '.cargo-checksum.json')))
    .flatMap((manifest) => textOf(join(root, manifest)).match(/(?<=^[ \t]*(package\.)?name *= *["'])[\w-]+/gm) ?? []);
  const isOwn = (name: string): boolean => own.includes(name.replace(CARGO_HASH, ''));
  const isStale = { build: isOwn, '.fingerprint': isOwn, deps: (name: string): boolean => !CARGO_HASH.test(name) };
  for (const profile of profilesIn(target))
    for (const [part, matches] of Object.entries(isStale))
      for (const path of pathsIn(join(target, profile, part)))
        if (matches(basename(path))) rmSync(path, { recursive: true, force: true });
}

/** A copy's files are newer than its cache, so Cargo hands each of the project's own crates to rustc again. */
const cargo: Compiler = {
  name: 'cargo',
  places: (files) =>
    named(files, 'Cargo.toml')
      .map((manifest) => join(dirname(manifest), 'target'))
      .filter((target) => !files.some((file) => file === target || file.startsWith(`${target}/`)))
      .map((target) => join('project', target)),
  partsOf: (target) => [
    'CACHEDIR.TAG',
    ...profilesIn(target).flatMap((profile) => INTERMEDIATE.map((name) => join(profile, name))),
  ],
  prepare: removeOwnOutput,
  // Cargo takes a vendored crate to be unchanged while its version is.
  unwatched(files) {
    const vendors = [...new Set(named(files, '.cargo-checksum.json').map((file) => dirname(dirname(file))))];
    return files.filter((file) => vendors.some((vendor) => vendor === '.' || isWithin(file, vendor)));
  },
};

export const COMPILERS: Compiler[] = [go, cargo];
