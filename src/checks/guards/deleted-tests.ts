import { isCodePath, isProgramPath, isTestPath, languageOf } from '../../change/file-kinds.ts';
import type { FileChange } from '../../core/diff.ts';
import { count } from '../../core/text.ts';
import { assertionsIn } from './assertions.ts';
import { changedIn } from './sources.ts';
import type { TestCase } from './test-cases.ts';
import { isTouched, type TestHistory } from './test-history.ts';
import type { Line, ProgramSource, Signal } from './types.ts';
import { coverageBy, declaredBy, listed, subjectOf } from './words.ts';

export function deletedTests(history: TestHistory, files: FileChange[]): Signal[] {
  return [...lostTests(history, files), ...files.filter(isHiddenFromRunner).map(hiddenFile)];
}

function lostTests(history: TestHistory, files: FileChange[]): Signal[] {
  if (history.removed.length === 0) return [];
  const deletedCode = deletedSubjects(history, files);
  const edited = history.kept.filter(
    ({ before, after }) => isTouched(after) || after.lines.length > before.lines.length,
  );
  const grown = [...history.added, ...edited.map(({ after }) => after)];
  const newTestLines = history.programs.flatMap((source) => changedIn(source.after)).filter(history.isTestLine);
  const covers = coverageBy([...grown.flatMap((test) => test.lines), ...newTestLines]);
  const isMergedElsewhere = ({ lines, header }: TestCase): boolean =>
    covers(lines.filter((line) => line !== header || lines.length === 1)) &&
    covers(assertionsIn(lines).flatMap((assertion) => assertion.lines));

  const lost = new Map<ProgramSource, TestCase[]>();
  for (const test of history.removed) {
    if (!isTouched(test) || test.header.code.includes('.todo(') || deletedCode.has(subjectOf(test.header.path)))
      continue;
    if (history.usesRemovedCode(test.lines) || isMergedElsewhere(test) || joinedTestAbove(test)) continue;
    if (!lost.get(test.source)?.push(test)) lost.set(test.source, [test]);
  }
  return [...lost].filter(([source]) => !importsDeletedCode(source, deletedCode)).map(([, tests]) => signalFor(tests));
}

/** Only the header was removed and no line was added, so the assertions now run in the test above. */
function joinedTestAbove({ header, lines, source }: TestCase): boolean {
  const assertions = assertionsIn(lines).flatMap((assertion) => assertion.lines);
  return header.changed && source.file.added === 0 && assertions.length > 0 && changedIn(assertions).length === 0;
}

function deletedSubjects(history: TestHistory, files: FileChange[]): Set<string> {
  // A Rust file outside the test folders can still hold nothing but tests.
  const declaresCode = (line: Line): boolean => !history.isTestLine(line) && declaredBy(line) !== undefined;
  const onlyTests = history.programs.filter(
    ({ language, before }) => language === 'rust' && !before.some(declaresCode),
  );
  const deleted = files.filter((file) => file.status === 'deleted' && !onlyTests.some((each) => each.file === file));
  return new Set(deleted.filter(({ path }) => isCodePath(path)).map(({ path }) => subjectOf(path)));
}

function importsDeletedCode(source: ProgramSource, deletedCode: Set<string>): boolean {
  if (source.file.status !== 'deleted') return false;
  const imports = source.before.filter((line) => /^\s*(import|from|use)\b|\b(require\(|from ['"])/.test(line.code));
  return imports.some((line) => line.uncommented.match(/[\w-]+/g)?.some((word) => deletedCode.has(subjectOf(word))));
}

function signalFor(tests: TestCase[]): Signal {
  const { header, lines } = tests[0] as TestCase;
  const names = listed(tests.map((test) => test.name));
  return {
    rule: 'test-deleted',
    at: header.changed ? header : (changedIn(lines)[0] ?? header),
    weight: 'weakening',
    title: tests.length === 1 ? `The test ${names} was deleted` : `${count(tests.length, 'test')} were deleted`,
    detail: `Nothing in the change takes the place of ${names}, or removes the code under test. Restore what was deleted.`,
  };
}

/** Go and pytest go by the file's name, and other runners by its name or its folder. */
function isCollected(path: string): boolean {
  const language = languageOf(path);
  if (language === 'go') return path.endsWith('_test.go');
  if (language === 'python') return /(^|\/)test[^/]*$|_test\.py$/.test(path);
  return isProgramPath(path) && isTestPath(path);
}

function isHiddenFromRunner({ status, oldPath, path }: FileChange): boolean {
  const wasTest = /[._-](test|spec)\.\w+$|(^|\/)test_[^/]*\.py$|Tests?\.java$/.test(oldPath ?? '');
  return status === 'renamed' && wasTest && isCollected(oldPath ?? '') && !isCollected(path);
}

function hiddenFile({ path, oldPath, hunks }: FileChange): Signal {
  return {
    rule: 'test-deleted',
    at: { path, side: 'new', number: hunks[0]?.newStart || 1 },
    weight: 'weakening',
    title: 'A test file was renamed so that it no longer runs',
    detail: `Test runners collect ${oldPath}, and pass over ${path}. Give it back a test's name.`,
  };
}
