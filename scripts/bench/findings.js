// The cases in which the scripted reviewer reports bugs, each with a repro and a fix.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { compare, printTargets, probe } from './measure.js';
import { filesFrom, makeRepository, modules } from './projects.js';
import { reviewOf } from './tools.js';

const RIGHT = 'amount >= LIMIT';
const WRONG = 'amount > LIMIT';
const REPRO = 'node repro-';

const pathOf = (index) => `lib/shipping-${index}.js`;
const code = (test) => `const LIMIT = 50;\n\nexports.isFree = function (amount) {\n  return ${test};\n};\n`;

const testOf = (index) => `const { isFree } = require('../${pathOf(index)}');
require('node:test')('a large order ships free', () => require('node:assert').ok(isFree(80)));\n`;

const findingAt = (index) => ({
  title: `An order of exactly 50 pays for shipping by route ${index}`,
  detail: 'The limit itself is now left out.',
  scenario: 'An order of 50.',
  criterion: 'Correctness',
  quote: `return ${WRONG};`,
  repro: {
    path: `repro-${index}.js`,
    content: `if (!require('./${pathOf(index)}').isFree(50)) {\n  console.log('50 is not free');\n  process.exitCode = 1;\n}\n`,
    command: `${REPRO}${index}.js`,
    expect: '50 is not free',
  },
  fix: [{ path: pathOf(index), old: WRONG, new: RIGHT }],
  path: pathOf(index),
  line: 4,
  breaks: 'wrong-data',
  category: 'functionality',
  severity: 'major',
});

/** The change brings one bug to each of `bugs` files. */
function projectWith(bugs, otherFiles, bench) {
  const versions = [RIGHT, WRONG].map((test) => filesFrom(bugs, (index) => [pathOf(index), code(test)]));
  const tests = filesFrom(bugs, (index) => [`test/shipping-${index}.test.js`, testOf(index)]);
  return makeRepository(bench, { ...otherFiles, ...tests, ...versions[0] }, versions[1]);
}

/** A first review, in which every check passes, and each of `bugs` findings is proven and has its fix verified. */
function reviewFinding(bugs, project, checks, bench) {
  const findings = Array.from({ length: bugs }, (_, index) => findingAt(index));
  const row = reviewOf(bench, project, ['--no-cache', ...checks.flatMap((check) => ['--test', check])], (report) => {
    assert.deepEqual(
      report.checks.map(({ status }) => status),
      checks.map(() => 'passed'),
    );
    assert.deepEqual(
      report.findings.map(({ proof, fix }) => [proof, fix?.status]),
      findings.map(() => ['regression', 'verified']),
    );
  });
  // Or else the last round's findings would be open, and have their repros run too.
  const before = () => rmSync(join(project.root, '.git', 'sreview'), { recursive: true, force: true });
  return { ...row, name: `sreview, ${bugs} findings`, findings, exit: bugs > 0 ? 1 : 0, before };
}

/** The time that the findings add to a review, over the number of times that a repro was run. */
async function timeForEachRun(name, { bugs, files, most }, bench) {
  const project = await projectWith(bugs, modules(files), bench);
  const rows = [0, bugs].map((amount) => reviewFinding(amount, project, ['true'], bench));
  // This run also warms the caches.
  const runs = (await probe(rows[1], bench)).commands.filter((command) => command.includes(REPRO)).length;
  assert.ok(runs >= 4 * bugs, `Only ${runs} runs of ${bugs} repros were seen.`);
  const title = `${name}: ${runs} runs, in a tree of ${files + 2 * bugs} files`;
  const [without, withFindings] = await compare(title, rows, { ...bench, startsCold: true });
  printTargets([['seconds for each run', (withFindings.seconds - without.seconds) / runs, most]]);
}

export const FINDING_CASES = {
  repros: (bench) => timeForEachRun('repros', { bugs: 5, files: 0, most: 0.15 }, bench),

  'large-tree': (bench) => timeForEachRun('large-tree', { bugs: 2, files: 20_000, most: 0.5 }, bench),

  async whole(bench) {
    const project = await projectWith(5, modules(200), bench);
    const checks = ['node --test test/*.test.js', 'for file in lib/*.js; do node --check $file || exit; done'];
    const title = 'whole: two checks, and five findings with repros and fixes';
    await compare(title, [reviewFinding(5, project, checks, bench)], bench);
  },
};
