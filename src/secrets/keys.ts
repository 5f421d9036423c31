// Private keys are masked line by line: a hunk or a range of lines may show only some of one, with a marker
// column, a line number or a quotation mark in front of each.
import { classChangeRate, type Secret } from './secret.ts';

export const PRIVATE_KEY = 'private key';

/** Also matches `\n` and `\r` escapes, so that their letter is not read as the start of the next line. */
const BASE64 = /\\[nr]|(?:(?<![A-Za-z\d/])|(?<=\\[nr]))[A-Za-z\d/][A-Za-z\d+/]{39,20000}={0,2}/g;
const LAST_LINE = /\\[nr]|[A-Za-z\d/][A-Za-z\d+/]+={0,2}(?=\\[nr]|["'`,+ \\]{0,6}\r?\n| ?$)/g;
const BOUNDARY = /-----(BEGIN|END) ?([A-Z\d ]{1,40})-----/g;
/** The most text between two lines of one key: enough for a path and a line number, or for encryption headers. */
const LONGEST_GAP = 240;

interface Base64Run {
  start: number;
  end: number;
  lines: { start: number; value: string }[];
}

export function findKeys(text: string): Secret[] {
  return findRuns(text).flatMap((run): Secret[] => {
    const before = [...text.slice(Math.max(run.start - LONGEST_GAP, 0), run.start).matchAll(BOUNDARY)].at(-1);
    const [after] = text.slice(run.end, run.end + LONGEST_GAP).matchAll(BOUNDARY);
    const closing = after?.[1] === 'END' ? after : undefined;
    const label = before?.[1] === 'BEGIN' ? before[2] : closing?.[2];

    if (label === undefined) {
      const lines = run.lines.filter((line) => isKeyShaped(text, line.start, line.value));
      return lines.map((line) => ({ ...line, kind: PRIVATE_KEY, certain: false }));
    }
    if (!label.includes('PRIVATE KEY')) return [];
    // In a diff that replaces one key with another, the old key's short last line is in the middle of the run.
    const rest = run.lines.flatMap(({ start, value }, index) => {
      const [from, to] = [start + value.length, run.lines[index + 1]?.start ?? run.end + (closing?.index ?? 0)];
      return findLastLines(text.slice(from, to), from);
    });
    const certain = run.lines.some(({ value }) => classChangeRate(value) > 0.2);
    return [...run.lines, ...rest].map((line) => ({ ...line, kind: PRIVATE_KEY, certain, isGeneric: true }));
  });
}

/** Long stretches of base64 that follow one another with no BEGIN or END line between. */
function findRuns(text: string): Base64Run[] {
  const runs: Base64Run[] = [];
  for (const { 0: value, index: start } of text.matchAll(BASE64)) {
    if (value.startsWith('\\') || !/[A-Z]/.test(value)) continue;
    const [run, end] = [runs.at(-1), start + value.length];
    if (run && start - run.end <= LONGEST_GAP && !text.slice(run.end, start).includes('-----')) {
      run.lines.push({ start, value });
      run.end = end;
    } else runs.push({ start, end, lines: [{ start, value }] });
  }
  return runs;
}

function findLastLines(gap: string, offset: number): Base64Run['lines'] {
  return [...gap.matchAll(LAST_LINE)]
    .filter(([value]) => !/^(\\|\d+$)/.test(value))
    .map(({ 0: value, index }) => ({ start: offset + index, value }));
}

/** Without BEGIN or END, a key's line is recognised by its width: 64 in PEM, 70 in OpenSSH, with any leading `+`. */
function isKeyShaped(text: string, start: number, value: string): boolean {
  const end = start + value.length;
  const hasWidth = [64, 70].some(
    (width) => value.length <= width && /^\+*$/.test(text.slice(Math.max(end - width, 0), start)) && end >= width,
  );
  const endsLine = /^(\r?\n|\\[nr]|$)/.test(text.slice(end, end + 2));
  return hasWidth && endsLine && /[a-z]/.test(value) && classChangeRate(value) >= 0.4;
}
