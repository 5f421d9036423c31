import type { Cause } from '../checks/commands/cause.ts';
import type { Check } from '../checks/commands/check.ts';
import type { Execution } from '../checks/probes/probe.ts';
import type { CheckResult } from '../core/report.ts';
import type { TreeId } from '../git/types.ts';

/** One run of a check as a review would run it: in a clean copy. */
export interface CheckTrial {
  check: Check;
  result: CheckResult;
  seconds: number;
  cause: Cause | null;
}

const SHOWN_LINES = 8;
const LINE_LENGTH = 200;
const NAMES_A_FAULT = /\b(\w*(error|exception)|fail(ed|ure)?|panic(ked)?|not ok|cannot|not found)\b|[✖✗×]/i;
const ONLY_COUNTS = /\b(0|no) (errors?|fail)|\b(errors?|fail(ed|ures)?):? 0\b|^\W*(ok|pass(ed)?|[✔✓√])/i;

export async function tryCheck(check: Check, tree: TreeId, execution: Execution): Promise<CheckTrial> {
  const started = Date.now();
  const [result] = (await execution.checks.judge([check], { base: tree, head: tree })) as [CheckResult];
  const seconds = (Date.now() - started) / 1000;
  return { check, result, seconds, cause: await execution.causeOf(result, tree) };
}

/** The line that names the cause, or else the first that names a fault, and the last few. */
export function tellingLines({ result, cause }: Pick<CheckTrial, 'result' | 'cause'>): string[] {
  const lines = result.output
    .split('\n')
    .map((line) => line.trim().slice(0, LINE_LENGTH))
    .filter(Boolean);
  if (cause) return [cause.line];
  const tail = lines.slice(-SHOWN_LINES);
  const fault = lines.find((line) => NAMES_A_FAULT.test(line) && !ONLY_COUNTS.test(line));
  return fault === undefined || tail.includes(fault) ? tail : [fault, '…', ...tail.slice(2)];
}

/** What to do about a check that is not green. */
export function remedyFor({ result: { status, exitCode }, cause }: CheckTrial): string {
  if (cause) return cause.advice;
  if (status === 'not-run' && exitCode === null) return 'Fix that, then run `sreview doctor`.';
  if (status === 'not-run') return "Install the project's dependencies, or correct the command in sreview.json.";
  return [
    'Run the command yourself. If it fails there too, fix it.',
    'If it passes, it needs something that a clean copy lacks: "build" in sreview.json makes build output,',
    '--pass-env FILE gives it variables, --allow-port N a local service and --check-timeout SECONDS more time.',
  ].join('\n');
}
