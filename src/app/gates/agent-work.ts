import * as z from 'zod';
import { type Change, changeBetween } from '../../change/change.ts';
import { takeChange } from '../../change/sources.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project, Repository, Revisions, TreeId } from '../../git/types.ts';

const MAX_MOVES = 2000;
const MAKES_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|^[^:]*(\((pick|reword|edit|squash|fixup|continue)\):|: Merge made by)/;

/** One entry of HEAD's reflog. */
const ReflogEntry = z.object({ commit: z.string(), time: z.number(), action: z.string() });
type ReflogEntry = z.infer<typeof ReflogEntry>;

/** Where an agent's present work began. */
export const WorkStart = z.object({
  /** HEAD at the last stop that was not blocked. Null before a first commit. */
  start: z.string().nullable(),
  /** The newest entry of HEAD's reflog at that time. */
  lastMove: ReflogEntry.optional(),
  /** The commits that earlier stops counted as its work. */
  own: z.array(z.string()).optional(),
});
export type WorkStart = z.infer<typeof WorkStart>;

export type Work = Change & { revisions: Revisions; own: string[] };

/** Newest first. */
async function reflog(repository: Repository, limit: number, refs = 'HEAD'): Promise<ReflogEntry[]> {
  const options = ['--no-show-signature', '--date=unix', '--format=%H %gd %gs', `--max-count=${limit}`];
  const log = (await repository.probe(['log', '--walk-reflogs', ...options, refs, '--'])) ?? '';
  return [...log.matchAll(/^(\w+) \S*\{(\d+)\} (.*)$/gm)].map(([, commit = '', time, action = '']) => ({
    commit,
    time: Number(time),
    action,
  }));
}

async function movesSince(repository: Repository, last: ReflogEntry | undefined): Promise<ReflogEntry[]> {
  if (!last) return [];
  const moves = await reflog(repository, MAX_MOVES);
  const end = moves.findIndex(
    ({ commit, time, action }) =>
      time < last.time || (time === last.time && commit === last.commit && action === last.action),
  );
  return end < 0 ? moves : moves.slice(0, end);
}

/** The commits that were made in any worktree or on any branch, as far as the reflogs go back. */
export async function commitsMade(repository: Repository): Promise<string[]> {
  const moves = await reflog(repository, MAX_MOVES, '--all');
  return moves.filter(({ action }) => MAKES_COMMIT.test(action)).map(({ commit }) => commit);
}

/** The commit at which HEAD entered its present line of work, if a checkout took it there. */
function lastSwitch(moves: ReflogEntry[], made: string[]): string | null {
  const at = moves.findIndex(({ action }) => action.startsWith('checkout:'));
  const target = moves[at]?.commit;
  if (!target || !made.includes(target)) return target ?? null;
  // A return to one of the agent's commits is a return to the line on which it was made.
  const making = moves.findLastIndex(({ commit }) => commit === target);
  return lastSwitch(moves.slice(making + 1), made);
}

export async function startAt({ repository }: Project, start: string | null): Promise<WorkStart> {
  const [lastMove = { commit: '', time: Math.floor(Date.now() / 1000), action: '' }] = await reflog(repository, 1);
  return { start, lastMove };
}

/**
 * Where the work of a session that has not stopped before began: where HEAD left its upstream, or else `trunk`, or
 * else HEAD itself.
 */
export async function firstStart(
  project: Project,
  head: string | null,
  trunk: string | null = null,
): Promise<WorkStart> {
  const { repository } = project;
  const parent = head && ((await repository.probe(['rev-parse', '-q', '--verify', '@{upstream}^{commit}'])) ?? trunk);
  return startAt(project, (head && parent && (await repository.history.mergeBase(head, parent))) || head);
}

/**
 * The code without the agent's commits: the start, with what other people's commits have brought in since. A commit is
 * the agent's if no remote has it, or if it was made here since the start.
 */
async function withoutOwnCommits(
  project: Project,
  head: string,
  began: WorkStart,
): Promise<{ base: TreeId; own: string[] }> {
  const { repository, trees } = project;
  const { history } = repository;
  const start = began.start && (await findCommit(repository, began.start));
  const earlier = start ? [start] : [];
  const [parentsOf, unpublished, moves] = await Promise.all([
    history.commitsBeyond(head, ['--topo-order', ...earlier]),
    history.commitsBeyond(head, [...earlier, '--remotes']),
    movesSince(repository, began.lastMove),
  ]);
  const made = moves.filter(({ action }) => MAKES_COMMIT.test(action)).map(({ commit }) => commit);
  const own = new Set([...(began.own ?? []), ...made, ...unpublished.keys()]);

  // The agent's commits and all that descend from them, parents first.
  const above = new Map<string, string[]>();
  for (const [commit, parents] of [...parentsOf].reverse())
    if (own.has(commit) || parents.some((parent) => above.has(parent))) above.set(commit, parents);
  const below = [head, ...[...above.values()].flat()].filter((commit) => !above.has(commit));

  // An amend, rebase or reset still counts from the start. Only a switch to another line of history leaves it.
  const switched = lastSwitch(moves, made);
  const hasLeft = start && switched && (await history.mergeBase(start, switched)) !== start;
  const points = [...new Set([...(hasLeft ? [] : earlier), ...below])];
  const latest = points.length > 1 ? await history.independent(points) : points;
  const [first = null, ...merged] = points.filter((commit) => latest.includes(commit));
  const commits = await takeChange({ kind: 'commits', base: first, merged, head, description: '' }, project);

  let { base } = commits.revisions as Revisions;
  for (const [commit, [parent, ...others]] of above) {
    if (own.has(commit) || !parent || others.length > 0) continue;
    base = (await trees.merge(await trees.ofCommit(parent), base, await trees.ofCommit(commit))).tree;
  }
  return { base, own: [...own] };
}

/** All that the agent has done since its work began, whether it is committed, pushed or neither. */
export async function takeWork(project: Project, head: string | null, began: WorkStart): Promise<Work> {
  const uncommitted = await takeChange({ kind: 'uncommitted' }, project);
  const revisions = uncommitted.revisions as Revisions;
  const { base, own } =
    head === null || head === began.start
      ? { base: revisions.base, own: began.own ?? [] }
      : await withoutOwnCommits(project, head, began);
  if (base === revisions.base) return { ...uncommitted, revisions, own };
  const change = await changeBetween(project.trees, base, revisions.head, "the agent's work, with its commits");
  return { ...change, revisions: { base, head: revisions.head }, own };
}
