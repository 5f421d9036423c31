// Runs whole processes in turn, and prints what they took. A row is a tool from tools.js with the `project` to run it
// in. It may have a step to take `before` each run, and `findings` for the endpoint to give. Each run must end with its
// `exit` code, print what it `says`, and pass its `verify`.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';

const NODE = { name: 'node -e 0', command: [process.execPath, '-e', '0'] };
const PROBE = fileURLToPath(new URL('probe.cjs', import.meta.url));
const MS_PER_TICK = 10;

/** User and system time of all the children that have ended, and of theirs. Only Linux tells it. */
function childrenCpuMs() {
  if (process.platform !== 'linux') return Number.NaN;
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ').slice(13, 15);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

/** A run that ends any other way than it should is an error, since it may have been quick for the wrong reason. */
export async function run(row, { environment, endpoint }) {
  const { name, command, env, cwd, project, findings = [], exit = 0, says = '' } = row;
  row.before?.();
  endpoint.findings = findings;
  const [started, cpuBefore] = [performance.now(), childrenCpuMs()];
  const child = spawn(command[0], command.slice(1), {
    cwd: cwd ?? project?.root,
    env: { ...environment, ...env },
    stdio: [project?.diff ? 'pipe' : 'ignore', 'pipe', 'pipe'],
  });
  child.stdin?.on('error', () => {}).end(project.diff);
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  const [ms, cpuMs] = [performance.now() - started, childrenCpuMs() - cpuBefore];
  const result = { ms, cpuMs, stdout, bodies: endpoint.bodies.splice(0) };
  try {
    assert.equal(code, exit, 'exit code');
    assert.ok((stdout + stderr).replace(/\s+/g, ' ').includes(says), `it should say "${says}"`);
    row.verify?.(result);
  } catch (error) {
    throw new Error(`${name} did not do what is measured (${error.message}):\n${stdout}${stderr}`);
  }
  return result;
}

/** What probe.cjs sees of sreview's own process, in a run that is not timed. */
export async function probe({ command: [node, ...args], ...row }, bench) {
  const file = join(bench.scratch, 'probe.json');
  // With --import, Node would also start its module loader, which takes memory.
  await run({ ...row, command: [node, '--require', PROBE, ...args], env: { ...row.env, BENCH_PROBE: file } }, bench);
  return JSON.parse(readFileSync(file, 'utf8'));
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
  // Round 0 only warms the caches.
  for (let round = bench.startsCold ? 1 : 0; round <= bench.rounds; round++) {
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
    const diff = row.project?.diff;
    const isReview = row.name.startsWith('sreview') && row.command.includes('review');
    if (isReview && diff && !row.exit) requireEveryLine(diff, bodies);
    const overNode = ratio(ms, results[0].ms);
    const bytes = bodies.reduce((sum, body) => sum + body.length, 0);
    const overDiff = diff && bytes / diff.length;
    const megabytes = row.measuresMemory ? (await probe(row, bench)).megabytes : null;
    printRow([
      row.name,
      ...[median(ms), Math.min(...ms)].map((time) => `${Math.round(time)} ms`),
      `${overNode.toFixed(1)}×`,
      Number.isNaN(cpuMs[0]) ? '' : `${median(cpuMs)} ms`,
      ...(bytes > 0 ? [bodies.length, size(bytes), diff ? `${overDiff.toFixed(2)}×` : ''] : ['', '', '']),
      megabytes ? `${Math.round(megabytes)} MB` : '',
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
