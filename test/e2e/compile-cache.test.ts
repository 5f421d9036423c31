import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';

function setUp() {
  const home = mkdtempSync(join(tmpdir(), 'compile-cache-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const launcher = `require(${JSON.stringify(packagePath('bin', 'compile-cache.js'))}).requireCached(__dirname + '/bundle')`;
  writeFileSync(join(home, 'launcher.cjs'), launcher);
  const run = (word: string, env = {}) => {
    writeFileSync(join(home, 'bundle'), `process.stdout.write('${word}')`);
    const options = { cwd: home, env: { HOME: home, ...env }, encoding: 'utf8' } as const;
    const { status, stdout, stderr } = spawnSync(process.execPath, ['launcher.cjs', 'review'], options);
    expect({ status, stdout, stderr }).toEqual({ status: 0, stdout: word, stderr: '' });
  };
  const install = createHash('sha256').update(join(home, 'bundle')).digest('hex').slice(0, 8);
  const file = join(home, '.cache', 'sreview', `bytecode-${process.version}-${process.arch}-${install}`);
  return { home, run, file };
}

test('bytecode is stored privately and reused, but never for other source of the same length', () => {
  const { run, file } = setUp();
  run('one');
  const { ino, mode } = statSync(file);
  expect(mode & 0o777).toBe(0o600);
  run('one');
  expect(statSync(file).ino).toBe(ino);
  run('two');
});

test.each([
  ['damaged', (file: string) => writeFileSync(file, readFileSync(file, 'latin1').replace('one', 'bad'), 'latin1')],
  ['empty', (file: string) => writeFileSync(file, '')],
  ['open to others', (file: string) => chmodSync(file, 0o666)],
])('a cache that is %s is replaced', (_, spoil) => {
  const { run, file } = setUp();
  run('one');
  spoil(file);
  const { ino } = statSync(file);
  run('one');
  expect(statSync(file).ino).not.toBe(ino);
});

test('a cache folder that cannot be made is done without, and a relative one is not used', () => {
  const { home, run } = setUp();
  run('one', { XDG_CACHE_HOME: join(home, 'bundle') });
  run('one', { XDG_CACHE_HOME: 'relative', HOME: 'relative' });
  expect(readdirSync(home).sort()).toEqual(['bundle', 'launcher.cjs']);
});
