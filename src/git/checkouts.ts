import { mkdir, readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { asRecords, type Git, GitError, type Raw } from './git.ts';
import { isRegularFile, type ObjectStore, writeTree } from './object-store.ts';
import { copyIndex, stageEverything } from './snapshot.ts';
import type { TreeId } from './types.ts';

/** Overrides settings that describe the user's working tree, since a copy is a full checkout on another disk. */
const COPY_SETTINGS = {
  'core.sparseCheckout': 'false',
  'core.fileMode': 'true',
  'core.symlinks': 'true',
  'core.trustctime': 'true',
  'core.checkStat': 'default',
  // One worker for each core.
  'checkout.workers': '0',
};

/** Writes trees into folders and reads them back, through the user's filters and line endings. */
export class Checkouts {
  /** The index of each checkout, kept so that a capture rereads only the files that were touched. */
  private readonly indexes = new Map<string, { tree: TreeId; index: string }>();
  private filters: Promise<Record<string, string>> | undefined;

  constructor(private readonly store: ObjectStore) {}

  async checkout(tree: TreeId, folder: string): Promise<void> {
    await mkdir(folder, { recursive: true });
    const index = this.store.newPath();
    const git = await this.gitIn(folder, index);
    await git.bytes(['read-tree', tree]);
    await git.bytes(['checkout-index', '--all', '--index']);
    this.indexes.set(resolve(folder), { tree, index });
  }

  async capture(folder: string, tree: TreeId): Promise<TreeId> {
    const captured = await this.store.withPath(async (index) => {
      const git = await this.gitIn(folder, index);
      const known = this.indexes.get(resolve(folder));
      if (known?.tree === tree) await copyIndex(known.index, index);
      else await git.bytes(['read-tree', tree]);
      await stageEverything(this.store, git, { trustRepositories: false });
      return writeTree(git);
    });
    return this.withoutConversions(folder, tree, captured);
  }

  /** Reverts untouched files that git reads back as changed, such as one committed with CRLF despite `text`. */
  private async withoutConversions(folder: string, tree: TreeId, captured: TreeId): Promise<TreeId> {
    const modified = (await this.store.differences(tree, captured)).filter(
      ({ before, after }) => isRegularFile(before) && before.mode === after?.mode,
    );
    if (modified.length === 0) return captured;
    return this.store.withPath(async (temporary) => {
      const pristine = `${temporary}/files`;
      await mkdir(pristine, { recursive: true });
      const git = await this.gitIn(pristine, `${temporary}/index`);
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

  private async gitIn(folder: string, index: string): Promise<Git> {
    this.filters ??= this.anchorFilters();
    return this.store.worktreeGit.with({
      cwd: folder,
      env: { GIT_WORK_TREE: resolve(folder), GIT_INDEX_FILE: index, SREVIEW_ROOT: this.store.repository.root },
      config: { ...COPY_SETTINGS, ...(await this.filters) },
    });
  }

  /** Makes filters run from the user's root. In the copy, a filter like `./clean.sh` would be unreviewed code. */
  private async anchorFilters(): Promise<Record<string, string>> {
    const args = ['config', '-z', '--get-regexp', String.raw`^filter\..*\.(clean|smudge|process)$`];
    const result = await this.store.worktreeGit.attempt(args);
    if (result.exit !== 0 && result.exit !== 1) throw new GitError(args, result);
    const settings = [...result.stdout.toString().matchAll(/([^\0\n]+)\n([^\0]*)\0/g)];
    return Object.fromEntries(
      settings.map(([, key, command]) => [
        key,
        command && `cd "$SREVIEW_ROOT" || exit; GIT_WORK_TREE=$PWD; ${command}`,
      ]),
    );
  }
}

function readIn(folder: string, path: Raw): Promise<Buffer> {
  return readFile(Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')]));
}
