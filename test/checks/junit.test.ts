import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseJUnit } from '../../src/checks/commands/junit.ts';
import { isNamedBy } from '../../src/checks/commands/test-results.ts';
import { available } from '../support/programs.ts';
import { scratchFolder, writeFiles } from '../support/repository.ts';

function resultsOf(files, command, args) {
  const cwd = scratchFolder();
  writeFiles(cwd, files);
  spawnSync(command, args, { cwd, env: { PATH: process.env.PATH, HOME: cwd } });
  return parseJUnit(readFileSync(join(cwd, 'report.xml'), 'utf8'));
}
const statuses = ({ tests }) => Object.fromEntries(tests.map(({ name, status }) => [name, status]));
const named = ({ tests }, known) => tests.filter((test) => isNamedBy(test, known)).map(({ name }) => name);
const node = (files) =>
  resultsOf(files, process.execPath, ['--test', '--test-reporter=junit', '--test-reporter-destination=report.xml']);

describe('real runners', () => {
  it('reads node --test', () => {
    const results = node({
      'a.test.mjs': `import { describe, test } from 'node:test';
        test('says "hi" <&> é', () => {});
        test('later', { todo: true }, () => { throw 1; });
        describe('cart', () => { test('totals', () => { throw new Error('\\x1b[31m<x>'); }); });
        test('parent', (t) => t.test('child', () => { throw 1; }));`,
      'broken.test.mjs': "import 'nothing';",
    });
    expect(statuses(results)).toEqual({
      'says "hi" <&> é': 'passed',
      later: 'skipped',
      'cart > totals': 'failed',
      'parent > child': 'failed',
      'broken.test.mjs': 'failed',
    });
    expect(named(results, 'totals')).toEqual(['cart > totals']);
    expect(results.gap).toEqual({ kind: 'load', where: 'broken.test.mjs' });
  });

  it('does not lose a Node test that fails after its subtests pass', () => {
    const results = node({
      'a.test.mjs': `import { test } from 'node:test';
        test('known', () => { throw 1; });
        test('parent', async (t) => { await t.test('child', () => {}); throw 1; });`,
    });
    expect(results.gap).toMatchObject({ kind: 'error' });
  });

  it('reads vitest', () => {
    const source =
      "describe('cart', () => { it('totals', () => expect(1).toBe(2)); it.skip('later'); it('adds', () => {}); });";
    const args = [
      resolve('node_modules/vitest/vitest.mjs'),
      'run',
      '--globals',
      '--reporter=junit',
      '--outputFile=report.xml',
    ];
    const results = resultsOf({ 'a.test.js': source }, process.execPath, args);
    expect(statuses(results)).toEqual({
      'a.test.js > cart > totals': 'failed',
      'a.test.js > cart > later': 'skipped',
      'a.test.js > cart > adds': 'passed',
    });
    for (const known of ['totals', 'cart > totals'])
      expect(named(results, known)).toEqual(['a.test.js > cart > totals']);
  });

  it.skipIf(!available('pytest', '/usr/bin/python3', ['-m', 'pytest', '--version']))('reads pytest', () => {
    const source = [
      'import pytest',
      'class TestCart:',
      '    @pytest.mark.parametrize("x", ["a::b", 2])',
      '    def test_total(self, x): assert x == 2',
      'def test_setup(missing): pass',
    ].join('\n');
    const results = resultsOf({ 'tests/test_a.py': source }, '/usr/bin/python3', [
      '-m',
      'pytest',
      '--junitxml=report.xml',
    ]);
    expect(statuses(results)).toEqual({
      'tests.test_a.TestCart > test_total[a::b]': 'failed',
      'tests.test_a.TestCart > test_total[2]': 'passed',
      'tests.test_a > test_setup': 'failed',
    });
    expect(named(results, 'tests/test_a.py::TestCart::test_total[a::b]')).toEqual([results.tests[0].name]);
    for (const known of ['test_setup', 'tests/test_a.py::test_setup', 'tests.test_a.test_setup']) {
      expect(named(results, known)).toEqual([results.tests[2].name]);
    }
    for (const part of ['test_total', 'setup', 'tests.test_a', 'tests/test_a.py', ''])
      expect(named(results, part)).toEqual([]);
  });
});

it.each(['', 'ok 1', '<html/>', '<testcase name="a"/>', '<testsuites><testsuite>'])('refuses %j', (text) => {
  expect(parseJUnit(text)).toBeNull();
});

it('counts an error in the set-up of a suite', () => {
  expect(statuses(parseJUnit('\ufeff<testsuite name="db">\r\n<error/></testsuite>'))).toEqual({ db: 'failed' });
});

const CHILDREN = {
  passed: '<system-out>ok</system-out>',
  failed: '<error><![CDATA[<x>]]></error>',
  skipped: '<skipped/>',
};
const cases = fc.array(
  fc.record({
    title: fc.string({ minLength: 1, unit: 'grapheme' }),
    status: fc.constantFrom(...Object.keys(CHILDREN)),
  }),
);
const escaped = (text) => text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
const reportOf = (tests) =>
  `<testsuite name="s">${tests
    .map(
      ({ title, status }) => `<testcase classname="pkg.Class" name="${escaped(title)}">${CHILDREN[status]}</testcase>`,
    )
    .join('\n')}</testsuite>`;

it('gives back every name and status', () => {
  fc.assert(
    fc.property(cases, (tests) => {
      expect(parseJUnit(reportOf(tests)).tests).toMatchObject(tests.map((test) => ({ ...test })));
    }),
    { seed: 1 },
  );
});

it('refuses a report that is cut anywhere', () => {
  fc.assert(
    fc.property(cases, fc.nat(), (tests, at) => {
      const xml = reportOf(tests);
      expect(parseJUnit(xml.slice(0, at % xml.length))).toBeNull();
    }),
    { seed: 1, numRuns: 300 },
  );
});
