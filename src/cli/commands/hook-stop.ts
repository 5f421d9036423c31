import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import type { Call } from '../../app/call.ts';
import { reviewAgentStop, type StopDecision } from '../../app/gates/agent.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { findRepository } from '../../git/repository.ts';
import { inertJson } from '../../report/inert.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { type Handler, withTerminal } from '../command.ts';
import { EXIT } from '../exit-codes.ts';
import { flagAdvice, remedyInHook } from '../hook-advice.ts';
import { stdinHasInput } from '../io/stdin.ts';
import { inert, print } from '../io/streams.ts';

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
export const run: Handler = async (_args, options) => {
  try {
    const input = stdinHasInput() ? await buffer(process.stdin) : Buffer.from('');
    const event = parseJsonFile(input, "the hook's input", StopEvent);
    const stop = { sessionId: event.session_id, personHasSpoken: event.stop_hook_active === false };
    const work = async (call: Call): Promise<number> => answer(await reviewAgentStop(call, stop));
    return await withTerminal({ ...options, quiet: true }, work, await folderOf(event));
  } catch (error) {
    const remedy = error instanceof UsageError ? remedyInHook(error, 'agent') : [];
    return answer({ forPerson: ['the change was NOT reviewed.', messageOf(error), ...remedy].join(' ') });
  }
};
