import { isTestPath, type Language } from '../../change/file-kinds.ts';
import { indentOf, runsOf, uncommentedText } from './sources.ts';
import type { Line, ProgramSource } from './types.ts';

export interface TestCase {
  source: ProgramSource;
  name: string;
  /** The line that names it. */
  header: Line;
  /** From its first annotation to its end. Subtests are part of it. */
  lines: Line[];
  /** False where the diff ends before the test does. */
  complete: boolean;
}

const JS_TEST = /^\s*(?:await )?(?:t\.|Deno\.)?[xf]?(?:it|test|specify)((?:\.\w+){0,4}) ?[(`]/;
const JS_NOT_A_TEST = /\.(describe|before|after|use|extend|step|set|slow|info|on\b|macro)/;
const FUNCTION_NAME: Record<Exclude<Language, 'javascript'>, RegExp> = {
  python: /^\s*(?:async )?def (test\w*)\(/,
  go: /^func (?:\([^)]*\) )?((?:Test|Fuzz)(?!Main\b)(?![a-z])\w*)\(/,
  rust: /\bfn (\w+)/,
  java: /\bvoid (\w+) ?\(/,
};
const ANNOTATION = /^\s*(@|#\[)/;
const TEST_ANNOTATION = /#\[(\w+::)*(test|rstest|test_case)\b|@([\w.]+\.)?(Parameterized|Repeated)?Test\b/;
const TEST_MODULE = /\bmod tests? \{/;
const CONTINUES_BLOCK = /^\s*([)\]}{]|\w+:$)/;

/** Rust keeps tests beside the code. Elsewhere a function named like a test is one only in a test file. */
export function holdsTests({ file, language }: ProgramSource): boolean {
  if (language === 'go') return /_test\.go$/.test(file.path) || /_test\.go$/.test(file.oldPath ?? '');
  return language === 'rust' || isTestPath(file.path) || isTestPath(file.oldPath ?? '');
}

/** A test's end is found by indentation, because brackets do not balance in a partial hunk. */
export function findTests(source: ProgramSource, lines: Line[]): TestCase[] {
  if (!holdsTests(source)) return [];
  const tests: TestCase[] = [];
  for (const run of runsOf(lines)) {
    let annotations: Line[] = [];
    for (let index = 0; index < run.length; index++) {
      const header = run[index] as Line;
      if (header.code === '') continue;
      const name = nameOf(source.language, run, index, annotations);
      if (name === null) {
        const [first] = annotations;
        const continues = first && (indentOf(header) > indentOf(first) || /^\s*\}?[)\]]/.test(header.code));
        if (ANNOTATION.test(header.code) || continues) annotations.push(header);
        else annotations = [];
        continue;
      }
      const end = endOfBlock(run, index);
      const body = run.slice(index, end).filter((line) => line.text.trim() !== '');
      const closed = source.language !== 'python' && /^\s*\}/.test(body.at(-1)?.code ?? '');
      const complete =
        source.whole || end < run.length || (closed && indentOf(body.at(-1) as Line) <= indentOf(header));
      tests.push({ source, name, header, lines: [...annotations, ...body], complete });
      annotations = [];
      index = end - 1;
    }
  }
  return tests;
}

/** The lines of a Rust file's own test module, helpers included. */
export function inTestModule({ language, file }: ProgramSource, lines: Line[]): Line[] {
  if (language !== 'rust') return [];
  const start = lines.findIndex((line) => TEST_MODULE.test(line.code));
  if (start !== -1) return lines.slice(start, endOfBlock(lines, start));
  const hunk = file.hunks.find(({ heading }) => TEST_MODULE.test(heading));
  return hunk ? lines.filter(({ side, number }) => number >= (side === 'new' ? hunk.newStart : hunk.oldStart)) : [];
}

/** The index just past the block that `run[start]` opens. */
export function endOfBlock(run: Line[], start: number): number {
  const indent = indentOf(run[start] as Line);
  let end = start + 1;
  for (let index = end; index < run.length; index++) {
    const line = run[index] as Line;
    if (line.number !== (run[index - 1] as Line).number + 1) break;
    const inside = line.continued || indentOf(line) > indent;
    if (!inside && line.code === '') continue;
    if (!inside && !(CONTINUES_BLOCK.test(line.code) && (indentOf(line) === indent || line.code.endsWith(':')))) break;
    if (!inside && /^\s*(else|try|finally|except):$/.test(line.code)) break;
    end = index + 1;
  }
  return end;
}

function nameOf(language: Language, run: Line[], index: number, annotations: Line[]): string | null {
  const header = run[index] as Line;
  if (language === 'javascript') return titleOf(run, index);
  const name = FUNCTION_NAME[language].exec(header.code)?.[1];
  if (name === undefined) return null;
  const marks = [...annotations, header].map((line) => line.code).join('\n');
  if (language === 'python') return /@[\w.]*(fixture|route|command)/.test(marks) ? null : name;
  const isJUnit3 = language === 'java' && /^\s*public void test\w*\(\)/.test(header.code);
  return language === 'go' || isJUnit3 || TEST_ANNOTATION.test(marks) ? name : null;
}

function titleOf(run: Line[], index: number): string | null {
  const header = run[index] as Line;
  const match = JS_TEST.exec(header.code);
  if (!match || JS_NOT_A_TEST.test(match[1] ?? '')) return null;
  // With `.each(table)` or `.skipIf(condition)`, the title is in a second call.
  const isCurried = /\.(each|for|skipIf|runIf)$/.test(match[1] ?? '');
  const text = uncommentedText(run.slice(index, isCurried ? endOfBlock(run, index) : index + 2));
  const pattern = isCurried
    ? /[)`]\(\s{0,80}(['"`])((?:\\.|(?!\1)[^\\]){0,300})\1/
    : /^[^(]*\(\s*(['"`])((?:\\.|(?!\1)[^\\])*)\1/;
  const title = pattern.exec(text)?.[2]?.replaceAll('\\', '');
  // Playwright's `test.skip(condition, reason)` is a statement, not a test.
  return title ?? (match[1] ? null : header.uncommented.trim());
}
