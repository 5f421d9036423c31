import { fromByteString } from '../core/encoding.ts';
import { type Git, GitError } from './git.ts';
import { userGit } from './repository.ts';
import type { Repository } from './types.ts';

/** Filters that keep a file encrypted in git and plain on disk: git-crypt, transcrypt, git-agecrypt, sops and others. */
const ENCRYPTING = /crypt|sops|vault|secret|gpg|^age$/i;

/** Encrypts its input, unless that is git-crypt's own output: a file that a command moved or copied. */
const encryptingOnce = (clean: string): string =>
  `f=$(mktemp) || exit; trap 'rm -f "$f"' EXIT; cat >"$f"; ` +
  `if head -c 10 "$f" | grep -aq GITCRYPT; then cat "$f"; else (${clean}\n) <"$f"; fi`;

/** One command of a filter in the user's git config. */
export interface Filter {
  name: string;
  step: string;
  command: string;
}

export async function filtersOf(git: Git): Promise<Filter[]> {
  const args = ['config', '-z', '--get-regexp', String.raw`^filter\..*\.(clean|smudge|process)$`];
  const result = await git.attempt(args);
  if (result.exit !== 0 && result.exit !== 1) throw new GitError(args, result);
  const settings = [...result.stdout.toString().matchAll(/filter\.([^\0\n]+)\.(\w+)\n([^\0]*)\0/g)];
  return settings.map(([, name = '', step = '', command = '']) => ({ name, step, command }));
}

/** The settings that make filters run from the user's root. In a copy, `./clean.sh` would be unreviewed code. */
export function filterSettings(filters: Filter[], decrypted: boolean): Record<string, string> {
  const anchored = (command: string): string => command && `cd "$SREVIEW_ROOT" || exit; GIT_WORK_TREE=$PWD; ${command}`;
  return Object.fromEntries(
    filters.flatMap(({ name, step, command }) => {
      const key = `filter.${name}.${step}`;
      if (decrypted || !ENCRYPTING.test(name)) return [[key, anchored(command)]];
      if (step === 'clean') return [[key, command && anchored(encryptingOnce(command))]];
      if (step === 'smudge') return [[key, 'cat']];
      return [
        [key, ''],
        [`filter.${name}.required`, 'false'],
      ];
    }),
  );
}

/** Asked once for each opened repository, since the diff, the rules and the sandbox all need it. */
const userFilters = new WeakMap<Repository, Promise<Filter[]>>();

/** Those of `paths`, or else of the user's files, that are encrypted in git and plain in their working tree. */
export async function decryptedPaths(repository: Repository, paths?: string[]): Promise<string[]> {
  const git = userGit(repository);
  const filters = userFilters.get(repository) ?? filtersOf(git);
  userFilters.set(repository, filters);
  const names = new Set((await filters).map(({ name }) => name).filter((name) => ENCRYPTING.test(name)));
  if (names.size === 0) return [];
  const listing = paths
    ? paths.map((path) => `${path}\0`).join('')
    : await git.bytes(['ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  // Three records for each path: the path, the attribute and its value.
  const records = await git.records(['check-attr', '-z', '--stdin', 'filter'], listing);
  return records.filter((_, index) => index % 3 === 0 && names.has(records[index + 2] ?? '')).map(fromByteString);
}
