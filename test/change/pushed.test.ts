import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { pushedChanges } from '../../src/change/pushed.ts';
import { takeChange } from '../../src/change/sources.ts';
import { UsageError } from '../../src/core/errors.ts';
import { makeProject, numbered } from '../support/project.ts';
import { scratchFolder } from '../support/repository.ts';

/** A clone whose real pre-push hook records what git tells it. `review` gives the changed lines of each ref. */
async function withRemote(initArgs = []) {
  const project = await makeProject({ shared: numbered(20) }, initArgs);
  const { root, git, write } = project;
  const url = scratchFolder();
  git('init', '-q', '--bare', ...initArgs, url);
  git('remote', 'add', 'origin', url);
  write({ '.git/hooks/pre-push': '#!/bin/sh\n{ echo "$1"; cat; } > .git/told\n' });
  chmodSync(join(root, '.git/hooks/pre-push'), 0o755);
  const review = async (...args) => {
    git('push', '--dry-run', ...args);
    const [remote, ...lines] = readFileSync(join(root, '.git/told'), 'utf8').split('\n');
    const seen = {};
    for (const { ref, request } of await pushedChanges(project.repository, remote, lines.join('\n'))) {
      const { files } = await takeChange(request, project);
      const changed = files.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
      seen[ref.replace('refs/heads/', '')] = changed.filter(({ kind }) => kind === 'added').map(({ text }) => text);
    }
    git('push', ...args);
    return seen;
  };
  const onMain = (files) => {
    git('checkout', '-q', 'main');
    project.commit(files);
    git('push', 'origin', 'main');
    git('checkout', '-q', '-');
  };
  return { ...project, url, review, onMain };
}

async function onTopic() {
  const project = await withRemote();
  project.git('push', 'origin', 'main');
  project.git('checkout', '-q', '-b', 'topic');
  project.commit({ shared: numbered(20, { 2: 'pushed' }) });
  project.git('push', 'origin', 'topic');
  return project;
}

test.each(['sha1', 'sha256'])('root commit, new branches, update and deletion, in %s', async (format) => {
  const { git, commit, review } = await withRemote([`--object-format=${format}`]);
  expect((await review('origin', 'main')).main).toHaveLength(20);
  for (const name of ['a', 'b']) {
    git('checkout', '-q', '-b', name, 'main');
    commit({ [name]: `${name}\n` });
  }
  git('branch', 'twin', 'b');
  git('checkout', '-q', 'main');
  expect(await review('origin', 'a', 'b', 'twin', 'main:nothing-new')).toEqual({ a: ['a'], b: ['b'] });
  git('checkout', '-q', 'a');
  commit({ more: 'more\n' }, 'two words');
  expect(await review('origin', 'HEAD^{/two words}:a', ':b')).toEqual({ a: ['more'] });
});

test('a force push takes the rewritten commits, even over one that was never fetched', async () => {
  const { git, commit, review, url } = await onTopic();
  commit({ x: 'draft\n' });
  git('push', 'origin', 'topic');
  git('reset', '-q', '--hard', 'HEAD~');
  commit({ x: 'final\n' });
  expect(await review('--force', 'origin', 'topic')).toEqual({ topic: ['final'] });
  const identity = ['-c', 'user.name=T', '-c', 'user.email=t@example.invalid'];
  const unknown = git('-C', url, ...identity, 'commit-tree', '-p', 'topic', '-m', 'Elsewhere', 'topic^{tree}').trim();
  git('-C', url, 'update-ref', 'refs/heads/topic', unknown);
  commit({ y: 'later\n' });
  expect(await review('--force', 'origin', 'topic')).toEqual({ topic: ['later'] });
});

test('tags count for the new commits that they bring, and for nothing else', async () => {
  const { git, commit, review } = await onTopic();
  git('tag', '-am', 'Old', 'old');
  git('tag', '-am', 'A file', 'blob', 'HEAD:shared');
  git('tag', 'tree', 'HEAD^{tree}');
  git('notes', 'add', '-m', 'A note');
  commit({ x: 'released\n' });
  git('tag', '-am', 'New', 'v1');
  expect(await review('origin', '--tags', 'refs/notes/commits')).toEqual({ 'refs/tags/v1': ['released'] });
});

test('a remote given as a URL is known by its refs, and a fork by the shared branch', async () => {
  const { git, commit, review, url } = await onTopic();
  commit({ x: 'new\n' });
  expect(await review(`${url}/`, 'topic:other')).toEqual({ other: ['new'] });
  const fork = scratchFolder();
  git('init', '-q', '--bare', fork);
  expect(await review(fork, 'topic')).toEqual({ topic: ['pushed', 'new'] });
});

