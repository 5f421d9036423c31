import { RECENT_COMMITS } from '../../git/outline.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project, Repository, TreeId } from '../../git/types.ts';
import type { GitView } from '../types.ts';

/** Reflog messages, each read only up to the commit's subject, which anybody may have written. */
const WRITTEN = /^(commit( \((initial|merge)\))?|revert): |^(merge|pull)((?!: ).)*: Merge made by /;
const AMENDED = /^commit \(amend\): /;
const COPIED =
  /^(cherry-pick|commit \(cherry-pick\)|(rebase|pull)((?!: ).)* \((pick|reword|edit|squash|fixup|continue)\)): (?!fast-forward$)/;

/** The commits that were written in this clone, and what amend, rebase and cherry-pick have made of them. */
async function ownCommits(repository: Repository, shared: string | null): Promise<Set<string>> {
  const log = async (...args: string[]): Promise<{ id: string; origin: string; action: string }[]> => {
    const listing = await repository.probe([
      'log',
      '--no-show-signature',
      '--format=%H%x00%at %ae%x00%gs',
      ...args,
      '--',
    ]);
    // A rewritten commit keeps its author and date, which are therefore its origin.
    const rows = (listing ?? '').split('\n').map((line) => line.split('\0'));
    return rows.map(([id = '', origin = '', action = '']) => ({ id, origin, action }));
  };
  const reflog = await log('--walk-reflogs', '--all');
  const entries = (kind: RegExp): typeof reflog => reflog.filter(({ action }) => kind.test(action));
  const [written, rewritten] = [entries(WRITTEN), [...entries(AMENDED), ...entries(COPIED)]];
  const own = new Set(written.map(({ id }) => id));
  if (rewritten.length === 0) return own;
  const madeHere = new Set([...own, ...rewritten.map(({ id }) => id)]);
  const origins = new Set([...written, ...entries(AMENDED)].map(({ origin }) => origin));
  // Anybody can copy an origin, so one that a commit from elsewhere has too proves nothing.
  const known = await log('--ignore-missing', '--all', '--reflog', 'FETCH_HEAD', ...(shared ? [`^${shared}`] : []));
  for (const { id, origin } of known) if (!madeHere.has(id)) origins.delete(origin);
  for (const { id, origin } of rewritten) if (origins.has(origin)) own.add(id);
  return own;
}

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
  const own = await ownCommits(repository, shared);
  return commits.filter((commit) => !own.has(commit));
}

/**
 * The user's own code, for a change that is an agent's or a stranger's: the commit that the change starts from, if
 * nothing foreign leads up to it, or else the default branch.
 */
export async function treeBeforeOthers({ repository, trees }: Project, view: GitView): Promise<TreeId | undefined> {
  const { commits, revisions } = view.change ?? {};
  const log = ['log', '--no-show-signature', '--format=%T %H', `-${RECENT_COMMITS}`, commits?.head ?? 'HEAD', '--'];
  const rows = ((await repository.probe(log)) ?? '').split('\n').map((line) => line.split(' '));
  const [base, head] = rows.find(([tree]) => tree === revisions?.base) ?? [];
  const upToBase = head && { ...view, change: { revisions: null, commits: { base: null, head } } };
  if (upToBase && (await foreignCommits(repository, upToBase)).length === 0) return base;
  const shared = await repository.history.defaultBranch();
  // An agent may have committed to the branch that it works on.
  const isWorkedOn = shared === (await repository.probe(['symbolic-ref', '--quiet', 'HEAD'])) && !commits;
  return shared && !isWorkedOn ? trees.ofCommit(shared) : undefined;
}

/** The trees that the repository itself holds for this change. Any other came from a model or a piped diff. */
export function heldTrees({ trees }: Project, { change }: GitView): Promise<TreeId[]> {
  return Promise.all(
    change?.commits ? [trees.ofCommit(change.commits.head)] : [trees.ofWorkingTree(), trees.ofIndex()],
  );
}
