import { execFileSync, spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { parseDiff } from '../../src/change/parse.ts';
import { MAX_INPUT_BYTES, UsageError } from '../../src/core/errors.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { linesOf, parse, section } from './support.ts';

const HUNK = '@@ -1 +1 @@\n-old\n+new\n';
const EDIT = section('src/é.js', [' keep', '-old', '+new ü', ' end']);
const MAIL = 'Subject: [PATCH] A change\n\n';
const plain = (before, after, hunk = HUNK) => `--- ${before}\n+++ ${after}\n${hunk}`;
const summary = (files) => files.map(({ path, status, binary }) => `${status} ${path}${binary ? ' (binary)' : ''}`);

test.each(['', ' \n\r\n', '\ufeff', '\x1b[m\n'])('blank input %j has no files', (text) => {
  expect(parse(text)).toEqual([]);
});

test.each([
  ['a UTF-8 mark', Buffer.from(`\ufeff${EDIT}`)],
  ['UTF-16LE', Buffer.from(`\ufeff${EDIT}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${EDIT}`, 'utf16le').swap16()],
  ['UTF-16 with no mark', Buffer.from(EDIT, 'utf16le')],
  ['CR line ends', Buffer.from(EDIT.replaceAll('\n', '\r'))],
  ['no newline after a context line', Buffer.from(EDIT.trimEnd())],
  ['blank lines around it', Buffer.from(`\n\n${EDIT}\n\n`)],
  ["git's warnings before it", Buffer.from(`warning: LF will be replaced by CRLF\n${EDIT}`)],
])('a diff with %s reads as the clean one', (_, bytes) => {
  expect(parseDiff(bytes).files).toEqual(parse(EDIT));
});

test('colour codes and line separators in content are content', () => {
  const text = 'a\x1b[31mb\u2028c\fd';
  expect(linesOf(parse(section('a', [`+${text}`])))).toMatchObject([{ text }]);
});

test('a change of line ends alone can be seen', () => {
  expect(linesOf(parse(section('run.sh', ['-echo', '+echo\r']))).map(({ text }) => text)).toEqual(['echo', 'echo\r']);
});

test.each([
  [plain('a/src/x.c', 'b/src/x.c'), 'modified src/x.c'],
  [plain('a/voilà  ', 'b/voilà '), 'modified voilà'],
  [plain('./x.c', './x.c'), 'modified x.c'],
  [plain('x.c', 'x.c.new'), 'modified x.c'],
  [plain('/tmp/v1/src/x.c', '/tmp/v2/src/x.c'), 'modified src/x.c'],
  [plain('x.c    2024-03-04 10:20:30', 'x.c    2024-03-04 10:20:31'), 'modified x.c'],
  [plain('old/x\t1970-01-01 00:00:00 +0000', 'new/x\t1970-01-01 00:00:00 +0000'), 'modified x'],
  [plain('old/x\t1969-12-31 19:00:00 -0500', 'new/x', '@@ -0,0 +1 @@\n+new\n'), 'added x'],
  [
    `diff -r 9117c65 -r 273ce12 x\n${plain('a/x', '/dev/null\tThu Jan 01 00:00:00 1970 +0000', '@@ -1 +0,0 @@\n-old\n')}`,
    'deleted x',
  ],
  ['diff -r 9117c65 logo.png\nBinary file logo.png has changed\n', 'modified logo.png (binary)'],
  [
    `Index: logo.png\n${'='.repeat(67)}\nCannot display: file marked as a binary type.\nsvn:mime-type = image/png\n`,
    'modified logo.png (binary)',
  ],
  [
    `Index: x\n${'='.repeat(67)}\ndiff --git a/x b/x\n${plain('a/x\t(revision 1)', 'b/x\t(working copy)')}`,
    'modified x',
  ],
  [`diff --git old:src/x new:src/x\n${plain('old:src/x', 'new:src/x')}`, 'modified src/x'],
  [`diff --git a/one b/two\n${plain('a/one', 'b/two')}`, 'renamed two'],
  [`diff --git a/x b/x\n${plain('a/x', 'b/x')}\\ Kein Zeilenumbruch am Dateiende\n`, 'modified x'],
])('%j names its file', (text, expected) => {
  expect(summary(parse(text))).toEqual([expected]);
});

test('git and plain sections can follow one another', () => {
  expect(parse(plain('one', 'one') + EDIT + plain('two', 'two'))).toHaveLength(3);
});

describe('GNU diff', () => {
  const before = { 'a b.txt': 'one\n', 'gone.txt': 'x\n', 'sub/c.txt': 'c\n' };
  const root = scratchFolder();
  writeFiles(`${root}/old`, { ...before, 'salt and pepper.bin': '\0a' });
  writeFiles(`${root}/new`, { 'a b.txt': 'two', 'new.txt': 'n\n', 'sub/c.txt': 'd\n', 'salt and pepper.bin': '\0b' });
  const read = (...flags) => parseDiff(spawnSync('diff', [...flags, 'old', 'new'], { cwd: root }).stdout);

  test('lists every file', () => {
    expect(summary(read('-ruN').files)).toEqual([
      'modified a b.txt',
      'deleted gone.txt',
      'added new.txt',
      'modified salt and pepper.bin (binary)',
      'modified sub/c.txt',
    ]);
    expect(read('-ruN', '--color=always').files).toEqual(read('-ruN').files);
  });

  test('becomes a patch that git applies', () => {
    const repository = makeRepository(before);
    execFileSync('git', ['apply'], { cwd: repository.root, input: read('-ruN', '-x', '*.bin').patch() });
    expect(['a b.txt', 'new.txt', 'sub/c.txt'].map(repository.read)).toEqual(['two', 'n\n', 'd\n']);
    expect(() => repository.read('gone.txt')).toThrow(/ENOENT/);
  });

  test.each([
    ['-ru', /Only in/],
    ['-uN', /Common subdirectories/],
    ['-rqN', /differ, but not how/],
    ['-rN', /not in unified format/],
    ['-rcN', /context-format/],
  ])('%s is refused', (flags, cause) => {
    expect(() => read(flags)).toThrow(cause);
  });
});

test.each([
  ['an added line past the counts', `${EDIT}+more\n`, /longer than/],
  ['a removed line past more context', `${EDIT} context\n\n-more\n`, /longer than/],
  ['a context line past the counts', `${EDIT} more\n`, /longer than/],
  ['an added line past prose', `${EDIT}oops\n+more\n`, /outside any hunk/],
  ['a hunk past prose', `${EDIT}oops\n${HUNK}`, /no --- and \+\+\+/],
  ['a hunk alone', HUNK, /no --- and \+\+\+/],
  ['too many lines on one side', plain('a', 'a', '@@ -1,2 +1 @@\n+x\n+y\n-z\n'), /does not match the counts/],
  ['a short hunk before the next file', EDIT.replace(' end\n', '') + section('b', ['+x']), /truncated/],
  ['a wrapped line', EDIT.replace('+new ü', '+new\nü'), /damaged at line 8/],
  ['a changed last line with no newline', plain('a', 'a').trimEnd(), /truncated/],
  ['a cut after a command line', `${plain('a', 'a')}diff -ruN old/b new/b\n`, /truncated/],
  ['a note of truncation', `${EDIT}... (diff truncated)\n`, /truncated/],
  ["git's failure half way", `${EDIT}fatal: unable to read 1234567\n`, /error from the command/],
  ['an unmerged path', `* Unmerged path a\n${EDIT}`, /unmerged/],
  ['a combined section among others', `${EDIT}diff --cc b\n`, /combined/],
  ['Subversion properties', `${plain('a', 'a')}\nProperty changes on: a\n`, /property/],
  ['one file twice', EDIT + EDIT, /same file twice/],
  [
    'a rename whose hunks name another file',
    section('yarn.lock', ['+x'], { from: 'a' }).replace('+++ b/yarn.lock', '+++ b/c'),
    /disagree/,
  ],
  ['a path above the root', section('../x', ['+x']), /outside/],
  ['a quoted path above the root', plain('"a/\\056\\056/x"', '"b/\\056\\056/x"'), /outside/],
  ['a rename from above the root', section('x', ['+x'], { from: 'a/../../x' }), /outside/],
  ['an absolute path', plain('/srv/x', '/srv/x'), /outside/],
  ["a path in git's own folder", section('.GIT/config', ['+x']), /outside/],
  ['JSON', JSON.stringify({ message: 'Not Found', patch: EDIT }), /JSON/],
  ['a page that shows a diff', `<!DOCTYPE html><pre>\n${EDIT}</pre>`, /HTML/],
  ['a mail whose only diff is plain, among git ones', `${MAIL}${plain('a', 'a')}${MAIL}${EDIT}`, /part of its message/],
  ['XML', '<?xml version="1.0"?><Error/>', /HTML or XML/],
  ['a plain error', '404: Not Found', /not a diff/],
  ['two plain words', 'Bad Gateway\n', /not a diff/],
  ['binary data', '\x1f\b\0\0\0\0\0\x03abc', /binary data/],
])('%s is refused', (_, text, cause) => {
  expect(() => parse(text)).toThrow(UsageError);
  expect(() => parse(text)).toThrow(cause);
});

test('a refusal shows a path without its control characters', () => {
  expect(() => parse(plain('"../\\033[2J"', '"../\\033[2J"'))).toThrow('"../\\u001b[2J"');
});

test('input over the limit is refused', () => {
  expect(() => parseDiff(Buffer.alloc(MAX_INPUT_BYTES + 1))).toThrow(/50 MB/);
});

test("Bitbucket's prefixes are read as git's", () => {
  const diff = `diff --git a/src/a b.js b/src/a b.js
--- a/src/a b.js
+++ b/src/a b.js
@@ -1 +1 @@
-a
+b
diff --git "a/caf\\303\\251" "b/caf\\303\\251"
new file mode 100644
--- /dev/null
+++ "b/caf\\303\\251"
@@ -0,0 +1 @@
+a
diff --git a/old.js b/new.js
similarity index 100%
rename from old.js
rename to new.js
diff --git a/logo.png b/logo.png
deleted file mode 100644
Binary files a/logo.png and /dev/null differ
`;
  const given = parseDiff(Buffer.from(diff.replace(/\ba\//g, 'src://').replace(/\bb\//g, 'dst://')));
  expect(given.files.map(({ path }) => path)).toEqual(['src/a b.js', 'café', 'new.js', 'logo.png']);
  expect(given.patch()).toEqual(parseDiff(Buffer.from(diff)).patch());
});
