import { writeFileSync } from 'node:fs';
import { mkdir, mkdtemp, rename } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { crossesLink, entriesOf, isFolder, isTaken, isWithin, jsonOf } from '../../core/paths.ts';
import type { CopyPaths, Launcher } from '../types.ts';
import { type CrateSources, type CrateTimes, dateCrates } from './crate-times.ts';
import { type CacheScene, type Compiler, PROJECT } from './types.ts';

/** In a snapshot, the record of the times that the sources had. Without it, all the project's crates are rebuilt. */
export const TIMES = 'times.json';

/** One toolchain's cache in one copy. */
export interface CompileCache {
  compiler: Compiler;
  places: string[];
  /** A private copy of a snapshot. Each entry is named by its encoded path. */
  fetched: string | null;
  /** Takes a folder that is laid out as a snapshot. Absent where the copy's work may serve no other. */
  store?: ((gather: () => Promise<string>) => Promise<void>) | undefined;
  /** For a toolchain that goes by time. */
  sources?: Pick<CrateSources, 'ids' | 'withheld'>;
}

export interface CacheSite extends CopyPaths {
  /** Where commands see the copy. */
  seenAt: string;
}

/** Moves caches into one copy, and out of it again. */
export class CopyCaches {
  private readonly madeAt = Date.now();
  private times: CrateTimes | undefined;
  private wasTouched = (): boolean => true;

  constructor(
    private readonly caches: CompileCache[],
    private readonly site: CacheSite,
  ) {}

  get setsTimes(): boolean {
    return this.caches.some(({ sources }) => sources);
  }

  /** Call this just after the checkout. Gives the oldest time that it has set, if any. */
  setTimes(): number | undefined {
    const { sources, fetched } = this.caches.find((cache) => cache.sources) ?? {};
    if (!sources) return undefined;
    const record = fetched && jsonOf(join(fetched, TIMES));
    this.times = dateCrates({ ...sources, root: this.site.folder, seenAt: this.site.seenAt, record });
    return this.times.oldestMs;
  }

  /** Puts the caches in place, once the copy has its files and folders. */
  async restore(launcher: Launcher): Promise<Launcher> {
    const placed = [...launcher.placed];
    for (const cache of this.caches) placed.push(...(await this.moveIn(cache)));
    const timed = this.caches.find(({ sources }) => sources);
    if (this.times && timed?.store)
      this.wasTouched = this.times.watch([...placed, ...timed.places.map((place) => relative(PROJECT, place))]);
    return {
      ...launcher,
      placed,
      wrap: async (argv, access) => {
        const launch = await launcher.wrap(argv, access);
        const variables = this.caches.map(({ compiler }) => compiler.variables?.(launch.env.HOME ?? ''));
        return { ...launch, env: Object.assign({}, ...variables, launch.env) };
      },
    };
  }

  /** Removes what was compiled from the project's own crates. No command may have run yet. */
  outdate(): void {
    const { privateDir } = this.site;
    const scene = { ...this.scene(), outdated: this.times?.crates ?? [] };
    for (const { compiler, places } of this.caches.filter(({ sources }) => sources))
      for (const place of places)
        if (!crossesLink(privateDir, place)) compiler.prepare?.(join(privateDir, place), scene);
  }

  /** Stores them for later copies. Nothing may be running in the copy. */
  async save({ wasStopped }: { wasStopped: boolean }): Promise<void> {
    // A compiler that was stopped may have left half a file.
    for (const cache of this.caches)
      if (!wasStopped || cache.compiler.survivesStop) await this.moveOut(cache).catch(() => undefined);
  }

  /** Gives the paths that it has added to the project. */
  private async moveIn({ compiler, places, fetched }: CompileCache): Promise<string[]> {
    if (!fetched) return [];
    const { privateDir } = this.site;
    const placed: string[] = [];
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
      compiler.prepare?.(join(privateDir, place), this.scene());
      if (isWithin(place, PROJECT)) placed.push(relative(PROJECT, place));
    }
    return placed;
  }

  private async moveOut({ compiler, places, sources, store }: CompileCache): Promise<void> {
    if (!store) return;
    const { privateDir } = this.site;
    const parts = places
      .filter((place) => isFolder(join(privateDir, place)))
      .flatMap((place) => (compiler.partsOf?.(join(privateDir, place)) ?? ['.']).map((part) => join(place, part)))
      .filter((path) => !crossesLink(privateDir, path) && isTaken(join(privateDir, path)));
    if (parts.length === 0) return;
    await store(async () => {
      const gathered = await mkdtemp(join(privateDir, 'gathered-'));
      // Once a command has written among the sources, the record does not tell what was compiled.
      if (sources && this.times && !this.wasTouched()) writeFileSync(join(gathered, TIMES), this.times.record);
      for (const path of parts) {
        compiler.finish?.(join(privateDir, path), this.scene());
        await rename(join(privateDir, path), join(gathered, encodeURIComponent(path)));
      }
      return gathered;
    });
  }

  private scene(): CacheScene {
    const { folder, seenAt, installation } = this.site;
    const locate = (path: string): string => {
      const installed = installation.dependencies.find((dependency) => isWithin(path, dependency.path));
      if (installed) return join(installed.source, relative(installed.path, path));
      return resolve(isWithin(path, '..') ? seenAt : folder, path);
    };
    return { root: folder, madeAt: this.madeAt, outdated: this.times?.outdated ?? [], locate };
  }
}
