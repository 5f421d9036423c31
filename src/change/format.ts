import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { fromByteString, toByteString } from '../core/encoding.ts';
import { prompt } from '../core/prompts.ts';
import { printable } from '../core/text.ts';
import { changesType, type Section, writeSection } from './parse/section.ts';

const MARKERS = { context: ' ', added: '+', removed: '-' } as const;
const NO_NEWLINE = '\\ No newline at end of file\n';
const MODE_NAMES: Record<string, string> = {
  '100644': 'regular file',
  '100755': 'executable',
  '120000': 'symbolic link',
  '160000': 'submodule',
};

/** Cached, because each file is formatted for splitting, for the cost estimate and for sending. */
const numbered = new WeakMap<FileChange, string>();

/**
 * A file's change as the reviewer reads it. Each line of content starts with its new-side number, or with spaces
 * if it was removed, and characters that could start a new line are escaped, so none can pass for a header.
 */
export function formatNumbered(file: FileChange): string {
  const text =
    numbered.get(file) ??
    printable(`=== ${showPath(file.path)} (${describe(file)})\n${file.hunks.map(numberHunk).join('')}`);
  numbered.set(file, text);
  return text;
}

/** The most that one line adds to the numbered text, where line numbers have up to `digits` digits. */
export function numberedLength(line: DiffLine, digits: number): number {
  return digits + printable(line.text).length + ' +\n'.length + (line.noNewline ? NO_NEWLINE.length : 0);
}

function showPath(path: string): string {
  return /^[\p{L}\p{N}_./@+$[\]-]+$/u.test(path) ? path : JSON.stringify(path);
}

function describe(file: FileChange): string {
  const { status, oldPath, binary, oldMode, newMode } = file;
  const facts = [oldPath === null ? status : `${status} from ${showPath(oldPath)}`];
  const name = (mode: string): string => MODE_NAMES[mode] ?? `mode ${mode}`;
  const mode = newMode ?? oldMode;
  if (oldMode && newMode && oldMode !== newMode) facts.push(`mode ${oldMode} -> ${newMode}, now ${name(newMode)}`);
  else if (mode && mode !== '100644') facts.push(name(mode));
  if (binary) facts.push('binary');
  if (file.jsonHunks) facts.push(prompt('review/labels#notebook'));
  if (file.isMisdecoded) facts.push(prompt('review/labels#misdecoded'));
  return facts.join(', ');
}

function numberHunk({ oldStart, newStart, heading, lines }: Hunk): string {
  const digits = String(lines.findLast(({ newLine }) => newLine !== null)?.newLine ?? '').length;
  const rows = lines.map((line) => `${String(line.newLine ?? '').padStart(digits)} ${markLine(line)}`);
  return `@@ -${oldStart} +${newStart} @@${heading && ` ${heading}`}\n${rows.join('')}`;
}

function markLine({ kind, text, noNewline }: DiffLine): string {
  return `${MARKERS[kind]}${text}\n${noNewline ? NO_NEWLINE : ''}`;
}

/** A git diff that `parseDiff` reads back. For one with exact bytes, to apply, use `ParsedDiff.patch`. */
export function formatUnified(files: FileChange[]): string {
  const sections = files.filter(hasSection).flatMap(separateTypeChange);
  return sections
    .map((file) => fromByteString(writeSection(headerOf(file))) + file.hunks.map(writeHunk).join(''))
    .join('');
}

/** A diff has no way to write a notebook whose cells are as they were. */
function hasSection({ jsonHunks, hunks, status }: FileChange): boolean {
  return !jsonHunks || hunks.length > 0 || status !== 'modified';
}

function separateTypeChange(file: FileChange): FileChange[] {
  if (file.status !== 'modified' || !changesType(file.oldMode, file.newMode)) return [file];
  return (['deleted', 'added'] as const).map((status) => {
    const hunks = file.hunks.filter(({ newStart }) => (newStart === 0 ? 'deleted' : 'added') === status);
    return { ...file, status, hunks, binary: file.binary && hunks.length === 0 };
  });
}

function headerOf(file: FileChange): Section {
  const isEmpty = file.hunks.length === 0 && !file.binary;
  return {
    ...file,
    path: toByteString(file.path),
    oldPath: file.oldPath === null ? null : toByteString(file.oldPath),
    blobs: placeholderBlobs(file, isEmpty),
  };
}

/** The `index` line is what tells an empty file from a cut diff, and what carries a mode that did not change. */
function placeholderBlobs({ status, oldMode, newMode }: FileChange, isEmpty: boolean): string | undefined {
  if (isEmpty && status === 'added') return '0000000..e69de29';
  if (isEmpty && status === 'deleted') return 'e69de29..0000000';
  return newMode !== null && oldMode === newMode ? '0000000..0000000' : undefined;
}

function writeHunk({ oldStart, newStart, heading, lines }: Hunk): string {
  const without = (kind: DiffLine['kind']): number => lines.filter((line) => line.kind !== kind).length;
  const ranges = `-${oldStart},${without('added')} +${newStart},${without('removed')}`;
  return `@@ ${ranges} @@${heading && ` ${heading}`}\n${lines.map(markLine).join('')}`;
}
