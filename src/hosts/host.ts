import type { Finding } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import type { Report } from '../core/report.ts';

// What posting needs from a code host. "Pull request" stands for GitLab's merge request too.

export interface PostContext {
  progress: Progress;
  signal: AbortSignal;
}

/** Stands for the commit of a review of uncommitted work. */
export const UNCOMMITTED = 'uncommitted';

export interface ReviewContext extends PostContext {
  /** The reviewed commit, then any that it merges. Absent for a given diff, which comes from no known commit. */
  commits?: string[] | undefined;
}

export interface PostResult {
  outcome: 'posted' | 'read-only' | 'failed';
  message: string;
}

export interface PullDescription {
  title: string;
  body: string;
  /** Null where the job itself names the pull request, which is then the one under review. */
  headSha: string | null;
  /** The host gave only the start of the body. */
  isCut?: boolean;
}

/** Lines on one side of a pull request's diff. */
export interface DiffSpan {
  path: string;
  side: Finding['side'];
  first: number;
  last: number;
}

export interface CommentPlacement<Position> {
  position: Position;
  /** The position covers exactly the quoted lines of the new code, so a suggestion can replace them. */
  replaceable: boolean;
}

export interface CommentDraft<Position> {
  finding: Finding;
  position: Position;
  body: string;
}

export interface OwnComment {
  id: number;
  body: string;
  edit(body: string): Promise<void>;
}

export interface OwnThread extends OwnComment {
  /** Follows the code as commits are pushed, and is null once that code has changed. */
  span: DiffSpan | null;
}

export interface CommentBodies {
  inlineBody(finding: Finding, replaceable: boolean): string;
  /** The summary holds every finding, so that none depends on its inline comment arriving. */
  summaryBody(report: Report, inline: ReadonlySet<Finding>, reviewed: string, head: string): string;
  /** A comment's new body, if it is about one of the fixed findings. Its marker changes, so a defect that returns is posted anew. */
  bodyOnceFixed(body: string, report: Report, commit: string): string | null;
}

/** One pull request, as the token's account sees it. `Position` is a place in its diff, in the host's own terms. */
export interface HostedPull<Position> {
  /** Such as `acme/shop#7`. */
  name: string;
  headSha: string;
  /** Gives the function that places a finding in the diff, or gives null if its quoted code is not shown there. */
  readDiff(): Promise<(finding: Finding) => CommentPlacement<Position> | null>;
  spanOf(position: Position): DiffSpan | null;
  /** The account's comments that began a thread beside the code. */
  ownThreads(): Promise<OwnThread[]>;
  /** The account's comments on the pull request as a whole, oldest first. */
  ownComments(): Promise<OwnComment[]>;
  /** Either throws, or says which of the drafts arrived and why any did not. */
  addThreads(drafts: CommentDraft<Position>[]): Promise<{ arrived: Finding[]; fault?: unknown }>;
  resolveThreads(threads: OwnThread[]): Promise<void>;
  addComment(body: string): Promise<void>;
}

/** The error of a call that the host refused has its HTTP `status` and the `response`. */
export interface CodeHost<Position> {
  /** The host's word for a pull request. */
  noun: string;
  repository: string;
  /** The commit that the job was started for, if that is known. */
  reviewedSha: string | null;
  bodies: CommentBodies;
  /** What to do about a token that may not write. */
  readOnlyAdvice: string;
  open(): Promise<HostedPull<Position>>;
  describeFault(error: unknown): string;
}
