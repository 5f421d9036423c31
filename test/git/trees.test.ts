import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { contentsOf, makeProject, numbered, openProject } from '../support/project.ts';
import { writeFiles } from '../support/repository.ts';

const asFiles = (files) => Object.entries(files).map(([path, text]) => ({ path, content: Buffer.from(text) }));

describe('files', () => {
  test('reads, lists and searches odd paths, and follows no link', async () => {
    const odd = { 'a b/ü\n"x".txt': 'needle\r\n', ':(top)*': 'hay\nneedle 12\n', '-dash': '', 'a bc': 'x' };
    const { root, trees, commit } = await makeProject(odd);
    symlinkSync('a b', join(root, 'link'));
    const files = trees.files(await trees.ofCommit(commit()));
    expect(await files.list()).toEqual([...Object.keys(odd), 'link'].sort());
    expect(await files.list('./a b/')).toEqual(['a b/ü\n"x".txt']);
    const read = await Promise.all(['link', '-dash', 'a b', '../x', 'link/ü\n"x".txt'].map((path) => files.read(path)));
    expect(read.map((bytes) => bytes?.toString())).toEqual(['a b', '', undefined, undefined, undefined]);
    expect(await files.search('needle$')).toEqual([{ path: 'a b/ü\n"x".txt', line: 1, text: 'needle' }]);
    expect(await files.search('needle \\d+', ':(top)*')).toEqual([{ path: ':(top)*', line: 2, text: 'needle 12' }]);
    expect(await files.search('--absent')).toEqual([]);
    expect(await files.search('needle', '../..')).toEqual([]);
    await expect(files.search('(')).rejects.toThrow(/regular expression failed: missing closing paren/);
  });

  test('a tree that is not there is an error, never an empty answer', async () => {
    const { trees } = await makeProject({ a: '1' });
    const absent = '1'.repeat(40);
    await expect(trees.files(absent).list()).rejects.toThrow(/git ls-tree failed/);
    await expect(trees.changedPaths(absent, await trees.empty())).rejects.toThrow(/git diff-tree failed/);
    await expect(trees.textDiff(absent, await trees.empty(), 100)).rejects.toThrow(/git diff-tree failed/);
    await expect(trees.ofCommit('--all')).rejects.toThrow(UsageError);
  });
});

describe('diff and apply', () => {
  test.each(['sha1', 'sha256'])('a diff applies both ways in a %s repository', async (format) => {
    const files = { old: numbered(20), bin: '\0a', crlf: 'a\r\nb\r\n', space: 'a\n' };
    const { root, trees, write } = await makeProject(files, [`--object-format=${format}`]);
    write({ old: null, new: numbered(20, { 3: 'x' }), bin: '\0b', crlf: 'a\r\nc\r\n', space: 'a \n\n' });
    chmodSync(join(root, 'space'), 0o755);
    const [base, head] = await Promise.all([trees.ofCommit('HEAD'), trees.ofWorkingTree()]);
    const patch = await trees.diff(base, head);
    expect(String(patch)).toContain('rename from old');
    expect(await trees.changedPaths(base, head)).toEqual(['bin', 'crlf', 'new', 'old', 'space']);
    expect(await trees.apply(base, patch)).toBe(head);
    expect(await trees.apply(head, patch, { reverse: true })).toBe(base);
    expect(await trees.apply(head, patch)).toBeNull();
    expect(await trees.apply(await trees.empty(), await trees.diff(await trees.empty(), head))).toBe(head);
    expect(await trees.textDiff(base, head, 100)).toBeNull();
  });

  test('no setting and no attribute shapes a diff or a search', async () => {
    const { root, git, trees, commit } = await makeProject({ 'é.js': numbered(30), 'z.js': numbered(9) });
    commit({ 'é.js': numbered(30, { 9: 'hidden ' }), 'z.js': null, 'y.js': numbered(9), '.gitattributes': '* binary' });
    const read = async (opened) => {
      const [base, head] = [await opened.ofCommit('HEAD~'), await opened.ofCommit('HEAD')];
      const patch = await opened.diff(base, head);
      return [String(patch), await opened.files(head).search('hid+en'), (await opened.apply(base, patch)) === head];
    };
    const plain = await read(trees);
    expect(plain).toEqual([expect.stringContaining('+hidden'), [{ path: 'é.js', line: 9, text: 'hidden ' }], true]);

    const settings = `[diff]\nnoprefix\nexternal=false\nrenames=false\ncontext=0\norderFile=/absent\nalgorithm=patience
      [diff "x"]\ntextconv=false\n[color]\nui=always\n[core]\nquotepath=false\nabbrev=4\n[apply]\nwhitespace=fix
      [grep]\npatternType=fixed\ncolumn\n`;
    writeFiles(process.env.HOME, { '.gitconfig': settings, '.config/git/attributes': '* -diff' });
    writeFiles(root, { '.git/info/attributes': '* diff=x' });
    git('config', 'include.path', join(process.env.HOME, '.gitconfig'));
    git('replace', 'HEAD', 'HEAD~');
    Object.assign(process.env, { GIT_DIFF_OPTS: '-u0', GIT_CONFIG_PARAMETERS: "'core.quotepath=false'" });
    try {
      expect(await read((await openProject(root)).trees)).toEqual(plain);
    } finally {
      delete process.env.GIT_DIFF_OPTS;
      delete process.env.GIT_CONFIG_PARAMETERS;
      writeFiles(process.env.HOME, { '.gitconfig': null, '.config/git/attributes': null });
    }
  });
});

