import type { Language } from '../../change/file-kinds.ts';

export interface Lexed {
  /** The line without its comments, and with its strings emptied. */
  code: string;
  /** The line without its comments. */
  uncommented: string;
  /** The text of its comments, without their markers. */
  comment: string;
  /** Whether it starts inside a string or a comment, so that its indentation means nothing. */
  continued: boolean;
}

interface LexedSpan {
  kind: 'string' | 'comment';
  close: string;
  escapes: boolean;
  multiline: boolean;
}

const OPENERS: Record<Language, RegExp> = {
  javascript: /\/[/*]?|["'`]/g,
  python: /#|"""|'''|["']/g,
  go: /\/[/*]|["'`]/g,
  // An apostrophe that does not enclose one character starts a lifetime.
  rust: /\/[/*]|\b[bc]?r#{0,9}"|"|'(?=\\|.')/gu,
  java: /\/[/*]|"""|["']/g,
};
const BEFORE_REGEX = /(^|[(,=:[!&|?{;]|=>|\breturn)\s*$/;

/**
 * Tells code from strings and comments, in one pass over consecutive lines. It needs no valid syntax, so it can read a
 * bare hunk. In JavaScript it does not know JSX or nested templates: javascript.ts parses whole files that have them.
 */
export function lex(lines: string[], language: Language): Lexed[] {
  const opener = OPENERS[language];
  // A hunk can begin in the middle of a block comment.
  const startsInComment = language !== 'python' && /^\s*\*( |\/|$)/.test(lines[0] ?? '');
  let open: LexedSpan | null = startsInComment ? spanOf('/*', language) : null;
  let lastCode = ':';
  return lines.map((text) => {
    const line: Lexed = { code: '', uncommented: '', comment: '', continued: open !== null };
    let at = 0;
    while (at < text.length) {
      if (open) {
        const end = endOf(open, text, at);
        line[open.kind === 'comment' ? 'comment' : 'uncommented'] += text.slice(at, end);
        if (end === text.length) break;
        if (open.kind === 'string') keep(line, open.close);
        at = end + open.close.length;
        open = null;
        continue;
      }
      opener.lastIndex = at;
      const match = opener.exec(text);
      keep(line, text.slice(at, match?.index));
      if (!match) break;
      const [marker] = match;
      at = match.index + marker.length;
      const divides = marker === '/' && !BEFORE_REGEX.test(text.slice(Math.max(0, match.index - 20), match.index));
      open = divides ? null : spanOf(marker, language);
      const isDocstring = marker.length === 3 && line.code.trim() === '' && lastCode.endsWith(':');
      if (open && isDocstring) open.kind = 'comment';
      if (open?.kind !== 'comment') keep(line, marker);
    }
    if (open && !open.multiline && !(open.kind === 'string' && text.endsWith('\\'))) open = null;
    lastCode = line.code.trim() || lastCode;
    return line;
  });
}

function keep(line: Lexed, code: string): void {
  line.code += code;
  line.uncommented += code;
}

function spanOf(marker: string, language: Language): LexedSpan {
  if (marker === '//' || marker === '#') return { kind: 'comment', close: '\n', escapes: false, multiline: false };
  if (marker === '/*') return { kind: 'comment', close: '*/', escapes: false, multiline: true };
  if (marker.includes('r')) {
    return { kind: 'string', close: `"${marker.replace(/[^#]/g, '')}`, escapes: false, multiline: true };
  }
  const multiline = marker.length === 3 || marker === '`' || (language === 'rust' && marker === '"');
  return { kind: 'string', close: marker, escapes: !(language === 'go' && marker === '`'), multiline };
}

/** Where the span's closing marker starts, or the line's length. */
function endOf({ close, escapes }: LexedSpan, text: string, from: number): number {
  if (!escapes) {
    const end = text.indexOf(close, from);
    return end < 0 ? text.length : end;
  }
  let inClass = false;
  for (let at = from; at < text.length; at++) {
    if (text[at] === '\\') at++;
    else if (close === '/' && (text[at] === '[' || text[at] === ']')) inClass = text[at] === '[';
    else if (!inClass && text.startsWith(close, at)) return at;
  }
  return text.length;
}
