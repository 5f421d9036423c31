import { type Call, withCall } from '../app/call.ts';
import { settingsFromOptions } from '../rules/flags.ts';
import type { Trust } from '../rules/load.ts';
import { EXIT } from './exit-codes.ts';
import { Terminal } from './io/terminal.ts';

/** A command's file exports this. It gets the arguments and the options that were given, and gives the exit code. */
export type Handler = (args: string[], options: Record<string, unknown>) => Promise<number>;

/** A call that has a terminal. */
export type TerminalCall = Call & { progress: Terminal };

/** In CI, uncommitted edits to the rules do not count. */
export const trustHere = (): Trust => (/^(|0|false)$/i.test(process.env.CI ?? '') ? 'person' : 'ci');

/** Runs a command's work as a call that Ctrl-C interrupts. */
export async function withTerminal(
  options: Record<string, unknown>,
  work: (call: TerminalCall) => Promise<number>,
  cwd: string = process.cwd(),
): Promise<number> {
  const progress = new Terminal({ quiet: options.quiet === true, verbose: options.verbose === true });
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => controller.abort());
  const caller = { cwd, env: process.env, signal: controller.signal, progress, given: settingsFromOptions(options) };
  try {
    return await withCall(caller, (call) => work({ ...call, progress })).finally(() => progress.stop());
  } catch (error) {
    if (!controller.signal.aborted) throw error;
    progress.note('Interrupted.');
    return EXIT.interrupted;
  }
}
