// Errors that show the right form, for a path or a sentence that was given where something else belongs.

import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { isTaken } from '../core/paths.ts';
import { shellQuote } from '../core/text.ts';

/** Several words that neither begin nor end as a path does. */
export const isSentence = (text: string): boolean => /\S\s+\S/.test(text) && !/^[/~.]|\.\w{1,5}$|^\S*\//.test(text);

export const focusForm = (text: string): string =>
  `To tell the reviewer what to look at: sreview review --focus ${shellQuote(text)}`;

export const pathsForm = (paths: string[], range?: string): string =>
  `To review some paths only: sreview review ${[...(range ? [range] : []), '--', ...paths].map(shellQuote).join(' ')}`;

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
  if (isSentence(text) && !text.includes('@{')) return error('a sentence', focusForm(text));
  // A longer number is more likely a commit's id.
  const [, number] =
    /^(?:#|https?:\S+\/(?:pull|merge_requests)\/(?=\d+(?:\/|$)))?(\d{1,6})(?:\/\w*)?$/.exec(text) ?? [];
  return number && !/^\d+\//.test(text) ? error("a pull request's name", pullRequestForm(number)) : null;
}

/** The error for several arguments, where one range at most belongs. */
export function misplacedArguments([first = '', ...rest]: string[], cwd: string): UsageError {
  const words = [first, ...rest];
  const isPath = (word: string): boolean => isPathFrom(cwd, word);
  const remedy = rest.every(isPath)
    ? isPath(first)
      ? pathsForm(words)
      : pathsForm(rest, first)
    : rest.length === 1
      ? `To compare two revisions: sreview review ${shellQuote(words.join('..'))}\n${focusForm(words.join(' '))}`
      : focusForm(words.join(' '));
  return new UsageError(
    'invalid-option',
    `\`review\` takes one range, but was given ${words.length} arguments.`,
    remedy,
  );
}

/** For a flag that takes a file: the right form for some text that names none, where it is clear what was meant. */
const FORMS: Record<string, (text: string) => string | false> = {
  '--criteria': (text) => isSentence(text) && `To give a criterion in words: --focus ${shellQuote(text)}`,
  '--requirements': (text) =>
    /^(commits|pr)$/.test(text)
      ? `To take them from the author's words: --requirements-from ${text}`
      : isSentence(text) && `Write the requirements to a file, or give them in words: --focus ${shellQuote(text)}`,
  '--test-output': (text) => isSentence(text) && `To run a command as a check: --test ${shellQuote(text)}`,
  '--task-file': (text) =>
    isSentence(text) && `Give a task in words as the argument, with no flag: ${shellQuote(text)}`,
  '--diff': (text) =>
    /^HEAD\b|[^./]\.\.|\.\.[^./]/.test(text) && `To review a range, give no flag: sreview review ${shellQuote(text)}`,
};

export function refuseMisplacedFiles(flag: string, given: string[] | undefined, cwd: string): void {
  for (const text of given ?? []) {
    const form = !isTaken(resolve(cwd, text)) && FORMS[flag]?.(text);
    if (form) throw new UsageError('unreadable-file', `${flag} takes a file, and there is none named "${text}".`, form);
  }
}

/** One plain word may be a folder's name by chance, as `security` can. */
export function refuseMisplacedFocus(given: string[] | undefined, cwd: string): void {
  const path = given?.find((text) => /[/.]/.test(text) && isTaken(resolve(cwd, text)));
  if (path === undefined) return;
  const remedy = `${pathsForm([path])}\nTo review by the rules in a file: --criteria ${shellQuote(path)}`;
  throw new UsageError('invalid-option', `--focus takes words, but ${path} is a path.`, remedy);
}
