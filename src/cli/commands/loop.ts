import * as z from 'zod';
import { dryRunLoop, runLoop } from '../../app/loop.ts';
import { type Handler, trustHere, withTerminal } from '../command.ts';
import { exitCodeOf, unlessUndelivered } from '../exit-codes.ts';
import { destinationsOf, emit, emitPreview, OutputFlags } from '../io/output.ts';
import { readTask } from '../io/stdin.ts';
import { FlagBefore, taskArgument } from '../stray-arguments.ts';

const LoopFlags = OutputFlags.extend({
  taskFile: z.string().optional(),
  fix: z.boolean().optional(),
  base: z.string().optional(),
  resume: z.string().optional(),
  flagBefore: FlagBefore,
});

export const run: Handler = (args, options) => {
  const { fix, base, resume, ...flags } = LoopFlags.parse(options);
  const destinations = destinationsOf(flags);
  return withTerminal(options, async (call) => {
    const task = taskArgument('loop', args, { ...flags, fix }, call.cwd);
    const terminal = call.progress;
    const confirm = terminal.canAsk ? (question: string) => terminal.confirm(question, false) : undefined;
    const request = { ...(await readTask(task, flags.taskFile, call)), fix, base, resume, confirm };
    if (flags.dryRun) return emitPreview(await dryRunLoop(call, request, trustHere()), destinations, call);
    const stored = await runLoop(call, request, trustHere());
    return unlessUndelivered(exitCodeOf(stored.result), await emit(stored, destinations, call, flags.verbose));
  });
};
