import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { contentsOf, makeProject, openProject } from '../support/project.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';

function everythingIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [parentPath, name, readFileSync(join(parentPath, name), 'hex')]);
}

describe('the working tree', () => {
  test('is what `git add -A` would make, and the repository stays as it was', async () => {
    const start = { '.gitignore': '*.log\n', same: '1', gone: '1', file: '1', 'folder/a': '1', 'linked/a': '1' };
    const { root, git, write, trees } = await makeProject(start);
    git('config', 'core.splitIndex', 'true');
    write({ 'forced.log': '1', 'ignored.log': '1', intended: '1', staged: '1' });
    git('add', '-f', 'forced.log', 'staged');
    git('add', '-N', 'intended');
    for (const path of ['folder', 'linked', 'file']) rmSync(join(root, path), { recursive: true });
    write({ same: '2', gone: null, 'file/a': '2', folder: '2', 'forced.log': '2', staged: '2', 'new\n"é': '2' });
    symlinkSync('file', join(root, 'linked'));
    git('clone', '-q', makeRepository({ x: '1' }).root, 'nested');
    write({ '.git/hooks/post-index-change': '#!/bin/sh\ntouch .git/hook-ran\n' });
    chmodSync(join(root, '.git/hooks/post-index-change'), 0o755);
    git('config', 'core.fsmonitor', '.git/hooks/post-index-change');

    const before = everythingIn(root);
    const [index, working] = await Promise.all([trees.ofIndex(), trees.ofWorkingTree()]);
    await trees.checkout(working, scratchFolder());
    expect(everythingIn(root)).toEqual(before);
    git('config', '--unset', 'core.fsmonitor');
    expect(index).toBe(git('write-tree').trim());
    git('add', '-A');
    expect(working).toBe(git('write-tree').trim());
  });

  test('is read before the first commit, with a nested repository that has none either', async () => {
    const { git, write, trees } = await makeProject();
    expect(await trees.ofIndex()).toBe(await trees.empty());
    write({ a: '1', 'nested/b': '2' });
    git('init', '-q', 'nested');
    expect(await contentsOf(trees, await trees.ofWorkingTree())).toEqual({ a: '1', 'nested/b': '2' });
  });

  test('keeps a name that is not UTF-8, where the file system does', async () => {
    const { root, git, trees } = await makeProject({ a: '1' });
    const name = Buffer.from('caf\xe9', process.platform === 'linux' ? 'latin1' : 'utf8');
    writeFileSync(Buffer.concat([Buffer.from(`${root}/`), name]), 'x');
    const [tree, folder] = [await trees.ofWorkingTree(), scratchFolder()];
    expect(await contentsOf(trees, tree)).toEqual({ a: '1', [name.toString()]: 'x' });
    await trees.checkout(tree, folder);
    expect(await trees.capture(folder, tree)).toBe(tree);
    git('add', '-A');
    expect(tree).toBe(git('write-tree').trim());
  });

  test('is read in the middle of a conflict', async () => {
    const { git, commit, write, trees } = await makeProject({ a: 'base\n', b: 'base\n', c: 'base\n' });
    git('checkout', '-q', '-b', 'other');
    commit({ a: 'theirs\n', b: 'theirs\n', c: null });
    git('checkout', '-q', 'main');
    commit({ a: 'ours\n', b: null, c: 'ours\n' });
    expect(() => git('merge', 'other')).toThrow();
    write({ a: 'resolved\n', c: null });
    expect(await trees.ofIndex()).toBe(await trees.ofCommit('HEAD'));
    expect(await contentsOf(trees, await trees.ofWorkingTree())).toEqual({ a: 'resolved\n', b: 'theirs\n' });
  });

  test.each(['--sparse-index', '--no-sparse-index'])('is whole in a sparse checkout with %s', async (flag) => {
    const { root, git, write, trees } = await makeProject({ 'in/a': '1', 'out/b': '1' });
    git('sparse-checkout', 'set', '--cone', flag, 'in');
    expect(existsSync(join(root, 'out'))).toBe(false);
    write({ 'in/a': '2', 'else/c': '2' });
    const tree = await trees.ofWorkingTree();
    expect(await contentsOf(trees, tree)).toEqual({ 'else/c': '2', 'in/a': '2', 'out/b': '1' });
    const folder = scratchFolder();
    await trees.checkout(tree, folder);
    writeFiles(folder, { 'out/b': '3' });
    expect(await trees.changedPaths(tree, await trees.capture(folder, tree))).toEqual(['out/b']);
  });
});

