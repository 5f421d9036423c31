import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap, withoutSandbox } from '../support/programs.ts';
import { approve } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';

test.each([
  ['as the machine is', () => ({})],
  ['with no sandbox', withoutSandbox],
])('the demo is blocked, fixed and passed %s, and sends nothing to the configured endpoint', async (_, variables) => {
  const model = await fakeModel(approve);
  const { code, stdout } = await sreview(['demo'], {
    cwd: scratchFolder(),
    model,
    env: { ...variables(), SREVIEW_FAIL_ON: 'never' },
  });
  expect({ code, requests: model.requests }).toEqual({ code: 0, requests: [] });
  expect(new Set(stdout.match(/\$\d+\.\d+/g))).toEqual(new Set(['$0.00']));
  expect(stdout).toMatch(
    /recording[\s\S]*regression[\s\S]*100 !== 20[\s\S]*round 0 +blocked[\s\S]*round 1 +pass[\s\S]*\+.*\[\.\.\.samples\]/,
  );
});

test.skipIf(!hasBubblewrap())("the README's transcript is what the demo prints", async () => {
  const steady = (text) => text.replace(/ · [\dms. ]+ · run \w+$/m, ' · TIME · run ID');
  const [, transcript] = /```console\n([\s\S]*?)```/.exec(readFileSync('README.md', 'utf8'));
  const { stdout } = await sreview(['demo'], { cwd: scratchFolder(), env: { CI: '' } });
  expect(steady(/^\$ sreview review[\s\S]*?\n(?=\nNow the loop)/m.exec(stdout)[0])).toBe(steady(transcript));
});

test.skipIf(!hasBubblewrap())('--live asks the API', async () => {
  const model = await fakeModel(approve);
  const { stdout } = await sreview(['demo', '--live'], { cwd: scratchFolder(), model });
  expect(model.requests).toHaveLength(1);
  expect(stdout).not.toContain('recording');
});
