// The package as users get it, outside the checkout.
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { beforeAll, expect, test } from 'vitest';
import { version } from '../../package.json';
import { fakeModel } from '../support/cli.ts';
import { approve, findings, generation, isReviewer } from '../support/replies.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';
import { EMPTY_CART, editedShop, FIXED, shop } from '../support/shop.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();
const [prefix, dependent] = [scratchFolder(), scratchFolder()];
const installed = `${prefix}/lib/node_modules/sreview`;

beforeAll(async () => {
  // Packing builds, which must not happen under the other tests.
  const checkout = scratchFolder();
  for (const name of readdirSync(ROOT).filter((entry) => !['.git', 'node_modules', 'dist'].includes(entry))) {
    cpSync(ROOT + name, `${checkout}/${name}`, { recursive: true });
  }
  symlinkSync(`${ROOT}node_modules`, `${checkout}/node_modules`);
  const offline = { npm_config_offline: 'true', npm_config_prefix: prefix, npm_config_update_notifier: 'false' };
  const tarball = `${checkout}/sreview-${version}.tgz`;
  await execa('npm', ['pack'], { cwd: checkout, env: offline });
  await execa('npm', ['install', '-g', tarball], { cwd: checkout, env: offline });
  writeFiles(dependent, { 'package.json': '{ "type": "module" }' });
  await execa('npm', ['install', tarball], { cwd: dependent, env: offline });
  rmSync(checkout, { recursive: true });
});

/** Runs a script that imports the installed library. */
function runScript(script, cwd, model) {
  writeFiles(dependent, { 'script.js': script });
  return execa(process.execPath, [`${dependent}/script.js`], { cwd, env: { ...model?.env, SREVIEW_SANDBOX: 'none' } });
}

test('a packed tarball, installed globally, works with the checkout gone', async () => {
  for (const folder of [
    'prompts',
    'docs',
    'fixtures/calibration',
    'fixtures/demo',
    'src/browser/inside',
    'src/checks/commands/recorders',
  ]) {
    expect(filesIn(`${installed}/${folder}`)).toEqual(filesIn(ROOT + folder));
  }
  const { root } = editedShop();
  const model = await fakeModel(findings(EMPTY_CART));
  const sreview = (...args) =>
    execa(`${prefix}/bin/sreview`, args, { cwd: root, env: model.env, stdin: 'ignore', reject: false });
  expect((await sreview('--version')).stdout).toBe(version);
  const review = await sreview('review', '--sandbox', 'none', '--test', 'npm test', '--format', 'json');
  expect(JSON.parse(review.stdout)).toMatchObject({ verdict: 'blocked', findings: [{ proof: 'regression' }] });
  expect((await sreview('init', '--yes')).exitCode).toBe(0);
  const withApp = await sreview('doctor', '--no-model', '--no-exec', '--app-url', 'http://localhost:4100');
  expect(withApp.stdout).toMatch(/fail +browser .*\n.*npm install -g @playwright\/mcp/);
});

const page = readFileSync(`${ROOT}docs/library.md`, 'utf8');
const examples = [...page.matchAll(/```js\n(.*?)```/gs)].map(([, script]) => script);

test('the examples in docs/library.md run', async () => {
  const looping = (request) => (isReviewer(request) ? approve(request) : generation({ 'src/cart.js': FIXED }));
  const runs = [
    [editedShop(), findings(EMPTY_CART)],
    [shop(), looping],
    [shop(), approve],
  ];
  const printed = [];
  for (const [index, script] of examples.entries()) {
    printed.push((await runScript(script, runs[index][0].root, await fakeModel(runs[index][1]))).stdout);
  }
  expect(printed).toEqual([
    'blocked\nsrc/cart.js:2 An empty cart throws (regression)',
    'pass after 1',
    'unknown-revision',
  ]);
});

test('the library prints nothing, listens for no signal, and lets the process end', async () => {
  const script = `
    const heard = [];
    const { emit } = process;
    process.on('newListener', (name) => /^SIG|^un(caught|handled)/.test(name) && heard.push(name));
    const { review } = await import('sreview');
    const { verdict } = await review({ settings: { checks: { test: 'npm test' }, timeout: 100000 } });
    process.stdout.write(JSON.stringify([verdict, heard, process.emit === emit, process.exitCode]));`;
  const { stdout, stderr } = await runScript(script, editedShop().root, await fakeModel(findings(EMPTY_CART)));
  expect([stdout, stderr]).toEqual(['["blocked",[],true,null]', '']);
});

test('its declarations check a caller, and the docs list every error code', async () => {
  const caller = `import { generate, type Report, review, UsageError } from 'sreview';
    const report: Report = await review({ env: {}, settings: { failOn: 'minor', sandbox: { ports: [5432] } } });
    export const facts: [string, number | undefined] = [(await generate({ task: 'x' })).patch, report.findings[0]?.line];
    export const isKeyless = (error: unknown) => error instanceof UsageError && error.code === 'no-credentials';
    // @ts-expect-error
    await review({ settings: { failOn: 'sometimes' } });
    // @ts-expect-error
    report.verdict = 'fine';`;
  writeFiles(dependent, { 'caller.ts': caller });
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', 'caller.ts'];
  expect((await execa(`${ROOT}node_modules/.bin/tsc`, flags, { cwd: dependent, reject: false })).stdout).toBe('');

  const codes = /UsageCode = (.*);/
    .exec(readFileSync(`${installed}/dist/types/core/errors.d.ts`, 'utf8'))[1]
    .match(/[\w-]+/g);
  expect(
    page
      .split('| Codes |')[1]
      .match(/(?<=`)[\w-]+(?=`)/g)
      .sort(),
  ).toEqual(codes.sort());
});

test('every bundled package has its licence in the notices', () => {
  const notices = readFileSync(`${installed}/dist/THIRD-PARTY-NOTICES.txt`, 'utf8');
  const entries = new Map(
    [...notices.matchAll(/^=+\n(\S+) \S+ \(.*\)\n=+\n\n((?:(?!={80}\n).*\n)+)/gm)].map(([, name, text]) => [
      name,
      text,
    ]),
  );
  const imported = readdirSync(`${ROOT}src`, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) => [
      ...readFileSync(`${ROOT}src/${path}`, 'utf8').matchAll(
        /(?:^import (?!type).* from |import\()'((?:@[\w-]+\/)?\w[\w-]*)['/]/gm,
      ),
    ])
    .map(([, name]) => name)
    .filter((name) => name !== '@anthropic-ai/sandbox-runtime');
  // The last two come in through execa, and inside secretlint's own bundle.
  expect([...entries.keys()]).toEqual(
    expect.arrayContaining([...imported, 'simple-git', 'cross-spawn', 'lodash.uniq']),
  );
  for (const [name, text] of entries) expect(text, name).toMatch(/permission|licen[cs]e|redistribution|public domain/i);
});

test('a --verbose stack names our own functions', async () => {
  const { root, write } = editedShop();
  write({ '.git/index': 'damaged' });
  const { stderr } = await execa(`${prefix}/bin/sreview`, ['review', '--verbose'], {
    cwd: root,
    stdin: 'ignore',
    reject: false,
  });
  expect(stderr).toMatch(/at .*stageEverything/);
});
