import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, byRole, findings, generation } from '../support/replies.ts';
import { CART_TEST, EMPTY_CART_REPRO, editedShop, FIXED, TEST } from '../support/shop.ts';

const mutating = (old, text, path = 'src/cart.js') => [{ path, old, new: text }];
const WEAK = {
  title: 'No test has an empty cart',
  category: 'tests',
  path: 'src/cart.js',
  quote: 'sum + line, 0)',
  repro: EMPTY_CART_REPRO,
  mutation: mutating('line, 0)', 'line)'),
};
const STRONGER = `${CART_TEST}test('an empty cart', () => {\n  assert.equal(total([]), 0);\n});\n`;
const run = (args, cwd, model) => sreview([...args, '--test', TEST, '--format', 'json'], { cwd, model });

describe.skipIf(!hasBubblewrap())('a weak test', () => {
  test.each([
    ['the tests miss the mutation', {}, 'reproduced', true],
    ['the tests catch it', { mutation: mutating('price *', 'price +') }, 'refuted', false],
    [
      'the mutation changes nothing that the repro sees',
      { mutation: mutating('sum + line', 'line + sum') },
      'unproven',
      true,
    ],
    [
      'the repro only reads the source',
      { repro: { ...EMPTY_CART_REPRO, command: "grep -q 'line, 0' src/cart.js" } },
      'unproven',
      true,
    ],
    ['the mutation is a syntax error', { mutation: mutating('line, 0)', 'line, 0') }, 'unproven', null],
    [
      'the mutation hangs the tests',
      {
        mutation: mutating(
          '  return',
          '  for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0);\n  return',
        ),
      },
      'unproven',
      null,
    ],
    ['the mutation edits the test', { mutation: mutating('10', '5 * 2', 'test/cart.test.js') }, 'unproven', null],
  ])('where %s', async (_, fields, proof, survived) => {
    const { json } = await run(['review'], editedShop(FIXED).root, await fakeModel(findings({ ...WEAK, ...fields })));
    expect(json.findings).toMatchObject([
      { proof, blocking: proof !== 'refuted', mutation: { survived, patch: expect.stringContaining('@@') } },
    ]);
  });

  test.each([
    ['other work', { 'NOTES.txt': 'Done.\n' }, 4],
    ['the missing test', { 'test/cart.test.js': STRONGER }, 0],
  ])('is held by the loop until the tests catch the mutation: %s', async (_, files, code) => {
    const model = await fakeModel(byRole({ reviewer: [findings(WEAK), approve], generator: [generation(files)] }));
    expect((await run(['loop', '--fix', '--max-rounds', '1'], editedShop(FIXED).root, model)).code).toBe(code);
  });

  test('has its missing test added by sreview fix --repros', async () => {
    const { root, read } = editedShop(FIXED);
    await run(['review'], root, await fakeModel(findings(WEAK)));
    expect((await sreview(['fix', '--repros'], { cwd: root })).code).toBe(0);
    expect(read(EMPTY_CART_REPRO.path)).toBe(EMPTY_CART_REPRO.content);
  });
});
