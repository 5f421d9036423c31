import { mkdir, mkdtemp, rename } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { once } from '../../core/async.ts';
import { crossesLink, entriesOf, isFolder, isTaken, isWithin } from '../../core/paths.ts';
import { digest } from '../../core/text.ts';
import type { Project, TreeId } from '../../git/types.ts';
import type { Snapshots } from '../../store/snapshots.ts';
import { cloneAs } from '../folders.ts';
import type { GitView, Launcher, SandboxSettings } from '../types.ts';
import { foreignCommits, heldTrees } from './authorship.ts';
import { COMPILERS, type Compiler } from './compilers.ts';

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
}

export interface CopyCaches {
  /** Puts the caches in place, once the copy has its files and folders. */
  restore(launcher: Launcher): Promise<Launcher>;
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

  constructor(
    private readonly project: Project & { view: GitView; settings: SandboxSettings },
    private readonly options: BuildCacheOptions,
  ) {}

  /** Must end before the checkout begins: Cargo takes a file that is older than its cache to be unchanged. */
  async fetch(tree: TreeId, privateDir: string): Promise<CopyCaches> {
    const files = await this.project.trees.files(tree).list();
    const caches: CompileCache[] = [];
    for (const compiler of COMPILERS) {
      const places = compiler.places(files);
      if (places.length === 0) continue;
      const keys = once(() => this.keysOf(compiler, tree, files));
      caches.push({ compiler, places, keys, fetched: await this.copyOut(keys, privateDir).catch(() => null) });
    }
    return {
      restore: (launcher) => restore(caches, files, privateDir, launcher),
      save: () => this.save(caches, tree, privateDir).catch(() => undefined),
    };
  }

  private async keysOf({ name, unwatched }: Compiler, tree: TreeId, files: string[]): Promise<[string, string]> {
    const { trees, settings } = this.project;
    const paths = unwatched ? [...unwatched(files), ...(await trees.files(tree).submodules())] : [];
    const ids = paths.length > 0 ? [...(await trees.idsAt(tree, paths))] : [];
    // A compiler can embed a variable or a file that was let through, which a later run may not be given.
    const own = digest(name, JSON.stringify([ids, settings.env, settings.paths]));
    const others = await this.others();
    return [others.length > 0 ? digest(own, others.join()) : own, own];
  }

  private async copyOut(keys: CompileCache['keys'], privateDir: string): Promise<string | null> {
    const { snapshots, startsEmpty } = this.options;
    const snapshot = startsEmpty || snapshots.isEmpty() ? undefined : snapshots.find(await keys());
    if (!snapshot) return null;
    const fetched = await mkdtemp(join(privateDir, 'fetched-'));
    await cloneAs(fetched, snapshot);
    return isTaken(snapshot) ? fetched : null;
  }

  private async save(caches: CompileCache[], tree: TreeId, privateDir: string): Promise<void> {
    for (const { compiler, places, keys } of caches) {
      const parts = places
        .filter((place) => isFolder(join(privateDir, place)))
        .flatMap((place) => (compiler.partsOf?.(join(privateDir, place)) ?? ['.']).map((part) => join(place, part)))
        .filter((path) => !crossesLink(privateDir, path) && isTaken(join(privateDir, path)));
      if (parts.length === 0 || !(await this.isHeld(tree))) continue;
      const gathered = await mkdtemp(join(privateDir, 'gathered-'));
      for (const path of parts) await rename(join(privateDir, path), join(gathered, encodeURIComponent(path)));
      await this.options.snapshots.save((await keys())[0], gathered);
    }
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
  files: string[],
  privateDir: string,
  launcher: Launcher,
): Promise<Launcher> {
  const placed = [...launcher.placed];
  for (const { compiler, places, fetched } of caches) {
    if (!fetched) continue;
    const names = entriesOf(fetched).map(({ name }) => name);
    for (const place of places) {
      const folder = join(privateDir, place);
      const parts = names.filter((name) => isWithin(decodeURIComponent(name), place));
      if (parts.length === 0 || crossesLink(privateDir, place) || isTaken(folder)) continue;
      for (const name of parts) {
        const path = join(privateDir, decodeURIComponent(name));
        await mkdir(dirname(path), { recursive: true });
        await rename(join(fetched, name), path);
      }
      compiler.prepare?.(folder, join(privateDir, 'project'), files);
      if (isWithin(place, 'project')) placed.push(relative('project', place));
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
