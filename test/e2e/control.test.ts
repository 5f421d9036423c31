import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { available, hasBubblewrap, hasPython } from '../support/programs.ts';
import { aClaim, approve, byRole, findings, generation, turns, verdictOn } from '../support/replies.ts';
import { makeRepository, writeFiles } from '../support/repository.ts';
import { BUGGY, EMPTY_CART, EMPTY_CART_REPRO, editedShop, FIXED, TEST } from '../support/shop.ts';

const review = (cwd, model, ...args) => sreview(['review', ...args, '--format', 'json'], { cwd, model });
const withRepro = (fields, claim = {}) => ({ ...EMPTY_CART, ...claim, repro: { ...EMPTY_CART_REPRO, ...fields } });
const IMPORT = "import { total } from '../src/cart.js';\n";
const NAMED_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
${IMPORT}test('an empty cart', () => assert.equal(total([]), 0));
test('one item', () => assert.equal(total([{ price: 1, quantity: 1 }]), 1));
`;
const IN_A_CHILD = `import { spawnSync } from 'node:child_process';
const { stderr } = spawnSync('node', ['-e', "import('./src/cart.js').then((cart) => cart.total([]))"]);
if (stderr.includes('TypeError')) throw new Error('IT ' + 'CRASHED');
`;
const UNDER_RUNNER = { content: NAMED_TEST, command: 'node --test test/empty.test.js' };

describe.skipIf(!hasBubblewrap())('the control', () => {
  test.each([
    [
      'greps the source',
      { command: "! grep -q 'sum + line);' src/cart.js || { echo Reduce of empty array; exit 1; }" },
    ],
    ['tests its own copy', { content: '[].reduce((sum, line) => sum + line);\n' }],
    ['imports the code and never calls it', { content: `${IMPORT}[].reduce((sum, line) => sum + line);\n` }],
    [
      'catches its own typo',
      {
        content: `${IMPORT}try { total.cal([]); } catch { console.log('EMPTY', 'FAILS'); process.exit(1); }\n`,
        expect: 'EMPTY FAILS',
      },
    ],
  ])('a repro that %s proves nothing', async (_, repro) => {
    const { json } = await review(editedShop().root, await fakeModel(findings(withRepro(repro))));
    expect(json.findings).toMatchObject([
      { proof: 'unproven', blocking: true, repro: { note: expect.stringContaining('never ran that code') } },
    ]);
  });

  test.each([
    [
      'catches the error and reports it',
      {
        content: `${IMPORT}try { total([]); } catch { console.log('EMPTY', 'FAILS'); process.exit(1); }\n`,
        expect: 'EMPTY FAILS',
      },
    ],
    [
      'also prints a harmless warning',
      { content: `console.warn("Cannot find module 'fsevents'");\n${EMPTY_CART_REPRO.content}` },
    ],
    [
      'has a helper file',
      { content: "import './helper.js';\n", files: [{ path: 'test/helper.js', content: EMPTY_CART_REPRO.content }] },
    ],
    ['runs under a test runner', UNDER_RUNNER],
  ])('a repro that %s is a proof', async (_, repro) => {
    const { json } = await review(editedShop().root, await fakeModel(findings(withRepro(repro))));
    expect(json.findings).toMatchObject([{ proof: 'regression', repro: { control: 'calls' } }]);
  });

  test.each([
    ['is empty', { content: '// Nothing.\n' }],
    ['only imports the code', { content: IMPORT }],
    ['skips its test', { ...UNDER_RUNNER, content: NAMED_TEST.replaceAll('test(', 'test.skip(') }],
    ['matches no test', { ...UNDER_RUNNER, command: 'node --test --test-name-pattern=absent test/empty.test.js' }],
    ['skips its test and passes another', { ...UNDER_RUNNER, content: NAMED_TEST.replace('test(', 'test.skip(') }],
    ['hides its exit code', { command: 'node test/empty.test.js >/dev/null 2>&1; true' }],
  ])('a repro that %s refutes nothing', async (_, repro) => {
    const { code, json } = await review(editedShop().root, await fakeModel(findings(withRepro(repro))));
    expect([code, json.findings]).toMatchObject([1, [{ proof: 'unproven' }]]);
  });

  test('a repro that calls only another function refutes nothing', async () => {
    const { root } = editedShop(`${BUGGY}export function count(items) {\n  return items.length;\n}\n`);
    const content = "import { count } from '../src/cart.js';\ncount([]);\n";
    expect((await review(root, await fakeModel(findings(withRepro({ content }))))).json.findings).toMatchObject([
      { proof: 'unproven' },
    ]);
  });

  test('a repro that only registers the cited callback refutes nothing', async () => {
    const { root } = editedShop(
      `${BUGGY}export function wire(on) {\n  on((items) => {\n    return items[0].price;\n  });\n}\n`,
    );
    const claim = (title, on) =>
      withRepro(
        { content: `import { wire } from '../src/cart.js';\nwire(${on});\n` },
        { title, quote: 'return items[0].price;' },
      );
    const model = await fakeModel(findings(claim('Idle', '() => {}'), claim('Fired', '(callback) => callback([{}])')));
    expect((await review(root, model)).json.findings).toMatchObject([
      { title: 'Idle', proof: 'unproven' },
      { title: 'Fired', proof: 'refuted' },
    ]);
  });

  test('an exit that the code already had does not fail its fix', async () => {
    const { root } = editedShop();
    writeFiles(root, { 'cli.cjs': 'function main() {\n  console.log(usage);\n  process.exit(0);\n}\nmain();\n' });
    const repro = {
      path: 'probe.cjs',
      content: "require('./cli.cjs');\n",
      command: 'node probe.cjs',
      expect: 'usage is not defined',
    };
    const claim = {
      path: 'cli.cjs',
      quote: 'console.log(usage);',
      repro,
      fix: [{ path: 'cli.cjs', old: 'usage', new: "'Usage'" }],
    };
    expect((await review(root, await fakeModel(findings(claim)))).json.findings).toMatchObject([
      { fix: { status: 'verified' } },
    ]);
  });

  test('a call that the module makes as it loads is not one that the repro made', async () => {
    const { root } = editedShop(`${BUGGY}function table() {\n  return {};\n}\nexport const cache = table();\n`);
    const copy = withRepro({ content: `${IMPORT}[].reduce((sum, line) => sum + line);\n` }, { title: 'Copy' });
    const { json } = await review(
      root,
      await fakeModel(findings(EMPTY_CART, copy, withRepro({ content: IMPORT }, { title: 'Idle' }))),
    );
    expect(json.findings.map(({ proof }) => proof)).toEqual(['regression', 'unproven', 'unproven']);
  });

  test.each([
    [
      'a renamed export',
      { 'a.cjs': 'exports.halve = (n) => n / 2;\n' },
      'a.cjs',
      "require('./a.cjs').half(4);",
      'half is not a function',
      'regression',
    ],
    [
      'a bad import in a new file',
      { 'b.cjs': "require('./absent.cjs');\n" },
      'b.cjs',
      "require('./b.cjs');",
      "Cannot find module './absent.cjs'",
      'reproduced',
    ],
    [
      "the repro's own bad import",
      { 'b.cjs': 'exports.b = 1;\n' },
      'b.cjs',
      "require('./b.cjs'); require('./absent.cjs');",
      "Cannot find module './absent.cjs'",
      'unproven',
    ],
    [
      'a deleted file',
      { 'a.cjs': null },
      'a.cjs',
      "require('./caller.cjs').call();",
      "Cannot find module './a.cjs'",
      'regression',
    ],
    [
      'a deleted file that the repro never needs',
      { 'a.cjs': null },
      'a.cjs',
      "require('./caller.cjs');",
      'anything',
      'unproven',
    ],
  ])('%s', async (_, change, path, content, text, proof) => {
    const before = {
      'a.cjs': 'exports.half = (n) => n / 2;\n',
      'caller.cjs': "exports.call = () => require('./a.cjs');\n",
    };
    const { root, write } = makeRepository(before);
    write(change);
    const repro = { path: 'probe.cjs', content, command: 'node probe.cjs', expect: text };
    const { json } = await review(
      root,
      await fakeModel(findings({ path, quote: change[path] ?? before[path], repro })),
    );
    expect(json.findings).toMatchObject([{ proof }]);
  });

  test('a data file is proven with no control, and the report says so', async () => {
    const { root, write } = makeRepository({ 'limits.json': '{ "max": 5 }\n' });
    write({ 'limits.json': '{ "max": -5 }\n' });
    const repro = {
      path: 'probe.cjs',
      content: "require('assert').ok(require('./limits.json').max > 0, 'NO' + ' ROOM');\n",
      command: 'node probe.cjs',
      expect: 'NO ROOM',
    };
    const { json } = await review(root, await fakeModel(findings({ path: 'limits.json', quote: '"max": -5', repro })));
    expect(json.findings).toMatchObject([
      { proof: 'regression', repro: { control: 'none', note: expect.stringContaining('no control') } },
    ]);
  });

  test.each([
    ['exits as it loads', {}, `${BUGGY}if (process.argv[1].includes('empty')) process.exit(0);\n`, 4],
    [
      'exits under the runner',
      UNDER_RUNNER,
      BUGGY.replace('{\n', '{\n  if (items.length === 0) process.exit(0);\n'),
      4,
    ],
    ['exits in the function', {}, BUGGY.replace('{\n', '{\n  if (items.length === 0) process.exit(0);\n'), 4],
    ['is fixed', UNDER_RUNNER, FIXED, 0],
    ["is fixed, and the test's name is the expected text", { ...UNDER_RUNNER, expect: 'an empty cart' }, FIXED, 0],
    ['is fixed, and the repro reads a child process', { content: IN_A_CHILD, expect: 'IT CRASHED' }, FIXED, 0],
  ])('a held repro, where the module then %s', async (_, repro, cart, code) => {
    const model = await fakeModel(
      byRole({ reviewer: [findings(withRepro(repro)), approve], generator: [generation({ 'src/cart.js': cart })] }),
    );
    const args = ['loop', '--fix', '--max-rounds', '1', '--test', TEST, '--format', 'json'];
    const looped = await sreview(args, { cwd: editedShop().root, model });
    expect([looped.code, looped.json.rounds[1].report.findings.some(({ held }) => held)]).toEqual([code, code !== 0]);
  });

  test("a finding outlives a fault elsewhere in its review, and a second reviewer's approval", async () => {
    const invalid = (request) =>
      verdictOn(request, { findings: [aClaim(EMPTY_CART), aClaim({ path: 'src/cart.js', quote: 'absent' })] });
    const { code, json } = await review(editedShop().root, await fakeModel(turns(invalid, invalid, approve)));
    expect([code, json.findings]).toMatchObject([1, [{ proof: 'regression' }]]);
  });
});

// Each `half` rounds wrongly after the change. `probe` makes a repro around an expression that should be 2.
const LANGUAGES = [
  {
    name: 'Python',
    isHere: hasPython,
    path: 'half.py',
    source: (by) => `def half(n):\n    return n // ${by}\n`,
    call: 'half(4)',
    probe: (value) => ({
      path: 'probe.py',
      content: `from half import half\nassert ${value} == 2, 'NOT' + ' TWO'\n`,
      command: 'python3 probe.py',
    }),
  },
  {
    name: 'shell',
    isHere: () => true,
    path: 'half.sh',
    source: (by) => `echo $(($1 / ${by}))\n`,
    call: '$(sh half.sh 4)',
    probe: (value) => ({
      path: 'probe.sh',
      content: `[ "${value}" = 2 ] || { echo NOT' 'TWO; exit 1; }\n`,
      command: 'sh probe.sh',
    }),
  },
  {
    name: 'C',
    isHere: () => available('cc'),
    path: 'half.c',
    source: (by) => `int half(int n) {\n  return n / ${by};\n}\n`,
    call: 'half(4)',
    probe: (value) => ({
      path: 'probe.c',
      content: `#include <stdio.h>\nint half(int);\nint main(void) { return ${value} == 2 ? 0 : puts("NOT" " TWO") >= 0; }\n`,
      command: `cc probe.c ${value === '1' ? '' : 'half.c'} -o probe && ./probe`,
    }),
  },
  {
    name: 'Go',
    isHere: () => available('go', 'go', ['version']),
    path: 'half.go',
    files: { 'go.mod': 'module half\n\ngo 1.19\n' },
    source: (by) => `package half\n\nfunc Half(n int) int {\n\treturn n / ${by}\n}\n`,
    call: 'Half(4)',
    probe: (value) => ({
      path: 'probe_test.go',
      content: `package half\n\nimport "testing"\n\nfunc TestProbe(t *testing.T) {\n\tif ${value} != 2 {\n\t\tt.Fatal("NOT" + " TWO")\n\t}\n}\n`,
      command: 'go test -vet=off -run TestProbe .',
    }),
  },
];

describe.skipIf(!hasBubblewrap()).each(LANGUAGES)('in $name', ({ isHere, path, files, source, call, probe }) => {
  test.skipIf(!isHere())('only a repro that runs the code proves, and its fix is verified', async () => {
    const { root, write } = makeRepository({ ...files, [path]: source(2) });
    write({ [path]: source(3) });
    const claim = (title, value) => ({
      title,
      path,
      quote: source(3)
        .split('\n')
        .find((line) => line.includes('/ 3')),
      repro: { ...probe(value), expect: 'NOT TWO' },
      fix: [{ path, old: '/ 3', new: '/ 2' }],
    });
    const { json } = await review(root, await fakeModel(findings(claim('real', call), claim('fake', '1'))));
    expect(json.findings).toMatchObject([
      { title: 'real', proof: 'regression', fix: { status: 'verified' } },
      { title: 'fake', proof: 'unproven', fix: { status: 'untried' } },
    ]);
  });
});
