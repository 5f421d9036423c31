import type { DiffLine, FileChange } from '../core/diff.ts';
import { type Masker, type SecretMatch, toReport } from '../secrets/masker.ts';

export interface MaskedChange {
  files: FileChange[];
  /** The secrets that the change brings in: those that are on none of its removed or unchanged lines. */
  added: { path: string; line: number; kind: string }[];
}

/** Git cuts a hunk's heading short, and what is left of a secret there matches no rule. */
const CUT_TOKEN = /(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{16,200}$/;

export async function maskChange(files: FileChange[], masker: Masker): Promise<MaskedChange> {
  // Every file is scanned before any is masked, so that a value found in the last is hidden in the first.
  const scans: { file: FileChange; text: string; rows: (DiffLine | null)[]; matches: SecretMatch[] }[] = [];
  for (const file of files) {
    const text = file.hunks.flatMap(({ heading, lines }) => [heading, ...lines.map((line) => line.text)]).join('\n');
    const rows = file.hunks.flatMap(({ lines }) => [null, ...lines]);
    scans.push({ file, text, rows, matches: await masker.survey(text) });
  }

  const masked: FileChange[] = [];
  const oldMasks = new Set<string>();
  for (const { file, text, rows, matches } of scans) {
    const hidden = matches.length > 0 ? await masker.mask(text) : masker.hideKnown(text);
    const texts = hidden === text ? [] : hidden.split('\n');
    masked.push(withTexts(file, texts));
    for (const [index, row] of texts.entries()) {
      if (rows[index]?.kind === 'added' || row === rows[index]?.text) continue;
      for (const [mask] of row.matchAll(/\[masked:\w+\]/g)) oldMasks.add(mask);
    }
  }

  const added = scans.flatMap(({ file, rows, matches }) => {
    const fresh = matches.flatMap((match) => {
      const row = rows[match.line - 1];
      return row?.kind === 'added' && !oldMasks.has(match.mask) ? [{ ...match, line: row.newLine ?? 0 }] : [];
    });
    return toReport(fresh).map((secret) => ({ path: file.path, ...secret }));
  });
  return { files: masked, added };
}

/** `texts` has a row for each heading and each line, or none if nothing was masked. */
function withTexts(file: FileChange, texts: string[]): FileChange {
  let row = 0;
  const hunks = file.hunks.map((hunk) => {
    const heading = texts[row++] ?? hunk.heading;
    const lines = texts.length === 0 ? hunk.lines : hunk.lines.map((line) => ({ ...line, text: texts[row++] ?? '' }));
    return { ...hunk, heading: heading.replace(CUT_TOKEN, '…'), lines };
  });
  return { ...file, hunks };
}
