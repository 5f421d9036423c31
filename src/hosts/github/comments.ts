// What sreview writes on a pull request, and how it recognises its own comments.
import type { Finding } from '../../core/finding.ts';
import { fence } from '../../core/prompts.ts';
import type { Report } from '../../core/report.ts';
import { count, digest, printable } from '../../core/text.ts';
import { reviewSections } from '../../report/markdown/document.ts';
import { code } from '../../report/markdown/escape.ts';
import { findingArgument, findingFacts, findingHeading, suggestedDiff } from '../../report/markdown/finding.ts';
import { withinLimit } from '../../report/markdown/within-limit.ts';
import { linesOf } from '../../report/wording.ts';
import type { Comment } from './api.ts';

/** GitHub's limit is in characters. Counting bytes always stays within it. */
const BODY_BYTES = 65_536;
/** A dismissal that the pull request itself commits does not count. */
const IF_WRONG =
  "If a finding is wrong, a maintainer can rerun the job with its id in the action's `dismiss` input, or with `--dismiss ID`.";

// A marker counts only at the very start of a body. Further down, it could be text quoted from the change.
const FINDING_MARKER = /^<!-- sreview:finding (reviewer|guard) (\w+) -->/;
const SUMMARY_MARKER = /^<!-- sreview:summary (\w+) -->/;

export function keyOf(finding: Finding): string {
  return digest(finding.id).slice(0, 16);
}

export function markedFinding({ body }: Comment): { source: string; key: string } | null {
  const [, source, key] = FINDING_MARKER.exec(body ?? '') ?? [];
  return source && key ? { source, key } : null;
}

/** The commit that a summary comment is about, or null for any other comment. */
export function summarisedCommit({ body }: Comment): string | null {
  return SUMMARY_MARKER.exec(body ?? '')?.[1] ?? null;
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

export function reviewComment(comments: number): string {
  return `sreview has ${count(comments, 'new finding')} on this diff. Its summary comment has the verdict.`;
}

/** The summary holds every finding, so that none depends on its inline comment arriving. */
export function summaryBody(report: Report, inline: ReadonlySet<Finding>, reviewed: string, head: string): string {
  const moved = reviewed === head ? '' : ` **The pull request has since moved on to ${code(head.slice(0, 7))}.**`;
  return withinLimit(
    [
      { full: `<!-- sreview:summary ${reviewed} -->` },
      ...reviewSections(report, inline, IF_WRONG),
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
