import pLimit from 'p-limit';
import { isTestPath, type Language, languageOf } from '../../change/file-kinds.ts';
import { once } from '../../core/async.ts';
import { type FileChange, linesIn } from '../../core/diff.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';
import { type JavaScriptParser, loadJavaScriptParser, needsParser } from './javascript.ts';
import { lex } from './lexer.ts';
import type { Line, Source } from './types.ts';

type LoadParser = () => Promise<JavaScriptParser>;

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
    const { before, after } = linesOf(file, content);
    const parser = relevant && whole && language === 'javascript' ? loadParser : null;
    if (language) {
      for (const run of runsOf(before)) await classify(run, language, file.oldPath ?? file.path, parser);
      for (const run of runsOf(after)) await classify(run, language, file.path, parser);
    }
    sources.push({ file, language, whole, before, after });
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
function linesOf(file: FileChange, content: string | null): Pick<Source, 'before' | 'after'> {
  const before: Line[] = [];
  const after: Line[] = [];
  const unchanged = content?.split('\n') ?? [];
  const copyUpTo = (end: number): void => {
    for (const text of unchanged.slice(after.length, end)) {
      before.push(codeLine(file, 'old', before.length + 1, text, false));
      after.push(codeLine(file, 'new', after.length + 1, text, false));
    }
  };
  for (const { kind, text, oldLine, newLine } of linesIn(file.hunks)) {
    copyUpTo(newLine === null ? after.length + (oldLine ?? 0) - before.length - 1 : newLine - 1);
    if (oldLine !== null) before.push(codeLine(file, 'old', oldLine, text, kind !== 'context'));
    if (newLine !== null) after.push(codeLine(file, 'new', newLine, text, kind !== 'context'));
  }
  copyUpTo(unchanged.length);
  return { before, after };
}

/** A line counts as all code until `classify` finds its strings and comments. */
function codeLine({ path }: FileChange, side: Line['side'], number: number, raw: string, changed: boolean): Line {
  const text = raw.slice(raw.startsWith('\ufeff') ? 1 : 0, raw.endsWith('\r') ? -1 : undefined);
  const uncommented = text.slice(0, WIDEST_LINE);
  return { path, side, number, changed, text, code: uncommented.trimEnd(), uncommented, comment: '', continued: false };
}

async function classify(run: Line[], language: Language, path: string, loadParser: LoadParser | null): Promise<void> {
  const texts = run.map(({ text }) => text);
  const lexed = lex(texts, language);
  const parsed = loadParser && needsParser(lexed, path) ? (await loadParser())(texts, path) : null;
  for (const [index, { code, uncommented, comment, continued }] of (parsed ?? lexed).entries()) {
    const line = run[index] as Line;
    line.code = code.slice(0, WIDEST_LINE).trimEnd();
    line.uncommented = uncommented.slice(0, WIDEST_LINE);
    line.comment = comment;
    line.continued = continued;
  }
}

/** Splits lines wherever their numbers jump. */
export function runsOf(lines: Line[]): Line[][] {
  const runs: Line[][] = [];
  for (const line of lines) {
    const run = runs.at(-1);
    if (run?.at(-1)?.number === line.number - 1) run.push(line);
    else runs.push([line]);
  }
  return runs;
}

export function changedIn(lines: Line[]): Line[] {
  return lines.filter((line) => line.changed);
}

/** The added lines, then the removed ones. */
export function editsOf({ before, after }: Source): Line[] {
  return changedIn([...after, ...before]);
}

export function uncommentedText(lines: Line[]): string {
  return lines.map((line) => line.uncommented).join(' ');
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
