import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withBuild } from '../../src/checks/commands/build.ts';
import { silentProgress } from '../../src/core/progress.ts';
import { forChecks } from '../../src/sandbox/for-checks.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { DEPENDENCY_MODES, LIMIT, outputOf, startReview, startSandbox } from './support.ts';

const sh = (cwd, command) => execFileSync('sh', ['-c', command], { cwd, encoding: 'utf8', stdio: 'pipe' });

test('LFS files have the content that is on this machine, and nothing is downloaded', async () => {
  const { root, git, commit, write } = makeRepository();
  const oid = (text) => createHash('sha256').update(text).digest('hex');
  const pointer = (text) =>
    `version https://git-lfs.github.com/spec/v1\noid sha256:${oid(text)}\nsize ${text.length}\n`;
  const names = ['stored', 'own', 'pointer', 'absent'];
  commit({
    '.gitattributes': '*.bin filter=lfs\n',
    ...Object.fromEntries(names.map((name) => [`${name}.bin`, pointer(name)])),
  });
  commit({ 'absent.bin': null, 'stored.bin': null });
  write({ 'own.bin': 'own', [`.git/lfs/objects/${oid('stored').replace(/(..)(..)/, '$1/$2/$&')}`]: 'stored' });
  git('config', 'filter.lfs.smudge', 'test -n "$GIT_LFS_SKIP_SMUDGE" && cat');
  git('config', 'filter.lfs.clean', 'cat');
  git('config', 'filter.lfs.required', 'true');
  const { checks, head } = await startReview(root, { kind: 'range', range: 'HEAD~1' });
  const copy = await checks.openCopy(head);

  expect(await outputOf(copy, 'git status -s; cat stored.bin own.bin pointer.bin')).toBe(
    `storedown${pointer('pointer')}`.trim(),
  );
  expect((await copy.run('false', LIMIT)).obstacle).toMatch(/absent\.bin.*git lfs fetch/);
});

describe('a partial clone', () => {
  function clone(flags) {
    const origin = makeRepository({ top: 'first\n', 'in/a': 'a\n', 'out/b': 'far\n' });
    origin.commit({ 'in/a': 'a2\n' });
    origin.commit({ top: 'second\n', 'out/b': 'farther\n' });
    origin.git('config', 'uploadpack.allowFilter', 'true');
    const root = scratchFolder();
    sh(root, `git clone -q ${flags} file://${origin.root} .`);
    return { root, missing: () => sh(root, 'git rev-list --objects --all --missing=print').match(/^\?/gm).length };
  }

  test.each(['blob:none', 'tree:0'])('gives its sparse set, and fetches nothing (%s)', async (filter) => {
    const { root, missing } = clone(`--sparse --filter=${filter}`);
    sh(root, 'git sparse-checkout set in');
    writeFiles(root, { 'in/a': 'edited\n', 'else/c': 'new\n' });
    const before = missing();
    const { checks, trees, head } = await startReview(root, { kind: 'uncommitted' });
    const copy = await checks.openCopy(head);

    expect(await outputOf(copy, 'echo */*; git status -s')).toBe('else/c in/a\n M in/a\n?? else/');
    expect(await copy.capture()).toBe(head);
    await outputOf(copy, 'mkdir out; echo written > out/b');
    expect(await trees.changedPaths(head, await copy.capture())).toEqual(['out/b']);
    expect(await trees.files(head).search('edited|far')).toMatchObject([{ path: 'in/a' }]);
    expect(await trees.files(head).read('out/b')).toBeNull();
    await trees.load(await trees.pack([head]));
    expect(missing()).toBe(before);
  });

  test('says how to get the files of another commit', async () => {
    const { root } = clone('--filter=blob:none');
    sh(root, 'git show HEAD~1');
    const { checks, head } = await startReview(root, { kind: 'range', range: 'HEAD~1' });
    const { message } = await checks.openCopy(head).catch((error) => error);

    sh(root, /`(.*)`/.exec(message)[1]);
    expect(await outputOf(await checks.openCopy(head), 'cat top')).toBe('first');
  });
});

