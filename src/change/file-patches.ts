import type { FileChange } from '../core/diff.ts';
import type { ParsedDiff } from './parse.ts';

/** One file's part of a normalised patch. */
export interface FilePatch {
  file: FileChange;
  /** One character for each byte. */
  text: string;
}

/** The side of a diff that a tree is taken to hold: `new` where the diff is already applied. */
export type Side = 'old' | 'new';

const INDEX_LINE = /\nindex ([0-9a-f]+)\.\.([0-9a-f]+)/g;
const SUBMODULE_LINE = /(?<=\n[-+]Subproject commit )([0-9a-f]+)(-dirty)?/g;

export function splitByFile(diff: ParsedDiff): FilePatch[] {
  // A file that becomes a link has two sections under one header.
  const byHeader = new Map<string, string>();
  for (const section of diff
    .patch()
    .toString('latin1')
    .split(/(?<=\n)(?=diff --git )/)) {
    const header = section.slice(0, section.indexOf('\n'));
    byHeader.set(header, (byHeader.get(header) ?? '') + section);
  }
  const texts = [...byHeader.values()];
  return diff.files.map((file, index) => ({ file, text: texts[index] ?? '' }));
}

export function joinPatches(patches: FilePatch[]): Buffer {
  return Buffer.from(patches.map(({ text }) => text).join(''), 'latin1');
}

export function pathOn(side: Side, file: FileChange): string {
  return side === 'old' ? (file.oldPath ?? file.path) : file.path;
}

export function existsOn(side: Side, file: FileChange): boolean {
  return file.status !== (side === 'old' ? 'added' : 'deleted');
}

export function isSubmodule(file: FileChange): boolean {
  return file.oldMode === '160000' || file.newMode === '160000';
}

/** The id, perhaps shortened, that the diff gives for the file on one side. */
export function idOn(side: Side, { text }: FilePatch): string | undefined {
  const lines = [...text.matchAll(INDEX_LINE)];
  return side === 'old' ? lines[0]?.[1] : lines.at(-1)?.[2];
}

/** Git applies a binary stub or a submodule's line only if its ids are given in full. */
export async function withFullIds(patch: FilePatch, expand: (id: string) => Promise<string>): Promise<FilePatch> {
  const pattern = patch.file.binary ? INDEX_LINE : isSubmodule(patch.file) ? SUBMODULE_LINE : null;
  if (pattern === null) return patch;
  let { text } = patch;
  for (const [line, first = '', second = ''] of patch.text.matchAll(pattern)) {
    text = patch.file.binary
      ? text.replace(line, `\nindex ${await expand(first)}..${await expand(second)}`)
      : text.replace(`commit ${line}\n`, `commit ${await expand(first)}\n`);
  }
  return { ...patch, text };
}

/** Whether every line that the diff shows on one side is in the content, at the very line that it says. */
export function linesMatch(side: Side, file: FileChange, content: Buffer): boolean {
  const lines = content.toString().split('\n');
  const bare = (text?: string): string | undefined => text?.replace(/\r$/, '');
  return file.hunks.every((hunk) =>
    hunk.lines.every(({ text, oldLine, newLine }) => {
      const line = side === 'old' ? oldLine : newLine;
      return line === null || bare(lines[line - 1]) === bare(text);
    }),
  );
}

/** Converts a patch's line endings to the file's, if they are uniform. `autocrlf` or an editor can make them differ. */
export function withEndingsOf(content: Buffer, patch: FilePatch): FilePatch {
  const start = patch.text.indexOf('\n@@ ') + 1;
  if (start === 0 || !content.includes('\n')) return patch;
  const hunks = patch.text.slice(start);
  const endings = /(?<=^|\n)([-+ ][^\n]*?)(\r?\n)(?!\\)/g;
  const found = new Set([...hunks.matchAll(endings)].map(([, , ending]) => ending));
  if (found.size !== 1) return patch;
  const wanted = content.includes('\r\n') ? '\r\n' : '\n';
  return { ...patch, text: patch.text.slice(0, start) + hunks.replace(endings, `$1${wanted}`) };
}
