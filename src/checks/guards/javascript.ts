import { createContext, runInContext } from 'node:vm';
import type { ParseResult, ParserOptions, ParserPlugin } from '@babel/parser';
import { orElse } from '../../core/errors.ts';
import type { Lexed } from './lexer.ts';

/** Classifies the lines of a whole file. Null if it does not parse, or exceeds a limit. */
export type JavaScriptParser = (lines: string[], path: string) => Lexed[] | null;

/** The fields of Babel's tokens that are read here. A comment is a token whose type is a string. */
interface Token {
  type: string | { label: string };
  start: number;
  end: number;
}

type TextKind = 'code' | 'string' | 'jsx-text' | 'comment' | 'comment-marker';

const OPTIONS: ParserOptions = {
  sourceType: 'unambiguous',
  // An error such as a duplicate declaration does not change where strings and comments are.
  errorRecovery: true,
  attachComment: false,
  tokens: true,
};
/** A syntax tree takes many times the memory of its text. */
const MAX_CHARACTERS = 1_000_000;
/** For a whole change. Babel backtracks, and takes exponential time on input such as `<T>(<T>(<T>(…`. */
const TIME_LIMIT_MS = 10_000;

const PLAIN_TYPESCRIPT = /\.[cm]?ts$/;
/** After one of these, a slash can only start a regular expression. The lexer leaves `//` in its place. */
const CERTAIN_REGEX = /(?:[(,=:[&|?]|=>)\s*\/\//g;
/** A `${…}` that may hold a template or a comment, or that goes on to the next line. */
const COMPLEX_SUBSTITUTION = /\$\{(?!(?:[^{}`'"/]|'[^{}`'\\]*')*\})/;

/** Whether the lexer met syntax that it can misread. Parsing takes far longer than lexing, so other files skip it. */
export function needsParser(lexed: Lexed[], path: string): boolean {
  const code = lexed.map((line) => line.code).join('\n');
  if (!PLAIN_TYPESCRIPT.test(path) && code.includes('<')) return true;
  if (code.replace(CERTAIN_REGEX, '').includes('/')) return true;
  return lexed.some(
    ({ uncommented, comment }) =>
      COMPLEX_SUBSTITUTION.test(uncommented) ||
      // JavaScript ends a line comment at these too.
      /[\r\u2028\u2029]/.test(comment),
  );
}

/** Gives a function that parses a file. That gives null if the file does not parse, or exceeds a limit. */
export async function loadBabel(
  timeLimitMs = TIME_LIMIT_MS,
): Promise<(source: string, path: string) => ParseResult | null> {
  const { parse } = await import('@babel/parser');
  const deadline = performance.now() + timeLimitMs;
  const context = createContext();
  return (source, path) => {
    for (const plugins of source.length > MAX_CHARACTERS ? [] : grammarsFor(path)) {
      const timeout = Math.floor(deadline - performance.now());
      if (timeout <= 0) break;
      context.parse = (): ParseResult => parse(source, { ...OPTIONS, plugins });
      // Only `vm` can interrupt a synchronous call. The file's own code is never run.
      const parsed = orElse<ParseResult | null>(() => runInContext('parse()', context, { timeout }), null);
      if (parsed) return parsed;
    }
    return null;
  };
}

export async function loadJavaScriptParser(timeLimitMs?: number): Promise<JavaScriptParser> {
  const parse = await loadBabel(timeLimitMs);
  return (lines, path) => {
    if (lines.length === 0) return [];
    const source = lines.join('\n');
    const tokens = parse(source, path)?.tokens;
    return tokens ? classify(source, tokens) : null;
  };
}

/** `<T>x` is a cast in a .ts file and JSX in any other. Neither syntax for decorators includes the other. */
function grammarsFor(path: string): ParserPlugin[][] {
  const types = /\.[cm]?tsx?$/.test(path) ? 'typescript' : 'flow';
  const plugins: ParserPlugin[] = [types, 'decoratorAutoAccessors', 'deferredImportEvaluation', 'exportDefaultFrom'];
  if (!PLAIN_TYPESCRIPT.test(path)) plugins.push('jsx');
  return [
    [...plugins, 'decorators'],
    [...plugins, 'decorators-legacy'],
  ];
}

function classify(source: string, tokens: Token[]): Lexed[] {
  const lines: Lexed[] = [{ code: '', uncommented: '', comment: '', continued: false }];
  let at = 0;
  const readUpTo = (end: number, kind: TextKind): void => {
    for (const [index, text] of source.slice(at, end).split('\n').entries()) {
      // White space between JSX tags is ordinary indentation.
      const continued = kind === 'jsx-text' ? text.trim() !== '' : kind !== 'code';
      if (index > 0) lines.push({ code: '', uncommented: '', comment: '', continued });
      append(lines.at(-1) as Lexed, kind, text);
    }
    at = end;
  };
  for (const { type, start, end } of tokens) {
    const label = typeof type === 'string' ? type : type.label;
    if (label === 'template' || label === 'jsxText') {
      readUpTo(start, 'code');
      readUpTo(end, label === 'template' ? 'string' : 'jsx-text');
    } else if (label === 'string' || label === 'regexp') {
      readUpTo(start + 1, 'code');
      readUpTo(label === 'string' ? end - 1 : source.lastIndexOf('/', end - 1), 'string');
    } else if (label === 'CommentBlock' || label === 'CommentLine' || label === '#!...') {
      readUpTo(start, 'code');
      readUpTo(start + 2, 'comment-marker');
      readUpTo(label === 'CommentBlock' ? end - 2 : end, 'comment');
      readUpTo(end, 'comment-marker');
    }
  }
  readUpTo(source.length, 'code');
  return lines;
}

function append(line: Lexed, kind: TextKind, text: string): void {
  if (kind === 'comment') line.comment += text;
  else if (kind !== 'comment-marker') line.uncommented += text;
  if (kind === 'code') line.code += text;
  // JSX text becomes an empty string, so that an edit to it still counts as an edit to code.
  if (kind === 'jsx-text') line.code += text.replace(/\S.*/s, '""');
}
