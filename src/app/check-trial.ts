import type { Cause } from '../checks/commands/cause.ts';
import type { Check } from '../checks/commands/check.ts';
import type { Execution } from '../checks/probes/probe.ts';
import { linesShowingFailure } from '../core/output/failures.ts';
import type { CheckResult } from '../core/report.ts';
import type { TreeId } from '../git/types.ts';

/** One run of a check as a review would run it: in a clean copy. */
export interface CheckTrial {
  check: Check;
  result: CheckResult;
  seconds: number;
  cause: Cause | null;
}

const LINE_LENGTH = 200;

export async function tryCheck(check: Check, tree: TreeId, execution: Execution): Promise<CheckTrial> {
  const started = Date.now();
  const [result] = (await execution.checks.judge([check], { base: tree, head: tree }, { isFresh: true })) as [
    CheckResult,
  ];
  const seconds = (Date.now() - started) / 1000;
  return { check, result, seconds, cause: await execution.causeOf(result, tree) };
}

/** The line that names the cause, or else those that show the failure. */
export function tellingLines({ result, cause }: Pick<CheckTrial, 'result' | 'cause'>): string[] {
  return cause?.line ? [cause.line] : linesShowingFailure(result.output).map((line) => line.slice(0, LINE_LENGTH));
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
