import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { prePushStatus } from '../../src/app/hooks/pre-push.ts';
import { packagePath } from '../../src/core/package.ts';
import { findRepository } from '../../src/git/repository.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { available } from '../support/programs.ts';
import { filesSent, hookedShop, publishedShop, runIn } from '../support/pushing.ts';
import { approve, findings } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, FIXED } from '../support/shop.ts';

const objector = () => fakeModel(findings({ ...EMPTY_CART, repro: null }));
const BLOCKED = { code: 1, output: expect.stringContaining('An empty cart throws') };
const isInstalled = async (root) => (await prePushStatus(await findRepository(root, process.env))).installed;

function writeScript(root, path, body) {
  writeFiles(root, { [path]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(root, path), 0o755);
}

/** A PATH with git and the shell's tools, and neither Node nor sreview. */
function barePath() {
  const folder = scratchFolder();
  const found = execFileSync('sh', ['-c', 'for name in git sh cat; do command -v $name; done'], { encoding: 'utf8' });
  for (const path of found.trim().split('\n')) symlinkSync(path, join(folder, path.split('/').at(-1)));
  return folder;
}

describe("git's own hook", () => {
  test('an existing hook keeps its arguments, its stdin and its veto, and comes back', async () => {
    const { root, hook, commit, push, read, write, remote } = publishedShop();
    writeScript(root, '.git/hooks/pre-push', '{ echo "$@"; cat; } > .git/seen; test ! -e .git/veto');
    const before = read('.git/hooks/pre-push');
    expect(await isInstalled(root)).toBe(false);
    for (const _ of [1, 2]) expect(await hook('install')).toMatchObject({ code: 0 });
    expect(await isInstalled(root)).toBe(true);
    const head = commit({ 'src/cart.js': BUGGY });
    const model = await objector();
    expect(await push(model, 'main')).toMatchObject(BLOCKED);
    expect(read('.git/seen')).toMatch(new RegExp(`^origin ${remote}\nrefs/heads/main ${head} refs/heads/main \\w+\n$`));
    write({ '.git/veto': '' });
    expect(await push(model, 'main')).toMatchObject({ code: 1, output: expect.not.stringContaining('sreview') });

    for (const _ of [1, 2]) expect(await hook('uninstall')).toMatchObject({ code: 0 });
    expect(read('.git/hooks/pre-push')).toBe(before);
    expect(readdirSync(join(root, '.git/hooks')).filter((name) => name.includes('sreview'))).toEqual([]);
  });

  test('a hook that goes by its own name is left alone, and the line given for it works', async () => {
    const { root, hook, commit, push } = publishedShop();
    const body = '[ "$(basename "$0")" = pre-push ] || exit 0';
    writeScript(root, '.git/hooks/pre-push', body);
    const { stdout } = await hook('install');
    expect(await isInstalled(root)).toBe(false);
    writeScript(root, '.git/hooks/pre-push', `${body}\n${stdout.split('\n\n')[1]}`);
    commit({ 'src/cart.js': BUGGY });
    expect(await push(await objector(), 'main')).toMatchObject(BLOCKED);
  });

  test.each([
    ['for hook in "$0.d"/*; do "$hook"; done', false],
    ['. "$BASH_SOURCE.local"', false],
    ['cd "$(dirname "$0")" && exec run-hooks "$0"', false],
    ['ls "$(dirname "$0.d/any")"', false],
    ['. "$(dirname -- "$0")/common.sh"', true],
  ])('whether `%s` can be moved aside: %s', async (body, movable) => {
    const { root, hook } = publishedShop();
    writeScript(root, '.git/hooks/pre-push', body);
    await hook('install');
    expect(await isInstalled(root)).toBe(movable);
  });

  test('core.hooksPath in the project gets a hook with no path of this machine', async () => {
    const { root, git, commit, push, read } = publishedShop();
    git('config', 'core.hooksPath', '.githooks');
    const { stdout } = await sreview(['hook', 'install'], { cwd: join(root, 'src') });
    expect(stdout).toMatch(/linked worktrees.*commit the hook/);
    for (const path of [packagePath(), process.execPath, root]) expect(read('.githooks/pre-push')).not.toContain(path);
    commit({ 'src/cart.js': BUGGY });
    expect(await push(await objector(), 'main')).toMatchObject(BLOCKED);
  });

  test('a hooks folder that all repositories share reviews only those that asked', async () => {
    const home = scratchFolder();
    writeFiles(home, { '.gitconfig': '[core]\nhooksPath = ~/hooks\n' });
    const [asked, other] = [publishedShop(), publishedShop()];
    for (const { commit } of [asked, other]) commit({ 'src/cart.js': BUGGY });
    const model = { env: { ...(await objector()).env, HOME: home } };
    await sreview(['hook', 'install'], { cwd: asked.root, model });
    expect(await other.push(model, 'main')).toMatchObject({ code: 0 });
    expect(await asked.push(model, 'main')).toMatchObject(BLOCKED);
    await sreview(['hook', 'uninstall'], { cwd: asked.root, model });
    expect(await asked.push(model, 'main')).toMatchObject({ code: 0 });
  });

  test('hooks that are switched off are a usage error', async () => {
    const { git, hook } = publishedShop();
    git('config', 'core.hooksPath', '/dev/null');
    expect(await hook('install')).toMatchObject({ code: 2, stderr: expect.stringContaining('core.hooksPath') });
  });

  test("with a bare PATH it finds sreview and the checks' tools", async () => {
    const { commit, push } = await hookedShop({ checks: { test: 'node test/cart.test.js' } });
    commit({ 'src/cart.js': FIXED });
    const model = await fakeModel(approve);
    expect(await push({ env: { ...model.env, PATH: barePath() } }, 'main')).toMatchObject({ code: 0 });
    expect(model.requests).toHaveLength(1);
  });

  test('when sreview has gone, it takes one from the PATH, or says what to do', async () => {
    const { root, commit, push } = publishedShop();
    const copy = join(scratchFolder(), "it's here");
    for (const name of ['bin', 'dist', 'package.json'])
      cpSync(packagePath(name), join(copy, name), { recursive: true });
    const PATH = barePath();
    await runIn(root, [process.execPath, join(copy, 'bin/sreview.js'), 'hook', 'install'], { PATH });
    rmSync(copy, { recursive: true });
    commit({ 'src/cart.js': BUGGY });
    const gone = { code: 1, output: expect.stringMatching(/not found.*sreview hook install.*--no-verify/s) };
    expect(await push({ env: { PATH } }, 'main')).toMatchObject(gone);
    writeScript(PATH, 'sreview', 'echo "another copy: $1 $2"; exit 1');
    expect((await push({ env: { PATH } }, 'main')).output).toContain('another copy: hook pre-push');
  });
});

describe('hook managers', () => {
  const LEFTHOOK = packagePath('node_modules/.cache/lefthook/node_modules/.bin/lefthook');

  /** A bad branch that is not checked out, so that only the real refs can lead to it. */
  function badBranch({ git, commit }) {
    commit();
    git('push', '-q', '--no-verify', 'origin', 'main');
    git('switch', '-qc', 'topic');
    commit({ 'src/cart.js': BUGGY });
    git('switch', '-q', 'main');
  }

  test('husky runs the line that install gives', async () => {
    const project = publishedShop();
    const { root, hook, push, write, read } = project;
    await runIn(root, [process.execPath, packagePath('node_modules/husky/bin.js')]);
    const own = read('.husky/_/pre-push');
    const [said, line] = (await hook('install')).stdout.split('\n\n');
    expect([said, read('.husky/_/pre-push'), await isInstalled(root)]).toEqual([
      expect.stringContaining('husky'),
      own,
      false,
    ]);
    write({ '.husky/pre-push': line });
    expect(await isInstalled(root)).toBe(true);
    badBranch(project);
    expect(await push(await objector(), 'topic')).toMatchObject(BLOCKED);
    expect((await hook('uninstall')).stdout).toContain('.husky/pre-push');
  });

  test.skipIf(!available("the tests' own lefthook (see .ci/run)", LEFTHOOK, ['version']))(
    'lefthook runs the lines that install gives; without use_stdin, the range is assumed and named',
    async () => {
      const project = publishedShop({ 'lefthook.yml': '' });
      const { root, git, hook, push, write } = project;
      const [, line, , config] = (await hook('install')).stdout.split('\n\n');
      write({ '.lefthook/pre-push/sreview.sh': line, 'lefthook.yml': config });
      expect(await isInstalled(root)).toBe(false);
      await runIn(root, [LEFTHOOK, 'install']);
      expect(await isInstalled(root)).toBe(true);
      badBranch(project);
      const model = await objector();
      expect(await push(model, 'topic')).toMatchObject(BLOCKED);

      git('switch', '-q', 'topic');
      write({ 'lefthook.yml': config.replace('use_stdin: true', '') });
      const assumed = await push(model, 'topic');
      expect(assumed).toMatchObject(BLOCKED);
      expect(assumed.output).toContain('assumes refs/heads/topic');
    },
  );

  test("pre-commit's variables name the range, and its lines match the shipped hook", async () => {
    const project = publishedShop({ '.pre-commit-config.yaml': 'repos:\n' });
    const { root, git, hook } = project;
    const [{ hooks }] = parse((await hook('install')).stdout.split('\n\n')[1]);
    expect(parse(readFileSync(packagePath('.pre-commit-hooks.yaml'), 'utf8'))).toMatchObject(hooks);
    expect(existsSync(join(root, '.git/hooks/pre-push'))).toBe(false);
    badBranch(project);
    const model = await objector();
    const [from, to] = git('rev-parse', 'main', 'topic').split('\n');
    const env = { PRE_COMMIT_FROM_REF: from, PRE_COMMIT_TO_REF: to, PRE_COMMIT_REMOTE_BRANCH: 'refs/heads/topic' };
    const result = await runIn(root, ['sh', '-c', hooks[0].entry], { ...model.env, ...env });
    expect(result).toMatchObject(BLOCKED);
    expect(result.output).toContain('1 commit pushed to topic');
    expect(filesSent(model)).toEqual([['src/cart.js']]);
  });
});
