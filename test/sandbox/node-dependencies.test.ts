import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { CopyError } from '../../src/sandbox/types.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { DEPENDENCY_MODES, LIMIT, listen, MODES, outputOf, setEnv, startSandbox } from './support.ts';

const PNPM = join(import.meta.dirname, '../../node_modules/pnpm/bin/pnpm.cjs');
const json = JSON.stringify;

/** A package as a registry would serve it. */
function tarball(name, version) {
  const folder = scratchFolder();
  writeFiles(folder, {
    'package/package.json': json({ name, version }),
    'package/index.js': `module.exports = '${name} ${version}';`,
  });
  execFileSync('tar', ['czf', 'package.tgz', 'package'], { cwd: folder });
  return join(folder, 'package.tgz');
}

/** `app` uses the workspace's `lib`, and its own version of a package that the root has too. */
function workspace(libSpec, install) {
  const repository = makeRepository({
    '.gitignore': 'node_modules\n',
    'dep-1.tgz': readFileSync(tarball('dep', '1.0.0')),
    'dep-2.tgz': readFileSync(tarball('dep', '2.0.0')),
    'pnpm-workspace.yaml': "packages: ['packages/*']\n",
    'package.json': json({ workspaces: ['packages/*'], dependencies: { dep: 'file:dep-1.tgz' } }),
    'packages/lib/package.json': json({ name: 'lib', version: '1.0.0', bin: { 'lib-cli': 'cli.js' } }),
    'packages/lib/index.js': "module.exports = 'original';",
    'packages/lib/cli.js': "#!/usr/bin/env node\nconsole.log(require('./index.js'));",
    'packages/app/package.json': json({
      name: 'app',
      scripts: { test: 'node index.js && lib-cli' },
      dependencies: { lib: libSpec, dep: 'file:../../dep-2.tgz' },
    }),
    'packages/app/index.js': "console.log(require('lib'), require('dep'));",
  });
  execFileSync(install[0], install.slice(1), { cwd: repository.root, stdio: 'pipe' });
  return repository;
}

const NPM_INSTALL = ['npm', 'install', '--offline', '--no-audit', '--no-fund', '--no-update-notifier'];
const PNPM_INSTALL = [process.execPath, PNPM, 'install', '--offline', '--config.update-notifier=false'];
const CHANGE = { 'packages/lib/index.js': "module.exports = 'changed';" };

describe.each([
  ['npm', '*', NPM_INSTALL],
  ['pnpm', 'workspace:*', PNPM_INSTALL],
])('a workspace installed by %s', (_, libSpec, install) => {
  let root = '';
  beforeAll(() => {
    root = workspace(libSpec, install).root;
  });

  test.each(DEPENDENCY_MODES)("runs the copy's code, and keeps a copy's edits to itself (%s)", async (mode) => {
    const { open, trees, treeWith } = await startSandbox(root, mode);
    const copy = await open(CHANGE);
    expect(await outputOf(copy, 'cd packages/app && npm test --silent')).toBe('changed dep 2.0.0\nchanged');

    await outputOf(copy, 'mkdir node_modules/.vite-temp && echo cached > node_modules/.vite-temp/file');
    await copy.run('echo "module.exports = 0" > node_modules/dep/index.js; rm -rf packages/app/node_modules/*', LIMIT);
    expect(await trees.changedPaths(await treeWith(CHANGE), await copy.capture())).toEqual([]);
    await copy.dispose();

    const probe = `node packages/app/index.js; node -p "require('dep')"; test ! -e node_modules/.vite-temp`;
    const untouched = 'original dep 2.0.0\ndep 1.0.0';
    const second = await open();
    expect(await outputOf(second, probe)).toBe(untouched);
    await second.dispose();
    expect(await outputOf(await open(), probe)).toBe(untouched);
    expect(execFileSync('sh', ['-c', probe], { cwd: root, encoding: 'utf8' }).trim()).toBe(untouched);
  });
});

test.each(DEPENDENCY_MODES)('an absolute link in node_modules leads to the copy (%s)', async (mode) => {
  const { root } = makeRepository({ '.gitignore': 'node_modules\n', 'packages/lib/index.js': '' });
  mkdirSync(join(root, 'node_modules/@scope'), { recursive: true });
  symlinkSync(join(root, 'packages/lib'), join(root, 'node_modules/@scope/lib'));
  const { open } = await startSandbox(root, mode);
  await (await open()).dispose();

  expect(await outputOf(await open(CHANGE), `node -p "require('@scope/lib')"`)).toBe('changed');
});

test.each(MODES)('dependencies stay out of a change that stops ignoring them (%s)', async (mode) => {
  const { root, write } = makeRepository({ '.gitignore': 'node_modules\n' });
  write({ 'node_modules/dep/index.js': '' });
  const { open, trees, tree } = await startSandbox(root, mode);
  const copy = await open();
  await outputOf(copy, 'rm .gitignore');

  expect(await trees.changedPaths(tree, await copy.capture())).toEqual(['.gitignore']);
});

