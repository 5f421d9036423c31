import type { Finding } from '../../core/finding.ts';
import type { CommentPlacement, DiffSpan } from '../host.ts';
import { locateInPatch } from '../position.ts';
import type { CommentPosition, InlineComment, PullFile } from './api.ts';

export function place(finding: Finding, files: PullFile[]): CommentPlacement<CommentPosition> | null {
  const file =
    files.find(({ filename }) => filename === finding.path) ??
    files.find(({ previous_filename }) => finding.side === 'old' && previous_filename === finding.path);
  const found = file?.patch && locateInPatch(finding, file.patch);
  if (!found) return null;
  const { first, last, replaceable } = found;
  const side = finding.side === 'new' ? 'RIGHT' : 'LEFT';
  return {
    position: { path: file.filename, side, line: last, ...(first < last && { start_line: first, start_side: side }) },
    replaceable,
  };
}

export function spanOf({ path, side, line, start_line }: CommentPosition | InlineComment): DiffSpan | null {
  return side && line ? { path, side: side === 'LEFT' ? 'old' : 'new', first: start_line ?? line, last: line } : null;
}
