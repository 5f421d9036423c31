import { createHash } from 'node:crypto';
import { parsePatch } from 'diff';
import type { Finding } from '../../core/finding.ts';
import type { CommentPlacement, DiffSpan } from '../host.ts';
import { locateInPatch } from '../position.ts';
import type { DiffVersion, NotePosition } from './api.ts';

/** GitLab cuts a suggestion's reach to this many lines above its comment, and would then replace too few. */
const SUGGESTION_LINES_ABOVE = 100;

/** A line of a diff. On the side that lacks it, its number is that of the next line. */
interface PatchRow {
  sign: string;
  old: number;
  new: number;
}

export function place(finding: Finding, version: DiffVersion): CommentPlacement<NotePosition> | null {
  const file =
    version.diffs.find(({ new_path }) => new_path === finding.path) ??
    version.diffs.find(({ old_path }) => finding.side === 'old' && old_path === finding.path);
  if (!file?.diff) return null;
  const found = locateInPatch(finding, file.diff);
  if (!found) return null;
  const rows = rowsOf(file.diff).filter(({ sign }) => sign !== (finding.side === 'new' ? '-' : '+'));
  const [start, end] = [found.first, found.last].map((line) => rows.find((row) => row[finding.side] === line));
  if (!start || !end) return null;

  const pathHash = createHash('sha1').update(file.new_path).digest('hex');
  const rangeEnd = (row: PatchRow) => ({
    line_code: `${pathHash}_${row.old}_${row.new}`,
    type: row.sign === '+' ? 'new' : 'old',
    ...numbersOf(row),
  });
  return {
    position: {
      position_type: 'text',
      base_sha: version.base_commit_sha,
      start_sha: version.start_commit_sha,
      head_sha: version.head_commit_sha,
      old_path: file.old_path,
      new_path: file.new_path,
      ...numbersOf(end),
      ...(start !== end && { line_range: { start: rangeEnd(start), end: rangeEnd(end) } }),
    },
    replaceable: found.replaceable && found.last - found.first <= SUGGESTION_LINES_ABOVE,
  };
}

export function spanOf(position: NotePosition): DiffSpan | null {
  const side = position.new_line ? 'new' : 'old';
  const key = `${side}_line` as const;
  const last = position[key];
  if (!position.new_path || !last) return null;
  // Only the range's length is used, since a push may move the line and leave the range as it was.
  const [start, end] = [position.line_range?.start?.[key], position.line_range?.end?.[key]];
  return { path: position.new_path, side, first: start && end ? last - (end - start) : last, last };
}

function numbersOf(row: PatchRow): Pick<NotePosition, 'old_line' | 'new_line'> {
  return { ...(row.sign !== '+' && { old_line: row.old }), ...(row.sign !== '-' && { new_line: row.new }) };
}

function rowsOf(patch: string): PatchRow[] {
  return parsePatch(patch)
    .flatMap(({ hunks }) => hunks)
    .flatMap(({ lines, oldStart, oldLines, newStart, newLines }) => {
      // parsePatch adds one to the start of a side with no lines. GitLab counts from the header as it is written.
      const next = { old: oldLines ? oldStart : oldStart - 1, new: newLines ? newStart : newStart - 1 };
      return lines
        .map((line) => line.charAt(0))
        .filter((sign) => sign !== '\\')
        .map((sign) => ({
          sign,
          old: sign === '+' ? next.old : next.old++,
          new: sign === '-' ? next.new : next.new++,
        }));
    });
}
