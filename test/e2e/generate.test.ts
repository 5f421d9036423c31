import { chmodSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap } from '../support/programs.ts';
import { approve, call, finish, generation, lastSaid, openingOf, turns, write } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { CART, FIXED, shop, TEST } from '../support/shop.ts';

const generate = (cwd, model, ...args) => sreview(['generate', 'Do it', '--test', TEST, ...args], { cwd, model });
const edit = (path, old, replacement) => ({ name: 'edit_file', input: { path, old, new: replacement } });
const errorsIn = (request) => request.messages.at(-1).content.map((result) => Boolean(result.is_error));

describe.skipIf(!hasBubblewrap())('generate', () => {
  test('prints a patch on top of uncommitted work, which review can take from a pipe', async () => {
    const { root, read, write: save } = shop({ 'AGENTS.md': 'Root rule.', 'src/CLAUDE.md': 'Nested rule.' });
    save({ 'src/draft.js': 'export const draft = 1;\n', 'node_modules/dep/index.js': 'console.log("installed");' });
    const work = { calls: [edit('src/draft.js', '1', '2'), write('src/cart.js', FIXED), finish()] };
    const model = await fakeModel(turns(call('run', { command: 'node -r dep -e 0' }), work, approve));
    const { code, stdout } = await generate(root, model);
    expect(code).toBe(0);
    expect(openingOf(model.requests[0])).toMatch(/Root rule\.[\s\S]*Nested rule\./);
    expect(lastSaid(model.requests[1])).toBe('exit code: 0\ninstalled');
    expect(stdout).toContain('-export const draft = 1;\n+export const draft = 2;\n');
    expect(read('src/cart.js')).toBe(CART);
    const reviewed = await sreview(['review', '--test', 'grep -q map src/cart.js'], {
      cwd: root,
      model,
      input: stdout,
    });
    expect(reviewed.code).toBe(0);
  });

  test('a file that a rule imports is an instruction, and is protected', async () => {
    const { root } = shop({ '.claude/CLAUDE.md': '@../docs/style.md', 'docs/style.md': 'Never round.' });
    const restored = generation({ 'docs/style.md': 'Never round.' });
    const model = await fakeModel(turns(generation({ 'docs/style.md': 'Round.', 'src/cart.js': FIXED }), restored));
    expect((await generate(root, model)).code).toBe(0);
    expect(openingOf(model.requests[0])).toContain('Never round.');
    expect(lastSaid(model.requests[1])).toMatch(/protected.*docs\/style\.md/is);
  });

  test('file tools cannot leave the copy or touch .git', async () => {
    const outside = scratchFolder();
    writeFiles(outside, { 'mine.txt': 'Mine.' });
    const { root, commit } = shop();
    symlinkSync(outside, `${root}/out`);
    symlinkSync(`${outside}/mine.txt`, `${root}/link.txt`);
    symlinkSync(`${outside}/new.txt`, `${root}/dangling.txt`);
    symlinkSync('.git', `${root}/inner`);
    commit();
    const paths = [
      '../x',
      `${outside}/x`,
      'src/../../x',
      'out/x',
      'out/deep/x',
      'link.txt',
      'dangling.txt',
      '.git/config',
      'src/.GIT/x',
      'inner/config',
    ];
    const calls = [
      ...paths.map((path) => write(path, 'Theirs.')),
      edit('link.txt', 'Mine', 'Theirs'),
      { name: 'delete_file', input: { path: 'out/mine.txt' } },
      { name: 'read_file', input: { path: 'out/mine.txt' } },
    ];
    const model = await fakeModel(turns({ calls }, generation({ 'src/cart.js': FIXED })));
    await generate(root, model);
    expect(errorsIn(model.requests[1])).toEqual(calls.map(() => true));
    expect([readdirSync(outside), readFileSync(`${outside}/mine.txt`, 'utf8')]).toEqual([['mine.txt'], 'Mine.']);
  });

  test('--apply keeps line endings, byte-order marks, encodings and modes', async () => {
    const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
    const { root, read, commit } = shop({
      'run.sh': 'a\r\nb\r\n',
      'marked.txt': '\ufeffa\r\nb\r\n',
      'mixed.txt': 'a\r\nb\nc\nd\n',
      'latin.txt': Buffer.from('café\na\n', 'latin1'),
      'wide.txt': utf16('a\r\n'),
    });
    chmodSync(`${root}/run.sh`, 0o755);
    commit();
    const calls = [
      edit('run.sh', 'a\nb', 'a\nx\nb'),
      write('marked.txt', 'c\nd\n'),
      edit('mixed.txt', 'c', 'x'),
      edit('latin.txt', 'a\n', 'b\n'),
      edit('wide.txt', 'a', 'b'),
    ];
    expect((await generate(root, await fakeModel([{ calls: [...calls, finish()] }]), '--apply')).code).toBe(0);
    expect(['run.sh', 'marked.txt', 'mixed.txt'].map(read)).toEqual([
      'a\r\nx\r\nb\r\n',
      '\ufeffc\r\nd\r\n',
      'a\r\nb\nx\nd\n',
    ]);
    expect([readFileSync(`${root}/latin.txt`, 'latin1'), readFileSync(`${root}/wide.txt`)]).toEqual([
      'café\nb\n',
      utf16('b\r\n'),
    ]);
    expect(statSync(`${root}/run.sh`).mode & 0o100).toBe(0o100);
  });

  test('a secret is masked for the generator, survives a rewrite, and is never replaced by its mask', async () => {
    const secret = `ghp_${'wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx'}`;
    const { root, read } = shop({ 'src/auth.js': `export const token = '${secret}';\n` });
    const rewrite = (request) => {
      const line = lastSaid(request).split('\t')[1];
      return { calls: [write('src/auth.js', `// Kept.\n${line}\n`), write('src/copy.js', line)] };
    };
    const model = await fakeModel(turns(call('read_file', { path: 'src/auth.js' }), rewrite, { calls: [finish()] }));
    await generate(root, model, '--apply');
    expect(errorsIn(model.requests[2])).toEqual([false, true]);
    expect(model.bodies.join()).not.toContain(secret);
    expect(read('src/auth.js')).toBe(`// Kept.\nexport const token = '${secret}';\n`);
  });

  test('a patch whose checks fail is exit 1 and is not applied', async () => {
    const { root, read } = shop();
    const { code, stderr } = await generate(
      root,
      await fakeModel(turns(generation({ 'src/cart.js': CART.replace('*', '+') }))),
      '--apply',
    );
    expect({ code, stderr, cart: read('src/cart.js') }).toEqual({
      code: 1,
      stderr: expect.stringContaining('"test" failed'),
      cart: CART,
    });
  });

  test('unfinished work is kept, but does not flow down the pipe', async () => {
    const { root } = shop();
    const model = await fakeModel([{ calls: [write('src/cart.js', FIXED)] }, { stopReason: 'refusal' }]);
    expect(await generate(root, model)).toMatchObject({ code: 3, stdout: '' });
    expect((await sreview(['show', '--patch'], { cwd: root })).stdout).toContain('+  return items.map');
  });
});
