// The cases about running a project's checks.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { compare, printTargets, ratio, run } from './measure.js';
import { makeRepository, modules, writeFiles } from './projects.js';
import { TOOLCHAINS } from './toolchains.js';
import { byHand, reviewOf } from './tools.js';

const SLOW_CHECK = 'sleep 5 && node --test';

/** The output of a review's one check, which must have run and passed. */
function outputOfCheck({ checks }) {
  assert.deepEqual(
    checks.map(({ status, reused = false }) => ({ status, reused })),
    [{ status: 'passed', reused: false }],
  );
  return checks[0].output;
}

/** A file is edited before every run, as between two reviews, so that no result can be reused. */
async function againstByHand(name, bench) {
  const { program, needs = [], env, command, files, edit, shows, install } = TOOLCHAINS[name];
  const folders = program ? process.env.PATH.split(delimiter).filter((each) => existsSync(join(each, program))) : [];
  const missing = program && folders.length === 0 ? program : needs.find((path) => !existsSync(path));
  if (missing) return console.log(`\n${name}: skipped, since ${missing} is not installed`);
  const PATH = [...folders.slice(0, 1), bench.environment.PATH].join(delimiter);

  let edits = 0;
  const project = await makeRepository(bench, { ...files, ...edit(edits) });
  install?.(project.root);
  const before = () => writeFiles(project.root, edit(++edits));
  const requireEdit = (output) => assert.ok(output.includes(shows(edits)), `it should print "${shows(edits)}"`);
  const rows = [
    { ...byHand(project, command), before, verify: ({ stdout }) => requireEdit(stdout) },
    { ...reviewOf(bench, project, ['--test', command], (report) => requireEdit(outputOfCheck(report))), before },
  ];
  const environment = { ...bench.environment, ...env, PATH };
  const [hand, own] = await compare(`${name}: from the second review on`, rows, { ...bench, environment });
  printTargets([['seconds, against 1.3× by hand plus 1', own.seconds, Number((1.3 * hand.seconds + 1).toFixed(2))]]);
}

/** The change ends a loop that never ended, and adds the test for it. */
function projectThatHung(bench) {
  const count = (test) => `exports.countDown = (n) => {\n  while (${test}) n -= 2;\n  return n;\n};\n`;
  const test = (n) => `require('node:test')('from ${n}', () => void require('../count.js').countDown(${n}));\n`;
  const edits = { 'count.js': count('n > 0'), 'test/odd.test.js': test(3) };
  return makeRepository(bench, { 'count.js': count('n !== 0'), 'test/even.test.js': test(4) }, edits);
}

export const CHECK_CASES = {
  ...Object.fromEntries(Object.keys(TOOLCHAINS).map((name) => [name, (bench) => againstByHand(name, bench)])),

  // The check does nothing, so all of the time is sreview's own.
  async check(bench) {
    const project = await makeRepository(bench, modules(20_000), { 'limit.js': 'exports.LIMIT = 1;\n' });
    const row = reviewOf(bench, project, ['--no-cache', '--test', 'true'], outputOfCheck);
    await compare('check: one that does nothing, in a tree of 20,000 files', [row], bench);
  },

  async hang(bench) {
    const project = await projectThatHung(bench);
    const row = { ...reviewOf(bench, project, ['--no-cache', '--test', SLOW_CHECK], outputOfCheck), says: 'not known' };
    // Nearly all of the time is spent waiting, so one round is enough.
    const once = { ...bench, rounds: 1, startsCold: true };
    const [hand, own] = await compare(
      'hang: new tests that never end on the old code',
      [byHand(project, SLOW_CHECK), row],
      once,
    );
    printTargets([["further time, over the check's", ratio(own.ms, hand.ms) - 1, 5]]);
  },

  async again(bench) {
    const project = await makeRepository(bench, modules(200), { 'limit.js': 'exports.LIMIT = 1;\n' });
    const args = ['--test', SLOW_CHECK];
    await run(reviewOf(bench, project, args, outputOfCheck), bench);
    const row = reviewOf(bench, project, args, ({ checks, model }) => {
      assert.ok(checks[0].reused, 'the check should be reused');
      assert.ok(model, "it should have a model's review");
    });
    const [own] = await compare('again: a second review of the same code, with a check that takes 5 s', [row], bench);
    printTargets([['requests', own.requests, 0]]);
  },
};
