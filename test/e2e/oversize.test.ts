import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hookedShop } from '../support/pushing.ts';
import { approve } from '../support/replies.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';

/** Over the 4 MB from which a diff is outlined, and over a cap of $1. */
const HUGE = Array.from({ length: 25_000 }, (_, index) => `row ${index} ${'of plain words '.repeat(11)}\n`).join('');
const SMALL = { 'a.js': 'export const a = 1;\n' };
const REVIEW = ['review', '--format', 'json', '--no-exec', '--max-cost', '1'];

function staged(before, after) {
  const repository = makeRepository({ 'a.js': '', ...before });
  repository.write(after);
  repository.git('add', '-A');
  return repository;
}

test('a change that is sure to be over the cap is refused from its outline, however it is named', async () => {
  const { root: cwd, git, commit } = staged({}, { 'rows.txt': HUGE, 'yarn.lock': 'a\n' });
  const model = await fakeModel(approve);
  const input = git('diff', 'HEAD');
  const { costUsd } = (await sreview([...REVIEW, '--dry-run'], { cwd })).json.estimate;
  const uncommitted = await sreview(REVIEW, { cwd, model });
  commit();
  const others = [
    await sreview([...REVIEW, 'HEAD'], { cwd, model }),
    await sreview(REVIEW, { cwd, model, input }),
    await sreview(REVIEW, { cwd: scratchFolder(), model, input }),
  ];
  for (const { code, json } of [uncommitted, ...others]) {
    expect([code, json.verdict]).toEqual([3, 'incomplete']);
    const [, least] = /at least \$([\d.]+), over the cap of \$1\.00.*Raise --max-cost/.exec(json.gaps.join());
    expect(Number(least)).toBeLessThan(costUsd);
    expect(json.notes.join()).toContain('No check, guard or secret scan ran');
    expect(json.files).toMatchObject([{ added: 25_000, coverage: 'failed' }, { coverage: 'skipped' }]);
  }
  expect(model.requests).toEqual([]);
  expect(await sreview(['show'], { cwd })).toMatchObject({ stdout: expect.stringContaining('at least') });
  expect(await sreview([...REVIEW, 'HEAD'], { cwd })).toMatchObject({ code: 2 });
});

describe('what fits is not refused', () => {
  test.each([
    ['a lock file', {}, { 'yarn.lock': HUGE }],
    ['an ignored file', { 'sreview.json': '{ "ignore": ["*.txt"] }' }, { 'rows.txt': HUGE }],
    [
      'a generated file',
      { 'rows.txt': `# @generated\n${'a\n'.repeat(20)}` },
      { 'rows.txt': `# @generated\n${'a\n'.repeat(20)}${HUGE}` },
    ],
    [
      'a mark that the change removes',
      { '.gitattributes': '*.txt linguist-generated\n' },
      { '.gitattributes': '#\n', 'rows.txt': HUGE },
    ],
    [
      'a setting that the change removes',
      { 'sreview.json': '{ "ignore": ["*.txt"] }' },
      { 'sreview.json': '{}', 'rows.txt': HUGE },
    ],
    ['a move', { 'old.txt': HUGE }, { 'old.txt': null, 'new.txt': HUGE }],
    ['a file outside the paths', {}, { 'rows.txt': HUGE }, ['--', 'a.js']],
  ])('%s', async (_, before, after, args = []) => {
    const { root: cwd, git } = staged(before, { ...SMALL, ...after });
    const [model, input] = [await fakeModel(approve), git('diff', '--no-renames', 'HEAD')];
    const { json } = await sreview([...REVIEW, ...args], { cwd, model, input });
    expect(json.gaps).toEqual([]);
    expect(json.files).toContainEqual(expect.objectContaining({ path: 'a.js', coverage: 'reviewed' }));
  });

  test('a review that is in the cache', async () => {
    const { root: cwd } = staged({}, { 'rows.txt': HUGE });
    const model = await fakeModel(approve);
    expect(await sreview([...REVIEW, '--max-cost', '100'], { cwd, model })).toMatchObject({ code: 0 });
    expect(await sreview(REVIEW, { cwd, model })).toMatchObject({ code: 0 });
  });
});

test('a secret in such a change still blocks a push that may be incomplete', async () => {
  const { commit, push } = await hookedShop({ maxCost: 1, hook: { onIncomplete: 'warn' } });
  commit({ 'rows.txt': `${HUGE}ghp_${'x7Kq2mZ9pL4v'.repeat(3)}\n` });
  const { code, output } = await push(await fakeModel(approve), 'main');
  expect([code, output]).toEqual([1, expect.stringMatching(/adds a secret.*over\s+the\s+cap/s)]);
});
