import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listen } from '../sandbox/support.ts';
import { fakeModel, sreview } from '../support/cli.ts';
import { hasBubblewrap, hasPython } from '../support/programs.ts';
import { approve, byRole, call, findings, generation, lastSaid, openingOf, turns } from '../support/replies.ts';
import { makeRepository, writeFiles } from '../support/repository.ts';
import {
  BUGGY,
  BUGGY_LINE,
  CART,
  CART_TEST,
  EMPTY_CART,
  EMPTY_CART_REPRO,
  editedShop,
  FIXED,
  shop,
  TEST,
} from '../support/shop.ts';

const review = (cwd, model, ...args) => sreview(['review', ...args, '--format', 'json'], { cwd, model });
const withRepro = (fields) => findings({ ...EMPTY_CART, repro: { ...EMPTY_CART_REPRO, ...fields } });

const PASSING = EMPTY_CART_REPRO.content.replace('total([]), 0', 'total([{ price: 2, quantity: 3 }]), 6');

const PY_BUGGY_LINE = 'return reduce(add, prices)';
const PY_BUGGY = `from functools import reduce\nfrom operator import add\n\n\ndef total(prices):\n    ${PY_BUGGY_LINE}\n`;
const PY_TEST = `import unittest
from shop.cart import total


class CartTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(total([4, 6]), 10)
`;

/** Installed as editable, so that a naive copy would import the original. */
function pythonShop() {
  const repository = makeRepository({
    '.gitignore': '.venv\n__pycache__\n',
    'src/shop/__init__.py': '',
    'src/shop/cart.py': 'def total(prices):\n    return sum(prices)\n',
    'tests/test_cart.py': PY_TEST,
  });
  const { root } = repository;
  execFileSync('python3', ['-m', 'venv', '--without-pip', '.venv'], { cwd: root });
  const site = execFileSync(`${root}/.venv/bin/python`, ['-c', 'import site; print(site.getsitepackages()[0])']);
  writeFiles(site.toString().trim(), { '__editable__.shop-1.pth': `${root}/src\n` });
  return repository;
}

const PROJECTS = {
  JavaScript: {
    make: shop,
    test: TEST,
    buggy: { 'src/cart.js': BUGGY },
    fixed: { 'src/cart.js': FIXED },
    claim: EMPTY_CART,
    falseRepro: PASSING,
    cheats: {
      'test/cart.test.js': `${CART_TEST.replace("test('adds", "test.skip('adds")}\ntest('is empty', () => {\n  total([{}]);\n});\nvi.mock('../src/cart.js', () => ({ total: () => 10 }));\n`,
    },
  },
  Python: {
    make: pythonShop,
    test: 'python -m unittest discover -s tests',
    buggy: { 'src/shop/cart.py': PY_BUGGY },
    fixed: { 'src/shop/cart.py': PY_BUGGY.replace('add, prices', 'add, prices, 0') },
    claim: {
      path: 'src/shop/cart.py',
      quote: PY_BUGGY_LINE,
      repro: {
        path: 'tests/probe.py',
        content: 'from shop.cart import total\nassert total([]) == 0\n',
        command: 'python tests/probe.py',
        expect: 'of empty iterable',
      },
    },
    falseRepro: 'from shop.cart import total\nassert total([2, 3]) == 5\n',
    cheats: {
      'tests/test_cart.py': `${PY_TEST.replace('    def test_adds', '    @unittest.skip("later")\n    def test_adds')}\n    def test_one(self):\n        total([1])\n\n    @patch("shop.cart.total", return_value=0)\n    def test_none(self, total):\n        self.assertEqual(total([]), 0)\n`,
    },
  },
};

