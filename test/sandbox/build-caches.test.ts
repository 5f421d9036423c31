import { execFileSync } from 'node:child_process';
import { readdirSync, renameSync, statSync, utimesSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { packagePath } from '../../src/core/package.ts';
import { placeOutput } from '../../src/sandbox/output.ts';
import { Snapshots } from '../../src/store/snapshots.ts';
import { available } from '../support/programs.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { cachedRuns, project } from './cached-project.ts';
import { bubblewrap, LIMIT, SANDBOXES, setEnv, startSandbox } from './support.ts';

const MARKS = '"$GOCACHE"';
const mark = (name) => `mkdir -p ${MARKS} && touch ${MARKS}/${name}.mark`;
const marksSeenBy = async (run, options) =>
  (await run(`ls ${MARKS}`, { ...options, forCheck: false })).output.match(/\w+(?=\.mark)/g) ?? [];

describe.runIf(bubblewrap)('who may write a build cache', () => {
  test.each(SANDBOXES)("a check of the user's code does, and a model's command reads it, under %s", async (mode) => {
    const { run } = project({ 'go.mod': '' }, mode);
    await run(mark('user'));
    expect(await marksSeenBy(run)).toEqual(['user']);
  });

  test("a model's command or code, an agent, plain text and a variable leave nothing", async () => {
    const { run } = project({ 'go.mod': '' });
    await run(mark('command'), { forCheck: false });
    await run(mark('patch'), { edits: { 'fix.go': '' } });
    await run(mark('agent'), { isByAgent: true });
    await run(mark('plain'), { decrypted: true });
    await run(mark('variable'), { settings: { env: { KEY: 'value' } } });
    expect(await marksSeenBy(run)).toEqual([]);
  });

  test("a stopped check leaves Go's cache, whose entries Go checks, but not Cargo's", async () => {
    const { run } = project({ 'go.mod': '', 'Cargo.toml': '' });
    const command = `${mark('stopped')} && mkdir target && touch target/CACHEDIR.TAG && sleep 600`;
    await run(command, { limit: { timeoutMs: 3000 } });
    expect(await marksSeenBy(run)).toEqual(['stopped']);
    expect((await run('ls target')).exitCode).not.toBe(0);
  });

  test("a fork's code serves only itself, even when it is checked out and bears the user's name", async () => {
    const { run, git, root, commit } = project({ 'go.mod': '' });
    git('checkout', '-qb', 'mine');
    commit({ 'mine.go': '' });
    await run(mark('user'));
    const fork = makeRepository();
    fork.git('pull', '-q', root, 'main');
    fork.commit({ 'theirs.go': '' });
    git('fetch', '-q', fork.root, 'main:theirs');
    const request = { kind: 'range', range: 'main..theirs' };
    await run(mark('fetched'), { request });
    git('checkout', '-q', 'theirs');
    await run(mark('checkedOut'));
    expect(await marksSeenBy(run)).toEqual(['checkedOut', 'fetched', 'user']);
    git('checkout', '-q', 'main');
    git('merge', '-q', '--no-commit', '--no-ff', 'theirs');
    await run(mark('merging'));
    git('merge', '--abort');
    expect(await marksSeenBy(run)).toEqual(['user']);
  });

  test("the user's own commits stay theirs through a rewrite, and a fork's do not become theirs", async () => {
    const { run, git, root, commit } = project({ 'go.mod': '' });
    const commitAt = (repository, name, second) => {
      repository.write({ [name]: '' });
      repository.git('add', '-A');
      repository.git('commit', '-qm', name, `--date=2020-01-01T00:00:0${second}Z`);
    };
    const [mine, fork] = [{ git, write: (files) => writeFiles(root, files) }, makeRepository()];
    fork.git('pull', '-q', root, 'main');
    commitAt(fork, 'theirs', 1);
    commitAt(fork, 'forged', 2);
    git('checkout', '-qb', 'mine');
    commitAt(mine, 'first', 2);
    commitAt(mine, 'second', 3);
    git('checkout', '-q', 'main');
    commit({ later: '' });
    const after = async (name, ...commands) => {
      for (const command of commands) git(...command.split(' '));
      await run(mark(name));
    };
    await after('picked', 'checkout -q --detach main', 'cherry-pick mine');
    await after('merged', 'checkout -q --detach mine', 'merge -q --no-edit main');
    await after('rebased', 'checkout -q mine', 'rebase -q main', 'commit -q --amend -m Reworded');
    git('fetch', '-q', fork.root, 'main');
    await after('theirsPicked', 'checkout -q --detach main', 'cherry-pick FETCH_HEAD~');
    await after('forgedPicked', 'checkout -q --detach main', 'cherry-pick FETCH_HEAD');
    await after('theirsRebased', 'checkout -q --detach FETCH_HEAD', 'rebase -q main');
    await after('theirsAmended', 'checkout -q --detach FETCH_HEAD~', 'commit -q --amend -m Mine');
    git('checkout', '-q', 'main');
    expect(await marksSeenBy(run)).toEqual(['merged', 'picked', 'rebased']);
  }, 120_000);

  test('checks that run side by side each add to it', async () => {
    const { run, root, snapshots } = project({ 'go.mod': '' });
    await run(`${mark('before')} && echo old > ${MARKS}/entry`);
    const { sandbox, tree } = await startSandbox(root, 'bubblewrap', {}, { buildCaches: { snapshots } });
    const copies = await Promise.all([1, 2].map(() => sandbox.openCopy(tree, { forCheck: true })));
    await copies[0].run(`${mark('first')} && echo new > ${MARKS}/entry`, LIMIT);
    await copies[1].run(mark('second'), LIMIT);
    for (const copy of copies) await copy.dispose();
    expect(await marksSeenBy(run)).toEqual(['before', 'first', 'second']);
    expect((await run(`cat ${MARKS}/entry`)).output.trim()).toBe('new');
  });

  test('a link in place of a cache is not followed', async () => {
    const { run } = project({ 'go.mod': '' });
    const outside = scratchFolder();
    writeFiles(outside, { 'go-build/private.mark': '' });
    await run(`ln -s ${outside} ~/.cache`);
    expect(await marksSeenBy(run)).toEqual([]);
    expect(readdirSync(outside)).toEqual(['go-build']);
  });
});

describe.runIf(bubblewrap && available('go', 'go', ['version']))('Go', () => {
  test('compiles once, and still sees a changed source, script or header', async () => {
    const { run, write } = project({
      'go.mod': 'module m\n\ngo 1.19\n',
      'm.go': 'package m\n\nconst N = 1\n',
      'ok.sh': 'exit 0\n',
      'm_test.go': `package m
import ("os/exec"; "testing")
func TestN(t *testing.T) { if N != 1 || exec.Command("sh", "ok.sh").Run() != nil { t.Fatal("wrong") } }\n`,
    });
    const check = 'go test -vet=off -x . 2>&1';
    const COMPILED = /compile .* -p m /;
    expect(await run(check)).toMatchObject({ exitCode: 0, output: expect.stringMatching(COMPILED) });
    write({ 'ok.sh': 'exit 1\n' });
    expect(await run(check)).toMatchObject({ exitCode: 1, output: expect.not.stringMatching(COMPILED) });
    write({ 'ok.sh': 'exit 0\n', 'm.go': 'package m\n\nconst N = 2\n' });
    expect(await run(check)).toMatchObject({ exitCode: 1, output: expect.stringContaining('wrong') });
  }, 300_000);

  test.each([
    ['no cgo', { 'm.go': 'package m\n\nvar S = string("C")\n', 'docs/boot.s': '' }, ['before']],
    ['cgo', { 'm.go': 'package m\n\nimport "C"\n' }, []],
    ['cgo among other imports', { 'm.go': 'package m\n\nimport (\n\t"C" // Native.\n)\n' }, []],
    ['assembly', { 'm.go': 'package m\n', 'm.s': '' }, []],
  ])('has another cache after a header has changed only if it may be included: %s', async (_, files, marks) => {
    const { run, write } = project({ 'go.mod': '', 'include/n.h': '', ...files });
    await run(mark('before'));
    write({ 'include/n.h': '#define N 1\n' });
    expect(await marksSeenBy(run)).toEqual(marks);
  });

  test("starts with the user's own entries for this code, and with no others", async () => {
    const module = (name) => ({ 'go.mod': `module ${name}\n\ngo 1.19\n`, 'm.go': `package m\n\nvar S = "${name}"\n` });
    const [{ run, root }, other] = [project(module('m')), makeRepository(module('confidential'))];
    setEnv({ HOME: scratchFolder() });
    for (const cwd of [root, other.root]) execFileSync('go', ['build', '.'], { cwd });
    const listing = () => execFileSync('find', [join(process.env.HOME, '.cache'), '-ls'], { encoding: 'utf8' });
    const before = listing();
    const { output } = await run('go build -x . 2>&1; echo ended $?; grep -rl confidential "$GOCACHE"');
    expect(output).toMatch(/ended 0\s*$/);
    expect(output).not.toMatch(/compile .* -p m /);
    expect(listing()).toBe(before);
  }, 300_000);

  const MODULE = { 'go.mod': 'module m\n\ngo 1.19\n', 'm.go': 'package m\n', 'docs/example.c': '' };
  const TO_COMPILE = 'go build -n . 2>&1 | grep -c "/compile "';
  const REPRO = { forCheck: false, edits: { 'repro/r.go': 'package repro\n' } };

  test.each([
    ['a check', {}],
    ['a repro', REPRO],
    ["an agent's check", { isByAgent: true, request: { kind: 'uncommitted' } }],
  ])("%s is seeded from the user's cache", async (_, options) => {
    const { run, root, write } = project(MODULE);
    setEnv({ HOME: scratchFolder() });
    execFileSync('go', ['build', '.'], { cwd: root });
    write({ 'notes.txt': '' });
    expect((await run(TO_COMPILE, options)).output.trim()).toBe('0');
  });

  test("with no cache and no check, the user's code is compiled once, and neither run nor mixed with a model's", async () => {
    const { run, snapshots } = project({
      ...MODULE,
      'm_test.go':
        'package m_test\n\nimport "os"\nimport _ "m"\n\nfunc init() { os.Create(os.Getenv("GOCACHE") + "/ran.mark") }\n',
    });
    setEnv({ HOME: scratchFolder() });
    const command = `${TO_COMPILE}; go build -n ./repro 2>&1 | grep -c "/compile "; go build ./repro`;
    for (const _ of [1, 2]) expect((await run(command, REPRO)).output.trim()).toBe('0\n1');
    expect(await marksSeenBy(run)).toEqual([]);
    expect(snapshots.isEmpty()).toBe(false);
  }, 300_000);

  test("no seed is made from an agent's work or a fork's", async () => {
    const { run, root, git, write } = project(MODULE);
    setEnv({ HOME: scratchFolder() });
    const fork = makeRepository();
    fork.git('pull', '-q', root, 'main');
    fork.commit({ 'm.go': 'package m\n\nconst Theirs = 1\n' });
    write({ 'm.go': 'package m\n\nconst Agents = 1\n' });
    const byAgent = { forCheck: false, isByAgent: true, request: { kind: 'uncommitted' } };
    expect((await run(TO_COMPILE, byAgent)).output.trim()).toBe('1');
    git('checkout', '-q', '.');
    expect((await run(TO_COMPILE)).output.trim()).toBe('0');
    git('fetch', '-q', fork.root, 'main:theirs');
    git('checkout', '-q', 'theirs');
    const { run: runAfresh } = cachedRuns(root);
    expect((await runAfresh(TO_COMPILE, { forCheck: false })).output.trim()).toBe('1');
  }, 300_000);
});

describe.runIf(bubblewrap)('tsc', () => {
  const settings = { paths: [packagePath('node_modules')] };
  const TSC = packagePath('node_modules/.bin/tsc');
  const compilerOptions = { composite: true, rootDir: 'src', outDir: 'dist', types: [], lib: ['es5'] };

  test('keeps its records, writes all output again, and sees each change', async () => {
    const { run, write } = project({
      '.gitignore': 'dist\n*.tsbuildinfo\n',
      'lib/tsconfig.json': JSON.stringify({ compilerOptions }),
      'lib/src/n.ts': 'export const n = 1;\n',
      'lib/src/gone.ts': 'export {};\n',
      'app/tsconfig.json': JSON.stringify({ compilerOptions, references: [{ path: '../lib' }] }),
      'app/src/main.ts': "import { n } from '../../lib/src/n';\nexport const m: number = n;\n",
    });
    const build = async (edits) => {
      write(edits);
      return (await run(`ls -d */*.tsbuildinfo */dist 2>/dev/null; ${TSC} -b app && ls */dist`, { settings })).output;
    };
    await build({});
    expect((await build({ 'lib/src/gone.ts': null })).trim().split(/\s+/).join(' ')).toBe(
      'app/tsconfig.tsbuildinfo lib/tsconfig.tsbuildinfo app/dist: main.d.ts main.js lib/dist: n.d.ts n.js',
    );
    expect(await build({ 'lib/src/n.ts': "export const n = '';\n" })).toContain("'string' is not assignable");
    await build({ 'app/src/globals.ts': 'declare const g: number;\n', 'app/src/main.ts': 'export const m = g;\n' });
    expect(await build({ 'app/src/globals.ts': 'export {};\n' })).toContain("Cannot find name 'g'");
  }, 300_000);

  test.each([
    ['declare global { type H = number }', 'H'],
    ['export type T = number;\nexport as namespace H;', 'H.T'],
  ])(
    'keeps its record until an installed package stops declaring %j',
    async (declaration, type) => {
      const { run, write } = project({
        '.gitignore': 'node_modules\ndist\n*.tsbuildinfo\n',
        'package.json': '{}',
        'tsconfig.json': JSON.stringify({ compilerOptions }),
        'src/load.ts': "import 'dep';\n",
        'src/own.d.ts': 'declare const OWN: string;\n',
        'src/use.ts': `export const h: ${type} = 1;\n`,
      });
      const check = async () => (await run(`ls *.tsbuildinfo 2>/dev/null; ${TSC}`, { settings })).output.trim();
      write({ 'node_modules/dep/index.d.ts': `export {};\n${declaration}\n` });
      for (const record of ['', 'tsconfig.tsbuildinfo', 'tsconfig.tsbuildinfo']) expect(await check()).toBe(record);
      write({ 'node_modules/dep/index.d.ts': 'export {};\n' });
      // TypeScript 7 would notice by itself, but 5 does not, so the record must be gone.
      expect(await check()).toMatch(/^src\/use\.ts.*Cannot find name(space)? 'H'/);
    },
    300_000,
  );
});

const rustup = { RUSTUP_HOME: join(userInfo().homedir, '.rustup') };

describe.runIf(bubblewrap)('Cargo', () => {
  test('compiles a dependency once, and never runs stale code', async (context) => {
    setEnv(rustup);
    if (!available('cargo')) context.skip();
    const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
    const main = (n) => `fn main() { println!("sum {}", dep::N + ${n}); }\n`;
    const { run, write } = project({
      'Cargo.toml': `${manifest('app')}[dependencies]\ndep = "1"\n`,
      '.cargo/config.toml': '[source.crates-io]\nreplace-with = "v"\n[source.v]\ndirectory = "crates/v"\n',
      'src/main.rs': main(1),
      'crates/v/dep/Cargo.toml': manifest('dep'),
      'crates/v/dep/.cargo-checksum.json': '{"files":{}}',
      'crates/v/dep/src/lib.rs': 'pub const N: u8 = 10;\n',
    });
    const outputOf = async (command) => (await run(command)).output;
    expect(await outputOf('cargo run')).toMatch(/Compiling dep.*sum 11/s);
    write({ 'src/main.rs': main(2) });
    const warm = await outputOf('target/debug/app; cargo run');
    expect(warm).toMatch(/not found.*sum 12/s);
    expect(warm).not.toContain('Compiling dep');
    write({ 'crates/v/dep/src/lib.rs': 'pub const N: u8 = 20;\n' });
    expect(await outputOf('cargo run')).toContain('sum 22');
  }, 300_000);

  test('has another cache once a downloaded crate is edited', async () => {
    setEnv({ CARGO_HOME: scratchFolder() });
    const crate = join(process.env.CARGO_HOME, 'registry/src/index/dep-1.0.0');
    writeFiles(crate, { 'lib.rs': '', '.cargo-ok': '' });
    const { run } = project({ 'Cargo.toml': '', 'Cargo.lock': 'name = "dep"\nversion = "1.0.0"\n' });
    await run('mkdir target && touch target/CACHEDIR.TAG');
    expect((await run('ls target')).exitCode).toBe(0);
    writeFiles(crate, { 'lib.rs': 'edited' });
    expect((await run('ls target')).exitCode).not.toBe(0);
  });

  test("gets the flags in the user's config", async (context) => {
    setEnv({ ...rustup, HOME: scratchFolder() });
    if (!available('cargo')) context.skip();
    writeFiles(process.env.HOME, { '.cargo/config.toml': '[build]\nrustflags = ["--cfg", "mine"]\n' });
    const { run } = project({
      'Cargo.toml': '[package]\nname = "app"\nversion = "1.0.0"\n',
      'src/lib.rs': '#[cfg(mine)]\ncompile_error!("flagged");\n',
    });
    expect((await run('cargo check')).output).toContain('error: flagged');
  }, 300_000);

  test('keeps nothing that a build script no longer writes, nor a library under its old name', async (context) => {
    setEnv(rustup);
    if (!available('cargo')) context.skip();
    const manifest = (lib) =>
      `[package]\nname = "app"\nversion = "1.0.0"\n[lib]\nname = "${lib}"\ncrate-type = ["cdylib"]\n`;
    const script = (name) =>
      `fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/${name}", "").unwrap(); }\n`;
    const { run, write } = project({
      'Cargo.toml': manifest('first'),
      'build.rs': script('made.rs'),
      'src/lib.rs': 'include!(concat!(env!("OUT_DIR"), "/made.rs"));\n',
    });
    expect((await run('cargo build')).exitCode).toBe(0);
    write({ 'Cargo.toml': manifest('second'), 'build.rs': script('other.rs') });
    const { output } = await run('ls target/debug/deps; cargo build');
    expect(output).toMatch(/couldn't read .*made\.rs/);
    expect(output).not.toContain('libfirst.so');
  }, 300_000);
});

test("a source that the build generated is newer than any of a copy's caches", async () => {
  const [folder, copy] = [scratchFolder(), scratchFolder()];
  const paths = ['api/lib.rs', 'target/debug/build/out.rs'];
  writeFiles(folder, Object.fromEntries(paths.map((path) => [path, ''])));
  for (const path of paths) utimesSync(join(folder, path), 1, 1);
  await placeOutput({ folder, paths, keptAtMs: 0 }, { folder: copy, oldestFileMs: Date.now() });
  expect(paths.map((path) => statSync(join(copy, path)).mtimeMs > 1000)).toEqual([true, false]);
});

describe('snapshots', () => {
  const folderOf = (kilobytes) => {
    const folder = scratchFolder();
    writeFiles(folder, { file: 'x'.repeat(kilobytes * 1024) });
    return folder;
  };

  test('are bounded, and the oldest go', async () => {
    const snapshots = new Snapshots(scratchFolder(), { entries: 10, each: 200, total: 250 });
    for (const key of ['a', 'b', 'c']) await snapshots.save(key, folderOf(100));
    await snapshots.save('c', folderOf(300));
    expect(['a', 'b', 'c'].filter((key) => snapshots.find([key]))).toEqual(['b']);
  });

  test('can be saved by two runs at once, and one from the future is not used', async () => {
    const folder = scratchFolder();
    const snapshots = new Snapshots(folder);
    await Promise.all([snapshots.save('a', folderOf(1)), new Snapshots(folder).save('a', folderOf(1))]);
    expect(readdirSync(snapshots.find(['a']))).toEqual(['file']);
    await snapshots.save('a', folderOf(1));
    renameSync(snapshots.find(['a']), join(folder, `a-${Date.now() + 1e9}-1-0`));
    expect(snapshots.find(['a'])).toBeUndefined();
  });
});
