import { UsageError } from '../core/errors.ts';
import { clip, count } from '../core/text.ts';
import { DEFAULT_BRANCH_NAMES } from '../git/history.ts';
import { findCommit, isZeroId } from '../git/revisions.ts';
import type { Repository } from '../git/types.ts';
import type { ChangeRequest } from './sources.ts';

interface Update {
  localId: string;
  /** The ref's name on the remote. Its local name may be `HEAD`, or any expression. */
  ref: string;
  remoteId: string;
}

const UPDATE_LINE = /^.+ ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})$/;

/** The project's shared history, which is other people's work even when the push goes to a fork. */
const SHARED_BRANCHES = ['origin', 'upstream'].flatMap((remote) =>
  ['HEAD', ...DEFAULT_BRANCH_NAMES].map((name) => `refs/remotes/${remote}/${name}`),
);

/**
 * What a push adds to the remote, from the pre-push hook's first argument and its stdin. With no `remote`, it is what
 * the push adds to each ref, so commits that the remote's other branches have count too.
 */
export async function pushedChanges(
  repository: Repository,
  remote: string | null,
  stdin: string,
): Promise<{ ref: string; request: ChangeRequest }[]> {
  const updates = readUpdates(stdin);
  const remotes = remote === null ? [] : await repository.history.remotesNamed(remote);
  const changes = [];
  const seen = new Set<string>();
  for (const { localId, ref, remoteId } of updates) {
    if (isZeroId(localId) || ref.startsWith('refs/notes/')) continue;
    const head = await commitAt(repository, localId);
    if (head === null || seen.has(head)) continue;
    seen.add(head);
    const tips = remote === null ? [remoteId] : updates.map((update) => update.remoteId);
    const published = [
      ...tips.filter((id) => !isZeroId(id)),
      ...remotes.map((name) => `--remotes=${name}`),
      ...SHARED_BRANCHES,
    ];
    const request = await newWork(repository, head, published, ref);
    if (request !== null) changes.push({ ref, request });
  }
  return changes;
}

function readUpdates(stdin: string): Update[] {
  const lines = stdin.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).map((line) => {
    const [, localId, ref, remoteId] = UPDATE_LINE.exec(line) ?? [];
    if (localId && ref && remoteId) return { localId, ref, remoteId };
    throw new UsageError(
      'invalid-option',
      `This is not a line that git gives a pre-push hook: ${clip(line, 200)}`,
      "Pass the hook's standard input on to sreview unchanged.",
    );
  });
}

/** Null for a tag of something other than a commit. */
async function commitAt(repository: Repository, id: string): Promise<string | null> {
  const commit = await findCommit(repository, id);
  // A missing object must fail here, and not pass as a push with nothing to review.
  if (commit === null) await repository.query(['cat-file', '-t', `${id}^{}`]);
  return commit;
}

async function newWork(
  repository: Repository,
  head: string,
  published: string[],
  ref: string,
): Promise<ChangeRequest | null> {
  // A remote commit that was never fetched is ignored, which makes the branch count as new.
  const parents = await repository.history.commitsBeyond(head, published);
  if (parents.size === 0) return null;
  const [base = null, ...merged] = await startingPoints(repository, head, parents);
  const description = `${count(parents.size, 'commit')} pushed to ${ref.replace(/^refs\/(heads|tags)\//, '')}`;
  const hasMerge = [...parents.values()].some(({ length }) => length > 1);
  return { kind: 'commits', base, head, description, merged, hasMerge };
}

/** The published commits that the new ones build on: the branch's own first, then any that it merged. */
async function startingPoints(repository: Repository, head: string, parents: Map<string, string[]>): Promise<string[]> {
  const boundary = [...new Set([...parents.values()].flat())].filter((commit) => !parents.has(commit));
  if (boundary.length < 2) return boundary;
  let own: string | undefined = head;
  while (own !== undefined && parents.has(own)) own = parents.get(own)?.[0];
  const latest = await repository.history.independent(boundary);
  return latest.sort((a, b) => Number(b === own) - Number(a === own));
}
