import { constants, copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Env, homeOf } from '../../core/environment.ts';
import { orElse } from '../../core/errors.ts';
import { isFolder, realPath, textOf } from '../../core/paths.ts';
import { shellQuote } from '../../core/text.ts';
import { type Compiler, named, type Seeding } from './types.ts';

const GO_CACHE = '.cache/go-build';
const MOST_MODULES = 10;

/** cgo does not hash what it includes or links from outside a package's own folder. */
const isNative = (file: string): boolean =>
  /\.(h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|S|m|c|cc|cpp|cxx|a|o|so)$/.test(file);

function userCache(env: Env): string | null {
  const home = homeOf(env);
  const usual =
    process.platform === 'darwin' ? join(home, 'Library/Caches') : env.XDG_CACHE_HOME || join(home, '.cache');
  return realPath(env.GOCACHE || join(usual, 'go-build'));
}

/** Prints the id of each entry that testing these modules would look up. With -n, Go compiles and runs nothing. */
const listEntries = (cache: string, modules: string[]): string => String.raw`
export GOCACHE=${shellQuote(cache)} GODEBUG=gocachehash=1,goindex=0
for module in ${modules.map((module) => shellQuote(`./${module}`)).join(' ')}; do
  for flags in '' -race; do (cd "$module" && go test -n -count=1 $flags ./... 2>&1); done
done | grep -E '^HASH(\[(build|vet) | subkey )' | grep -Eo '[0-9a-f]{64}$' | sort -u`;

/**
 * The user's cache also holds their other projects and their tests' output, which a model must not read. So only what
 * these very sources compile to is taken.
 */
async function seed({ env, files, folder, run }: Seeding): Promise<void> {
  const cache = userCache(env);
  if (!cache || !isFolder(cache) || files.some(isNative)) return;
  const modules = named(files, 'go.mod')
    .map(dirname)
    .sort((a, b) => a.length - b.length);
  const fileOf = (id: string, kind: 'a' | 'd'): string => join(id.slice(0, 2), `${id}-${kind}`);
  const take = (file: string): void => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    copyFileSync(join(cache, file), join(folder, file), constants.COPYFILE_FICLONE);
  };
  for (const id of await run(listEntries(cache, modules.slice(0, MOST_MODULES)), cache)) {
    const output =
      /^[0-9a-f]{64}$/.test(id) && /^v1 \w+ ([0-9a-f]{64}) /.exec(textOf(join(cache, fileOf(id, 'a'))))?.[1];
    // Go may have trimmed the output since.
    if (output) orElse(() => [fileOf(output, 'd'), fileOf(id, 'a')].forEach(take), undefined);
  }
}

export const go: Compiler = {
  name: 'go',
  places: (files) => (named(files, 'go.mod').length > 0 ? [join('home', GO_CACHE)] : []),
  variables: (home) => ({ GOCACHE: join(home, GO_CACHE) }),
  unwatched: (files) => files.filter(isNative),
  // As `go clean -testcache` does. Go would repeat a pass although a script that the test runs has changed.
  prepare(folder) {
    const file = join(folder, 'testexpire.txt');
    rmSync(file, { recursive: true, force: true });
    writeFileSync(file, `${Date.now()}000000\n`, { flag: 'wx' });
  },
  seed,
};
