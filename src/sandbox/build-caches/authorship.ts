import { findCommit } from '../../git/revisions.ts';
import type { Project, Repository, TreeId } from '../../git/types.ts';
import type { GitView } from '../types.ts';

/**
 * The commits under review that may be a stranger's: neither on the default branch nor made in this clone. The reflog
 * says which were made here, whereas anybody can write any author.
 */
export async function foreignCommits(repository: Repository, { change }: GitView): Promise<string[]> {
  const head = await findCommit(repository, change?.commits?.head ?? 'HEAD');
  if (!head) return [];
  const shared = await repository.history.defaultBranch();
  // A merge that is not committed yet has the other side's code in the working tree.
  const merging = change?.commits ? null : await findCommit(repository, 'MERGE_HEAD');
  const tips = merging ? [head, merging] : [head];
  const commits = (await repository.query(['rev-list', ...tips, ...(shared ? [`^${shared}`] : []), '--'])).match(
    /\w+/g,
  );
  if (!commits) return [];
  const reflog = await repository.probe(['log', '--walk-reflogs', '--all', '--no-show-signature', '--format=%H %gs']);
  const madeHere = new Set(reflog?.match(/^\w+(?= commit[: ])/gm));
  return commits.filter((commit) => !madeHere.has(commit));
}

/** The trees that the repository itself holds for this change. Any other came from a model or a piped diff. */
export function heldTrees({ trees }: Project, { change }: GitView): Promise<TreeId[]> {
  return Promise.all(
    change?.commits ? [trees.ofCommit(change.commits.head)] : [trees.ofWorkingTree(), trees.ofIndex()],
  );
}
