import { execFileSync } from 'node:child_process';
import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { formatUnified } from '../../src/change/format.ts';
import { parseDiff } from '../../src/change/parse.ts';
import { UsageError } from '../../src/core/errors.ts';
import { makeRepository } from '../support/repository.ts';
import { linesOf } from './support.ts';

const run = ({ root }, args, input) => execFileSync('git', args, { cwd: root, input, stdio: 'pipe' });

const NAMES = ['a', 'b', 'x b', ' and ', 'é日本', 'q"t', 'back\\', 'tab\t', 'new\nline', ' edge ', '-dash', 'c:d'];
const LINES = [
  '',
  ' ',
  'one',
  'two  ',
  '\tthree',
  '-- a/x',
  '++ b/x',
  '@@ -1 +1 @@',
  'diff --git a/x b/x',
  '- ',
  '\\ no',
  'caf\xe9',
  'dos\r',
  'a\rb',
  '\xef\xbb\xbfmark',
  'From 0 Mon',
];
const path = fc.array(fc.constantFrom(...NAMES), { minLength: 1, maxLength: 3 }).map((steps) => steps.join('.d/'));
const line = fc.oneof(fc.constantFrom(...LINES), fc.nat(999).map(String));
const text = fc
  .tuple(fc.array(line, { maxLength: 25, size: 'max' }), fc.constantFrom('\n', '\n', '', '\0'))
  .map(([lines, end]) => lines.join('\n') + end);
const edit = fc.record({
  path,
  before: text,
  insert: line,
  at: fc.nat(60),
  action: fc.constantFrom('edit', 'edit', 'add', 'empty', 'delete', 'move', 'move and edit', 'copy', 'chmod', 'link'),
});

function makeChange(edits) {
  const repository = makeRepository();
  const bytes = (content) => Buffer.from(content, 'latin1');
  const existing = edits.filter(({ action }) => action !== 'add' && action !== 'empty');
  repository.commit(Object.fromEntries(existing.map(({ path, before }) => [path, bytes(before)])));
  for (const { path, before, insert, at, action } of edits) {
    const edited = bytes(`${before.slice(0, at)}${insert}\n${before.slice(at + 3)}`);
    const moved = `moved/${path} 2`;
    const changes = {
      edit: { [path]: edited },
      add: { [path]: bytes(before) },
      empty: { [path]: '' },
      delete: { [path]: null },
      link: { [path]: null },
      move: { [path]: null, [moved]: bytes(before) },
      'move and edit': { [path]: null, [moved]: edited },
      copy: { [moved]: edited },
    };
    repository.write(changes[action] ?? {});
    if (action === 'chmod') chmodSync(join(repository.root, path), 0o755);
    if (action === 'link') symlinkSync('elsewhere', join(repository.root, path));
  }
  repository.commit({}, 'A private message');
  return repository;
}

const DETECT = ['--binary', '-C', '--find-copies-harder'];
const diff = (repository, flags = [], config = []) =>
  run(repository, [...config.flatMap((each) => ['-c', each]), 'diff', ...DETECT, ...flags, 'HEAD^', 'HEAD']);
const changes = fc
  .sample(fc.uniqueArray(edit, { selector: ({ path }) => path, minLength: 6, maxLength: 10 }), { seed: 4, numRuns: 12 })
  .map((edits, index) => [index, edits]);

