import { describe, expect, test } from 'vitest';
import { tryCheck } from '../../src/app/check-trial.ts';
import { withBuild } from '../../src/checks/commands/build.ts';
import { CheckMemory } from '../../src/checks/commands/memory.ts';
import { CheckRunner } from '../../src/checks/commands/runner.ts';
import { silentProgress } from '../../src/core/progress.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { CheckResultStore } from '../../src/store/check-results.ts';
import { bubblewrap, setEnv, startSandbox, writePrograms } from '../sandbox/support.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';

describe.runIf(bubblewrap)('what a check can see', () => {
  const fingerprintOf = async (root, settings, mode = 'bubblewrap') => {
    const { sandbox, tree } = await startSandbox(root, mode, settings);
    const seen = await sandbox.fingerprint(tree);
    return seen && seen.files + seen.git;
  };

  test('has another fingerprint after each kind of change, and the same after a run by hand', async () => {
    const { root, write, git } = makeRepository({
      'a.js': '1',
      '.gitignore': 'node_modules\n',
      'go.sum': 'example.com/Dep v1.0.0 h1:x\n',
      'Cargo.lock': '[[package]]\nname = "dep"\nversion = "1.0.0"\n',
    });
    const [downloads, crate] = [scratchFolder(), 'registry/src/index/dep-1.0.0'];
    const module = 'mod/example.com/!dep@v1.0.0/dep.go';
    writeFiles(downloads, { [module]: '1', [`${crate}/src/lib.rs`]: '1', [`${crate}/.cargo-ok`]: '' });
    setEnv({ CARGO_HOME: downloads, GOMODCACHE: `${downloads}/mod` });
    const tools = scratchFolder();
    write({ 'node_modules/p/lib/deep/er/index.js': '1' });
    writePrograms(tools, { 'bin/tool': 'echo 1' });
    writeFiles(tools, { 'lib/tool/1/library': '' });
    setEnv({ PATH: `${tools}/bin:${process.env.PATH}` });
    const seen = [await fingerprintOf(root)];
    write({ 'node_modules/.vite/results.json': '{}' });
    expect(await fingerprintOf(root)).toBe(seen[0]);

    const changes = {
      tree: () => write({ 'a.js': '2' }),
      index: () => git('add', 'a.js'),
      commit: () => git('commit', '-qm', 'Two'),
      branch: () => git('branch', 'develop', 'HEAD~'),
      dependency: () => write({ 'node_modules/p/lib/deep/er/index.js': '2' }),
      module: () => writeFiles(downloads, { [module]: '2' }),
      crate: () => writeFiles(downloads, { [`${crate}/src/lib.rs`]: '2' }),
      program: () => writePrograms(tools, { 'bin/tool': 'echo 2' }),
      toolchain: () => writeFiles(tools, { 'lib/tool/1/more': '' }),
      variable: () => setEnv({ TZ: 'Asia/Tokyo' }),
      'git setting': () => git('config', 'core.autocrlf', 'input'),
    };
    for (const [name, change] of Object.entries(changes)) {
      change();
      const fingerprint = await fingerprintOf(root);
      expect(seen, name).not.toContain(fingerprint);
      seen.push(fingerprint);
    }
    expect(seen).not.toContain(await fingerprintOf(root, { env: { MODE: 'strict' } }));
    const { sandbox, tree } = await startSandbox(root, 'bubblewrap');
    expect(await withBuild(sandbox, { command: 'make' }).fingerprint(tree)).not.toEqual(
      await sandbox.fingerprint(tree),
    );
  }, 300_000);

  test('has none with the network, a port, a further path or no sandbox', async () => {
    const { root } = makeRepository({ 'a.js': '1' });
    for (const settings of [{ network: true }, { ports: [1] }, { paths: [scratchFolder()] }])
      expect(await fingerprintOf(root, settings)).toBeNull();
    expect(await fingerprintOf(root, {}, 'none')).toBeNull();
  });
});

describe.runIf(bubblewrap)('a remembered pass', () => {
  /** A check that is flaky at will: `breaks` swaps its command after the memory has seen it. */
  async function flakyCheck() {
    const { sandbox: real, trees, tree } = await startSandbox(makeRepository({ 'a.js': '' }).root, 'bubblewrap');
    const store = new CheckResultStore(scratchFolder());
    const check = { name: 'lint', command: 'true' };
    const runner = ({ isOn = true, breaks = false } = {}) => {
      const openCopy = async (...args) => {
        const copy = await real.openCopy(...args);
        return { ...copy, run: (command, limits) => copy.run(breaks ? 'false' : command, limits) };
      };
      const parts = { sandbox: async () => ({ ...real, openCopy }), timeoutSeconds: 60 };
      const memory = new CheckMemory(store, { ...parts, isOn });
      const rest = { masker: createMasker([]), progress: silentProgress, knownFailing: [], oldFailures: 'block' };
      return new CheckRunner({ ...parts, ...rest, trees, memory });
    };
    const run = async (options, other = {}) => {
      const { status, reused } = await runner(options).run({ ...check, ...other }, { base: tree, head: tree });
      return reused ? 'reused' : status;
    };
    const trial = (options) => tryCheck(check, tree, { checks: runner(options), causeOf: async () => null });
    return { run, trial };
  }

  test('serves only its own command and folder, and a failure is never remembered', async () => {
    const { run } = await flakyCheck();
    expect([await run({ breaks: true }), await run(), await run()]).toEqual(['failed', 'passed', 'reused']);
    expect([await run({}, { command: 'false' }), await run({}, { cwd: 'nowhere' })]).toEqual(['failed', 'not-run']);
  });

  test('serves neither --no-cache nor a trial by init or doctor, and ends when one of them fails', async () => {
    const { run, trial } = await flakyCheck();
    await run();
    expect(await run({ isOn: false, breaks: true })).toBe('failed');
    expect(await run()).toBe('passed');
    expect((await trial({ breaks: true })).result.status).toBe('failed');
    expect(await run()).toBe('passed');
  });
});
