import * as z from 'zod';
import { type RunGap, SEPARATOR, type TestResult, type TestResults } from './test-results.ts';

const GoEvent = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().optional(),
  Output: z.string().default(''),
});
type GoEvent = z.infer<typeof GoEvent>;

const STATUSES: Record<string, TestResult['status']> = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const FAILS_FAST = /(^| )--?(test\.)?failfast(?!=false)/;
/** Before Go 1.24 this line is plain text, and since then it is an event's output. */
const NOT_BUILT = /^(?:\{(?!.*"Test":).*"Output":")?FAIL(?:\s|\\t)+(\S+) \[(?:build|setup) failed\]/m;
/** All that follows the closing `FAIL` of a package, unless its `TestMain` has more to say. */
const CLOSING_LINE = /^(FAIL\t|exit status 1$|coverage: |$)/;
const OWN_MESSAGE = /^\s+\S+\.go:\d+: /;

function eventOf(line: string): GoEvent[] {
  try {
    return line.startsWith('{') ? [GoEvent.parse(JSON.parse(line))] : [];
  } catch {
    return [];
  }
}

function gapIn(where: string, events: GoEvent[], tests: TestResult[]): RunGap | null {
  const ending = events.findLast(({ Test, Action }) => !Test && Action in STATUSES);
  if (ending && ending.Action !== 'fail') return null;
  const lines = events.map(({ Output }) => Output.trimEnd());
  // A panic, os.Exit or the time limit ends the package's tests before this line.
  const closing = lines.lastIndexOf('FAIL');
  const started = events.filter(({ Action }) => Action === 'run').length;
  if (!ending || closing === -1 || started > tests.length) return { kind: 'crash', where };
  const remark = lines.slice(closing + 1).find((line) => !CLOSING_LINE.test(line));
  return remark || !tests.some(({ status }) => status === 'failed') ? { kind: 'error', where: remark ?? where } : null;
}

function testsIn(name: string, events: GoEvent[]): TestResult[] {
  const failed = events.flatMap(({ Action, Test }) => (Action === 'fail' && Test) || []);
  // A test fails with its subtests. It can have a failure of its own only if it has a message of its own.
  const failsOnlyWithSubtests = (title: string): boolean =>
    failed.some((other) => other.startsWith(`${title}/`)) &&
    !events.some(({ Test, Output }) => Test === title && OWN_MESSAGE.test(Output));
  return events.flatMap(({ Action, Test: title }) => {
    const status = STATUSES[Action];
    if (!title || !status) return [];
    const isCleared = status === 'failed' && failsOnlyWithSubtests(title);
    return { name: `${name}${SEPARATOR}${title}`, title, status: isCleared ? 'passed' : status };
  });
}

/** Reads what `go test -json` printed, given these arguments. */
export function parseGoTest(output: string, args: string): TestResults {
  const packages = new Map<string, GoEvent[]>();
  for (const event of output.split('\n').flatMap(eventOf)) {
    if (event.Package) packages.get(event.Package)?.push(event) ?? packages.set(event.Package, [event]);
  }
  const runs = [...packages].map(([name, events]) => {
    const tests = testsIn(name, events);
    return { tests, gap: gapIn(name, events, tests) };
  });
  const tests = runs.flatMap((run) => run.tests);
  const notBuilt = NOT_BUILT.exec(output)?.[1];
  if (notBuilt) return { tests, gap: { kind: 'load', where: notBuilt } };
  if (FAILS_FAST.test(args) && tests.some(({ status }) => status === 'failed'))
    return { tests, gap: { kind: 'fail-fast', where: 'go test' } };
  return { tests, gap: runs.find(({ gap }) => gap)?.gap ?? null };
}

/** `output` with the events of `go test -json` as text. Like plain `go test`, it leaves out the tests that did not fail. */
export function withoutGoEvents(output: string): string {
  const lines = output.split(/^/m).map((line) => ({ line, event: eventOf(line)[0] }));
  const idOf = ({ Package, Test }: GoEvent): string => `${Package} ${Test}`;
  const quiet = new Set(
    lines.flatMap(({ event }) => (event?.Test && /^(pass|skip)$/.test(event.Action) ? idOf(event) : [])),
  );
  return lines.map(({ line, event }) => (!event ? line : quiet.has(idOf(event)) ? '' : event.Output)).join('');
}
