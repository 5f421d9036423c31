import * as z from 'zod';
import { dryRunGenerate, runGenerate } from '../../app/generate.ts';
import { UsageError } from '../../core/errors.ts';
import { describeCost } from '../../core/report.ts';
import { inertJson } from '../../report/inert.ts';
import { type Handler, trustHere, withTerminal } from '../command.ts';
import { EXIT, exitCodeOf, unlessUndelivered } from '../exit-codes.ts';
import { destinationsOf, emitPreview, OutputFlags, put } from '../io/output.ts';
import { readTask } from '../io/stdin.ts';
import { FlagBefore, taskArgument } from '../stray-arguments.ts';

const GenerateFlags = OutputFlags.extend({ taskFile: z.string().optional(), flagBefore: FlagBefore });

export const run: Handler = (args, options) => {
  const flags = GenerateFlags.parse(options);
  const destinations = destinationsOf(flags);
  if (destinations.some(({ format }) => format !== 'text' && format !== 'json')) {
    const remedy = 'For a report, pipe it into `sreview review`.';
    throw new UsageError('invalid-option', '`generate` prints a patch, or JSON that holds one.', remedy);
  }
  return withTerminal(options, async (call) => {
    const terminal = call.progress;
    const task = await readTask(taskArgument('generate', args, flags, call.cwd), flags.taskFile, call);
    if (flags.dryRun) return emitPreview(await dryRunGenerate(call, task, trustHere()), destinations, call);
    const { report, patch, isBlocked } = await runGenerate(call, task, trustHere());

    terminal.stop();
    const written = put(destinations, call, (format) => (format === 'json' ? inertJson(report) : patch));
    if (report.outcome === 'pass') terminal.note(report.summary);
    else terminal.warn(report.reasons.join(' '));
    for (const { purpose, command } of report.next) terminal.note(`${purpose}: ${command}`);
    terminal.note(`${describeCost(report.usage)} · run ${report.id}`);
    return unlessUndelivered(isBlocked ? EXIT.blocked : exitCodeOf(report), written);
  });
};
