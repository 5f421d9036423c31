// Runs whole processes in turn, and prints what they took. A row is a tool from tools.js with the `project` to run it
// in, its `exit` code if that is not 0, and perhaps some text that it `says`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const NODE = { name: 'node -e 0', command: [process.execPath, '-e', '0'] };
const MS_PER_TICK = 10;

/** User and system time of all the children that have ended, and of theirs. Only Linux tells it. */
function childrenCpuMs() {
  if (process.platform !== 'linux') return Number.NaN;
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ').slice(13, 15);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

/** A run that ends any other way than it should is an error, since it may have been quick for the wrong reason. */
export async function run(
  { name, command: [program, ...args], env, cwd, project, exit = 0, says = '' },
  { environment, endpoint },
) {
  const [started, cpuBefore] = [performance.now(), childrenCpuMs()];
  const child = spawn(program, args, { cwd: cwd ?? project?.root, env: { ...environment, ...env } });
  child.stdin.on('error', () => {}).end(project?.diff ?? '');
  const chunks = [];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => chunks.push(chunk));
  const [code] = await once(child, 'close');
  const [ms, cpuMs] = [performance.now() - started, childrenCpuMs() - cpuBefore];
  const output = Buffer.concat(chunks).toString();
  if (code !== exit || !output.includes(says)) throw new Error(`${name} ended with ${code}:\n${output}`);
  return { ms, cpuMs, bodies: endpoint.bodies.splice(0) };
}

/** Of sreview's own process, in a run that is not timed. */
async function peakMegabytes({ command: [node, ...args], ...row }, bench) {
  const file = join(bench.scratch, 'peak');
  // On Linux, maxRSS starts from the parent's size, so the process's own high-water mark is read instead.
  const hook = `const fs = require('node:fs');
    const own = () => /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1];
    const peak = () => (process.platform === 'linux' ? own() : process.resourceUsage().maxRSS);
    process.on('exit', () => fs.writeFileSync(${JSON.stringify(file)}, String(peak())));`;
  // With --import, Node would also start its module loader, which takes memory.
  writeFileSync(`${file}.cjs`, hook);
  await run({ ...row, command: [node, '--require', `${file}.cjs`, ...args] }, bench);
  return (Number(readFileSync(file, 'utf8')) * 1024) / 1e6;
}

/** Throws unless each changed line was sent as often as the diff has it. */
function requireEveryLine(diff, bodies) {
  const sent = new Map();
  const prompts = bodies.flatMap((body) => JSON.parse(body).messages[0].content.map(({ text }) => text));
  for (const line of prompts.join('\n').match(/(?<=^[ \d]+)[-+].*/gm) ?? []) sent.set(line, (sent.get(line) ?? 0) + 1);
  for (const line of diff.toString().match(/^(?!--- |\+\+\+ )[-+].*/gm)) {
    if (!sent.get(line)) throw new Error(`This line was never sent: ${line}`);
    sent.set(line, sent.get(line) - 1);
  }
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
export const size = (bytes) => (bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(2)} MB`);
const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);

function printHead(cells) {
  console.log();
  printRow(cells);
  printRow(cells.map(() => '---'));
}

/** The median of each round's own ratio of two lists of times. */
export const ratio = (times, others) => median(times.map((time, round) => time / others[round]));

/** Takes the rows in turn, round after round, so that a change in the machine's load meets them all alike. */
export async function compare(title, rows, bench) {
  const results = [NODE, ...rows].map((row) => ({ row, ms: [], cpuMs: [] }));
  // The first round only warms the file cache.
  for (let round = 0; round <= bench.rounds; round++) {
    for (const result of results) {
      const { ms, cpuMs, bodies } = await run(result.row, bench);
      if (round === 0) continue;
      result.ms.push(ms);
      result.cpuMs.push(cpuMs);
      // Only the last round's requests are kept, since a large parent is slow to start processes.
      if (round === bench.rounds) result.bodies = bodies;
    }
  }
  console.log(`\n${title}`);
  printHead(['', 'median', 'best', 'over node', 'CPU', 'requests', 'sent', "over the diff's", 'peak memory']);
  const figures = [];
  for (const { row, ms, cpuMs, bodies } of results) {
    const isReview = row.name.startsWith('sreview') && row.command.includes('review');
    if (isReview && !row.exit) requireEveryLine(row.project.diff, bodies);
    const overNode = ratio(ms, results[0].ms);
    const bytes = bodies.reduce((sum, body) => sum + body.length, 0);
    const overDiff = bytes && bytes / row.project.diff.length;
    const megabytes = isReview ? await peakMegabytes(row, bench) : null;
    printRow([
      row.name,
      ...[median(ms), Math.min(...ms)].map((time) => `${Math.round(time)} ms`),
      `${overNode.toFixed(1)}×`,
      Number.isNaN(cpuMs[0]) ? '' : `${median(cpuMs)} ms`,
      ...(bytes > 0 ? [bodies.length, size(bytes), `${overDiff.toFixed(2)}×`] : ['', '', '']),
      isReview ? `${Math.round(megabytes)} MB` : '',
    ]);
    figures.push({
      ms,
      cpuMs,
      seconds: median(ms) / 1000,
      overNode,
      requests: bodies.length,
      bytes,
      overDiff,
      megabytes,
    });
  }
  return figures.slice(1);
}

/** Each is a name, a figure and the most that it should be. A miss is no error, since a busy machine can cause one. */
export function printTargets(targets) {
  printHead(['target', 'measured', 'at most', '']);
  for (const [name, figure, most] of targets)
    printRow([
      name,
      Number(figure.toFixed(2)),
      most,
      Number.isNaN(figure) ? 'not known' : figure <= most ? 'met' : 'MISSED',
    ]);
}
