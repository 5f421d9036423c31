import type { Finding } from '../../core/finding.ts';
import { fence } from '../../core/prompts.ts';
import type { Report } from '../../core/report.ts';
import { digest, listSome, printable } from '../../core/text.ts';
import { sectionsOf, withinLimit } from '../../report/markdown/document.ts';
import { code } from '../../report/markdown/escape.ts';
import { findingArgument, findingFacts, findingHeading, suggestedDiff } from '../../report/markdown/finding.ts';
import { linesOf } from '../../report/wording.ts';
import type { Comment, CommentPosition, InlineComment } from './api.ts';

// What sreview writes on a pull request, and how it recognises its own comments.

/** GitHub's limit is in characters. Counting bytes always stays within it. */
const BODY_BYTES = 65_536;
const NEARBY_LINES = 3;
/** A dismissal that the pull request itself commits does not count. */
const IF_WRONG =
  "If a finding is wrong, a maintainer can rerun the job with its id in the action's `dismiss` input, or with `--dismiss ID`.";

// A marker counts only at the very start of a body. Further down, it could be text quoted from the change.
const FINDING_MARKER = /^<!-- sreview:finding (reviewer|guard) (\w+) -->/;
const SUMMARY_MARKER = /^<!-- sreview:(summary[\w-]*) (\w+) -->/;

function keyOf(finding: Pick<Finding, 'id'>): string {
  return digest(finding.id).slice(0, 16);
}

/** Each set of paths has a summary of its own, so that none replaces a verdict on other files. */
function summaryKind({ paths }: Report): string {
  return paths ? `summary-${digest(...paths).slice(0, 16)}` : 'summary';
}

/** The commit that a summary of the same paths as this report's is about, or null for any other comment. */
export function summarisedCommit({ body }: Comment, report: Report): string | null {
  const [, kind, commit = null] = SUMMARY_MARKER.exec(body ?? '') ?? [];
  return kind === summaryKind(report) ? commit : null;
}

export function inlineBody(finding: Finding, replaceable: boolean): string {
  return withinLimit(
    [
      { full: `<!-- sreview:finding ${finding.source} ${keyOf(finding)} -->` },
      { full: findingHeading(finding) },
      { full: findingArgument(finding), brief: '' },
      { full: (replaceable && applicableSuggestion(finding)) || suggestedDiff(finding), brief: '' },
      { full: findingFacts(finding) },
    ],
    BODY_BYTES,
  );
}

/** A comment's new body, if it is about one of the fixed findings. It loses its marker, so a defect that returns is posted anew. */
export function bodyOnceFixed({ body }: Comment, { fixed = [] }: Report, commit: string): string | null {
  const [marker = '', , key] = FINDING_MARKER.exec(body ?? '') ?? [];
  if (!body || !fixed.some((finding) => keyOf(finding) === key)) return null;
  const [heading = '', ...rest] = body.slice(marker.length).trim().split('\n\n');
  const notice = `✅ **Fixed** in ${code(commit.slice(0, 7))}: its repro passes.`;
  return withinLimit([{ full: notice }, { full: heading }, { full: rest.join('\n\n'), brief: '' }], BODY_BYTES);
}

/** The summary holds every finding, so that none depends on its inline comment arriving. */
export function summaryBody(report: Report, inline: ReadonlySet<Finding>, reviewed: string, head: string): string {
  const moved = reviewed === head ? '' : ` **The pull request has since moved on to ${code(head.slice(0, 7))}.**`;
  return withinLimit(
    [
      { full: `<!-- sreview:${summaryKind(report)} ${reviewed} -->` },
      {
        full: report.paths ? `**This review is limited to ${listSome(report.paths.map((path) => code(path)))}.**` : '',
      },
      ...sectionsOf(report, inline, IF_WRONG),
      { full: `For commit ${code(reviewed.slice(0, 7))}.${moved}` },
    ],
    BODY_BYTES,
  );
}

/** One click commits this text as it is, so it is offered only where nothing in it is hidden from the reader. */
function applicableSuggestion({ suggestion }: Finding): string {
  if (suggestion === null) return '';
  if (suggestion === '') return '```suggestion\n```';
  const text = `${linesOf(suggestion).join('\n')}\n`;
  return printable(text) === text ? fence(text, 'suggestion') : '';
}

/**
 * The findings that already have a comment among sreview's `own`. They are matched by id first. An id changes if
 * the model quotes a neighbouring line or names another category, so the rest are matched to the nearest unmatched
 * comment. A comment matches one finding at most, so a second defect in the same place is still posted.
 */
export function alreadyPosted(
  findings: Finding[],
  positions: ReadonlyMap<Finding, CommentPosition>,
  own: InlineComment[],
): { byId: Set<Finding>; nearby: Set<Finding> } {
  const marked = own.flatMap((comment) => {
    const [, source, key] = FINDING_MARKER.exec(comment.body ?? '') ?? [];
    return key ? [{ comment, source, key }] : [];
  });
  const postedKeys = new Set(marked.map(({ key }) => key));
  const reportedKeys = new Set(findings.map(keyOf));
  const byId = new Set(findings.filter((finding) => postedKeys.has(keyOf(finding))));
  const unmatched = new Set(
    marked.filter(({ source, key }) => source === 'reviewer' && !reportedKeys.has(key)).map(({ comment }) => comment),
  );

  const pairs = [...positions]
    .filter(([finding]) => finding.source === 'reviewer')
    .flatMap(([finding, position]) =>
      [...unmatched].map((comment) => ({ finding, comment, gap: gap(position, comment) })),
    )
    .filter((pair) => pair.gap <= NEARBY_LINES)
    .sort((a, b) => a.gap - b.gap);
  const nearby = new Set<Finding>();
  for (const { finding, comment } of pairs) {
    if (!byId.has(finding) && !nearby.has(finding) && unmatched.delete(comment)) nearby.add(finding);
  }
  return { byId, nearby };
}

function gap(position: CommentPosition, { path, side, line, start_line }: InlineComment): number {
  if (path !== position.path || side !== position.side || !line) return Number.POSITIVE_INFINITY;
  return Math.max(0, (start_line ?? line) - position.line, (position.start_line ?? position.line) - line);
}
