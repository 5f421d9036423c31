import { statSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { withBuild } from '../../src/checks/commands/build.ts';
import { available } from '../support/programs.ts';
import { scratchFolder } from '../support/repository.ts';
import { project } from './cached-project.ts';
import { bubblewrap, LIMIT, outputOf, setEnv, startSandbox } from './support.ts';

const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
const main = (n) => `fn main() { println!("sum {}", lib::N + ${n}); }\n`;
const lib = (n) => ({ 'lib/src/lib.rs': `pub const N: u8 = ${n};\n` });
const WORKSPACE = {
  '.gitignore': 'target\nCargo.lock\nmade.*\n',
  'Cargo.toml': '[workspace]\nresolver = "2"\nmembers = ["app", "lib"]\n',
  'app/Cargo.toml': `${manifest('app')}[dependencies]\nlib = { path = "../lib" }\n`,
  'app/src/main.rs': main(1),
  'lib/Cargo.toml': manifest('lib'),
  ...lib(10),
};
const RUN = 'cargo run -p app';
/** The crates that were compiled, and what the program printed. */
const gist = ({ output }) => output.match(/(?<=Compiling )\w+|sum \d+|^error/gm)?.join(', ');

describe.runIf(bubblewrap)('a Cargo workspace', { timeout: 300_000 }, () => {
  beforeEach((context) => {
    setEnv({ RUSTUP_HOME: join(userInfo().homedir, '.rustup') });
    if (!available('cargo')) context.skip();
  });

  test('compiles only what has changed', async () => {
    const { run, write } = project(WORKSPACE);
    expect(gist(await run(RUN))).toBe('lib, app, sum 11');
    expect(gist(await run(`git diff-index --quiet HEAD && ls target/tmp && ${RUN}`))).toBe('sum 11');
    write({ 'app/src/main.rs': main(2) });
    expect(gist(await run(RUN))).toBe('app, sum 12');
    const control = { forCheck: false, edits: { 'lib/src/lib.rs': 'broken' } };
    expect(gist(await run(RUN, control))).toMatch(/^lib, error/);
    expect(gist(await run(RUN))).toBe('sum 12');
  });

  test("runs a crate's build script every time, since it may read another's source undeclared", async () => {
    const script = `fn main() {
  println!("cargo:rerun-if-changed=build.rs");
  std::fs::copy("../app/src/n.rs", std::env::var("OUT_DIR").unwrap() + "/n").unwrap();
}\n`;
    const { run, write } = project({
      ...WORKSPACE,
      'app/src/n.rs': '10',
      'lib/build.rs': script,
      'lib/src/lib.rs': 'pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n"));\n',
    });
    await run(RUN);
    write({ 'app/src/n.rs': '20' });
    expect(gist(await run(RUN))).toBe('lib, app, sum 21');
  });

  test('builds again in another worktree, since a crate can embed its path', async () => {
    const { run, git, snapshots } = project(WORKSPACE);
    await run(RUN);
    const other = join(scratchFolder(), 'other');
    git('worktree', 'add', '-q', other);
    const { sandbox, tree } = await startSandbox(other, 'bubblewrap', {}, { buildCaches: { snapshots } });
    expect(gist(await (await sandbox.openCopy(tree)).run(RUN, LIMIT))).toBe('lib, app, sum 11');
  });

  test('sees a revert, and a change that an earlier check did not build', async () => {
    const { run, write } = project({
      ...WORKSPACE,
      'app/src/main.rs': `#[path = "../../lib/src/lib.rs"] mod lib;\n${main(1)}`,
    });
    await run(RUN);
    write(lib(20));
    await run('cargo check -p lib');
    expect(gist(await run(RUN))).toContain('sum 21');
    write(lib(10));
    expect(gist(await run(RUN))).toContain('sum 11');
  });

  test('sees a file that a build script reads undeclared, and has what it writes among the sources', async () => {
    const script = (to) => ({
      'lib/build.rs': `fn main() { println!("cargo:rerun-if-changed=build.rs"); std::fs::copy("../n.txt", ${to}).unwrap(); }\n`,
      'lib/src/lib.rs': `pub const N: u8 = include!(${to.includes('OUT_DIR') ? 'concat!(env!("OUT_DIR"), "/n")' : '"../made.rs"'});\n`,
    });
    const { run, write } = project({
      ...WORKSPACE,
      'n.txt': '10',
      ...script('std::env::var("OUT_DIR").unwrap() + "/n"'),
    });
    await run(RUN);
    write({ 'n.txt': '20' });
    expect(gist(await run(RUN))).toContain('sum 21');
    write(script('"made.rs"'));
    for (const _ of [1, 2]) expect(gist(await run(RUN))).toContain('sum 21');
  });

  test('trusts nothing that was compiled from a source which the check had edited', async () => {
    const { run } = project(WORKSPACE);
    const edit = 'cp -p lib/src/lib.rs /tmp/was && sed -i s/10/20/ lib/src/lib.rs';
    expect(gist(await run(`${edit} && ${RUN} && cp -p /tmp/was lib/src/lib.rs`))).toContain('sum 21');
    expect(gist(await run(RUN))).toContain('sum 11');
  });

  test('keeps none of its own crates from the merged caches of two checks', async () => {
    const { run, root, write, git, snapshots } = project(WORKSPACE);
    const sideBySide = async (commands, treesOf) => {
      const started = await startSandbox(root, 'bubblewrap', {}, { buildCaches: { snapshots } });
      const copies = [];
      for (const tree of await treesOf(started)) copies.push(await started.sandbox.openCopy(tree, { forCheck: true }));
      for (const [index, copy] of copies.entries()) await outputOf(copy, commands[index]);
      for (const copy of copies) await copy.dispose();
    };
    await sideBySide([RUN, 'cargo check'], ({ tree }) => [tree, tree]);
    expect(gist(await run(RUN))).toBe('lib, app, sum 11');
    write(lib(20));
    git('add', '-A');
    write(lib(30));
    await sideBySide([RUN, 'cargo check'], async ({ tree, trees }) => [await trees.ofIndex(), tree]);
    expect(gist(await run(RUN))).toContain('sum 31');
  });

  test("takes no build's output for that of other code", async () => {
    const { run, root, snapshots } = project(WORKSPACE);
    await run(RUN);
    const started = await startSandbox(root, 'bubblewrap', {}, { buildCaches: { snapshots } });
    const built = withBuild(started.sandbox, { ...started, ...LIMIT, command: 'cargo build' });
    const copy = await built.openCopy(started.tree, { builtFrom: await started.treeWith(lib(20)) });
    expect(await outputOf(copy, RUN)).toContain('sum 11');
  });

  test('passes the folders outside it from one copy to the next', async () => {
    const inside = Object.entries(WORKSPACE).map(([path, text]) => [`rust/${path}`, text]);
    const { root, snapshots } = project({ ...Object.fromEntries(inside), 'web/page': '' });
    const { sandbox, tree, treeWith } = await startSandbox(root, 'bubblewrap', {}, { buildCaches: { snapshots } });
    const use = async (tree) => {
      const copy = await sandbox.openCopy(tree, { forCheck: true });
      const writtenAt = statSync(join(copy.folder, 'web/page')).mtimeMs;
      const result = await copy.run(`cd rust && ${RUN}`, LIMIT).finally(() => copy.dispose());
      return [writtenAt, gist(result)];
    };
    const [writtenAt] = await use(tree);
    expect(await use(await treeWith({ 'rust/app/src/main.rs': main(2) }))).toEqual([writtenAt, 'app, sum 12']);
    expect(await use(tree)).toEqual([writtenAt, 'sum 11']);
  });
});
