import { isProgramPath, type Language, languageOf } from '../../change/file-kinds.ts';
import { loadBabel } from '../../checks/guards/javascript.ts';
import { lex } from '../../checks/guards/lexer.ts';
import type { ControlKind, Finding } from '../../core/finding.ts';

// Makes source code fail, and leaves its text in place. Nothing here can be caught as an exception, so a repro that
// catches what the real defect throws still cannot say the same of the broken code.

interface Insertion {
  at: number;
  text: string;
}

export type CitedLines = Pick<Finding, 'line' | 'endLine'>;

/** Lines, counted from 1, that run only when a function is called. */
interface FunctionBody {
  /** The line on which the function begins. */
  head: number;
  from: number;
  to: number;
  /** What to insert so that a call runs this statement first, as offsets into the text. */
  insertions(statement: string): Insertion[];
}

/** `command` ends the whole command, so that a parent process cannot report the failure as the defect. */
export type BreakScope = 'process' | 'command';

/** It is in a compiler's message about the broken line. */
export const CONTROL_MARK = 'sreview_control';

const INTERPRETERS: [RegExp, string][] = [
  [/\b(node|deno|bun|tsx)\b/, '.js'],
  [/\bpython/, '.py'],
  [/\bruby/, '.rb'],
  [/\b(ba|z|da|k)?sh\b/, '.sh'],
];

/** A statement that ends the program, by the extension of a file in that language. */
function fatalStatement(path: string, scope: BreakScope): string | null {
  const target = (own: string): string => (scope === 'command' ? '0' : own);
  if (/\.(sh|bash|zsh)$/.test(path)) return `kill -9 ${target('$$')}`;
  if (path.endsWith('.rb')) return `Process.kill(9, ${target('$$')})`;
  switch (languageOf(path)) {
    case 'javascript':
      return `globalThis.process.kill(${target('globalThis.process.pid')}, 9)`;
    case 'python':
      return `__import__('os').kill(${target("__import__('os').getpid()")}, 9)`;
    case 'go':
      return `if true { go panic("${CONTROL_MARK}"); select {} }`;
    case 'rust':
      return 'if true { ::std::process::abort() }';
    case 'java':
      return 'Runtime.getRuntime().halt(97);';
    case null:
      return null;
  }
}

interface BabelNode {
  type: string;
  start: number;
  end: number;
  loc: { start: { line: number }; end: { line: number } };
  body?: BabelNode & { body?: BabelNode[] };
}

async function javaScriptBodies(text: string, path: string, withNested: boolean): Promise<FunctionBody[]> {
  const program = (await loadBabel())(text, path)?.program;
  const bodies: FunctionBody[] = [];
  // Not recursive, because a long chain such as `a + b + …` is a very deep tree.
  const nodes = program ? [program as unknown as BabelNode] : [];
  for (const node of nodes) {
    const { type, body } = node;
    const head = node.loc?.start.line;
    const isFunction = body && /Function(Declaration|Expression)$|Method$/.test(type);
    if (isFunction && withNested) nodes.push(body);
    if (!isFunction) {
      for (const child of Object.values(node).flat()) if (child?.type) nodes.push(child);
    } else if (body.type === 'BlockStatement') {
      const [from, to] = [body.body?.[0]?.loc.start.line ?? 0, body.body?.at(-1)?.loc.end.line ?? 0];
      bodies.push({ head, from, to, insertions: (fatal) => [{ at: body.start + 1, text: `${fatal};` }] });
    } else {
      const insertions = (fatal: string): Insertion[] => [
        { at: body.start, text: `(${fatal}, ` },
        { at: body.end, text: ')' },
      ];
      bodies.push({ head, from: body.loc.start.line, to: body.loc.end.line, insertions });
    }
  }
  return bodies;
}

