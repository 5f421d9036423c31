import { parsePatch } from 'diff';
import type { Finding } from '../core/finding.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import { cellLineOf } from '../core/notebook/fragments.ts';
import { linesOf } from '../report/wording.ts';

interface QuotedLines {
  first: number;
  last: number;
  /** They are exactly the quoted lines of the new code, so a suggestion can replace them. */
  replaceable: boolean;
}

/** One side of a hunk, by line number. */
type HunkSide = Map<number, { text: string; changed: boolean }>;

/**
 * The lines that a finding's comment goes on in the host's own diff of its file, or null if its quoted code is not
 * shown there. A host refuses a bad position, and silently accepts a valid position on the wrong code.
 */
export function locateInPatch(finding: Finding, patch: string): QuotedLines | null {
  const quote = linesOf(finding.quote);
  const hunks = hunkSides(patch, finding.side, isNotebook(finding.path) ? cellLineOf : String);
  const claimed = hunks.map((hunk) => matchingLines(finding, quote, hunk, finding.line));
  const lines = claimed.find(({ length }) => length > 0) ?? shifted(finding, quote, hunks) ?? [];
  const [first, last] = [lines[0], lines.at(-1)];
  if (first === undefined || last === undefined) return null;
  const isWhole = lines.length === quote.length && quote.length === finding.endLine - finding.line + 1;
  return { first, last, replaceable: finding.side === 'new' && isWhole };
}

/** CI often reviews a merge with the base, where line numbers differ. The quote must then match in exactly one place. */
function shifted(finding: Finding, quote: string[], hunks: HunkSide[]): number[] | undefined {
  const matches = hunks.flatMap((hunk) =>
    [...hunk.keys()]
      .filter((start) => neighboursAgree(finding, hunk, start - finding.line))
      .map((start) => matchingLines(finding, quote, hunk, start))
      .filter((lines) => lines.length === quote.length),
  );
  return matches.length === 1 ? matches[0] : undefined;
}

function neighboursAgree({ frame, line: first, endLine: last }: Finding, hunk: HunkSide, shift: number): boolean {
  const shown = frame.filter(({ line }) => (line < first || line > last) && hunk.has(line + shift));
  return shown.length > 0 && shown.every(({ line, text }) => same(hunk.get(line + shift)?.text, text));
}

/** The lines of a quote from `start` that can take a comment in this hunk; none if the hunk has other text there. */
function matchingLines(finding: Finding, quote: string[], hunk: HunkSide, start: number): number[] {
  const shown = quote.map((_, index) => start + index).filter((line) => hunk.has(line));
  if (!shown.every((line) => same(hunk.get(line)?.text, quote[line - start]))) return [];
  // The old side takes comments on removed lines alone.
  return shown.filter((line) => finding.side === 'new' || hunk.get(line)?.changed);
}

function same(a: string | undefined, b: string | undefined): boolean {
  const bare = (text: string | undefined): string | undefined => text?.replace(/^\ufeff|\r$/g, '');
  return bare(a) === bare(b);
}

function hunkSides(patch: string, side: Finding['side'], read: (text: string) => string): HunkSide[] {
  const sign = side === 'new' ? '+' : '-';
  return parsePatch(patch).flatMap(({ hunks }) =>
    hunks.map(({ lines, oldStart, newStart }) => {
      const start = side === 'new' ? newStart : oldStart;
      const own = lines.filter((line) => line === '' || line.startsWith(' ') || line.startsWith(sign));
      return new Map(
        own.map((line, index) => [start + index, { text: read(line.slice(1)), changed: line.startsWith(sign) }]),
      );
    }),
  );
}
