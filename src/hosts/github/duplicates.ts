import type { Finding } from '../../core/finding.ts';
import type { CommentPosition, InlineComment } from './api.ts';
import { keyOf, markedFinding } from './comments.ts';

const NEARBY_LINES = 3;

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
    const marker = markedFinding(comment);
    return marker ? [{ comment, ...marker }] : [];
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
