import type { FileChange } from '../core/diff.ts';
import { SUBMODULE_MODE } from '../git/object-store.ts';
import type { Repository } from '../git/types.ts';

/** In `git status --porcelain=v2`, a submodule with modified or untracked files. */
const DIRTY_ENTRY = /^1 .. S.(?:M.|.U)(?: \S+){5} (.+)$/s;

const leftOut = (path: string): string => `Uncommitted work in the submodule ${path} is left out.`;

/** A tree holds only a submodule's commit, so git has to be asked about the rest. */
export async function notesOnSubmodules(repository: Repository): Promise<string[]> {
  // A nested repository can be committed with no entry in .gitmodules.
  if (!(await repository.query(['ls-files', '--format=%(objectmode)'])).includes(SUBMODULE_MODE)) return [];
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
  return file.oldMode === SUBMODULE_MODE || file.newMode === SUBMODULE_MODE;
}

/** Whether the diff of a file holds nothing but a nested repository's commit ids. */
export function isPointer({ oldMode, newMode, hunks }: FileChange): boolean {
  return (
    hunks.length > 0 &&
    [oldMode, newMode].every((mode) => mode === null || mode === SUBMODULE_MODE) &&
    hunks.every(({ lines }) => lines.every(({ text }) => /^Subproject commit [0-9a-f]+(-dirty)?$/.test(text)))
  );
}

/** For the nested repositories that a change adds or moves to another commit, unless the diff shows their files. */
export function notesOnPointers(files: FileChange[]): string[] {
  return files
    .filter((file) => file.newMode === SUBMODULE_MODE || (isPointer(file) && file.status !== 'deleted'))
    .filter(({ path }) => !files.some((file) => file.status !== 'deleted' && file.path.startsWith(`${path}/`)))
    .map(({ path }) => `The code in ${path} was not reviewed, since it is a repository of its own. Run sreview there.`);
}
