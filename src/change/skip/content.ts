import type { DiffLine, FileChange } from '../../core/diff.ts';
import { readDocument } from '../../core/encoding.ts';
import type { ReadBefore } from './attributes.ts';

const COMMENT = /^\s*(?:\/\/+|\/?\*+|#+|--|;+|<!--|""")!?\s*(.*)/;
const MARKER =
  /^(@generated\b|<auto-?generated|(this (file|code) (is|was|has been) )?auto(matically)?[- ]?generated( (by|from|file|code)\b|\W*$))|^((code|this (file|code) (is|was)) )?(auto-?)?generated\b.*\bdo not (edit|modify)|^do not (edit|modify)\b.*\bgenerated/i;
/** A marker counts only this near the top. */
const TOP_LINES = 10;
const MINIFIED_LINE = 1000;
/** Some minifiers wrap their lines, but none as narrowly as a person does. */
const WRAPPED_LINE = 200;
/** Each read may cost a process, and a generated file that goes unnoticed is merely reviewed. */
const MOST_READS = 12;

/** The files that were already generated or minified before the change, going by their text. */
export async function reasonsFromContent(files: FileChange[], readBefore: ReadBefore): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  const unseen: FileChange[] = [];
  for (const file of files) {
    // A copied or renamed file would bring its marker to a path that was not generated before.
    if (file.status === 'added' || file.oldPath !== null || file.hunks.length === 0 || dropsMarker(file)) continue;
    const top = (file.hunks[0]?.lines ?? []).filter(({ oldLine }) => oldLine !== null && oldLine <= TOP_LINES);
    if (top.some(({ text }) => isMarker(text))) reasons.set(file.path, 'generated');
    else if (top.length < TOP_LINES && file.status !== 'deleted') unseen.push(file);
  }

  const weight = (file: FileChange): number =>
    replacesLongLine(file) ? Number.MAX_SAFE_INTEGER : file.added + file.removed;
  const largest = unseen
    .map((file) => ({ file, weight: weight(file) }))
    .sort((one, other) => other.weight - one.weight);
  await Promise.all(
    largest.slice(0, MOST_READS).map(async ({ file }) => {
      const before = await readBefore(file.path);
      const top = before ? readDocument(before.subarray(0, 1_000_000)).split('\n', TOP_LINES + 1) : [];
      if (top.slice(0, TOP_LINES).some(isMarker)) reasons.set(file.path, 'generated');
      else if (before && top.length <= TOP_LINES && replacesLongLine(file)) reasons.set(file.path, 'minified');
    }),
  );
  return reasons;
}

/** Whether most lines of code that the change writes, or else removes, are long and have hardly any spaces. */
export function looksMinified({ added, hunks }: FileChange): boolean {
  const code = hunks
    .flatMap(({ lines }) => lines.filter(({ kind }) => kind === (added > 0 ? 'added' : 'removed')))
    .map(({ text }) => text)
    .filter((text) => text.length > WRAPPED_LINE || !/^\s*(\/\/|\/?\*|$)/.test(text));
  const dense = code.filter((text) => text.length > WRAPPED_LINE && text.split(' ').length < text.length / 10);
  return dense.length > code.length / 2;
}

function isMarker(line: string): boolean {
  return MARKER.test(COMMENT.exec(line.slice(0, 300))?.[1] ?? '');
}

/** A file that loses its marker is written by hand from now on. */
function dropsMarker({ status, hunks }: FileChange): boolean {
  const marked = (side: 'oldLine' | 'newLine', kind: DiffLine['kind']): boolean =>
    hunks
      .slice(0, TOP_LINES)
      .some(({ lines }) =>
        lines.some((line) => line.kind === kind && (line[side] ?? 0) <= TOP_LINES && isMarker(line.text)),
      );
  return status !== 'deleted' && marked('oldLine', 'removed') && !marked('newLine', 'added');
}

function replacesLongLine({ path, hunks }: FileChange): boolean {
  const has = (kind: DiffLine['kind']): boolean =>
    hunks.some(({ lines }) => lines.some((line) => line.kind === kind && line.text.length > MINIFIED_LINE));
  return /\.([cm]?js|css)$/.test(path) && has('removed') && has('added');
}
