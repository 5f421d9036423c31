import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parsePrintedPath } from '../../src/tools/printed-path.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { githubToken } from '../support/secrets.ts';
import { toolsFor, writeLinks } from './support.ts';

const LIB = 'node_modules/.pnpm/lib@1.0.0/node_modules/lib';
const COPIED = 'node_modules/.pnpm/copied@file+packages+copied/node_modules/copied';
const SITE = '.venv/lib/python3.12/site-packages';
const TOKEN = githubToken();

// Every text that no tool may give has the word PRIVATE.
async function installedProject() {
  const repository = makeRepository({
    '.gitignore': 'node_modules\n.venv\n.env\ndist\n',
    '.sreview-dismissals.json': '"PRIVATE"',
    'package.json': JSON.stringify({ dependencies: { copied: 'file:packages/copied' } }),
    'src/a.ts': 'needle a\n',
    'src/deep/b.tsx': 'needle b\n',
    'src/long.js': 'line\n'.repeat(300),
    'src/two words.js': 'spaced\n',
    'src/pkg/mod.py': 'reviewed python\n',
    'app/[id]/(shop)/page.tsx': 'needle page\n',
    'packages/own/index.js': 'reviewed\n',
    'packages/copied/package.json': '{}',
    'packages/copied/index.js': 'reviewed copy\n',
    'odd/vault.txt': '\0GITCRYPT\0cipher',
    'odd/wide.txt': Buffer.from('\ufeffwide\n', 'utf16le'),
    'odd/empty.txt': '',
  });
  const [root, home] = [realpathSync(repository.root), realpathSync(scratchFolder())];
  writeLinks(root, { 'to-env': '.env', 'to-source': 'src/a.ts' });
  repository.commit();
  repository.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},sub`);
  repository.git('commit', '-qm', 'Add a submodule');
  writeFiles(home, {
    'notes.txt': 'PRIVATE',
    'go/pkg/mod/example.com/m@v1.0.0/m.go': 'package m\n',
    'go/pkg/mod/cache/vcs/config': 'PRIVATE',
    '.cargo/registry/src/index/c-1.0.0/src/lib.rs': 'pub fn c() {}\n',
    '.cargo/git/db/c/config': 'PRIVATE',
    '.cargo/git/checkouts/c/lib.rs': '',
    '.cargo/credentials.toml': 'PRIVATE',
  });
  repository.write({
    '.env': 'PRIVATE',
    'dist/out.js': 'PRIVATE',
    'odd/vault.txt': 'PRIVATE',
    'packages/own/index.js': 'PRIVATE',
    'packages/own/untracked.js': 'PRIVATE',
    'packages/own/node_modules/near/index.js': 'nearby\n',
    [`${LIB}/dist/index.d.ts`]: 'declare const needle: 1;\n',
    [`${LIB}/dist/index.js`]: `signIn('${TOKEN}');\n`,
    [`${LIB}/.gitattributes`]: '* binary\n',
    [`${LIB}/.npmrc`]: 'PRIVATE',
    [`${LIB}/prod.env`]: 'PRIVATE',
    [`${COPIED}/index.js`]: 'PRIVATE',
    'node_modules/.cache/tool/out.js': 'PRIVATE',
    'node_modules/.pnpm/dropped@file+odd/node_modules/dropped/vault.txt': 'PRIVATE',
    'node_modules/plain/index.js': 'plain\n',
    '.venv/pyvenv.cfg': 'PRIVATE',
    '.venv/bin/activate': 'PRIVATE',
    [`${SITE}/requests/api.py`]: 'def get(): pass\n',
    [`${SITE}/requests/__pycache__/api.txt`]: 'PRIVATE',
    [`${SITE}/pkg/mod.py`]: 'PRIVATE',
    [`${SITE}/pkg-1.dist-info/RECORD`]: 'pkg/mod.py,,\n',
    [`${SITE}/pkg-1.dist-info/direct_url.json`]: JSON.stringify({ url: pathToFileURL(root), dir_info: {} }),
  });
  writeLinks(root, {
    'node_modules/lib': '.pnpm/lib@1.0.0/node_modules/lib',
    'node_modules/copied': join('..', COPIED),
    'node_modules/@acme/own': '../../packages/own',
    'node_modules/@acme/absolute': join(root, 'packages/own'),
    'node_modules/@acme/root': '../..',
    'node_modules/away': home,
    'node_modules/plain/env.js': '../../.env',
    'node_modules/plain/cached.js': '../.cache/tool/out.js',
    'node_modules/plain/again': '.',
    'node_modules/loop': 'loop',
    '.venv/lib64': 'lib',
    vendor: home,
  });
  execFileSync('mkfifo', [join(root, 'node_modules/plain/pipe.js')]);
  const env = { HOME: home, PATH: '/usr/bin:/bin' };
  const tools = await toolsFor(root, {
    env,
    isLent: true,
    paths: ['.env', 'dist', 'vendor'].map((path) => join(root, path)),
  });
  return { root, home, tools };
}
const { root, home, tools } = await installedProject();

const filesIn = (text) => text.split('\n').filter((line) => !line.startsWith('['));

describe('a glob', () => {
  test.each([
    ['src/*.ts', ['src/a.ts']],
    ['src/**/*.{ts,tsx}', ['src/a.ts', 'src/deep/b.tsx']],
    ['*.tsx', ['app/[id]/(shop)/page.tsx', 'src/deep/b.tsx']],
    ['{app,src/deep}/**', ['app/[id]/(shop)/page.tsx', 'src/deep/b.tsx']],
    ['app/[id]', ['app/[id]/(shop)/page.tsx']],
    ['app/*/(shop)/*.tsx', ['app/[id]/(shop)/page.tsx']],
    ['app/*', ['app/[id]/(shop)/page.tsx']],
    ['{app,deep}', ['app/[id]/(shop)/page.tsx', 'src/deep/b.tsx']],
    ['{app,deep}/', ['app/[id]/(shop)/page.tsx', 'src/deep/b.tsx']],
    ['src/*.(ts|rs)', ['src/a.ts']],
    ['src/a.@(ts|rs)', ['src/a.ts']],
    ['src/**/*.ts?(x)', ['src/a.ts', 'src/deep/b.tsx']],
    ['src/**/!(a).ts*', ['src/deep/b.tsx']],
    ['./src/d*/', ['src/deep/b.tsx']],
    ['node_modules/lib/**/*.d.ts', [`${LIB}/dist/index.d.ts`]],
    ['node_modules/l*/dist/*.ts', [`${LIB}/dist/index.d.ts`]],
    ['**/node_modules/lib/dist/*.ts', [`${LIB}/dist/index.d.ts`]],
  ])('%s chooses the same files for both tools', async (glob, files) => {
    expect(filesIn(await tools.list(glob))).toEqual(files);
    expect(filesIn(await tools.search('needle', glob)).map((hit) => hit.split(':')[0])).toEqual(files);
  });

  test.each(['node_modules/*', 'node_modules/li*', 'node_modules/{lib,plain}'])(
    '%s takes what is in the packages that it matches',
    async (glob) => {
      const hits = filesIn(await tools.search('declare', glob));
      expect(hits).toEqual([`${LIB}/dist/index.d.ts:1: declare const needle: 1;`]);
    },
  );

  test.each(['!src', '!src/', '!deep', '!src/deep', '!(src|odd)'])('%s leaves out a folder', async (glob) => {
    const hits = await tools.search('needle', glob);
    expect(hits).toContain('needle page');
    expect(hits).not.toContain('needle b');
  });

  test('may be absolute, or exclude', async () => {
    expect(await tools.list(`${root}/src/*.ts`)).toBe('src/a.ts');
    expect(filesIn(await tools.search('needle', '!*.tsx'))).toEqual(['src/a.ts:1: needle a']);
  });
});

test.each([
  ['node_modules/plain/index.js', 'plain'],
  ['node_modules/lib/dist/index.d.ts', 'declare const needle: 1;'],
  ['node_modules/@acme/own/index.js', 'reviewed'],
  ['node_modules/@acme/absolute/index.js', 'reviewed'],
  ['node_modules/@acme/own/node_modules/near/index.js', 'nearby'],
  ['node_modules/copied/index.js', 'reviewed copy'],
  ['.venv/lib64/python3.12/site-packages/requests/api.py', 'def get(): pass'],
  [`${SITE}/pkg/mod.py`, 'reviewed python'],
  ['~/go/pkg/mod/example.com/m@v1.0.0/m.go', 'package m'],
  ['~/.cargo/registry/src/index/c-1.0.0/src/lib.rs', 'pub fn c() {}'],
  ['to-source', 'needle a'],
])('%s is read and searched', async (path, text) => {
  expect((await tools.read(path)).split('\n').at(-1)).toBe(`1\t${text}`);
  expect((await tools.search('.', path)).split(':1: ')[1]).toBe(text);
});

test('a dependency is masked', async () => {
  const texts = [await tools.read('node_modules/lib/dist/index.js'), await tools.search('signIn', 'node_modules')];
  for (const text of texts) expect(text).toMatch(/signIn\('\[masked:\w{8}\]'\)/);
});

test('paths are taken as test runners print them', async () => {
  const url = pathToFileURL(join(root, 'src/two words.js'));
  const printed = [`${url}:1:7`, `${url}?t=17`, `${root}/src/two words.js(1,7)`, 'file://./src/two%20words.js:1'];
  for (const path of printed) expect(await tools.read(path)).toMatch(/1\tspaced$/);
  expect(await tools.read('src/long.js:200:3')).toMatch(/^140\tline\n/);
  expect(await tools.read('/ci/work/src/a.ts')).toMatch(/out of reach.* The project has src\/a\.ts\.$/);
});

test('a printed path gives back its name and line', () => {
  const name = fc
    .array(fc.stringMatching(/^[a-zé %#@[\]-]{1,6}$/), { minLength: 1 })
    .map((steps) => `/${steps.join('/')}.js`);
  const forms = [
    (at, line) => `${at}:${line}`,
    (at, line) => `${at}:${line}:4`,
    (at, line) => `${at}(${line},4)`,
    (at, line) => `\t${at}:${line} +0x1d fp=0xc0 sp=0xc1 pc=0x4a`,
  ];
  fc.assert(
    fc.property(name, fc.nat(), fc.constantFrom(...forms), fc.boolean(), (path, line, form, asUrl) => {
      expect(parsePrintedPath(form(asUrl ? pathToFileURL(path).href : path, line))).toEqual({ path, line });
    }),
    { seed: 14, numRuns: 200 },
  );
});

test.each([
  ['.env', 'git ignores it, and'],
  ['dist/out.js', 'git ignores it, and'],
  ['to-env/', 'git ignores it, and'],
  ['node_modules/plain/env.js', 'git ignores it, and'],
  ['.sreview-dismissals.json', 'reviewers are not shown it'],
  ['node_modules/@acme/root/.sreview-dismissals.json', 'reviewers are not shown it'],
  ['node_modules/@acme/root/.git/config', 'part of .git'],
  ['sub/file.js', 'submodules'],
  ['node_modules/away/notes.txt', 'outside the project'],
  ['node_modules/@acme/own/untracked.js', 'not among the files'],
  ['vendor/notes.txt', 'not among the files'],
  ['~/.cargo/credentials.toml', 'outside the project'],
  ...[
    'node_modules/lib/.npmrc',
    'node_modules/lib/prod.env',
    'node_modules/.cache',
    'node_modules/plain/cached.js',
    'node_modules/plain/pipe.js',
    '.venv/bin/activate',
    '~/go/pkg/mod/cache/vcs/config',
    '~/.cargo/git/db/c/config',
  ].map((path) => [path, "only the packages' source"]),
])('every tool says that %s is out of reach', async (path, reason) => {
  for (const text of [await tools.read(path), await tools.search('.', path), await tools.list(path)]) {
    expect(text).toContain('out of reach');
    expect(text).toContain(reason);
  }
});

test('no spelling of a path gives what is out of reach', async () => {
  const starts = [
    '',
    './',
    `${root}/`,
    `file://${root}/`,
    'node_modules/@acme/root/',
    'node_modules/plain/again/../../',
  ];
  const ends = ['', '**', '.*', '.env', '.sreview-dismissals.json', 'odd/vault.txt', 'packages/own/index.js'];
  const folders = [
    'node_modules',
    'node_modules/*',
    'node_modules/**',
    '.venv',
    '**/site-packages/**',
    '~/go/pkg/mod',
    '~/.cargo/git',
  ];
  for (const path of [...starts.flatMap((start) => ends.map((end) => start + end)), ...folders])
    expect(`${await tools.read(path)}${await tools.search('PRIV', path)}`, path).not.toContain('PRIVATE');
});

test('a search that finds nothing says what it did not cover', async () => {
  const whole = await tools.search('declare');
  expect(whole).toMatch(/^No matches\.\n.*Ignored files.*\n.*only when `path` names them.* node_modules, /);
  expect(whole).toMatch(/Out of reach, as submodules.*: sub\]/);
  expect(await tools.search('wide', 'odd')).toMatch(/Not searched.*: odd\/vault\.txt, odd\/wide\.txt\./);
  expect(await tools.search('absent', 'node_modules')).toMatch(/links that lead out: node_modules\/away, /);
  expect(await tools.search('absent', 'src/a.ts')).toBe('No matches.');
  expect(await tools.search('needle', 'src/*.rs')).toMatch(/^No file within reach/);
  expect(await tools.search('(', 'node_modules/plain')).toContain('missing closing parenthesis');
  expect(await tools.read('odd/vault.txt')).toContain('it is encrypted');
  expect(await tools.read('node_modules/loop')).toContain('loop of links');
  expect(await tools.read('node_modules/absent/index.js')).toContain('does not exist among the installed');
});

test("without a sandbox the project's dependencies are read, and the toolchains' caches are not", async () => {
  const { read } = await toolsFor(root, { env: { HOME: home } });
  expect(await read('node_modules/plain/index.js')).toBe('1\tplain');
  expect(await read('~/go/pkg/mod/example.com/m@v1.0.0/m.go')).toContain('out of reach');
});

test('an active environment outside the project is read by its absolute path', async () => {
  const outer = realpathSync(scratchFolder());
  writeFiles(outer, { 'pyvenv.cfg': '', 'lib/python3.12/site-packages/far.py': 'far = 1\n' });
  const { search } = await toolsFor(root, { env: { VIRTUAL_ENV: outer } });
  expect(await search('far', outer)).toBe(`${outer}/lib/python3.12/site-packages/far.py:1: far = 1`);
});
