import * as fs from 'node:fs';
import { devNull } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { messageOf, systemCodeOf, UsageError } from '../core/errors.ts';
import { writeAtomically } from '../core/files.ts';
import { openScratch } from '../store/scratch.ts';
import { foldersAbove } from './object-store.ts';
import { openPack } from './packs.ts';
import { userGit } from './repository.ts';
import type { Repository, TreeId, Trees } from './types.ts';

const FALLBACK_IDENTITY = { 'user.name': 'sreview', 'user.email': 'sreview@localhost' };

/** Merges the change from `base` to `head` into the working tree, uncommitted. With any conflict, writes nothing. */
export async function applyToWorkingTree(
  repository: Repository,
  trees: Trees,
  base: TreeId,
  head: TreeId,
): Promise<{ conflicts: string[] }> {
  const { root } = repository;
  const touched = await trees.changedPaths(base, head);
  const stamps = new Map(touched.map((path) => [path, stampOf(root, path)]));
  const current = await trees.ofWorkingTree({ force: touched });
  const merged = await trees.merge(base, current, head);
  if (merged.conflicts.length > 0) return { conflicts: merged.conflicts };
  const paths = await trees.changedPaths(current, merged.tree);
  if (paths.length === 0) return { conflicts: [] };

  const scratch = await openScratch(repository.env);
  try {
    const [before, after] = [join(scratch.folder, 'before'), join(scratch.folder, 'after')];
    await Promise.all([checkoutPaths(trees, current, paths, before), checkoutPaths(trees, merged.tree, paths, after)]);
    // Nothing is awaited from here to the last write, so that Ctrl-C cannot stop it halfway.
    const writes = paths.map((path) => planWrite(path, { root, before, after }));
    const editedMeanwhile = paths.filter((path) => stampOf(root, path) !== stamps.get(path));
    const conflicts = [...new Set([...editedMeanwhile, ...findObstacles(root, writes)])];
    if (conflicts.length === 0) writeAll(repository, writes);
    return { conflicts };
  } finally {
    await scratch.dispose();
  }
}

/** Also checks out the .gitattributes files, since they determine filters and line endings. */
async function checkoutPaths(trees: Trees, tree: TreeId, paths: string[], folder: string): Promise<void> {
  const attributes = (await trees.files(tree).list()).filter((path) => basename(path) === '.gitattributes');
  const wanted = await trees.withPathsFrom(await trees.empty(), tree, [...paths, ...attributes]);
  await trees.checkout(wanted, folder, { decrypted: true });
}

export async function checkBranchName(repository: Repository, name: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  if (/^(-|HEAD$|@$)|\0/.test(name) || (await repository.probe(['check-ref-format', ref])) === null) {
    throw new UsageError(
      'invalid-option',
      `"${name}" is not a valid branch name.`,
      'Choose a name such as fix/empty-cart.',
    );
  }
  const branches = await repository.history.branches();
  // Branches are stored like files, so `a` and `a/b` cannot both exist.
  const taken = branches.find((each) => `${each}/`.startsWith(`${name}/`) || name.startsWith(`${each}/`));
  if (taken !== undefined) {
    const cause = taken === name ? 'already exists' : `leaves no room for "${name}"`;
    throw new UsageError('invalid-option', `The branch "${taken}" ${cause}.`, 'Choose another name.');
  }
  if ((await repository.history.currentBranch()) === ref) {
    throw new UsageError('invalid-option', `The branch "${name}" is checked out.`, 'Choose another name.');
  }
}

/** Makes a new branch with one commit on `parent`. The working tree, the index and HEAD stay as they are. */
export async function commitToBranch(
  repository: Repository,
  trees: Trees,
  { name, parent, tree, message }: { name: string; parent: string | null; tree: TreeId; message: string },
): Promise<void> {
  await checkBranchName(repository, name);
  const git = userGit(repository).with({ config: { 'core.hooksPath': devNull, 'i18n.commitEncoding': 'UTF-8' } });
  await git.bytes(['unpack-objects', '-q'], openPack(await trees.pack([tree])).pack);
  const identities = await Promise.all(['AUTHOR', 'COMMITTER'].map((role) => git.probe(['var', `GIT_${role}_IDENT`])));
  const commit = await git
    .with({ config: identities.includes(null) ? FALLBACK_IDENTITY : {} })
    .text(['commit-tree', ...(parent ? ['-p', parent] : []), tree], `${message.replaceAll('\0', '').trimEnd()}\n`);
  // The empty old value makes this fail if the branch has appeared meanwhile.
  await git.bytes(['update-ref', '-m', 'sreview: new branch', `refs/heads/${name}`, commit, '']);
}

type FileContent = { kind: 'file'; bytes: Buffer; mode: number } | { kind: 'link'; bytes: Buffer };

interface Write {
  path: string;
  /** The current content and the new content. Null for no file. */
  from: FileContent | null;
  to: FileContent | null;
}

