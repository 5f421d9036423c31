import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { findRepository } from '../../src/git/repository.ts';
import { contentsOf, openProject } from '../support/project.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';

afterEach(() => vi.unstubAllEnvs());

test('finds the root from a subfolder, and nothing outside a repository', async () => {
  const { root } = makeRepository({ 'sub é/a': '1' });
  const repository = await findRepository(join(root, 'sub é'), process.env);
  expect(repository).toMatchObject({
    root,
    gitDir: join(root, '.git'),
    commonDir: join(root, '.git'),
    prefix: 'sub é/',
  });
  expect(await repository.query(['ls-files'])).toBe('sub é/a');
  expect(await repository.probe(['rev-parse', '--verify', '-q', 'absent'])).toBeNull();
  await expect(repository.query(['rev-parse', '--verify', '-q', 'absent'])).rejects.toThrow('git rev-parse failed');
  expect(await findRepository(scratchFolder(), process.env)).toBeNull();
});

test("a bare clone's worktree is a repository, also from a subfolder in a hook", async () => {
  const source = makeRepository({ 'sub/a': '1' });
  const [bare, root] = [scratchFolder(), join(scratchFolder(), 'linked')];
  source.git('clone', '-q', '--bare', source.root, bare);
  source.git('-C', bare, 'worktree', 'add', '-q', root, 'main');
  const expected = { root, commonDir: bare, gitDir: join(bare, 'worktrees/linked') };
  expect(await findRepository(bare, process.env)).toBeNull();
  expect(await findRepository(root, process.env)).toMatchObject(expected);
  vi.stubEnv('GIT_DIR', expected.gitDir);
  const { repository, trees } = await openProject(join(root, 'sub'));
  expect(repository).toMatchObject(expected);
  expect(await contentsOf(trees, await trees.ofWorkingTree())).toEqual({ 'sub/a': '1' });
});

test("a hook's own index is the one that counts, and is never written", async () => {
  const { root, git, write, read } = makeRepository({ a: '1' });
  vi.stubEnv('GIT_INDEX_FILE', '.git/next-index');
  write({ a: '2' });
  git('add', 'a');
  write({ a: '3' });
  const before = read('.git/next-index');
  const { trees } = await openProject(root);
  expect(await contentsOf(trees, await trees.ofIndex())).toEqual({ a: '2' });
  await trees.withFiles(await trees.ofWorkingTree(), [{ path: 'b', content: Buffer.from('b') }]);
  expect(read('.git/next-index')).toBe(before);
});

test('another owner, a broken config and a missing git are each explained', async () => {
  const { root, write } = makeRepository({ a: '1' });
  write({ '.git/config': '[broken' });
  await expect(findRepository(root, process.env)).rejects.toMatchObject({
    message: expect.stringContaining('bad config'),
  });

  // Only root can give a folder away, so git is asked to pretend.
  const foreign = makeRepository({ a: '1' });
  const programs = scratchFolder();
  const script = `#!/bin/sh\nPATH='${process.env.PATH}' GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec git "$@"\n`;
  writeFileSync(join(programs, 'git'), script, { mode: 0o755 });
  vi.stubEnv('PATH', programs);
  await expect(findRepository(foreign.root, process.env)).rejects.toMatchObject({
    remedy: `If you trust it, run: git config --global --add safe.directory ${foreign.root}`,
  });

  vi.stubEnv('PATH', scratchFolder());
  await expect(findRepository(root, process.env)).rejects.toEqual(
    new UsageError('git-unusable', 'Git was not found.', expect.any(String)),
  );
});

test("history queries get the caller's variables, and a git that is killed is no empty answer", async () => {
  const { root } = makeRepository({ a: '1' });
  const bin = scratchFolder();
  const wrapper = '#!/bin/sh\ncase "$*" in *rev-list*|*merge-base*) kill -9 $$;; esac\nPATH=$REAL_PATH exec git "$@"\n';
  writeFileSync(join(bin, 'git'), wrapper, { mode: 0o755 });
  const { history } = await findRepository(root, {
    ...process.env,
    PATH: bin,
    REAL_PATH: process.env.PATH,
    EDITOR: 'vi',
    PAGER: 'less',
  });
  expect(await history.branches()).toEqual(['main']);
  await expect(history.commitsBeyond('HEAD', [])).rejects.toThrow('did not finish');
  await expect(history.mergeBase('HEAD', 'HEAD')).rejects.toThrow('did not finish');
});
