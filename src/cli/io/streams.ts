import { messageOf, systemCodeOf } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { withoutWorkflowCommands } from '../../report/inert.ts';
import type { TextOptions } from '../../report/text/layout.ts';

let failure: string | null = null;

// A reader that has seen enough, such as `head`, is no fault, and must not change the exit code.
process.stdout.on('error', (error) => {
  if (systemCodeOf(error) !== 'EPIPE' && systemCodeOf(error) !== 'ERR_STREAM_DESTROYED') failure = messageOf(error);
});
process.stderr.on('error', () => {});

export function print(content: string | Uint8Array): void {
  process.stdout.write(content);
}

/** Untrusted text, made safe for a terminal or a CI log. */
export function inert(text: string): string {
  return withoutWorkflowCommands(printable(text));
}

/** Exact bytes for a pipe or a file; for a terminal, text that cannot drive it. */
export function printExact(content: string | Buffer): void {
  print(process.stdout.isTTY ? printable(content.toString().replaceAll('\r\n', '\n')) : content);
}

export function printError(cause: string, remedy: string): void {
  process.stderr.write(`${inert(`sreview: ${cause}\n${remedy}`)}\n`);
}

export function usesColour(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== '0' : Boolean(stream.isTTY) && TERM !== 'dumb';
}

/** Gives the reason why stdout could not be written, if it could not. */
export async function flushOutput(): Promise<string | null> {
  const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));
  await Promise.all([flush(process.stdout), flush(process.stderr)]);
  // A stream reports its error a tick after the write.
  await new Promise(setImmediate);
  return failure;
}

export const stdoutStyle = (): Omit<TextOptions, 'verbose'> => ({
  color: usesColour(process.stdout),
  columns: process.stdout.columns,
});