describe('editing', () => {
  test('withFiles writes over what is in the way, keeps a mode, and refuses to leave the tree', async () => {
    const { root, trees, commit } = await makeProject({ file: '1', 'folder/a': '2', 'run.sh': '3' });
    chmodSync(join(root, 'run.sh'), 0o755);
    const base = await trees.ofCommit(commit());
    const written = { 'file/b': '', folder: 'y', 'run.sh': 'z' };
    const tree = await trees.withFiles(base, asFiles(written));
    expect(await contentsOf(trees, tree)).toEqual(written);
    expect(String(await trees.diff(base, tree))).not.toContain('old mode');
    expect(await trees.withPathsFrom(tree, base, ['file', 'folder', 'run.sh', 'absent'])).toBe(base);
    expect(await contentsOf(trees, await trees.withPathsFrom(tree, base, ['file/b']))).toEqual({
      folder: 'y',
      'run.sh': 'z',
    });
    for (const path of ['../x', '.git/config', '/etc/x']) {
      await expect(trees.withFiles(base, asFiles({ [path]: 'x' }))).rejects.toThrow(/Ignoring path/);
    }
    await expect(trees.withFiles(base, asFiles({ 'a\0b': 'x' }))).rejects.toThrow(/NUL/);
  });

  test('calls at the same time do not disturb each other', async () => {
    const { trees } = await makeProject({ a: '1' });
    const base = await trees.ofIndex();
    const names = ['b', 'c', 'd', 'e', 'f'];
    const made = await Promise.all(names.map((name) => trees.withFiles(base, asFiles({ [name]: name }))));
    expect(await Promise.all(made.map((tree) => trees.changedPaths(base, tree)))).toEqual(names.map((name) => [name]));
  });

  test('merge joins separate edits, and leaves ours where they clash', async () => {
    const start = { both: numbered(20), clash: 'a\n', gone: 'a\n', bin: '\0a', 'folder/a': 'a\n', same: 'a\n' };
    const { trees } = await makeProject();
    const [base, ours, theirs] = await Promise.all(
      [
        start,
        { ...start, both: numbered(20, { 2: 'o' }), clash: 'o\n', gone: 'o\n', bin: '\0o', same: 's\n', new: 'o' },
        { both: numbered(20, { 19: 't' }), clash: 't\n', bin: '\0t', folder: 't', same: 's\n', 'new/a': 't' },
      ].map(async (files) => trees.withFiles(await trees.empty(), asFiles(files))),
    );
    const { tree, conflicts } = await trees.merge(base, ours, theirs);
    expect(conflicts).toEqual(['bin', 'clash', 'gone', 'new/a']);
    expect(await contentsOf(trees, tree)).toEqual({
      both: numbered(20, { 2: 'o', 19: 't' }),
      ...{ clash: 'o\n', gone: 'o\n', bin: '\0o', folder: 't', same: 's\n', new: 'o' },
    });
  });
});
