import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import pLimit from 'p-limit';
import { once } from '../../core/async.ts';
import { crossesLink, entriesOf, isFolder, isTaken, isWithin, textOf } from '../../core/paths.ts';
import { digest, shellQuote } from '../../core/text.ts';
import type { Project, TreeId } from '../../git/types.ts';
import type { Snapshots } from '../../store/snapshots.ts';
import { capsOf } from '../caps.ts';
import { runCommand } from '../command.ts';
import { cloneAs } from '../folders.ts';
import type { GitView, Launcher, SandboxSettings } from '../types.ts';
import { foreignCommits, heldTrees } from './authorship.ts';
import { COMPILERS } from './compilers.ts';
import { mergeInto } from './merge.ts';
import { type Compiler, PROJECT } from './types.ts';
import { typescript } from './typescript.ts';

/** Of tsc, only the records of what it has checked are kept. */
const CACHED = [...COMPILERS, typescript];
const SEED_TIMEOUT_MS = 60_000;

/** Each save must see the one before it, to keep what that added. */
const oneAtATime = pLimit(1);

export interface BuildCacheOptions {
  snapshots: Snapshots;
  /** The working tree is a coding agent's work. */
  isByAgent: boolean;
  /** Start from nothing. What is saved then replaces a cache that has gone wrong. */
  startsEmpty?: boolean;
}

/** One toolchain's cache in one copy. */
interface CompileCache {
  compiler: Compiler;
  places: string[];
  /** The key to save under, then the one to fall back on. */
  keys(): Promise<[string, string]>;
  /** A private copy of a snapshot. Each entry is named by its encoded path. */
  fetched: string | null;
  /** The newest snapshot when the copy was made, which this cache replaces. */
  origin?: string | undefined;
}

interface CacheSite {
  tree: TreeId;
  files: string[];
  privateDir: string;
  madeAt: number;
}

export interface CopyCaches {
  /** Puts the caches in place, once the copy has its files and folders. Only a copy that will be saved may seed them. */
  restore(launcher: Launcher, options: { maySeed: boolean }): Promise<Launcher>;
  /** Stores them for later copies, unless the tree is a model's. Nothing may be running in the copy. */
  save(): Promise<void>;
}

/**
 * Keeps compile caches between runs. Every copy gets its own copy of them, so what it writes reaches no other unless it
 * is saved. A cache that cannot be read or stored costs only time.
 */
export class BuildCaches {
  private readonly held = once(() => heldTrees(this.project, this.project.view));
  /** Whose code runs besides the user's. What it leaves serves only runs of the same people's code. */
  private readonly others = once(async () => [
    ...(this.options.isByAgent ? ['agent'] : []),
    ...(await foreignCommits(this.project.repository, this.project.view)),
  ]);
  private readonly seedings = new Map<string, Promise<void>>();

  constructor(
    private readonly project: Project & { view: GitView; settings: SandboxSettings; signal: AbortSignal },
    private readonly options: BuildCacheOptions,
  ) {}

  /** Must end before the checkout begins: Cargo takes a file that is older than its cache to be unchanged. */
  async fetch(tree: TreeId, privateDir: string): Promise<CopyCaches> {
    const files = await this.project.trees.files(tree).list();
    const site = { tree, files, privateDir, madeAt: Date.now() };
    const caches = CACHED.flatMap((compiler): CompileCache[] => {
      const places = compiler.places(files);
      const keys = once(() => this.keysOf(compiler, site));
      return places.length > 0 ? [{ compiler, places, keys, fetched: null }] : [];
    });
    for (const cache of caches) await this.copyOut(cache, site).catch(() => undefined);
    return {
      restore: async (launcher, { maySeed }) => {
        for (const cache of maySeed ? caches : []) await this.seed(cache, site, launcher).catch(() => undefined);
        return restore(caches, site, launcher);
      },
      save: async () => {
        for (const cache of caches) await this.save(cache, site).catch(() => undefined);
      },
    };
  }

  /** Whose code, besides the user's, may have written the caches that a copy with these files gets. */
  async writersFor(files: string[]): Promise<string[]> {
    return CACHED.some(({ places }) => places(files).length > 0) ? this.others() : [];
  }

  private async keysOf(
    { name, unwatched, outsideEdits }: Compiler,
    { tree, files }: CacheSite,
  ): Promise<[string, string]> {
    const { repository, trees, settings } = this.project;
    const paths = unwatched ? [...unwatched(files), ...(await trees.files(tree).submodules())] : [];
    const ids = paths.length > 0 ? [...(await trees.idsAt(tree, paths))] : [];
    const edits = (await outsideEdits?.(trees.files(tree), repository.env)) ?? [];
    // A compiler can embed a variable or a file that was let through, which a later run may not be given.
    const own = digest(name, JSON.stringify([ids, settings.env, settings.paths, ...edits]));
    const others = await this.others();
    return [others.length > 0 ? digest(own, others.join()) : own, own];
  }

