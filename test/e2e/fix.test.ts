import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, SREVIEW, sreview } from '../support/cli.ts';
import { available, hasBubblewrap } from '../support/programs.ts';
import { approve, findings, generation, isReviewer, openingOf, turns } from '../support/replies.ts';
import { scratchFolder } from '../support/repository.ts';
import { BUGGY, BUGGY_LINE, EMPTY_CART, EMPTY_CART_REPRO, editedShop, FIXED, TEST } from '../support/shop.ts';

const edit = (old, text, path = 'src/cart.js') => ({ path, old, new: text });
const SEED = edit('sum + line)', 'sum + line, 0)');
const CART_FINDING = { ...EMPTY_CART, fix: [SEED] };
const TAX = 'export function tax(sum) {\n  return sum / 5;\n}\n';
const taxFinding = (fix = [edit('sum / 5', 'sum / 10', 'src/tax.js')]) => ({
  title: 'The tax is doubled',
  path: 'src/tax.js',
  quote: 'return sum / 5;',
  repro: {
    path: 'test/tax.test.js',
    content: "import assert from 'node:assert';\nimport { tax } from '../src/tax.js';\nassert.equal(tax(10), 1);\n",
    command: 'node test/tax.test.js',
    expect: '2 == 1',
  },
  fix,
});

async function reviewed(claims, files = {}) {
  const project = editedShop();
  project.write(files);
  const model = await fakeModel(findings(...claims));
  const run = (...args) => sreview(args, { cwd: project.root });
  const { json } = await sreview(['review', '--test', TEST, '--format', 'json'], { cwd: project.root, model });
  return { ...project, run, model, found: json.findings };
}

describe.skipIf(!hasBubblewrap())('a fix', () => {
  test('is verified at no extra request, and every format shows it', async () => {
    const { found, model, run } = await reviewed([CART_FINDING]);
    expect(model.requests).toHaveLength(1);
    expect(found).toMatchObject([
      {
        fix: { status: 'verified', patch: expect.stringContaining('+  return items') },
        suggestion: expect.stringContaining('line, 0)'),
      },
    ]);
    for (const format of ['text', 'markdown', 'html', 'sarif', 'github', 'gitlab', 'rdjson']) {
      const { stdout } = await run('show', '--format', format);
      expect(stdout, format).toMatch(/the repro passes with/i);
      expect(stdout.replace(/<\/?span.*?>/g, ''), format).toContain('line, 0)');
    }
  });

  test('may be given as a suggestion', async () => {
    const { found } = await reviewed([{ ...EMPTY_CART, suggestion: `  ${BUGGY_LINE.replace(SEED.old, SEED.new)}` }]);
    expect(found).toMatchObject([{ fix: { status: 'verified' } }]);
  });

  test.each([
    ['leaves the defect', [edit('sum + line', 'line + sum')], /still fails/],
    ['exits as it loads', [edit('export function', 'process.exit(0);\nexport function')], /exits 0/],
    ['does not fit', [edit('absent', 'x')], /not in src\/cart.js/],
    ['is ambiguous', [edit('item', 'x')], /more than once/],
    ['touches a rule file', [SEED, edit('', '{}', 'sreview.json')], /rule file/],
    ['weakens a test', [SEED, edit("test('adds", "test.skip('adds", 'test/cart.test.js')], /weakens/],
    [
      'rewrites an older assertion',
      [SEED, edit('2 }]), 10)', '1 }]), 5)', 'test/cart.test.js')],
      /rewrites an assertion/,
    ],
    ['leaves the project', [edit('', 'x', '../x')], /not a path/],
  ])('that %s fails, is no suggestion, and leaves the finding proven', async (_, fix, note) => {
    const { found, run, read } = await reviewed([{ ...EMPTY_CART, fix }]);
    expect(found).toMatchObject([
      {
        proof: 'regression',
        blocking: true,
        suggestion: null,
        fix: { status: 'failed', note: expect.stringMatching(note) },
      },
    ]);
    expect((await run('fix')).stdout).toContain('No verified fix');
    expect(read('src/cart.js')).toBe(BUGGY);
  });

  test('for a diff with no repository is untried, and still a suggestion', async () => {
    const input = `${editedShop().git('diff')}\n`;
    const model = await fakeModel(findings(CART_FINDING));
    const { json } = await sreview(['review', '--format', 'json'], { cwd: scratchFolder(), model, input });
    expect(json.findings).toMatchObject([
      {
        suggestion: FIXED.split('\n')[1],
        fix: { status: 'untried', patch: expect.stringContaining('+sum + line, 0)') },
      },
    ]);
  });

  test('is shown to the generator', async () => {
    const model = await fakeModel(turns(findings(CART_FINDING), generation({ 'src/cart.js': FIXED }), approve));
    await sreview(['loop', '--fix', '--test', TEST], { cwd: editedShop().root, model });
    expect(openingOf(model.requests[1])).toContain('sum + line, 0)');
  });
});