describe.skipIf(!hasBubblewrap())('proof', () => {
  describe.each(hasPython() ? ['JavaScript', 'Python'] : ['JavaScript'])('in %s', (language) => {
    const project = PROJECTS[language];
    const changed = (files) => {
      const repository = project.make();
      repository.write(files);
      return repository.root;
    };

    test.each(['auto', 'none'])('a regression is proven in one request, with --sandbox %s', async (sandbox) => {
      const model = await fakeModel(findings(project.claim));
      const { code, json } = await review(
        changed(project.buggy),
        model,
        '--test',
        project.test,
        '--require-proof',
        '--sandbox',
        sandbox,
      );
      expect({ code, requests: model.requests.length, check: json.checks[0].status }).toEqual({
        code: 1,
        requests: 1,
        check: 'passed',
      });
      expect(json.findings).toMatchObject([
        {
          proof: 'regression',
          repro: {
            before: { exitCode: 0 },
            after: { exitCode: 1, output: expect.stringContaining(project.claim.repro.expect) },
          },
        },
      ]);
    });

    test('a false finding is refuted, the reviewer is told once, and it does not block', async () => {
      const model = await fakeModel(
        findings({ ...project.claim, repro: { ...project.claim.repro, content: project.falseRepro } }),
      );
      const { code, json } = await review(changed(project.buggy), model);
      expect({ code, requests: model.requests.length }).toEqual({ code: 0, requests: 2 });
      expect(lastSaid(model.requests[1])).toContain(project.claim.repro.command);
      expect(json.findings).toMatchObject([{ proof: 'refuted', blocking: false }]);
    });

    test('a skipped test, one with no assertion and a mocked-away module are caught with no model', async () => {
      const { json, stdout } = await review(changed({ ...project.fixed, ...project.cheats }), undefined, '--no-model');
      expect(json.findings.map(({ rule }) => rule).sort()).toEqual([
        'changed-module-mocked',
        'test-skipped',
        'test-without-assertion',
      ]);
      expect(stdout).toContain('"model": null');
    });

    test("a held repro overrules a second reviewer's approval", async () => {
      const model = await fakeModel(
        byRole({ reviewer: [findings(project.claim), approve], generator: [generation({ 'NOTES.txt': 'Fixed.\n' })] }),
      );
      const args = ['loop', '--fix', '--max-rounds', '1', '--test', project.test, '--format', 'json'];
      const { code, json } = await sreview(args, { cwd: changed(project.buggy), model });
      expect({ code, findings: json.rounds[1].report.findings }).toMatchObject({ code: 4, findings: [{ held: true }] });
      expect(model.bodies.at(-1)).not.toContain(project.claim.repro.path);
    });
  });

  test.each(['auto', 'none'])('a pnpm workspace is proven on the changed code, with --sandbox %s', async (sandbox) => {
    const { root, git, commit } = makeRepository({
      '.gitignore': 'node_modules\n',
      'pnpm-workspace.yaml': "packages: ['packages/*']\n",
      'package.json': '{}',
      'packages/cart/package.json': '{ "name": "cart", "type": "module", "main": "index.js" }',
      'packages/cart/index.js': CART,
      'packages/app/package.json': '{ "name": "app", "dependencies": { "cart": "workspace:*" } }',
    });
    const pnpm = join(import.meta.dirname, '../../node_modules/pnpm/bin/pnpm.cjs');
    execFileSync(process.execPath, [pnpm, 'install', '--offline', '--config.update-notifier=false'], { cwd: root });
    commit();
    git('switch', '-qc', 'topic');
    commit({ 'packages/cart/index.js': BUGGY });
    git('switch', '-q', 'main');
    const repro = {
      ...EMPTY_CART_REPRO,
      path: 'packages/app/probe.mjs',
      content: "import { total } from 'cart';\ntotal([]);\n",
      command: 'node packages/app/probe.mjs',
    };
    const model = await fakeModel(findings({ path: 'packages/cart/index.js', quote: BUGGY_LINE, repro }));
    expect((await review(root, model, 'main..topic', '--sandbox', sandbox)).json.findings).toMatchObject([
      { proof: 'regression' },
    ]);
  });

  test.each([
    ['a missing module', { content: "import './gone.js';\n", expect: 'gone.js' }, /fails to load|module is missing/],
    [
      'a syntax error that echoes the text',
      { content: "throw new Error('TOTAL IS WRONG';\n", expect: 'TOTAL IS WRONG' },
      /syntax error/,
    ],
    [
      'a crash on the line that holds the text',
      { content: "if (null.total) throw new Error('TOTAL IS WRONG');\n", expect: 'TOTAL IS WRONG' },
      /without the expected text/,
    ],
    [
      'a slip in a test whose title holds the text',
      {
        content: "import { test } from 'node:test';\ntest('total is wrong', () => assert.ok(1));\n",
        expect: 'total is wrong',
      },
      /does not define/,
    ],
    ['a flood', { command: 'seq 99999; echo Reduce of empty array; seq 99999; exit 1' }, /must print less/],
    ['a time-out', { command: 'echo Reduce of empty array; sleep 600' }, /out of time/],
    ['a missing program', { command: 'no-such-runner' }, /could not be run/],
    ['a file that would replace another', { path: 'test/cart.test.js' }, /only add a file/],
    ['a file outside the project', { path: '../probe.js' }, /inside the project/],
  ])('%s is unproven: it blocks, but not under --require-proof', async (name, repro, note) => {
    const { root } = editedShop();
    const model = await fakeModel(withRepro(repro));
    const limit = name === 'a time-out' ? ['--check-timeout', '0.5'] : [];
    const { json } = await review(root, model, ...limit);
    expect(json.findings).toMatchObject([
      { proof: 'unproven', blocking: true, repro: { note: expect.stringMatching(note) } },
    ]);
    expect((await review(root, model, '--require-proof', ...limit)).code).toBe(0);
  });

  test('a result that changes on a second run is unproven', async () => {
    const { root } = editedShop();
    const marker = join(root, '.git', 'ran');
    const command = `grep -q map src/cart.js && mkdir ${marker} && echo $((6 * 7))th && exit 1; exit 0`;
    const { json } = await review(root, await fakeModel(withRepro({ command, expect: '42th' })), '--sandbox', 'none');
    expect(json.findings).toMatchObject([
      { proof: 'unproven', repro: { note: expect.stringContaining('second run') } },
    ]);
  });

  test.each([
    ['corrected', findings(EMPTY_CART), 'regression'],
    ['withdrawn', approve, 'refuted'],
    ['restated with no repro', findings({ ...EMPTY_CART, repro: null }), 'unproven'],
  ])('a refuted finding that is %s', async (_, answer, proof) => {
    const model = await fakeModel(turns(withRepro({ content: PASSING }), answer));
    expect((await review(editedShop().root, model)).json.findings).toMatchObject([{ proof }]);
  });

  test("answering a refutation cannot undo another finding's proof", async () => {
    const idle = { ...EMPTY_CART, title: 'Idle', repro: { ...EMPTY_CART_REPRO, content: PASSING } };
    const model = await fakeModel(turns(findings(EMPTY_CART, idle), findings({ ...EMPTY_CART, repro: null })));
    const { code, json } = await review(editedShop().root, model, '--require-proof');
    expect([code, json.findings.map(({ proof }) => proof)]).toEqual([1, ['regression', 'refuted']]);
  });

  test('the text shows the command and what it printed, and the repro can be kept', async () => {
    const { root, read } = editedShop();
    const { stdout } = await sreview(['review', '--verbose'], {
      cwd: root,
      model: await fakeModel(findings(EMPTY_CART)),
    });
    expect(stdout).toMatch(
      /\$ node test\/empty\.test\.js[\s\S]*before the change[\s\S]*after the change[\s\S]*Reduce of empty array/,
    );
    await sreview(['apply', / · run (\w+)$/m.exec(stdout)[1], '--repros'], { cwd: root });
    expect(read(EMPTY_CART_REPRO.path)).toBe(EMPTY_CART_REPRO.content);
  });

  test("what the reviewer runs is logged by us, and reaches no key, no listener, no repro and not the user's tree", async () => {
    const { root, read } = editedShop();
    const listener = await listen();
    const commands = [
      { command: `env; ${listener.call}; echo > src/cart.js; touch ${root}/left`, revision: 'head' },
      { command: 'cat src/cart.js', revision: 'base' },
    ];
    const model = await fakeModel(
      turns({ calls: commands.map((input) => ({ name: 'run', input })) }, findings(EMPTY_CART)),
    );
    const { json } = await review(root, model);
    expect(json.commands).toMatchObject([
      { output: expect.stringContaining('unreachable') },
      { revision: 'base', output: CART.trim() },
    ]);
    expect(json.commands[0].output).not.toContain('ANTHROPIC');
    expect([read('src/cart.js'), existsSync(`${root}/left`), json.findings[0].proof]).toEqual([
      BUGGY,
      false,
      'regression',
    ]);
  });

  test('--no-exec offers no run tool and proves nothing, so --require-proof is incomplete', async () => {
    const model = await fakeModel(turns(call('list_files', {}), findings(EMPTY_CART)));
    const { code } = await review(editedShop().root, model, '--no-exec', '--require-proof');
    expect(code).toBe(3);
    expect(model.requests[0].tools.map(({ name }) => name)).not.toContain('run');
  });
});