/** A value that changes whenever the file at `path` does. */
function stampOf(root: string, path: string): string | null {
  const stats = statsOf(join(root, path));
  return stats === null || stats.isDirectory() ? null : `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}

/** `before` and `after` hold the file as git would check it out. The user's own endings and permissions are kept. */
function planWrite(path: string, folders: { root: string; before: string; after: string }): Write {
  const from = contentOf(folders.root, path);
  const before = contentOf(folders.before, path);
  const to = contentOf(folders.after, path);
  if (from?.kind !== 'file' || before?.kind !== 'file' || to?.kind !== 'file') return { path, from, to };
  const ending = from.bytes.equals(before.bytes)
    ? undefined
    : ['\n', '\r\n'].find((each) => withEnding(before.bytes, each).equals(from.bytes));
  const bytes = ending ? withEnding(to.bytes, ending) : to.bytes;
  const executeBits = to.mode & 0o100 ? (from.mode & 0o444) >> 2 : 0;
  const mode = to.mode === before.mode ? from.mode : (from.mode & ~0o111) | executeBits;
  return { path, from, to: { kind: 'file', bytes, mode } };
}

/** The paths that cannot be written without harm to something that git does not track. */
function findObstacles(root: string, writes: Write[]): string[] {
  const removed = new Set(writes.filter(({ from, to }) => from && !to).map(({ path }) => path));
  const willBeEmpty = (folder: string): boolean =>
    fs.readdirSync(join(root, folder), { withFileTypes: true }).every((entry) => {
      const path = `${folder}/${entry.name}`;
      return entry.isDirectory() ? willBeEmpty(path) : removed.has(path);
    });
  const isObstructed = ({ path, from, to }: Write): boolean => {
    // A submodule, or a name that is not UTF-8: neither can be written from here.
    if (to === null) return from === null;
    const notFolder = foldersAbove(path).find((folder) => statsOf(join(root, folder))?.isDirectory() !== true);
    if (notFolder !== undefined) return statsOf(join(root, notFolder)) !== null && !removed.has(notFolder);
    if (foldersAbove(path).some((folder) => statsOf(join(root, folder, '.git')) && from === null)) return true;
    return statsOf(join(root, path))?.isDirectory() === true && !willBeEmpty(path);
  };
  return writes.filter(isObstructed).map(({ path }) => path);
}

/** Does all the writes, or rolls back on a failure. */
export function writeAll(repository: Repository, writes: Write[]): void {
  const done: Write[] = [];
  try {
    // Removals come first, so that a folder can replace a file, or a file a folder.
    for (const write of [...writes.filter(({ to }) => !to), ...writes.filter(({ to }) => to)]) {
      // A link is removed before it is replaced, so even a write that fails may need undoing.
      if (write.from?.kind === 'link' || write.to?.kind === 'link') done.push(write);
      put(repository, write.path, write.to);
      if (done.at(-1) !== write) done.push(write);
    }
  } catch (error) {
    for (const { path, from } of done.reverse()) put(repository, path, from);
    throw new UsageError(
      'unwritable-file',
      `The change could not be written, and the working tree is as it was: ${messageOf(error)}`,
      'Check the permissions and the free space there, then apply it again.',
    );
  }
}

function put(repository: Repository, path: string, content: FileContent | null): void {
  const file = join(repository.root, path);
  if (content === null) {
    fs.rmSync(file, { force: true });
    removeEmptyFoldersAbove(repository, path);
    return;
  }
  try {
    fs.mkdirSync(dirname(file), { recursive: true });
    if (statsOf(file)?.isDirectory()) removeEmptyFolders(file);
    if (content.kind === 'file') writeAtomically(file, content.bytes, content.mode);
    else {
      fs.rmSync(file, { force: true });
      fs.symlinkSync(content.bytes, file);
    }
  } catch (error) {
    removeEmptyFoldersAbove(repository, path);
    throw error;
  }
}

function removeEmptyFolders(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyFolders(join(folder, entry.name));
  }
  fs.rmdirSync(folder);
}

/** Like git, this keeps the folder that the command was run in. */
function removeEmptyFoldersAbove({ root, prefix }: Repository, path: string): void {
  try {
    for (const folder of foldersAbove(path).reverse()) {
      if (`${folder}/` === prefix) return;
      fs.rmdirSync(join(root, folder));
    }
  } catch {
    // rmdir fails on the first folder that is not empty, which is where to stop.
  }
}

function contentOf(root: string, path: string): FileContent | null {
  if (!foldersAbove(path).every((folder) => statsOf(join(root, folder))?.isDirectory())) return null;
  const file = join(root, path);
  const stats = statsOf(file);
  if (stats?.isSymbolicLink()) return { kind: 'link', bytes: fs.readlinkSync(file, 'buffer') };
  return stats?.isFile() ? { kind: 'file', bytes: fs.readFileSync(file), mode: stats.mode & 0o7777 } : null;
}

function statsOf(file: string): fs.Stats | null {
  try {
    return fs.lstatSync(file);
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ENOTDIR') return null;
    throw error;
  }
}

function withEnding(bytes: Buffer, ending: string): Buffer {
  return Buffer.from(bytes.toString('latin1').replace(/\r?\n/g, ending), 'latin1');
}