describe('checkout and capture', () => {
  test("files come as the user's tree has them, and only real edits come back", async () => {
    const { root, git, trees } = await makeProject({ 'old.txt': 'mixed\r\nends\n', '.gitignore': 'out/\n' });
    git('config', 'filter.shout.clean', 'tr A-Z a-z');
    git('config', 'filter.shout.smudge', 'tr a-z A-Z');
    git('config', 'core.autocrlf', 'true');
    git('config', 'core.safecrlf', 'false');
    symlinkSync('/absent', join(root, 'link'));
    git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},sub`);
    const attributes = '*.big filter=shout -text\nold.txt text\n';
    const files = { '.gitattributes': attributes, 'a.big': 'quiet\n', 'b.js': 'b\n', 'out/forced': 'x' };
    const written = Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) }));
    git('add', 'link');
    const tree = await trees.withFiles(await trees.ofIndex(), written);
    const folder = scratchFolder();
    await trees.checkout(tree, folder);
    expect(['a.big', 'b.js'].map((path) => readFileSync(join(folder, path), 'utf8'))).toEqual(['QUIET\n', 'b\r\n']);
    expect(await trees.capture(folder, tree)).toBe(tree);

    writeFiles(folder, { 'a.big': 'LOUDR\n', 'b.js': 'c\r\n', 'out/new': 'x', 'out/forced': 'y' });
    const captured = await trees.capture(folder, tree);
    expect(await trees.changedPaths(tree, captured)).toEqual(['a.big', 'b.js', 'out/forced']);
    expect(await contentsOf(trees, captured)).toMatchObject({ 'a.big': 'loudr\n', 'b.js': 'c\n' });
    // A store that did not make the checkout has no record of it.
    const other = (await openProject(root)).trees;
    await other.load(await trees.pack([tree]));
    expect(await other.capture(folder, tree)).toBe(captured);
  });

  test("runs nothing from the copy: no nested repository's settings, no filter script", async () => {
    const filter = { 'clean.sh': 'cat', '.gitattributes': '*.nb filter=strip\n', 'a.nb': '1' };
    const { git, trees } = await makeProject(filter);
    git('config', 'filter.strip.clean', 'sh clean.sh');
    git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},sub`);
    const tree = await trees.ofIndex();
    const [folder, marker] = [scratchFolder(), join(scratchFolder(), 'ran')];
    await trees.checkout(tree, folder);
    writeFiles(folder, { 'clean.sh': `touch ${marker}; cat`, 'a.nb': '2' });
    rmSync(join(folder, 'sub'), { recursive: true });
    git('init', '-q', folder);
    for (const nested of ['sub', 'made', 'made/deeper'])
      git('clone', '-q', makeRepository({ x: '1' }).root, join(folder, nested));
    for (const nested of ['.', 'sub', 'made'])
      git('-C', join(folder, nested), 'config', 'core.fsmonitor', `touch ${marker}`);
    const captured = await trees.capture(folder, tree);
    expect(await trees.changedPaths(tree, captured)).toEqual(['a.nb', 'clean.sh', 'made/deeper/x', 'made/x']);
    expect(existsSync(marker)).toBe(false);
  });
});

describe('pack', () => {
  const prune = (git) => {
    git('reflog', 'expire', '--expire=now', '--all');
    git('gc', '-q', '--prune=now');
  };

  test.each(['main', 'topic'])('outlives a rewrite of %s, without holding the stable files', async (branch) => {
    const { root, git, commit, write, trees } = await makeProject({ stable: randomBytes(200_000).toString('hex') });
    git('checkout', '-q', '-B', branch);
    commit({ first: 'first' });
    commit({ second: 'second' });
    write({ untracked: 'untracked' });
    const tree = await trees.ofWorkingTree();
    const [pack, expected] = [await trees.pack([tree]), await contentsOf(trees, tree)];
    expect(pack.length).toBeLessThan(2000);
    git('reset', '-q', '--hard', 'HEAD~2');
    prune(git);
    const later = (await openProject(root)).trees;
    await later.load(pack);
    expect(await contentsOf(later, tree)).toEqual(expected);

    await expect(later.load(pack.subarray(0, -5))).rejects.toThrow(UsageError);
    await expect((await makeProject({ a: '1' })).trees.load(pack)).rejects.toThrow('no longer has');
  });

  test('outlives an amend of the only commit', async () => {
    const { root, git, write, trees } = await makeProject({ a: 'before' });
    const tree = await trees.ofWorkingTree();
    const pack = await trees.pack([tree]);
    write({ a: 'after' });
    git('commit', '-qa', '--amend', '--no-edit');
    prune(git);
    const later = (await openProject(root)).trees;
    await later.load(pack);
    expect(await contentsOf(later, tree)).toEqual({ a: 'before' });
  });
});
