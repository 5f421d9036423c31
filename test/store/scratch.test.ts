import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { openScratch } from '../../src/store/scratch.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

test('clears what dead processes left, and spares all else', async () => {
  const live = await openScratch(process.env);
  expect(statSync(live.folder).mode & 0o777).toBe(0o700);
  const [, pid, start, namespace] = basename(live.folder).split('-');
  const dead = spawnSync('true').pid;
  const plant = (name) => {
    const folder = join(dirname(live.folder), `sreview-${name}`);
    writeFiles(folder, { 'cache/file': 'x' });
    return folder;
  };
  const abandoned = plant(`${dead}-${start}-${namespace}-aaaaaa`);
  chmodSync(join(abandoned, 'cache'), 0o500);
  const reusedPid = plant(`${pid}-1-${namespace}-aaaaaa`);
  const otherContainer = plant(`${dead}-${start}-1-aaaaaa`);
  const ancient = plant(`${dead}-${start}-1-bbbbbb`);
  utimesSync(ancient, 0, 0);
  const unrelated = plant('notes');
  symlinkSync(unrelated, join(dirname(live.folder), `sreview-${dead}-${start}-${namespace}-linked`));

  await (await openScratch(process.env)).dispose();
  expect([abandoned, ancient].filter(existsSync)).toEqual([]);
  expect(existsSync(reusedPid)).toBe(!existsSync('/proc/self/stat'));
  expect([live.folder, otherContainer, join(unrelated, 'cache/file')].map(existsSync)).toEqual([true, true, true]);
});

test('disposes of locked subfolders without following links', async () => {
  const { folder, dispose } = await openScratch(process.env);
  const outside = scratchFolder();
  writeFiles(outside, { kept: 'x' });
  mkdirSync(join(folder, 'a/b'), { recursive: true });
  symlinkSync(outside, join(folder, 'a/b/link'));
  chmodSync(join(folder, 'a/b'), 0);
  chmodSync(join(folder, 'a'), 0o500);
  await dispose();
  expect([existsSync(folder), existsSync(join(outside, 'kept'))]).toEqual([false, true]);
});

test('a temporary folder that is not there is a usage error', async () => {
  vi.stubEnv('TMPDIR', join(scratchFolder(), 'absent'));
  await expect(openScratch(process.env)).rejects.toThrow(UsageError);
  vi.unstubAllEnvs();
});
