import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { type Call, requireProject } from '../../app/call.ts';
import { reviewAgentStop, type StopDecision } from '../../app/gates/agent.ts';
import { type PushedRef, reviewPush } from '../../app/gates/push.ts';
import { installStopHook, uninstallStopHook } from '../../app/hooks/claude-code.ts';
import { SKIP_ONCE } from '../../app/hooks/launcher.ts';
import { installPrePush, uninstallPrePush } from '../../app/hooks/pre-push.ts';
import { INSIDE_GENERATOR } from '../../core/environment.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { findRepository } from '../../git/repository.ts';
import type { Repository } from '../../git/types.ts';
import { inertJson } from '../../report/inert.ts';
import { render } from '../../report/render.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { CONFIG_ADVICE, flagAdvice, remedyInHook } from '../hook-advice.ts';
import { readStdin, stdinHasInput } from '../io/stdin.ts';
import { inert, print, printError, stdoutStyle } from '../io/streams.ts';
import type { Terminal } from '../io/terminal.ts';

const SetupFlags = z.object({ agent: z.literal('claude-code').optional() });

type Step = (repository: Repository) => Promise<string> | string;

function setupHandler(forPushes: Step, forAgent: Step): Handler {
  return (_, options) =>
    withTerminal({}, async (call) => {
      const step = SetupFlags.parse(options).agent ? forAgent : forPushes;
      print(`${inert(await step(requireProject(call).repository))}\n`);
      return EXIT.pass;
    });
}

export const install: Handler = setupHandler(installPrePush, installStopHook);
export const uninstall: Handler = setupHandler(uninstallPrePush, uninstallStopHook);

const WARN_INSTEAD = [
  'To let such a push through with a warning, set "hook": { "onIncomplete": "warn" } in sreview.json.',
  CONFIG_ADVICE.push,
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
    const { report, next, reused } = result;
    if (reused) terminal.note(`sreview has already passed ${description}, in run ${report.id}.`);
    else print(await render('text', report, { verbose: false, next, ...stdoutStyle() }));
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
    printError('The review blocks this push. Commit a fix, or dismiss what is wrong, and push again.', SKIP_ONCE);
    return EXIT.blocked;
  }
  if (!codes.includes(EXIT.incomplete)) return EXIT.pass;
  printError('The review is incomplete, which stops this push.', [...WARN_INSTEAD, SKIP_ONCE].join('\n'));
  return EXIT.incomplete;
}

export const prePush: Handler = async ([remote], options) => {
  if (process.env[INSIDE_GENERATOR]) return EXIT.pass;
  try {
    return await withTerminal(options, (call) => judgePush(call, remote));
  } catch (error) {
    if (error instanceof UsageError)
      throw new UsageError(error.code, error.message, [...remedyInHook(error, 'push'), SKIP_ONCE].join('\n'));
    printError(`The push could not be reviewed: ${messageOf(error)}`, SKIP_ONCE);
    return EXIT.incomplete;
  }
};

/** The transcript's path and the agent's last message come too. They are dropped here, unread. */
const StopEvent = z.object({
  session_id: z.string(),
  cwd: z.string().optional(),
  /** False at the first stop after the person has spoken. */
  stop_hook_active: z.boolean().optional(),
});
type StopEvent = z.infer<typeof StopEvent>;

/** The agent may have moved to another worktree of the project, or have wandered out of it. */
async function folderOf({ cwd }: StopEvent): Promise<string> {
  if (!cwd || cwd === process.cwd() || !existsSync(cwd)) return process.cwd();
  const [home, there] = await Promise.all([
    findRepository(process.cwd(), process.env),
    findRepository(cwd, process.env),
  ]);
  return home === null || home.commonDir === there?.commonDir ? cwd : process.cwd();
}

/** In Claude Code's protocol, `reason` goes to the agent and `systemMessage` to the person. */
function answer({ forAgent, forPerson, isIncomplete }: StopDecision): number {
  const text = isIncomplete ? `${forPerson} ${flagAdvice()}` : forPerson;
  const systemMessage = text ? inert(`sreview: ${clip(text, 2000)}`) : undefined;
  print(inertJson({ decision: forAgent && 'block', reason: forAgent, systemMessage }));
  return EXIT.pass;
}

/** A fault also exits 0, because an agent takes exit 2 as an order to go on. */
export const stop: Handler = async (_args, options) => {
  if (process.env[INSIDE_GENERATOR]) return answer({});
  try {
    const input = stdinHasInput() ? await buffer(process.stdin) : Buffer.from('');
    const event = parseJsonFile(input, "the hook's input", StopEvent, 'invalid-option');
    const agentStop = {
      sessionId: event.session_id,
      personHasSpoken: event.stop_hook_active === false,
      isSentBack: event.stop_hook_active === true,
    };
    const work = async (call: Call): Promise<number> => answer(await reviewAgentStop(call, agentStop));
    return await withTerminal({ ...options, quiet: true }, work, await folderOf(event));
  } catch (error) {
    const remedy = error instanceof UsageError ? remedyInHook(error, 'agent') : [];
    return answer({ forPerson: ['the change was NOT reviewed.', messageOf(error), ...remedy].join(' ') });
  }
};
