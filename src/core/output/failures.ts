// The few lines of a command's output that show how it failed.

import type { Repro } from '../finding.ts';
import { squeeze } from '../text.ts';
import { echoTestFor } from './echoes.ts';
import { EXAMINED_LENGTH, withoutNoise } from './noise.ts';
import { firstGroup, isRoutine, testNamedIn } from './test-names.ts';

/** How far below a message its values may be. */
const VALUES_WITHIN = 40;
const SHOWN_FAILURES = 3;
const SHORT_OUTPUT_LINES = 4;
const LAST_LINES = 6;
/** Expected text further into a line than this would be cut off where the line is shown. */
const LATEST_START = 90;

/** Lines that state an error: an exception, pytest's, a compiler's or a linter's, a panic, or a failed expectation. */
const STATES_AN_ERROR = [
  /^(Uncaught |Caused by: )?[\w.$]*(Error|Exception)( \[\w+\])?(:|$)/,
  /^E |^panic: |^thread '.*panicked at |^expect\(.*\)\.\w+/,
  /^(fatal )?error(\[\w+\]| TS\d+)?: (?!test failed|could not compile|aborting)/,
  /^\S+\.\w+(:\d+(:\d+)?:? |\(\d+,\d+\): )(?!in \S+$|warning|note)|^\d+:\d+ error /,
];
const MENTIONS_A_FAULT = /\b(\w*(error|exception)|fail(ed|ure)?|panic(ked)?|not ok|cannot|not found)\b|[✖✗×]/i;
const ONLY_COUNTS = /\b(0|no) (errors?|fail)|\b(errors?|fail(ed|ures)?):? 0\b|^\W*(ok|pass(ed)?)\b/i;
/** Where pytest, cargo, jest and mocha begin the details of one failed test. */
const HEADING = /^_{3,} (.+?) _{3,}$|^---- (\S+) stdout ----$|^● (?!Console$)(.+)|^\d+\) (.+)/;
/** These only lead to the message on the next line: Rust's panic, and Biome's rule. */
const LEAD_IN = /^thread '.*panicked at \S+:$|━━━/;
const PLACE_IN_FILE = /^\d+:\d+ (error|warning) /;
const FRAME = /^(at |❯ |File ")/;
/** A comparison, or the place of a compiler's error. */
const DETAIL = /^.{1,200} (!==?|===?) .|^E assert |^--> /;
const LABELLED_VALUE = /^(left|right|expected|actual|received|got|want)( \w+)? *:\s+\S|^(expected|got) \S/i;

const shown = (line: string): string => line.replace(/^E /, '').replace(/ *━+$| \/\/ [\w.]+ equality$/, '');
const examined = (line: string): string => squeeze(line.slice(0, EXAMINED_LENGTH));
export const statesAnError = (line: string): boolean => STATES_AN_ERROR.some((pattern) => pattern.test(examined(line)));
const failedTestIn = (line: string): string | null =>
  testNamedIn(examined(line), 'failed') ?? firstGroup(HEADING, examined(line)) ?? null;
export const namesAFailedTest = (line: string): boolean => failedTestIn(line) !== null;

/** The line of a repro's expected text by which its place in an output is found. */
export const soughtLineOf = (expected: string): string => expected.split('\n').map(squeeze).find(Boolean) ?? '';

/** Only a runner's own padding is removed, since white space may be the very difference between two values. */
function unpadded(line: string): string {
  return PLACE_IN_FILE.test(examined(line)) ? squeeze(line) : line.trim().replace(/^E\s+/, 'E ');
}

const linesOf = (output: string): string[] => withoutNoise(output).map(unpadded).filter(Boolean);

/** A line cut to a length that is cheap to examine, keeping the wanted text near its start. */
function trimmed(line: string, wanted = ''): string {
  const at = wanted ? line.indexOf(wanted) : -1;
  return (at > LATEST_START ? `${line.slice(0, 30)}…${line.slice(at - 30)}` : line).slice(0, EXAMINED_LENGTH);
}

/** The first difference in a diff of two values, labelled by the diff's own legend. */
function firstDifference(lines: string[]): string[] {
  const isLegend = (line: string): boolean => /^[+-] (actual|expected|received)\b/i.test(line);
  const legend = lines.filter(isLegend).join(' ');
  const isChanged = (line: string): boolean => /^[+-]\s*\S/.test(line) && !isLegend(line);
  const from = lines.slice(lines.findIndex(isChanged));
  const length = from.findIndex((line) => !isChanged(line));
  const changed = from.slice(0, length < 0 ? undefined : length);
  const margin = Math.min(...changed.map((line) => line.slice(1).search(/\S/)));
  return [...legend.matchAll(/([+-]) ([a-z]+)/gi)].flatMap(([, sign = '', label = '']) => {
    const values = changed.filter((line) => line.startsWith(sign)).map((line) => line.slice(1 + margin));
    return values.length > 0 ? `${label.toLowerCase()}: ${values.join(' ')}` : [];
  });
}

const unlabelled = (value: string): string => value.replace(/^.*?: /, '');

/** What was compared, as one line, unless the message has said it. */
function valuesAfter(message: string, following: string[]): string[] {
  const [next = ''] = following;
  if (!FRAME.test(next) && (DETAIL.test(next) || (message.endsWith(':') && !/^[+-]/.test(next))))
    return next ? [shown(next)] : [];
  const difference = firstDifference(following);
  const labelled = difference.length > 0 ? difference : following.filter((line) => LABELLED_VALUE.test(line));
  const whole = labelled.slice(0, 2);
  const areAlike = (both: string[]): boolean => new Set(both.map(unlabelled)).size < both.length;
  if (difference.length > 1 && areAlike(whole))
    return [`first difference: white space at the end of ${unlabelled(whole[0] ?? '')}`];
  // A comma mostly belongs to the list that the value is in.
  const bare = whole.map((value) => value.replace(/,$/, ''));
  const values = areAlike(bare) ? whole : bare;
  const words = message.replaceAll('"', "'").split(/[\s,]+/);
  const isSaid = (value: string): boolean => words.includes(unlabelled(value).trim().replaceAll('"', "'"));
  if (values.every(isSaid)) return [];
  // A diff's changed lines are only a part of each value.
  return [difference.length > 0 ? `first difference (${values.join('; ')})` : values.join('; ')];
}

/** The error at this line, and the values that it compared: one or two lines. */
function errorAt(lines: string[], at: number): string[] {
  const [line = '', next = ''] = lines.slice(at, at + 2);
  if (LEAD_IN.test(line) && next) return line.includes('━') ? [shown(line), next] : errorAt(lines, at + 1);
  // Python's bare `assert` has no message, so its source is all that there is to show.
  const source =
    line === 'AssertionError' && lines.slice(Math.max(0, at - 2), at).find((each) => /^assert /.test(each));
  if (source) return [source, line];
  // ESLint names each file once, above its errors.
  if (PLACE_IN_FILE.test(line)) {
    const file = lines.slice(Math.max(0, at - VALUES_WITHIN), at).findLast((each) => !PLACE_IN_FILE.test(each));
    return [file && /^\S+\.\w+$/.test(file) ? `${file.split('/').at(-1)}:${line}` : line];
  }
  const rest = lines.slice(at + 1, at + VALUES_WITHIN);
  const end = rest.findIndex(
    (each) => failedTestIn(each) || isRoutine(each) || (statesAnError(each) && !/^E /.test(each)),
  );
  return [shown(line), ...valuesAfter(line, rest.slice(0, end < 0 ? undefined : end))];
}

interface FailedTest {
  name: string;
  error: string[];
}

/** Each failed test with the first error under its name. A runner may name a test several times, and not always with one. */
function failedTests(lines: string[]): FailedTest[] {
  const tests = new Map<string, FailedTest>();
  const keep = (name: string, error: string[]): unknown => tests.set([name, ...error].join('\n'), { name, error });
  let current: string | null = null;
  for (const [at, line] of lines.entries()) {
    const named = LEAD_IN.test(lines[at - 1] ?? '') ? null : failedTestIn(line);
    if (named) keep(named, []);
    if (named || isRoutine(line)) current = named;
    else if (current && statesAnError(line)) {
      // Mocha's heading names the suite, and the line above the error names the test.
      const own = /^(?!\d+\) )(.+):$/.exec(lines[at - 1] ?? '')?.[1];
      const isMocha = lines.slice(Math.max(0, at - 5), at).some((each) => /^\d+\) /.test(each));
      keep((isMocha && own) || current, errorAt(lines, at));
      current = null;
    }
  }
  return [...tests.values()];
}

