import { isCodePath, isTestPath } from '../../change/file-kinds.ts';
import { once } from '../../core/async.ts';
import { changedIn, editsOf, uncommentedText, withoutFormatting } from './sources.ts';
import { findTests, inTestModule, type TestCase } from './test-cases.ts';
import type { Line, ProgramSource, Source } from './types.ts';
import { coverageBy, declaredBy, shareIn, similarity, wordsIn } from './words.ts';

export interface TestPair {
  before: TestCase;
  after: TestCase;
}

/** Which tests a change keeps, adds and removes, and what it does to other code. */
export interface TestHistory {
  programs: ProgramSource[];
  /** Tests on both sides, wherever they moved and whatever they are called now. */
  kept: TestPair[];
  added: TestCase[];
  removed: TestCase[];
  isTestLine(line: Line): boolean;
  /** Whether anything but tests, docs and settings changed. */
  codeChanged: boolean;
  /** Whether these lines name something that the change takes out of the code. */
  usesRemovedCode(lines: Line[]): boolean;
}

/** The similarity at which two tests count as one edited test. With similar names, less is needed of the bodies. */
const ALIKE = { body: 0.7, name: 0.5, bodyWithName: 0.4 };
/** Comparing every pair is quadratic, so past this many only equal names and equal bodies are paired. */
const MOST_COMPARISONS = 250_000;

export function traceTests(sources: Source[]): TestHistory {
  const programs = sources.filter((source): source is ProgramSource => source.language !== null);
  const originals = programs.filter(({ file }) => file.status !== 'copied');
  const before = originals.flatMap((source) => withoutShadowed(source, findTests(source, source.before)));
  const after = programs.flatMap((source) => findTests(source, source.after));
  const inline = new Set([
    ...[...before, ...after].flatMap((test) => test.lines),
    ...programs.flatMap((source) => [...inTestModule(source, source.before), ...inTestModule(source, source.after)]),
  ]);
  const testPaths = new Set(sources.map(({ file }) => file.path).filter(isTestPath));
  const isTestLine = (line: Line): boolean => testPaths.has(line.path) || inline.has(line);
  const code = sources.filter(({ file }) => isCodePath(file.path));
  const gone = once(() => removedNames(programs, isTestLine));
  return {
    programs,
    ...pairTests(before, after),
    isTestLine,
    codeChanged: code.some((source) => editsOf(source).some((line) => line.code !== '' && !isTestLine(line))),
    usesRemovedCode: (lines) => shareIn(wordsIn(lines), gone()) > 0,
  };
}

/** In Python, a later function of the same name in the same class replaces a test, which therefore never ran. */
function withoutShadowed({ language, before }: ProgramSource, tests: TestCase[]): TestCase[] {
  if (language !== 'python' || tests.length === 0) return tests;
  const classAbove = new Map<Line, number | undefined>();
  let last: number | undefined;
  for (const line of before) {
    classAbove.set(line, last);
    if (/^\s*class\b/.test(line.code)) last = line.number;
  }
  const keyOf = ({ name, header }: TestCase): string => `${/^\s/.test(header.text) && classAbove.get(header)} ${name}`;
  return [...new Map(tests.map((test) => [keyOf(test), test])).values()];
}

/** Whether the change edits a test or an assertion. */
export function isTouched({ lines }: { lines: Line[] }): boolean {
  return lines.some((line) => line.changed);
}

function bodyOf(test: TestCase): string {
  return withoutFormatting(uncommentedText(test.lines.filter((line) => line.number > test.header.number)));
}