test("a rebase on main leaves main's commits out", async () => {
  const { git, review, onMain } = await onTopic();
  onMain({ theirs: 'theirs\n' });
  git('rebase', '-q', 'main');
  expect(await review('--force', 'origin', 'topic')).toEqual({ topic: ['pushed'] });
});

test("a merge of main leaves out both main's commits and those pushed before", async () => {
  const { git, commit, review, onMain } = await onTopic();
  commit({ before: 'before\n' });
  for (const text of ['theirs', 'theirs again']) {
    onMain({ shared: numbered(20, { 18: text }), theirs: `${text}\n` });
    git('merge', '-q', '--no-edit', 'main');
  }
  commit({ last: 'last\n' });
  expect(await review('origin', 'topic')).toEqual({ topic: ['before', 'last'] });
});

test('what a merge resolves or slips in is reviewed', async () => {
  const { git, commit, review, onMain } = await onTopic();
  onMain({ shared: numbered(20, { 2: 'clash', 18: 'theirs' }) });
  expect(() => git('merge', 'main')).toThrow();
  commit({ shared: numbered(20, { 2: 'resolved', 18: 'theirs' }), sly: 'slipped in\n' });
  expect(await review('origin', 'topic')).toEqual({ topic: ['resolved', 'slipped in'] });
});

/** Pushes `topic` after `merge`, with both of its sides already on the remote. */
async function pushedMerge(project, merge) {
  const old = project.git('rev-parse', 'HEAD').trim();
  merge();
  const update = `HEAD ${project.git('rev-parse', 'HEAD').trim()} refs/heads/topic ${old}`;
  const [{ request }] = await pushedChanges(project.repository, 'origin', update);
  const change = await takeChange(request, project);
  const lines = change.files.flatMap(({ hunks }) => hunks.flatMap((hunk) => hunk.lines));
  const removed = lines.filter(({ kind, text }) => kind === 'removed' && !/^[<=>]{7}/.test(text));
  return { ...change, removed: removed.map(({ text }) => text) };
}

test.each([
  ['-Xtheirs', ['pushed']],
  ['-Xours', ['clash']],
  ['-sours', ['clash', 'theirs']],
])('what a merge with %s drops is reviewed, against a base with no markers', async (option, dropped) => {
  const project = await onTopic();
  project.onMain({ shared: numbered(20, { 2: 'clash', 18: 'theirs' }) });
  const { removed, revisions } = await pushedMerge(project, () => project.git('merge', option, '--no-edit', 'main'));
  expect(removed).toEqual(dropped);
  expect(String(await project.trees.files(revisions.base).read('shared'))).not.toContain('<<<');
});

test('a deletion that a merge drops is reviewed', async () => {
  const project = await onTopic();
  project.onMain({ shared: null, other: 'other\n' });
  const { files } = await pushedMerge(project, () => {
    expect(() => project.git('merge', 'main')).toThrow();
    project.commit();
  });
  expect(files).toMatchObject([{ path: 'shared', status: 'added' }]);
});

test('a clean merge across a rename has no diff', async () => {
  const project = await onTopic();
  project.onMain({ shared: null, moved: numbered(20) });
  const change = await pushedMerge(project, () => project.git('merge', '--no-edit', 'main'));
  expect(change).toMatchObject({ files: [], hasMerge: true });
});

test('of an octopus, only what it drops is reviewed', async () => {
  const project = await onTopic();
  const { git, commit } = project;
  for (const name of ['a', 'b']) {
    git('checkout', '-qb', name, 'main');
    commit({ [name]: `${name}\n` });
    git('push', 'origin', name);
  }
  git('checkout', '-q', 'topic');
  const { removed } = await pushedMerge(project, () => {
    git('merge', '--no-commit', 'a', 'b');
    commit({ b: null });
  });
  expect(removed).toEqual(['b']);
});

test('input that is not from git, or names a missing commit, is never an empty push', async () => {
  const { repository } = await makeProject({ a: '1' });
  expect(await pushedChanges(repository, 'origin', '\n')).toEqual([]);
  await expect(pushedChanges(repository, 'origin', 'origin main\n')).rejects.toThrow(UsageError);
  const missing = `refs/heads/a ${'1'.repeat(40)} refs/heads/a ${'0'.repeat(40)}\n`;
  await expect(pushedChanges(repository, 'origin', missing)).rejects.toThrow(/git cat-file failed/);
});
