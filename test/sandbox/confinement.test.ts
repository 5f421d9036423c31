import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { hasChromium } from '../support/programs.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';
import { bubblewrap, LIMIT, listen, outputOf, SANDBOXES, setEnv, startSandbox, writePrograms } from './support.ts';

const project = () => makeRepository({ 'a.txt': 'one\n', '.gitignore': '.env\ndata/\n' });

describe.each(SANDBOXES)('a command in %s', (mode) => {
  test("cannot read the user's home, ignored files, git directory or other copies", async () => {
    const { root, write } = project();
    write({ '.env': 'planted', '.git/sreview/run.json': 'planted' });
    writeFiles(homedir(), { '.ssh/id_test': 'planted' });
    const { open } = await startSandbox(root, mode);
    const [copy, other] = [await open(), await open({ 'b.txt': 'planted' })];
    const files = [
      `${root}/.env`,
      `${root}/.git/sreview/run.json`,
      `${homedir()}/.ssh/id_test`,
      `${other.folder}/b.txt`,
    ];
    const { output } = await copy.run(`cat a.txt ${files.join(' ')}`, LIMIT);

    expect(output).toMatch(/^one\n/);
    expect(output).not.toContain('planted');
  });

  test('cannot read the main checkout from a linked worktree, even where the folder above is allowed', async () => {
    const main = project();
    main.write({ '.git/sreview/run.json': 'planted', '.env': 'planted' });
    const linked = join(scratchFolder(), 'linked');
    main.git('worktree', 'add', '-q', linked);
    const beside = scratchFolder();
    writeFiles(beside, { 'shared.txt': 'granted' });
    const { open } = await startSandbox(linked, mode, { paths: [join(main.root, '..')] });
    const files = `${beside}/shared.txt ${main.root}/.git/sreview/run.json ${main.root}/.env`;
    const { output } = await (await open()).run(`cat ${files}`, LIMIT);

    expect(output).toMatch(/^granted/);
    expect(output).not.toContain('planted');
  });

  test('writes nowhere outside, and leaves nothing of the sandbox in the change', async () => {
    const { root, git } = project();
    const granted = scratchFolder();
    const { open, trees, tree } = await startSandbox(root, mode, { paths: [granted] });
    const copy = await open();
    const attempts = [`${root}/a.txt`, `${granted}/new`, `${homedir()}/new`].map((file) => `echo two > ${file};`);
    await outputOf(copy, `${attempts.join(' ')} echo two > a.txt; echo kept > "\${TMPDIR:-/tmp}/t"; echo kept > ~/h`);

    expect(git('status', '--porcelain', '--ignored')).toBe('');
    expect(readdirSync(granted)).toEqual([]);
    expect(existsSync(join(homedir(), 'new'))).toBe(false);
    expect(await trees.changedPaths(tree, await copy.capture())).toEqual(['a.txt']);
    expect(await outputOf(copy, `cat "\${TMPDIR:-/tmp}/t" ~/h`)).toBe('kept\nkept');
  });

  test('reaches a listener outside only once the user opens the network', async () => {
    const { root } = project();
    const { call } = await listen();
    const callWith = async (settings) => outputOf(await (await startSandbox(root, mode, settings)).open(), call);

    expect(await callWith({})).toBe('unreachable');
    expect(await callWith({ network: true })).toBe('hello from outside');
  });

  test("in an agent's copy has the network, its input, its variables and what was put in its HOME", async () => {
    const { call } = await listen();
    const { sandbox, tree } = await startSandbox(project().root, mode);
    const copy = await sandbox.openCopy(tree, { online: true });
    writeFiles(copy.home, { login: 'login ' });
    const options = { ...LIMIT, input: 'brief ', env: { OWN: 'variable ' } };
    const { output } = await copy.run(`cat /dev/stdin ~/login; printf %s "$OWN"; ${call}`, options);
    expect(output.trim()).toBe('brief login variable hello from outside');
  });

  test('cannot reach a Unix socket, even in a folder that it can read', async () => {
    const bin = scratchFolder();
    setEnv({ PATH: `${process.env.PATH}:${bin}` });
    const { call } = await listen(join(bin, 's'));
    const copy = await (await startSandbox(project().root, mode)).open();

    expect(await outputOf(copy, `test -e ${bin}/s && ${call}`)).toBe('unreachable');
  });

  test('reads an ignored folder that the user allows', async () => {
    const { root, write } = project();
    write({ 'data/big.csv': 'granted' });
    const copy = await (await startSandbox(root, mode, { paths: [join(root, 'data')] })).open();

    expect(await outputOf(copy, 'cat data/big.csv')).toBe('granted');
  });

  test('finds toolchains under HOME, and not the logins beside them', async () => {
    const home = scratchFolder();
    const nvm = '.nvm/versions/node/v1';
    writePrograms(home, {
      '.cargo/bin/crate': 'cat ~/.cargo/registry/cache/crate ~/.rustup/toolchains/rustc',
      '.asdf/shims/shimmed': 'cat ~/.asdf/installs/tool ~/.tool-versions',
      [`${nvm}/bin/global`]: `cat ${home}/${nvm}/lib/node_modules/global`,
    });
    const wanted = [
      ...['.cargo/registry/cache/crate', '.rustup/toolchains/rustc', '.asdf/installs/tool', '.tool-versions'],
      ...[`${nvm}/lib/node_modules/global`, `${nvm}/include/node/node.h`, '.m2/repository/jar', 'go/pkg/mod/module'],
      '.local/share/pnpm/.tools/pnpm/10.0.0/bin/pnpm',
    ];
    const logins = [
      '.cargo/credentials.toml',
      '.m2/settings.xml',
      '.npmrc',
      `${nvm}/etc/npmrc`,
      '.gradle/gradle.properties',
    ];
    writeFiles(home, {
      ...Object.fromEntries([...wanted.map((path) => [path, '+']), ...logins.map((path) => [path, 'planted'])]),
      '.cargo/config.toml': '[registries.own]\nindex = "https://me:planted@crates.invalid/"\ntoken = "planted"\n',
    });
    setEnv({ HOME: home, PATH: `${home}/.cargo/bin:${home}/.asdf/shims:${home}/${nvm}/bin:${process.env.PATH}` });
    const copy = await (await startSandbox(project().root, mode)).open();
    const { output } = await copy.run(`cd; cat .cargo/config.toml ${logins.join(' ')}`, LIMIT);

    const caches = '~/.m2/repository/jar ~/go/pkg/mod/module ~/.local/share/pnpm/.tools/pnpm/*/bin/pnpm';
    expect(await outputOf(copy, `crate; shimmed; global; cat ${caches}`)).toBe('++++++++');
    expect(output).toContain('https://crates.invalid/');
    expect(output).not.toContain('planted');
  });
});

