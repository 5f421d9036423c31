import { readFile } from 'node:fs/promises';
import { decodeBytes, encodingNote, encodingProblem, isBinaryText, isUtf32 } from '../core/encoding.ts';
import type { ShownFile } from '../core/notebook/view.ts';
import { prompt } from '../core/prompts.ts';
import type { Files } from '../git/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { maskedLines } from './masked-lines.ts';
import type { InstalledFile } from './selection.ts';

export const LARGEST_INSTALLED_BYTES = 16 * 2 ** 20;

/** A file as the tools show it, or their reply where they cannot. */
export type Reading = (ShownFile & { problem: string | null }) | { refused: string };

export interface Reader {
  masker: Masker;
  /** Is told of each of the project's files that a model reads and that cannot be decoded. */
  warn?: ((text: string) => void) | undefined;
}

/** Opens a path of the tree, or an installed file. */
export async function openFile(file: string | InstalledFile, files: Files, { masker, warn }: Reader): Promise<Reading> {
  const isOwn = typeof file === 'string';
  const path = isOwn ? file : file.path;
  const refuse = (key: string): Reading => ({ refused: prompt(`tools/reach#${key}`, { path }) });
  if (!isOwn && file.size > LARGEST_INSTALLED_BYTES) return refuse('too-large');
  const bytes = await (isOwn ? files.read(file) : readFile(file.source).catch(() => null));
  if (!bytes) return refuse(isOwn ? 'unfetched' : 'forbidden');
  if (bytes.subarray(0, 10).includes('\0GITCRYPT\0')) return refuse('encrypted');
  const [text, problem] = [decodeBytes(bytes), encodingProblem(bytes)];
  if (problem && isUtf32(bytes)) return { refused: prompt('tools/replies#unsupported', { path, problem }) };
  if (isBinaryText(text)) return { refused: prompt('tools/replies#binary', { path }) };
  const note = isOwn && encodingNote(path, bytes);
  if (note) warn?.(note);
  return { ...(await maskedLines(path, text, masker)), problem };
}
