import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { build } from 'esbuild';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeRepository, scratchFolder } from '../support/repository.ts';
import { LIMIT, MODES, markedSleep, outputOf, setEnv, startSandbox } from './support.ts';

const PATIENCE = { timeout: 60_000 };
/** A background child, one in a session of its own, and one that has also dropped its environment. */
const family = (sleep) =>
  `${sleep} & node -e 'for (const env of [process.env, {}]) require("child_process").spawn("/bin/sh", ["-c", "exec ${sleep}"], { detached: true, env })'`;

describe.each(MODES)('commands (%s)', (mode) => {
  const start = () => startSandbox(makeRepository({ 'a.txt': 'one\n' }).root, mode);

  test('run on the given tree, with no input, and give both streams in order as plain text', async () => {
    const { sandbox, open } = await start();
    const copy = await open({ 'a.txt': 'two\n' });
    const script = String.raw`cat a.txt; cat; echo b >&2; echo c >/dev/stderr; printf '\033[31md\033[0m\r\n\000'; exit 3`;

    expect(sandbox.kind).toBe(mode);
    expect(await copy.run(script, LIMIT)).toEqual({ exitCode: 3, output: 'two\nb\nc\nd\n\\u0000', timedOut: false });
    expect(await copy.run('echo \0', LIMIT)).toMatchObject({
      exitCode: null,
      output: expect.stringMatching(/could not start/),
    });
  });

  test('keep the head and tail of a flood', async () => {
    const copy = await (await start()).open();
    const output = await outputOf(copy, 'echo first; yes | head -c 30000000; echo last');

    expect(output).toMatch(/^first\n[y\n]+\[… \d+ characters cut …\][y\n]+last$/);
    expect(output.length).toBeLessThan(301_000);
  });

  test('see no credential and no git variable, but do see what the user passes', async () => {
    const { root } = makeRepository({ 'a.txt': '' });
    const names = 'ANTHROPIC_API_KEY GITHUB_TOKEN AWS_ACCESS_KEY_ID NPM_TOKEN DB_PASSWORD GIT_AUTHOR_NAME'.split(' ');
    setEnv(Object.fromEntries(names.map((name) => [name, `planted-${name}`])));
    setEnv({ ALIAS: 'planted-ANTHROPIC_API_KEY', DATABASE_URL: 'postgres://me:planted@db/x' });
    const { open } = await startSandbox(root, mode, { env: { TEST_PASSWORD: 'granted' } });
    const output = await outputOf(await open(), 'env');

    expect(output).not.toContain('planted');
    expect(output).toContain('TEST_PASSWORD=granted');
  });

  test('can use git, and find no message or branch name in it', async () => {
    const repository = makeRepository({ 'a.txt': 'planted-old\n' });
    repository.commit({ 'a.txt': 'zero\n' });
    repository.git('checkout', '-q', '-b', 'planted-branch');
    repository.commit({ 'a.txt': 'one\n' }, 'planted-message');
    const copy = await (await startSandbox(repository.root, mode)).open();

    expect(await outputOf(copy, 'git cat-file --batch-all-objects --batch; git branch -a')).not.toContain('planted');
    expect(await outputOf(copy, 'echo two > a.txt; git status --short; git commit -qam x')).toBe('M a.txt');
  });

  test("are captured without git being run on the copy's own repository", async () => {
    const { open, trees, tree } = await start();
    const copy = await open();
    const trap = join(scratchFolder(), 'ran');
    await outputOf(copy, `git config core.fsmonitor 'touch ${trap}'; echo new > b.txt`);

    expect(await trees.changedPaths(tree, await copy.capture())).toEqual(['b.txt']);
    expect(existsSync(trap)).toBe(false);
  });

  test('take their background children with them', async () => {
    const sleep = markedSleep();
    const copy = await (await start()).open();
    const daemon = `node -e 'require("child_process").spawn("sh", ["-c", "exec ${sleep.command}"], { detached: true, stdio: "inherit" }).unref()'`;

    expect(await outputOf(copy, `${sleep.command} & ${daemon}; echo done`)).toBe('done');
    await expect.poll(sleep.living, PATIENCE).toBe(0);
  });

  test('end at the time limit', async () => {
    const sleep = markedSleep();
    const copy = await (await start()).open();
    const result = await copy.run(`trap '' TERM; ${family(sleep.command)}`, { timeoutMs: 1000 });

    expect(result).toMatchObject({ exitCode: null, timedOut: true });
    await expect.poll(sleep.living, PATIENCE).toBe(0);
  });

  test('end on an abort, which rejects with its reason', async () => {
    const sleep = markedSleep();
    const { open, controller } = await start();
    const copy = await open();
    const outcome = copy.run(family(sleep.command), LIMIT).catch((error) => error);
    await expect.poll(sleep.living, PATIENCE).toBe(3);
    const reason = new Error('interrupted');
    controller.abort(reason);

    expect(await outcome).toBe(reason);
    await expect(copy.run('true', LIMIT)).rejects.toBe(reason);
    await expect(open()).rejects.toBe(reason);
    await expect.poll(sleep.living, PATIENCE).toBe(0);
  });

  test('end when sreview is killed', async () => {
    const sleep = markedSleep();
    const { root } = makeRepository({ 'a.txt': '' });
    const outfile = join(scratchFolder(), 'owner.mjs');
    symlinkSync(join(import.meta.dirname, '../../node_modules'), join(outfile, '../node_modules'));
    await build({
      entryPoints: [join(import.meta.dirname, 'owner.ts')],
      outfile,
      bundle: true,
      platform: 'node',
      format: 'esm',
      external: ['@anthropic-ai/sandbox-runtime'],
      banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
    });
    const args = [outfile, mode, family(sleep.command)];
    const owner = spawn(process.execPath, args, { cwd: root, stdio: 'inherit' });
    onTestFinished(() => void owner.kill('SIGKILL'));
    await expect.poll(sleep.living, PATIENCE).toBe(3);
    owner.kill('SIGKILL');

    await expect.poll(sleep.living, PATIENCE).toBe(0);
  });

  test('can be long-lived programs, which end when the sandbox is disposed of', async () => {
    const { open, sandbox, folder } = await start();
    const copy = await open();
    const access = { readable: [], writable: [] };
    const echo = await copy.spawn(['cat', 'a.txt', '-'], access);
    echo.stdin.end('typed');
    expect(await text(echo.stdout)).toBe('one\ntyped');

    const exited = once(await copy.spawn(['cat'], access), 'exit');
    await outputOf(copy, 'mkdir -p locked/in; chmod 0 locked');
    await sandbox.dispose();
    await exited;
    expect(readdirSync(folder).filter((name) => name.startsWith('copies'))).toEqual([]);
  });
});

test.each([
  ['no commit yet', () => makeRepository()],
  ['SHA-256 objects', () => makeRepository({ 'a.txt': 'one' }, ['--object-format=sha256'])],
])('git works in the copy of a repository with %s', async (_, make) => {
  const { sandbox, open, trees } = await startSandbox(make().root, 'none');
  const check = 'git fsck --no-progress && git log --format=%s';

  expect(await outputOf(await open({ 'b.txt': 'new' }), check)).toBe('Snapshot');
  expect(await outputOf(await sandbox.openCopy(await trees.empty()), check)).toBe('Snapshot');
});
