// Narrowing a change to the paths that the user names.

import { join, posix, relative } from 'node:path';
import { distance } from 'fastest-levenshtein';
import type { FileChange } from '../core/diff.ts';
import { UsageError } from '../core/errors.ts';
import { globMatcher } from '../core/glob.ts';
import { isTaken, isWithin, realPath } from '../core/paths.ts';
import { listSome } from '../core/text.ts';
import type { Project } from '../git/types.ts';
import type { Change } from './change.ts';
import { focusForm, isSentence } from './misplaced.ts';

/** Git's marks for a path that is left out, and for one that starts at the root. */
const EXCLUDING = /^:([!^]|\(exclude\))/;
const FROM_ROOT = /^:?\//;

interface PathPattern {
  /** As the user wrote it. */
  given: string;
  /** From the root, which is the empty string. */
  path: string;
  excludes: boolean;
}

interface PathOrigin {
  cwd: string;
  project: Project | null;
}

const rootOf = ({ cwd, project }: PathOrigin): string => project?.repository.root ?? cwd;

/** An absolute path may reach the root through a link. Links below the root are names in the change, and stay. */
function fromRoot(absolute: string, root: string): string {
  const steps = absolute.split('/');
  const depth = steps.findIndex((_, index) => realPath(steps.slice(0, index + 1).join('/') || '/') === root);
  return depth === -1 ? relative(root, absolute) : steps.slice(depth + 1).join('/');
}

function parsePattern(given: string, origin: PathOrigin): PathPattern {
  const excludes = EXCLUDING.test(given);
  const text = given.replace(EXCLUDING, '').normalize();
  if (text.trim() === '')
    throw new UsageError('invalid-option', 'One of the paths is empty.', 'Name a file or a folder, or leave it out.');
  if (text.startsWith(':(')) {
    const remedy = "Give a path or a glob. `:/PATH` starts at the root, and `':!PATH'` leaves one out.";
    throw new UsageError('invalid-option', `${given} uses a pathspec keyword that sreview does not have.`, remedy);
  }
  const start = FROM_ROOT.test(text) ? '.' : (origin.project?.repository.prefix ?? '.');
  const rest = text.startsWith('/') ? fromRoot(text, rootOf(origin)) : text.replace(FROM_ROOT, '');
  const path = posix.join(start, rest).replace(/^\.\/?$|\/$/, '');
  if (!isWithin(path, '..')) return { given, path, excludes };
  throw new UsageError('invalid-option', `${given} is outside ${rootOf(origin)}.`, 'Name a path inside it.');
}

/** A renamed file matches by either name. A name is taken literally first, since `[id].tsx` is a file's. */
function filesMatching({ path }: PathPattern, files: FileChange[]): FileChange[] {
  const matching = (matches: (name: string) => boolean): FileChange[] =>
    files.filter((file) =>
      [file.path, file.status === 'renamed' && file.oldPath].some((name) => name && matches(name.normalize())),
    );
  const named = matching((name) => path === '' || isWithin(name, path));
  if (named.length > 0 || path === '') return named;
  return matching(globMatcher(path, { starCrossesFolders: true }));
}

/** Such a path is a mistake, unlike one that is merely unchanged. */
async function namesNothing({ path }: PathPattern, { revisions }: Change, origin: PathOrigin): Promise<boolean> {
  if (/[*?]/.test(path) || isTaken(join(rootOf(origin), path))) return false;
  return !revisions || !origin.project || (await origin.project.trees.files(revisions.head).list(path)).length === 0;
}

/** What the change does have, with the files that are most like `path` first. */
function contentsOf({ files, notes }: Change, path: string): string {
  const nearest = files
    .map((file) => ({ name: file.path, gap: distance(path, file.path) }))
    .sort((one, other) => one.gap - other.gap);
  return [`The changed files, from the root: ${listSome(nearest.map(({ name }) => name)) || 'none'}.`, ...notes].join(
    ' ',
  );
}

/** The change, marked so that only the files at these paths are reviewed. The code that runs is still all of it. */
export async function selectPaths(
  change: Change,
  paths: string[],
  origin: PathOrigin,
  allowEmpty = false,
): Promise<Change> {
  const patterns = paths.map((given) => {
    const pattern = parsePattern(given, origin);
    return { ...pattern, files: filesMatching(pattern, change.files) };
  });
  const wanted = patterns.filter(({ excludes }) => !excludes);
  const unmatched = wanted.filter(({ files }) => files.length === 0);
  for (const pattern of unmatched) {
    if (!(await namesNothing(pattern, change, origin))) continue;
    const { given, path } = pattern;
    const cause = `There is no file or folder "${given}"${path === given ? '' : ` (${path}, from the root)`}.`;
    const remedies = [contentsOf(change, path), ...(isSentence(given) ? [focusForm(given)] : [])];
    if (given.startsWith('-')) remedies.unshift('A flag goes before the `--`.');
    throw new UsageError('invalid-option', cause, remedies.join('\n'));
  }

  const selected = new Set(wanted.length > 0 ? wanted.flatMap(({ files }) => files) : change.files);
  for (const file of patterns.flatMap(({ excludes, files }) => (excludes ? files : []))) selected.delete(file);
  if (selected.size === 0 && !allowEmpty) {
    throw new UsageError(
      'empty-change',
      `No changed file of ${change.description} matches ${listSome(paths)}.`,
      `${contentsOf(change, patterns[0]?.path ?? '')}\nName another change with a range, --staged or --base REF, or give --allow-empty if this is expected.`,
    );
  }
  const unchanged = listSome(unmatched.map(({ given }) => given));
  const notes = [...change.notes, ...(unchanged ? [`No changed file matches ${unchanged}.`] : [])];
  if (selected.size === change.files.length) return { ...change, notes };

  const names = [...new Set(patterns.map(({ path, excludes }) => `${excludes ? ':!' : ''}${path || '.'}`))].sort();
  const leftOut = new Set(change.files.filter((file) => !selected.has(file)).map(({ path }) => path));
  const description = `${change.description}, limited to ${listSome(names)}`;
  return { ...change, description, notes, selection: { paths: names, leftOut } };
}
