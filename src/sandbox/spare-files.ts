// Writing and deleting a large tree costs far more than most commands that run in it. So the folders that nothing has
// touched pass from one copy to the next, and git writes the rest. A touch is known by the inode's change time, which
// the kernel sets at every write, chmod, link or rename, and which no command can set back.
import { lstatSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { stat, statfs, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type Raw, toRaw } from '../git/git.ts';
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
  /** The identity of each folder, by its path. The root's is ''. */
  folders: Map<Raw, string>;
  /** By the file system's own clock. A file that changed at or after this time counts as touched. */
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
  async suits(tree: TreeId): Promise<boolean> {
    const files = await this.trees.files(tree).list();
    // Cargo takes a file that is older than its cache to be unchanged, and that cache may come from other code.
    const goesByTime = files.some((file) => /(^|\/)Cargo\.toml$/.test(file));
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
    const submodules = new Set((await this.trees.files(tree).submodules()).map(toRaw));
    await delay(TICK_MS);
    const clock = join(privateDir, 'checked-out');
    await writeFile(clock, '');
    const baseline = { folders: identifyFolders(toRaw(folder), submodules), timeMs: (await stat(clock)).ctimeMs };
    return async () => {
      const kept = join(this.folder, `files-of-${basename(privateDir)}`);
      mkdirSync(kept);
      try {
        moveFolders(untouchedFolders(toRaw(folder), baseline), toRaw(folder), toRaw(kept));
        this.spares.push({ folder: kept, tree, checkedOutAt: folder, oldestMs });
      } catch {
        // A command has taken away the right to read or move a folder. The next copy is written afresh.
        await removeLargeFolder(kept);
      }
    };
  }
}

/** A file's name need not be UTF-8. */
const bytesOf = (root: Raw, path: Raw): Buffer => Buffer.from(root + path, 'latin1');

function identityOf(root: Raw, path: Raw): string {
  const { ino, ctimeNs } = lstatSync(bytesOf(root, path), { bigint: true });
  return `${ino} ${ctimeNs}`;
}

function identifyFolders(root: Raw, leftOut: Set<Raw>): Baseline['folders'] {
  const folders = new Map<Raw, string>();
  const visit = (path: Raw): void => {
    folders.set(path, identityOf(root, path));
    for (const entry of readdirSync(bytesOf(root, path), { encoding: 'latin1', withFileTypes: true })) {
      const child = `${path}/${entry.name}`;
      if (entry.isDirectory() && !leftOut.has(child.slice(1))) visit(child);
    }
  };
  visit('');
  return folders;
}

/** The outermost folders below the root in which nothing, at any depth, has been added, removed or changed. */
function untouchedFolders(root: Raw, { folders, timeMs }: Baseline): Raw[] {
  const visit = (path: Raw): Raw[] => {
    const { ctimeMs } = lstatSync(bytesOf(root, path));
    let isUntouched = path !== '' && ctimeMs < timeMs && identityOf(root, path) === folders.get(path);
    const inner: Raw[] = [];
    for (const name of readdirSync(bytesOf(root, path), 'latin1')) {
      const child = `${path}/${name}`;
      const stats = lstatSync(bytesOf(root, child));
      const found = stats.isDirectory() && folders.has(child) ? visit(child) : [];
      isUntouched &&= stats.isDirectory() ? found[0] === child : stats.ctimeMs < timeMs;
      inner.push(...found);
    }
    return isUntouched ? [path] : inner;
  };
  return lstatSync(bytesOf(root, '')).isDirectory() ? visit('') : [];
}

function moveFolders(paths: Raw[], from: Raw, to: Raw): void {
  for (const path of paths) {
    mkdirSync(bytesOf(to, dirname(path)), { recursive: true });
    renameSync(bytesOf(from, path), bytesOf(to, path));
  }
}
