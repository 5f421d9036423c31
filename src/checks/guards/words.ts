import type { Line } from './types.ts';

/** Language and test-framework keywords, which do not tell one test from another. */
const COMMON =
  /^(x?it|is|in|if|to|be|of|as|or|and|not|the|for|let|var|def|fn|func|function|const|new|self|this|void|public|final|async|await|return|import|from|with|else|err|nil|mut|throws|Exception|skip|only|test|Test|testing|t|T|deep\w*|strict\w*|[eE]qual|Equal|assert\w*|expect|require|should|to[A-Z]\w*|Errorf?|Fatalf?|unwrap)$/;

const DECLARATION =
  /\b(?:function\*?|def|fn|func(?: \([^)]*\))?|class|struct|enum|trait|interface|type|macro_rules!) (\w+)|^(?:export |pub )?(?:const|let|var|static) (\w+)|^\s*(?:module\.)?exports\.(\w+) =|^(\w+) = |\b(?:const|let) (\w+) = (?:async )?\([^)]*\) =>|^\s*(?!(?:if|for|while|switch|catch|return|else|try|new|match|await)\b)(?:[\w<>[\],?.@]+ ){0,6}(\w+)\([^()]*\)(?::[^=;]+| throws [\w, .]+)? \{$/;

/** The name of the function, type or top-level value that a line declares. */
export function declaredBy(line: Line): string | undefined {
  return DECLARATION.exec(line.code)?.slice(1).find(Boolean);
}

/** Names, signed numbers, and empty arrays, objects and strings. */
const WORD = /(?<![\w)])-\d+|\w+|(?<![\w\]])(?:\[\]|\{\})|(?<=[(,=[ ])(?:''|"")/g;

const LITERAL = /(['"`])(?:\\.|(?!\1)[^\\])*\1|(?<![\w.)])-?\d[\d.]*|\b(?:null|nil|None|undefined|NaN)\b/g;

export function wordsIn(lines: Line[]): Set<string> {
  const words = new Set<string>();
  for (const line of lines) for (const word of line.uncommented.match(WORD) ?? []) words.add(word.replace("''", '""'));
  for (const word of words) if (COMMON.test(word)) words.delete(word);
  return words;
}

/** The string and number literals in these lines, which stand for a test's inputs and expected values. */
function literalsIn(lines: Line[]): Set<string> {
  const literals = lines.flatMap((line) => line.uncommented.match(LITERAL) ?? []);
  // A format string is a failure message, not test data.
  return new Set(
    literals.map((literal) => literal.replace(/^['"`]|['"`]$/g, '')).filter((text) => !/%[#+]?[vqsd]/.test(text)),
  );
}

/** Returns a function that says whether `newLines` have all the literals of some old lines, and most of their words. */
export function coverageBy(newLines: Line[]): (oldLines: Line[]) => boolean {
  const [words, literals] = [wordsIn(newLines), literalsIn(newLines)];
  return (oldLines) =>
    shareIn(wordsIn(oldLines), words) >= 0.8 && [...literalsIn(oldLines)].every((each) => literals.has(each));
}

/** The share of `words` that `others` has too. */
export function shareIn(words: Set<string>, others: Set<string>): number {
  let shared = 0;
  for (const word of words) if (others.has(word)) shared++;
  return words.size === 0 ? 0 : shared / words.size;
}

/** From 0 to 1: the lesser share that either has of the other's words. */
export function similarity(ours: Set<string>, theirs: Set<string>): number {
  return Math.min(shareIn(ours, theirs), shareIn(theirs, ours));
}

/** What a file is about: `parser` for parser.ts, parser.test.ts, test_parser.py, ParserTest.java and parser/index.js. */
export function subjectOf(path: string): string {
  const parts = path.split('/');
  const name = (parts.at(-1) ?? '').replace(/\..*/, '').replace(/^test[_-]|[_-](test|spec)s?$|Tests?$/, '');
  const subject = /^(index|__init__|mod|tests?)$/.test(name) ? (parts.at(-2) ?? name) : name;
  return subject.toLowerCase().replace(/[-_]/g, '');
}

/** The first few names, quoted, for a title or a detail. */
export function listed(names: string[]): string {
  const shown = names.slice(0, 3).map((name) => `"${name.trim().slice(0, 100)}"`);
  return names.length > 3 ? `${shown.join(', ')} and ${names.length - 3} more` : shown.join(', ');
}