describe('git-crypt', () => {
  /** A stand-in, with the same filter name, header and diff driver. */
  function encrypted() {
    const repository = makeRepository();
    const decrypt = String.raw`tail -c +11 | tr '\200-\263' 'A-Za-z' | base64 -d`;
    repository.git(
      'config',
      'filter.git-crypt.clean',
      String.raw`printf '\0GITCRYPT\0'; base64 | tr 'A-Za-z' '\200-\263'`,
    );
    repository.git('config', 'filter.git-crypt.smudge', decrypt);
    repository.git('config', 'diff.git-crypt.textconv', 'cat');
    repository.commit({
      '.gitattributes': 'private/** filter=git-crypt diff=git-crypt\n',
      'private/a': 'PLAIN\n',
      b: '',
    });
    return repository;
  }

  test("a model's copy keeps the files encrypted, and what it writes there is encrypted once", async () => {
    const { sandbox, trees, head } = await startReview(encrypted().root, null);
    const copy = await sandbox.openCopy(head);

    expect(
      await outputOf(copy, 'git status -s; grep -ra PLAIN .; cp private/a private/copy; echo new > private/new'),
    ).toBe('');
    const [captured, folder] = [await copy.capture(), scratchFolder()];
    expect(await trees.changedPaths(head, captured)).toEqual(['private/copy', 'private/new']);
    expect(String(await trees.files(captured).read('private/new'))).toContain('GITCRYPT');
    await trees.checkout(captured, folder, { decrypted: true });
    expect(sh(folder, 'cat private/copy private/new')).toBe('PLAIN\nnew\n');
  });

  test('checks and the build are judged on the plain text, which stays out of their output', async () => {
    const review = await startReview(encrypted().root, null);
    const command = 'grep PLAIN private/a && cp private/a built';
    const sandbox = withBuild(review.sandbox, { ...review, ...LIMIT, command, progress: silentProgress });
    const checks = await forChecks(sandbox, review.repository);
    const run = async (check) => (await checks.openCopy(review.head)).run(check, LIMIT);
    const results = [
      await checks.build(review.head),
      await run('grep PLAIN built'),
      await run('! grep PLAIN private/a'),
    ];

    expect(results).toMatchObject([0, 0, 1].map((exitCode) => ({ exitCode, isOutputWithheld: true })));
    expect(JSON.stringify(results)).not.toContain('PLAIN');
    expect(await run('echo unrelated; exit 3')).toEqual({
      ignoresGit: true,
      exitCode: 3,
      output: 'unrelated\n',
      timedOut: false,
    });
    expect(existsSync(join((await sandbox.openCopy(review.head)).folder, 'built'))).toBe(false);
  });

  test('a piped diff loses the plain text that git put in it', async () => {
    const { root, git, write } = encrypted();
    write({ 'private/a': 'PLAIN 2\n', b: 'edited\n' });
    const bytes = Buffer.from(git('diff'));
    const { change } = await startReview(root, { kind: 'diff', name: 'stdin', bytes });

    expect(String(bytes)).toContain('+PLAIN 2');
    expect(change.files).toMatchObject([{ path: 'b' }, { path: 'private/a', binary: true, hunks: [] }]);
    expect(change.revisions).not.toBeNull();
  });
});

test.each(DEPENDENCY_MODES)('a worktree finds the packages above it, and its own workspaces (%s)', async (mode) => {
  const above = scratchFolder();
  const main = join(above, 'main');
  sh(above, `git clone -q ${makeRepository({ '.gitignore': 'node_modules\n', 'lib/index.js': '' }).root} main`);
  sh(main, 'git worktree add -q .trees/task');
  const exporting = (text) => `module.exports = '${text}'`;
  writeFiles(above, {
    'node_modules/far/index.js': exporting('far'),
    'main/node_modules/near/index.js': exporting('near'),
  });
  symlinkSync('../lib', join(main, 'node_modules/lib'));
  mkdirSync(join(main, '.trees/task/node_modules/.cache'), { recursive: true });
  const copy = await (await startSandbox(join(main, '.trees/task'), mode)).open({
    'lib/index.js': exporting('edited'),
  });

  expect(await outputOf(copy, `node -p "['near', 'far', 'lib'].map((name) => require(name)).join()"`)).toBe(
    'near,far,edited',
  );
});
