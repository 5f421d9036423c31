import { expect, test } from 'vitest';
import { probeSandbox, remedyFor } from '../../src/sandbox/probe.ts';
import { tryRuntime } from '../../src/sandbox/runtime.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { outputOf, SANDBOXES, setEnv, startSandbox, writePrograms } from './support.ts';

const linux = process.platform === 'linux';

test.runIf(linux)('a missing bubblewrap is named', async () => {
  setEnv({ PATH: scratchFolder() });

  expect(await probeSandbox(process.env)).toEqual({
    kind: 'unavailable',
    advice: expect.stringContaining('install bubblewrap'),
  });
});

test.runIf(linux)('where bubblewrap cannot start, commands run unconfined and the advice says why', async () => {
  const bin = scratchFolder();
  writePrograms(bin, { bwrap: 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1' });
  setEnv({ PATH: `${bin}:${process.env.PATH}`, ANTHROPIC_API_KEY: 'dummy-key' });
  const { sandbox, open } = await startSandbox(makeRepository({ 'a.txt': 'one' }).root, 'auto');

  expect(sandbox).toMatchObject({ kind: 'unavailable', advice: expect.stringContaining('setting up uid map') });
  expect(await outputOf(await open(), 'cat a.txt; echo $ANTHROPIC_API_KEY')).toBe('one');
});

test('the remedy fits the machine', () => {
  expect(remedyFor({ container: true, appArmor: true })).toContain('--security-opt');
  expect(remedyFor({ container: false, appArmor: true })).toContain('apparmor_restrict_unprivileged_userns');
  expect(remedyFor({ container: false, appArmor: false })).toContain('max_user_namespaces');
});

test.runIf(SANDBOXES.includes('sandbox-runtime'))('sandbox-runtime is probed by starting it', async () => {
  expect(await tryRuntime(process.env)).toBeNull();

  const bin = scratchFolder();
  writePrograms(bin, { bwrap: 'echo refused >&2; exit 1' });
  setEnv({ PATH: `${bin}:${process.env.PATH}` });
  expect(await tryRuntime(process.env)).toBe('refused');
});
