import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Change, changeBetween } from '../../change/change.ts';
import { pushedChanges } from '../../change/pushed.ts';
import { takeChange } from '../../change/sources.ts';
import { UsageError } from '../../core/errors.ts';
import type { NextStep, Report } from '../../core/report.ts';
import { branchName, DEFAULT_BRANCH_NAMES } from '../../git/history.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project } from '../../git/types.ts';
import { mayBringIn } from '../../review/open-findings.ts';
import { loadRules } from '../../rules/load.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { type Call, requireProject } from '../call.ts';
import { openFindingsFor } from '../context.ts';
import { nextAfterReview } from '../next.ts';
import { runReview } from '../review.ts';

const UNKNOWN_COMMIT = '0'.repeat(40);

/** What became of one pushed ref. */
export interface PushedRef {
  description: string;
  /** The review, or why there could be none. */
  result: { report: Report; next: NextStep[]; reused: boolean } | UsageError;
  /** `hook.onIncomplete` lets this ref through without a complete review. */
  isLenient: boolean;
}

/** The line that git would have given, made from pre-commit's variables or else from what is checked out. */
async function assumedUpdate(call: Call): Promise<string> {
  const { repository } = requireProject(call);
  const { PRE_COMMIT_TO_REF, PRE_COMMIT_FROM_REF, PRE_COMMIT_LOCAL_BRANCH, PRE_COMMIT_REMOTE_BRANCH } = call.env;
  const named = PRE_COMMIT_TO_REF || PRE_COMMIT_LOCAL_BRANCH;
  const head = await findCommit(repository, named || 'HEAD');
  if (head === null) {
    const cause = 'The hook was given no refs, and there is no commit to assume.';
    throw new UsageError('unknown-revision', cause, "Pass the hook's stdin on to sreview.");
  }
  const ref = PRE_COMMIT_REMOTE_BRANCH || (await repository.history.currentBranch()) || 'HEAD';
  const from = PRE_COMMIT_FROM_REF ? await findCommit(repository, PRE_COMMIT_FROM_REF) : null;
  call.progress.warn(
    named
      ? `pre-commit names only one ref of a push, so only the new commits of ${ref} are reviewed.`
      : `The hook was given no refs, so it assumes ${ref}: the commits of HEAD that the remote is not known to have.`,
  );
  return `${ref} ${head} ${ref} ${from ?? UNKNOWN_COMMIT}`;
}

/** A branch that is not checked out goes by its own rule files, unless only the working tree has a config. */
async function isElsewhere({ repository, trees }: Project, { revisions }: Change): Promise<boolean> {
  const checkedOut = await repository.probe(['rev-parse', '-q', '--verify', 'HEAD^{tree}']);
  if (!revisions || revisions.head === checkedOut) return false;
  return (
    !existsSync(join(repository.root, CONFIG_FILE)) || (await trees.files(revisions.head).read(CONFIG_FILE)) !== null
  );
}

/** What the remote lacks. A main branch that may gain an open finding's code from another branch gets all that it gains. */
async function changesToReview(call: Call, remote: string, updates: string): Promise<Change[]> {
  const project = requireProject(call);
  const changes = new Map<string, Change>();
  for (const { ref, request } of await pushedChanges(project.repository, remote, updates))
    changes.set(ref, await takeChange(request, project));
  const open = (await (await openFindingsFor(call, null))?.all())?.filter(({ isOpen }) => isOpen) ?? [];
  if (open.length === 0) return [...changes.values()];
  const shared = await project.repository.history.defaultBranch();
  const mainRefs = [...(shared ? [branchName(shared)] : []), ...DEFAULT_BRANCH_NAMES].map(
    (name) => `refs/heads/${name}`,
  );
  for (const { ref, request } of await pushedChanges(project.repository, null, updates)) {
    if (!mainRefs.includes(ref)) continue;
    const gained = await takeChange(request, project);
    if (!gained.revisions) continue;
    const { base, head } = gained.revisions;
    const leftOut = await changeBetween(project.trees, base, changes.get(ref)?.revisions?.base ?? head, '');
    if (open.some((kept) => mayBringIn(kept, leftOut.files))) changes.set(ref, gained);
  }
  return [...changes.values()];
}

/** Reviews what a push adds to each ref. `updates` is what git gives a pre-push hook on stdin, and may be empty. */
export async function* reviewPush(call: Call, remote: string | undefined, updates: string): AsyncGenerator<PushedRef> {
  const project = requireProject(call);
  const { repository } = project;
  const name = remote || call.env.PRE_COMMIT_REMOTE_NAME || 'origin';
  const pushed = await changesToReview(call, name, updates || (await assumedUpdate(call)));
  if (pushed.length === 0) return;
  if (await repository.probe(['diff', '--name-only', '--diff-filter=MD', 'HEAD', '--', CONFIG_FILE]))
    call.progress.warn(`${CONFIG_FILE} has an uncommitted edit, which does not override the committed version.`);

  for (const [index, change] of pushed.entries()) {
    const isFollowed = index < pushed.length - 1;
    const rules = await loadRules(call, { change, trust: 'push', elsewhere: await isElsewhere(project, change) });
    const result = await runReview(call, async () => ({ change, rules })).then(
      async ({ run, reused }) => ({
        report: run.report,
        next: await nextAfterReview(run, call, { isFollowed }),
        reused,
      }),
      (error: unknown) => (error instanceof UsageError ? error : Promise.reject(error)),
    );
    yield { description: change.description, result, isLenient: rules.settings.hook.onIncomplete === 'warn' };
  }
}
