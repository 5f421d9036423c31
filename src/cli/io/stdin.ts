import { fstatSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { inputTooLarge, MAX_INPUT_BYTES, readNamedFile } from '../../core/files.ts';
import type { Session } from '../wiring/session.ts';

const QUIET_WAIT_MS = 1500;

export function stdinHasInput(): boolean {
  const stats = fstatSync(0);
  return stats.isFIFO() || stats.isSocket() || stats.isFile();
}

export async function readStdin(what: string, { terminal, signal }: Session): Promise<Buffer> {
  if (fstatSync(0).size > MAX_INPUT_BYTES) throw inputTooLarge('The input');
  // A plain line, since the command upstream may be showing its own progress.
  const notice = setTimeout(() => terminal.note(`Waiting for ${what} on stdin…`), QUIET_WAIT_MS);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, process.stdin) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_INPUT_BYTES) throw inputTooLarge('The input');
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(notice);
  }
}

/** The file given for a flag, where `-` is stdin. */
export async function readInput(file: string, flag: string, what: string, session: Session): Promise<Buffer> {
  return file === '-' ? readStdin(what, session) : readNamedFile(file, flag);
}
