import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import type { Env } from '../core/environment.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { count } from '../core/text.ts';
import { findCommit, forkPoint, isZeroId, resolveCommit } from '../git/revisions.ts';
import type { Project, Repository, TreeId } from '../git/types.ts';
import { type Change, changeBetween } from './change.ts';
import type { ReadOptions } from './outline.ts';
import { placeDiff } from './place.ts';
import { notesOnSubmodules } from './submodules.ts';

export type ChangeRequest =
  | { kind: 'range'; range: string }
  | { kind: 'staged' }
  | { kind: 'base'; ref: string }
  | { kind: 'diff'; bytes: Buffer; name: string }
  | { kind: 'uncommitted' }
  | CommitsRequest
  | { kind: 'default' };

interface CommitsRequest {
  kind: 'commits';
  /** Any tree-ish, or null for the empty tree. */
  base: string | null;
  /** Further commits that `head` has merged, whose work is no part of the change. With these, `base` is a commit. */
  merged?: string[];
  hasMerge?: boolean;
  head: string;
  description: string;
}

/** A project, and how to read its changes. */
type ChangeSource = Project & ReadOptions;

const githubEvent = z.object({
  before: z.string().optional(),
  merge_group: z.object({ base_sha: z.string() }).optional(),
  repository: z.object({ default_branch: z.string().optional() }).optional(),
});

export async function takeChange(
  request: ChangeRequest,
  project: Project | null,
  options: ReadOptions = {},
): Promise<Change> {
  if (request.kind === 'diff') return placeDiff(request.bytes, request.name, project, options);
  if (project === null) {
    throw new UsageError(
      'no-repository',
      'This folder is not in a git repository.',
      'Run sreview inside one, or give it a diff with `sreview review --diff FILE`.',
    );
  }
  const source = { ...project, ...options };
  switch (request.kind) {
    case 'range':
      return takeRange(source, request.range);
    case 'staged':
      return takeStaged(source);
    case 'base':
      return takeBase(source, request.ref);
    case 'uncommitted':
      return takeUncommitted(source);
    case 'commits':
      return takeCommits(source, request);
    case 'default':
      return takeDefault(source);
  }
}

/** The ends of `A..B` or `A...B`. A single revision is both. */
function endsOf(range: string): { from: string; dots: string | undefined; to: string } {
  const [, left = range, dots, right = range] = /^(.*?)(\.{2,3})(.*)$/s.exec(range) ?? [];
  return dots ? { from: left || 'HEAD', dots, to: right || 'HEAD' } : { from: range, dots, to: range };
}

/** Whether git knows this as a commit, or as a range of them. */
export async function isRange({ repository }: Project, text: string): Promise<boolean> {
  const { from, to } = endsOf(text);
  return (await findCommit(repository, from)) !== null && (await findCommit(repository, to)) !== null;
}

async function takeRange(project: ChangeSource, range: string): Promise<Change> {
  const { repository } = project;
  const { from, dots, to } = endsOf(range);
  if (dots === undefined) return takeCommit(project, range);
  const head = await resolveCommit(repository, to);
  const base = dots === '...' ? await forkPoint(repository, from, to) : await resolveCommit(repository, from);
  const [change, fork] = await Promise.all([
    takeCommits(project, { base, head, description: `the range ${range}` }),
    repository.history.mergeBase(base, head),
  ]);
  if (fork === null || fork === base) return change;
  return withNote(
    change,
    `${from} has commits that ${to} lacks, which show as undone. ${from}...${to} leaves them out.`,
  );
}

async function takeCommit(project: ChangeSource, ref: string): Promise<Change> {
  const head = await resolveCommit(project.repository, ref);
  const [parent] = await project.repository.history.parentsOf(head);
  const base = parent === undefined ? null : await resolveCommit(project.repository, parent);
  return takeCommits(project, { base, head, description: `the commit ${ref}` });
}

async function takeCommits(project: ChangeSource, request: Omit<CommitsRequest, 'kind'>): Promise<Change> {
  const { trees } = project;
  const { base, merged = [], description, hasMerge } = request;
  const head = await trees.ofCommit(request.head);
  const change =
    base !== null && merged.length > 0
      ? await changeSinceMerge(project, base, merged, head, description)
      : await changeBetween(
          trees,
          await (base === null ? trees.empty() : trees.ofCommit(base)),
          head,
          description,
          project,
        );
  return { ...change, hasMerge, commits: { base, head: request.head, merged } };
}

/**
 * The diff starts from git's own merge, conflict markers included, so it shows what was dropped from either side.
 * The base must run and its rule files must parse, so it has each conflicted file from a side that `head` did not keep.
 */
async function changeSinceMerge(
  project: ChangeSource,
  first: string,
  others: string[],
  head: TreeId,
  description: string,
): Promise<Change> {
  const { trees } = project;
  const { tree, conflicts } = await trees.mergeCommits(first, others);
  const changedFrom = async (from: TreeId): Promise<Set<string>> => new Set(await trees.changedPaths(from, head));
  let base = await trees.withPathsFrom(tree, await trees.ofCommit(first), conflicts);
  for (const other of others) {
    const changed = await changedFrom(base);
    const kept = conflicts.filter((path) => !changed.has(path));
    base = await trees.withPathsFrom(base, await trees.ofCommit(other), kept);
  }
  // Some conflicts have no markers, such as an edit to a file that the other side deleted.
  const resolved = await changedFrom(tree);
  const unmarked = conflicts.filter((path) => !resolved.has(path));
  const shown = await trees.withPathsFrom(tree, base, unmarked);
  return { ...(await changeBetween(trees, shown, head, description, project)), revisions: { base, head } };
}