describe.each(changes)('random change %i', (_, edits) => {
  const repository = makeChange(edits);
  const plain = diff(repository);
  const { files } = parseDiff(plain);

  test('has the files, statuses and counts that git gives', () => {
    const ask = (flag) => repository.git('diff', flag, '-z', ...DETECT.slice(1), 'HEAD^', 'HEAD');
    const names = ({ oldPath, path }) => (oldPath ? `${oldPath}\0${path}\0` : `${path}\0`);
    expect(
      ask('--name-status')
        .replace(/(^|\0)([RC])\d{3}(?=\0)/g, '$1$2')
        .replace(/(^|\0)T\0/g, '$1M\0'),
    ).toBe(files.map((file) => `${file.status[0].toUpperCase()}\0${names(file)}`).join(''));
    const counts = ask('--numstat');
    const edited = files.filter(({ binary, hunks }) => binary || hunks.length > 0);
    for (const file of edited.filter(({ newMode }) => newMode !== '120000')) {
      expect(counts).toContain(
        `${file.binary ? '-\t-' : `${file.added}\t${file.removed}`}\t${file.oldPath ? '\0' : ''}${names(file)}`,
      );
    }
  });

  test('numbers each line as it stands in the file', () => {
    for (const file of files.filter(({ status, newMode }) => status !== 'deleted' && newMode !== '120000')) {
      const actual = repository.read(file.path).split('\n');
      for (const { text, newLine } of linesOf([file]).filter(({ kind }) => kind !== 'removed')) {
        expect([text, `${text}\r`]).toContain(actual[newLine - 1]);
      }
    }
  });

  test("reads the same, and gives the same patch, whatever the user's settings", () => {
    const variants = [
      diff(repository, ['--no-prefix']),
      diff(repository, ['--src-prefix=i/', '--dst-prefix=w/'], ['core.quotePath=false']),
      diff(
        repository,
        ['--src-prefix=deep/before/', '--dst-prefix=after/', '--stat', '-p'],
        ['diff.suppressBlankEmpty=true'],
      ),
      diff(repository, ['--color=always', '--color-moved=zebra', '--ws-error-highlight=all']),
      run(repository, ['format-patch', '--stdout', ...DETECT, '-1']),
      run(repository, ['show', ...DETECT]),
      Buffer.from(plain.toString('latin1').replaceAll('\n', '\r\n'), 'latin1'),
    ];
    for (const variant of variants) {
      expect(parseDiff(variant).files).toEqual(files);
      expect(parseDiff(variant).patch().toString('latin1')).toBe(parseDiff(plain).patch().toString('latin1'));
    }
  });

  test('gives a patch from which git makes the same tree', () => {
    repository.git('read-tree', 'HEAD^');
    run(repository, ['apply', '--cached'], parseDiff(plain).patch());
    expect(repository.git('write-tree')).toBe(repository.git('rev-parse', 'HEAD^{tree}'));
  });

  test('is read back from formatUnified', () => {
    // What is written is valid UTF-8, whatever was read.
    const decoded = files.map(({ isMisdecoded: _, ...file }) => file);
    expect(parseDiff(Buffer.from(formatUnified(files))).files).toEqual(decoded);
  });

  test('when cut anywhere, is refused or is whole as far as it goes', () => {
    const changed = (some) =>
      linesOf(some)
        .filter(({ kind }) => kind !== 'context')
        .map(({ path, kind, text }) => JSON.stringify([path, kind, text]));
    const whole = changed(files).join();
    for (let length = 1; length < plain.length; length += 1) {
      const cut = attempt(plain.subarray(0, length));
      if (!cut) continue;
      expect(cut.map(({ path }) => path)).toEqual(files.slice(0, cut.length).map(({ path }) => path));
      expect(whole.startsWith(changed(cut).join())).toBe(true);
      const lastLine = plain.toString('latin1', plain.lastIndexOf('\n', length - 1) + 1, length);
      expect(lastLine).toMatch(/^($| |\\ No newline at end of file$|new mode \d{6}$|(rename|copy) to |index )/);
    }
  });

  test('when garbled, throws nothing but a UsageError', () => {
    const lines = plain.toString('latin1').split('\n');
    const place = fc.nat(lines.length - 1);
    const garble = (from, to, keep) => {
      const garbled = lines.toSpliced(to, 1, lines[from].slice(0, keep));
      expect(() => attempt(Buffer.from(garbled.join('\n'), 'latin1'))).not.toThrow();
    };
    fc.assert(fc.property(place, place, fc.nat(60), garble), { seed: 4, numRuns: 100 });
  });
});

function attempt(bytes) {
  try {
    return parseDiff(bytes).files;
  } catch (error) {
    if (error instanceof UsageError) return null;
    throw error;
  }
}

