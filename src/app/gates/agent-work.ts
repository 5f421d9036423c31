import { type Change, changeBetween } from '../../change/change.ts';
import { pushedChanges } from '../../change/pushed.ts';
import { takeChange } from '../../change/sources.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project, Revisions } from '../../git/types.ts';
import type { Dispute } from './agent-memory.ts';

export interface Work {
  change: Change & { revisions: Revisions };
  /** The commit that it started from. */
  start: string | null;
}

/** The tree under the commits made since `start`, less those that the remote has. Null where there are none. */
async function treeUnderOwnCommits(project: Project, head: string, start: string | null): Promise<string | null> {
  const { repository } = project;
  // They are what a push would add to a branch that stood at `start`.
  const update = `HEAD ${head} HEAD ${start ?? '0'.repeat(head.length)}`;
  const [own] = await pushedChanges(repository, await repository.history.trackedRemote(), update);
  return (own && (await takeChange(own.request, project)).revisions?.base) ?? null;
}

/** The uncommitted work. Committing a blocked change must not end its review, so a dispute adds the commits since. */
export async function takeWork(project: Project, dispute: Dispute | null): Promise<Work> {
  const uncommitted = await takeChange({ kind: 'uncommitted' }, project);
  const revisions = uncommitted.revisions as Revisions;
  const head = await findCommit(project.repository, 'HEAD');
  const start = dispute ? dispute.start : head;
  const base = head === null || head === start ? null : await treeUnderOwnCommits(project, head, start);
  if (base === null) return { change: { ...uncommitted, revisions }, start };
  const change = await changeBetween(project.trees, base, revisions.head, "the agent's work, with its commits");
  return { change: { ...change, revisions: { base, head: revisions.head } }, start };
}
