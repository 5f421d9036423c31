import { posix } from 'node:path';
import { changedLinesIn, type FileChange } from '../core/diff.ts';
import { digest } from '../core/text.ts';
import { isProgramPath, languageOf } from './file-kinds.ts';

const SMALLEST_GROUP = 4;
const FIRST_LINES = 5;
/** Longer lines are compared as they are, which bounds the time spent on quotes that never close. */
const LONGEST_TO_NORMALISE = 1000;
/** A string on one line, a word or number, a run of operators, or any other character. */
const TOKEN = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\p{L}\p{N}_$]+|[-+*/%&|^<>=!?:.~]+|\S/gu;
const NUMBER = /^(\d[\d_]*|0x[\da-f_]+)$/i;

/**
 * Groups of four or more paths that got the same mechanical edit: their changed lines are equal but for white space,
 * numbers, string literals and the file's own name. Groups and their paths are sorted.
 */
export function similarGroups(files: FileChange[]): string[][] {
  const edited = files.filter(({ added, removed }) => added + removed > 0);
  // Most files are told apart by their shape or first lines, without reading the rest.
  return repeated(edited, shapeOf)
    .flatMap((alike) => repeated(alike, (file) => editOf(file, FIRST_LINES)))
    .flatMap((alike) => repeated(alike, (file) => editOf(file, Infinity)))
    .map((group) => [...new Set(group.map(({ path }) => path))].sort())
    .filter((paths) => paths.length >= SMALLEST_GROUP)
    .sort(([one = ''], [other = '']) => (one < other ? -1 : 1));
}

function repeated(files: FileChange[], keyOf: (file: FileChange) => string): FileChange[][] {
  const groups = new Map<string, FileChange[]>();
  for (const file of files) {
    const key = keyOf(file);
    if (!groups.get(key)?.push(file)) groups.set(key, [file]);
  }
  return [...groups.values()].filter((group) => group.length >= SMALLEST_GROUP);
}

function shapeOf({ path, status, added, removed, oldMode, newMode }: FileChange): string {
  const modes = oldMode === newMode ? '' : `${oldMode} ${newMode}`;
  return [languageOf(path) ?? posix.extname(path), status, added, removed, modes].join();
}

function editOf({ path, hunks }: FileChange, mostLines: number): string {
  const [ownName = ''] = posix.basename(path).split('.');
  const isProgram = isProgramPath(path);
  const normaliseToken = (token: string, at: number, text: string): string => {
    if (token === ownName) return '\0name';
    if (NUMBER.test(token)) return '\0number';
    if (token.length < 2 || !/^["']/.test(token)) return token;
    // Outside programs, a quoted key is an identifier, and single quotes are often apostrophes.
    const isLiteral = isProgram || (token[0] === '"' && !/^\s*:/.test(text.slice(at + token.length)));
    return isLiteral && !holdsCode(token, text[at - 1], path) ? '\0string' : token;
  };
  const normalise = (text: string): string =>
    text.length > LONGEST_TO_NORMALISE
      ? text
      : Array.from(text.matchAll(TOKEN), (match) => normaliseToken(match[0], match.index, text)).join(' ');
  return digest(
    changedLinesIn(hunks)
      .slice(0, mostLines)
      .map(({ kind, text }) => `${kind} ${normalise(text)}`)
      .join('\n'),
  );
}

/** Interpolated strings hold expressions, and the text between two Rust lifetimes only looks like a string. */
function holdsCode(quoted: string, before: string | undefined, path: string): boolean {
  if (quoted[0] === "'" && quoted.length > 4 && languageOf(path) === 'rust') return true;
  return /[$#]\{|\$\(/.test(quoted) || (/[fr$]/i.test(before ?? '') && quoted.includes('{'));
}
