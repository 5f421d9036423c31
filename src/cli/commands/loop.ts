import * as z from 'zod';
import { dryRunLoop, runLoop } from '../../app/loop.ts';
import { isPathFrom, pathsForm } from '../../change/misplaced.ts';
import { UsageError } from '../../core/errors.ts';
import { type Handler, trustHere, withTerminal } from '../command.ts';
import { exitCodeOf, unlessUndelivered } from '../exit-codes.ts';
import { destinationsOf, emit, emitPreview, OutputFlags } from '../io/output.ts';
import { readTask } from '../io/stdin.ts';

const LoopFlags = OutputFlags.extend({
  taskFile: z.string().optional(),
  fix: z.boolean().optional(),
  base: z.string().optional(),
  resume: z.string().optional(),
  /** What follows `--`, which is the task. */
  paths: z.array(z.string()),
});

export const run: Handler = ([argument], options) => {
  const { fix, base, resume, paths, ...flags } = LoopFlags.parse(options);
  const destinations = destinationsOf(flags);
  return withTerminal(options, async (call) => {
    if (paths.some((path) => isPathFrom(call.cwd, path)))
      throw new UsageError('invalid-option', '`loop` takes no paths: it works on the whole change.', pathsForm(paths));
    const terminal = call.progress;
    const confirm = terminal.canAsk ? (question: string) => terminal.confirm(question, false) : undefined;
    const request = { ...(await readTask(argument ?? paths[0], flags.taskFile, call)), fix, base, resume, confirm };
    if (flags.dryRun) return emitPreview(await dryRunLoop(call, request, trustHere()), destinations, call);
    const stored = await runLoop(call, request, trustHere());
    return unlessUndelivered(exitCodeOf(stored.result), await emit(stored, destinations, call, flags.verbose));
  });
};
