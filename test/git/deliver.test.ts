import { chmodSync, existsSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { applyToWorkingTree, checkBranchName, commitToBranch, writeAll } from '../../src/git/deliver.ts';
import { makeProject, numbered } from '../support/project.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';

/** Makes a change in a copy, as the generator does, and gives the call that delivers it. */
async function prepare({ repository, trees }, edit) {
  const [base, folder] = [await trees.ofWorkingTree(), scratchFolder()];
  await trees.checkout(base, folder);
  if (typeof edit === 'function') edit(folder);
  else writeFiles(folder, edit);
  const head = await trees.capture(folder, base);
  return async () => (await applyToWorkingTree(repository, trees, base, head)).conflicts;
}

describe('applyToWorkingTree', () => {
  test('merges with edits made meanwhile, touches neither index nor stash, and is a no-op the second time', async () => {
    const project = await makeProject({ a: numbered(20), 'old/gone': '1', file: '1', 'folder/a': '1', run: '1' });
    const { root, git, write, read } = project;
    write({ run: 'stashed' });
    git('stash', '-q');
    const deliver = await prepare(project, (folder) => {
      writeFiles(folder, { a: numbered(20, { 2: 'made' }), 'old/gone': null, file: null, 'file/b': '2' });
      rmSync(join(folder, 'folder'), { recursive: true });
      symlinkSync('a', join(folder, 'folder'));
      chmodSync(join(folder, 'run'), 0o755);
    });
    write({ a: numbered(20, { 18: 'mine' }) });
    git('add', 'a');
    const before = [read('.git/index'), git('stash', 'list')];
    expect(await deliver()).toEqual([]);
    expect([read('a'), read('file/b')]).toEqual([numbered(20, { 2: 'made', 18: 'mine' }), '2']);
    expect(readlinkSync(join(root, 'folder'))).toBe('a');
    expect(statSync(join(root, 'run')).mode & 0o100).toBe(0o100);
    expect(readdirSync(root).sort()).toEqual(['.git', 'a', 'file', 'folder', 'run']);
    const { ino } = statSync(join(root, 'a'));
    expect(await deliver()).toEqual([]);
    expect(statSync(join(root, 'a')).ino).toBe(ino);
    expect([read('.git/index'), git('stash', 'list')]).toEqual(before);
  });

  const ignore = (text) => ({ '.git/info/exclude': text });
  test.each([
    ['the same lines were edited', { a: 'made\n' }, { a: 'mine\n' }, 'a'],
    ['a file to delete was edited', { a: null }, { a: 'mine\n' }, 'a'],
    ['an untracked file is there', { b: 'made' }, { b: 'mine' }, 'b'],
    ['an ignored file is there', { b: 'made' }, { b: 'mine', ...ignore('b') }, 'b'],
    ['an ignored folder is there', { b: 'made' }, { 'b/c': 'mine', ...ignore('b') }, 'b'],
    ['an ignored file is where a folder must go', { 'b/c': 'made' }, { b: 'mine', ...ignore('b') }, 'b/c'],
  ])('writes nothing when %s', async (_, made, mine, conflict) => {
    const project = await makeProject({ a: 'base\n' });
    const deliver = await prepare(project, { ...made, harmless: 'x' });
    project.write(mine);
    expect(await deliver()).toEqual([conflict]);
    for (const [path, text] of Object.entries(mine)) expect(project.read(path)).toBe(text);
    expect(existsSync(join(project.root, 'harmless'))).toBe(false);
  });

  test.each(['--assume-unchanged', '--skip-worktree'])('keeps edits hidden by %s', async (flag) => {
    const project = await makeProject({ a: numbered(20) });
    project.git('update-index', flag, 'a');
    project.write({ a: numbered(20, { 18: 'mine' }) });
    expect(await (await prepare(project, { a: numbered(20, { 2: 'made' }) }))()).toEqual([]);
    expect(project.read('a')).toBe(numbered(20, { 2: 'made', 18: 'mine' }));
  });

  test('never writes through a link, or into a submodule', async () => {
    const project = await makeProject({ a: '1' });
    const deliver = await prepare(project, { 'out/b': 'made', 'nested/x': 'made' });
    const outside = scratchFolder();
    symlinkSync(outside, join(project.root, 'out'));
    project.git('clone', '-q', makeRepository({ x: 'mine' }).root, 'nested');
    project.write(ignore('out\nnested'));
    expect(await deliver()).toEqual(['nested/x']);
    project.git('clean', '-qffdx', 'nested');
    expect(await deliver()).toEqual(['out/b']);
    expect(readdirSync(outside)).toEqual([]);
  });

  test.each([
    ['true', 'a\nb\n', 'a\r\nB\r\n', 'a\nB\n'],
    ['true', 'a\r\nb\r\n', 'a\r\nB\r\n', 'a\r\nB\r\n'],
    ['input', 'a\r\nb\r\n', 'a\nB\n', 'a\r\nB\r\n'],
    ['false', 'a\r\nb\n', 'a\r\nB\n', 'a\r\nB\n'],
  ])('keeps the mode, and with autocrlf=%s the endings of %j', async (autocrlf, mine, made, expected) => {
    const project = await makeProject();
    project.git('config', 'core.autocrlf', autocrlf);
    project.commit({ a: mine });
    chmodSync(join(project.root, 'a'), 0o600);
    expect(await (await prepare(project, { a: made }))()).toEqual([]);
    expect([project.read('a'), statSync(join(project.root, 'a')).mode & 0o777]).toEqual([expected, 0o600]);
  });

  test('a write that fails puts back those before it', () => {
    const { root, read } = makeRepository({ a: 'old', 'sub/b': 'old', 'full/kept': 'old' });
    const file = (text) => ({ kind: 'file', bytes: Buffer.from(text), mode: 0o644 });
    const writes = [
      { path: 'a', from: file('old'), to: file('new') },
      { path: 'sub/b', from: file('old'), to: null },
      { path: 'made/c', from: null, to: file('new') },
      { path: 'full', from: null, to: file('new') },
    ];
    expect(() => writeAll(root, writes)).toThrow(UsageError);
    expect(['a', 'sub/b', 'full/kept'].map(read)).toEqual(['old', 'old', 'old']);
    expect(readdirSync(root).sort()).toEqual(['.git', 'a', 'full', 'sub']);
  });
});

describe('branches', () => {
  test('a name that is invalid or taken is refused', async () => {
    const { git, repository } = await makeProject({ a: '1' });
    git('branch', 'fix/one');
    for (const name of ['', '-f', 'a b', 'a..b', 'HEAD', '@{-1}', 'main', 'main/x', 'fix']) {
      await expect(checkBranchName(repository, name), name).rejects.toThrow(UsageError);
    }
    await expect(checkBranchName(repository, 'fix/two')).resolves.toBeUndefined();
  });

  test.each([[{ a: '1' }], [{}]])('a commit needs no identity and no checkout, from %j', async (files) => {
    const { git, repository, trees } = await makeProject(files);
    const parent = await repository.probe(['rev-parse', '--verify', '-q', 'HEAD']);
    git('config', '--remove-section', 'user');
    git('config', 'user.useConfigOnly', 'true');
    const tree = await trees.withFiles(await trees.ofIndex(), [{ path: 'b', content: Buffer.from('made') }]);
    await commitToBranch(repository, trees, { name: 'made', parent, tree, message: '-Añade b' });
    expect(git('log', '-1', '--format=%s|%P|%T|%an', 'made')).toBe(`-Añade b|${parent ?? ''}|${tree}|sreview\n`);
    expect([git('show', 'made:b'), git('status', '--porcelain'), git('branch', '--show-current')]).toEqual([
      'made',
      '',
      'main\n',
    ]);
    git('fsck', '--strict');
  });
});
