import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { unescapeJson } from '../core/notebook/fragments.ts';
import { type Masker, type SecretMatch, toReport } from '../secrets/masker.ts';
import { isSamplePath } from './file-kinds.ts';

export interface AddedSecret {
  path: string;
  line: number;
  kind: string;
  mask: string;
}

export interface MaskedChange {
  files: FileChange[];
  /** The secrets that the change brings in: those that are on none of its removed or unchanged lines. */
  added: AddedSecret[];
}

/** Hunks as one text, with a row for each heading and each line. */
interface Scan {
  text: string;
  rows: (DiffLine | null)[];
  matches: SecretMatch[];
}

/** Git cuts a hunk's heading short, and what is left of a secret there matches no rule. */
const CUT_TOKEN = /(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{16,200}$/;

export async function maskChange(files: FileChange[], masker: Masker): Promise<MaskedChange> {
  const scan = async (hunks: Hunk[], read = (text: string): string => text): Promise<Scan> => {
    const text = hunks.flatMap(({ heading, lines }) => [heading, ...lines.map((line) => read(line.text))]).join('\n');
    return { text, rows: hunks.flatMap(({ lines }) => [null, ...lines]), matches: await masker.survey(text) };
  };
  const hide = async ({ text, matches }: Scan): Promise<string[]> => {
    const hidden = matches.length > 0 ? await masker.mask(text) : masker.hideKnown(text);
    return hidden === text ? [] : hidden.split('\n');
  };

  // Every file is scanned before any is masked, so that a value found in the last is hidden in the first.
  const scans: { file: FileChange; shown: Scan; whole: Scan }[] = [];
  for (const file of files) {
    const shown = await scan(file.hunks);
    // A notebook's outputs are not sent, but they are committed.
    scans.push({ file, shown, whole: file.jsonHunks ? await scan(file.jsonHunks, unescapeJson) : shown });
  }

  const masked: FileChange[] = [];
  const oldMasks = new Set<string>();
  for (const { file, shown, whole } of scans) {
    const texts = await hide(shown);
    masked.push(withTexts(file, texts));
    for (const [index, row] of (whole === shown ? texts : await hide(whole)).entries()) {
      if (whole.rows[index]?.kind === 'added' || row === whole.rows[index]?.text) continue;
      for (const [mask] of row.matchAll(/\[masked:\w+\]/g)) oldMasks.add(mask);
    }
  }

  const added = scans.flatMap(({ file: { path }, whole: { rows, matches } }) => {
    const fresh = matches.flatMap((match) => {
      const row = rows[match.line - 1];
      const isNew = row?.kind === 'added' && !oldMasks.has(match.mask);
      return isNew && !(match.isGeneric && isSamplePath(path)) ? [{ ...match, line: row.newLine ?? 0 }] : [];
    });
    return toReport(fresh).map(({ line, kind, mask }) => ({ path, line, kind, mask }));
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
  return { ...file, hunks, ...(file.jsonHunks && { jsonHunks: [] }) };
}
