import { fromByteString } from '../core/encoding.ts';
import { UsageError } from '../core/errors.ts';
import { Checkouts } from './checkouts.ts';
import { GitError, toRaw } from './git.ts';
import { mergeCommits, mergeTrees } from './merge.ts';
import { type Edit, foldersAbove, isRegularFile, ObjectStore, writeTree } from './object-store.ts';
import { packOutline } from './outline-pack.ts';
import { loadPack, packTrees } from './packs.ts';
import { isPartialClone } from './repository.ts';
import { snapshotIndex, snapshotWorkingTree } from './snapshot.ts';
import { normalise, TreeFiles } from './tree-files.ts';
import type { Repository, TreeId, Trees } from './types.ts';

const DIFF = ['diff-tree', '-r', '--patch', '--find-renames', '--full-index', '--ignore-submodules=none'];
/** Past this it is quicker to list a whole tree, and a command line could grow too long. */
const MOST_PATH_ARGUMENTS = 100;

/** Opens a private object store inside `folder`. Starts no process until it is asked something. */
export async function openTrees(repository: Repository, folder: string): Promise<Trees> {
  const store = await ObjectStore.open(repository, folder);
  const checkouts = new Checkouts(store);
  const opened = new Map<TreeId, TreeFiles>();
  const files = (tree: TreeId): TreeFiles => {
    const found = opened.get(tree) ?? new TreeFiles(store, tree);
    opened.set(tree, found);
    return found;
  };

  return {
    empty: async () => store.emptyTree,
    ofCommit: (revision) => treeOf(store, revision),
    ofIndex: () => snapshotIndex(store),
    ofWorkingTree: (options) => snapshotWorkingTree(store, options?.force ?? []),
    files,
    diff: (base, head) => store.git.bytes([...DIFF, '--binary', base, head]),
    textDiff: (base, head, maxBytes) => textDiff(store, base, head, maxBytes),
    changedPaths: async (base, head) => (await store.differences(base, head)).map(({ path }) => fromByteString(path)),
    idsAt: (tree, paths) => idsAt(store, tree, paths),
    findBlob: (id) => store.git.probe(['rev-parse', '--verify', '--quiet', '--end-of-options', `${id}^{blob}`]),
    apply: (tree, patch, options = {}) => applyPatch(store, tree, patch, options),
    withFiles: async (tree, written) => store.edit(tree, await writeFiles(store, files(tree), written)),
    withPathsFrom: (tree, source, paths) => withPathsFrom(store, tree, source, paths),
    merge: (base, ours, theirs) => mergeTrees(store, base, ours, theirs),
    mergeCommits: (first, others) => mergeCommits(store, first, others),
    checkout: (tree, target, options = {}) => checkouts.checkout(tree, target, options),
    writeIndex: (target, staged, file) => checkouts.writeIndex(target, staged, file),
    packOutline: (outline, options) => packOutline(store, outline, options),
    capture: (target, tree) => checkouts.capture(target, tree),
    pack: (trees) => packTrees(store, trees),
    load: (pack) => loadPack(store, pack),
  };
}

/** Resolves against the user's refs and both object stores, so `revision` may also be a private tree's id. */
async function treeOf(store: ObjectStore, revision: string): Promise<TreeId> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{tree}`];
  const tree = await store.worktreeGit.probe(args);
  if (tree !== null && /^[0-9a-f]+$/.test(tree)) return tree;
  throw new UsageError(
    'unknown-revision',
    `There is no commit "${revision}" in this repository.`,
    'Check the name with `git log`.',
  );
}

async function textDiff(store: ObjectStore, base: TreeId, head: TreeId, maxBytes: number): Promise<Buffer | null> {
  const args = [...DIFF, base, head];
  const result = await store.git.with({ maxBytes }).attempt(args);
  if (result.exit === 0) return result.stdout;
  if (result.exit === 'too-long') return null;
  if (!(await isPartialClone(store.repository))) throw new GitError(args, result);
  throw new UsageError(
    'git-unusable',
    'This partial clone lacks some of the changed files, and sreview never fetches.',
    'Run `git diff` on the same commits once, which fetches them, or clone without --filter.',
  );
}

async function idsAt(store: ObjectStore, tree: TreeId, paths: string[]): Promise<Map<string, string>> {
  const entries = await store.entries(tree, paths.length <= MOST_PATH_ARGUMENTS ? paths : []);
  const wanted = new Set(paths);
  return new Map([...entries].filter(([path]) => wanted.has(path)).map(([path, { id }]) => [path, id]));
}

async function applyPatch(
  store: ObjectStore,
  tree: TreeId,
  patch: Buffer,
  { reverse, folder }: { reverse?: boolean; folder?: string },
): Promise<TreeId | null> {
  if (patch.length === 0) return tree;
  const args = ['apply', '--cached', '--whitespace=nowarn'];
  if (reverse) args.push('--reverse');
  if (folder) args.push(`--directory=${folder}`);
  if (!patch.includes('\n ')) args.push('--unidiff-zero');
  return store.withIndex(tree, async (git) => {
    const result = await git.attempt(args, patch);
    if (result.exit === 0) return writeTree(git);
    // A patch that does not apply gives "error:". A failure of git itself, such as a full disk, must be thrown.
    if (/^fatal: |^error: unable to (write|create)/im.test(result.stderr)) throw new GitError(args, result);
    return null;
  });
}

async function writeFiles(
  store: ObjectStore,
  existing: TreeFiles,
  files: { path: string; content: Buffer }[],
): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const { path, content } of files) {
    const [before, id] = await Promise.all([existing.entry(path), store.writeBlob(content)]);
    edits.push({ path: toRaw(normalise(path)), after: { mode: isRegularFile(before) ? before.mode : '100644', id } });
  }
  return edits;
}

async function withPathsFrom(store: ObjectStore, tree: TreeId, source: TreeId, paths: string[]): Promise<TreeId> {
  if (paths.length === 0) return tree;
  const wanted = new Set(paths.map(normalise));
  const edits = (await store.differences(tree, source)).filter(({ path }) =>
    [path, ...foldersAbove(path)].some((each) => wanted.has(fromByteString(each))),
  );
  return store.edit(tree, edits);
}
