import { constants, copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Env, homeOf } from '../../core/environment.ts';
import { orElse } from '../../core/errors.ts';
import { isFolder, realPath, textOf } from '../../core/paths.ts';
import { shellQuote } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import { type Compiler, named, type SeedCopy, type Seeding } from './types.ts';

const GO_CACHE = '.cache/go-build';
const MOST_MODULES = 10;

const NATIVE = /\.(h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|S|m|c|cc|cpp|cxx|a|o|so)$/;
/** What Go builds with other tools although nothing imports "C". */
const FOREIGN_SOURCE = /\.(s|S|sx|swig|swigcxx)$/;
const IMPORTS_C = '(^|import[ \t(]*|;|\\*/)[ \t]*["`]C["`][ \t]*($|[;)/])';

/** Neither cgo nor the assembler hashes what it includes or links from outside a package's own folder. */
async function nativeInputs(files: Files): Promise<string[]> {
  const all = await files.list();
  const native = all.filter((file) => NATIVE.test(file));
  if (native.length === 0) return [];
  const sources = all.filter((file) => file.endsWith('.go'));
  const packages = new Set(sources.map(dirname));
  if (all.some((file) => FOREIGN_SOURCE.test(file) && packages.has(dirname(file)))) return native;
  // What cannot be searched may import "C" too.
  const signs = await Promise.all([files.search(IMPORTS_C, sources), files.unsearchable(sources), files.submodules()]);
  return signs.flat().length > 0 ? native : [];
}

function userCache(env: Env): string | null {
  const home = homeOf(env);
  const usual =
    process.platform === 'darwin' ? join(home, 'Library/Caches') : env.XDG_CACHE_HOME || join(home, '.cache');
  return realPath(env.GOCACHE || join(usual, 'go-build'));
}

const inEach = (modules: string[], command: string): string =>
  `for module in ${modules.map((module) => shellQuote(`./${module}`)).join(' ')}; do (cd "$module" && ${command}); done`;

/** Prints the id of each entry that testing these modules would look up. With -n, Go compiles and runs nothing. */
const listEntries = (cache: string, modules: string[]): string => String.raw`
export GOCACHE=${shellQuote(cache)} GODEBUG=gocachehash=1,goindex=0
${inEach(modules, `for flags in '' -race; do go test -n -count=1 $flags ./... 2>&1; done`)} |
  grep -E '^HASH(\[(build|vet) | subkey )' | grep -Eo '[0-9a-f]{64}$' | sort -u`;

/** With -exec, Go starts `true` in place of each test program, so none of the project's code runs. */
const compileTests = (modules: string[]): string => `export GOCACHE="$HOME/${GO_CACHE}"
${inEach(modules, 'go test -count=1 -exec true ./...')}`;

/**
 * The user's cache also holds their other projects and their tests' output, which a model must not read. So only what
 * these very sources compile to is taken.
 */
async function takeEntries(cache: string, modules: string[], { folder, run }: SeedCopy): Promise<void> {
  const fileOf = (id: string, kind: 'a' | 'd'): string => join(id.slice(0, 2), `${id}-${kind}`);
  const take = (file: string): void => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    copyFileSync(join(cache, file), join(folder, file), constants.COPYFILE_FICLONE);
  };
  for (const id of await run(listEntries(cache, modules), [cache])) {
    const output =
      /^[0-9a-f]{64}$/.test(id) && /^v1 \w+ ([0-9a-f]{64}) /.exec(textOf(join(cache, fileOf(id, 'a'))))?.[1];
    // Go may have trimmed the output since.
    if (output) orElse(() => [fileOf(output, 'd'), fileOf(id, 'a')].forEach(take), undefined);
  }
}

async function seed({ env, files, compiles, open }: Seeding): Promise<void> {
  const cache = userCache(env);
  const modules = named(await files.list(), 'go.mod')
    .map(dirname)
    .sort((a, b) => a.length - b.length)
    .slice(0, MOST_MODULES);
  if (cache && isFolder(cache) && (await nativeInputs(files)).length === 0)
    await takeEntries(cache, modules, await open());
  if (compiles) await (await open()).run(compileTests(modules));
}

export const go: Compiler = {
  name: 'go',
  survivesStop: true,
  places: (files) => (named(files, 'go.mod').length > 0 ? [join('home', GO_CACHE)] : []),
  variables: (home) => ({ GOCACHE: join(home, GO_CACHE) }),
  unwatched: nativeInputs,
  // As `go clean -testcache` does. Go would repeat a pass although a script that the test runs has changed.
  prepare(folder) {
    const file = join(folder, 'testexpire.txt');
    rmSync(file, { recursive: true, force: true });
    writeFileSync(file, `${Date.now()}000000\n`, { flag: 'wx' });
  },
  seed,
};
