import { hasFailed, joinResults, type RunGap, SEPARATOR, type TestResult, type TestResults } from './test-results.ts';

const TARGET = /^ +(?:Running (?:unittests )?(\S+) \(.*?([^/]+)-[\da-f]{16}\)|(Doc-tests \S+))$/;
const RESULT = /^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (ok|FAILED|ignored)\b/;
const TOTALS = /^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;/;
const DOC_TEST = /^(\S+) - (.*?) ?\(line \d+\)$/;
const STATUSES: Record<string, TestResult['status']> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };

function testOf(target: string, label: string, status: TestResult['status']): TestResult {
  const [, file, item] = DOC_TEST.exec(label) ?? [];
  // A documentation test is named by its line, which any edit above it moves.
  const title = file ? `${file} - ${item}` : label;
  return { name: `${target}${SEPARATOR}${title}`, title, status, file, spellings: [label] };
}

/** One block of results, from its `running N tests` line. */
function parseBlock(target: string, [heading = '', ...lines]: string[]): TestResults {
  // The output of failing tests comes after the results, and may look like anything.
  const end = lines.findIndex((line) => line === 'failures:' || line === 'successes:');
  const tests = (end === -1 ? lines : lines.slice(0, end))
    .map((line) => RESULT.exec(line))
    .filter((match) => match !== null)
    .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([, label = '', word = '']) => testOf(target, label, STATUSES[word] ?? 'failed'));
  const totals = TOTALS.exec(lines.findLast((line) => TOTALS.test(line)) ?? '')
    ?.slice(1)
    .map(Number);
  const gap = (kind: RunGap['kind']): TestResults => ({ tests, gap: { kind, where: target } });
  if (!totals) return gap('crash');
  const counted = totals.reduce((sum, count) => sum + count);
  if (counted < Number(/\d+/.exec(heading)?.[0])) return gap('fail-fast');
  return counted === tests.length && totals[1] === tests.filter(hasFailed).length
    ? { tests, gap: null }
    : gap('unreadable');
}

function splitAt(lines: string[], pattern: RegExp): string[][] {
  const starts = lines.flatMap((line, index) => (pattern.test(line) ? index : []));
  return starts.map((start, index) => lines.slice(start, starts[index + 1]));
}

/** Reads what `cargo test --no-fail-fast` printed. */
export function parseCargoTest(output: string): TestResults {
  const notBuilt = /^error: could not compile (`.+?`)/m.exec(output)?.[1];
  if (notBuilt) return { tests: [], gap: { kind: 'load', where: notBuilt } };
  const targets = splitAt(output.split('\n'), TARGET).map(([heading = '', ...lines]): TestResults => {
    const [, path, binary, docs] = TARGET.exec(heading) ?? [];
    const target = docs ?? `${binary} (${path})`;
    const run = joinResults(splitAt(lines, /^running \d+ tests?$/).map((block) => parseBlock(target, block)));
    const isRed = lines.some((line) => /^error: (doc)?test failed/.test(line));
    // Cargo says this only where the binary did not end as the test harness ends it.
    const endedOddly = lines.some((line) => /^ +process didn't exit successfully/.test(line));
    const isUnexplained = endedOddly || (isRed && !run.tests.some(hasFailed));
    return isUnexplained ? { ...run, gap: run.gap ?? { kind: 'crash', where: target } } : run;
  });
  const run = joinResults(targets);
  const red = Number(/^error: (\d+) targets? failed:$/m.exec(output)?.[1] ?? 0);
  const isAccountedFor = red === targets.filter(({ tests }) => tests.some(hasFailed)).length;
  return isAccountedFor ? run : { ...run, gap: run.gap ?? { kind: 'unreadable', where: 'cargo test' } };
}