describe.skipIf(!hasBubblewrap())('sreview fix', () => {
  test('applies the fixes and their tests with no key, around newer edits, and only once', async () => {
    const { run, read, write } = await reviewed([CART_FINDING, taxFinding()], { 'src/tax.js': TAX });
    write({ 'src/cart.js': `// Mine.\n${BUGGY}` });
    expect(await run('fix', '--repros')).toMatchObject({ code: 0 });
    expect([read('src/cart.js'), read(EMPTY_CART_REPRO.path)]).toEqual([
      `// Mine.\n${FIXED}`,
      EMPTY_CART_REPRO.content,
    ]);
    expect(read('src/tax.js')).toContain('sum / 10');
    expect(await run('fix')).toMatchObject({ code: 0, stdout: expect.stringContaining('Already fixed') });
  });

  test('takes only the findings that are named', async () => {
    const { run, read, found } = await reviewed([CART_FINDING, taxFinding()], { 'src/tax.js': TAX });
    await run('fix', found.find(({ path }) => path === 'src/cart.js').id);
    expect([read('src/cart.js'), read('src/tax.js')]).toEqual([FIXED, TAX]);
    expect(await run('fix', 'zzz')).toMatchObject({ code: 2, stderr: expect.stringContaining('no finding "zzz"') });
  });

  test("leaves out and names a fix that breaks the review's check", async () => {
    const breaking = taxFinding([edit('sum / 5', 'sum / 10', 'src/tax.js'), edit('price *', 'price +')]);
    const { run, read } = await reviewed([CART_FINDING, breaking], { 'src/tax.js': TAX });
    expect(await run('fix')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Left out \w+: The tax is doubled\n.*"test" fails/),
    });
    expect([read('src/cart.js'), read('src/tax.js')]).toEqual([FIXED, TAX]);
  });

  test('never writes over a newer edit to the same text', async () => {
    const { run, read, write } = await reviewed([CART_FINDING]);
    const mine = BUGGY.replace('sum + line)', 'line + sum)');
    write({ 'src/cart.js': mine });
    expect(await run('fix')).toMatchObject({ code: 1, stdout: expect.stringContaining('clashes') });
    expect(read('src/cart.js')).toBe(mine);
  });

  test('keeps a byte-order mark and CRLF line ends', async () => {
    const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
    const twoLines = edit('sum + line);\n}', 'sum + line, 0);\n}');
    const { run, read } = await reviewed([{ ...EMPTY_CART, fix: [twoLines] }], { 'src/cart.js': saved(BUGGY) });
    await run('fix');
    expect(read('src/cart.js')).toBe(saved(FIXED));
  });

  test('says so where the reviewed change is not checked out', async () => {
    const { run, git } = await reviewed([CART_FINDING]);
    git('checkout', '.');
    expect(await run('fix')).toMatchObject({ code: 2, stderr: expect.stringContaining('do not have the change') });
  });

  test('with no review says to run one', async () => {
    expect(await sreview(['fix'], { cwd: editedShop().root })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('sreview review'),
    });
  });
});

/** Runs `sreview fix` on a terminal, and types each answer once its question is on the screen. */
function onTerminal(cwd, answers, env = {}) {
  const command = `stty cols 100 rows 40; ${process.execPath} ${SREVIEW} fix`;
  const child = spawn('script', ['-qec', command, '/dev/null'], {
    cwd,
    env: { ...process.env, TERM: 'xterm', ...env },
  });
  let screen = '';
  child.stdout.on('data', (chunk) => {
    screen += chunk;
    if (!answers[0] || !screen.includes(answers[0][0])) return;
    screen = '';
    child.stdin.write(answers.shift()[1]);
  });
  return new Promise((resolve) => child.on('close', resolve));
}

describe.skipIf(!hasBubblewrap() || !available('script'))('on a terminal', () => {
  const DOWN = '\x1b[B';

  test('one fix is taken and another finding dismissed', async () => {
    const { root, read } = await reviewed([CART_FINDING, taxFinding()], { 'src/tax.js': TAX });
    const answers = [
      ['Finding 1 of 2', '\r'],
      ['Finding 2 of 2', `${DOWN}${DOWN}\r`],
      ['Why is it wrong', 'It is a fifth.\r'],
    ];
    expect(await onTerminal(root, answers)).toBe(0);
    expect([read('src/cart.js'), read('src/tax.js')]).toEqual([FIXED, TAX]);
    expect(read('.sreview-dismissals.json')).toContain('It is a fifth.');
  });

  test('a finding is handed to the loop', async () => {
    const { root, read } = await reviewed([EMPTY_CART]);
    // The reviewer approves throughout, so it is the held repro that calls for the fix.
    const model = await fakeModel((request) =>
      isReviewer(request) ? approve(request) : generation({ 'src/cart.js': FIXED }),
    );
    expect(await onTerminal(root, [['Finding 1 of 1', '\r']], model.env)).toBe(0);
    expect(read('src/cart.js')).toBe(FIXED);
  });

  test('Ctrl-C writes nothing', async () => {
    const { root, read } = await reviewed([CART_FINDING, taxFinding()], { 'src/tax.js': TAX });
    expect(
      await onTerminal(root, [
        ['Finding 1 of 2', '\r'],
        ['Finding 2 of 2', '\x03'],
      ]),
    ).toBe(130);
    expect([read('src/cart.js'), existsSync(`${root}/.sreview-dismissals.json`)]).toEqual([BUGGY, false]);
  });
});
