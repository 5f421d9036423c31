import { UsageError } from '../core/errors.ts';
import type { ObjectStore } from './object-store.ts';
import { isPartialClone } from './repository.ts';
import { findCommit } from './revisions.ts';
import type { Repository, TreeId } from './types.ts';

/** How many commits a rebase is assumed to rewrite, when there is no fork point from the default branch. */
const REWRITABLE_COMMITS = 50;

/** No delta search, which can take half a minute on a whole tree. A partial clone lacks some of a tree's files. */
export const PACK = ['pack-objects', '--revs', '--quiet', '--window=0', '--delta-base-offset', '--missing=allow-any'];

/** A line of tree ids, then a git pack of their objects, except those that a stable commit already has. */
export async function packTrees(store: ObjectStore, trees: TreeId[]): Promise<Buffer> {
  const { repository } = store;
  const stable = await findStableCommit(repository);
  // A treeless clone may have the commit without its tree.
  const known = stable && ((await treeAt(repository, stable)) ?? (await treeAt(repository, 'HEAD')));
  const revisions = [...trees, ...(known ? [`^${known}`] : [])];
  const pack = await store.git.bytes([...PACK, '--stdout', '--no-sparse'], `${revisions.join('\n')}\n`);
  return Buffer.concat([Buffer.from(`${trees.join(' ')}\n`), pack]);
}

export async function loadPack(store: ObjectStore, packed: Buffer): Promise<void> {
  const { trees, pack } = openPack(packed);
  const indexed = await store.git.attempt(['index-pack', '--stdin'], pack);
  if (indexed.exit !== 0) {
    throw new UsageError(
      'unusable-run',
      `The stored code cannot be read: ${indexed.stderr.trim()}`,
      'Start a new run.',
    );
  }
  const leniency = (await isPartialClone(store.repository)) ? ['--missing=allow-any'] : [];
  const walked = await store.git.attempt(
    ['rev-list', '--objects', '--quiet', ...leniency, '--stdin'],
    `${trees.join('\n')}\n`,
  );
  if (walked.exit !== 0) {
    throw new UsageError(
      'unusable-run',
      'The stored code rests on commits that this repository no longer has.',
      'Start a new run.',
    );
  }
}

export function openPack(packed: Buffer): { trees: TreeId[]; pack: Buffer } {
  const start = packed.indexOf('\n') + 1;
  return { trees: packed.toString('latin1', 0, start).match(/[0-9a-f]{40,}/g) ?? [], pack: packed.subarray(start) };
}

function treeAt(repository: Repository, commit: string): Promise<TreeId | null> {
  return repository.probe(['rev-parse', '--verify', '--quiet', `${commit}^{tree}`]);
}

/** An ancestor of HEAD that a rebase or an amend will leave alone. */
async function findStableCommit(repository: Repository): Promise<string | null> {
  const { history } = repository;
  const [defaultBranch, current] = await Promise.all([history.defaultBranch(), history.currentBranch()]);
  if (defaultBranch !== null && defaultBranch !== current && (await findCommit(repository, 'HEAD'))) {
    const fork = await history.mergeBase(defaultBranch, 'HEAD');
    if (fork !== null) return fork;
  }
  return (await history.ancestors(REWRITABLE_COMMITS)).at(-1) ?? null;
}
