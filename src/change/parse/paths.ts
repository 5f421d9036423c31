// Names here are byte strings: see core/encoding.ts.
import { invalidDiff, quoteName } from './refusals.ts';

export const NO_FILE = '/dev/null';

const ESCAPED = '\x07\b\t\n\v\f\r"\\';
const ESCAPES = 'abtnvfr"\\';
const LONGEST_NAME = 4096;
const LONGEST_PREFIX = 128;

/** Undoes C-style quoting, as git and GNU diff write it. */
export function unquote(name: string): string {
  if (name.length < 2 || !name.startsWith('"') || !name.endsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-3][0-7]{2}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPED[ESCAPES.indexOf(code)] ?? code),
    );
}

/** A name with its prefix. Bitbucket's `src://` and `dst://` become git's. */
function readName(name: string): string {
  return unquote(name).replace(/^(src|dst):\/\//, (_, side) => (side === 'src' ? 'a/' : 'b/'));
}

/** Quotes as git does, and also where a space at the end could be lost. */
export function quote(name: string): string {
  const escaped = name.replace(/[^ -~]|["\\]/g, (byte) => {
    return `\\${ESCAPES[ESCAPED.indexOf(byte)] ?? byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  });
  return escaped === name && name.trim() === name ? name : `"${escaped}"`;
}

/** Splits the rest of a `---` or `+++` line into the name and the timestamp or revision after it. */
export function readLabel(label: string): { name: string; stamp: string } {
  const tab = label.indexOf('\t');
  const end =
    tab >= 0 ? tab : label.search(/ (\d{4}-\d\d-\d\d \d\d:\d\d|\((revision \d+|working copy|nonexistent)\)$)/);
  if (end < 0) return { name: readName(trimSpaces(label)), stamp: '' };
  const name = label.slice(0, end);
  return { name: readName(tab >= 0 ? name : trimSpaces(name)), stamp: label.slice(end + 1) };
}

/** `trimEnd` would also take the byte A0, in which letters such as `à` end. */
function trimSpaces(name: string): string {
  return name.replace(/(?<! ) +$/, '');
}

/** What two names have in common once their prefixes, whatever those are, are gone. Empty if nothing. */
export function sharedPath(before: string, after: string): string {
  if (before === after) return after;
  let length = 0;
  while (length < after.length && before.at(-1 - length) === after.at(-1 - length)) length += 1;
  const tail = after.slice(after.length - length);
  const startsName = (name: string): boolean => name.length === length || name.at(-1 - length) === '/';
  if (startsName(before) && startsName(after)) return tail;
  const prefixEnd = tail.search(/[/:]/);
  return prefixEnd < 0 ? '' : tail.slice(prefixEnd + 1);
}

/** Splits two names that may contain the separator, at the position where they share the longest path. */
export function splitPair(pair: string, separator: string): [string, string] | null {
  const cutAt = (at: number): [string, string] => [
    readName(pair.slice(0, at)),
    readName(pair.slice(at + separator.length)),
  ];
  const middle = (pair.length - separator.length) / 2;
  let best = -1;
  let longest = 0;
  let at = pair.indexOf(separator, middle - LONGEST_PREFIX);
  for (; at >= 0 && at <= middle + LONGEST_PREFIX; at = pair.indexOf(separator, at + 1)) {
    const { length } = sharedPath(...cutAt(at));
    if (length > longest) [best, longest] = [at, length];
  }
  const cuts = [best, pair.indexOf(`${separator}b/`), pair.indexOf(`${separator}"`), pair.indexOf(separator)];
  const cut = cuts.find((index) => index > 0);
  return cut === undefined ? null : cutAt(cut);
}

/** The path from the project's root, which it may not leave. */
export function insideRoot(name: string): string {
  const steps = name.split('/').filter((step) => step !== '.' && step !== '');
  const escapes = name.startsWith('/') || steps.some((step) => step === '..' || step.toLowerCase() === '.git');
  if (escapes || steps.length === 0 || name.includes('\0') || name.length > LONGEST_NAME) {
    throw invalidDiff(
      `The diff names a path outside the project's files: ${quoteName(name)}.`,
      "Make it from the project's root, with relative paths.",
    );
  }
  return steps.join('/');
}
