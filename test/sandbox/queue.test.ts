import { availableParallelism } from 'node:os';
import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { JobQueue, jobsAtOnce } from '../../src/sandbox/queue.ts';

test('commands that could collide run one at a time, unless the user says otherwise', () => {
  const closed = { network: false, ports: [], paths: [] };
  expect(jobsAtOnce(closed, true)).toBe(Math.min(availableParallelism(), 8));
  expect(jobsAtOnce(closed, false)).toBe(1);
  for (const given of [{ network: true }, { ports: [5432] }, { paths: ['/run/db'] }]) {
    expect(jobsAtOnce({ ...closed, ...given }, true)).toBe(1);
    expect(jobsAtOnce({ ...closed, ...given, jobs: 3 }, true)).toBe(3);
  }
});

/** Jobs that give the most jobs that ran at once while they did. */
function countingJobs() {
  const state = { running: 0, runs: 0 };
  const job = async () => {
    state.runs++;
    let most = ++state.running;
    for (let step = 0; step < 3; step++) most = Math.max(most, await tick().then(() => state.running));
    state.running--;
    return most;
  };
  return { state, job };
}

test('jobs that were too slow beside others each run again alone', async () => {
  const queue = new JobQueue(3);
  const { job } = countingJobs();
  const timed = () => queue.runTimed(job, (most) => most > 1);
  const results = await Promise.all([timed(), timed(), ...Array.from({ length: 4 }, () => queue.run(job))]);
  expect(results).toEqual([1, 1, 3, 3, 3, 3]);
});

test('a job that was too slow by itself is not run again', async () => {
  const { state, job } = countingJobs();
  await new JobQueue(3).runTimed(job, () => true);
  expect(state.runs).toBe(1);
});

test('a job that throws while it runs alone gives every place back', async () => {
  const queue = new JobQueue(2);
  const { state, job } = countingJobs();
  const failing = () => (state.runs < 2 ? job() : Promise.reject(new Error('no')));
  await expect(Promise.all([queue.runTimed(failing, () => true), queue.run(job)])).rejects.toThrow('no');
  expect(await Promise.all([queue.run(job), queue.run(job)])).toEqual([2, 2]);
});
