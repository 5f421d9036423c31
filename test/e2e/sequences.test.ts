// Random work on a repository, against a reviewer that finds a planted bug once and never again.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { publishedShop } from '../support/pushing.ts';
import { approve, findings, turns } from '../support/replies.ts';
import { BUGGY, BUGGY_LINE, EMPTY_CART, FIXED } from '../support/shop.ts';

const SEQUENCES = Number(process.env.TEST_SEQUENCES ?? 4);
const WORK = [
  'comment',
  'comment',
  'note',
  'commit',
  'commit',
  'amend',
  'rebase',
  'merge',
  'branch',
  'fix',
  'break',
  'break',
];
const GATES = ['review', 'reviewBranch', 'push', 'push', 'stop', 'stop', 'unrelated'];
const step = fc.tuple(fc.array(fc.constantFrom(...WORK), { minLength: 1, maxLength: 3 }), fc.constantFrom(...GATES));
const sequence = fc
  .tuple(fc.array(step, { minLength: 6, maxLength: 6 }), fc.nat(12))
  .map(([steps, dismissAt]) =>
    steps.flatMap(([work, gate], index) => [...work, ...(index === dismissAt ? ['dismiss'] : []), gate]),
  );

test
  .skipIf(!hasBubblewrap())
  .each(fc.sample(sequence, { seed: 12, numRuns: SEQUENCES }).map((names) => [names.join(' ')]))(
  'the bug never passes undismissed, and nothing else is blocked: %s',
  async (names) => {
    const { root, git, write, read, commit } = publishedShop();
    const model = await fakeModel(turns(findings(EMPTY_CART), approve));
    const run = (args, input) => sreview(args, { cwd: root, model, input });
    const hasBug = (revision) =>
      (revision ? git('show', `${revision}:src/cart.js`) : read('src/cart.js')).includes(BUGGY_LINE);
    const save = () => git('status', '--porcelain') && commit();
    git('switch', '-qc', 'work');
    write({ 'src/cart.js': BUGGY });
    const { id } = (await run(['review', '--format', 'json'])).json.findings[0];
    await run(['hook', 'stop'], '{"session_id": "s"}');

    let count = 0;
    let isDismissed = false;
    const expectExit = async (args, input, blocks) =>
      expect((await run(args, input)).code, args.join(' ')).toBe(blocks ? 1 : 0);
    const onMain = (change) => {
      save();
      git('switch', '-q', 'main');
      commit(change);
      git('push', '-q', 'origin', 'main');
      git('switch', '-q', '-');
    };
    const replace = (old, text) =>
      write({ 'src/cart.js': read('src/cart.js').replace(old.split('\n')[1], text.split('\n')[1]) });
    const actions = {
      comment: () => write({ 'src/cart.js': `${read('src/cart.js')}// ${count}\n` }),
      note: () => write({ [`note-${count}.txt`]: 'A note.\n' }),
      fix: () => replace(BUGGY, FIXED),
      break: () => replace(FIXED, BUGGY),
      commit: save,
      amend() {
        if (git('rev-list', 'main..HEAD') === '') return;
        git('add', '-A');
        git('commit', '-q', '--amend', '-m', `Amended ${count}`);
      },
      rebase() {
        onMain({ [`main-${count}.txt`]: 'Other work.\n' });
        git('rebase', '-q', 'main');
      },
      merge() {
        onMain({ [`main-${count}.txt`]: 'Other work.\n' });
        git('merge', '-q', '--no-edit', 'main');
      },
      branch: () => git('switch', '-qc', `work-${count}`),
      async dismiss() {
        await run(['dismiss', id, '--reason', 'No cart is empty.']);
        isDismissed = true;
      },
      async review() {
        if (git('status', '--porcelain'))
          await expectExit(['review'], undefined, hasBug() && !hasBug('HEAD') && !isDismissed);
      },
      async reviewBranch() {
        save();
        // A committed change's own dismissals do not count.
        await expectExit(['review', '--base', 'main'], undefined, hasBug());
      },
      async push() {
        save();
        const update = `HEAD ${git('rev-parse', 'HEAD').trim()} refs/heads/work ${'0'.repeat(40)}\n`;
        await expectExit(['hook', 'pre-push', 'origin'], update, hasBug() && !isDismissed);
      },
      async stop() {
        const { stdout } = await run(['hook', 'stop'], '{"session_id": "s", "stop_hook_active": false}');
        // The bug may be in the commit at which the agent last stopped unblocked, and fixed only in its files.
        const blocks = hasBug() && !hasBug(lastStart) && !isDismissed;
        expect(/"block"|BLOCKED/.test(stdout), stdout).toBe(blocks);
        if (!blocks) lastStart = git('rev-parse', 'HEAD').trim();
      },
      async unrelated() {
        save();
        git('switch', '-qc', `other-${count}`, 'main');
        commit({ 'src/cart.js': `${read('src/cart.js')}// Other work.\n` });
        await expectExit(['review', '--base', 'main'], undefined, false);
        git('switch', '-q', '-');
      },
    };
    let lastStart = git('rev-parse', 'main').trim();
    for (const name of names.split(' ')) {
      count++;
      await actions[name]();
    }
  },
);
