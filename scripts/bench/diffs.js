// The cases about reading and sending a diff.
import { join } from 'node:path';
import { compare, printTargets, ratio, run, size } from './measure.js';
import { makeProject, repeatRun } from './projects.js';
import { sdkAlone, sreview } from './tools.js';

const SMALL = { files: 200, changed: 3, edits: 3 };
const LARGE = { files: 300, changed: 300, edits: 4 };
const HIGH_CAP = ['--max-cost', '100'];

const describe = ({ diff, shape }) => `${size(diff.length)} in ${shape.changed} of ${shape.files} files`;

const review = ({ endpoint }, project, ...args) => ({
  ...sreview(endpoint.url, 'review', '--no-cache', ...args),
  project,
  measuresMemory: true,
});

/** sreview first, then all that it is compared with. */
function rivals(bench, project) {
  const outside = { ...review(bench), name: 'sreview, outside a repository', cwd: bench.environment.HOME };
  const tools = [review(bench), outside, sdkAlone(bench.endpoint.url, join(bench.scratch, 'floor')), ...bench.peers];
  return tools.map((tool) => ({ ...tool, project }));
}

export const DIFF_CASES = {
  async small(bench) {
    const project = await makeProject(SMALL, bench);
    const version = { ...sreview(bench.endpoint.url, '--version'), name: 'sreview --version' };
    const [own] = await compare(`small: ${describe(project)}`, [...rivals(bench, project), version], bench);
    printTargets([
      ['time over node', own.overNode, 11],
      ['requests', own.requests, 1],
      ['KB sent', own.bytes / 1000, 28],
    ]);
  },

  async large(bench) {
    const project = await makeProject(LARGE, bench);
    const [own] = await compare(`large: ${describe(project)}`, rivals(bench, project), bench);
    printTargets([
      ['time over node', own.overNode, 16],
      ["bytes sent over the diff's", own.overDiff, 1.7],
      ['MB of memory', own.megabytes, 150],
    ]);
  },

  async tenfold(bench) {
    const projects = [
      await makeProject(LARGE, bench),
      await makeProject({ ...LARGE, files: 3000, changed: 3000 }, bench),
    ];
    const rows = projects.map((project) => ({
      ...review(bench, project, ...HIGH_CAP),
      name: `sreview, ${describe(project)}`,
    }));
    const [large, tenfold] = await compare('tenfold: the large diff, and ten times as much', rows, bench);
    printTargets([['time over the large diff', ratio(tenfold.ms, large.ms), 12]]);
  },

  async 'one-file'(bench) {
    const shape = { files: 100, lines: 100_000 };
    const projects = [
      await makeProject({ ...shape, changed: 100 }, bench),
      await makeProject({ ...shape, changed: 1 }, bench),
    ];
    const rows = projects.map((project) => ({
      ...review(bench, project, ...HIGH_CAP),
      name: `sreview, ${describe(project)}`,
    }));
    const [spread, one] = await compare('one-file: 100,000 new lines', rows, bench);
    printTargets([['CPU for one file over 100 files', ratio(one.cpuMs, spread.cpuMs), 1.3]]);
  },

  async refusal(bench) {
    const project = await makeProject({ files: 1000, changed: 1000, lines: 1_000_000 }, bench);
    const piped = { ...review(bench, project), name: 'sreview, piped', exit: 3, says: 'over the cap' };
    const rows = [piped, { ...piped, name: 'sreview, from git', project: { root: project.root } }];
    const figures = await compare(`refusal: a million new lines, over the cost cap: ${describe(project)}`, rows, bench);
    const most = (name) => Math.max(...figures.map((each) => each[name]));
    printTargets([
      ['requests', most('requests'), 0],
      ['seconds', most('seconds'), 2],
      ['MB of memory', most('megabytes'), 200],
    ]);
  },

  async runs(bench) {
    const rows = [];
    for (const amount of [400, 4000]) {
      const project = await makeProject(SMALL, bench);
      await run(review(bench, project), bench);
      const says = repeatRun(project, amount);
      for (const format of ['text', 'json']) {
        const list = sreview(bench.endpoint.url, 'runs', '--format', format);
        rows.push({ ...list, name: `sreview runs, ${amount} as ${format}`, cwd: project.root, says });
      }
    }
    const [few, , many, json] = await compare('runs: listing stored runs', rows, bench);
    printTargets([
      ['time for 4,000 over 400', ratio(many.ms, few.ms), 10],
      ['time for text over JSON', ratio(many.ms, json.ms), 1.5],
    ]);
  },
};
