import { copyFile, lstat, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { fromByteString } from '../core/encoding.ts';
import { systemCodeOf } from '../core/errors.ts';
import { asRecords, type Git, type Raw, toRaw } from './git.ts';
import { type Edit, foldersAbove, type ObjectStore, readDifferences, writeTree } from './object-store.ts';
import type { TreeId } from './types.ts';

const OUR_STAGE = '2';

export function snapshotIndex(store: ObjectStore): Promise<TreeId> {
  return withUserIndex(store, async (git) => {
    try {
      return await writeTree(git);
    } catch (error) {
      const unmerged = await git.records(['ls-files', '-z', '--unmerged']);
      if (unmerged.length === 0) throw error;
      await store.editIndex(git, ourSide(unmerged));
      return writeTree(git);
    }
  });
}

export function snapshotWorkingTree(store: ObjectStore, force: string[]): Promise<TreeId> {
  return withUserIndex(store, async (git) => {
    await stageEverything(store, git, { trustRepositories: true });
    if (force.length > 0) await stageByForce(store, git, force);
    return writeTree(git);
  });
}

/**
 * Replaces `git add -A`, which fails on a nested repository with no commit, and runs `git status` in submodules with
 * their own, possibly hostile, config. Without `trustRepositories`, a nested repository is staged as a plain folder.
 */
export async function stageEverything(
  store: ObjectStore,
  git: Git,
  options: { trustRepositories: boolean },
): Promise<void> {
  const submodules = options.trustRepositories ? 'dirty' : 'all';
  const [changed, untracked] = await Promise.all([
    git.records(['diff-files', '-z', '-0', `--ignore-submodules=${submodules}`]).then(readDifferences),
    git.records(['ls-files', '-z', '--others', '--exclude-standard']),
  ]);
  const gone = changed.filter(({ after }) => after === null);
  const present = changed.filter(({ after }) => after !== null).map(({ path }) => path);
  await store.editIndex(git, gone);
  await stage(git, [...present, ...untracked.filter((path) => !path.endsWith('/'))]);

  const toEnter: Edit[] = [];
  for (const nested of untracked.filter((path) => path.endsWith('/'))) {
    const asSubmodule = (): Promise<boolean> =>
      git.attempt(STAGE, asRecords([nested.slice(0, -1)])).then(({ exit }) => exit === 0);
    if (options.trustRepositories && (await asSubmodule())) continue;
    // Git descends into a folder once it tracks a file there. The next pass removes this placeholder entry.
    toEnter.push({ path: `${nested}.sreview-placeholder`, after: { mode: '100644', id: store.emptyTree } });
  }
  if (toEnter.length === 0) return;
  await store.editIndex(git, toEnter);
  await stageEverything(store, git, options);
}

/** Keeps the mtime, because git relies on it to notice files that changed just as the index was written. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const { mtimeMs } = await stat(from);
  await copyFile(from, to);
  const seconds = Math.floor(mtimeMs / 1000);
  await utimes(to, seconds, seconds);
}

const STAGE = ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'];

async function stage(git: Git, paths: Raw[]): Promise<void> {
  if (paths.length > 0) await git.bytes(STAGE, asRecords(paths));
}

/** Stages paths even if they are ignored, assumed unchanged or outside a sparse checkout. */
async function stageByForce(store: ObjectStore, git: Git, paths: string[]): Promise<void> {
  const { root } = store.repository;
  const kindOf = (path: string) => lstat(join(root, path)).catch(() => null);
  const files: Raw[] = [];
  const others: Edit[] = [];
  for (const path of paths) {
    const [own, ...above] = await Promise.all([path, ...foldersAbove(path)].map(kindOf));
    if (own?.isDirectory()) continue;
    if (own && above.every((folder) => folder?.isDirectory())) files.push(toRaw(path));
    else others.push({ path: toRaw(path), after: null });
  }
  await store.editIndex(git, others);
  // Re-adding an entry clears its flags but keeps its blob, which git consults when it converts line endings.
  const wanted = new Set(paths);
  const tracked = (await git.records(['ls-files', '-z', '--stage'])).filter((record) =>
    wanted.has(fromByteString(record.slice(record.indexOf('\t') + 1))),
  );
  await git.bytes(['update-index', '-z', '--index-info'], asRecords(tracked));
  await stage(git, files);
}

function withUserIndex<T>(store: ObjectStore, use: (git: Git) => Promise<T>): Promise<T> {
  return store.withPath(async (index) => {
    await copyIndex(store.repository.indexFile, index).catch((error: unknown) => {
      // A new repository has no index yet.
      if (systemCodeOf(error) !== 'ENOENT') throw error;
    });
    return use(store.worktreeGit.with({ env: { GIT_INDEX_FILE: index } }));
  });
}

function ourSide(unmerged: Raw[]): Edit[] {
  const edits = new Map<Raw, Edit>();
  for (const record of unmerged) {
    const tab = record.indexOf('\t');
    const path = record.slice(tab + 1);
    const [mode = '', id = '', stage] = record.slice(0, tab).split(' ');
    if (stage === OUR_STAGE) edits.set(path, { path, after: { mode, id } });
    else if (!edits.has(path)) edits.set(path, { path, after: null });
  }
  return [...edits.values()];
}
