import { fence, prompt } from '../../core/prompts.ts';
import { type CheckResult, commandFromRoot, isConfiguredCheck } from '../../core/report.ts';
import { clip } from '../../core/text.ts';

const SUMMARY_LINES = 12;

const describeExcused = (tests: string[]): string =>
  prompt('check#excused', { count: tests.length, tests: clip(tests.map((name) => `- ${name}`).join('\n'), 8000) });

/** A check's result as either model is shown it. */
export function describeCheck(check: CheckResult): string {
  const { name, command, status, exitCode: code, failedBefore, note, output } = check;
  const green = check.excusedBefore ? 'check#excused-before' : 'check#passed-before';
  const lines = [
    prompt('check#name', { name }),
    command && prompt('check#command', { command: commandFromRoot(check) }),
    code === null ? prompt('check#result', { status }) : prompt('check#result-with-code', { status, code }),
    failedBefore !== null && prompt(failedBefore ? 'check#failed-before' : green),
    check.kind === 'build' && prompt('check#build'),
    check.excusedTests ? describeExcused(check.excusedTests) : note,
    output && `\n${output}`,
  ];
  return fence(lines.filter(Boolean).join('\n'));
}

/** Of a command that passed, a reviewer needs only the last lines, where a runner sums up. */
export function summarised(check: CheckResult): CheckResult {
  const lines = check.output.split('\n');
  if (!isConfiguredCheck(check) || check.status !== 'passed' || lines.length <= SUMMARY_LINES + 1) return check;
  const cut = prompt('check#earlier-lines', { lines: lines.length - SUMMARY_LINES });
  return { ...check, output: clip([cut, ...lines.slice(-SUMMARY_LINES)].join('\n'), 2000) };
}
