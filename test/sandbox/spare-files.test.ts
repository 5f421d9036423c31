import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { withBuild } from '../../src/checks/commands/build.ts';
import { SpareFiles } from '../../src/sandbox/spare-files.ts';
import { makeRepository, writeFiles } from '../support/repository.ts';
import { bubblewrap, LIMIT, MODES, outputOf, startSandbox } from './support.ts';

const CHANGES = {
  edited: 'echo x >> file',
  disguised: 'cp -p file ../was; echo ONE > file; touch -r ../was file; rm ../was',
  deleted: 'rm file',
  added: 'echo x > inner/new',
  ignored: 'echo x > build.log',
  emptyFolder: 'mkdir inner/empty',
  mode: 'chmod 600 file',
  folderMode: 'chmod 700 inner',
  unreadable: 'chmod 0 inner/file',
  future: 'touch -t 209901010000 file inner',
  linked: 'rm -r inner; ln -s ../untouched inner',
  hardLinked: 'ln file ../untouched-not/again',
  swapped: 'mv inner x; mv other inner; mv x other',
  repository: 'git init -q inner',
  latin1: 'for folder in caf*; do echo y > "$folder/file"; done',
  fifo: 'mkfifo inner/pipe',
};
const filesOf = (folder) => [
  [`${folder}/file`, 'one\n'],
  ...['inner', 'other'].flatMap((name) => [
    [`${folder}/${name}/file`, name],
    [`${folder}/${name}/deep/${name}`, name],
  ]),
];
const FILES = {
  ...Object.fromEntries([...Object.keys(CHANGES), 'untouched', 'untouched-not', 'removed'].flatMap(filesOf)),
  '.gitignore': '*.log\nnode_modules\n',
};
/** All that a command can learn of the files, but their times and inodes. */
const SURVEY = `find . -name .git -prune -o -name node_modules -prune -o -print0 | sort -z | xargs -0 ls -ld | awk '{ print $1, $2, $9, $11 }'
  find . -name .git -prune -o -name node_modules -prune -o -type f -print0 | sort -z | xargs -0 cksum
  find . -name .git -print -prune -o -newermt 2098-01-01 -print
  git diff-files --name-status; git status -s; git branch; git config user.name; cat node_modules/dep/*; ls node_modules/dep`;
const writtenAt = (copy, path) => statSync(join(copy.folder, path), { bigint: true }).mtimeNs;

/** Runs a command in a copy that is then disposed of, and tells when one of its files was written. */
async function used(opening, command, path = 'untouched/file') {
  const copy = await opening;
  const time = writtenAt(copy, path);
  await outputOf(copy, command);
  await copy.dispose();
  return time;
}

describe.each(MODES)('a copy that takes files from an earlier one (%s)', (mode) => {
  test('is just as a new one would be, whatever ran there', async () => {
    const { root } = makeRepository(FILES);
    symlinkSync('file', join(root, 'untouched/link'));
    mkdirSync(Buffer.from(join(root, 'latin1/caf\xe9'), 'latin1'), { recursive: true });
    execFileSync('sh', ['-c', 'for d in latin1/caf*; do echo x > "$d/file"; done'], { cwd: root });
    writeFiles(root, { 'node_modules/dep/index.js': 'installed' });
    const { sandbox, trees, treeWith, open } = await startSandbox(root, mode);
    const edited = await treeWith({ 'edited/inner/file': 'next', 'fresh/file': 'next' });
    const next = await trees.withPathsFrom(edited, await trees.empty(), ['removed']);
    const expected = await outputOf(await sandbox.openCopy(next), SURVEY);

    const changes = Object.entries(CHANGES).map(([folder, command]) => `(cd ${folder}; ${command})`);
    const others = ['git branch left', 'git config user.name Left', 'echo x > node_modules/dep/left || true'];
    const homes = { bubblewrap: '"$HOME/left" /tmp/left', 'sandbox-runtime': '"$HOME/left" "$TMPDIR/left"', none: '' }[
      mode
    ];
    const time = await used(
      open({ 'repro/file': '' }),
      ['set -e', ...changes, ...others, `touch left ${homes}`].join('\n'),
    );
    const copy = await sandbox.openCopy(next);

    expect(writtenAt(copy, 'untouched/file')).toBe(time);
    expect(await outputOf(copy, SURVEY)).toBe(expected);
    expect(await outputOf(copy, `for file in ${homes}; do test ! -e "$file" || echo "$file"; done`)).toBe('');
    expect(await copy.capture()).toBe(next);
  });
});

