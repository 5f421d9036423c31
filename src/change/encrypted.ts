import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { decryptedPaths } from '../git/filters.ts';
import type { Repository } from '../git/types.ts';
import { type ParsedDiff, parseDiff } from './parse.ts';

/** `git diff` shows git-crypt's files decrypted. This makes them the binary files that git has stored. */
export async function withoutPlainText(diff: ParsedDiff, repository: Repository | undefined): Promise<ParsedDiff> {
  const own = repository ? await decryptedPaths(repository) : [];
  if (!repository || own.length === 0) return diff;
  const { root, prefix } = repository;
  const names = diff.files.flatMap(({ path, oldPath }) => [path, oldPath ?? path]);
  const marked = new Set(await decryptedPaths(repository, [...names, ...names.map((name) => prefix + name)]));
  // A diff may have been made in any folder.
  const isEncrypted = (name: string): boolean =>
    marked.has(name) ||
    (!existsSync(join(root, name)) && (marked.has(prefix + name) || own.some((path) => path.endsWith(`/${name}`))));
  if (!names.some(isEncrypted)) return diff;

  const sections = diff
    .patch()
    .toString('latin1')
    .split(/(?<=\n)(?=diff --git )/)
    .map((section) => {
      const [file] = parseDiff(Buffer.from(section, 'latin1')).files;
      if (!file || ![file.path, file.oldPath ?? file.path].some(isEncrypted)) return section;
      return section.replace(/^--- (.*?)\t?\n\+\+\+ (.*?)\t?\n[\s\S]*/m, 'Binary files $1 and $2 differ\n');
    });
  return parseDiff(Buffer.from(sections.join(''), 'latin1'));
}
