import { once } from '../core/async.ts';
import { fromByteString } from '../core/encoding.ts';
import { ANONYMOUS_BRANCH, outlineOf } from '../git/outline.ts';
import { userGit } from '../git/repository.ts';
import { findCommit } from '../git/revisions.ts';
import type { Outline, Project, TreeId } from '../git/types.ts';
import type { GitView } from './types.ts';

/** Where HEAD and the index stand in a copy. Whatever else differs in its files is unstaged. */
export interface GitState {
  history: CopyHistory;
  /** One of the user's commits. Null before the first. */
  commit: string | null;
  branch: string;
  committed: TreeId;
  staged: TreeId;
  /** Files that `git add --intent-to-add` has marked. */
  announced: string[];
}

/** What the copies of one kind have in common. */
export interface CopyHistory {
  outline: Outline;
  /** The index's trees, whose files may be in no commit. */
  staged: TreeId[];
}

type ChangeEnd = Omit<GitState, 'history'> & { tree: TreeId };

const UNNAMED = `refs/heads/${ANONYMOUS_BRANCH}`;
const NO_HISTORY: Outline = { commits: [], refs: new Map(), remoteHeads: new Map(), branch: UNNAMED, upstream: null };

/** Gives each copy the state that the user's repository has, or would have, with the copy's files in it. */
export function gitStates(
  { repository, trees }: Project,
  { change, withheld }: GitView,
  refs: string[],
): (tree: TreeId, forCheck: boolean) => Promise<GitState> {
  const { revisions, commits } = change ?? {};
  const headCommit = once(() => findCommit(repository, commits?.head ?? 'HEAD'));
  const userIndex = once(() => trees.ofIndex());
  const announced = once(async () => {
    const args = ['diff-files', '-z', '--name-only', '--diff-filter=A', '--ignore-submodules=all'];
    return commits ? [] : (await userGit(repository).records(args)).map(fromByteString);
  });
  const visible = async (tree: TreeId): Promise<TreeId> => trees.withPathsFrom(tree, await trees.empty(), withheld);

  async function sideOf(commit: string | null, branch: string, tree: TreeId | undefined): Promise<ChangeEnd> {
    const committed = await (commit ? trees.ofCommit(commit) : trees.empty());
    // Staged work that is no part of the change is left out.
    const staged = !tree
      ? await userIndex()
      : commits || tree === committed
        ? tree
        : await trees.withPathsFrom(committed, await userIndex(), await trees.changedPaths(committed, tree));
    const shown = await visible(staged);
    return { commit, branch, committed, staged: shown, tree: tree ?? staged, announced: await announced() };
  }

  async function open(detailed: boolean): Promise<{ history: CopyHistory; head: ChangeEnd; base: ChangeEnd | null }> {
    const commit = await headCommit();
    const base = commits?.base ? await findCommit(repository, commits.base) : null;
    const outline = commit ? await outlineOf(repository, { head: commit, base, detailed, refs }) : NO_HISTORY;
    const sameTree = outline.commits.findLast(({ tree }) => tree === revisions?.base);
    const baseCommit = commits ? base : (sameTree?.id ?? commit);
    const [head, before] = await Promise.all([
      sideOf(commit, outline.branch, revisions?.head),
      revisions ? sideOf(baseCommit, baseCommit === commit ? outline.branch : UNNAMED, revisions.base) : null,
    ]);
    return { history: { outline, staged: [head.staged, before?.staged ?? head.staged] }, head, base: before };
  }

  /** With nothing to compare it with, a tree is one commit. */
  async function alone(tree: TreeId): Promise<GitState> {
    const outline = { ...NO_HISTORY, commits: [{ id: tree, tree, parents: [] }] };
    const state = { commit: tree, branch: 'refs/heads/main', committed: tree, staged: await visible(tree) };
    return { ...state, history: { outline, staged: [] }, announced: [] };
  }

  const [brief, detailed] = [once(() => open(false)), once(() => open(true))];
  return async (tree, forCheck) => {
    if (tree === (await trees.empty()) || (!revisions && (await headCommit()) === null)) return alone(tree);
    const { history, head, base } = await (forCheck ? detailed() : brief());
    if (!base || tree === head.tree) return { ...head, history };
    const distance = async (side: ChangeEnd): Promise<number> =>
      (await trees.changedPaths(side.tree, tree)).filter((path) => !withheld.includes(path)).length;
    const [fromBase, fromHead] = await Promise.all([distance(base), distance(head)]);
    // A repro adds files to either side. A check on any other tree than the base is a check of further work.
    const isBase = fromBase < fromHead && (fromBase === 0 || !forCheck);
    return { ...(isBase ? base : head), history };
  };
}
