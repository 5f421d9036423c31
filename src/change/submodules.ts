import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { FileChange } from '../core/diff.ts';
import type { Repository } from '../git/types.ts';

/** In `git status --porcelain=v2`, a submodule with modified or untracked files. */
const DIRTY_ENTRY = /^1 .. S.(?:M.|.U)(?: \S+){5} (.+)$/s;

const leftOut = (path: string): string => `Uncommitted work in the submodule ${path} is left out.`;

/** A tree holds only a submodule's commit, so git has to be asked about the rest. */
export async function notesOnSubmodules(repository: Repository): Promise<string[]> {
  if (!existsSync(join(repository.root, '.gitmodules'))) return [];
  const options = ['--porcelain=v2', '-z', '--no-renames', '--ignore-submodules=none', '--untracked-files=normal'];
  const status = (await repository.probe(['--no-optional-locks', 'status', ...options])) ?? '';
  return status
    .split('\0')
    .flatMap((entry) => DIRTY_ENTRY.exec(entry)?.slice(1) ?? [])
    .map(leftOut);
}

/** Whether all that a diff says of a submodule is that there is uncommitted work in it. */
export function isMerelyDirty(file: FileChange): boolean {
  if (file.added !== 1 || file.removed !== 1) return false;
  const [before, after, ...rest] = file.hunks.flatMap(({ lines }) => lines);
  return (
    rest.length === 0 && /^Subproject commit \w+$/.test(before?.text ?? '') && after?.text === `${before?.text}-dirty`
  );
}

/** For the submodules that a diff calls dirty without showing their files. */
export function notesOnDirtyLines(files: FileChange[]): string[] {
  return files
    .filter(({ hunks }) => /^Subproject commit \w+-dirty$/.test(hunks[0]?.lines.at(-1)?.text ?? ''))
    .filter(({ path }) => !files.some((file) => file.path.startsWith(`${path}/`)))
    .map(({ path }) => leftOut(path));
}

export function isSubmodule(file: FileChange): boolean {
  return file.oldMode === '160000' || file.newMode === '160000';
}
