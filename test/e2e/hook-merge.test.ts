import { expect, test } from 'vitest';
import { hookedShop } from '../support/pushing.ts';

test.each([
  ['test ! -f one -o ! -f two', 1, /BLOCKED/],
  ['test -f one -a -f two', 0, /no edits of its own/],
  ['no-such-program', 1, /could not run/],
])('a clean merge runs the check `%s`, with no key', async (check, code, words) => {
  const { git, commit, push, onRemote } = await hookedShop({ checks: { both: check } });
  git('switch', '-qc', 'feature');
  commit({ one: '1\n' });
  git('switch', '-q', 'main');
  commit({ two: '2\n' });
  git('push', '-q', '--no-verify', 'origin', 'main', 'feature');
  git('merge', '-q', '--no-edit', 'feature');
  expect(await push(null, 'main')).toMatchObject({ code, output: expect.stringMatching(words) });
  expect(onRemote('main') === git('rev-parse', 'HEAD').trim()).toBe(code === 0);
});
