import { CommanderError } from 'commander';
import { config } from 'zod/v4/core';
import { messageOf, UsageError } from '../core/errors.ts';
import { variableFor } from '../rules/flags.ts';
import { EXIT } from './exit-codes.ts';
import { flushOutput, printError } from './io/streams.ts';
import { runProgram } from './program.ts';

const isVerbose = process.argv.includes('--verbose') || variableFor('verbose', false, process.env) !== null;

function exitCodeFor(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.pass : EXIT.usage;
  if (error instanceof UsageError) {
    printError(error.message, error.remedy);
    return EXIT.usage;
  }
  const stack = isVerbose && error instanceof Error ? error.stack : undefined;
  printError(`The work could not be finished: ${messageOf(error)}`, stack ?? 'Run it again with --verbose for more.');
  return EXIT.incomplete;
}

async function exit(code: number): Promise<never> {
  const failure = await flushOutput();
  if (failure)
    printError(`The result could not be written: ${failure}`, 'Once there is room, `sreview show` prints it.');
  await flushOutput();
  process.exit(failure && code === EXIT.pass ? EXIT.incomplete : code);
}

// Node's own exit code for a crash is 1, which would read as a verdict.
process.on('uncaughtException', (error) => void exit(exitCodeFor(error)));
process.exitCode = EXIT.incomplete;
// Only --verbose shows a stack. Every child process and stream ends with an error object, whose stack is slow to make.
if (!isVerbose) Error.stackTraceLimit = 0;
// Most schemas parse one value in a run, so compiling them costs more than it saves.
config({ jitless: true });

void runProgram(process.argv).catch(exitCodeFor).then(exit);
