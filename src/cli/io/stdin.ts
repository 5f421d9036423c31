import { fstatSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import type { Call } from '../../app/call.ts';
import type { TaskOptions } from '../../app/patch-run.ts';
import { refuseMisplacedFiles } from '../../change/misplaced.ts';
import { inputTooLarge, MAX_INPUT_BYTES, UsageError } from '../../core/errors.ts';
import { readNamedFile } from '../../core/files.ts';
import { toDocument } from '../../rules/criteria.ts';

const QUIET_WAIT_MS = 1500;
const USUAL_INPUT_BYTES = 2 ** 21;

export function stdinHasInput(): boolean {
  const stats = fstatSync(0);
  return stats.isFIFO() || stats.isSocket() || stats.isFile();
}

export async function readStdin(what: string, { progress, signal }: Call): Promise<Buffer> {
  if (fstatSync(0).size > MAX_INPUT_BYTES) throw inputTooLarge('The input');
  // A plain line, since the command upstream may be showing its own progress.
  const notice = setTimeout(() => progress.note(`Waiting for ${what} on stdin…`), QUIET_WAIT_MS);
  let input = Buffer.allocUnsafe(USUAL_INPUT_BYTES);
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(signal, process.stdin) as AsyncIterable<Buffer>) {
      if (size + chunk.length > MAX_INPUT_BYTES) throw inputTooLarge('The input');
      if (size + chunk.length > input.length) {
        // Only the pages that are written take memory, whereas joining chunks would hold a large input twice.
        const larger = Buffer.allocUnsafe(MAX_INPUT_BYTES);
        input.copy(larger, 0, 0, size);
        input = larger;
      }
      size += chunk.copy(input, size);
    }
    return input.subarray(0, size);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(notice);
  }
}

/** The file given for a flag, where `-` is stdin. */
export async function readInput(file: string, flag: string, what: string, call: Call): Promise<Buffer> {
  if (file === '-') return readStdin(what, call);
  refuseMisplacedFiles(flag, [file], call.cwd);
  return readNamedFile(file, flag);
}

/** The task, from the argument or from --task-file. */
export async function readTask(task: string | undefined, file: string | undefined, call: Call): Promise<TaskOptions> {
  if (!file) return { task };
  if (task !== undefined)
    throw new UsageError('invalid-option', 'There is both a task and a --task-file.', 'Give only one.');
  const name = file === '-' ? 'The task' : file;
  const { text, note } = toDocument(name, await readInput(file, '--task-file', 'the task', call));
  if (note) call.progress.warn(note);
  return { task: text, taskFile: file === '-' ? undefined : file };
}
