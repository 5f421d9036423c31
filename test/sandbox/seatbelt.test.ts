// The library's Linux back end lets a command read whatever it may write, so only the macOS profile shows these faults.
import { execFileSync } from 'node:child_process';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { SandboxManager } from '@anthropic-ai/sandbox-runtime';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { isWithin } from '../../src/core/paths.ts';
import { tryRuntime } from '../../src/sandbox/runtime.ts';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { outputOf, SANDBOXES, startSandbox } from './support.ts';

/** Gathers the profile that macOS would get for each command. The command still runs on this system's back end. */
function recordProfiles() {
  const profiles = [];
  const wrap = SandboxManager.wrapWithSandbox;
  const spy = vi.spyOn(SandboxManager, 'wrapWithSandbox').mockImplementation(async (...args) => {
    const { platform } = process;
    Object.defineProperty(process, 'platform', { value: 'darwin' });
    const command = await wrap(...args).finally(() => Object.defineProperty(process, 'platform', { value: platform }));
    const words = execFileSync('sh', ['-c', `printf '%s\\0' ${command}`], { encoding: 'utf8' }).split('\0');
    profiles.push(words.find((word) => word.startsWith('(version 1)')));
    return wrap(...args);
  });
  onTestFinished(() => spy.mockRestore());
  return profiles;
}

/** In a profile the last rule that matches decides. */
function allows(profile, operation, path) {
  const deciding = profile.split(/\n(?=\()/).findLast((rule) => {
    const folders = [...rule.matchAll(/\(subpath (".*?")\)/g)].map(([, quoted]) => JSON.parse(quoted));
    const isAbout = rule.split(/[\s)]/)[1] === operation;
    return isAbout && (rule.trim() === `(allow ${operation})` || folders.some((folder) => isWithin(path, folder)));
  });
  return deciding?.startsWith('(allow') ?? false;
}

const accessTo = (profile, path) => ['read', 'write'].filter((kind) => allows(profile, `file-${kind}*`, path)).join();

describe.runIf(SANDBOXES.includes('sandbox-runtime'))('the macOS profile', () => {
  test("opens a command's own folders, and not the repository, HOME or another copy", async () => {
    const profiles = recordProfiles();
    const { root } = makeRepository({ 'a.txt': 'one' });
    const lent = scratchFolder();
    const { open } = await startSandbox(root, 'sandbox-runtime', { paths: [lent] });
    const [copy, other] = [await open(), await open()];
    const own = [copy.folder, ...(await outputOf(copy, 'echo "$HOME"; echo "$TMPDIR"')).split('\n')];
    const accessIn = (folder) => accessTo(profiles[0], join(folder, 'a.txt'));

    expect(own.map(accessIn)).toEqual(Array(3).fill('read,write'));
    expect([lent, '/usr/bin'].map(accessIn)).toEqual(['read', 'read']);
    expect([root, homedir(), other.folder, dirname(copy.folder)].map(accessIn)).toEqual(Array(4).fill(''));
  });

  test('of the probe opens a copy inside a denied folder', async () => {
    const profiles = recordProfiles();
    expect(await tryRuntime(process.env)).toBeNull();
    const [, copy] = /subpath "([^"]+\/project)"/.exec(profiles[0]);
    expect([join(copy, 'file'), join(copy, '../private')].map((path) => accessTo(profiles[0], path))).toEqual([
      'read,write',
      '',
    ]);
  });

  test.each([
    ['cannot read its copy', (command) => `cd .. && ${command}`, 'file'],
    ['confines nothing', (command) => command, 'a denied file was read'],
  ])('the probe fails for a sandbox that %s', async (_, wrap, words) => {
    const spy = vi.spyOn(SandboxManager, 'wrapWithSandbox').mockImplementation(async (command) => wrap(command));
    onTestFinished(() => spy.mockRestore());
    expect(await tryRuntime(process.env)).toContain(words);
  });
});
