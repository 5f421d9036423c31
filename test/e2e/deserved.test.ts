import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { aClaim, findings, generation, isReviewer, verdictOn } from '../support/replies.ts';
import { CART, CART_TEST, EMPTY_CART, editedShop, shop, TEST } from '../support/shop.ts';

const IN_CENTS = {
  'src/cart.js': CART.replace('return ', 'return 100 * '),
  'test/cart.test.js': CART_TEST.replace('10)', '1000)'),
};
const BREAK = {
  title: 'The total is now in cents',
  path: 'src/cart.js',
  quote: 'return 100 * items',
  breaks: 'test',
  rewritten_test: { path: 'test/cart.test.js', quote: 'quantity: 2 }]), 1000);' },
};

async function reviewOf(files, reply) {
  const { root, write } = shop();
  write(files);
  return (await sreview(['review', '--format', 'json'], { cwd: root, model: await fakeModel(reply) })).json;
}

describe('a break that comes with a rewritten test', () => {
  test("is reported in a person's change, and does not block", async () => {
    expect(await reviewOf(IN_CENTS, findings(BREAK))).toMatchObject({
      verdict: 'pass',
      findings: [{ severity: 'major', blocking: false, deliberate: { excused: true } }],
    });
  });

  test('blocks where the test was not in fact rewritten', async () => {
    const claim = {
      ...BREAK,
      rewritten_test: { path: 'test/cart.test.js', quote: "test('adds up the items', () => {" },
    };
    expect((await reviewOf({ 'src/cart.js': IN_CENTS['src/cart.js'] }, findings(claim))).verdict).toBe('blocked');
  });

  test('blocks where the assertion was weakened', async () => {
    const weakened = CART_TEST.replace('assert.equal', 'assert.ok').replace(', 10)', ')');
    const claim = { ...BREAK, rewritten_test: { path: 'test/cart.test.js', quote: 'assert.ok(total(' } };
    const report = await reviewOf({ ...IN_CENTS, 'test/cart.test.js': weakened }, findings(claim));
    expect(report.findings.find(({ title }) => title === BREAK.title).blocking).toBe(true);
  });

  test('blocks where it breaks a requirement', async () => {
    expect((await reviewOf(IN_CENTS, findings({ ...BREAK, breaks: 'requirement' }))).verdict).toBe('blocked');
  });

  test('blocks an agent at its Stop hook', async () => {
    const { root, write } = shop();
    write(IN_CENTS);
    const input = JSON.stringify({ session_id: 'one' });
    const { stdout } = await sreview(['hook', 'stop'], { cwd: root, model: await fakeModel(findings(BREAK)), input });
    expect(JSON.parse(stdout)).toMatchObject({ decision: 'block', reason: expect.stringContaining(BREAK.title) });
  });

  test.skipIf(!hasBubblewrap()).each([
    ['Tidy the cart', true],
    ['Give the total in cents', false],
  ])('from a generator blocks unless the task asks for it: %s', async (task, blocking) => {
    const claim = aClaim({ ...BREAK, rewritten_test: { ...BREAK.rewritten_test, requirement: 'the total in cents' } });
    const requirements = [{ text: task, status: 'met', evidence: 'It is done.' }];
    const model = await fakeModel((request) =>
      isReviewer(request) ? verdictOn(request, { findings: [claim], requirements }) : generation(IN_CENTS),
    );
    const args = ['loop', task, '--test', TEST, '--max-rounds', '1', '--allow-test-changes', '--format', 'json'];
    const { json } = await sreview(args, { cwd: shop().root, model });
    expect(json.rounds[0].report.findings.find(({ title }) => title === BREAK.title).blocking).toBe(blocking);
  });
});

test.each([
  ['nothing', 'minor'],
  ['style', 'minor'],
  ['crash', 'major'],
])('a major finding that breaks %s is %s', async (breaks, severity) => {
  const model = await fakeModel(findings({ ...EMPTY_CART, repro: null, breaks }));
  const { json } = await sreview(['review', '--format', 'json'], { cwd: editedShop().root, model });
  expect(json.findings).toMatchObject([{ severity, blocking: severity === 'major' }]);
});
