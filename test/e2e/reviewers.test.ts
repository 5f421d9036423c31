import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, call, findings, lastSaid, openingOf, systemOf, turns } from '../support/replies.ts';
import { CART, EMPTY_CART, EMPTY_CART_REPRO, editedShop, FIXED, TEST } from '../support/shop.ts';

const review = (cwd, model, ...args) => sreview(['review', ...args, '--format', 'json'], { cwd, model });
const fix = [{ path: 'src/cart.js', old: 'sum + line)', new: 'sum + line, 0)' }];

describe.skipIf(!hasBubblewrap())('a reviewer', () => {
  test("is told what is installed, the check's command, and only the end of a long passing output", async () => {
    const model = await fakeModel(approve);
    await review(editedShop(FIXED).root, model, '--test', `seq 1000 1230; ${TEST}`);
    const [request] = model.requests;
    expect(systemOf(request) + openingOf(request)).toMatch(/Installed here: .*node/);
    expect(openingOf(request)).toContain(TEST);
    expect(openingOf(request)).not.toContain('1100');
  });

  test('runs a command on both revisions in one call', async () => {
    const model = await fakeModel(turns(call('run', { command: 'cat src/cart.js', revision: 'both' }), approve));
    await review(editedShop(FIXED).root, model);
    for (const cart of [CART, FIXED]) expect(lastSaid(model.requests[1])).toContain(cart.trim());
  });

  test('tries a repro with its fix, and submits the id', async () => {
    const trial = call('try_repro', { repro: EMPTY_CART_REPRO, fix });
    const model = await fakeModel(turns(trial, findings({ ...EMPTY_CART, repro: 'r1' })));
    const { json } = await review(editedShop().root, model);
    expect(lastSaid(model.requests[1])).toMatch(/id: r1\nProven.*\nThe fix is verified/);
    expect(json.findings).toMatchObject([
      { proof: 'regression', repro: EMPTY_CART_REPRO, fix: { status: 'verified' } },
    ]);
  });

  test('is told of an id that it was never given', async () => {
    const model = await fakeModel(turns(findings({ ...EMPTY_CART, repro: 'r7' }), findings(EMPTY_CART)));
    const { json } = await review(editedShop().root, model);
    expect(lastSaid(model.requests[1])).toContain('findings[0].repro');
    expect(json.findings).toMatchObject([{ proof: 'regression' }]);
  });

  test('with --reviewers has a brief of its own, and findings that one fix cures are one', async () => {
    const other = {
      ...EMPTY_CART,
      title: 'No seed',
      quote: 'export function total(items) {',
      repro: { ...EMPTY_CART_REPRO, path: 'test/seed.js', command: 'node test/seed.js' },
    };
    const opinion = { title: 'No validation', path: 'src/cart.js', quote: '}', category: 'craft' };
    const model = await fakeModel((request) => {
      const said = openingOf(request);
      return findings(
        said.includes('removed and changed')
          ? { ...EMPTY_CART, fix }
          : said.includes('callers and state')
            ? other
            : opinion,
      )(request);
    });
    const { json } = await review(editedShop().root, model, '--reviewers', '3');
    expect(new Set(model.requests.map(openingOf)).size).toBe(3);
    expect(json.files).toHaveLength(1);
    expect(json.findings).toMatchObject([
      { proof: 'regression', fix: { status: 'verified' }, twins: [{ repro: {} }] },
      { title: 'No validation' },
    ]);
  });
});
