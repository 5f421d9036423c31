// Other scanners' comments that allow a secret. They count only where the base has them.
import type { DiffLine, FileChange } from '../core/diff.ts';
import { decodeBytes } from '../core/encoding.ts';
import type { AddedSecret } from './mask.ts';

const SAME_LINE =
  /gitleaks:allow|(trufflehog|kingfisher):ignore|pragma: ?(allow|white)list[ -]secret|secretlint-disable-line|\b(ggignore|nosecret|nosec|nosemgrep|NOSONAR)\b|noqa: ?S10[5-7]/;
const NEXT_LINE = /pragma: ?allowlist[ -]nextline[ -]secret|secretlint-disable-next-line/;
const BLOCK = /secretlint-(disable|enable)(?![\w-])/g;

/** The secrets that no comment from before the change allows. `files` are masked. */
export async function withoutAllowed(
  secrets: AddedSecret[],
  files: FileChange[],
  readBefore: (path: string) => Promise<Buffer | null>,
): Promise<AddedSecret[]> {
  const isAllowed = async ({ path, line, mask }: AddedSecret): Promise<boolean> => {
    const file = files.find((each) => each.path === path);
    const holdsIt = ({ newLine, text }: DiffLine): boolean => newLine === line && text.includes(mask);
    const lines = file?.hunks.find((hunk) => hunk.lines.some(holdsIt))?.lines;
    if (!file || !lines || file.status === 'added' || file.status === 'copied') return false;
    const index = lines.findIndex(holdsIt);
    if (replacesAllowedLine(lines, index)) return true;
    const before = await readBefore(file.oldPath ?? path);
    return isInDisabledBlock(lines, index, before && decodeBytes(before));
  };
  const allowed = await Promise.all(secrets.map(isAllowed));
  return secrets.filter((_, index) => !allowed[index]);
}

/** Whether the line takes the place of one that was allowed and that begins the same, up to the value. */
function replacesAllowedLine(lines: DiffLine[], index: number): boolean {
  const added = lines[index];
  const start = added?.text.split('[masked:')[0]?.trim() ?? '';
  const allowedOn = (side: 'added' | 'removed'): DiffLine[] =>
    lines
      .filter(({ kind }) => kind === side || kind === 'context')
      .filter(({ kind, text }, at, all) => {
        const isMarked = SAME_LINE.test(text) || NEXT_LINE.test(all[at - 1]?.text ?? '');
        return kind === side && isMarked && text.trim().startsWith(start);
      });
  // Each old comment covers one new line.
  return allowedOn('added')
    .slice(0, allowedOn('removed').length)
    .some((line) => line === added);
}

/** Without the old file, only the hunk is looked at. */
function isInDisabledBlock(lines: DiffLine[], index: number, before: string | null): boolean {
  const above = lines.slice(0, index).filter(({ kind }) => kind !== 'added');
  const texts = before?.split('\n', above.at(-1)?.oldLine ?? 0) ?? above.map(({ text }) => text);
  return [...texts.join('\n').matchAll(BLOCK)].at(-1)?.[1] === 'disable';
}
