import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { type Env, homeOf } from '../core/environment.ts';
import { orElse } from '../core/errors.ts';
import { entriesOf, isFolder, isWithin, pathsIn, realPath, searchPath, textOf } from '../core/paths.ts';
import { poetryFolders } from './dependencies/poetry.ts';
import { pythonEnvironments } from './dependencies/python.ts';
import type { CopyPaths, Installation, SandboxHost } from './types.ts';

/** The paths that a sandbox must expose for the user's development tools to run. */
export interface Toolchains {
  /** Exposed read-only. */
  programs: string[];
  /** Downloaded packages. Their tools write locks and indexes there. */
  caches: string[];
  /** Those of the caches that hold packages as source. */
  sources: { path: string; tool: 'cargo' | 'go' }[];
  /** Registry settings, which can hold logins. Only a set-up command sees them. */
  logins: string[];
}

/** A folder with one of these belongs to a single toolchain, so all of it can be exposed. */
const PREFIX_MARKS = [
  'pyvenv.cfg',
  'conda-meta',
  'include/node',
  'go.env',
  'lib/jvm.cfg',
  'lib/modules',
  'bin/m2.conf',
];
const PREFIX_LOGINS = ['etc/npmrc', 'pip.conf', '.condarc', 'conf/settings.xml'];

/** The JVM takes the home folder from the user's account, whatever HOME says. */
export function accountHome(): string | null {
  const folder = orElse(() => userInfo().homedir, '/');
  return folder === '/' || !isFolder(folder) ? null : folder;
}

/** Finds toolchains by the PATH, by their own variables and in their usual places. Runs none of them. */
export function findToolchains(
  { repository: { root }, env }: Pick<SandboxHost, 'repository' | 'env'>,
  installed: Installation,
): Toolchains {
  const home = homeOf(env);
  const at = (variable: string, ...usual: string[]): string => {
    const value = env[variable]?.split(delimiter)[0];
    return value && isAbsolute(value) ? value : join(...usual);
  };
  const under = (folder: string, names: string): string[] => names.split(' ').map((name) => join(folder, name));
  const named = (variables: string): string[] =>
    variables.split(' ').flatMap((variable) => searchPath(env[variable] ?? ''));
  const data = at('XDG_DATA_HOME', home, '.local/share');
  const cache = at('XDG_CACHE_HOME', home, '.cache');
  const config = at('XDG_CONFIG_HOME', home, '.config');
  const javaHome = accountHome() ?? home;
  const cargo = at('CARGO_HOME', home, '.cargo');
  const gradle = at('GRADLE_USER_HOME', javaHome, '.gradle');

  const programFolders = [
    ...searchPath(env.PATH),
    dirname(process.execPath),
    ...pythonEnvironments(installed).flatMap((folder) => [join(folder, 'bin'), ...interpreterFolders(folder)]),
    ...poetryFolders(env).flatMap(pathsIn).flatMap(interpreterFolders),
  ];
  const personal = [root, ...[home, realPath(home) ?? home].flatMap((folder) => [folder, join(folder, '.local')])];
  const isBroad = (path: string): boolean => personal.some((folder) => isWithin(folder, path));
  const outside = (path: string): boolean => !isWithin(path, root) && !isBroad(path);
  const prefixes = [...new Set(programFolders.flatMap(withLinkedFolders))].flatMap((bin) => toolchainOf(bin, isBroad));

  const programs = [
    ...prefixes,
    ...named('JAVA_HOME M2_HOME MAVEN_HOME GOROOT CONDA_PREFIX DOTNET_ROOT GEM_HOME GEM_PATH ASDF_DIR'),
    ...named('LD_LIBRARY_PATH PKG_CONFIG_PATH UV_PYTHON_INSTALL_DIR'),
    at('RUSTUP_HOME', home, '.rustup'),
    at('PYENV_ROOT', home, '.pyenv'),
    at('ASDF_DATA_DIR', home, '.asdf'),
    at('MISE_DATA_DIR', data, 'mise'),
    at('PLAYWRIGHT_BROWSERS_PATH', cache, 'ms-playwright'),
    ...under(at('NVM_DIR', home, '.nvm'), 'versions alias nvm.sh'),
    ...under(at('VOLTA_HOME', home, '.volta'), 'bin tools layout.v3 layout.v4'),
    ...under(at('FNM_DIR', data, 'fnm'), 'node-versions aliases'),
    ...under(at('SDKMAN_DIR', home, '.sdkman'), 'candidates'),
    ...under(home, '.tool-versions .local/lib .local/pipx/shared Library/Python'),
    ...poetryFolders(env),
    // The versions of itself that pnpm installs to match a project's `packageManager`.
    ...[at('PNPM_HOME', data, 'pnpm'), join(home, 'Library/pnpm')].map((folder) => join(folder, '.tools')),
    ...under(data, 'uv/python pipx/shared'),
    ...under(cache, 'Cypress puppeteer'),
  ];
  const sources: Toolchains['sources'] = [
    ...under(cargo, 'registry git').map((path) => ({ path, tool: 'cargo' as const })),
    { path: at('GOMODCACHE', at('GOPATH', home, 'go'), 'pkg/mod'), tool: 'go' },
  ];
  const caches = [
    ...sources.map(({ path }) => path),
    ...[home, javaHome].flatMap((folder) => under(folder, '.m2/repository .m2/wrapper')),
    ...under(home, '.yarn/berry/cache .nuget/packages'),
    ...under(gradle, 'caches/modules-2 wrapper jdks'),
    at('COREPACK_HOME', cache, 'node/corepack'),
    at('DENO_DIR', cache, 'deno'),
  ];
  const logins = [
    ...under(home, '.npmrc .yarnrc .yarnrc.yml .bunfig.toml .pip/pip.conf .condarc .m2/settings.xml .bundle/config'),
    ...under(home, '.gem/credentials'),
    ...under(config, 'pip/pip.conf uv/uv.toml pnpm/rc go/env pypoetry'),
    ...under(cargo, 'config config.toml credentials credentials.toml'),
    ...under(gradle, 'gradle.properties init.gradle init.d'),
    ...under('/etc', 'npmrc pip.conf uv/uv.toml maven/settings.xml'),
    ...[...prefixes, '/usr', '/usr/local'].flatMap((prefix) => PREFIX_LOGINS.map((name) => join(prefix, name))),
    ...named('NPM_CONFIG_USERCONFIG npm_config_userconfig PIP_CONFIG_FILE UV_CONFIG_FILE'),
  ];
  return {
    programs: programs.filter(outside),
    caches: caches.filter(outside),
    sources: sources.filter(({ path }) => outside(path)),
    logins: logins.filter(existsSync),
  };
}

