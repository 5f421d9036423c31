// Errors that show the right form, for a path or a sentence that was given where something else belongs.

import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isTaken } from '../core/paths.ts';
import { shellQuote } from '../core/text.ts';
import type { Project } from '../git/types.ts';
import { isRange } from './sources.ts';

/** Several words, or a run of a script that has no spaces. Ask this only of text that names no file. */
export const isSentence = (text: string): boolean =>
  /\S\s+\S|^[^/]*[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}]{8}/u.test(text);

const reviewCommand = (words: string[]): string => `sreview review ${words.map(shellQuote).join(' ')}`;

/** `change` is the range or the flags that name the change. */
export const focusForm = (text: string, change: string[] = []): string =>
  `To tell the reviewer what to look at: ${reviewCommand([...change, '--focus', text])}`;

export const pathsForm = (paths: string[], change: string[] = []): string =>
  `To review some paths only: ${reviewCommand([...change, '--', ...paths])}`;

const looksLikeRange = (text: string): boolean => /[^./]\.\.|\.\.[^./]/.test(text);
const rangeForm = (range: string): string => `To review a range, give no flag: ${reviewCommand([range])}`;

export const pullRequestForm = (number: number | string): string =>
  `To review the pull request, check it out first: gh pr checkout ${number} && sreview review\n` +
  `Without gh: git fetch origin pull/${number}/head && sreview review origin/HEAD...FETCH_HEAD\n` +
  `On GitLab, fetch merge-requests/${number}/head instead.`;

/** A path that is on disk, or a glob. */
export const isPathFrom = (cwd: string, text: string): boolean =>
  text !== '' && (isTaken(resolve(cwd, text)) || /^\S*\*\S*$/.test(text));

/** The error for text that git knows as no revision, where it is clear what was meant. */
export function misplacedRevision(text: string, cwd: string): UsageError | null {
  const error = (what: string, remedy: string): UsageError =>
    new UsageError('unknown-revision', `"${text}" is ${what}, where a range or a revision belongs.`, remedy);
  if (isPathFrom(cwd, text)) {
    return /\.(diff|patch)$/.test(text)
      ? error('a file', `To review the diff in it: sreview review --diff ${shellQuote(text)}`)
      : error('a path', pathsForm([text]));
  }
  // `main@{2 days ago}`, `HEAD^{/a message}` and `:/a message` are revisions.
  if (isSentence(text) && !/[@^]\{|^:\//.test(text)) return error('a sentence', focusForm(text));
  // A longer number is more likely a commit's id.
  const [, number] =
    /^(?:#|https?:\S+\/(?:pull|merge_requests)\/(?=\d+(?:\/|$)))?(\d{1,6})(?:\/\w*)?$/.exec(text) ?? [];
  return number && !/^\d+\//.test(text) ? error("a pull request's name", pullRequestForm(number)) : null;
}

export function rangeAsBase(base: string | undefined): UsageError | null {
  if (!base || !looksLikeRange(base)) return null;
  return new UsageError('unknown-revision', `--base takes one revision, and "${base}" is a range.`, rangeForm(base));
}

/** For each flag that takes a file, where words go instead. */
const PLACES_FOR_WORDS: Record<string, string> = {
  '--criteria': 'To give a criterion in words: --focus',
  '--requirements': 'Write the requirements to a file, or give them in words: --focus',
  '--test-output': 'To run a command as a check: --test',
  '--task-file': 'Give a task in words as the argument, with no flag:',
};

export function wordsForm(flag: string, text: string): string | null {
  const place = PLACES_FOR_WORDS[flag];
  return place && isSentence(text) ? `${place} ${shellQuote(text)}` : null;
}

const noSuchFile = (flag: string, text: string, remedy: string): UsageError =>
  new UsageError('unreadable-file', `${flag} takes a file, and there is none named "${text}".`, remedy);

export function refuseMisplacedFiles(flag: string, given: string[] | undefined, cwd: string): void {
  for (const text of given ?? []) {
    if (isTaken(resolve(cwd, text))) continue;
    if (flag === '--requirements' && /^(commits|pr)$/.test(text))
      throw noSuchFile(flag, text, `To take them from the author's words: --requirements-from ${text}`);
    // A mistyped path may have spaces too.
    const form = wordsForm(flag, text);
    if (form) throw noSuchFile(flag, text, `If it is a path, check it.\n${form}`);
  }
}

export async function refuseRevisionAsDiff(text: string, cwd: string, project: Project | null): Promise<void> {
  if (isTaken(resolve(cwd, text))) return;
  if (looksLikeRange(text)) throw noSuchFile('--diff', text, rangeForm(text));
  if (!project || !(await isRange(project, text))) return;
  const since = `To review what has changed since it: ${reviewCommand(['--base', text])}`;
  throw noSuchFile('--diff', text, `${since}\nTo review that one commit: ${reviewCommand([text])}`);
}

/** One plain word may be a folder's name by chance, as `security` can. */
export function refuseMisplacedFocus(given: string[] | undefined, cwd: string): void {
  const path = given?.find((text) => /[/.]/.test(text) && isTaken(resolve(cwd, text)));
  if (path === undefined) return;
  const remedy = `${pathsForm([path])}\nTo review by the rules in a file: --criteria ${shellQuote(path)}`;
  throw new UsageError('invalid-option', `--focus takes words, but ${path} is a path.`, remedy);
}