/** The errors that an output states, each once. */
function statedErrors(lines: string[]): string[][] {
  const firsts = new Map<string, number>();
  for (const [at, line] of lines.entries()) {
    const continues = line.startsWith('E ') && lines[at - 1]?.startsWith('E ');
    if (statesAnError(line) && !continues && !firsts.has(line)) firsts.set(line, at);
  }
  return [...firsts.values()].map((at) => errorAt(lines, at));
}

const mentionsAFault = (line: string): boolean =>
  MENTIONS_A_FAULT.test(line) && !ONLY_COUNTS.test(line) && !isRoutine(line);

/** One or two lines of a repro's output that show the defect: the expected text where it is there, else the first error. */
export function linesShowingDefect(output: string, repro: Repro): string[] {
  const expected = soughtLineOf(repro.expect);
  const whole = linesOf(output);
  const lines = whole.map((line) => trimmed(line, expected));
  const isEcho = echoTestFor(repro);
  const holding = [...whole.keys()].filter((at) => {
    const line = squeeze(whole[at] ?? '');
    return expected && line.includes(expected) && !isEcho(line) && !isRoutine(line) && !FRAME.test(line);
  });
  const messages = holding.filter((at) => !failedTestIn(lines[at] ?? ''));
  const at = messages.find((each) => statesAnError(lines[each] ?? '')) ?? messages[0];
  if (at !== undefined) {
    // Where the expected text is among an error's values, the message above them says what they are.
    const above = lines.slice(0, at + 1).findLastIndex(statesAnError);
    const errors = above < 0 ? [] : [errorAt(lines, above)];
    return errors.find((error) => error.some((line) => squeeze(line).includes(expected))) ?? errorAt(lines, at);
  }
  // The expected text may be the name of the test.
  const tests = failedTests(lines);
  const named = tests.filter(({ name }) => expected && name.includes(expected));
  const error = [...[...named, ...tests].map((test) => test.error), ...statedErrors(lines)].find(
    ({ length }) => length > 0,
  );
  const fault = lines.find(mentionsAFault);
  return error ?? (fault ? [fault] : lines.slice(-2));
}

/** A few lines that say why a check failed: its first failed tests, or else its first errors, or else how it ended. */
export function linesShowingFailure(output: string): string[] {
  const lines = linesOf(output).map((line) => trimmed(line));
  const tests = failedTests(lines);
  const explained = tests.filter(({ error }) => error.length > 0);
  const failures =
    explained.length > 0
      ? explained.map(({ name, error }) => [`✗ ${name}`, ...error.map((line) => `  ${line}`)])
      : [...tests.slice(0, SHOWN_FAILURES).map(({ name }) => [`✗ ${name}`]), ...statedErrors(lines)];
  if (explained.length === 0 && lines.length <= SHORT_OUTPUT_LINES) return lines.filter((line) => !FRAME.test(line));
  if (failures.length > 0) {
    const limit = SHOWN_FAILURES + (explained.length > 0 ? 0 : Math.min(tests.length, SHOWN_FAILURES));
    const rest = failures.length - limit;
    return [...failures.slice(0, limit).flat(), ...(rest > 0 ? [`… and ${rest} more`] : [])];
  }
  const tail = lines.slice(-LAST_LINES);
  const fault = lines.find(mentionsAFault);
  return fault === undefined || tail.includes(fault) ? tail : [fault, '…', ...tail.slice(2)];
}
