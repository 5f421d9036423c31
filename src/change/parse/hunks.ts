import type { DiffLine, Hunk } from '../../core/diff.ts';
import { fromByteString } from '../../core/encoding.ts';
import type { UsageError } from '../../core/errors.ts';
import { type LineDecoration, type Lines, stripDecoration } from './lines.ts';
import { readLabel } from './paths.ts';
import { damaged, truncated, wordDiff } from './refusals.ts';

export const HUNK_HEADER = /^@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@ ?/;

export interface Edits {
  before: { name: string; stamp: string };
  after: { name: string; stamp: string };
  hunks: Hunk[];
  body: () => string;
}

export function atEdits(lines: Lines): boolean {
  return lines.text.startsWith('--- ') && lines.nextText.startsWith('+++ ');
}

/** Reads a `---` line, a `+++` line and the hunks under them. */
export function readEdits(lines: Lines): Edits {
  const { decoration } = lines;
  const before = readLabel(lines.take().slice(4));
  if (!lines.text.startsWith('+++ ')) throw damaged(lines, 'a +++ line is missing');
  const after = readLabel(lines.take().slice(4));
  const start = lines.fork();
  const hunks: Hunk[] = [];
  do hunks.push(readHunk(lines, decoration));
  while (lines.text.startsWith('@@'));
  const end = lines.offset;
  return { before, after, hunks, body: () => copyLines(start.fork(), end, decoration) };
}

function copyLines(lines: Lines, end: number, decoration: LineDecoration): string {
  const copied: string[] = [];
  for (; lines.offset < end; lines.advance()) {
    const line = stripDecoration(lines.raw, decoration);
    copied.push(line === '' || line === '\r' ? ` ${line}` : line);
  }
  return `${copied.join('\n')}\n`;
}

/** Goes by the counts in the `@@` line, since content can look like any header. */
function readHunk(lines: Lines, decoration: LineDecoration): Hunk {
  const start = lines.offset;
  const header = HUNK_HEADER.exec(lines.text);
  if (!header) throw damaged(lines, 'a hunk should start here with an @@ line');
  const heading = fromByteString(lines.take().slice(header[0].length));
  const hunk: Hunk = { oldStart: Number(header[1]), newStart: Number(header[3]), heading, lines: [] };
  let [oldLine, newLine] = [hunk.oldStart, hunk.newStart];
  const [oldEnd, newEnd] = [oldLine + Number(header[2] ?? 1), newLine + Number(header[4] ?? 1)];
  const fault = (what: string): UsageError =>
    looksLikeWordDiff(lines.source.slice(start, lines.offset + 2000), decoration) ? wordDiff() : damaged(lines, what);

  while (oldLine < oldEnd || newLine < newEnd) {
    const raw = stripDecoration(lines.raw, decoration);
    const kind = kindOf(raw);
    if (lines.done || (!kind && /^(diff -|@@ -|Index: |```)/.test(raw))) throw truncated(lines);
    if (!kind) throw fault('a line in a hunk starts with none of space, + and -');
    // A shell or an editor may drop the last newline, but a changed line that lacks it may have lost more.
    if (kind !== 'context' && lines.unterminated) throw truncated(lines);
    const line: DiffLine = {
      kind,
      text: raw === '\r' ? raw : fromByteString(raw.slice(1)),
      oldLine: kind === 'added' ? null : oldLine++,
      newLine: kind === 'removed' ? null : newLine++,
    };
    if (oldLine > oldEnd || newLine > newEnd) throw fault('a hunk does not match the counts in its @@ line');
    if (lines.keeps?.(line) ?? true) hunk.lines.push(line);
    else if (kind !== 'context') {
      hunk.omitted ??= { added: 0, removed: 0 };
      hunk.omitted[kind] += 1;
    }
    if (takeNoNewline(lines.advance(), decoration)) line.noNewline = true;
  }
  if (!hunk.omitted && hunk.lines.every(({ kind }) => kind === 'context')) throw fault('a hunk changes nothing');
  dropCarriageReturns(hunk.lines);
  return hunk;
}

/** An empty line is context whose space was trimmed away. */
function kindOf(raw: string): DiffLine['kind'] | null {
  if (raw[0] === '+') return 'added';
  if (raw[0] === '-') return 'removed';
  return raw[0] === ' ' || raw === '' || raw === '\r' ? 'context' : null;
}

/** The marker's words vary with the locale. */
function takeNoNewline(lines: Lines, decoration: LineDecoration): boolean {
  if (!stripDecoration(lines.raw, decoration).startsWith('\\')) return false;
  if (lines.unterminated && lines.text !== '\\ No newline at end of file') throw truncated(lines);
  if (!lines.text.startsWith('\\ ')) throw damaged(lines, 'a line in a hunk starts with a backslash');
  lines.advance();
  return true;
}

/** Drops CR if every line has it. If only some do, the line endings may be what changed. */
function dropCarriageReturns(lines: DiffLine[]): void {
  if (!lines.every((line) => line.noNewline || line.text.endsWith('\r'))) return;
  for (const line of lines) if (!line.noNewline) line.text = line.text.slice(0, -1);
}

function looksLikeWordDiff(hunk: string, { colour }: LineDecoration): boolean {
  const markedInBrackets = /\[-[^\n]{1,200}-\]|\{\+[^\n]{1,200}\+\}|\n~\r?\n/.test(hunk);
  const markedInColour = colour && /\[3[12]m[^+-]/.test(hunk) && !/\n.\[3[12]m[+-]/.test(hunk);
  return markedInBrackets || markedInColour;
}
