// What a test runner printed, read as results. Runners name the tests that fail, and only some name those that pass.

import { firstGroup, testNamedIn } from '../../core/output/test-names.ts';

export interface TestRun {
  passed: string[];
  failed: string[];
  /** How many tests passed and failed. Null where the runner does not say. */
  passedCount: number | null;
  failedCount: number;
  skipsAny: boolean;
}

/** A runner's closing line. Its counts are read by the patterns below. */
const SUMMARY =
  /^[#ℹ] (pass|fail) \d+$|^Tests:? .*\d+ (passed|failed|skipped|total)|^Tests no tests|^\d+ (passing|failing|tests? (passed|failed))\b|^test result: |^(=+ )?(\d+ \w+(, )?|no tests ran)+ in [\d.]+s/;
const PASSED_COUNT = /(\d+) (?:tests? )?pass(?:ed|ing)\b|^[#ℹ] pass (\d+)/;
const FAILED_COUNT = /(\d+) (?:tests? )?(?:fail(?:ed|ing)|errors?)\b|^[#ℹ] fail (\d+)/;
const SUREFIRE = /^(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+)(?:, Errors: (\d+), Skipped: (\d+))?$/;
const SKIPS =
  /\b[1-9]\d* (skipped|todo|pending|deselected|xfailed|ignored)\b|^[#ℹ] (skipped|todo) [1-9]|(skipped|expected failures)=|^--- SKIP|Skipped: [1-9]|^ok .*# (SKIP|TODO)/;
const GO_PACKAGE = /^(ok|FAIL) \S+ ([\d.]+s|\(cached\))/;
/** node --test reports a file that has no tests, or that ended early, as one test under the file's name. */
const FILE_NAME = /^\S*\.[cm]?[jt]sx?(?: \(\d+ tests?.*)?$|^\/.*\.[cm]?[jt]sx?$/;

/** The counts that a runner's closing lines give. Null where there are none. */
function countsIn(lines: string[]): { passed: number | null; failed: number } | null {
  let counts: { passed: number; failed: number } | null = null;
  const add = (passed: number, failed: number): void => {
    counts = { passed: (counts?.passed ?? 0) + passed, failed: (counts?.failed ?? 0) + failed };
  };
  for (const [index, line] of lines.entries()) {
    const numberAt = (pattern: RegExp, text = line): number => Number(firstGroup(pattern, text) ?? 0);
    if (SUMMARY.test(line)) add(numberAt(PASSED_COUNT), numberAt(FAILED_COUNT));
    if (SUREFIRE.test(line)) {
      const [run = 0, failures = 0, errors = 0, skipped = 0] = (line.match(/\d+/g) ?? []).map(Number);
      add(run - failures - errors - skipped, failures + errors);
    }
    if (/^Ran \d+ tests? in /.test(line)) {
      const ending = lines[index + 1] ?? '';
      const failed = numberAt(/failures=(\d+)/, ending) + numberAt(/errors=(\d+)/, ending);
      add(Math.max(0, numberAt(/(\d+)/) - failed - numberAt(/skipped=(\d+)/, ending)), failed);
    }
  }
  const packages = lines.filter((line) => GO_PACKAGE.test(line));
  if (counts || packages.length === 0) return counts;
  const ranAny = packages.some((line) => line.startsWith('ok') && !line.includes('[no tests to run]'));
  return { passed: ranAny ? null : 0, failed: packages.filter((line) => line.startsWith('FAIL')).length };
}

/** Null where the output is not a test runner's. */
export function readTestRun(output: string): TestRun | null {
  const lines = output.split('\n').flatMap((line) => (line.length < 1000 && line.trim().replace(/\s+/g, ' ')) || []);
  const counts = countsIn(lines);
  // A script of one's own may print ticks, so names count only with a runner's closing line or TAP's header.
  if (!counts && !lines.some((line) => /^TAP version \d+$/.test(line))) return null;
  const namesOf = (result: 'passed' | 'failed'): string[] => lines.flatMap((line) => testNamedIn(line, result) ?? []);
  const [passed, failed] = [namesOf('passed'), namesOf('failed')];
  const isFile = (name: string): boolean => FILE_NAME.test(name);
  const isNodeTest = lines.some((line) => /^[#ℹ] cancelled \d+$/.test(line));
  const filesIn = (names: string[]): number => (isNodeTest ? new Set(names.filter(isFile)).size : 0);
  const tests = (names: string[]): string[] => [...new Set(names.filter((name) => !isFile(name)))];
  const { passed: passedCount, failed: failedCount } = counts ?? {
    passed: tests(passed).length,
    failed: failed.length,
  };
  return {
    passed: tests(passed),
    failed: tests(failed),
    passedCount: passedCount === null ? null : Math.max(0, passedCount - filesIn(passed)),
    failedCount: Math.max(0, failedCount - filesIn(failed)),
    skipsAny: lines.some((line) => SKIPS.test(line)),
  };
}

/** What is printed where the script or the module that should run the tests is not there. */
export const RUNNER_MISSING =
  /^npm (error|ERR!) (Missing script|enoent)|ERR_PNPM_NO_SCRIPT|^\S*python[\d.]*: No module named /m;