  private async copyOut(cache: CompileCache, { privateDir }: CacheSite): Promise<void> {
    const { snapshots, startsEmpty } = this.options;
    // Another copy's save would remove the snapshot while it is being read.
    await oneAtATime(async () => {
      cache.origin = snapshots.isEmpty() ? undefined : snapshots.find(await cache.keys());
      if (!cache.origin || startsEmpty) return;
      const fetched = await mkdtemp(join(privateDir, 'fetched-'));
      await cloneAs(fetched, cache.origin);
      if (isTaken(cache.origin)) cache.fetched = fetched;
    });
  }

  /** Only on the user's own code, since a project can choose which program a toolchain's name starts. */
  private async seed(cache: CompileCache, site: CacheSite, launcher: Launcher): Promise<void> {
    const { repository, settings, signal } = this.project;
    const { compiler, places, fetched, keys } = cache;
    if (!compiler.seed || fetched || this.options.startsEmpty) return;
    if ((await this.others()).length > 0 || !(await this.isHeld(site.tree))) return;
    const { privateDir, files } = site;
    const place = places[0] as string;
    const run = async (script: string, readable: string): Promise<string[]> => {
      // The runner cuts long output.
      const written = await mkdtemp(join(privateDir, 'printed-'));
      const argv = ['/bin/sh', '-c', `exec >${shellQuote(join(written, 'lines'))}\n${script}`];
      const launch = await launcher.wrap(argv, { readable: [readable], writable: [written] });
      await runCommand(launch, { privateDir, timeoutMs: SEED_TIMEOUT_MS, caps: capsOf(settings), signal });
      // The user's cache may have been mounted at this very place, which leaves an empty folder in the way.
      if (!crossesLink(privateDir, place)) await rm(join(privateDir, place), { recursive: true, force: true });
      return textOf(join(written, 'lines')).split('\n');
    };
    const [key] = await keys();
    const make = async (): Promise<void> => {
      const gathered = await mkdtemp(join(privateDir, 'gathered-'));
      const folder = join(gathered, encodeURIComponent(place));
      await compiler.seed?.({ env: repository.env, files, folder, run });
      if (isTaken(folder)) await oneAtATime(() => this.options.snapshots.save(key, gathered));
    };
    const seeding = this.seedings.get(key) ?? make();
    this.seedings.set(key, seeding);
    await seeding;
    await this.copyOut(cache, site);
  }

  private async save({ compiler, places, keys, origin }: CompileCache, site: CacheSite): Promise<void> {
    const { snapshots } = this.options;
    const { privateDir } = site;
    const parts = places
      .filter((place) => isFolder(join(privateDir, place)))
      .flatMap((place) => (compiler.partsOf?.(join(privateDir, place)) ?? ['.']).map((part) => join(place, part)))
      .filter((path) => !crossesLink(privateDir, path) && isTaken(join(privateDir, path)));
    if (parts.length === 0 || !(await this.isHeld(site.tree))) return;
    const gathered = await mkdtemp(join(privateDir, 'gathered-'));
    for (const path of parts) await rename(join(privateDir, path), join(gathered, encodeURIComponent(path)));
    const [key] = await keys();
    await oneAtATime(async () => {
      const newest = snapshots.find([key]);
      if (newest && newest !== origin) await mergeInto(gathered, newest, site.madeAt);
      await snapshots.save(key, gathered);
    });
  }

  private async isHeld(tree: TreeId): Promise<boolean> {
    const { trees, view } = this.project;
    for (const held of await this.held()) {
      // The build runs on a tree without the withheld files.
      if (held === tree || (await trees.changedPaths(held, tree)).every((path) => view.withheld.includes(path)))
        return true;
    }
    return false;
  }
}

async function restore(
  caches: CompileCache[],
  { files, privateDir }: CacheSite,
  launcher: Launcher,
): Promise<Launcher> {
  const placed = [...launcher.placed];
  for (const { compiler, places, fetched } of caches) {
    if (!fetched) continue;
    const stored = entriesOf(fetched).map(({ name }) => decodeURIComponent(name));
    for (const place of places.includes(PROJECT) ? stored : places) {
      const parts = stored.filter((part) => isWithin(part, place));
      if (parts.length === 0 || crossesLink(privateDir, place) || isTaken(join(privateDir, place))) continue;
      // A script could take a folder such as `dist` for a finished build.
      if (isWithin(place, PROJECT) && !isFolder(join(privateDir, dirname(place)))) continue;
      for (const part of parts) {
        await mkdir(dirname(join(privateDir, part)), { recursive: true });
        await rename(join(fetched, encodeURIComponent(part)), join(privateDir, part));
      }
      compiler.prepare?.(join(privateDir, place), join(privateDir, PROJECT), files);
      if (isWithin(place, PROJECT)) placed.push(relative(PROJECT, place));
    }
  }
  return {
    ...launcher,
    placed,
    async wrap(argv, access) {
      const launch = await launcher.wrap(argv, access);
      const variables = caches.map(({ compiler }) => compiler.variables?.(launch.env.HOME ?? ''));
      return { ...launch, env: Object.assign({}, ...variables, launch.env) };
    },
  };
}
