import { isUtf8 } from 'node:buffer';
import type { DiffLine, FileChange } from '../core/diff.ts';
import { fromByteString, isUtf16, isUtf32, looksBinary, toUtf8 } from '../core/encoding.ts';
import { MAX_INPUT_BYTES, UsageError } from '../core/errors.ts';
import { atSubmodule, GIT_HEADER, readGitSection, readSubmodule } from './parse/git.ts';
import { atEdits, HUNK_HEADER } from './parse/hunks.ts';
import { Lines } from './parse/lines.ts';
import { insideRoot } from './parse/paths.ts';
import { readPlainSection } from './parse/plain.ts';
import {
  damaged,
  invalidDiff,
  mixedEncodings,
  notADiff,
  quoteName,
  refuseIfUnreadable,
  truncated,
  wordDiff,
} from './parse/refusals.ts';
import { changesType, countLines, type Section, writeSection } from './parse/section.ts';

const MAIL_START = /^(From [\da-f]{40,64} |Subject: \[.*PATCH|# HG changeset patch$)/;
const COMMIT_START = /^commit [\da-f]{7,64}\b/;
const AFTER_SUBMODULE = /^( {2}[<>] |diff --git |Submodule |-- ?$)/;
const STAT_TOTAL = /^ (\d+) files? changed(,|$)/;
const OVERRUN = 'a hunk is longer than its @@ line says';
const OPENERS = [
  GIT_HEADER,
  'diff -',
  '--- ',
  '@@ ',
  'Index: ',
  'Submodule ',
  'Binary files ',
  'Only in ',
  'literal ',
  'delta ',
];

export interface ParsedDiff {
  files: FileChange[];
  /** Names the files whose lines are not valid UTF-8. */
  notes: string[];
  /** The same change as a git patch: `a/` and `b/` prefixes, no colour, no messages, and exact content. */
  patch(): Buffer;
  /** That patch without its content. */
  headers(): Buffer;
}

/**
 * Reads a diff whole, or throws a UsageError that says why it cannot. Blank input has no files. With `keeps`, the other
 * lines of each hunk are only counted.
 */
export function parseDiff(bytes: Buffer, keeps?: (line: DiffLine) => boolean): ParsedDiff {
  if (bytes.length > MAX_INPUT_BYTES) {
    throw new UsageError(
      'input-too-large',
      'The diff is over the limit of 50 MB.',
      'Review a smaller range, or leave out generated files: `git diff -- . ":!dist"`.',
    );
  }
  if (isUtf32(bytes)) throw invalidDiff('The input is UTF-32, which is not supported.', 'Save the diff as UTF-8.');
  const startsAsOtherData = isUtf16(bytes) || looksBinary(bytes.subarray(0, 4));
  if (startsAsOtherData && (bytes.includes('diff --git ') || bytes.includes('\n@@ -'))) throw mixedEncodings();
  // A byte string keeps content in any encoding exact.
  const source = toUtf8(bytes).toString('latin1');
  const lines = new Lines(source.includes('\n') ? source : source.replaceAll('\r', '\n'), keeps);
  while (!lines.done && lines.text.trim() === '') lines.advance();
  if (lines.done) return { files: [], notes: [], patch: () => patchOf([]), headers: () => patchOf([]) };
  // A page may show a diff, but with its content escaped.
  if (/^\s*<(!doctype|html)/i.test(lines.text)) throw notADiff(lines);

  const commits = readCommits(lines.fork()).map((commit) => commit.map(withSafePaths));
  if (commits.length === 0) throw notADiff(lines);
  refuseStaleMoves(commits);
  const sections = commits.flat();
  const files = toFiles(sections);
  return {
    files,
    notes: notesOnEncoding(files),
    patch: () => patchOf(sections),
    headers: () => patchOf(sections.map((section) => ({ ...section, body: undefined }))),
  };
}

const patchOf = (sections: Section[]): Buffer => Buffer.from(sections.map(writeSection).join(''), 'latin1');

function isMisdecoded({ hunks, body }: Section): boolean {
  const hasMark = hunks.some(({ lines }) => lines.some(({ text }) => text.includes('\ufffd')));
  return hasMark && !isUtf8(Buffer.from(body?.() ?? '', 'latin1'));
}

function notesOnEncoding(files: FileChange[]): string[] {
  const paths = files.filter((file) => file.isMisdecoded).map(({ path }) => path);
  return paths.length > 0 ? [`Not valid UTF-8, so read with replacement characters: ${paths.join(', ')}.`] : [];
}

function withSafePaths(section: Section): Section {
  const { path, oldPath } = section;
  return { ...section, path: insideRoot(path), oldPath: oldPath === null ? null : insideRoot(oldPath) };
}

/** If one commit edits a file and another renames or copies it, the diff has it twice, under two names. */
function refuseStaleMoves(commits: Section[][]): void {
  const changedBy = new Map(commits.flatMap((commit) => commit.map(({ path }) => [path, commit] as const)));
  for (const commit of commits) {
    for (const { oldPath } of commit) {
      if (oldPath !== null && (changedBy.get(oldPath) ?? commit) !== commit) throw sameFileTwice(oldPath);
    }
  }
}

function toFiles(sections: Section[]): FileChange[] {
  const files = new Map<string, FileChange>();
  for (const section of sections) {
    const file = toFile(section);
    const earlier = files.get(file.path);
    if (!earlier) files.set(file.path, file);
    else if (earlier.status === 'deleted' && file.status === 'added' && changesType(earlier.oldMode, file.newMode)) {
      const hunks = [...earlier.hunks, ...file.hunks];
      const binary = earlier.binary || file.binary;
      files.set(file.path, toFile({ ...section, status: 'modified', oldMode: earlier.oldMode, binary, hunks }));
    } else throw sameFileTwice(section.path);
  }
  return [...files.values()];
}

function toFile(section: Section): FileChange {
  const { path, oldPath, status, binary, oldMode, newMode, hunks } = section;
  return {
    path: fromByteString(path),
    oldPath: oldPath === null ? null : fromByteString(oldPath),
    status,
    binary,
    ...countLines(hunks),
    oldMode,
    newMode,
    hunks,
    ...(isMisdecoded(section) && { isMisdecoded: true }),
  };
}

function sameFileTwice(name: string): UsageError {
  return invalidDiff(
    `The diff changes the same file twice (${quoteName(name)}), so its line numbers cannot all be true.`,
    'Review the commits as one range: `sreview review A..B`, or pipe in `git diff A B`.',
  );
}

/** The sections of each commit. Messages and other prose are dropped, unless they might be part of the change. */
function readCommits(lines: Lines): Section[][] {
  const isGit = lines.source.includes(GIT_HEADER);
  let sections: Section[] = [];
  const commits = [sections];
  let inMail = false;
  let quotesEdits = false;
  let expectedFiles = 0;

  while (!lines.done) {
    // A mail's message is not indented, so anything in it can look like a diff.
    const inMessage = inMail && isGit && sections.length === 0;
    const section = readSection(lines, inMessage);
    if (section) {
      sections.push(section);
      refuseOverrun(lines, inMail);
      continue;
    }
    const { text } = lines;
    if (text.includes('\0') && (isGit || sections.length > 0)) throw mixedEncodings();
    if (sections.length === 0 && text.includes(' | '))
      expectedFiles = Number(STAT_TOTAL.exec(lines.nextText)?.[1] ?? expectedFiles);
    if (MAIL_START.test(text) || (!inMail && COMMIT_START.test(text))) {
      if (inMessage && quotesEdits) throw damaged(lines, 'the only diff in the mail above may be part of its message');
      // A cover letter sums up the mails that follow, and has no diff itself.
      if (sections.length > 0) refuseFewer(sections, expectedFiles);
      expectedFiles = 0;
      inMail = MAIL_START.test(text);
      quotesEdits = false;
      sections = [];
      commits.push(sections);
    } else if (inMail && isGit && sections.length > 0 && atDiffstat(lines)) {
      throw invalidDiff(
        'A commit message in this mail holds a git diff, which `git am` would apply as part of the change.',
        'Indent the diff in the message, or review the commits as one range: `sreview review A..B`.',
      );
    } else if (!inMessage || /^diff --(cc|combined) /.test(text)) checkProse(lines, sections.length > 0);
    else quotesEdits ||= atEdits(lines);
    lines.advance();
  }
  const found = commits.filter((commit) => commit.length > 0);
  if (inMail && sections.length === 0 && found.length > 0) throw truncated(lines);
  if (found.length > 0) refuseFewer(sections, expectedFiles);
  return found;
}

function refuseFewer(sections: Section[], expectedFiles: number): void {
  const found = new Set(sections.map(({ path }) => path)).size;
  if (found >= expectedFiles) return;
  throw invalidDiff(
    `The diff is truncated: its summary says that ${expectedFiles} files changed, but it holds ${found}.`,
    'Pass the whole diff. If files were left out on purpose, make it again without the summary (--no-stat).',
  );
}

function readSection(lines: Lines, inMessage: boolean): Section | null {
  if (lines.text.startsWith(GIT_HEADER)) return readGitSection(lines);
  if (atSubmodule(lines) && (!inMessage || AFTER_SUBMODULE.test(lines.nextText))) return readSubmodule(lines);
  return inMessage ? null : readPlainSection(lines);
}

function atDiffstat(lines: Lines): boolean {
  return lines.text === '---' && /^ \S.* \| /.test(lines.nextText);
}

/** Lines of a hunk straight after a section mean that its counts are wrong. */
function refuseOverrun(start: Lines, inMail: boolean): void {
  const lines = start.fork();
  const hasMoreContext = /^ (?! [<>] ) *\S/.test(lines.text);
  while (!lines.done && /^( |$)/.test(lines.text)) lines.advance();
  if (lines.text === '~') throw wordDiff();
  if (hasMoreContext) throw damaged(start, OVERRUN);
  if (!/^[+-]/.test(lines.text) || atEdits(lines)) return;
  const atSignature = /^-- *$/.test(lines.text) && !/^[ +-]/.test(lines.nextText);
  if (inMail && (atSignature || atDiffstat(lines) || /^-{4,40}[\w.]+--$/.test(lines.text))) return;
  if (lines.text.startsWith('--- ')) throw damaged(lines.advance(), 'a +++ line is missing');
  throw damaged(lines, OVERRUN);
}

function checkProse(lines: Lines, afterSection: boolean): void {
  const { text } = lines;
  refuseIfUnreadable(text);
  if (HUNK_HEADER.test(text)) throw damaged(lines, 'a hunk has no --- and +++ lines to name its file');
  if (!afterSection) return;
  if (text.startsWith('+')) throw damaged(lines, 'an added line stands outside any hunk');
  const isLast = lines.fork().advance().done;
  const opensSection = (opener: string): boolean =>
    text.startsWith(opener) || (lines.unterminated && opener.startsWith(text));
  if (isLast && text !== '' && OPENERS.some(opensSection)) throw truncated(lines);
}