describe.runIf(bubblewrap)('bubblewrap', () => {
  test("shows the copy at the repository's own path", async () => {
    const { root } = project();
    const copy = await (await startSandbox(root, 'bubblewrap')).open({ 'a.txt': 'two' });

    expect(await outputOf(copy, `pwd; cat ${root}/a.txt`)).toBe(`${root}\ntwo`);
  });

  test('forwards the chosen port and no other', async () => {
    const [chosen, other] = [await listen(), await listen()];
    const copy = await (await startSandbox(project().root, 'bubblewrap', { ports: [chosen.port] })).open();

    expect(await outputOf(copy, chosen.call)).toBe('hello from outside');
    expect(await outputOf(copy, other.call)).toBe('unreachable');
  });

  test('lets through a Unix socket that the user names', async () => {
    const socket = join(scratchFolder(), 's');
    const { call } = await listen(socket);
    const copy = await (await startSandbox(project().root, 'bubblewrap', { paths: [socket] })).open();

    expect(await outputOf(copy, call)).toBe('hello from outside');
  });

  test('mounts nothing through a link that a command left', async () => {
    const { root, write } = makeRepository({ '.gitignore': 'node_modules\n', 'app/a.txt': '' });
    write({ 'app/node_modules/dep/index.js': '' });
    const copy = await (await startSandbox(root, 'bubblewrap')).open();
    await outputOf(copy, 'mkdir elsewhere && mv app moved && ln -s elsewhere app');

    expect(await outputOf(copy, 'ls elsewhere')).toBe('');
  });

  test.runIf(hasChromium())('has room for a browser and a server on its own loopback', async () => {
    const [scripts, results] = [scratchFolder(), scratchFolder()];
    writeFiles(scripts, {
      'visit.cjs': `
        const page = '<p id=p></p><script>p.textContent = "has fonts"; p.title = p.offsetHeight > 0</script>';
        require('http').createServer((_, reply) => reply.setHeader('content-type', 'text/html').end(page)).listen(8080, () => {
          const flags = ['--headless', '--no-sandbox', '--dump-dom', '--screenshot=${results}/page.png'];
          require('child_process').spawn('chromium', [...flags, 'http://127.0.0.1:8080'], { stdio: ['ignore', 1, 'ignore'] })
            .on('exit', process.exit);
        });`,
    });
    const copy = await (await startSandbox(project().root, 'bubblewrap')).open();
    const child = await copy.spawn([process.execPath, `${scripts}/visit.cjs`], {
      readable: [scripts],
      writable: [results],
    });

    expect(await text(child.stdout)).toContain('title="true">has fonts');
    expect(readdirSync(results)).toEqual(['page.png']);
  });
});
