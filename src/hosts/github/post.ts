import * as z from 'zod';
import { messageOf } from '../../core/errors.ts';
import type { Finding } from '../../core/finding.ts';
import { transportErrorIn } from '../../core/http.ts';
import type { Progress } from '../../core/progress.ts';
import type { Report } from '../../core/report.ts';
import { count } from '../../core/text.ts';
import { oneLine, withoutWorkflowCommands } from '../../report/inert.ts';
import { shortened, standingFindings } from '../../report/wording.ts';
import { GitHub, type Pull, statusOf } from './api.ts';
import { alreadyPosted, bodyOnceFixed, inlineBody, summarisedCommit, summaryBody } from './comments.ts';
import { place } from './position.ts';
import type { PullRequestTarget } from './target.ts';

export { findPullRequest, type PullRequestTarget } from './target.ts';

export interface PostResult {
  outcome: 'posted' | 'read-only' | 'failed';
  message: string;
}

/** More than this in one review risks GitHub's limit on new content, and is more than anyone reads. */
const INLINE_COMMENTS = 30;
const FAULT_LENGTH = 300;

interface Posting {
  github: GitHub;
  pull: Pull;
  login: string;
  report: Report;
}

interface InlineResult {
  /** The findings with a comment beside the code, from this run or an earlier one. */
  inline: Set<Finding>;
  added: number;
  fault?: unknown;
}

/** Posts one review with the new findings, and brings the summary comment up to date. Failures are returned, not thrown. */
export async function postToGitHub(
  report: Report,
  target: PullRequestTarget,
  { progress, signal }: { progress: Progress; signal: AbortSignal },
): Promise<PostResult> {
  const repository = `${target.owner}/${target.repo}`;
  const explain = (error: unknown): string => (signal.aborted ? 'interrupted' : describeFault(error, target));
  progress.step(`Posting to ${repository}`);

  let posting: Posting;
  try {
    const github = new GitHub(target, progress, signal);
    posting = { github, report, pull: await github.pull(target), login: await github.login() };
  } catch (error) {
    const hint = statusOf(error) === 404 ? ' Check its number, and that the token may read it.' : '';
    return {
      outcome: 'failed',
      message: `Could not read the pull request in ${repository}: ${explain(error)}.${hint}`,
    };
  }

  const name = `${repository}#${posting.pull.number}`;
  const reviewed = target.headSha ?? posting.pull.head.sha;
  await markFixed(posting, reviewed).catch((error: unknown) =>
    progress.warn(`The threads of the fixed findings could not all be marked and resolved: ${explain(error)}.`),
  );
  const { inline, added, fault } = await postInline(posting);
  try {
    const written = await postSummary(posting, inline, reviewed);
    const summary = written ? 'the summary is up to date' : 'the summary of a newer commit was left as it is';
    const refused = fault ? ` The inline comments failed (${explain(fault)}); the summary carries the findings.` : '';
    return {
      outcome: 'posted',
      message: `Posted to ${name}: ${count(added, 'new comment')}, and ${summary}.${refused}`,
    };
  } catch (error) {
    if (added === 0 && (statusOf(error) === 403 || statusOf(error) === 404)) {
      const why = "A fork's job has a read-only token; any other needs `pull-requests: write`.";
      return { outcome: 'read-only', message: `The token may not write to ${name}. ${why}` };
    }
    const arrived = added > 0 ? ` ${count(added, 'inline comment')} did arrive, and a rerun will not repeat any.` : '';
    return { outcome: 'failed', message: `Could not post the summary to ${name}: ${explain(error)}.${arrived}` };
  }
}

/** A slow run's word does not count, since a newer commit may have brought the defect back. */
async function markFixed({ github, pull, login, report }: Posting, reviewed: string): Promise<void> {
  if (!report.fixed?.length || reviewed !== pull.head.sha) return;
  const marked = [];
  for (const comment of await github.inlineComments(pull)) {
    const body = comment.user?.login === login && bodyOnceFixed(comment, report, reviewed);
    if (!body) continue;
    await github.editInlineComment(comment, body);
    marked.push(comment);
  }
  if (marked.length > 0) await github.resolveThreads(pull, marked);
}

/** Never throws, because the summary has every finding and must still be posted. */
async function postInline({ github, pull, login, report }: Posting): Promise<InlineResult> {
  const findings = standingFindings(report);
  let inline = new Set<Finding>();
  if (findings.length === 0) return { inline, added: 0 };
  try {
    const files = await github.files(pull);
    const own = (await github.inlineComments(pull)).filter(({ user }) => user?.login === login);
    const placed = findings.flatMap((finding) => {
      const placement = place(finding, files);
      return placement ? [{ finding, ...placement }] : [];
    });
    const positions = new Map(placed.map(({ finding, position }) => [finding, position]));
    const { byId, nearby } = alreadyPosted(report.findings, positions, own);
    // A nearby comment may be about something else, so the summary gives those findings in full.
    inline = byId;

    const fresh = placed.filter(({ finding }) => !byId.has(finding) && !nearby.has(finding)).slice(0, INLINE_COMMENTS);
    const comments = fresh.map(({ finding, position, replaceable }) => ({
      ...position,
      body: inlineBody(finding, replaceable),
    }));
    const body = `sreview has ${count(fresh.length, 'new finding')} on this diff. Its summary comment has the verdict.`;
    if (comments.length > 0) await github.review(pull, body, comments);
    for (const { finding } of fresh) inline.add(finding);
    return { inline, added: fresh.length };
  } catch (fault) {
    return { inline, added: 0, fault };
  }
}

/** Returns false, and writes nothing, if the existing summary is for a newer commit than the reviewed one. */
async function postSummary(
  { github, pull, login, report }: Posting,
  inline: ReadonlySet<Finding>,
  reviewed: string,
): Promise<boolean> {
  const body = summaryBody(report, inline, reviewed, pull.head.sha);
  const existing = (await github.comments(pull)).findLast(
    (comment) => comment.user?.login === login && summarisedCommit(comment, report) !== null,
  );
  if (existing) {
    if (reviewed !== pull.head.sha && summarisedCommit(existing, report) === pull.head.sha) return false;
    try {
      await github.editComment(existing, body);
      return true;
    } catch (error) {
      const deletedMeanwhile = statusOf(error) === 404;
      if (!deletedMeanwhile) throw error;
    }
  }
  await github.addComment(pull, body);
  return true;
}

export function describeFault(error: unknown, { token }: PullRequestTarget): string {
  if (error instanceof z.ZodError) return "the answer is not GitHub's; check GITHUB_API_URL";
  const transport = transportErrorIn(error);
  if (transport) return `${transport.message}. ${transport.remedy.replace(/\.$/, '')}`;
  const answered = error instanceof Error && 'response' in error && error.response !== undefined;
  const text = oneLine(messageOf(error).replaceAll(token, '[token]'));
  return withoutWorkflowCommands(shortened(answered ? `HTTP ${statusOf(error)}, ${text}` : text, FAULT_LENGTH));
}