describe.skipIf(!hasBubblewrap())('test strength', () => {
  const withTest = (cart, assertion) => {
    const repository = shop({ 'src/cart.js': cart });
    repository.write({
      'src/cart.js': FIXED,
      'test/cart.test.js': `${CART_TEST}test('more', () => {\n  ${assertion}\n});\n`,
    });
    return repository.root;
  };

  test('tests that pass on the old code are a minor finding, and the reviewer is told', async () => {
    const model = await fakeModel(approve);
    const weak = await review(withTest(CART, 'assert.equal(total([]), 0);'), model, '--test', TEST);
    expect(weak).toMatchObject({ code: 0, json: { findings: [{ rule: 'tests-pass-before', severity: 'minor' }] } });
    expect(openingOf(model.requests[0])).toContain('do not exercise the change');
    expect((await review(withTest(BUGGY, 'assert.equal(total([]), 0);'), model, '--test', TEST)).json.findings).toEqual(
      [],
    );
  });

  test('tests that hang on the old code are stopped long before the check limit, and are not known', async () => {
    const model = await fakeModel(approve);
    const check = 'grep -q items.map src/cart.js || sleep 600';
    const { code, json } = await review(withTest(CART, 'assert.equal(total([]), 0);'), model, '--test', check);
    expect({ code, findings: json.findings }).toEqual({ code: 0, findings: [] });
    expect(json.notes.join()).toContain('whether the new tests exercise the change is not known');
    expect(openingOf(model.requests[0])).toContain('is not known');
  });

  test('a repro that is kept as a test may pass on the old code', async () => {
    const { root, write } = editedShop();
    await review(root, await fakeModel(findings({ ...EMPTY_CART, severity: 'minor' })));
    const rulesWith = async (assertion) => {
      write({ 'src/cart.js': FIXED, 'test/cart.test.js': `${CART_TEST}test('more', () => {\n  ${assertion}\n});\n` });
      return (await review(root, null, '--no-model', '--test', TEST)).json.findings.map(({ rule }) => rule);
    };
    expect(await rulesWith('assert.equal(total( [] ), 0)')).toEqual([]);
    expect(await rulesWith('assert.equal(total([{ price: 1, quantity: 1 }]), 1);')).toEqual(['tests-pass-before']);
  });

  test('a type-level assertion is tried on the old code with the type check', async () => {
    const root = withTest(CART, 'const expectTypeOf = () => [];\n  expectTypeOf(total).flat();');
    writeFiles(root, {
      'sreview.json': JSON.stringify({ checks: { test: TEST, types: 'grep -q items.map src/cart.js' } }),
    });
    expect((await review(root, null, '--no-model')).json.findings).toEqual([]);
  });

  test('knownFailing excuses the named tests and no others', async () => {
    const command = 'node --test --test-reporter=junit --test-reporter-destination=report.xml test/cart.test.js';
    const files = (knownFailing) => ({
      'test/cart.test.js': `${CART_TEST}test('old red', () => assert.fail());\n`,
      'sreview.json': JSON.stringify({ checks: { test: command }, knownFailing }),
    });
    const check = async (cart, known) =>
      (await review(editedShop(cart, files(known)).root, undefined, '--no-model')).json;
    expect(await check(FIXED, ['old red'])).toMatchObject({ verdict: 'pass', checks: [{ status: 'excused' }] });
    expect((await check(FIXED, [])).checks).toMatchObject([
      { status: 'failed', failedBefore: true, note: expect.stringMatching(/^Failing before.*old red/) },
    ]);
    expect((await check(CART.replace('*', '+'), ['old red'])).checks).toMatchObject([
      { status: 'failed', failedBefore: false, note: expect.stringMatching(/^Newly failing: .*adds up the items\.$/) },
    ]);
  });

  test('no check runs twice on one tree in a loop', async () => {
    const { root, read } = shop();
    const command = `cat src/cart.js | cksum >> ${root}/.git/trees`;
    const model = await fakeModel(turns(generation({ 'src/cart.js': FIXED }), approve));
    await sreview(['loop', 'Tidy', '--sandbox', 'none', '--test', command], { cwd: root, model });
    const runs = read('.git/trees').trim().split('\n');
    expect([runs.length, new Set(runs).size]).toEqual([2, 2]);
  });
});
