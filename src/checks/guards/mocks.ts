import { posix } from 'node:path';
import { isCodePath, isTestPath } from '../../change/file-kinds.ts';
import { once } from '../../core/async.ts';
import { changedIn, indentOf } from './sources.ts';
import type { TestHistory } from './test-history.ts';
import type { Line, ProgramSource, Signal } from './types.ts';
import { declaredBy, subjectOf } from './words.ts';

const MOCK_CALL =
  /\b(?:(?:jest|vi)\.(?:mock|doMock|unstable_mockModule)|mock\.(?:module|method)|patch(?:\.object)?|monkeypatch\.setattr|mock|mockStatic|ApplyFunc|monkey\.Patch)\(|@Mock\b|\.mock_safe\(/;
const MODULE_MOCK = /\b(?:mock|doMock|unstable_mockModule|module)\(\s*(?:import\()?['"]([^'"]+)['"](.*)/;
const KEEPS_THE_REAL_CODE = /requireActual|importActual|importOriginal|spy: true|\bwraps=|CALLS_REAL_METHODS/;
const MEMBER_MOCKS = [
  /\b(?:patch|setattr)\(\s*['"](?:[\w.]*\.)?\w+\.(?<member>\w+)['"]/,
  /\b(?:patch\.object|setattr|mock\.method)\(\s*(?:[\w.]*\.)?\w+,\s*['"](?<member>\w+)['"]/,
  /\b(?:ApplyFunc|Patch)\(\s*(?:\w+\.)?(?<member>\w+),/,
  /\b(?<member>\w+)\.mock_safe\(/,
];
const CLASS_MOCK = /\bmock(?:Static)?\((\w+)\.class|@Mock\s+(?:(?:private|protected|final) )*(\w+)/;

export function mockedChanges(history: TestHistory): Signal[] {
  const changed = history.programs.filter(
    ({ file, after, before }) =>
      isCodePath(file.path) &&
      file.status !== 'deleted' &&
      changedIn([...before, ...after]).some((line) => line.code !== ''),
  );
  const functions = new Map(changed.map((code) => [code, once(() => changedFunctions(code))]));
  const testFiles = history.programs.map(({ file }) => file.path).filter(isTestPath);
  return history.programs.flatMap((source) =>
    source.after.flatMap((line, index): Signal[] => {
      if (!line.changed || !history.isTestLine(line) || !MOCK_CALL.test(line.code)) return [];
      const textOf = (length: number): string =>
        source.after
          .slice(index, index + length)
          .map((each) => each.uncommented)
          .join(' ');
      if (KEEPS_THE_REAL_CODE.test(textOf(4))) return [];
      const mocked = changed.find(
        (code) => code.language === source.language && mocks(textOf(2), line.path, code, functions.get(code)),
      );
      if (!mocked) return [];
      // Mocking a dependency is fine if the change also includes that dependency's own test file.
      const subject = subjectOf(mocked.file.path);
      if (subjectOf(line.path) !== subject && testFiles.some((path) => subjectOf(path) === subject)) return [];
      return [
        {
          rule: 'changed-module-mocked',
          at: line,
          weight: 'notice',
          title: `The test mocks ${mocked.file.path}, which this change edits`,
          detail:
            'The mock runs in place of the changed code, so this test cannot show that it works. Test the real code.',
        },
      ];
    }),
  );
}

function mocks(text: string, testPath: string, code: ProgramSource, functions?: () => Set<string>): boolean {
  const { path } = code.file;
  if (code.language === 'java') {
    const name = CLASS_MOCK.exec(text)?.slice(1).find(Boolean);
    return (
      name === posix.basename(path, '.java') && !code.after.some((line) => line.code.includes(`interface ${name}`))
    );
  }
  const specifier = code.language === 'javascript' ? MODULE_MOCK.exec(text)?.[1] : undefined;
  if (specifier !== undefined) return resolvesTo(specifier, testPath, path);
  const { member } = MEMBER_MOCKS.map((pattern) => pattern.exec(text)?.groups).find(Boolean) ?? {};
  return member !== undefined && functions?.().has(member) === true;
}

function resolvesTo(specifier: string, importer: string, path: string): boolean {
  const moduleOf = (name: string): string => name.replace(/\.[cm]?[jt]sx?$/, '').replace(/\/index$/, '');
  if (specifier.startsWith('.')) return moduleOf(posix.join(posix.dirname(importer), specifier)) === moduleOf(path);
  const aliased = /^(?:[@~#]|src)\/(.+)/.exec(specifier)?.[1];
  return aliased !== undefined && `/${moduleOf(path)}`.endsWith(`/${moduleOf(aliased)}`);
}

/** The functions and classes that hold an added line, as far as the file or the diff's headings show. */
function changedFunctions({ after, file, whole }: ProgramSource): Set<string> {
  const names = new Set<string>();
  const enclosing: Line[] = [];
  for (const line of after.filter((each) => each.code !== '' && !each.continued && !/^\s*\)/.test(each.code))) {
    while (enclosing.length > 0 && indentOf(enclosing.at(-1) as Line) >= indentOf(line)) enclosing.pop();
    if (declaredBy(line) !== undefined && !/^\w+ = /.test(line.code)) enclosing.push(line);
    if (!line.changed) continue;
    for (const each of enclosing) names.add(declaredBy(each) ?? '');
    if (whole || enclosing.length > 0 || indentOf(line) === 0) continue;
    const heading = file.hunks.findLast((hunk) => hunk.newStart <= line.number)?.heading ?? '';
    names.add(declaredBy({ ...line, code: heading }) ?? '');
  }
  return names;
}
