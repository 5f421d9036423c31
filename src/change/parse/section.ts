import type { FileChange, Hunk } from '../../core/diff.ts';
import { NO_FILE, quote } from './paths.ts';

/** One file's part of a diff. Its paths, and the text that it gives back, are byte strings. */
export interface Section extends Omit<FileChange, 'added' | 'removed'> {
  /** The `similarity index` line of a rename or a copy. */
  similarity?: string;
  /** The two object ids of the `index` line, as `old..new`. */
  blobs?: string;
  /** The hunks or the binary patch, with exact content. Made on demand, since most reviews never ask. */
  body?: () => string;
}

export function newSection(path: string, fields: Partial<Section> = {}): Section {
  return { path, oldPath: null, status: 'modified', binary: false, oldMode: null, newMode: null, hunks: [], ...fields };
}

export function countLines(hunks: Hunk[]): { added: number; removed: number } {
  const counts = { added: 0, removed: 0 };
  for (const hunk of hunks) {
    for (const { kind } of hunk.lines) if (kind !== 'context') counts[kind] += 1;
    counts.added += hunk.omitted?.added ?? 0;
    counts.removed += hunk.omitted?.removed ?? 0;
  }
  return counts;
}

/** Whether the modes are of different kinds of thing, such as a file and a link. Git writes that as two sections. */
export function changesType(oldMode: string | null, newMode: string | null): boolean {
  return oldMode !== null && newMode !== null && oldMode.slice(0, 2) !== newMode.slice(0, 2);
}

/** The section as git would write it, with `a/` and `b/` prefixes. */
export function writeSection(section: Section): string {
  const { path, status, oldMode, newMode, blobs } = section;
  const oldPath = section.oldPath ?? path;
  const [before, after] = [quote(`a/${oldPath}`), quote(`b/${path}`)];
  const header = [`diff --git ${before} ${after}`];

  if (status === 'added') header.push(`new file mode ${newMode ?? '100644'}`);
  else if (status === 'deleted') header.push(`deleted file mode ${oldMode ?? '100644'}`);
  else if (oldMode && newMode && oldMode !== newMode) header.push(`old mode ${oldMode}`, `new mode ${newMode}`);
  if (section.similarity) header.push(section.similarity);
  if (status === 'renamed' || status === 'copied') {
    const verb = status === 'renamed' ? 'rename' : 'copy';
    header.push(`${verb} from ${quote(oldPath)}`, `${verb} to ${quote(path)}`);
  }
  if (blobs) header.push(`index ${blobs}${newMode && oldMode === newMode ? ` ${newMode}` : ''}`);

  const [from, to] = [status === 'added' ? NO_FILE : before, status === 'deleted' ? NO_FILE : after];
  const label = (name: string): string => (name.includes(' ') ? `${name}\t` : name);
  if (section.hunks.length > 0) header.push(`--- ${label(from)}`, `+++ ${label(to)}`);
  else if (section.binary && !section.body) header.push(`Binary files ${from} and ${to} differ`);
  return `${header.join('\n')}\n${section.body?.() ?? ''}`;
}