test('a submodule reads alike in all three formats, without its commit messages', () => {
  const inner = makeRepository({ 'kit.txt': 'one\n' });
  const outer = makeRepository({ 'a.txt': 'a\n' });
  outer.git('-c', 'protocol.file.allow=always', 'submodule', 'add', inner.root, 'the kit');
  outer.commit();
  expect(parseDiff(run(outer, ['show', '--submodule=log'])).files[1]).toMatchObject({
    path: 'the kit',
    status: 'added',
  });
  inner.commit({ 'kit.txt': 'two\n' }, 'A private message');
  outer.git('-C', 'the kit', 'pull', '-q');
  outer.write({ 'the kit/kit.txt': 'three\n' });

  const read = (format) => parseDiff(run(outer, ['diff', `--submodule=${format}`]));
  const pointer = { path: 'the kit', status: 'modified', added: 1, removed: 1, newMode: '160000' };
  expect(read('short').files).toMatchObject([pointer]);
  expect(read('log').files).toMatchObject([pointer]);
  expect(read('log').patch().toString()).not.toContain('private');
  expect(read('diff').files).toMatchObject([pointer, { path: 'the kit/kit.txt', added: 1 }]);
});

describe('a series of commits', () => {
  const repository = makeRepository({ 'a.txt': 'a\n', 'b.txt': 'b\n' });
  repository.commit(
    { 'a.txt': 'A\n' },
    'First\n\n+1 from me\n- a list\nOnly in tests: fine\nSubmodule lib 1234567..89abcde:\n@@ -1 +1 @@',
  );
  repository.commit({ 'b.txt': 'B\n' }, 'Second');
  const read = (...args) => parseDiff(run(repository, args));

  test.each([[[]], [['--cover-letter']], [['--no-signature']], [['--no-stat']], [['--attach']], [['--base=HEAD~2']]])(
    'reads as mail made with %j',
    (flags) => {
      const { files, patch } = read('format-patch', '--stdout', '-2', ...flags);
      expect(files.map(({ path }) => path)).toEqual(['a.txt', 'b.txt']);
      expect(patch().toString()).not.toMatch(/First|Second|list|Test/);
    },
  );

  test('is refused when cut within a later message', () => {
    const mail = run(repository, ['format-patch', '--stdout', '-2']);
    expect(() => parseDiff(mail.subarray(0, mail.indexOf('Second')))).toThrow(/truncated/);
  });

  test('is refused when drawn as a graph', () => {
    expect(() => read('log', '-p', '--graph', '-2')).toThrow(/indented/);
  });

  test('is refused when a file is edited and then renamed', () => {
    repository.commit({ 'b.txt': null, 'c.txt': 'B\n' });
    expect(() => read('log', '-p', '-2')).toThrow(/same file twice/);
  });

  test('is refused when a mail quotes a git diff that git am would apply', () => {
    repository.commit(
      { 'a.txt': 'AA\n' },
      'Quote\n\ndiff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1 +1 @@\n-x\n+y\n\nThe end.',
    );
    expect(() => read('format-patch', '--stdout', '-1')).toThrow(/commit message/);
    expect(read('show').files.map(({ path }) => path)).toEqual(['a.txt']);
  });
});

test.each([
  ['--word-diff=plain', /word diff/],
  ['--word-diff=porcelain', /word diff/],
  ['--color-words', /word diff/],
  ['--numstat', /statistics/],
  ['--shortstat', /statistics/],
  ['--name-status', /names only/],
  ['--name-only', /names only/],
  ['--raw', /names only/],
  ['--irreversible-delete', /leaves out its lines/],
])('git diff %s is refused', (flag, cause) => {
  const repository = makeRepository({ 'a b.txt': 'gone\n', 'c.js': '  let a = 1;\n  let b = 2;\n' });
  repository.write({ 'c.js': '  let a = 3;\n  let b = 2;\n', ...(!flag.includes('word') && { 'a b.txt': null }) });
  expect(() => parseDiff(run(repository, ['diff', flag]))).toThrow(cause);
});
