// Small projects in the shapes of real ones: `init --yes`, then a harmless change must pass and a break must not.
import { mkdirSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { approve, byRole, call, findings, generation, lastSaid, turns } from '../support/replies.ts';
import { makeRepository, scratchFolder, writeFiles } from '../support/repository.ts';

const json = (value) => JSON.stringify(value, null, 2);
const HALF = 'exports.half = (n) => {\n  return n / 2;\n};\n';
const FLOORED = HALF.replace('n / 2', 'Math.floor(n / 2)');
const testOf = (from, input = 3) =>
  `const { half } = require('${from}');\nrequire('node:assert').equal(half(${input}), ${input / 2});\n`;
const review = (cwd, ...args) => sreview(['review', '--no-model', '--format', 'json', ...args], { cwd });
const statuses = ({ json }) => Object.fromEntries(json.checks.map(({ name, status }) => [name, status]));

/** `web` imports the build output of `lib`. The user's own `dist` is stale once the source changes. */
function workspace(files = {}) {
  const made = makeRepository({
    '.gitignore': 'node_modules\ndist\n',
    'package.json': json({ workspaces: ['apps/*', 'packages/*'] }),
    'packages/lib/package.json': json({
      name: 'lib',
      main: 'dist/half.js',
      scripts: { build: 'mkdir -p dist && cp half.js dist' },
    }),
    'packages/lib/half.js': HALF,
    'apps/web/package.json': json({
      name: 'web',
      dependencies: { lib: '*' },
      scripts: { test: 'node test.js', lint: 'no-such-linter' },
    }),
    'apps/web/test.js': testOf('lib'),
    'apps/api/package.json': json({ name: 'api', scripts: { test: 'node test.js' } }),
    'apps/api/test.js': '',
    ...files,
  });
  writeFiles(made.root, { 'packages/lib/dist/half.js': HALF });
  mkdirSync(`${made.root}/node_modules`);
  symlinkSync('../packages/lib', `${made.root}/node_modules/lib`);
  return made;
}
const WEB = { run: 'node test.js', cwd: 'apps/web' };
const BUILD = 'cd packages/lib && mkdir -p dist && cp half.js dist';

test('a workspace whose tests need a build, with init run in a subfolder', async () => {
  const { root, read, commit } = workspace();
  const { stdout } = await sreview(['init', '--yes', '--no-hook'], { cwd: `${root}/apps/web` });
  expect(stdout).toMatch(/web-test: cd apps\/web && npm test \(passes, [\d.]+ s\)/);
  expect(stdout).toMatch(/web-lint: .*left out: it cannot start.*\n.*no-such-linter: .*not found/);
  expect(JSON.parse(read('sreview.json')).build).toBe('(cd packages/lib && npm run build)');
  commit();

  writeFiles(root, { 'packages/lib/half.js': HALF.replace('n / 2', 'n * 0.5') });
  const harmless = await review(root);
  expect([harmless.code, statuses(harmless)]).toEqual([0, { build: 'passed', 'web-test': 'passed' }]);
  expect(harmless.json.notes.join()).toContain('"paths": api-test');
  writeFiles(root, { 'packages/lib/half.js': FLOORED });
  const broken = await review(root);
  expect([broken.code, statuses(broken)]).toEqual([1, { build: 'passed', 'web-test': 'failed' }]);
});

test('a loop says what a red check lacks before it spends anything', async () => {
  const model = await fakeModel(turns(generation({ 'apps/api/a.js': '1;\n' }), approve));
  const args = ['loop', 'Add a', '--test', 'node apps/web/test.js', '--max-cost', '0.000001'];
  const { stderr } = await sreview(args, { cwd: workspace().root, model });
  expect(stderr).toMatch(/already fails.*\n.*Cannot find module.*\nIt needs packages\/lib\/dist.* Set "build"/);
});

test('a loop with no config finds the build, and leaves out a check that cannot start', async () => {
  const { root } = workspace();
  const model = await fakeModel(turns(generation({ 'packages/lib/half.js': `${HALF}exports.one = 1;\n` }), approve));
  const { json, stderr } = await sreview(['loop', 'Export one', '--format', 'json'], { cwd: root, model });
  expect(stderr).toMatch(/"web-lint" is left out.*\n.*no-such-linter/);
  expect(json.outcome).toBe('pass');
  expect(statuses({ json: json.rounds[0].report })).toMatchObject({ build: 'passed', 'web-test': 'passed' });
});

test('with no build set, a review is incomplete, and neither it nor doctor advises lending the output', async () => {
  const { root } = workspace({ 'sreview.json': json({ checks: { web: WEB }, oldFailures: 'excuse' }) });
  writeFiles(root, { 'packages/lib/half.js': FLOORED });
  const { code, json: report } = await review(root);
  expect([code, report.reasons.join()]).toEqual([3, expect.stringContaining('Set "build"')]);
  const { stdout } = await sreview(['doctor', '--no-model'], { cwd: root });
  expect(stdout).toMatch(/\| Error: Cannot find module .*dist\/half.js.*\n.*Set "build"/);
  expect(stdout + report.reasons).not.toContain('--allow-path');
  const lent = await review(root, '--allow-path', 'packages/lib/dist');
  expect([lent.code, lent.json.reasons.join()]).toEqual([3, expect.stringContaining('may hold an old build')]);
});

test.each([
  ['.env', { build: 'test -e .env || touch .env' }],
  ['server/.env.development', { knownFailing: ['other'] }],
])('a test that fails in silence for want of %s is not excused', async (file, settings) => {
  const { root } = makeRepository({
    '.gitignore': '.env*\n',
    'server/README.md': '',
    'sreview.json': json({ checks: { test: 'node --test' }, oldFailures: 'excuse', ...settings }),
    'half.js': HALF,
    'half.test.js': `require('node:test').test('half', () => {
  require('node:assert').ok(require('node:fs').statSync('${file}', { throwIfNoEntry: false })?.size);
  ${testOf('./half.js')}});`,
  });
  writeFiles(root, { [file]: 'SIZE=3\n', 'half.js': FLOORED });
  const { code, json: report } = await review(root);
  expect([code, report.reasons.join()]).toEqual([3, expect.stringMatching(`--allow-path ${file}.*knownFailing`)]);
  expect((await review(root, '--allow-path', file)).code).toBe(1);
  const model = await fakeModel(approve);
  expect([(await sreview(['loop', 'Tidy'], { cwd: root, model })).code, model.requests]).toEqual([2, []]);
});

test.each([
  ['config/local.js', 'a.txt'],
  ['build/settings.json', 'build/make.sh'],
])('the ignored %s can be lent as advised', async (file, tracked) => {
  const config = json({ checks: { test: `node -e "require('./${file}')"` } });
  const { root } = makeRepository({ '.gitignore': `${file}\n`, 'sreview.json': config, [tracked]: '' });
  writeFiles(root, { [file]: '{}', 'a.js': '' });
  expect((await review(root)).json.reasons.join()).toContain(`--allow-path ${file}`);
  expect((await review(root, '--allow-path', file)).code).toBe(0);
});

test('a compiled file beside its source is neither advised for lending nor trusted', async () => {
  const config = json({ checks: { test: `node -e "require('./half.js')"` } });
  const { root } = makeRepository({ '.gitignore': 'half.js\n', 'sreview.json': config, 'half.ts': HALF });
  writeFiles(root, { 'half.js': HALF, 'half.ts': FLOORED });
  expect((await review(root)).json.reasons.join()).toContain('which a build makes');
  expect((await review(root, '--allow-path', 'half.js')).code).toBe(3);
});

test('a check that newly needs a service blocks, with the remedy', async () => {
  const { root } = makeRepository({ 'sreview.json': json({ checks: { test: 'node db.js' } }), 'db.js': '' });
  writeFiles(root, { 'db.js': "throw new Error('connect ECONNREFUSED 127.0.0.1:5432');\n" });
  const { code, json: report } = await review(root);
  expect([code, report.checks[0].note]).toEqual([1, expect.stringContaining('--allow-port 5432')]);
});

test("the project's sample env file stands in for the user's", async () => {
  const { root, read, commit } = makeRepository({
    '.gitignore': '.env\n',
    'app/package.json': json({ scripts: { test: 'grep -q URL .env' } }),
    'app/.env.example': 'URL=x\n',
  });
  writeFiles(root, { 'app/.env': 'URL=private\n' });
  await sreview(['init', '--yes', '--no-hook'], { cwd: root });
  expect(JSON.parse(read('sreview.json')).build).toContain('cp app/.env.example app/.env');
  commit();
  writeFiles(root, { 'app/a.js': '' });
  expect((await review(root)).code).toBe(0);
});

test('the remedy for an ignored file works, from the settings for one repository', async () => {
  const { root } = makeRepository({ '.gitignore': '.env\n', 'sreview.json': json({ checks: { test: 'cat .env' } }) });
  writeFiles(root, { '.env': 'API_TOKEN=k3J9xQ2mZ7vB5nW8\n', 'a.js': '' });
  const { code, json: report } = await review(root);
  const [, setting, file] = /put (\{.*\}) in (\S+json)/.exec(report.reasons.join());
  expect(code).toBe(3);
  writeFiles(root, { [file]: setting });
  const lent = await review(root);
  expect([lent.code, lent.json.checks[0].output]).toEqual([0, expect.stringMatching(/^API_TOKEN=\[masked/)]);
});

test('the hook gets the checks that leave time for the model', async () => {
  const { root, read } = makeRepository({
    Makefile: 'test:\n\tsleep 5\n',
    'sreview.json': json({ hook: { timeout: 12 } }),
  });
  await sreview(['init', '--yes', '--no-hook'], { cwd: root });
  expect(JSON.parse(read('sreview.json'))).toMatchObject({ checks: { test: 'make test' }, hook: { checks: [] } });
});

test("the files that init writes are laid out by the project's formatter", async () => {
  const { root, read } = makeRepository({
    'package.json': json({ scripts: { format: 'node format.js' } }),
    'format.js': `const fs = require('fs');
for (const file of fs.readdirSync('.').filter((name) => name.endsWith('.json')))
  fs.writeFileSync(file, JSON.stringify(JSON.parse(fs.readFileSync(file)), null, 3));`,
  });
  await sreview(['init', '--yes', '--no-hook'], { cwd: root });
  for (const file of ['sreview.json', '.sreview.schema.json'])
    expect(read(file)).toBe(JSON.stringify(JSON.parse(read(file)), null, 3));
  expect(read('package.json')).toMatch(/^\{\n {2}"/);
  expect((await sreview(['init', '--yes', '--no-hook'], { cwd: root })).stdout).not.toContain('Wrote');
});

describe('build', () => {
  const built = (config = {}, files = {}) =>
    workspace({ 'sreview.json': json({ build: BUILD, checks: { web: WEB }, ...config }), ...files });

  test('runs once for a tree, and no command sees what another did to its output', async () => {
    const check = 'cat stamp && echo spoilt > stamp';
    const { root } = built({ build: 'echo $$-$(date +%s%N) > stamp', checks: { a: check, b: `${check} ` } });
    writeFiles(root, { 'a.js': '' });
    const [, a, b] = (await review(root)).json.checks;
    expect([a.output, b.output]).toEqual([expect.stringMatching(/^\d+-\d+/), a.output]);
  });

  test('that fails is a failed check, and the others are not run', async () => {
    const { root, git } = built();
    git('mv', 'packages/lib/half.js', 'packages/lib/other.js');
    const result = await review(root);
    expect([result.code, statuses(result), result.json.checks[0].failedBefore]).toEqual([
      1,
      { build: 'failed' },
      false,
    ]);
  });

  test('that replaces a link does not write through it', async () => {
    const { root, read, commit } = built({ build: 'rm out && echo built > out', checks: { a: 'cat out' } });
    symlinkSync(`${root}/packages/lib/half.js`, `${root}/out`);
    commit();
    writeFiles(root, { 'a.js': '' });
    expect((await review(root)).json.checks[1].output).toContain('built');
    expect(read('packages/lib/half.js')).toBe(HALF);
  });

  test('is made again for the control and the fix, so a repro of the output is proof', async () => {
    const { root } = built({}, { 'apps/web/test.js': testOf('lib', 4) });
    writeFiles(root, { 'packages/lib/half.js': FLOORED });
    const path = 'packages/lib/half.js';
    const model = await fakeModel(
      findings({
        path,
        line: 2,
        quote: 'return Math.floor(n / 2);',
        repro: { path: 'repro.js', content: testOf('lib'), command: 'node repro.js', expect: '1 == 1.5' },
        fix: [{ path, old: 'Math.floor(n / 2)', new: 'n * 0.5' }],
      }),
    );
    const { json: report } = await sreview(['review', '--format', 'json'], { cwd: root, model });
    expect(report.findings).toMatchObject([{ proof: 'regression', fix: { status: 'verified' } }]);
    expect((await sreview(['fix', '--yes'], { cwd: root })).code).toBe(0);
  });

  test("leaves nothing in the generator's patch", async () => {
    const { root, git } = built({ build: `echo made > made.txt && ${BUILD}` });
    const generator = turns(call('run', { command: 'cat made.txt' }), generation({ 'a.js': 'exports.a = 1;\n' }));
    const model = await fakeModel(
      byRole({ generator: [(request) => generator(request, request.messages.length >> 1)], reviewer: [approve] }),
    );
    expect((await sreview(['loop', 'Add a'], { cwd: root, model })).code).toBe(0);
    expect(lastSaid(model.requests[1])).toContain('made');
    expect(git('status', '--porcelain').trim()).toBe('?? a.js');
  });
});

test.each([
  [{ run: 'true', cwd: '../other' }, 2, 'inside the project'],
  [{ command: 'true' }, 2, 'checks.web'],
  [{ run: 'true', cwd: 'apps/gone' }, 3, 'apps/gone is not in the project'],
  [{ run: 'false', paths: ['./apps/', '!**/*.md'] }, 0, 'no changed file matches'],
  [{ run: 'false', paths: ['!packages/**'] }, 1, 'failed'],
])('the check %j', async (web, code, said) => {
  const { root } = workspace({ 'sreview.json': json({ checks: { web } }) });
  writeFiles(root, { 'apps/web/README.md': 'Hello\n' });
  const result = await review(root);
  expect([result.code, result.stdout + result.stderr]).toEqual([code, expect.stringContaining(said)]);
});

test('a check whose folder is outside the sparse set, or was renamed, has a remedy that works', async () => {
  const config = (cwd) => json({ checks: { web: { run: 'true', cwd } } });
  const { root, git, commit } = makeRepository({ 'sreview.json': config('a'), 'a/x.js': '1;\n' });
  const last = (...more) => sreview(['review', '--no-model', 'HEAD~..HEAD', ...more], { cwd: root });
  git('mv', 'a', 'b');
  writeFiles(root, { 'sreview.json': config('b') });
  commit();
  expect((await last()).stdout).toContain('--config');
  const outside = scratchFolder();
  writeFiles(outside, { 'sreview.json': config('b') });
  git('sparse-checkout', 'set', 'other');
  expect((await last('--config', `${outside}/sreview.json`)).stdout).toContain('git sparse-checkout add b');
  git('sparse-checkout', 'add', 'b');
  expect((await last('--config', `${outside}/sreview.json`)).code).toBe(0);
});

test('a config in a subfolder is named', async () => {
  const { root } = workspace({ 'apps/web/sreview.json': '{}' });
  writeFiles(root, { 'apps/web/a.js': '' });
  expect((await review(root)).json.notes.join()).toContain('apps/web/sreview.json is not used');
});
