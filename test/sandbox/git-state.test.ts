import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { pushedChanges } from '../../src/change/pushed.ts';
import { takeChange } from '../../src/change/sources.ts';
import { keepCommits } from '../../src/git/outline.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { LIMIT, MODES, outputOf, startReview, startSandbox } from './support.ts';

const QUESTIONS = [
  ...['diff HEAD', 'diff', 'diff --cached', 'diff origin/main...HEAD', 'diff main...', 'diff HEAD~1', 'diff HEAD~2'],
  ...[
    'diff origin/main',
    'diff $(git merge-base HEAD origin/HEAD)',
    'diff @{upstream}',
    'diff-index HEAD',
    'diff v1.0',
  ],
]
  .map((question) => `git ${question} --name-status`)
  .concat(
    'git status --porcelain',
    'git ls-files --others --exclude-standard',
    'git describe --tags --abbrev=0 --match v?.?',
  )
  .concat('git rev-list --count origin/main..HEAD', 'git symbolic-ref refs/remotes/origin/HEAD')
  .map((command) => `echo '${command}'; ${command}`)
  .join(' && ');
const byHand = (cwd, command) => execFileSync('sh', ['-c', command], { cwd, encoding: 'utf8' }).trim();

/** A branch of three commits, of which one is pushed, while the default branch has moved on. */
function branched() {
  const repository = makeRepository({ a: 'MARK-old\n', b: '0\n', c: '0\n', '.gitignore': 'out\n' });
  const { git, commit } = repository;
  git('config', 'user.name', 'MARK-author');
  git('tag', 'v1.0', commit({ a: '0\n', hidden: 'MARK-dismissal\n' }, 'MARK-message'));
  const fork = commit({ fork: '' });
  git('remote', 'add', 'origin', scratchFolder());
  git('update-ref', 'refs/remotes/origin/main', commit({ theirs: '' }));
  git('symbolic-ref', 'refs/remotes/origin/HEAD', 'refs/remotes/origin/main');
  git('switch', '-qc', 'MARK-branch', fork);
  git('update-ref', 'refs/remotes/origin/MARK-branch', commit({ one: '' }, 'MARK-message'));
  git('branch', '-qu', 'origin/MARK-branch');
  commit({ two: '' });
  git('tag', 'MARK-tag', commit({ three: '' }));
  return repository;
}

function edit({ git, write }) {
  write({ a: 'staged\n', added: 'staged\n' });
  git('add', '-A');
  write({ b: 'unstaged\n', c: null, untracked: 'new\n', announced: 'new\n', out: '' });
  git('add', '-N', 'announced');
}

const piped = (git, ...args) => ({ kind: 'diff', name: 'stdin', bytes: Buffer.from(git('diff', ...args)) });

describe('git answers a check as it does by hand', () => {
  test.each([
    ['uncommitted work', edit, () => ({ kind: 'uncommitted' })],
    ['staged work', ({ git, write }) => [write({ a: '1' }), git('add', 'a')], () => ({ kind: 'staged' })],
    ['a branch', () => {}, () => ({ kind: 'base', ref: 'main' })],
    ['a piped branch', () => {}, (git) => piped(git, 'main...')],
    ['piped edits', ({ write }) => write({ a: '1\n' }), (git) => piped(git)],
    [
      'the default branch',
      ({ git }) => [git('switch', '-qC', 'main'), git('branch', '-qu', 'origin/main')],
      () => ({ kind: 'range', range: 'HEAD' }),
    ],
    ['a loop', edit, () => null],
  ])('for %s', async (_, prepare, request) => {
    const repository = branched();
    prepare(repository);
    const { checks, head } = await startReview(repository.root, request(repository.git));

    expect(await outputOf(await checks.openCopy(head), QUESTIONS)).toBe(byHand(repository.root, QUESTIONS));
  });

  test('for a push of a branch that is not checked out', async () => {
    const { root, git, write } = branched();
    const expected = byHand(root, QUESTIONS);
    const line = `x ${git('rev-parse', 'HEAD').trim()} refs/heads/x ${git('rev-parse', '@{u}').trim()}`;
    git('switch', '-q', 'main');
    write({ a: 'other work' });
    const pushed = async (project) =>
      takeChange((await pushedChanges(project.repository, 'origin', line))[0].request, project);
    const { checks, head } = await startReview(root, pushed);

    expect(await outputOf(await checks.openCopy(head), QUESTIONS)).toBe(expected);
  });

  test.each([
    [{ kind: 'uncommitted' }, 'one\nthree\ntwo'],
    [{ kind: 'base', ref: 'main' }, ''],
  ])('on the base of %o, which is clean', async (request, committed) => {
    const repository = branched();
    edit(repository);
    const { checks, base } = await startReview(repository.root, request);

    expect(await outputOf(await checks.openCopy(base), 'git status -s; git diff --name-only main...')).toBe(committed);
  });
});

