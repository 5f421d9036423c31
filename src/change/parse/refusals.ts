import { fromByteString } from '../../core/encoding.ts';
import { UsageError } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import type { Lines } from './lines.ts';

const MAKE_AGAIN = 'Make it again with `git diff` or `diff -ruN`, and pass it on unedited.';

export function invalidDiff(cause: string, remedy: string): UsageError {
  return new UsageError('invalid-diff', cause, remedy);
}

/** A name from the input, safe to print. */
export function quoteName(name: string): string {
  return printable(JSON.stringify(fromByteString(name.slice(0, 200))));
}

export function truncated(lines: Lines): UsageError {
  return invalidDiff(
    `The diff is truncated at line ${lines.done ? lines.number - 1 : lines.number}.`,
    'Pass the whole diff, with its final newline. Look for `head` or a size limit in whatever made it.',
  );
}

/** A fault at the end of the input is reported as truncation, its likeliest cause. */
export function damaged(lines: Lines, fault: string): UsageError {
  if (lines.done || lines.unterminated) return truncated(lines);
  return invalidDiff(`The diff is damaged at line ${lines.number}: ${fault}.`, MAKE_AGAIN);
}

export function linesLeftOut(name: string): UsageError {
  return invalidDiff(
    `The diff says that ${quoteName(name)} changed, but leaves out its lines.`,
    'Make it again without options that hide lines, such as -D, -w or --no-diff-deleted.',
  );
}

export function mixedEncodings(): UsageError {
  return invalidDiff(
    'The input mixes UTF-16 or binary data with other text, so part of it cannot be read.',
    "Write the diff in one go, with `git diff --output=FILE` and without -z. PowerShell's `>>` appends UTF-16.",
  );
}

export function wordDiff(): UsageError {
  return invalidDiff(
    'This is a word diff, which does not say which lines changed.',
    'Make it again without --word-diff or --color-words.',
  );
}

type InputPattern = [pattern: RegExp, cause: string, remedy: string];

/** Lines that indicate a change which cannot be read. Ignoring one would hide that change. */
const UNREADABLE: InputPattern[] = [
  [
    /^(diff --(cc|combined) |@@@+ -\d)/,
    'This is a combined diff of a merge, with a column for each parent.',
    'Compare the merge with one parent: `git diff MERGE^ MERGE`. Resolve any conflicts first.',
  ],
  [/^\* Unmerged path /, 'The diff has unmerged paths.', 'Resolve the conflicts, then make it again.'],
  [
    /^\*\*\* \d+(,\d+)? \*{4}$/,
    'This is a context-format diff.',
    'Make a unified one: `diff -u` in place of `diff -c`.',
  ],
  [/^\d+(,\d+)?[acd]\d+(,\d+)?$/, 'This diff is not in unified format.', 'Make it again with `diff -u`.'],
  [
    /^(Only in .+: |Common subdirectories: )/,
    'The diff names files or folders without their content ("Only in", "Common subdirectories").',
    'Make it again with `diff -ruN`.',
  ],
  [
    /^((Files|Symbolic links) (?=.* and ).* differ$|File (?=.* is a ).* while file )/,
    'The diff says that two files differ, but not how.',
    'Make it again with `git diff --no-index OLD NEW`.',
  ],
  [
    /^Property changes on: /,
    'The diff has Subversion property changes, which cannot be reviewed.',
    'Make it again with `svn diff --ignore-properties`.',
  ],
  [
    /^(fatal|diff|svn|abort): /,
    'The input holds an error from the command that made it, so files may be missing.',
    'Run that command alone, and fix what it reports.',
  ],
  [
    /^[[(<.][[(<. ]{0,8}(\w+ ){0,3}truncated\b/i,
    'The diff is truncated: a note in it says so.',
    'Pass the whole diff. Large ones are split into parts.',
  ],
];

export function refuseIfUnreadable(line: string): void {
  const match = UNREADABLE.find(([pattern]) => pattern.test(line));
  if (match) throw invalidDiff(match[1], match[2]);
}

const CHECK_DOWNLOAD = 'Check the address and the credentials, and give curl --fail and --location.';
const NOT_DIFFS: InputPattern[] = [
  [/^\s*<[!?a-z]/i, 'The input is an HTML or XML page, not a diff.', CHECK_DOWNLOAD],
  [
    /^\s*(\{\s*["}]|\[\s*[{"\]])/,
    'The input is JSON, not a diff.',
    `Ask the API for the diff itself. ${CHECK_DOWNLOAD}`,
  ],
  [/\0/, 'The input is binary data, not a diff.', 'If it is compressed, unpack it first.'],
  [
    /^[ \t|*>\\/]+(diff --git |@@ -\d)/m,
    'The diff is indented or quoted.',
    'Remove what stands before each line, or make it again without --graph.',
  ],
  [
    /\| +(\d+ [+-]|Bin )|^ \d+ files? changed|^(\d+|-)\t(\d+|-)\t/m,
    'The input has statistics only, and no changed lines.',
    'Make it again without --stat, --numstat or --shortstat.',
  ],
  [
    /^(commit [\da-f]{7}|From [\da-f]{40})/,
    'The input has commits but no diff.',
    'Add -p, or review the commits as one range: `sreview review A..B`.',
  ],
  [
    /^((:[\d a-f.]+ )?[A-Z]\d*\t[^\n]+\n|(?=[^\n]*(\.\w|\/))[^\n\t:]+\n|\w+\n)+$/,
    'The input has file names only, and no changed lines.',
    'Make it again without --name-only, --name-status or --raw.',
  ],
];

/** Says what kind of input was given instead of a diff, judging by its first lines. */
export function notADiff(lines: Lines): UsageError {
  let opening = '';
  while (!lines.done && opening.length < 4000) opening += `${lines.take().slice(0, 400)}\n`;
  const match = NOT_DIFFS.find(([pattern]) => pattern.test(opening));
  if (match) return invalidDiff(match[1], match[2]);
  return invalidDiff(
    'The input is not a diff: it names no changed file.',
    'It may be an error message. Check the command that made it; `git diff` and `diff -u` give what is needed.',
  );
}
