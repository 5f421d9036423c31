import { posix } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isWithin } from '../core/paths.ts';
import { grep, MOST_PATHS, SEARCH_LIMITS } from './grep.ts';
import { foldersAbove, type ObjectStore, SUBMODULE_MODE, type TreeEntry } from './object-store.ts';
import type { Files, SearchHit, TreeId } from './types.ts';

const LINK_MODE = '120000';

export class TreeFiles implements Files {
  private listing: Promise<Map<string, TreeEntry>> | undefined;
  private sortedPaths: string[] | undefined;
  private readonly submodulePaths: string[] = [];
  private batch: { ids: string[]; blobs: Promise<(Buffer | null)[]> } | undefined;

  constructor(
    private readonly store: ObjectStore,
    private readonly tree: TreeId,
  ) {}

  async entry(path: string): Promise<TreeEntry | null> {
    return (await this.entries()).get(normalise(path)) ?? null;
  }

  async read(path: string): Promise<Buffer | null> {
    const entry = await this.entry(path);
    if (entry === null) return null;
    // Reads that are asked for together share one process.
    this.batch ??= this.startBatch();
    const index = this.batch.ids.push(entry.id) - 1;
    return (await this.batch.blobs)[index] ?? this.unfetched(normalise(path));
  }

  /** A file outside the user's sparse checkout counts as absent. One at the root may be a rule file, and never does. */
  private async unfetched(path: string): Promise<null> {
    const status = await this.store.repository.query(['--literal-pathspecs', 'ls-files', '-t', '--', path]);
    if (path.includes('/') && status.startsWith('S ')) return null;
    throw new UsageError(
      'git-unusable',
      `This clone lacks the content of ${path}, and sreview never fetches.`,
      `Fetch it with \`git cat-file -s ${(await this.entry(path))?.id}\`, or clone without --filter.`,
    );
  }

  async linkAt(path: string): Promise<string | null> {
    return (await this.entry(path))?.mode === LINK_MODE ? String(await this.read(path)) : null;
  }

  async list(path = ''): Promise<string[]> {
    const wanted = normalise(path);
    const entries = await this.entries();
    this.sortedPaths ??= [...entries.keys()].sort();
    return this.sortedPaths.filter((each) => wanted === '' || each === wanted || each.startsWith(`${wanted}/`));
  }

  async submodules(): Promise<string[]> {
    await this.entries();
    return this.submodulePaths;
  }

  async search(pattern: string, where: string | string[] = ''): Promise<SearchHit[]> {
    const paths = new Set(typeof where === 'string' ? await this.list(where) : where);
    if (paths.size === 0) return [];
    const hits = await grep(this.store.git, pattern, ['-I'], this.operandsFor([...paths]));
    return hits.map((hit) => ({ ...hit, path: this.pathIn(hit.path) })).filter(({ path }) => paths.has(path));
  }

  async unsearchable(paths: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const args = ['grep', '-z', '-l', '-I', '-e', '', ...this.operandsFor(paths)];
    const { stdout } = await this.store.git.with(SEARCH_LIMITS).attempt(args);
    const texts = new Set(
      String(stdout)
        .split('\0')
        .map((name) => this.pathIn(name)),
    );
    const entries = await this.entries();
    return paths.filter((path) => !texts.has(path) && entries.get(path)?.id !== this.store.emptyBlob);
  }

  /** The tree, and these files by name or else by the folder that holds them all. */
  private operandsFor(paths: string[]): string[] {
    // A name that is not UTF-8 cannot be an argument.
    const canBeNamed = paths.length <= MOST_PATHS && !paths.some((path) => /[\p{Surrogate}\ufffd]/u.test(path));
    if (canBeNamed) return [this.tree, '--', ...paths];
    const above = foldersAbove(paths[0] ?? '').findLast((folder) => paths.every((path) => isWithin(path, folder)));
    return [this.tree, '--', above ?? '.'];
  }

  /** Git puts the tree's id before each path. */
  private pathIn(name: string): string {
    return name.slice(this.tree.length + 1);
  }

  private startBatch(): NonNullable<TreeFiles['batch']> {
    const ids: string[] = [];
    const blobs = new Promise((resolve) => setImmediate(resolve)).then(() => {
      this.batch = undefined;
      return this.store.findBlobs(ids);
    });
    return { ids, blobs };
  }

  private entries(): Promise<Map<string, TreeEntry>> {
    this.listing ??= this.store.entries(this.tree).then((entries) => {
      for (const [path, { mode }] of entries) if (mode === SUBMODULE_MODE) this.submodulePaths.push(path);
      for (const path of this.submodulePaths) entries.delete(path);
      return entries;
    });
    return this.listing;
  }
}

/** A path in git's form, with no trailing slash. The root is ''. */
export function normalise(path: string): string {
  return posix.normalize(path).replace(/\/$/, '').replace(/^\.$/, '');
}
