import { GIT_HEADER, readGitSection } from './git.ts';
import { atEdits, HUNK_HEADER } from './hunks.ts';
import type { Lines } from './lines.ts';
import { readPlainSection } from './plain.ts';
import {
  damaged,
  diffInMessage,
  filesMissing,
  mixedEncodings,
  refuseIfUnreadable,
  truncated,
  wordDiff,
} from './refusals.ts';
import type { Section } from './section.ts';
import { atSubmodule, readSubmodule } from './submodule.ts';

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

/** The sections of each commit. Messages and other prose are dropped, unless they might be part of the change. */
export function readCommits(lines: Lines): Section[][] {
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
    } else if (inMail && isGit && sections.length > 0 && atDiffstat(lines)) throw diffInMessage();
    else if (!inMessage || /^diff --(cc|combined) /.test(text)) checkProse(lines, sections.length > 0);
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
  if (found < expectedFiles) throw filesMissing(expectedFiles, found);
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
