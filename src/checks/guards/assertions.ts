import { withoutFormatting } from './sources.ts';
import type { Line } from './types.ts';

export interface Assertion {
  /** The statement, from its first line to its last. */
  lines: Line[];
  /** The nearest line above that is not an assertion. It usually computes the value being checked. */
  action: Line[];
  /** `loose` accepts a whole range of results, and `vacuous` cannot fail. */
  strength: 'exact' | 'loose' | 'vacuous';
}

const ASSERTION = anyOf([
  /\b(?:debug_|prop_|_)?assert\w*(?:!|\b(?! ?[,}=:]|$))/,
  /(?<!\.(?=expect\(""))\bexpect(?:TypeOf|Type|Error)?(?:\.soft|\.poll)? ?[(<]|\bawait expect$|\.should\b|\bExpect\(/,
  /\b(?:t|tt|tb|b|f|c)\.(?:Error|Fatal|Fail|Assert|Check)\w*\(|\b(?:require|is|s|suite)\.(?:Equal|No|Not|True|False|Nil|Len|Error|Contains|Require)\w*\(/,
  /\bt\.(?:is|not|true|false|truthy|falsy|ok|notOk|\w*[eE]quals?|\w*[sS]ame|like|(?:not)?[tT]hrows\w*|rejects|regex|notRegex|match\w*|snapshot|pass|error)\(/,
  /\b(?:raises|warns|deprecated_call|fail|verify|verifyNo\w+|(?:deep|not|notDeep)?[sS]trictEqual|deepEqual)\(|\bpanic!\(|\braise AssertionError/,
  /^\s*(?:await )?(?:ok|equal|throws|rejects|match)\(/,
]);
/** An import or a function's signature can contain an assertion's name without asserting. */
const NOT_AN_ASSERTION =
  /^\s*(?:import|from|use) |\brequire\(['"]|^\s*(?:def|fn|func|function|pub|private|public|static|async|export) .*[:{(,]$/;

const VACUOUS = anyOf([
  /\bassert(?:\.ok|True|\.True|!)?[ (](?:t, )?(?:true|True|1)(?:[,)]|$)/,
  /\bexpect\((?:true|false|\d+)\)\.to|\bt\.pass\(|\b(?:or True|\|\| true)\)*;?$/,
  /^\s*expect\([^()]*(?:\([^()]*\)[^()]*)?\)(?:\.to[A-Z]\w*)?;?$/,
]);
const COMPARES_CONSTANTS = /\bassert[\w.!]*[ (](?:t, )?(\d+|true|True)(?:, | ===? )\1(?:[,)]|$)/;
const LOOSE = anyOf([
  /\.toBe(?:Defined|Truthy|Falsy|InstanceOf|TypeOf|Greater\w+|Less\w+)\(|\.not\.toBe(?:Null|Undefined|NaN)\(|\.not\.toThrow/,
  /\.(?:toThrow|toThrowError|toHaveBeenCalled|toBeCalled|assert_called)\(\)|\bexpect\.anything\(|\btypeof\b|\.to\.(?:exist|be\.ok)\b/,
  /\bassert(?:IsNotNone|NotNull|IsInstance|InstanceOf|Greater\w*|Less\w*)\(|\.(?:NotNil|NotEmpty|NotZero|isNotNull|isNotEmpty|truthy)\(/,
  /\b(?:raises|assertRaises|assertThrows)\((?:Base)?Exception\b|\.is_(?:ok|some|err)\(\)\)|^\s*assert isinstance\(/,
  /^\s*(?:self\.)?assert(?:\.ok|True|!)?[ (][^=]*(?: is not None| !==? (?:null|undefined|None)| >=? 0)\)?;?$/,
  /^\s*(?:self\.)?assert(?:\.ok|True)?[ (][\w.]+(?:\([^()]*\))?\)?;?$/,
]);
/** The longest statement that is read as one assertion, in lines. */
const LONGEST = 40;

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
    const code = statement.map((each) => each.code.trim()).join('');
    const vacuous = VACUOUS.test(code) || COMPARES_CONSTANTS.test(code);
    assertions.push({ lines: statement, action, strength: vacuous ? 'vacuous' : LOOSE.test(code) ? 'loose' : 'exact' });
  });
  return assertions;
}

function statementAt(lines: Line[], start: number): Line[] {
  // In Go the comparison is the `if` above the call that reports it.
  const above = lines[start - 1];
  const statement = above && lines[start]?.path.endsWith('.go') && /^\s*(\} else )?if /.test(above.code) ? [above] : [];
  let depth = 0;
  for (const [offset, line] of lines.slice(start, start + LONGEST).entries()) {
    if (offset > 0 && depth <= 0 && !/^\s*\./.test(line.code)) break;
    statement.push(line);
    depth += line.code.split(/[([]/).length - line.code.split(/[)\]]/).length;
  }
  return statement;
}

export function assertionText({ lines }: Assertion): string {
  return withoutFormatting(lines.map((line) => line.uncommented).join(''));
}
