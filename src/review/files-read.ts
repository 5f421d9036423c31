import { decodeBytes, encodingNote, isBinaryText, isUtf32 } from '../core/encoding.ts';
import type { Files } from '../git/types.ts';
import type { ReviewedPart } from './parts.ts';
import { fileRead } from './reviewer-tools.ts';

/** Names the files that a reviewer read and that cannot be decoded. It goes by the record, which a cached part has too. */
export async function notesOnFilesRead(parts: ReviewedPart[], head: Files | null | undefined): Promise<string[]> {
  const paths = new Set(parts.flatMap(({ activity }) => activity.lookups).flatMap((lookup) => fileRead(lookup) || []));
  const notes = [...paths].sort().map(async (path) => {
    const bytes = await head?.read(path);
    const isText = bytes && (isUtf32(bytes) || !isBinaryText(decodeBytes(bytes)));
    return (isText && encodingNote(path, bytes)) || [];
  });
  return (await Promise.all(notes)).flat();
}
