import { type PushedRef, reviewPush } from '../../app/gates/push.ts';
import { SKIP_ONCE } from '../../app/hooks/launcher.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { render } from '../../report/render.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { configAdvice, flagAdvice, remedyInHook } from '../hook-advice.ts';
import { readStdin, stdinHasInput } from '../io/stdin.ts';
import { print, printError, stdoutStyle } from '../io/streams.ts';
import type { Terminal } from '../io/terminal.ts';

const WARN_INSTEAD = [
  'To let such a push through with a warning, set "hook": { "onIncomplete": "warn" } in sreview.json.',
  configAdvice('push'),
];

/** Prints what became of one ref, and gives its exit code. */
async function conclude({ description, result, isLenient }: PushedRef, terminal: Terminal): Promise<number> {
  terminal.stop();
  if (result instanceof UsageError) {
    const remedy = remedyInHook(result, 'push');
    if (!isLenient) {
      printError(result.message, [...new Set([...remedy, ...WARN_INSTEAD, SKIP_ONCE])].join('\n'));
      return EXIT.usage;
    }
    terminal.warn([result.message, ...remedy].join(' '));
  } else {
    const { report, reused } = result;
    if (reused) terminal.note(`sreview has already passed ${description}, in run ${report.id}.`);
    else print(await render('text', report, { verbose: false, ...stdoutStyle() }));
    const wasCutShort = report.checks.some(({ status, exitCode }) => status === 'failed' && exitCode === null);
    if (report.gaps.length > 0 || wasCutShort) terminal.note(flagAdvice());
    if (report.verdict !== 'incomplete' || !isLenient) return exitCodeOf(report);
  }
  terminal.warn(
    `Not fully reviewed: ${description}. That does not stop the push, since "hook.onIncomplete" is "warn".`,
  );
  return EXIT.pass;
}

async function judgePush(call: TerminalCall, remote: string | undefined): Promise<number> {
  const updates = stdinHasInput() ? (await readStdin('the refs being pushed', call)).toString().trim() : '';
  const codes: number[] = [];
  for await (const ref of reviewPush(call, remote, updates)) {
    codes.push(await conclude(ref, call.progress));
    if (codes.includes(EXIT.usage)) return EXIT.usage;
  }
  if (codes.includes(EXIT.blocked)) {
    printError('The review blocks this push.', SKIP_ONCE);
    return EXIT.blocked;
  }
  if (!codes.includes(EXIT.incomplete)) return EXIT.pass;
  printError('The review is incomplete, which stops this push.', [...WARN_INSTEAD, SKIP_ONCE].join('\n'));
  return EXIT.incomplete;
}

export const run: Handler = async ([remote], options) => {
  try {
    return await withTerminal(options, (call) => judgePush(call, remote));
  } catch (error) {
    if (error instanceof UsageError)
      throw new UsageError(error.code, error.message, [...remedyInHook(error, 'push'), SKIP_ONCE].join('\n'));
    printError(`The push could not be reviewed: ${messageOf(error)}`, SKIP_ONCE);
    return EXIT.incomplete;
  }
};
