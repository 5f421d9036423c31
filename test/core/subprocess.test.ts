import { expect, test } from 'vitest';
import { runOrThrow, runToEnd } from '../../src/core/subprocess.ts';

const shell = (script, options) => runToEnd('sh', ['-c', script], { env: process.env, ...options });

test('gives exact bytes and the exit code', async () => {
  const input = Buffer.from([0, 255, 13, 10]);
  expect(await shell('cat; echo no >&2; exit 4', { input })).toEqual({ exit: 4, stdout: input, stderr: 'no\n' });
});

test.each([
  ['too-long', 'yes', { maxBytes: 1000 }],
  ['timed-out', 'sleep 5 & wait', { timeoutMs: 20 }],
  ['failed', 'kill -9 $$', {}],
  ['failed', 'a \0 in an argument', {}],
  ['missing', 'true', { cwd: '/no/such/folder' }],
  [7, 'exit 7', { input: Buffer.alloc(1e6) }],
])('ends as %s for %j', async (exit, script, options) => {
  expect((await shell(script, options)).exit).toBe(exit);
});

test('a program that has to succeed says why it did not', async () => {
  await expect(runOrThrow('sh', ['-c', 'echo no room >&2; exit 1'])).rejects.toThrow('sh failed: no room');
});
