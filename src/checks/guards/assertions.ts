import { once } from '../../core/async.ts';
import { uncommentedText, withoutFormatting } from './sources.ts';
import { endOfBlock } from './test-cases.ts';
import type { TestHistory } from './test-history.ts';
import { ASSERTS_BY_TYPE, TYPE_ASSERTION, VACUOUS_TYPE_ASSERTION } from './type-assertions.ts';
import type { Line, ProgramSource } from './types.ts';
import { declaredBy, subjectOf, wordsIn } from './words.ts';

export interface Assertion {
  /** The statement, from its first line to its last. */
  lines: Line[];
  /** The nearest line above that is not an assertion. It usually computes the value being checked. */
  action: Line[];
  /** `loose` accepts a whole range of results, and `vacuous` cannot fail. */
  strength: 'exact' | 'loose' | 'vacuous';
}

/** Whether a line of a test that is not an assertion calls a helper that may assert. */
export type CallsHelper = (line: Line, source: ProgramSource) => boolean;

const ASSERTION = anyOf([
  TYPE_ASSERTION,
  /\b(?:debug_|prop_|_)?assert\w*(?:!|\b(?! ?[,}=:]|$))/,
  /(?<!\.(?=expect\(""))\bexpect(?:TypeOf|Type|Error)?(?:\.soft|\.poll)? ?[(<]|\bawait expect$|\.should\b|\bExpect\(/,
  /\b(?:t|tt|tb|b|f|c)\.(?:Error|Fatal|Fail|Assert|Check)\w*\(|\b(?:require|is|s|suite)\.(?:Equal|No|Not|True|False|Nil|Len|Error|Contains|Require)\w*\(/,
  /\bt\.(?:is|not|true|false|truthy|falsy|ok|notOk|\w*[eE]quals?|\w*[sS]ame|like|(?:not)?[tT]hrows\w*|rejects|regex|notRegex|match\w*|snapshot|pass|error)\(/,
  /\b(?:raises|warns|deprecated_call|fail|verify|verifyNo\w+|(?:deep|not|notDeep)?[sS]trictEqual|deepEqual)\(|\bpanic!\(|\braise AssertionError/,
  /^\s*(?:await )?(?:ok|equal|throws|rejects|match)\(/,
]);
/** An import or a function's signature can contain an assertion's name without asserting. */
const NOT_AN_ASSERTION =
  /^\s*(?:import|from|use) |(?:^|[^=!]=)\s*require\(['"][^'"]*['"]\)[\w.]*(?:\(\))?[;,]?$|^\s*(?:def|fn|func|function|pub|private|public|static|async|export) .*[:{(,]$/;

const VACUOUS = anyOf([
  VACUOUS_TYPE_ASSERTION,
  /\bassert(?:\.ok|True|\.True|!)?[ (](?:t, )?(?:true|True|1)(?:[,)]|$)/,
  /\bexpect\((?:true|false|\d+)\)\.to|\bt\.pass\(|\b(?:or True|\|\| true)\)*;?$/,
  /^\s*expect\([^()]*(?:\([^()]*\)[^()]*)?\)(?:\.to[A-Z]\w*)?;?$/,
]);
const COMPARES_CONSTANTS = /\bassert[\w.!]*[ (](?:t, )?(\d+|true|True)(?:, | ===? )\1(?:[,)]|$)/;
const LOOSE = anyOf([
  /\.toBe(?:Defined|Truthy|Falsy|InstanceOf|TypeOf|Greater\w+|Less\w+)\(|\.not\.toBe(?:Null|Undefined|NaN)\(|\.not\.toThrow/,
  /\.(?:toThrow|toThrowError|toHaveBeenCalled|toBeCalled|assert_called)\(\)|\bexpect\.anything\(|\btypeof\b|\.to\.(?:exist|be\.ok)\b/,
  /\bassert(?:IsNotNone|NotNull|IsInstance|InstanceOf|Greater\w*|Less\w*)\(|\.(?:NotNil|NotEmpty|NotZero|isNotNull|isNotEmpty|truthy)\(/,
  /\.not(?:Strict)?Equal\(.*, ?(?:null|undefined)[,)]/,
  /\b(?:raises|assertRaises|assertThrows)\((?:Base)?Exception\b|\.is_(?:ok|some|err)\(\)\)|^\s*assert isinstance\(/,
  /^\s*(?:self\.)?assert(?:\.ok|True|!)?[ (][^=]*(?: is not None| !==? (?:null|undefined|None)| >=? 0)\)?;?$/,
  /^\s*(?:self\.)?assert(?:\.ok|True)?[ (][\w.]+(?:\([^()]*\))?\)?;?$/,
]);
const ASSERTS_TRUTH = /\b(?:assert(?:\.is(?:Ok|True)|\.?True|!)?|require\.True|ok)[ (](?:t, )?(?:!|not )?/;
/** The longest statement that is read as one assertion, in lines. */
const LONGEST = 40;

const HELPER_NAME =
  /^_?(assert|expect|check|verify|should|ensure|must|until|wait_?(for|until)|eventually|compare|eq$|(run|do)_?(test|case)|test|snapshot)|[a-z](Test|Tester|Check|Equals?)$|_(test|check|eq)$/i;
const IMPORTED_MODULE = /^(?:from|use|import static) (\S+)|(?:\bfrom |\brequire\()['"]([^'"]+)/;
const SUPPORT_MODULE = /helper|support|testing|testlib|conftest|harness|\btests?[./_-]|^\.\/?(util|common)/i;
/** A function that is passed the test's context (`t`, `done`) can fail the test. */
const PASSES_CONTEXT = /\w\((?:\w+, )?(?:t|tt|tb|done|s\.T\(\))[,)]|[{ \t]t: +t\b|, (?:t|done)\)(?! ?(?:=>|\{))/;
/** The method may be a base class's, which the guards do not read. */
const CALLS_OWN_METHOD = /^\s*(?:await )?self\.\w+\(/;

function anyOf(patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join('|'));
}

export function assertionsIn(lines: Line[]): Assertion[] {
  const assertions: Assertion[] = [];
  let action: Line[] = [];
  lines.forEach((line, index) => {
    if (!ASSERTION.test(line.code) || NOT_AN_ASSERTION.test(line.code)) {
      const isStep = /\w/.test(line.code) && !/(=>|[{:])$/.test(line.code) && !/^\s*(@|#\[)/.test(line.code);
      if (isStep && !assertions.at(-1)?.lines.includes(line)) action = [line];
      return;
    }
    const statement = statementAt(lines, index);
    const code = codeOf(statement);
    const vacuous = VACUOUS.test(code) || COMPARES_CONSTANTS.test(code);
    // In a type, `typeof` is exact.
    const loose = LOOSE.test(code) && !TYPE_ASSERTION.test(code);
    assertions.push({ lines: statement, action, strength: vacuous ? 'vacuous' : loose ? 'loose' : 'exact' });
  });
  return assertions;
}

function statementAt(lines: Line[], start: number): Line[] {
  // In Go the comparison is the `if` above the call that reports it.
  const above = lines[start - 1];
  const statement = above && lines[start]?.path.endsWith('.go') && /^\s*(\} else )?if /.test(above.code) ? [above] : [];
  const [opening, closing] = ASSERTS_BY_TYPE.test(lines[start]?.code ?? '')
    ? [/[([<]/, /[)\]]|(?<!=)>/]
    : [/[([]/, /[)\]]/];
  let depth = 0;
  for (const [offset, line] of lines.slice(start, start + LONGEST).entries()) {
    if (offset > 0 && depth <= 0 && !/^\s*\./.test(line.code)) break;
    statement.push(line);
    depth += line.code.split(opening).length - line.code.split(closing).length;
  }
  return statement;
}

export function codeOf(lines: Line[]): string {
  return lines.map((line) => line.code.trim()).join('');
}

/** The expression that an assertion only requires to be true, false or above some number. */
export function truthSubject({ lines }: Assertion): string | null {
  const code = codeOf(lines);
  const call = ASSERTS_TRUTH.exec(code);
  if (!call) return null;
  let subject = '';
  let depth = 0;
  for (const character of code.slice(call.index + call[0].length)) {
    depth += Number('([{'.includes(character)) - Number(')]}'.includes(character));
    if (depth < 0 || (depth === 0 && ',;'.includes(character))) break;
    subject += character;
  }
  return subject.replace(/ >=? \d+$/, '').trim() || null;
}

export function assertionText({ lines }: Assertion): string {
  return withoutFormatting(uncommentedText(lines));
}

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
