import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { once, remembered } from '../../core/async.ts';
import { isTaken } from '../../core/paths.ts';
import { digest } from '../../core/text.ts';
import type { Project, TreeId } from '../../git/types.ts';
import type { Snapshots } from '../../store/snapshots.ts';
import { cloneAs } from '../folders.ts';
import type { Copy, GitView, SandboxSettings } from '../types.ts';
import { foreignCommits, heldTrees, treeBeforeOthers } from './authorship.ts';
import { COMPILERS } from './compilers.ts';
import { type CacheSite, type CompileCache, CopyCaches, TIMES } from './copy-caches.ts';
import { mergeInto } from './merge.ts';
import { makeSeed } from './seeds.ts';
import type { Compiler } from './types.ts';
import { typescript } from './typescript.ts';

/** Of tsc, only the records of what it has checked are kept. */
const CACHED = [...COMPILERS, typescript];
/** Where no check saves a cache, it falls behind the dependencies and the toolchain. */
const RESEED_AFTER_MS = 24 * 60 * 60 * 1000;

/** Each save must see the one before it, to keep what that added. */
const oneAtATime = pLimit(1);

export interface BuildCacheOptions {
  snapshots: Snapshots;
  /** The working tree is a coding agent's work. */
  isByAgent: boolean;
  /** Start from nothing. What is saved then replaces a cache that has gone wrong. */
  startsEmpty?: boolean;
}

/** What a copy is for. */
export interface CacheUse {
  forCheck: boolean;
  /** What its commands compile may serve later copies, unless the tree is a model's. */
  saves: boolean;
  /** Opens a copy without caches, to seed in. Absent where there must be no seeding. */
  openCopy: ((tree: TreeId) => Promise<Copy>) | undefined;
}

/** The snapshot that a cache replaces, which was the newest at the time `since`. */
interface CacheOrigin {
  path: string | undefined;
  since: number;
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
  private readonly ownTree = once(async () =>
    (await this.others()).length > 0 ? treeBeforeOthers(this.project, this.project.view) : (await this.held())[0],
  );
  private readonly seedings = new Map<string, Promise<void>>();

  constructor(
    private readonly project: Project & { view: GitView; settings: SandboxSettings },
    private readonly options: BuildCacheOptions,
  ) {}

  async fetch(tree: TreeId, site: CacheSite, use: CacheUse): Promise<CopyCaches> {
    const files = await this.project.trees.files(tree).list();
    const caches: CompileCache[] = [];
    for (const compiler of CACHED) {
      const places = compiler.places(files);
      if (places.length > 0) caches.push({ compiler, places, ...(await this.fetchOne(compiler, tree, site, use)) });
    }
    return new CopyCaches(caches, site);
  }

  /** Whose code, besides the user's, may have written the caches that a copy with these files gets. */
  async writersFor(files: string[]): Promise<string[]> {
    return CACHED.some(({ places }) => places(files).length > 0) ? this.others() : [];
  }

  private async fetchOne(
    compiler: Compiler,
    tree: TreeId,
    { privateDir }: CacheSite,
    use: CacheUse,
  ): Promise<Omit<CompileCache, 'compiler' | 'places'>> {
    const keys = once(() => this.keysOf(compiler, tree));
    await this.seed(compiler, keys, use).catch(() => undefined);
    const origin: CacheOrigin = { path: undefined, since: Date.now() };
    const fetched = await this.copyOut(keys, origin, privateDir).catch(() => null);
    const store: CompileCache['store'] = async (gather) => {
      if (await this.isHeld(tree)) await this.store((await keys())[0], await gather(), origin);
    };
    const cache = { fetched, store: use.saves ? store : undefined };
    if (!compiler.goesByTime) return cache;
    const { trees, view } = this.project;
    const ids = await trees.idsAt(tree, await trees.files(tree).list());
    return { ...cache, sources: { ids, withheld: view.withheld } };
  }

  /** The key to save under, then that of the user's own cache, to fall back on. */
  private async keysOf({ name, unwatched, outsideEdits }: Compiler, tree: TreeId): Promise<[string, string]> {
    const { repository, trees, settings } = this.project;
    const files = trees.files(tree);
    const paths = unwatched ? [...(await unwatched(files)), ...(await files.submodules())] : [];
    const ids = paths.length > 0 ? [...(await trees.idsAt(tree, paths))] : [];
    const edits = (await outsideEdits?.(files, repository.env)) ?? [];
    // A compiler can embed a variable or a file that was let through, which a later run may not be given.
    const own = digest(name, JSON.stringify([ids, settings.env, settings.paths, ...edits]));
    const others = await this.others();
    return [others.length > 0 ? digest(own, others.join()) : own, own];
  }

  /** Notes in `origin` which snapshot it has found. */
  private copyOut(keys: () => Promise<string[]>, origin: CacheOrigin, privateDir: string): Promise<string | null> {
    const { snapshots, startsEmpty } = this.options;
    // Another copy's save would remove the snapshot while it is being read.
    return oneAtATime(async () => {
      origin.path = snapshots.isEmpty() ? undefined : snapshots.find(await keys());
      if (!origin.path || startsEmpty) return null;
      const fetched = await mkdtemp(join(privateDir, 'fetched-'));
      await cloneAs(fetched, origin.path);
      return isTaken(origin.path) ? fetched : null;
    });
  }

  /** Whoever asks, a seed is made from the user's own code, and so serves the user too. */
  private async seed(compiler: Compiler, keys: () => Promise<string[]>, use: CacheUse): Promise<void> {
    const { snapshots, startsEmpty } = this.options;
    const { forCheck, openCopy } = use;
    const savedAfter = forCheck ? 0 : Date.now() - RESEED_AFTER_MS;
    if (!compiler.seed || !openCopy || startsEmpty || snapshots.find(await keys(), savedAfter)) return;
    const tree = await this.ownTree();
    if (!tree) return;
    const [, key] = await this.keysOf(compiler, tree);
    if (!(await keys()).includes(key)) return;
    await remembered(this.seedings, `${key} ${forCheck}`, async () => {
      const origin = { path: snapshots.find([key]), since: Date.now() };
      const save = (gathered: string): Promise<void> => this.store(key, gathered, origin);
      await makeSeed(compiler, this.project, { tree, compiles: !forCheck, origin: origin.path, openCopy, save });
    });
  }

  private store(key: string, gathered: string, origin: CacheOrigin): Promise<void> {
    const { snapshots } = this.options;
    return oneAtATime(async () => {
      const newest = snapshots.find([key]);
      if (newest && newest !== origin.path) {
        await mergeInto(gathered, newest, origin.since);
        // One copy's crate may not fit another's build of the crate that it uses.
        await rm(join(gathered, TIMES), { force: true });
      }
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
