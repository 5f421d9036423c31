import { joinLines, type ShownFile, shownLines } from '../core/notebook/view.ts';
import type { Masker } from '../secrets/masker.ts';

/** A file's lines as a model may see them. */
export async function maskedLines(path: string, content: string, masker: Masker): Promise<ShownFile> {
  const { lines, isCells } = shownLines(path, content);
  const texts = (await masker.mask(joinLines(lines))).split('\n');
  return { isCells, lines: lines.map((line, index) => ({ ...line, text: texts[index] ?? '' })) };
}
