import { isTestPath } from '../change/file-kinds.ts';
import type { DiffLine, FileChange } from '../core/diff.ts';
import { decodeBytes } from '../core/encoding.ts';
import type { Finding } from '../core/finding.ts';
import { type CellLine, isNotebook } from '../core/notebook/cells.ts';
import { unescapeJson } from '../core/notebook/fragments.ts';
import { joinLines } from '../core/notebook/view.ts';
import { squeeze } from '../core/text.ts';
import type { Files } from '../git/types.ts';
import type { Masker } from '../secrets/masker.ts';

import { maskedLines } from '../tools/masked-lines.ts';
import { projectPath } from '../tools/paths.ts';
import type { Citation } from './submission.ts';

export type Place = Pick<Finding, 'path' | 'line' | 'endLine' | 'side' | 'quote' | 'frame'>;

interface NumberedLine {
  line: number;
  text: string;
  /** The nearest number that the reviewer was shown, which is what its claimed line goes by. */
  shownAt: number;
  changed: boolean;
}

/** Adjacent lines of one side of a file. */
interface Passage {
  side: 'new' | 'old';
  lines: NumberedLine[];
  /** Made by the first search. */
  squeezed?: SqueezedText;
}

/** Lines joined without their white space, and where each of them starts. */
interface SqueezedText {
  joined: string;
  starts: number[];
}

interface Match {
  /** Made on demand, since a common line has thousands of matches in a large file. */
  place(): Place;
  side: Passage['side'];
  /** How far it is from the claimed line. */
  distance: number;
  changed: boolean;
}

const FRAME_LINES = 2;
const MIN_FRAGMENT_CHARACTERS = 4;
/** A longer file may be quoted by many parts, so its passages are worth their memory. */
const LONG_FILE_LINES = 2000;

function passagesOfDiff(file: FileChange): Passage[] {
  return file.hunks.flatMap((hunk) => {
    const sides: [Passage, Passage] = [
      { side: 'new', lines: [] },
      { side: 'old', lines: [] },
    ];
    let shownAt = hunk.newStart;
    for (const { kind, text, oldLine, newLine } of hunk.lines) {
      const changed = kind !== 'context';
      if (newLine !== null) sides[0].lines.push({ line: newLine, text, shownAt: newLine, changed });
      if (oldLine !== null) sides[1].lines.push({ line: oldLine, text, shownAt: newLine ?? shownAt, changed });
      if (newLine !== null) shownAt = newLine + 1;
    }
    return sides;
  });
}

export function passageOfFile(lines: CellLine[], side: Passage['side']): Passage {
  return { side, lines: lines.map(({ line, text }) => ({ line, text, shownAt: line, changed: false })) };
}

function placeIn(passage: Passage, path: string, first: number, last: number): Place {
  const quoted = passage.lines.slice(first, last + 1);
  return {
    path,
    side: passage.side,
    line: quoted[0]?.line ?? 1,
    endLine: quoted.at(-1)?.line ?? 1,
    quote: quoted.map(({ text }) => text).join('\n'),
    frame: passage.lines
      .slice(Math.max(0, first - FRAME_LINES), last + FRAME_LINES + 1)
      .map(({ line, text }) => ({ line, text })),
  };
}

/** The quote as given, and with the line numbers or diff markers that a model may have copied along. */
function readingsOf(quote: string, path: string): string[] {
  const readings = [quote, quote.replace(/^\s*[+-]/gm, ''), quote.replace(/^\s*(\d+[\t :|]?\s*[+-]?|[+-])/gm, '')];
  // A command shows a notebook as JSON.
  const fromJson = (text: string): string => unescapeJson(text.replace(/^\s*"|(?<!\\)",?\s*$/gm, ''));
  if (isNotebook(path)) readings.push(...readings.map(fromJson));
  return [...new Set(readings.map(squeeze))].filter(Boolean);
}

function squeezeLines(lines: NumberedLine[]): SqueezedText {
  const starts: number[] = [];
  let joined = '';
  for (const line of lines) {
    const text = squeeze(line.text);
    starts.push(joined.length);
    if (text) joined += `${text} `;
  }
  return { joined, starts };
}

/** Every place where `wanted`, already squeezed, stands in a passage. White space does not count. */
export function matchesIn(passage: Passage, path: string, wanted: string, claimedLine: number): Match[] {
  passage.squeezed ??= squeezeLines(passage.lines);
  const { joined, starts } = passage.squeezed;
  const matches: Match[] = [];
  let first = 0;
  for (let at = joined.indexOf(wanted); at >= 0; at = joined.indexOf(wanted, starts[first + 1] ?? joined.length)) {
    while ((starts[first + 1] ?? Infinity) <= at) first++;
    let last = first;
    while ((starts[last + 1] ?? Infinity) < at + wanted.length) last++;
    // A letter or a bracket is found in any file, and shows nothing.
    if (wanted.length < MIN_FRAGMENT_CHARACTERS && squeeze(passage.lines[first]?.text ?? '') !== wanted) continue;
    const start = first;
    const lines = passage.lines.slice(start, last + 1);
    matches.push({
      place: () => placeIn(passage, path, start, last),
      side: passage.side,
      distance: lines.reduce((least, { shownAt }) => Math.min(least, Math.abs(shownAt - claimedLine)), Infinity),
      changed: lines.some(({ changed }) => changed),
    });
  }
  return matches;
}

