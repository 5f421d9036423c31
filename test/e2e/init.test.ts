import { spawn } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import Ajv from 'ajv';
import { parse } from 'jsonc-parser';
import { describe, expect, test } from 'vitest';
import { SREVIEW, sreview } from '../support/cli.ts';
import { hasPython } from '../support/programs.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { shop } from '../support/shop.ts';

const hasHook = (root) => existsSync(`${root}/.git/hooks/pre-push`);
const init = (cwd, ...args) => sreview(['init', ...args], { cwd });

test('--yes writes the checks, a schema that resolves and the hook, and a rerun changes nothing', async () => {
  const { root, read, git, commit } = shop();
  expect((await init(`${root}/src`, '--yes')).code).toBe(0);
  const config = JSON.parse(read('sreview.json'));
  expect(config).toEqual({ $schema: './.sreview.schema.json', checks: { test: 'npm test' }, oldFailures: 'excuse' });
  const fits = new Ajv({ strict: false }).compile(JSON.parse(read(config.$schema)));
  expect([fits(config), fits({ failOn: 'often' }), fits({ provider: 'bedrock' })]).toEqual([true, false, false]);
  expect(hasHook(root)).toBe(true);
  commit();
  expect((await init(root, '--yes')).stdout).toContain('left as it is');
  expect(git('status', '--porcelain')).toBe('');
});

test('where sreview is a dependency, its own schema is named and not copied', async () => {
  const { root, read } = shop({ 'node_modules/sreview/docs/schemas/config.schema.json': '{}' });
  await init(root, '--yes', '--no-hook');
  expect(read(JSON.parse(read('sreview.json')).$schema)).toBe('{}');
  expect([existsSync(`${root}/.sreview.schema.json`), hasHook(root)]).toEqual([false, false]);
});

test('with no terminal it reads no input, and installs no hook unasked', async () => {
  const { root, read } = shop();
  // This stdin stays open.
  const child = spawn(process.execPath, [SREVIEW, 'init'], { cwd: root, stdio: ['pipe', 'ignore', 'ignore'] });
  expect(await new Promise((resolve) => child.on('exit', resolve))).toBe(0);
  expect(read('sreview.json')).toContain('npm test');
  expect(hasHook(root)).toBe(false);
});

describe('a config that is already there', () => {
  const OWN = '// Café\n{\n\t// Why\n\t"failOn": "minor", // beside\n\t"checks": {}, /* last */\n}\n';
  const ADDED = {
    $schema: './.sreview.schema.json',
    failOn: 'minor',
    checks: { test: 'npm test' },
    oldFailures: 'excuse',
  };

  test.each([
    ['UTF-8', Buffer.from(OWN), 'utf8'],
    ['CRLF and a mark', Buffer.from(`\ufeff${OWN.replaceAll('\n', '\r\n')}`), 'utf8'],
    ['Latin-1', Buffer.from(OWN, 'latin1'), 'latin1'],
    ['UTF-16', Buffer.from(`\ufeff${OWN}`, 'utf16le'), 'utf8'],
  ])('keeps its values and comments: %s', async (_, bytes, encoding) => {
    const { root } = shop({ 'sreview.json': bytes });
    expect((await init(root)).code).toBe(0);
    const text = readFileSync(`${root}/sreview.json`, encoding);
    expect(parse(text.replace('\ufeff', ''))).toEqual(ADDED);
    for (const kept of ['// Café', '// Why', '"minor", // beside', '/* last */']) expect(text).toContain(kept);
    expect(/[^\r]\n/.test(text)).toBe(!bytes.includes('\r\n'));
  });

  test.each(['// Only a comment', '{ /* Only a comment */ }', '{ // Only a comment\n}'])('%j', async (content) => {
    const { root, read } = shop({ 'sreview.json': content });
    await init(root);
    const errors = [];
    expect(parse(read('sreview.json'), errors).checks).toEqual({ test: 'npm test' });
    expect(errors).toEqual([]);
    expect(read('sreview.json')).toContain('Only a comment');
  });

  test.each([
    ['{ "$schema": "own.json", "checks": { "unit": "make" } }', 0],
    ['{ "checks": ', 2],
    ['{ "chekcs": {} }', 2],
  ])('%s is not touched', async (content, code) => {
    const { root, git } = shop({ 'sreview.json': content });
    expect((await init(root)).code).toBe(code);
    expect(git('status', '--porcelain')).toBe('');
  });

  test('a link out of the repository is not written through', async () => {
    const [{ root }, outside] = [shop(), scratchFolder()];
    writeFiles(outside, { other: '' });
    symlinkSync(`${outside}/other`, `${root}/sreview.json`);
    expect((await init(root, '--yes')).code).toBe(2);
    expect(readFileSync(`${outside}/other`, 'utf8')).toBe('');
  });
});

test('says so when it finds no checks, and when there is no repository', async () => {
  expect((await init(makeRepository().root)).stdout).toContain('No checks were found');
  expect(await init(scratchFolder())).toMatchObject({ code: 2, stderr: expect.stringContaining('git init') });
});

describe.skipIf(!hasPython())('on a terminal', () => {
  const IN_TERMINAL = 'import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))';

  function answering(cwd, answers) {
    const child = spawn('python3', ['-c', IN_TERMINAL, process.execPath, SREVIEW, 'init'], { cwd });
    let [screen, answered] = ['', 0];
    child.stdout.on('data', (chunk) => {
      screen += chunk;
      if (screen.split('[Y/n]').length - 1 > answered) child.stdin.write(answers[answered++]);
    });
    return new Promise((resolve) => child.on('exit', (code) => resolve({ code, answered })));
  }

  test('asks about the checks, the hook and incomplete reviews', async () => {
    const { root, read } = shop();
    expect(await answering(root, ['\r', 'y\r', 'n\r'])).toEqual({ code: 0, answered: 3 });
    expect(parse(read('sreview.json'))).toMatchObject({ checks: { test: 'npm test' }, hook: { onIncomplete: 'warn' } });
    expect(hasHook(root)).toBe(true);
  });

  test('takes no for an answer', async () => {
    const { root, read } = shop();
    expect(await answering(root, ['n\r', 'n\r'])).toEqual({ code: 0, answered: 2 });
    expect(Object.keys(parse(read('sreview.json')))).toEqual(['$schema']);
    expect(hasHook(root)).toBe(false);
  });

  test('Ctrl-C writes nothing', async () => {
    const { root, git } = shop();
    expect((await answering(root, ['y\r', 'y\r', '\x03'])).code).toBe(130);
    expect([git('status', '--porcelain'), hasHook(root)]).toEqual(['', false]);
  });
});
