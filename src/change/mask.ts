import { once } from '../core/async.ts';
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

/** Hunks read as one text, with a row for each heading and each line. */
interface Scan {
  masker: Masker;
  /** Made on demand, so that a large change is not held twice. */
  text(): string;
  rows(): (DiffLine | null)[];
  matches: SecretMatch[];
}

interface FileScan {
  file: FileChange;
  shown: Scan;
  whole: Scan;
}

/** Git cuts a hunk's heading short, and what is left of a secret there matches no rule. */
const CUT_TOKEN = /(?<![\w+/-])(?=[\w+/-]*\d)[\w+/-]{16,200}$/;

/** Cached, because a change is scanned when its context opens, and masked later. */
const scanned = new WeakMap<Hunk[], Scan>();

async function scan(hunks: Hunk[], masker: Masker, read = (text: string): string => text): Promise<Scan> {
  const earlier = scanned.get(hunks);
  if (earlier?.masker === masker) return earlier;
  const text = (): string =>
    hunks.map(({ heading, lines }) => [heading, ...lines.map((line) => read(line.text))].join('\n')).join('\n');
  const rows = once(() => hunks.flatMap(({ lines }) => [null, ...lines]));
  const result = { masker, text, rows, matches: await masker.survey(text()) };
  scanned.set(hunks, result);
  return result;
}

/** Shows the masker every file, so that it knows their secrets wherever it meets them. */
export async function scanChange(files: FileChange[], masker: Masker): Promise<FileScan[]> {
  const scans: FileScan[] = [];
  for (const file of files) {
    const shown = await scan(file.hunks, masker);
    // A notebook's outputs are not sent, but they are committed.
    scans.push({ file, shown, whole: file.jsonHunks ? await scan(file.jsonHunks, masker, unescapeJson) : shown });
  }
  return scans;
}

export async function maskChange(files: FileChange[], masker: Masker): Promise<MaskedChange> {
  const hide = async ({ text, matches }: Scan): Promise<string[]> => {
    const plain = text();
    const hidden = matches.length > 0 ? await masker.mask(plain) : masker.hideKnown(plain);
    return hidden === plain ? [] : hidden.split('\n');
  };
  // Every file is scanned before any is masked, so that a value found in the last is hidden in the first.
  const scans = await scanChange(files, masker);

  const masked: FileChange[] = [];
  const oldMasks = new Set<string>();
  for (const { file, shown, whole } of scans) {
    const texts = await hide(shown);
    masked.push(withTexts(file, texts));
    for (const [index, row] of (whole === shown ? texts : await hide(whole)).entries()) {
      if (whole.rows()[index]?.kind === 'added' || row === whole.rows()[index]?.text) continue;
      for (const [mask] of row.matchAll(/\[masked:\w+\]/g)) oldMasks.add(mask);
    }
  }

  const added = scans.flatMap(({ file: { path }, whole: { rows, matches } }) => {
    const fresh = matches.flatMap((match) => {
      const row = rows()[match.line - 1];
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
