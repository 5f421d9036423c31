import { createContext, runInContext } from 'node:vm';
import type { ParserOptions, ParserPlugin } from '@babel/parser';
import type { Lexed } from './lexer.ts';

/** Classifies the lines of a whole file. Null if it does not parse, or exceeds a limit. */
export type JavaScriptParser = (lines: string[], path: string) => Lexed[] | null;

/** The fields of Babel's nodes and comments that are read here. */
interface SyntaxNode {
  type: string;
  start: number;
  end: number;
  value: string;
  flags: string;
}

/** Text that is not code, as offsets into the file. */
interface TextRange {
  kind: 'string' | 'jsx-text' | 'comment' | 'comment-marker';
  start: number;
  end: number;
}

const OPTIONS: ParserOptions = {
  sourceType: 'unambiguous',
  // An error such as a duplicate declaration does not change where strings and comments are.
  errorRecovery: true,
  attachComment: false,
};
/** A syntax tree takes many times the memory of its text. */
const MAX_CHARACTERS = 1_000_000;
/** For a whole change. Babel backtracks, and takes exponential time on input such as `<T>(<T>(<T>(…`. */
const TIME_LIMIT_MS = 10_000;

const PLAIN_TYPESCRIPT = /\.[cm]?ts$/;
/** After one of these, a slash can only start a regular expression. The lexer leaves `//` in its place. */
const CERTAIN_REGEX = /[(,=:[&|?]\s*\/\//g;
/** A `${…}` that may hold a template or a comment, or that goes on to the next line. */
const COMPLEX_SUBSTITUTION = /\$\{(?!(?:[^{}`'"/]|'[^{}`'\\]*')*\})/;

/** Whether the lexer met syntax that it can misread. Parsing takes far longer than lexing, so other files skip it. */
export function needsParser(lexed: Lexed[], path: string): boolean {
  const mayHoldJsx = !PLAIN_TYPESCRIPT.test(path);
  return lexed.some(
    ({ code, uncommented, comment }) =>
      (mayHoldJsx && code.includes('<')) ||
      code.replace(CERTAIN_REGEX, '').includes('/') ||
      COMPLEX_SUBSTITUTION.test(uncommented) ||
      // JavaScript ends a line comment at these too.
      /[\r\u2028\u2029]/.test(comment),
  );
}

export async function loadJavaScriptParser(timeLimitMs = TIME_LIMIT_MS): Promise<JavaScriptParser> {
  const { parse } = await import('@babel/parser');
  const deadline = performance.now() + timeLimitMs;
  const context = createContext();
  return (lines, path) => {
    const source = lines.join('\n');
    if (source.length > MAX_CHARACTERS) return null;
    for (const plugins of grammarsFor(path)) {
      const timeout = Math.floor(deadline - performance.now());
      if (timeout <= 0) break;
      context.parse = (): object => parse(source, { ...OPTIONS, plugins });
      let file: object;
      try {
        // Only `vm` can interrupt a synchronous call. The file's own code is never run.
        file = runInContext('parse()', context, { timeout });
      } catch {
        continue;
      }
      return classify(lines, nodesIn(file));
    }
    return null;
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

/** Not recursive, because a long chain such as `a + b + …` is a very deep tree. */
function nodesIn(file: object): SyntaxNode[] {
  const nodes = [file as SyntaxNode];
  for (const node of nodes) {
    for (const value of Object.values(node)) {
      if (value?.type) nodes.push(value);
      else if (Array.isArray(value)) for (const child of value) if (child?.type) nodes.push(child);
    }
  }
  return nodes;
}

function textRangesOf({ type, start, end, value, flags }: SyntaxNode): TextRange[] {
  switch (type) {
    case 'StringLiteral':
    case 'StringLiteralTypeAnnotation':
    case 'DirectiveLiteral':
      return [{ kind: 'string', start: start + 1, end: end - 1 }];
    case 'TemplateElement':
      return [{ kind: 'string', start, end }];
    case 'RegExpLiteral':
      return [{ kind: 'string', start: start + 1, end: end - flags.length - 1 }];
    case 'JSXText':
      return [{ kind: 'jsx-text', start, end }];
    case 'CommentBlock':
    case 'CommentLine':
    case 'InterpreterDirective': {
      const close = type === 'CommentBlock' ? end - 2 : end;
      return [
        { kind: 'comment-marker', start, end: close - value.length },
        { kind: 'comment', start: close - value.length, end: close },
        { kind: 'comment-marker', start: close, end },
      ];
    }
    default:
      return [];
  }
}

function classify(lines: string[], nodes: SyntaxNode[]): Lexed[] {
  const ranges = nodes.flatMap(textRangesOf).sort((one, other) => one.start - other.start || one.end - other.end);
  let next = 0;
  let lineStart = 0;
  return lines.map((text) => {
    const line: Lexed = { code: '', uncommented: '', comment: '', continued: false };
    let column = 0;
    for (let range = ranges[next]; range && range.start <= lineStart + text.length; range = ranges[++next]) {
      const from = Math.max(column, range.start - lineStart);
      append(line, 'code', text.slice(column, from));
      column = Math.max(from, range.end - lineStart);
      const piece = text.slice(from, column);
      append(line, range.kind, piece);
      // White space between JSX tags is ordinary indentation.
      if (range.start < lineStart && (range.kind !== 'jsx-text' || piece.trim() !== '')) line.continued = true;
      if (column > text.length) break;
    }
    append(line, 'code', text.slice(column));
    lineStart += text.length + 1;
    return line;
  });
}

function append(line: Lexed, kind: TextRange['kind'] | 'code', text: string): void {
  if (kind === 'comment') line.comment += text;
  else if (kind !== 'comment-marker') line.uncommented += text;
  if (kind === 'code') line.code += text;
  // JSX text becomes an empty string, so that an edit to it still counts as an edit to code.
  if (kind === 'jsx-text') line.code += text.replace(/\S.*/s, '""');
}
