import { once } from '../../core/async.ts';
import { assertionsIn } from './assertions.ts';
import { endOfBlock } from './test-cases.ts';
import type { TestHistory } from './test-history.ts';
import type { Line, ProgramSource } from './types.ts';
import { declaredBy, subjectOf, wordsIn } from './words.ts';

/** Whether a line of a test that is not an assertion calls a helper that may assert. */
export type CallsHelper = (line: Line, source: ProgramSource) => boolean;

const HELPER_NAME =
  /^_?(assert|expect|check|verify|should|ensure|must|until|wait_?(for|until)|eventually|compare|eq$|(run|do)_?(test|case)|test|snapshot)|[a-z](Test|Tester|Check|Equals?)$|_(test|check|eq)$/i;
const IMPORTED_MODULE = /^(?:from|use|import static) (\S+)|(?:\bfrom |\brequire\()['"]([^'"]+)/;
const SUPPORT_MODULE = /helper|support|testing|testlib|conftest|harness|\btests?[./_-]|^\.\/?(util|common)/i;
/** A function that is passed the test's context (`t`, `done`) can fail the test. */
const PASSES_CONTEXT = /\w\((?:\w+, )?(?:t|tt|tb|done|s\.T\(\))[,)]|[{ \t]t: +t\b|, (?:t|done)\)(?! ?(?:=>|\{))/;
/** The method may be a base class's, which the guards do not read. */
const CALLS_OWN_METHOD = /^\s*(?:await )?self\.\w+\(/;

export function helperCalls(history: TestHistory): CallsHelper {
  const underTest = once(() => {
    const code = history.programs.flatMap((source) => source.after).filter((line) => !history.isTestLine(line));
    return new Set(code.map(declaredBy));
  });
  const known = new Map<ProgramSource, Set<string>>();
  return (line, source) => {
    if (declaredBy(line) !== undefined || assertionsIn([line]).length > 0) return false;
    if (PASSES_CONTEXT.test(line.code.replace(/\b(?:async|function) ?\([^)]*\)/, ''))) return true;
    const helpers = known.get(source) ?? helpersOf(source);
    known.set(source, helpers);
    const isHelper = (name: string): boolean => (helpers.has(name) || HELPER_NAME.test(name)) && !underTest().has(name);
    return CALLS_OWN_METHOD.test(line.code) || callsIn(line).some(isHelper);
  };
}

function callsIn(line: Line): string[] {
  return line.code.match(/\b\w+(?=!? ?[(<]|\.\w+\()/g) ?? [];
}

function importsSupport(line: Line): boolean {
  const module = IMPORTED_MODULE.exec(line.uncommented)?.slice(1).find(Boolean) ?? '';
  return SUPPORT_MODULE.test(module) && subjectOf(module) !== subjectOf(line.path);
}

/** What the file imports from test support, and its own functions that assert, directly or through one another. */
function helpersOf({ after: lines }: ProgramSource): Set<string> {
  const helpers = wordsIn(lines.filter(importsSupport));
  const functions = lines.flatMap((line, index) => {
    const name = declaredBy(line);
    return name === undefined ? [] : [{ name, body: lines.slice(index, endOfBlock(lines, index)) }];
  });
  for (const { name, body } of functions) {
    const fails = body.some((line) => /\b(throw|raise)\b|\.unwrap\(\)/.test(line.code));
    if (fails || assertionsIn(body).length > 0) helpers.add(name);
  }
  // One pass in each direction, since a helper may be declared above or below its caller.
  for (const { name, body } of [...functions, ...functions.toReversed()]) {
    const calls = body.flatMap(callsIn).filter((call) => call !== name);
    if (calls.some((call) => helpers.has(call) || HELPER_NAME.test(call))) helpers.add(name);
  }
  return helpers;
}
