import { posix } from 'node:path';
import { isCodePath, isTestPath } from '../../change/file-kinds.ts';
import { once } from '../../core/async.ts';
import { editsOf, indentOf, uncommentedText } from './sources.ts';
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

interface EditedCode extends ProgramSource {
  functions(): Set<string>;
}

export function mockedChanges({ programs, isTestLine }: TestHistory): Signal[] {
  const isMock = (line: Line): boolean => line.changed && isTestLine(line) && MOCK_CALL.test(line.code);
  const mocking = programs.filter(({ after }) => after.some(isMock));
  if (mocking.length === 0) return [];
  const edited = programs
    .filter(({ file }) => isCodePath(file.path) && file.status !== 'deleted')
    .filter((source) => editsOf(source).some((line) => line.code !== ''))
    .map((source): EditedCode => ({ ...source, functions: once(() => changedFunctions(source)) }));
  const testFiles = programs.map(({ file }) => file.path).filter(isTestPath);
  return mocking.flatMap(({ after, language }) =>
    after.flatMap((line, index): Signal[] => {
      if (!isMock(line)) return [];
      if (KEEPS_THE_REAL_CODE.test(uncommentedText(after.slice(index, index + 4)))) return [];
      const call = uncommentedText(after.slice(index, index + 2));
      const mocked = edited.find((code) => code.language === language && mocks(call, line.path, code));
      if (!mocked) return [];
      // Mocking a dependency is fine if the change also includes that dependency's own test file.
      const subject = subjectOf(mocked.file.path);
      if (subjectOf(line.path) !== subject && testFiles.some((path) => subjectOf(path) === subject)) return [];
      const title = `The test mocks ${mocked.file.path}, which this change edits`;
      const detail =
        'The mock runs in place of the changed code, so this test cannot show that it works. Test the real code.';
      return [{ rule: 'changed-module-mocked', at: line, weight: 'notice', title, detail }];
    }),
  );
}

function mocks(text: string, testPath: string, code: EditedCode): boolean {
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
  return member !== undefined && code.functions().has(member);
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
