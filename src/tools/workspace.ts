import { lstatSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { once } from '../core/async.ts';
import { type Env, homeOf } from '../core/environment.ts';
import { orElse } from '../core/errors.ts';
import { isWithin } from '../core/paths.ts';
import { prompt } from '../core/prompts.ts';
import { foldersAbove } from '../git/object-store.ts';
import type { Files } from '../git/types.ts';
import { localPackages } from '../sandbox/dependencies/local-packages.ts';
import type { PackageStore, ReadableInstallation } from '../sandbox/dependencies/readable.ts';
import { projectPath } from './paths.ts';

/** What the tools know of the machine that a project is on. */
export interface Surroundings {
  root: string;
  env: Env;
  /** Files that are taken out of a reviewer's tree. */
  withheld: string[];
  installation(): Promise<ReadableInstallation>;
  /** The ignored files and folders that are no dependencies. */
  ignored(): Promise<string[]>;
}

/** Where a path leads. `path` starts from the project's root, or is absolute for a dependency outside it. */
export type PathTarget =
  | { kind: 'project'; path: string; isFolder: boolean }
  | { kind: 'installed'; path: string; isFolder: boolean; source: string; size: number }
  | { kind: 'nowhere'; path: string; reason: 'missing' | 'outside' | 'git' | 'not-source' | 'link-loop' };

const MOST_LINKS = 40;
/** The folders in which pnpm, Yarn, Bun and Deno keep the packages that they link to. */
const LINKED_STORE = /^\.(pnpm|store|bun|deno)$/;
const NOT_SOURCE =
  /^\.|^(__pycache__|npmrc|pip\.(conf|ini)|auth\.json|direct_url\.json)$|\.(env|pem|key|p12|pfx|pyc|log|tsbuildinfo)$/i;
/** pnpm's hard links to a folder of the user's, which the code under review may no longer name as a dependency. */
const FROM_FOLDER = /@file\+(?!.*\.t(ar\.)?gz)/;
const isSourceName = (name: string): boolean =>
  LINKED_STORE.test(name) || !(NOT_SOURCE.test(name) || FROM_FOLDER.test(name));
const PACKAGE_NAME = /^(.*)\/node_modules\/((?:@[^/]+\/)?[^/]+)$/;
/** pnpm's folder for a version from a registry, which may have the name of one of the project's packages. */
const PUBLISHED = /\/\.(pnpm|bun)\/@?[^/@]+@\d[^/]*$/;

const statsOf = (path: string): Stats | undefined =>
  orElse(() => lstatSync(path, { throwIfNoEntry: false }), undefined);

/**
 * The files as a command in a copy sees them: one tree at the project's root, and the installed packages. Links are
 * followed here, a step at a time, so that one into the project arrives in the tree and never in the user's own files.
 */
export class Workspace {
  private readonly entries = new Map<string, PathTarget>();
  private readonly tree = once(async () => {
    const files = new Set(await this.files.list());
    return { files, folders: new Set(['', ...[...files].flatMap(foldersAbove)]) };
  });
  private readonly installed = once(async () => {
    const { stores, ...rest } = await this.surroundings.installation();
    const { files, folders } = await this.tree();
    // As in a copy, a dependency needs its place to be free, in a folder that the tree has.
    const isPlaced = ({ path }: PackageStore): boolean => {
      const inner = this.inProject(path);
      if (inner === null) return true;
      return !files.has(inner) && !folders.has(inner) && folders.has(this.inProject(dirname(path)) ?? '');
    };
    const longestFirst = stores.filter(isPlaced).sort((a, b) => b.path.length - a.path.length);
    return { ...rest, stores: longestFirst, local: await localPackages(this.files) };
  });

  constructor(
    readonly files: Files,
    readonly surroundings: Surroundings,
  ) {}

  /** Where a path from the root, or an absolute one, leads. */
  async locate(given: string): Promise<PathTarget> {
    const { root, env } = this.surroundings;
    if (given.includes('\0')) return { kind: 'nowhere', path: given, reason: 'outside' };
    let [at, steps] = await this.startOf(
      given.replace(/^~(?=\/)/, () => homeOf(env)),
      root,
    );
    for (let links = 0; steps.length > 0; ) {
      at = join(at, steps.shift() as string);
      const link = await this.linkAt(at);
      if (link === null) continue;
      if (++links > MOST_LINKS) return { kind: 'nowhere', path: given, reason: 'link-loop' };
      const [start, first] = await this.startOf(link, dirname(at));
      [at, steps] = [start, [...first, ...steps]];
    }
    return this.targetAt(at);
  }

  /** Where an entry of an installed folder leads. The answer is kept, since links give one folder many names. */
  async locateIn(folder: string, name: string): Promise<PathTarget> {
    const at = `${isAbsolute(folder) ? folder : `${this.surroundings.root}/${folder}`}/${name}`;
    const target =
      this.entries.get(at) ?? (await ((await this.linkAt(at)) === null ? this.targetAt(at) : this.locate(at)));
    this.entries.set(at, target);
    return target;
  }

  /** The folders that hold installed packages, less the shared ones of languages that the project does not use. */
  async packageFolders(): Promise<string[]> {
    const [{ stores }, files] = [await this.installed(), [...(await this.tree()).files]];
    return stores
      .filter(({ extension }) => !extension || files.some((file) => file.endsWith(extension)))
      .flatMap(({ path, packages }) => packages.map((folder) => this.nameOf(join(path, folder))));
  }

  /** Why a path gives nothing, in words for a model. */
  async explain(given: string, { path, reason }: PathTarget & { kind: 'nowhere' }): Promise<string> {
    const name = path === given || reason === 'link-loop' ? given : prompt('tools/reach#leads-to', { given, path });
    const say = (key: string, variables = {}): string => prompt(`tools/reach#${key}`, { path: name, ...variables });
    if (reason !== 'missing' && reason !== 'outside') return say(reason);
    if (reason === 'missing') {
      const isAbove = (folder: string): boolean => isWithin(path, folder);
      if (this.surroundings.withheld.some(isAbove)) return say('withheld');
      if ((await this.files.submodules()).some(isAbove)) return say('submodule');
      if ((await this.packageFolders()).some(isAbove)) return say('not-installed');
      if ((await this.surroundings.ignored()).some(isAbove)) return say('ignored');
    }
    // A runner in a package's folder, or on another machine, prints paths that start elsewhere.
    const tail = path.replace(/^(\.\.\/)+/, '');
    const alike = [...(await this.tree()).files].filter(
      (file) => file.endsWith(`/${tail}`) || (file.includes('/') && tail.endsWith(`/${file}`)),
    );
    const hint = alike.length > 0 ? ` ${prompt('tools/reach#alike', { paths: alike.slice(0, 5).join(', ') })}` : '';
    return say(reason) + hint;
  }

  /** Where to start on a path, and its steps. Other names for the root and for the stores become the usual ones. */
  private async startOf(path: string, folder: string): Promise<[string, string[]]> {
    if (!isAbsolute(path)) return [folder, path.split('/')];
    const { root } = this.surroundings;
    const { roots, stores } = await this.installed();
    const names = [
      ...[root, ...roots].map((from) => ({ from, to: root })),
      ...stores.map(({ source, path: to }) => ({ from: source, to })),
    ].filter(({ from }) => isWithin(path, from));
    const [{ from, to } = { from: '', to: '/' }] = names.sort((a, b) => b.from.length - a.from.length);
    return [to, path.slice(from.length).split('/')];
  }

  /** An installed copy of the project's own code counts as a link to it. */
  private async linkAt(at: string): Promise<string | null> {
    const { root } = this.surroundings;
    const { files, folders } = await this.tree();
    const inner = this.inProject(at);
    if (inner !== null && (files.has(inner) || folders.has(inner))) return this.files.linkAt(inner);
    const store = await this.storeAt(at);
    if (!store) return null;
    const source = store.source + at.slice(store.path.length);
    if (statsOf(source)?.isSymbolicLink()) return readlinkSync(source);
    const { copies, local } = await this.installed();
    const originals = copies.get(at);
    const [, above = '', name = ''] = PACKAGE_NAME.exec(at) ?? [];
    const original = originals?.find((path) => files.has(path)) ?? originals?.[0];
    const own = original ?? (PUBLISHED.test(above) ? undefined : local.get(name));
    return own === undefined ? null : join(root, own);
  }

  /** `at` has no link in it. */
  private async targetAt(at: string): Promise<PathTarget> {
    const { files, folders } = await this.tree();
    const [inner, path] = [this.inProject(at), this.nameOf(at)];
    if (inner !== null && (files.has(inner) || folders.has(inner)))
      return { kind: 'project', path, isFolder: folders.has(inner) };
    if (inner !== null && projectPath(inner) === null) return { kind: 'nowhere', path, reason: 'git' };
    const store = await this.storeAt(at);
    if (!store) return { kind: 'nowhere', path, reason: inner === null ? 'outside' : 'missing' };

    const inStore = at.slice(store.path.length + 1);
    const holds = (outer: string, path: string): boolean => outer === '' || isWithin(path, outer);
    const folder = store.packages.find((each) => holds(each, inStore));
    const isSource =
      folder === undefined
        ? store.packages.some((each) => holds(inStore, each))
        : inStore.slice(folder.length).split('/').every(isSourceName);
    if (!isSource) return { kind: 'nowhere', path, reason: 'not-source' };
    const source = store.source + at.slice(store.path.length);
    const stats = statsOf(source);
    if (!stats) return { kind: 'nowhere', path, reason: 'missing' };
    // A pipe would block for ever.
    if (!stats.isFile() && !stats.isDirectory()) return { kind: 'nowhere', path, reason: 'not-source' };
    return { kind: 'installed', path, source, isFolder: stats.isDirectory(), size: stats.size };
  }

  /** A store above the project, such as /usr, has no say in what the project holds. */
  private async storeAt(at: string): Promise<PackageStore | undefined> {
    const isInProject = this.inProject(at) !== null;
    return (await this.installed()).stores.find(
      ({ path }) => isWithin(at, path) && (!isInProject || this.inProject(path) !== null),
    );
  }

  private inProject(at: string): string | null {
    const { root } = this.surroundings;
    return isWithin(at, root) ? at.slice(root.length).replace(/^\//, '') : null;
  }

  private nameOf(at: string): string {
    return this.inProject(at) ?? at;
  }
}
