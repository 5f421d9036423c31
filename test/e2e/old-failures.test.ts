import { describe, expect, test } from 'vitest';
import { fakeModel, sreview } from '../support/cli.ts';
import { approve, openingOf } from '../support/replies.ts';
import { makeRepository } from '../support/repository.ts';
import { RUNNERS } from '../support/test-runners.ts';

const { files, old } = RUNNERS['node:test'];
const EXCUSE = { oldFailures: 'excuse' };
const README = { 'README.md': 'A shop.\n' };
const testFile = (code) => `const { test } = require('node:test');\n${code}\n`;

async function review(config, edit, { base = {}, model } = {}) {
  const settings = JSON.stringify({ checks: { test: 'node --test' }, ...config });
  const { root, write } = makeRepository({ ...files('passes'), 'sreview.json': settings, ...base });
  write(edit);
  const args = ['review', '--format', 'json', ...(model ? [] : ['--no-model'])];
  const { code, json } = await sreview(args, { cwd: root, model });
  return { code, ...json.checks.at(-1) };
}
const blocked = (note) => ({ code: 1, status: 'failed', note: expect.stringMatching(note) });

test('an old failure is excused, and the report and the reviewer are told', async () => {
  const model = await fakeModel(approve);
  const result = await review(EXCUSE, { 'cart.js': 'exports.total = 0;\n' }, { model });
  expect(result).toMatchObject({ code: 0, status: 'excused', excusedTests: [old] });
  expect(openingOf(model.requests[0])).toMatch(/These tests fail \(1 in all\).*\n- a.test.js > old/);
});

test('a check that was excused last time runs once on each side, and as written where it is not excused again', async () => {
  const settings = JSON.stringify({ checks: { test: 'node --test' }, ...EXCUSE });
  const { root, write } = makeRepository({ ...files('passes'), 'sreview.json': settings });
  const reviewOf = async (edit) => {
    write(edit);
    const { json, stderr } = await sreview(['review', '--no-model', '--format', 'json'], { cwd: root });
    return { ...json.checks[0], runs: stderr.match(/Running/g).length };
  };
  await reviewOf(README);
  const output = expect.stringContaining('old');
  expect(await reviewOf({ 'README.md': 'More.\n' })).toMatchObject({ runs: 2, excusedTests: [old], output });
  expect(await reviewOf(files('fails'))).toMatchObject({ status: 'failed', exitCode: 1 });
  expect(await reviewOf({ ...files('passes'), 'a.test.js': null })).toMatchObject({ status: 'passed' });
});

test('by default it blocks', async () => {
  expect(await review({}, README)).toMatchObject({ code: 1, status: 'failed', failedBefore: true });
});

describe.each([EXCUSE, { knownFailing: ['old'] }])('with %j', (config) => {
  test.each([
    ['a new failure', {}, files('fails'), /^Newly failing: b.test.js > other\./],
    ['a test that is now skipped', {}, files('skipped'), /ran before the change and not now: b.test.js > other/],
    ['a later step', { checks: { test: 'node --test && test ! -e README.md' } }, README, /still fails \(exit 1\)/],
  ])('%s blocks', async (_, more, edit, note) => {
    expect(await review({ ...config, ...more }, edit)).toMatchObject({
      ...blocked(note),
      failedBefore: false,
      excusedBefore: true,
    });
  });
});

test('a test that was deleted is not missed', async () => {
  expect(await review(EXCUSE, { 'b.test.js': null })).toMatchObject({ status: 'excused' });
});

test('a file that did not load before either blocks', async () => {
  expect(await review(EXCUSE, README, { base: files('unloadable') })).toMatchObject(blocked(/could not be loaded/));
});

test('a name in knownFailing does not cover a namesake that passed', async () => {
  const base = { 'b.test.js': testFile("test('old', () => {});") };
  const edit = { 'b.test.js': testFile("test('old', () => { throw 1; });") };
  expect(await review({ knownFailing: ['old'] }, edit, { base })).toMatchObject(blocked(/fits 2 tests/));
});

test('a new failure blocks even where an old one is for want of a program', async () => {
  const base = { 'a.test.js': testFile("test('old', () => { throw new Error('\\nsh: 1: absent: not found'); });") };
  expect(await review(EXCUSE, { 'b.test.js': files('fails')['b.test.js'] }, { base })).toMatchObject(blocked(/^Newly/));
});

test('a test that is red only in a copy is not excused', async () => {
  const base = { '.gitignore': 'data.json\n', 'a.test.js': testFile("test('old', () => require('./data.json'));") };
  const result = await review(EXCUSE, { ...README, 'data.json': '{}' }, { base });
  expect(result).toMatchObject({ code: 3, status: 'not-run', note: expect.stringContaining('--allow-path data.json') });
  expect(result.excusedTests).toBeUndefined();
});

test('a check in a subfolder is excused, after the build', async () => {
  const base = {
    'web/c.test.js': testFile("require('./dist/made.js');\ntest('red', () => { throw 1; });"),
    '.gitignore': 'dist\n',
  };
  const config = {
    build: 'mkdir web/dist && touch web/dist/made.js',
    checks: { web: { run: 'node --test', cwd: 'web' } },
  };
  expect(await review({ ...EXCUSE, ...config }, README, { base })).toMatchObject({
    excusedTests: ['web/c.test.js > red'],
  });
});

test('a runner with no recorder is excused by its JUnit XML, and blocks without it', async () => {
  const base = { xml: '<testsuite name="s"><testcase name="red"><failure/></testcase></testsuite>' };
  const reviewWith = (script) => review({ ...EXCUSE, checks: { test: script } }, README, { base });
  expect(await reviewWith('cp xml junit.xml; exit 1')).toMatchObject({ code: 0, excusedTests: ['s > red'] });
  expect(await reviewWith('exit 1')).toMatchObject(blocked(/no results for each test/));
});

test('init keeps a check that has old failures, and says that they are excused', async () => {
  const { root, read } = makeRepository({ ...files('passes'), 'package.json': '{"scripts":{"test":"node --test"}}' });
  const { stdout } = await sreview(['init', '--yes', '--no-hook'], { cwd: root });
  expect(stdout).toMatch(/has old failures, which are excused.*\n +a.test.js > old/);
  expect(JSON.parse(read('sreview.json'))).toMatchObject({ checks: { test: 'npm test' }, ...EXCUSE });
});
