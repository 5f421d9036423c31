// Writing and deleting a large tree costs far more than most commands that run in it. So the folders that nothing has
// touched pass from one copy to the next, and git writes the rest. A touch is known by the inode's change time, which
// the kernel sets at every write, chmod, link or rename, and which no command can set back.
import { lstatSync, mkdirSync, renameSync, type Stats } from 'node:fs';
import { stat, statfs, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { orElse } from '../core/errors.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { removeLargeFolder } from './folders.ts';
import { TICK_MS } from './output.ts';
import type { CopyPaths } from './types.ts';

/** There, a write through a memory map leaves the file's times as they were. */
const TMPFS = 0x01021994;

/** What is left of a copy that has been disposed of. */
export interface Spare {
  folder: string;
  tree: TreeId;
  /** Where `tree` was checked out. */
  checkedOutAt: string;
  /** No file is older than this. */
  oldestMs: number;
}

/** A checkout as it was before any command ran. */
interface Baseline {
  files: string[];
  /** Git writes these apart from the tree, and would not remove what an earlier commit of theirs had. */
  submodules: string[];
  /** Each folder below the root, by its path. Null if it is not there, as in a sparse checkout. */
  folders: Map<string, Stats | null>;
  /** By the file system's own clock. What changed at or after this time counts as touched. */
  timeMs: number;
}

/** Holds the untouched files of finished copies, for later ones. There are never more spares than there were copies. */
export class SpareFiles {
  private readonly spares: Spare[] = [];

  constructor(
    private readonly trees: Trees,
    private readonly folder: string,
  ) {}

  /** Whether copies of this tree may have files that were written before the copy was opened. */
  async suits(tree: TreeId, { setsTimes = false } = {}): Promise<boolean> {
    const files = await this.trees.files(tree).list();
    // Cargo takes a file that is older than its cache to be unchanged, and that cache may come from other code.
    // sreview's own cache is safe, since it sets the times of the crates' files.
    const goesByTime = !setsTimes && files.some((file) => /(^|\/)Cargo\.toml$/.test(file));
    return files.some((file) => file.includes('/')) && !goesByTime && (await statfs(this.folder)).type !== TMPFS;
  }

  /** Moves a spare to `folder`, where `tree` is about to be checked out. Null if there is none that fits. */
  async take(tree: TreeId, folder: string): Promise<Spare | null> {
    const spare = this.spares.pop();
    if (!spare) return null;
    // Git would not rewrite a file for a change in its line endings or its filter alone.
    if ((await this.trees.changedPaths(spare.tree, tree)).some((path) => basename(path) === '.gitattributes')) {
      await removeLargeFolder(spare.folder);
      return null;
    }
    renameSync(spare.folder, folder);
    return spare;
  }

  /**
   * Call this just after the checkout. The function that it gives takes the untouched folders out of the copy, in which
   * nothing may be running by then.
   */
  async watch({ folder, privateDir }: CopyPaths, tree: TreeId, oldestMs: number): Promise<() => Promise<void>> {
    const listing = this.trees.files(tree);
    const [files, submodules] = await Promise.all([listing.list(), listing.submodules(), delay(TICK_MS)]);
    const clock = join(privateDir, 'checked-out');
    await writeFile(clock, '');
    const folders = new Map([...withParents(files.map(dirname))].map((path) => [path, statsOf(folder, path)]));
    const baseline = { files, submodules, folders, timeMs: (await stat(clock)).ctimeMs };
    return async () => {
      const kept = join(this.folder, `files-of-${basename(privateDir)}`);
      try {
        mkdirSync(kept);
        for (const path of untouchedFolders(folder, baseline)) {
          mkdirSync(dirname(join(kept, path)), { recursive: true });
          renameSync(join(folder, path), join(kept, path));
        }
        this.spares.push({ folder: kept, tree, checkedOutAt: folder, oldestMs });
      } catch {
        // A command may have taken away the right to move a folder. The next copy is then written afresh.
        await removeLargeFolder(kept);
      }
    };
  }
}

/** Null too for a name that is not UTF-8, which cannot be told from others here. */
function statsOf(root: string, path: string): Stats | null {
  return path.includes('\ufffd') ? null : orElse(() => lstatSync(`${root}/${path}`), null);
}

/** These folders and all above them, without the root. */
function withParents(folders: string[]): Set<string> {
  const all = new Set<string>();
  for (const folder of folders)
    for (let path = folder; path !== '.' && !all.has(path); path = dirname(path)) all.add(path);
  return all;
}

/** The outermost folders in which nothing, at any depth, has been added, removed or changed. */
function untouchedFolders(root: string, { files, submodules, folders, timeMs }: Baseline): string[] {
  const isOld = (stats: Stats | null): stats is Stats => stats !== null && stats.ctimeMs < timeMs;
  // A folder's own time tells of entries that came or went. Its inode tells that none above it was swapped for another.
  const changed = [...folders].filter(([path, before]) => {
    const now = statsOf(root, path);
    return !isOld(now) || now.ino !== before?.ino || now.ctimeMs !== before.ctimeMs;
  });
  const edited = files.filter((path) => !isOld(statsOf(root, path)));
  const touched = withParents([...changed.map(([path]) => path), ...[...edited, ...submodules].map(dirname)]);
  return [...folders.keys()].filter(
    (path) => !touched.has(path) && (dirname(path) === '.' || touched.has(dirname(path))),
  );
}