test('a package that was installed as a copy is refused once the tree has another version of it', async () => {
  const { root } = workspace('workspace:*', [
    ...PNPM_INSTALL,
    '--config.inject-workspace-packages=true',
    '--config.dedupe-injected-deps=false',
  ]);
  const { open } = await startSandbox(root, 'none');

  expect(await outputOf(await open(), 'node packages/app/index.js')).toBe('original dep 2.0.0');
  await expect(open(CHANGE)).rejects.toThrow(CopyError);
  await expect(open(CHANGE)).rejects.toThrow(/lib is installed as a copy.*packages\/lib\/index\.js/);
});

describe.each(MODES)('install (%s)', (mode) => {
  test("gives later copies the new package, and leaves the user's own as they were", async () => {
    const { root } = workspace('*', NPM_INSTALL);
    const fresh = tarball('fresh', '3.0.0');
    const { sandbox, trees, tree } = await startSandbox(root, mode, { paths: [fresh] });
    const result = await sandbox.install(tree, `${NPM_INSTALL.join(' ')} ${fresh}`, LIMIT);
    expect(result).toMatchObject({ exitCode: 0 });
    expect(await trees.changedPaths(tree, result.tree)).toEqual(['package-lock.json', 'package.json']);

    const changed = await trees.withFiles(result.tree, [
      { path: 'packages/lib/index.js', content: Buffer.from(CHANGE['packages/lib/index.js']) },
    ]);
    const output = await outputOf(await sandbox.openCopy(changed), `node -p "require('fresh')"; node packages/app`);
    expect(output).toBe('fresh 3.0.0\nchanged dep 2.0.0');
    expect(existsSync(join(root, 'node_modules/fresh'))).toBe(false);
  });

  test('adds to a pnpm workspace', async () => {
    const { root } = workspace('workspace:*', PNPM_INSTALL);
    const fresh = tarball('fresh', '3.0.0');
    const { sandbox, tree } = await startSandbox(root, mode, { paths: [fresh, join(PNPM, '../..')] });
    const result = await sandbox.install(
      tree,
      `node ${PNPM} add -w --offline --config.update-notifier=false ${fresh}`,
      LIMIT,
    );
    expect(result.exitCode, result.output).toBe(0);

    const output = await outputOf(await sandbox.openCopy(result.tree), `node -p "require('fresh')"; node packages/app`);
    expect(output).toBe('fresh 3.0.0\noriginal dep 2.0.0');
    expect(existsSync(join(root, 'node_modules/fresh'))).toBe(false);
  });

  test('has the network and the registry settings, but not the model key or the code-host token', async () => {
    const home = scratchFolder();
    writeFiles(home, { '.npmrc': 'registry=from-npmrc\n' });
    const keys = { ANTHROPIC_API_KEY: 'planted-key', GITHUB_TOKEN: 'planted-token', NODE_AUTH_TOKEN: 'planted-token' };
    setEnv({ ...keys, HOME: home, NPM_TOKEN: 'for-registry', PIP_INDEX_URL: 'from-variable' });
    const { call } = await listen();
    const { root, write } = makeRepository({ '.gitignore': '.npmrc\n' });
    write({ '.npmrc': 'registry=from-project\n' });
    const { sandbox, tree, open } = await startSandbox(root, mode);
    const { output } = await sandbox.install(tree, `${call}; cat ~/.npmrc .npmrc; env`, LIMIT);

    for (const text of ['hello from outside', 'from-npmrc', 'from-project', 'for-registry', 'from-variable'])
      expect(output).toContain(text);
    expect(output).not.toContain('planted');
    expect(await outputOf(await open(), 'ls -A')).toBe('.git\n.gitignore');
  });

  test('changes nothing when it fails', async () => {
    const { sandbox, tree, open } = await startSandbox(makeRepository({ '.gitignore': 'node_modules\n' }).root, mode);
    const result = await sandbox.install(tree, 'mkdir node_modules; touch node_modules/half lock; exit 7', LIMIT);

    expect(result).toMatchObject({ exitCode: 7, tree });
    expect(await outputOf(await open(), 'ls')).toBe('');
  });
});

test.each(DEPENDENCY_MODES)(
  "the user's tool caches do not reach a copy, which can write its own (%s)",
  async (mode) => {
    const { root } = makeRepository({ '.gitignore': 'node_modules\n' });
    const caches = ['node_modules/.tmp/a', 'node_modules/a.tsbuildinfo'];
    writeFiles(root, { 'node_modules/dep/index.js': '', ...Object.fromEntries(caches.map((path) => [path, 'stale'])) });
    const copy = await (await startSandbox(root, mode)).open();
    const append = `mkdir -p node_modules/.tmp; for f in ${caches.join(' ')}; do echo new >> $f; cat $f; done`;
    expect(await outputOf(copy, append)).toBe('new\nnew');
    expect(caches.map((path) => readFileSync(join(root, path), 'utf8'))).toEqual(['stale', 'stale']);
  },
);
