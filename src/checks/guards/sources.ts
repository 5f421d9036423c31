import pLimit from 'p-limit';
import { isTestPath, type Language, languageOf } from '../../change/file-kinds.ts';
import type { FileChange } from '../../core/diff.ts';
import { decodeBytes } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import { lex } from './lexer.ts';
import type { Line, ProgramSource, Source } from './types.ts';

type SourceRow = Pick<Line, 'number' | 'text' | 'changed'>;

/** Code past this column is minified or data. Cutting it bounds the work of every pattern. */
const WIDEST_LINE = 500;
const LARGEST_FILE_BYTES = 1_000_000;
/** Reads that are asked for together share one git process. */
const READS_AT_ONCE = 64;
const NOT_HAND_WRITTEN = /(^|\/)(node_modules|vendor|third_party|dist)\/|\.min\.js$|\.pb\.go$|_pb2\.py$/;
const SAMPLE_DATA = /(^|\/)(fixtures?|__fixtures__|testdata|__snapshots__|resources)\//;

/** Words without which a change to a test cannot trip a rule. */
const TEST_WORDS =
  /assert|expect|should|test|skip|only|ignore|mock|patch|return|disable|assum|todo|\b[xf]?(it|describe)\b/i;
/** The same for other files, where the rest of the file tells a stub from a base class, or a string from a comment. */
const CODE_WORDS =
  /implement|todo|review|instructions|noqa|nolint|ignore|disable|suppress|allow\(|@ts-|coverage|thresh|under|exclu|test|assert|^\W*\w+\W+\d+\W*$/i;

/** The change's files, each read whole where the diff alone could mislead a rule. One read serves both sides. */
export async function readSources(files: FileChange[], head: Files | null): Promise<Source[]> {
  const limit = pLimit(READS_AT_ONCE);
  return Promise.all(
    files
      .filter((file) => !file.binary && !NOT_HAND_WRITTEN.test(file.path))
      .map(async (file) => {
        const bytes = head && needsContext(file) ? await limit(() => head.read(file.path)) : null;
        return sourceOf(file, bytes && bytes.length <= LARGEST_FILE_BYTES ? decodeBytes(bytes) : null);
      }),
  );
}

function isShownWhole(file: FileChange): boolean {
  return file.status === 'added' || file.status === 'deleted';
}

function needsContext(file: FileChange): boolean {
  if (isShownWhole(file) || /\.(md|lock|snap|sum)$|-lock\.\w+$/.test(file.path)) return false;
  const isTest = isTestPath(file.path);
  if (isTest && languageOf(file.path) && file.removed > 0) return true;
  const words = isTest ? TEST_WORDS : CODE_WORDS;
  return file.hunks.some((hunk) =>
    hunk.lines.some(({ kind, text }) => kind !== 'context' && words.test(text.slice(0, WIDEST_LINE))),
  );
}

function sourceOf(file: FileChange, content: string | null): Source {
  const before: SourceRow[] = [];
  const after: SourceRow[] = [];
  const unchanged = content?.split('\n') ?? [];
  const copyUpTo = (end: number): void => {
    for (const text of content === null ? [] : unchanged.slice(after.length, end)) {
      before.push({ number: before.length + 1, text, changed: false });
      after.push({ number: after.length + 1, text, changed: false });
    }
  };
  for (const { kind, text, oldLine, newLine } of file.hunks.flatMap((hunk) => hunk.lines)) {
    copyUpTo(newLine === null ? after.length + (oldLine ?? 0) - before.length - 1 : newLine - 1);
    if (oldLine !== null) before.push({ number: oldLine, text, changed: kind !== 'context' });
    if (newLine !== null) after.push({ number: newLine, text, changed: kind !== 'context' });
  }
  copyUpTo(unchanged.length);
  const language = SAMPLE_DATA.test(file.path) ? null : languageOf(file.path);
  return {
    file,
    language,
    before: linesOf(before, file.path, 'old', language),
    after: linesOf(after, file.path, 'new', language),
    whole: content !== null || isShownWhole(file),
  };
}

function linesOf(rows: SourceRow[], path: string, side: Line['side'], language: Language | null): Line[] {
  return runsOf(rows).flatMap((run) => {
    const texts = run.map(({ text }) => text.replace(/^\ufeff|\r$/g, ''));
    const lexed = language ? lex(texts, language) : [];
    return run.map(({ number, changed }, index) => {
      const text = texts[index] ?? '';
      const { code = text, uncommented = text, comment = '', continued = false } = lexed[index] ?? {};
      // Spelt out, because spreading made this the slowest line of a large review.
      return {
        path,
        side,
        number,
        changed,
        text,
        code: code.slice(0, WIDEST_LINE).trimEnd(),
        uncommented: uncommented.slice(0, WIDEST_LINE),
        comment,
        continued,
      };
    });
  });
}

/** Splits lines wherever their numbers jump. */
export function runsOf<T extends { number: number }>(lines: T[]): T[][] {
  const runs: T[][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run?.at(-1)?.number === line.number - 1) run.push(line);
    else runs.push([line]);
  }
  return runs;
}

export function isProgram(source: Source): source is ProgramSource {
  return source.language !== null;
}

export function changedIn(lines: Line[]): Line[] {
  return lines.filter((line) => line.changed);
}

export function indentOf(line: Line): number {
  return line.text.length - line.text.trimStart().length;
}

/** Equal for two lines that differ only in spacing, quotes or punctuation. */
export function shapeOf(text: string): string {
  return text.replace(/[\s'"`;,]/g, '');
}

/** Takes one `key` out of a tally of them, and says whether there was one. */
export function countBy(keys: string[]): (key: string) => boolean {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (key) => {
    const left = counts.get(key) ?? 0;
    counts.set(key, left - 1);
    return left > 0;
  };
}
