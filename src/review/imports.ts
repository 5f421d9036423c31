import { posix } from 'node:path';
import { isProgramPath, languageOf } from '../change/file-kinds.ts';
import { decodeBytes } from '../core/encoding.ts';
import { digest } from '../core/text.ts';
import type { TreeId, Trees } from '../git/types.ts';

/** Digests of the code that a change's files use. A rebase can alter it and leave every patch as it was. */
export interface Imports {
  /** Of each changed file, with the files that it imports. */
  byFile: Record<string, string>;
  /** Of the imported files that are no part of the change. */
  outside: string;
}

/** The names by which other files import this one. A package's own files go by their folder, and need no import. */
function namesOf(path: string): string[] {
  const { name, dir } = posix.parse(path.replace(/\.d\.ts$/, '.ts'));
  const isPackage = path.endsWith('.go') || ['index', '__init__'].includes(name);
  return isPackage ? [posix.basename(dir), `${dir}/`] : [name === 'mod' ? posix.basename(dir) : name];
}

/** Errs towards too many. Outside JavaScript and Python, a file can use another by its name alone. */
function namesUsedBy(path: string, text: string): Set<string> {
  const hasImportLines = ['javascript', 'python'].includes(languageOf(path) ?? '');
  const imports = hasImportLines
    ? (text.match(/^.*\b(?:import \([^)]*|import|require|from)\b.*$/gm) ?? []).join('\n')
    : text;
  return new Set([
    ...(imports.match(/[\w-]+/g) ?? []),
    ...(imports.match(/(?<=\/)[\w.-]+?(?=(\.\w+)?['"])/g) ?? []),
    `${posix.parse(path).dir}/`,
  ]);
}

export async function importsOf(changed: string[], trees: Trees, tree: TreeId): Promise<Imports> {
  const files = trees.files(tree);
  const byName = new Map<string, string[]>();
  for (const path of (await files.list()).filter((each) => !/\.(md|txt|rst)$/.test(each))) {
    for (const name of namesOf(path)) (byName.get(name) ?? byName.set(name, []).get(name))?.push(path);
  }
  const uses = await Promise.all(
    changed.map(async (path): Promise<[string, string[]]> => {
      const bytes = isProgramPath(path) ? await files.read(path) : null;
      const names = bytes ? [...namesUsedBy(path, decodeBytes(bytes))] : [];
      return [path, [path, ...names.flatMap((name) => byName.get(name) ?? [])]];
    }),
  );
  const used = new Set(uses.flatMap(([, paths]) => paths));
  const ids = await trees.idsAt(tree, [...used]);
  const digestOf = (paths: string[]): string =>
    digest(JSON.stringify(paths.sort().map((path) => [path, ids.get(path)])));
  for (const path of changed) used.delete(path);
  return {
    byFile: Object.fromEntries(uses.map(([path, paths]) => [path, digestOf(paths)])),
    outside: digestOf([...used]),
  };
}