const FUNCTION_HEADS: Partial<Record<Language, RegExp>> = {
  python: /^\s*(async\s+)?def\s/,
  go: /^func\s/,
  rust: /^(?!.*\bconst\b)[\w\s():"]*\bfn\s/,
  // Constructors are left out, since nothing may come before their call of super().
  java: /^\s*(?!return|new|else|throw)(?:[\w.<>[\],?@]+\s+)+[a-z_]\w*\s*\(/,
};

const indentOf = (line: string): string => /^\s*/.exec(line)?.[0] ?? '';
const balanceOf = (code: string): number => code.replace(/[^([{]/g, '').length - code.replace(/[^)\]}]/g, '').length;

/** Functions as formatters lay them out: a head that ends its line, then a body that is indented further. */
function indentedBodies(text: string, language: Language, withNested: boolean): FunctionBody[] {
  const lines = text.split('\n');
  const code = lex(lines, language).map((line) => (line.continued ? '' : line.code.trimEnd()));
  const offsets = [0];
  for (const line of lines) offsets.push((offsets.at(-1) ?? 0) + line.length + 1);
  const bodies: FunctionBody[] = [];
  for (let head = 0; head < lines.length; head++) {
    if (!FUNCTION_HEADS[language]?.test(code[head] ?? '')) continue;
    const depth = indentOf(code[head] ?? '').length;
    let [opening, open] = [head, balanceOf(code[head] ?? '')];
    const endsHead = (line = ''): boolean => (language === 'python' ? open <= 0 : /[{};]$/.test(line));
    while (opening < lines.length - 1 && !endsHead(code[opening])) open += balanceOf(code[++opening] ?? '');
    let end = opening + 1;
    while (end < lines.length && (!code[end] || indentOf(code[end] ?? '').length > depth)) end++;
    const first = opening + 1 + code.slice(opening + 1, end).findIndex(Boolean);
    if (!/[:{]$/.test(code[opening] ?? '') || first <= opening) continue;
    const insertions = (fatal: string): Insertion[] => [
      { at: offsets[first] ?? 0, text: `${indentOf(lines[first] ?? '')}${fatal}\n` },
    ];
    bodies.push({
      head: head + 1,
      from: first + 1,
      to: code.findLastIndex((line, index) => index < end && line) + 1,
      insertions,
    });
    if (!withNested) head = end - 1;
  }
  return bodies;
}

const LOADING = 'globalThis.sreview_loading';

/** The same statement, made to spare a call that a module makes as it loads, which says nothing about the repro. */
function unlessLoading(fatal: string, language: Language | null): string {
  if (language === 'javascript') return `${LOADING} || ${fatal}`;
  const isImporting = "any('importlib._bootstrap' in f[0] for f in __import__('traceback').extract_stack())";
  return language === 'python' ? `${isImporting} or ${fatal}` : fatal;
}

/** Counts the JavaScript modules that are loading. A shebang and "use strict" must stay first. */
function countingLoads(text: string): Insertion[] {
  const start = /^(#!.*\n)?((\s|\/\/.*\n|\/\*([^*]|\*(?!\/))*\*\/)*['"]use strict['"])?/.exec(text)?.[0].length ?? 0;
  return [
    { at: start, text: `;${LOADING} = (${LOADING} | 0) + 1;` },
    { at: text.length, text: `\n;${LOADING}--;\n` },
  ];
}

const FAILING_EXIT = `() => process.exit(1)`;
const FAIL_AT_END = `process.on('beforeExit', ${FAILING_EXIT})`;

/** A script that fails however it ends by itself. If it still exits 0, the code that it calls ended the process. */
export function failingAtEnd(path: string, text: string): string | null {
  const language = languageOf(path);
  if (language === 'javascript')
    return `${text.replaceAll(/process\.exit\(/g, `void (${FAILING_EXIT})(`)}\n;${FAIL_AT_END};\n`;
  const exit = "(lambda *_: __import__('os')._exit(1))(";
  const ownExits = /(raise\s+SystemExit|\bsys\.exit|\bos\._exit|(?<![\w.]|def )(exit|quit))\(/g;
  return language === 'python' ? `${text.replace(ownExits, exit)}\n${exit})\n` : null;
}

/** One source file, and the ways to make it fail. */
export class SourceFile {
  private constructor(
    /** A script with no extension has that of its language here. */
    private readonly path: string,
    private readonly text: string,
  ) {}

  /** Null for a file that holds no program, such as data or a document. */
  static of(path: string, text: string): SourceFile | null {
    if (isProgramPath(path)) return new SourceFile(path, text);
    const shebang = /^#!.*/.exec(text)?.[0];
    const extension = INTERPRETERS.find(([pattern]) => pattern.test(shebang ?? ''))?.[1] ?? '';
    return shebang ? new SourceFile(path + extension, text) : null;
  }

  /** Whether any of these lines is inside a function, or else in the head of one. */
  async placeOf({ line, endLine }: CitedLines): Promise<'body' | 'head' | null> {
    const around = (await this.bodies())?.filter(({ head, to }) => head <= endLine && to >= line) ?? [];
    return around.some(({ from }) => from <= endLine) ? 'body' : around.length > 0 ? 'head' : null;
  }

  /**
   * Where the language does not allow a way, the next one is used: `calls`, then `load`, then `compile`. With `cited`,
   * only the functions at those lines fail while a module is loading.
   */
  async broken(way: ControlKind, scope: BreakScope, cited?: CitedLines[]): Promise<string> {
    const [language, fatal] = [languageOf(this.path), fatalStatement(this.path, scope)];
    const bodies = way === 'calls' ? await this.bodies() : null;
    if (bodies && fatal) {
      const isSpared = ({ head, to }: FunctionBody): boolean | undefined =>
        cited?.every(({ line, endLine }) => head > endLine || to < line);
      const insertions = [
        ...bodies.flatMap((body) => body.insertions(isSpared(body) ? unlessLoading(fatal, language) : fatal)),
        ...(cited && language === 'javascript' ? countingLoads(this.text) : []),
      ];
      return this.inserting(insertions);
    }
    const isCompiled = /\.(go|rs|java|d\.[cm]?ts)$/.test(this.path);
    const line = (way !== 'compile' && !isCompiled && fatal) || `)( ${CONTROL_MARK}`;
    // These must stay first, or are where the code begins.
    const opening = /^(?:[\s\S]*\n)?from __future__ (?:[^\n(]*\([^)]*\))?.*\n|^#!.*\n/;
    const start =
      (/\.(php|vue|svelte)$/.test(this.path) ? /^[\s\S]*?(<\?php|<script[^>]*>)\s?/ : opening).exec(this.text)?.[0] ??
      '';
    return `${start}${line};\n${this.text.slice(start.length)}`;
  }

  /** With only the functions at these lines made to fail. Null where there are none. */
  async brokenAt({ line, endLine }: CitedLines): Promise<string | null> {
    const fatal = fatalStatement(this.path, 'process');
    const around = (await this.bodies(true))?.filter(({ head, to }) => head <= endLine && to >= line) ?? [];
    // To call the function that registers a callback is not to call the callback.
    const innermost = around.findLast(({ head, to }) => head < line && to >= endLine);
    const cited = innermost ? [innermost] : around;
    return fatal && cited.length > 0 ? this.inserting(cited.flatMap((body) => body.insertions(fatal))) : null;
  }

  /** How many calls it has that may end the process with exit 0. */
  get exits(): number {
    return this.text.match(/(\b|_)(exit|quit|reallyExit)\s*\((?![1-9]\d*\))|\bSystemExit\b/g)?.length ?? 0;
  }

  private inserting(unsorted: Insertion[]): string {
    const insertions = unsorted.toSorted((a, b) => a.at - b.at);
    const pieces = insertions.map(({ at, text }, index) => this.text.slice(insertions[index - 1]?.at ?? 0, at) + text);
    return pieces.join('') + this.text.slice(insertions.at(-1)?.at ?? 0);
  }

  /** Null where functions cannot be found in this language. */
  private async bodies(withNested = false): Promise<FunctionBody[] | null> {
    const language = languageOf(this.path);
    if (!language) return null;
    return language === 'javascript'
      ? javaScriptBodies(this.text, this.path, withNested)
      : indentedBodies(this.text, language, withNested);
  }
}