function pairTests(before: TestCase[], after: TestCase[]): Pick<TestHistory, 'kept' | 'added' | 'removed'> {
  const removed = new Set(before);
  const added = new Set(after);
  const kept: TestPair[] = [];
  const keep = (old: TestCase, current: TestCase): void => {
    kept.push({ before: old, after: current });
    removed.delete(old);
    added.delete(current);
  };
  const pairBy = (keyOf: (test: TestCase) => string | null): void => {
    const waiting = new Map<string | null, TestCase[]>();
    for (const test of [...added].reverse()) {
      const key = keyOf(test);
      if (!waiting.get(key)?.push(test)) waiting.set(key, [test]);
    }
    waiting.delete(null);
    for (const test of removed) {
      const match = waiting.get(keyOf(test))?.pop();
      if (match) keep(test, match);
    }
  };
  pairBy((test) => `${test.header.path}\n${test.name}\n${bodyOf(test)}`);
  pairBy((test) => `${test.header.path}\n${test.name}`);
  pairBy((test) => (/\w/.test(bodyOf(test)) ? bodyOf(test) : null));
  if (removed.size * added.size > MOST_COMPARISONS) pairBy((test) => test.name);
  else for (const { before: old, after: current } of alikePairs([...removed], [...added])) keep(old, current);

  // Removing a duplicate of a test that remains is not a deletion.
  const copyOf = (test: TestCase): string => `${test.name}\n${bodyOf(test)}`;
  const remaining = new Set(after.map(copyOf));
  return { kept, added: [...added], removed: [...removed].filter((test) => !remaining.has(copyOf(test))) };
}

/** The most alike are paired first, and no test twice. */
function alikePairs(removed: TestCase[], added: TestCase[]): TestPair[] {
  const describe = (test: TestCase) => {
    const lines = test.lines.filter((line) => line !== test.header || test.lines.length === 1);
    const name = new Set(test.name.match(/(?![tT]est)\b[a-z]+|(?<=_)[a-z]+|(?!Test)[A-Z][a-z]*|\d+/g));
    const unchanged = new Set(lines.filter((line) => !line.changed && /\w/.test(line.code)).map((line) => line.text));
    return { test, lines, name, unchanged, body: wordsIn(lines), covers: coverageBy(lines) };
  };
  const candidates = added.map(describe);
  const pairs = removed.map(describe).flatMap((old) =>
    candidates.flatMap((current) => {
      const [name, body] = [similarity(old.name, current.name), similarity(old.body, current.body)];
      if (body < (name >= ALIKE.name ? ALIKE.bodyWithName : ALIKE.body)) return [];
      // Neighbouring tests are often alike too, so a test that was not edited in place must keep its name or its cases.
      const isSame = name === 1 || shareIn(old.unchanged, current.unchanged) > 0 || current.covers(old.lines);
      return isSame ? [{ before: old.test, after: current.test, score: name + body }] : [];
    }),
  );
  const taken = new Set<TestCase>();
  return pairs
    .sort((a, b) => b.score - a.score)
    .filter(({ before, after }) => !taken.has(before) && !taken.has(after) && taken.add(before).add(after));
}

/** Names that the change takes out of the code, and that no test it shows still uses. */
function removedNames(programs: ProgramSource[], isTestLine: (line: Line) => boolean): Set<string> {
  const removed = programs.flatMap((source) => changedIn(source.before)).filter((line) => !isTestLine(line));
  const remaining = programs.flatMap((source) => source.after);
  const code = remaining.filter((line) => !isTestLine(line));
  const stillDeclared = new Set(code.map(declaredBy));
  const stillUsed = wordsIn(code);
  const stillTested = wordsIn(remaining.filter(isTestLine));
  const declared = removed.flatMap((line) => declaredBy(line) ?? []).filter((name) => !stillDeclared.has(name));
  // A single word could be any local variable, so only compound names and option names count.
  const options = removed.flatMap(
    (line) => line.uncommented.match(/(?<=['"`]-{0,2}|\bopt(?:ion)?s\.)\w{3,}(?![\w ])/g) ?? [],
  );
  // Names that the removed code only called or accessed are declared elsewhere, and may still exist.
  const external = new Set(removed.flatMap((line) => line.code.match(/\b\w+(?=!?\(|\.|::)|(?<=::)\w+/g) ?? []));
  const compound = [...wordsIn(removed)].filter(
    (word) => /[a-z][A-Z]|[A-Za-z]_[A-Za-z]/.test(word) && !external.has(word),
  );
  const mentioned = [...options, ...compound].filter((word) => !stillUsed.has(word));
  return new Set([...declared, ...mentioned].filter((name) => !stillTested.has(name)));
}