test("line endings follow the copy's own attributes", async () => {
  const { open } = await startSandbox(makeRepository({ 'untouched/file': 'one\n' }).root, MODES[0]);
  await used(open(), 'true');
  expect(await outputOf(await open({ '.gitattributes': '* text eol=crlf\n' }), 'wc -c < untouched/file')).toBe('5');
});

test('a Cargo project is written afresh, since Cargo goes by file times', async () => {
  const { open } = await startSandbox(makeRepository({ 'untouched/file': '', 'a/Cargo.toml': '' }).root, MODES[0]);
  const time = await used(open(), 'true');
  expect(writtenAt(await open(), 'untouched/file')).toBeGreaterThan(time);
});

test.runIf(bubblewrap)('nothing is reused on tmpfs, where a write can leave no trace in the times', async () => {
  const { trees, tree, folder } = await startSandbox(makeRepository({ 'a/file': '' }).root, 'none');
  const inMemory = mkdtempSync('/dev/shm/sreview-test-');
  onTestFinished(() => rmSync(inMemory, { recursive: true }));
  expect(await new SpareFiles(trees, inMemory).suits(tree)).toBe(false);
  expect(await new SpareFiles(trees, folder).suits(tree)).toBe(true);
});

test("a file from an earlier copy is newer than a later build's output", async () => {
  const { root } = makeRepository({ 'src/a': 'one' });
  const { sandbox, trees, repository, folder, tree, treeWith } = await startSandbox(root, MODES[0]);
  const built = withBuild(sandbox, { repository, trees, folder, command: 'cat src/a > out', ...LIMIT });
  const withRepro = await treeWith({ 'untouched/file': '' });
  const other = await treeWith({ 'src/a': 'two' });
  const repro = await built.openCopy(withRepro, { builtFrom: tree });
  const time = writtenAt(repro, 'untouched/file');
  await built.build(other);
  await repro.dispose();

  const copy = await built.openCopy(await treeWith({ 'src/a': 'two', 'untouched/file': '' }), { builtFrom: other });
  expect(writtenAt(copy, 'untouched/file')).toBe(time);
  expect(await outputOf(copy, 'cat out; find untouched/file -newer out')).toBe('twountouched/file');
});

test('a sparse checkout leaves out again what the earlier copy had to have', async () => {
  const { root, git } = makeRepository({ 'untouched/file': '', 'far/a': 'a', 'far/b': 'b' });
  git('sparse-checkout', 'set', 'untouched');
  const { open } = await startSandbox(root, MODES[0]);
  const time = await used(open({ 'far/a': 'edited', 'far/new': '' }), 'test -e far/a');
  await used(open({ 'far/a': 'edited' }), 'test "$(echo far/*)" = far/a');
  const copy = await open();
  expect(writtenAt(copy, 'untouched/file')).toBe(time);
  expect(await outputOf(copy, 'echo *; git status -s')).toBe('untouched');
});

test("a submodule has only its own commit's files", async () => {
  const inner = makeRepository({ 'lib/old': '' });
  const { root, git, commit } = makeRepository({ 'untouched/file': '' });
  git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', inner.root, 'vendor/inner');
  commit();
  const { sandbox, trees, tree } = await startSandbox(root, MODES[0]);
  inner.commit({ 'lib/old': null, 'lib/new': '' });
  git('-C', 'vendor/inner', 'pull', '-q');
  const next = await trees.ofCommit(commit());

  const time = await used(sandbox.openCopy(tree), 'test -e vendor/inner/lib/old');
  const copy = await sandbox.openCopy(next);
  expect(writtenAt(copy, 'untouched/file')).toBe(time);
  expect(await outputOf(copy, 'ls vendor/inner/lib')).toBe('new');
});
