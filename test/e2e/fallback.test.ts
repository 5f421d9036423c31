import { expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { approve } from '../support/replies.ts';
import { editedShop } from '../support/shop.ts';

test('without data retention the default reviewer gives way, in plain view, and a chosen one does not', async () => {
  const refusal = { status: 400, message: 'This model requires 30-day data retention.' };
  const model = await fakeModel((request) => (request.model === 'claude-opus-5-6' ? refusal : approve(request)));
  const { root } = editedShop();
  const review = (...args) => sreview(['review', '--no-exec', '--format', 'json', ...args], { cwd: root, model });
  const passed = {
    verdict: 'pass',
    model: 'claude-opus-5-5',
    notes: expect.arrayContaining([expect.stringContaining('so claude-opus-5-5 is used')]),
  };

  expect((await review()).json).toMatchObject(passed);
  expect((await review()).json).toMatchObject({ ...passed, usage: { requests: 0 } });
  const chosen = await review('--model', 'claude-opus-5-6');
  expect([chosen.code, chosen.json.reasons.join()]).toEqual([3, expect.stringContaining('30-day data retention')]);
  expect(model.requests.map((request) => request.model.slice(-3))).toEqual(['5-6', '5-5', '5-6']);
});