/** The claimed line chooses; among equals, new code comes before old, and changed before unchanged. */
function bestMatch(matches: Match[]): Match | undefined {
  const rank = (match: Match): number => Number(match.side === 'old') * 2 + Number(!match.changed);
  return matches.toSorted((a, b) => a.distance - b.distance || rank(a) - rank(b))[0];
}

/** The code under review, masked as the reviewer sees it, in which quotes are looked up. */
export class Code {
  private readonly changed = new Map<string, FileChange>();
  private readonly longPassages = new Map<FileChange, Passage[]>();
  private readonly longFiles = new Map<string, { text: string; passage: Passage }>();

  constructor(
    files: FileChange[],
    private readonly revisions: { base: Files; head: Files } | null,
    private readonly masker: Masker,
  ) {
    for (const file of files) if (file.status === 'renamed' && file.oldPath) this.changed.set(file.oldPath, file);
    for (const file of files) this.changed.set(file.path, file);
  }

  /** Where a quote really is, or null. The claimed line only chooses among matches. */
  async locate(citation: Citation): Promise<Place | null> {
    const file = this.fileNamed(citation.path);
    const path = file?.path ?? projectPath(citation.path);
    if (!path) return null;
    const claimed = citation.line ?? 0;
    const inDiff = file ? this.passagesOf(file) : [];
    for (const wanted of readingsOf(citation.quote, path)) {
      const search = (passages: Passage[]): Match[] =>
        passages.flatMap((passage) => matchesIn(passage, path, wanted, claimed));
      const shown = bestMatch(search(inDiff).filter((match) => match.changed || match.side === 'new'));
      if (shown?.distance === 0) return shown.place();
      const inTree = bestMatch(search(await this.whole(path, 'new')));
      // A match in the diff wins over one elsewhere in the file, unless that one is exactly at the claimed line.
      if (shown) return inTree?.distance === 0 ? inTree.place() : shown.place();
      const found = inTree ?? (file && bestMatch(search(await this.whole(file.oldPath ?? path, 'old'))));
      if (found) return found.place();
    }
    return null;
  }

  /** Where a quote is, if the change put it in the place of other lines of a test that was already there. */
  async rewrittenTest(citation: Citation): Promise<Place | null> {
    const place = await this.locate(citation);
    const file = place && this.changed.get(place.path);
    // Rust keeps its unit tests in the file that they test.
    const isTest = place && (isTestPath(place.path) || (place.path.endsWith('.rs') && /\bassert/.test(place.quote)));
    if (!file || !isTest || place.side !== 'new') return null;
    const isQuoted = ({ kind, newLine }: DiffLine): boolean =>
      kind === 'added' && Number(newLine) >= place.line && Number(newLine) <= place.endLine;
    return file.hunks.some(({ lines }) => lines.some(isQuoted) && lines.some(({ kind }) => kind === 'removed'))
      ? place
      : null;
  }

  /** The place of a line that the diff shows. */
  at(path: string, line: number, side: Place['side']): Place {
    const file = this.changed.get(path);
    for (const passage of file ? this.passagesOf(file) : []) {
      const index = passage.side === side ? passage.lines.findIndex((candidate) => candidate.line === line) : -1;
      if (index >= 0) return placeIn(passage, path, index, index);
    }
    return { path, line, endLine: line, side, quote: '', frame: [] };
  }

  private passagesOf(file: FileChange): Passage[] {
    const passages = this.longPassages.get(file) ?? passagesOfDiff(file);
    if (file.added + file.removed > LONG_FILE_LINES) this.longPassages.set(file, passages);
    return passages;
  }

  private fileNamed(name: string): FileChange | undefined {
    const candidates = [name, projectPath(name) ?? '', name.replace(/^"(.*)"$/, '$1'), name.replace(/^[ab]\//, '')];
    return candidates.map((candidate) => this.changed.get(candidate)).find(Boolean);
  }

  private async whole(path: string, side: Place['side']): Promise<Passage[]> {
    const key = `${side} ${path}`;
    const kept = this.longFiles.get(key);
    // The masker may have learnt a secret since.
    if (kept && this.masker.hideKnown(kept.text) === kept.text) return [kept.passage];
    const bytes = await this.revisions?.[side === 'new' ? 'head' : 'base'].read(path);
    if (!bytes) return [];
    const { lines } = await maskedLines(path, decodeBytes(bytes), this.masker);
    const passage = passageOfFile(lines, side);
    if (lines.length > LONG_FILE_LINES) this.longFiles.set(key, { text: joinLines(lines), passage });
    return [passage];
  }
}
