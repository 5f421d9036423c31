import { widthOf } from '../../report/text/layout.ts';

/** Rows of cells as left-aligned columns. */
export function table(rows: string[][]): string {
  const measured = rows.map((row) => row.map((text) => ({ text, width: widthOf(text) })));
  const widths: number[] = [];
  for (const row of measured) {
    for (const [column, { width }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, width);
  }
  const padded = measured.map((row) => row.map(({ text, width }, at) => text + ' '.repeat((widths[at] ?? 0) - width)));
  return padded.map((cells) => cells.join('  ').trimEnd()).join('\n');
}