/** What a copy's commands may read even if it is otherwise hidden. */
export function grantedPaths(
  { settings, env }: SandboxHost,
  { installing, online }: CopyPaths,
  { logins }: Toolchains,
): string[] {
  return [...settings.paths, ...(online ? networkFiles(env) : []), ...(installing ? logins : [])];
}

/** The DNS settings and CA certificates that a command with network access needs. */
function networkFiles(env: Env): string[] {
  const variables =
    /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|.*_CA_BUNDLE|PIP_CERT|NPM_CONFIG_CAFILE|CARGO_HTTP_CAINFO)$/i;
  const named = Object.entries(env).flatMap(([name, value]) => (variables.test(name) ? searchPath(value) : []));
  const configured = textOf(join(homeOf(env), '.npmrc')).match(/(?<=^cafile *= *)\/.*\S/m) ?? [];
  return ['/etc/resolv.conf', ...named, ...configured];
}

/** Where the Python behind a virtual environment lives. */
function interpreterFolders(environment: string): string[] {
  return [...(textOf(join(environment, 'pyvenv.cfg')).match(/(?<=^home *= *)\/.*\S/m) ?? [])];
}

/** A folder of programs, plus the targets of its symlinks. Those in /bin and /usr/bin stay within system folders. */
function withLinkedFolders(bin: string): string[] {
  const real = realPath(bin);
  if (!real) return [];
  const links = /^\/(usr\/)?s?bin$/.test(real) ? [] : entriesOf(real).filter((entry) => entry.isSymbolicLink());
  const linked = links.flatMap(({ name }) => realPath(join(real, name)) ?? []).filter((path) => !isFolder(path));
  return [bin, real, ...linked.map((file) => (basename(dirname(file)) === 'bin' ? dirname(file) : file))];
}

/** What must be visible for the programs in `bin` to run. */
function toolchainOf(bin: string, isBroad: (path: string) => boolean): string[] {
  // A package's program needs its own files, and the packages beside it.
  const modules = /^.*?\/node_modules(?=\/)/.exec(bin)?.[0];
  if (modules) return [modules];
  const prefix = dirname(bin);
  if (isBroad(prefix) || !['bin', 'shims'].includes(basename(bin))) return [bin];
  if (basename(bin) === 'shims' || PREFIX_MARKS.some((mark) => existsSync(join(prefix, mark)))) return [prefix];
  return ['bin', 'lib', 'lib64', 'libexec', 'include'].map((name) => join(prefix, name));
}
