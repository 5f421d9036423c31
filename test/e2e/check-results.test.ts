import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { hookedShop } from '../support/pushing.ts';
import { approve } from '../support/replies.ts';
import { makeRepository } from '../support/repository.ts';

function project(config) {
  const repository = makeRepository({ 'sreview.json': JSON.stringify(config), 'a.js': 'old\n', 'a.test.js': 'old\n' });
  repository.write({ 'a.js': 'new\n' });
  const run = (...args) => sreview(args, { cwd: repository.root });
  return { ...repository, run, review: (...args) => run('review', '--no-model', '--format', 'json', ...args) };
}

describe.runIf(hasBubblewrap())('a check that has passed', () => {
  test('is not run again, nor are the build and the new tests on the old code', async () => {
    const { review, run, write } = project({ build: 'true', checks: { test: 'grep new a.js' } });
    write({ 'a.test.js': 'new\n' });
    expect((await review()).stderr.match(/Running/g)).toHaveLength(3);
    const { json, stderr } = await review();
    expect(stderr).not.toContain('Running');
    expect(json.checks).toMatchObject([{ reused: true }, { status: 'passed', output: 'new', reused: true }]);
    expect((await run('show')).stdout).toContain('test passed (reused from an earlier run)');
  });

  test.each([
    [{}, [true, false, false]],
    [{ build: 'git rev-parse HEAD > version' }, [false, false, false, false]],
  ])('is run again after staging or a commit only if it or the build read git: %j', async (config, reused) => {
    const checks = { files: 'grep new a.js', git: 'git diff', direct: 'cksum .git/index .git/refs/heads/*' };
    const { review, git } = project({ ...config, checks });
    const reuseIn = async (...args) => (await review(...args)).json.checks.map((check) => check.reused ?? false);
    await review();
    expect(await reuseIn()).not.toContain(false);
    git('add', 'a.js');
    expect(await reuseIn('--staged')).toEqual(reused);
    git('commit', '-qm', 'New');
    expect(await reuseIn('HEAD~..HEAD')).toEqual(reused);
  });

  test('is not waited for again where the new tests hang on the old code', async () => {
    const { review, write } = project({ checks: { test: 'grep new a.js || sleep 600' } });
    write({ 'a.test.js': 'new\n' });
    const [first, second] = [await review(), await review()];
    expect(first.json.notes.join()).toContain('is not known');
    expect(second.json.notes).toEqual(first.json.notes);
    expect(second.stderr).not.toContain('Running');
  });

  test("with a fork's build cache is run again for the user", async () => {
    const config = JSON.stringify({ checks: { test: 'sh check.sh' } });
    const { root, git } = makeRepository({ 'sreview.json': config, 'go.mod': '', 'check.sh': 'test -f $GOCACHE/mark' });
    const fork = makeRepository();
    fork.git('pull', '-q', root, 'main');
    fork.commit({ 'check.sh': 'mkdir -p $GOCACHE; touch $GOCACHE/mark; exit 1' });
    git('fetch', '-q', fork.root, 'main:theirs');
    const checkOf = async (...args) =>
      (await sreview(['review', '--no-model', '--format', 'json', ...args], { cwd: root })).json.checks[0];
    expect(await checkOf('main..theirs')).toMatchObject({ status: 'failed', failedBefore: false });
    expect(await checkOf('HEAD', '--test', 'sh check.sh')).toMatchObject({ status: 'failed' });
  });

  test('is not run by a push of the work that was reviewed before its commit', async () => {
    const { root, git, write, commit, push } = await hookedShop({ checks: { test: 'true' } });
    git('checkout', '-qb', 'work');
    write({ 'src/more.js': 'export const more = 1;\n' });
    await sreview(['review'], { cwd: root, model: await fakeModel(approve) });
    commit();
    const { output } = await push(null, 'work');
    expect(output).toContain('already passed');
    expect(output).not.toContain('Running');
  });
});