test("no copy has the author's words or a withheld file, and a model's has no older commit", async () => {
  const { root } = branched();
  const { sandbox, checks, trees, head } = await startReview(
    root,
    { kind: 'base', ref: 'main' },
    { withheld: ['hidden'] },
  );
  const dig =
    'git fsck --no-dangling && git cat-file --batch-all-objects --batch; grep -ra MARK .git; find .git; git status -s';
  const found = async (copy) => [...new Set((await outputOf(copy, dig)).match(/MARK-\w+|hidden/g))];

  expect(await found(await sandbox.openCopy(await trees.withPathsFrom(head, await trees.empty(), ['hidden'])))).toEqual(
    [],
  );
  expect(await found(await checks.openCopy(head))).toEqual(['MARK-old']);
});

test('a check that asks for a branch that the copy lacks says so, and the remedy works', async () => {
  const { root, git } = branched();
  git('branch', 'release', 'HEAD~1');
  const run = async (command, settings) => {
    const { checks, head } = await startReview(root, { kind: 'base', ref: 'main' }, { settings });
    return (await checks.openCopy(head)).run(command, LIMIT);
  };
  const lint = 'echo $(git diff --name-only release...HEAD)';

  expect(await run(lint)).toMatchObject({ exitCode: 0, obstacle: expect.stringContaining('--allow-ref release') });
  expect(await run(lint, { refs: ['release'] })).toEqual({
    ignoresGit: false,
    exitCode: 0,
    output: 'three\n',
    timedOut: false,
  });
  expect(await run('git diff absent; cd $(mktemp -d); git init -q; git diff main')).not.toHaveProperty('obstacle');
});

test.each(MODES)('tests can commit in their own repositories, as whom they like (%s)', async (mode) => {
  const copy = await (await startSandbox(makeRepository({ a: '' }).root, mode)).open();
  const commit = 'git commit -q --allow-empty -m x && git log -1 --format=%an';
  const script = `cd $(mktemp -d) && git init -q && ${commit} && git config user.name Own && ${commit}`;

  expect(await outputOf(copy, script)).toBe('sreview\nOwn');
});

test('leaving commits out keeps which is an ancestor of which', () => {
  const ancestors = (commits, id) => {
    const found = new Set([id]);
    for (const commit of commits.toReversed())
      if (found.has(commit.id)) for (const parent of commit.parents) found.add(parent);
    return found;
  };
  const shapes = fc.array(fc.tuple(fc.boolean(), fc.array(fc.nat(), { maxLength: 3 })), { maxLength: 15 });
  const holds = (shape) => {
    const all = shape.map(([isKept, picks], id) => ({ id, isKept, parents: id ? picks.map((pick) => pick % id) : [] }));
    const kept = keepCommits(all, ({ isKept }) => isKept);
    for (const { id } of kept)
      expect(ancestors(kept, id)).toEqual(new Set([...ancestors(all, id)].filter((each) => all[each].isKept)));
  };
  fc.assert(fc.property(shapes, holds), { seed: 1 });
});
