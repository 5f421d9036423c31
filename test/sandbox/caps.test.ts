import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { psMeter } from '../../src/sandbox/caps.ts';
import { makeRepository } from '../support/repository.ts';
import { LIMIT, MODES, markedSleep, outputOf, startSandbox } from './support.ts';

const holding = (megabytes) => `globalThis.held = Buffer.alloc(${megabytes} * 2 ** 20, 1); setTimeout(() => {}, 30000)`;
const stoppedBy = (pattern) => ({ exitCode: null, timedOut: false, obstacle: expect.stringMatching(pattern) });

describe.each(MODES)('caps (%s)', (mode) => {
  const open = async () =>
    (await startSandbox(makeRepository({ a: '' }).root, mode, { maxMemory: 150, maxProcesses: 20 })).open();

  test("count the memory of all of a command's processes, but not what they only reserve", async () => {
    const copy = await open();
    const each = `node -e '${holding(80)}'`;

    expect(await copy.run(`${each} & ${each}`, LIMIT)).toMatchObject(stoppedBy(/150 MB.*--max-memory/));
    const reserve =
      'const memory = new WebAssembly.Memory({ initial: 30000 }); setTimeout(() => console.log(memory.buffer.byteLength), 300)';
    expect(await outputOf(copy, `node -e '${reserve}'`)).toBe('1966080000');
  });

  test('count processes, and end them all', async () => {
    const sleep = markedSleep();
    const result = await (await open()).run(`for n in $(seq 30); do (${sleep.command} &); done; sleep 30`, LIMIT);

    expect(result).toMatchObject(stoppedBy(/20 processes.*--max-processes/));
    await expect.poll(sleep.living, { timeout: 60_000 }).toBe(0);
  });

  test('hold for a long-lived program', async () => {
    const copy = await open();
    await once(await copy.spawn(['node', '-e', holding(200)], { readable: [], writable: [] }), 'exit');

    expect(copy.breach()).toContain('--max-memory');
  });
});

test('without /proc, ps finds the processes and their memory', async () => {
  const child = spawn('sh', ['-c', 'sleep 30 & sleep 30 & echo; wait'], { detached: true });
  onTestFinished(() => {
    process.kill(-child.pid);
  });
  await once(child.stdout, 'data');
  const { kilobytes } = await psMeter(child.pid)();

  expect(kilobytes.size).toBe(3);
  expect(kilobytes.get(child.pid)).toBeGreaterThan(0);
});
