import type { Finding } from '../core/finding.ts';
import { fence } from '../core/prompts.ts';
import type { Report } from '../core/report.ts';
import { digest, listSome, printable } from '../core/text.ts';
import { type MarkdownSection, sectionsOf, withinLimit } from '../report/markdown/document.ts';
import { code } from '../report/markdown/escape.ts';
import { findingArgument, findingFacts, findingHeading, suggestedDiff } from '../report/markdown/finding.ts';
import { linesOf } from '../report/wording.ts';
import { type CommentBodies, type DiffSpan, type OwnComment, type OwnThread, UNCOMMITTED } from './host.ts';

// What sreview writes on a pull request, and how it recognises its own comments.

/** How one host's comments differ from another's. */
interface CommentStyle {
  /** The host's word for a pull request. */
  noun: string;
  limitBytes: number;
  /** How to dismiss a finding. A dismissal that the pull request itself commits does not count. */
  ifWrong: string;
  /** The label of a code block that replaces the finding's lines. */
  suggestionLabel(finding: Finding): string;
  /** Escapes what only this host gives a meaning. */
  finish?(markdown: string): string;
}

const NEARBY_LINES = 3;

// A marker counts only at the very start of a body. Further down, it could be text quoted from the change.
const FINDING_MARKER = /^<!-- sreview:finding (reviewer|guard) (\w+) -->/;
const FIXED_MARKER = /^<!-- sreview:fixed (\w+) -->/;
const SUMMARY_MARKER = /^<!-- sreview:(summary[\w-]*) (\w+) -->/;

function keyOf(finding: Pick<Finding, 'id'>): string {
  return digest(finding.id).slice(0, 16);
}

/** Each set of paths has a summary of its own, so that none replaces a verdict on other files. */
function summaryKind({ paths }: Report): string {
  return paths ? `summary-${digest(...paths).slice(0, 16)}` : 'summary';
}

/** The commit that a summary of the same paths as this report's is about, or null for any other comment. */
export function summarisedCommit({ body }: OwnComment, report: Report): string | null {
  const [, kind, commit = null] = SUMMARY_MARKER.exec(body) ?? [];
  return kind === summaryKind(report) ? commit : null;
}

export function commentBodies({
  noun,
  limitBytes,
  ifWrong,
  suggestionLabel,
  finish = String,
}: CommentStyle): CommentBodies {
  const joined = (sections: MarkdownSection[]): string => finish(withinLimit(sections, limitBytes));
  return {
    inlineBody(finding, replaceable) {
      const suggestion = replaceable && applicableSuggestion(finding, suggestionLabel(finding));
      return joined([
        { full: `<!-- sreview:finding ${finding.source} ${keyOf(finding)} -->` },
        { full: findingHeading(finding) },
        { full: findingArgument(finding), brief: '' },
        { full: suggestion || suggestedDiff(finding), brief: '' },
        { full: findingFacts(finding) },
      ]);
    },

    bodyOnceFixed(body, { fixed = [] }, commit) {
      const isFixed = (key: string | undefined): boolean => fixed.some((finding) => keyOf(finding) === key);
      // An earlier run marked it, but may have failed to resolve its thread.
      if (isFixed(FIXED_MARKER.exec(body)?.[1])) return body;
      const [marker = '', , key] = FINDING_MARKER.exec(body) ?? [];
      if (!isFixed(key)) return null;
      const [heading = '', ...rest] = body.slice(marker.length).trim().split('\n\n');
      const notice = `✅ **Fixed** in ${code(commit.slice(0, 7))}: its repro passes.`;
      return joined([
        { full: `<!-- sreview:fixed ${key} -->` },
        { full: notice },
        { full: heading },
        { full: rest.join('\n\n'), brief: '' },
      ]);
    },

    summaryBody(report, inline, reviewed, head) {
      const moved = reviewed === head ? '' : ` **The ${noun}'s newest commit is ${code(head.slice(0, 7))}.**`;
      const subject = reviewed === UNCOMMITTED ? 'uncommitted work' : `commit ${code(reviewed.slice(0, 7))}`;
      const paths = report.paths?.map((path) => code(path));
      return joined([
        { full: `<!-- sreview:${summaryKind(report)} ${reviewed} -->` },
        { full: paths ? `**This review is limited to ${listSome(paths)}.**` : '' },
        ...sectionsOf(report, inline, ifWrong),
        { full: `For ${subject}.${moved}` },
      ]);
    },
  };
}

/** One click commits this text as it is, so it is offered only where nothing in it is hidden from the reader. */
function applicableSuggestion({ suggestion }: Finding, label: string): string {
  if (suggestion === null) return '';
  if (suggestion === '') return `\`\`\`${label}\n\`\`\``;
  const text = `${linesOf(suggestion).join('\n')}\n`;
  return printable(text) === text ? fence(text, label) : '';
}

/**
 * The findings that already have a comment among sreview's `own`. They are matched by id first. An id changes if
 * the model quotes a neighbouring line or names another category, so the rest are matched to the nearest unmatched
 * comment. A comment matches one finding at most, so a second defect in the same place is still posted.
 */
export function alreadyPosted(
  findings: Finding[],
  spans: ReadonlyMap<Finding, DiffSpan | null>,
  own: OwnThread[],
): { byId: Set<Finding>; nearby: Set<Finding> } {
  const marked = own.flatMap((comment) => {
    const [, source, key] = FINDING_MARKER.exec(comment.body) ?? [];
    return key ? [{ comment, source, key }] : [];
  });
  const postedKeys = new Set(marked.map(({ key }) => key));
  const reportedKeys = new Set(findings.map(keyOf));
  const byId = new Set(findings.filter((finding) => postedKeys.has(keyOf(finding))));
  const unmatched = new Set(
    marked.filter(({ source, key }) => source === 'reviewer' && !reportedKeys.has(key)).map(({ comment }) => comment),
  );

  const pairs = [...spans]
    .filter(([finding]) => finding.source === 'reviewer')
    .flatMap(([finding, span]) => [...unmatched].map((comment) => ({ finding, comment, gap: gap(span, comment.span) })))
    .filter((pair) => pair.gap <= NEARBY_LINES)
    .sort((a, b) => a.gap - b.gap);
  const nearby = new Set<Finding>();
  for (const { finding, comment } of pairs) {
    if (!byId.has(finding) && !nearby.has(finding) && unmatched.delete(comment)) nearby.add(finding);
  }
  return { byId, nearby };
}

function gap(a: DiffSpan | null, b: DiffSpan | null): number {
  if (!a || !b || a.path !== b.path || a.side !== b.side) return Number.POSITIVE_INFINITY;
  return Math.max(0, b.first - a.last, a.first - b.last);
}
