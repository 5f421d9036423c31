import { mkdir, readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { once } from '../core/async.ts';
import { fromByteString } from '../core/encoding.ts';
import { filterSettings, filtersOf } from './filters.ts';
import { asRecords, type Git, type Raw } from './git.ts';
import { fillPointers } from './lfs.ts';
import { isRegularFile, type ObjectStore, writeTree } from './object-store.ts';
import { copyIndex, stageEverything } from './snapshot.ts';
import type { CheckoutOptions, TreeId } from './types.ts';

/** Overrides settings that describe the user's working tree, since a copy is on another disk. */
const COPY_SETTINGS = {
  'sparse.expectFilesOutsideOfPatterns': 'false',
  'core.fileMode': 'true',
  'core.symlinks': 'true',
  'core.trustctime': 'true',
  'core.checkStat': 'default',
  // One worker for each core.
  'checkout.workers': '0',
};

/** What is known of a folder that was checked out. */
interface Checkout {
  tree: TreeId;
  /** Kept so that a capture rereads only the files that were touched. */
  index: string;
  decrypted: boolean;
  isSparse: boolean;
  /** The files that went through a filter, and so may differ from their blobs. */
  filtered: Raw[];
}

/** Writes trees into folders and reads them back, through the user's filters and line endings. Never fetches. */
export class Checkouts {
  private readonly known = new Map<string, Checkout>();
  private readonly filters = once(() => filtersOf(this.store.worktreeGit));
  private readonly sparseSetting = once(() =>
    this.store.worktreeGit.probe(['config', '--bool', 'core.sparseCheckout']),
  );

  constructor(private readonly store: ObjectStore) {}

  async checkout(
    tree: TreeId,
    folder: string,
    { decrypted = false, committed, after }: CheckoutOptions,
  ): Promise<string[]> {
    await mkdir(folder, { recursive: true });
    const [filters, sparse] = await Promise.all([this.filters(), committed && this.sparseSetting()]);
    const index = after ? this.takeIndexOf(after) : this.store.newPath();
    const checkout = { tree, index, decrypted, isSparse: sparse === 'true' };
    const git = await this.gitIn(folder, checkout);
    await git.bytes(['read-tree', '--reset', '-u', '--no-recurse-submodules', tree]);
    if (committed && checkout.isSparse) {
      const edited = (await this.store.differences(committed, tree)).filter((edit) => edit.after);
      const paths = asRecords(edited.map(({ path }) => path));
      await git.bytes(['update-index', '--no-skip-worktree', '-z', '--stdin'], paths);
      await git.bytes(['checkout-index', '--force', '--index', '-z', '--stdin'], paths);
    }
    const filtered = filters.length > 0 ? await git.records(['ls-files', '-z', '--', ':(exclude,attr:!filter)']) : [];
    this.known.set(resolve(folder), { ...checkout, filtered });
    return fillPointers(this.store.repository, folder, filtered.map(fromByteString));
  }

  async writeIndex(folder: string, staged: TreeId, file: string): Promise<void> {
    const { tree, index, filtered } = this.known.get(resolve(folder)) as Checkout;
    const git = this.store.git.with({ env: { GIT_INDEX_FILE: file } });
    const edits = await this.store.differences(tree, staged);
    await copyIndex(index, file);
    await this.store.editIndex(git, edits);
    // Without the user's filters, git would take these for modified.
    const unstaged = new Set(edits.map(({ path }) => path));
    const untouched = filtered.filter((path) => !unstaged.has(path));
    if (untouched.length === 0) return;
    const inFolder = git.with({ cwd: folder, env: { GIT_WORK_TREE: resolve(folder) } });
    await inFolder.bytes(['update-index', '--assume-unchanged', '-z', '--stdin'], asRecords(untouched));
  }

  async capture(folder: string, tree: TreeId): Promise<TreeId> {
    const known = this.known.get(resolve(folder));
    const captured = await this.store.withPath(async (index) => {
      const git = await this.gitIn(folder, { ...known, index });
      if (known?.tree === tree) await copyIndex(known.index, index);
      else await git.bytes(['read-tree', tree]);
      await stageEverything(this.store, git, { trustRepositories: false });
      return writeTree(git);
    });
    return this.withoutConversions(folder, tree, captured);
  }

  private takeIndexOf(folder: string): string {
    const { index } = this.known.get(resolve(folder)) as Checkout;
    this.known.delete(resolve(folder));
    return index;
  }

  /** Reverts untouched files that git reads back as changed, such as one committed with CRLF despite `text`. */
  private async withoutConversions(folder: string, tree: TreeId, captured: TreeId): Promise<TreeId> {
    const { decrypted = false, isSparse } = this.known.get(resolve(folder)) ?? {};
    const edited = (await this.store.differences(tree, captured)).filter(
      ({ before, after }) => isRegularFile(before) && before.mode === after?.mode,
    );
    // A command may have written where a sparse clone never fetched a file.
    const blobs = isSparse ? await this.store.findBlobs(edited.map(({ before }) => before?.id ?? '')) : [];
    const modified = edited.filter((_, index) => blobs[index] !== null);
    if (modified.length === 0) return captured;
    return this.store.withPath(async (temporary) => {
      const pristine = `${temporary}/files`;
      await mkdir(pristine, { recursive: true });
      const git = await this.gitIn(pristine, { index: `${temporary}/index`, decrypted });
      await git.bytes(['read-tree', tree]);
      await git.bytes(['checkout-index', '-z', '--stdin'], asRecords(modified.map(({ path }) => path)));
      const untouched = [];
      for (const { path, before } of modified) {
        const [was, is] = await Promise.all([readIn(pristine, path), readIn(folder, path)]);
        if (was.equals(is)) untouched.push({ path, after: before });
      }
      return this.store.edit(captured, untouched);
    });
  }

  private async gitIn(
    folder: string,
    { index, decrypted = false, isSparse = false }: Pick<Checkout, 'index'> & Partial<Checkout>,
  ): Promise<Git> {
    return this.store.worktreeGit.with({
      cwd: folder,
      env: {
        GIT_WORK_TREE: resolve(folder),
        GIT_INDEX_FILE: index,
        GIT_LFS_SKIP_SMUDGE: '1',
        SREVIEW_ROOT: this.store.repository.root,
      },
      config: {
        ...COPY_SETTINGS,
        'core.sparseCheckout': String(isSparse),
        ...filterSettings(await this.filters(), decrypted),
      },
    });
  }
}

function readIn(folder: string, path: Raw): Promise<Buffer> {
  return readFile(Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]));
}
