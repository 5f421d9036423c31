import pLimit from 'p-limit';
import { isTestPath, languageOf } from '../../change/file-kinds.ts';
import { once } from '../../core/async.ts';
import type { FileChange } from '../../core/diff.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';
import { loadJavaScriptParser, needsParser } from './javascript.ts';
import { type Lexed, lex } from './lexer.ts';
import type { Line, ProgramSource, Source } from './types.ts';

type SourceRow = Pick<Line, 'number' | 'text' | 'changed'>;

/** Code past this column is minified or data. Cutting it bounds the work of every pattern. */
const WIDEST_LINE = 500;
const LARGEST_FILE_BYTES = 1_000_000;
/** Reads that are asked for together share one git process. */
const READS_AT_ONCE = 64;
const NOT_HAND_WRITTEN = /(^|\/)(node_modules|vendor|third_party|dist)\/|\.min\.js$|\.pb\.go$|_pb2\.py$/;
const SAMPLE_DATA = /(^|\/)(fixtures?|__fixtures__|testdata|__snapshots__|resources)\//;

/** A change to a test can trigger a rule only if it has one of these words, or removes a line. */
const TEST_WORDS =
  /assert|expect|should|test|skip|only|ignore|mock|patch|return|disable|assum|todo|\b[xf]?(it|describe)\b/i;
/** The same for any file. The rest of the file tells a stub from a base class, or a string from a comment. */
const CODE_WORDS =
  /implement|todo|review|instructions|\b(ai|llms?|claude|chatgpt|copilot)\b|noqa|nolint|ignore|disable|suppress|allow\(|@ts-|coverage|thresh|under|exclu|test|assert|^\W*\w+\W+\d+\W*$/i;

/** The change's files, each read whole where the diff alone could mislead a rule. One read serves both sides. */
export async function readSources(files: FileChange[], head: Files | null): Promise<Source[]> {
  const read = await pLimit(READS_AT_ONCE).map(
    files.filter((file) => !file.binary && !NOT_HAND_WRITTEN.test(file.path)),
    async (file) => {
      const relevant = mayTriggerRule(file);
      const bytes = head && relevant && !isShownWhole(file) ? await head.read(file.path) : null;
      return { file, relevant, content: bytes && bytes.length <= LARGEST_FILE_BYTES ? decodeBytes(bytes) : null };
    },
  );
  const loadParser = once(loadJavaScriptParser);
  const sources: Source[] = [];
  for (const { file, relevant, content } of read) {
    const language = SAMPLE_DATA.test(file.path) ? null : languageOf(file.path);
    const whole = content !== null || isShownWhole(file);
    const mayParse = relevant && whole && language === 'javascript';
    const classify = async (texts: string[], path: string): Promise<Lexed[]> => {
      const lexed = language ? lex(texts, language) : [];
      return mayParse && needsParser(lexed, path) ? ((await loadParser())(texts, path) ?? lexed) : lexed;
    };
    const { before, after } = rowsOf(file, content);
    sources.push({
      file,
      language,
      whole,
      before: await linesOf(before, file.path, 'old', (texts) => classify(texts, file.oldPath ?? file.path)),
      after: await linesOf(after, file.path, 'new', (texts) => classify(texts, file.path)),
    });
  }
  return sources;
}

function isShownWhole(file: FileChange): boolean {
  return file.status === 'added' || file.status === 'deleted';
}

function mayTriggerRule(file: FileChange): boolean {
  if (/\.(md|lock|snap|sum)$|-lock\.\w+$/.test(file.path)) return false;
  const isTest = isTestPath(file.path);
  if (isTest && languageOf(file.path) && file.removed > 0) return true;
  const hasWord = (text: string): boolean => CODE_WORDS.test(text) || (isTest && TEST_WORDS.test(text));
  return file.hunks.some((hunk) =>
    hunk.lines.some(({ kind, text }) => kind !== 'context' && hasWord(text.slice(0, WIDEST_LINE))),
  );
}

/** Both sides of the file: the diff's lines, with the gaps between hunks filled from `content` if it was read. */
function rowsOf(file: FileChange, content: string | null): { before: SourceRow[]; after: SourceRow[] } {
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
  return { before, after };
}

async function linesOf(
  rows: SourceRow[],
  path: string,
  side: Line['side'],
  classify: (texts: string[]) => Promise<Lexed[]>,
): Promise<Line[]> {
  const runs = runsOf(rows).map(async (run) => {
    const texts = run.map(({ text }) => text.replace(/^\ufeff|\r$/g, ''));
    const lexed = await classify(texts);
    return run.map(({ number, changed }, index) => {
      const text = texts[index] ?? '';
      const { code = text, uncommented = text, comment = '', continued = false } = lexed[index] ?? {};
      // No object spread, which is slow over this many lines.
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
  return (await Promise.all(runs)).flat();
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
export function withoutFormatting(text: string): string {
  return text.replace(/[\s'"`;,]/g, '');
}

/** Counts `keys`. The returned function removes one occurrence of a key, and says whether there was one left. */
export function multisetOf(keys: string[]): (key: string) => boolean {
  const counts = new Map<string, number>();
  for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
  return (key) => {
    const left = counts.get(key) ?? 0;
    counts.set(key, left - 1);
    return left > 0;
  };
}
