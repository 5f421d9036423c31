import type { Finding } from '../core/finding.ts';
import type { Report } from '../core/report.ts';
import { count } from '../core/text.ts';
import { standingFindings } from '../report/wording.ts';
import { alreadyPosted, summarisedCommit } from './comments.ts';
import { statusOf } from './faults.ts';
import type { CodeHost, CommentBodies, HostedPull, PostResult, ReviewContext } from './host.ts';

/** More than this at once risks a host's limit on new content, and is more than anyone reads. */
const INLINE_COMMENTS = 30;

interface Posting<Position> {
  pull: HostedPull<Position>;
  bodies: CommentBodies;
  report: Report;
  /** The commit that the report is about. */
  reviewed: string;
}

interface InlineResult {
  /** The findings with a comment beside the code, from this run or an earlier one. */
  inline: Set<Finding>;
  added: number;
  fault?: unknown;
}

/** Comments on the new findings, and brings the summary comment up to date. Failures are returned, not thrown. */
export async function postReport<Position>(
  report: Report,
  host: CodeHost<Position>,
  { progress, signal, commits = [] }: ReviewContext,
): Promise<PostResult> {
  const explain = (error: unknown): string => (signal.aborted ? 'interrupted' : host.describeFault(error));
  progress.step(`Posting to ${host.repository}`);

  let pull: HostedPull<Position>;
  try {
    pull = await host.open();
  } catch (error) {
    const hint = statusOf(error) === 404 ? ' Check its number, and that the token may read it.' : '';
    return {
      outcome: 'failed',
      message: `Could not read the ${host.noun} in ${host.repository}: ${explain(error)}.${hint}`,
    };
  }

  const { name } = pull;
  // A host's trial merge stands for the pull request's own commit.
  const checkedOut = commits.includes(pull.headSha) ? pull.headSha : commits[0];
  const posting = { pull, report, bodies: host.bodies, reviewed: host.reviewedSha ?? checkedOut ?? pull.headSha };
  await markFixed(posting).catch((error: unknown) =>
    progress.warn(`The threads of the fixed findings could not all be marked and resolved: ${explain(error)}.`),
  );
  const { inline, added, fault } = await postInline(posting);
  try {
    const written = await postSummary(posting, inline);
    const summary = written ? 'the summary is up to date' : 'the summary of its newest commit was left as it is';
    const which = added > 0 ? 'Other' : 'The';
    const refused = fault
      ? ` ${which} inline comments failed (${explain(fault)}); the summary carries the findings.`
      : '';
    return {
      outcome: 'posted',
      message: `Posted to ${name}: ${count(added, 'new comment')}, and ${summary}.${refused}`,
    };
  } catch (error) {
    if (added === 0 && (statusOf(error) === 403 || statusOf(error) === 404)) {
      return { outcome: 'read-only', message: `The token may not write to ${name}. ${host.readOnlyAdvice}` };
    }
    const arrived = added > 0 ? ` ${count(added, 'inline comment')} did arrive, and a rerun will not repeat any.` : '';
    return { outcome: 'failed', message: `Could not post the summary to ${name}: ${explain(error)}.${arrived}` };
  }
}

/** Only a review of the newest commit counts: a later one may bring a defect back, and an unpushed fix is not there yet. */
async function markFixed<Position>({ pull, bodies, report, reviewed }: Posting<Position>): Promise<void> {
  if (!report.fixed?.length || reviewed !== pull.headSha) return;
  const marked = [];
  for (const thread of await pull.ownThreads()) {
    const body = bodies.bodyOnceFixed(thread.body, report, reviewed);
    if (!body) continue;
    if (body !== thread.body) await thread.edit(body);
    marked.push(thread);
  }
  if (marked.length > 0) await pull.resolveThreads(marked);
}

/** Never throws, because the summary has every finding and must still be posted. */
async function postInline<Position>({ pull, bodies, report }: Posting<Position>): Promise<InlineResult> {
  const findings = standingFindings(report);
  let inline = new Set<Finding>();
  if (findings.length === 0) return { inline, added: 0 };
  try {
    const place = await pull.readDiff();
    const own = await pull.ownThreads();
    const placed = findings.flatMap((finding) => {
      const placement = place(finding);
      return placement ? [{ finding, ...placement }] : [];
    });
    const spans = new Map(placed.map(({ finding, position }) => [finding, pull.spanOf(position)]));
    const { byId, nearby } = alreadyPosted(report.findings, spans, own);
    // A nearby comment may be about something else, so the summary gives those findings in full.
    inline = byId;

    const drafts = placed
      .filter(({ finding }) => !byId.has(finding) && !nearby.has(finding))
      .slice(0, INLINE_COMMENTS)
      .map(({ finding, position, replaceable }) => ({
        finding,
        position,
        body: bodies.inlineBody(finding, replaceable),
      }));
    if (drafts.length === 0) return { inline, added: 0 };
    const { arrived, fault } = await pull.addThreads(drafts);
    for (const finding of arrived) inline.add(finding);
    return { inline, added: arrived.length, fault };
  } catch (fault) {
    return { inline, added: 0, fault };
  }
}

/** Returns false, and writes nothing, if the existing summary is for the newest commit and this review is not. */
async function postSummary<Position>(
  { pull, bodies, report, reviewed }: Posting<Position>,
  inline: ReadonlySet<Finding>,
): Promise<boolean> {
  const body = bodies.summaryBody(report, inline, reviewed, pull.headSha);
  const existing = (await pull.ownComments()).findLast((comment) => summarisedCommit(comment, report) !== null);
  if (existing) {
    if (reviewed !== pull.headSha && summarisedCommit(existing, report) === pull.headSha) return false;
    try {
      await existing.edit(body);
      return true;
    } catch (error) {
      const deletedMeanwhile = statusOf(error) === 404;
      if (!deletedMeanwhile) throw error;
    }
  }
  await pull.addComment(body);
  return true;
}