async function takeStaged(project: ChangeSource): Promise<Change> {
  const { repository, trees } = project;
  const [base, head, unmerged] = await Promise.all([
    headTree(project),
    trees.ofIndex(),
    repository.query(['ls-files', '-z', '--unmerged']),
  ]);
  const change = { ...(await changeBetween(trees, base, head, 'staged changes', project)), uncommitted: true };
  const conflicted = new Set(unmerged.match(/\t[^\0]+/g)).size;
  return conflicted === 0
    ? change
    : withNote(change, `Left out: ${count(conflicted, 'file')} with unresolved conflicts.`);
}

async function takeUncommitted(project: ChangeSource): Promise<Change> {
  const [base, head] = await Promise.all([headTree(project), project.trees.ofWorkingTree()]);
  const change = await changeBetween(project.trees, base, head, 'uncommitted work', project);
  return withNote({ ...change, uncommitted: true }, ...(await notesOnSubmodules(project.repository)));
}

async function takeBase(project: ChangeSource, ref: string): Promise<Change> {
  const change = await takeBranch(project, ref);
  const isClean = change.revisions?.head === (await project.trees.ofWorkingTree());
  if (isClean) return withNote(change, ...(await notesOnSubmodules(project.repository)));
  return withNote(change, 'Uncommitted work is left out. `sreview review` alone reviews it.');
}

const shortName = (ref: string): string => ref.replace(/^refs\/(heads|remotes)\//, '');

async function takeBranch(project: ChangeSource, ref: string): Promise<Change> {
  const base = await forkPoint(project.repository, ref, 'HEAD');
  return takeCommits(project, { base, head: 'HEAD', description: `this branch against ${shortName(ref)}` });
}

async function takeDefault(project: ChangeSource): Promise<Change> {
  // In CI the job's commits come first, because earlier steps may have left files in the working tree.
  const ciBase = await findCiBase(project.repository);
  const inCi = ciBase === null ? null : await takeBranch(project, ciBase);
  if (inCi?.files.length) return inCi;

  const { history } = project.repository;
  const [uncommitted, defaultBranch] = await Promise.all([takeUncommitted(project), history.defaultBranch()]);
  if (uncommitted.files.length > 0) {
    const commits = defaultBranch ? (await history.commitsBeyond('HEAD', [defaultBranch])).size : 0;
    if (!defaultBranch || commits === 0) return uncommitted;
    const name = shortName(defaultBranch);
    return withNote(
      uncommitted,
      `Left out: ${count(commits, 'commit')} of this branch that ${name} lacks. \`--base ${name}\` reviews the commits; commit the rest first to review it all.`,
    );
  }
  if (inCi) return inCi;
  if (defaultBranch === null) {
    throw new UsageError(
      'unknown-revision',
      ['There is no uncommitted work, and no default branch to compare this one with.', ...uncommitted.notes].join(' '),
      'Name a base with `--base REF`, or review the last commit with `sreview review HEAD`.',
    );
  }
  return withNote(await takeBranch(project, defaultBranch), ...uncommitted.notes);
}

async function headTree({ repository, trees }: Project): Promise<TreeId> {
  return trees.ofCommit(await resolveCommit(repository, 'HEAD'));
}

function withNote(change: Change, ...notes: string[]): Change {
  return { ...change, notes: [...change.notes, ...notes] };
}

/** The revision that the CI host says this job's change starts from. Null outside CI, or where it does not say. */
async function findCiBase(repository: Repository): Promise<string | null> {
  return (await githubBase(repository)) ?? gitlabBase(repository.env);
}

async function githubBase(repository: Repository): Promise<string | null> {
  const { GITHUB_BASE_REF, GITHUB_EVENT_PATH, GITHUB_REF = '', GITHUB_SHA } = repository.env;
  if (GITHUB_BASE_REF) {
    // A pull request is checked out as a merge into its base, so a clone two commits deep will do.
    const head = await findCommit(repository, 'HEAD');
    const isTrialMerge = head !== null && head === GITHUB_SHA && /^refs\/pull\/\d+\/merge$/.test(GITHUB_REF);
    const [target] = isTrialMerge ? await repository.history.parentsOf(head) : [];
    return target ?? `origin/${GITHUB_BASE_REF}`;
  }
  if (!GITHUB_EVENT_PATH) return null;
  const event = await readEvent(GITHUB_EVENT_PATH);
  const branch = GITHUB_REF.replace(/^refs\/heads\//, '');
  return event.merge_group?.base_sha ?? pushBase(branch, event.repository?.default_branch, event.before);
}

function gitlabBase(env: Env): string | null {
  const target = env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME;
  return (
    // This one is set only where the pipeline runs on the merged result.
    env.CI_MERGE_REQUEST_TARGET_BRANCH_SHA ||
    env.CI_MERGE_REQUEST_DIFF_BASE_SHA ||
    (target ? `origin/${target}` : pushBase(env.CI_COMMIT_BRANCH, env.CI_DEFAULT_BRANCH, env.CI_COMMIT_BEFORE_SHA))
  );
}

/** A push to the default branch is compared with its previous commit, and any other with the default branch. */
function pushBase(branch?: string, defaultBranch?: string, before?: string): string | null {
  if (!defaultBranch) return null;
  return branch === defaultBranch && before && !isZeroId(before) ? before : `origin/${defaultBranch}`;
}

async function readEvent(path: string): Promise<z.infer<typeof githubEvent>> {
  try {
    return githubEvent.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch (error) {
    throw new UsageError(
      'invalid-ci-environment',
      `The event at GITHUB_EVENT_PATH cannot be read: ${messageOf(error)}`,
      'Name the base yourself with --base REF.',
    );
  }
}
