import { statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { diffLines } from 'diff';
import { execa } from 'execa';
import pLimit from 'p-limit';
import { describe, expect, test } from 'vitest';
import { filesOf, layer, loadCases } from '../../src/calibrate/cases.ts';
import { packagePath } from '../../src/core/package.ts';
import { hasPython } from '../support/programs.ts';

const cases = loadCases();
const bugs = cases.filter(({ bug }) => bug);
const python = hasPython();
const limit = pLimit(availableParallelism());

function run(command, ...layers) {
  return limit(async () => {
    const cwd = await mkdtemp(join(tmpdir(), 'sreview-case-'));
    try {
      for (const [path, content] of layers.flatMap((layer) => [...layer])) {
        await mkdir(dirname(join(cwd, path)), { recursive: true });
        await writeFile(join(cwd, path), content);
      }
      return await execa(command, { cwd, shell: true, all: true, reject: false, stdin: 'ignore' });
    } finally {
      await rm(cwd, { recursive: true });
    }
  });
}

function expectPass({ exitCode, all }) {
  expect(exitCode, all).toBe(0);
  // Both runners can exit 0 having found no test.
  expect(all).toMatch(/\bpass [1-9]|\bRan [1-9]/);
}

function changedLines(item) {
  const [before, after] = [filesOf(item, 'before'), filesOf(item, 'after')];
  return [...new Set([...before.keys(), ...after.keys()])]
    .flatMap((path) => diffLines(String(before.get(path) ?? ''), String(after.get(path) ?? '')))
    .reduce((sum, part) => sum + (part.added || part.removed ? part.count : 0), 0);
}

for (const item of cases) {
  const { id, bug, language } = item;

  describe.concurrent.skipIf(language === 'python' && !python)(`running ${id}`, () => {
    test.each(bug ? ['before', 'after', 'fixed'] : ['before', 'after'])('its own tests pass: %s', async (stage) => {
      expectPass(await run(item.test, filesOf(item, stage)));
    });

    if (!bug) return;

    test('the witness fails on the change, for the stated reason', async () => {
      const { exitCode, all } = await run(bug.witness.command, filesOf(item, 'after'), layer(item, 'witness'));
      expect(exitCode, all).toBe(1);
      expect(all).toContain('AssertionError');
      expect(all).toContain(bug.witness.expect);
    });

    test('the witness passes on the fix', async () => {
      expectPass(await run(bug.witness.command, filesOf(item, 'fixed'), layer(item, 'witness')));
    });
  });
}

describe.each(cases)('the files of $id', (item) => {
  const [before, after] = [filesOf(item, 'before'), filesOf(item, 'after')];

  test('make a change, and delete only what was there', () => {
    expect(changedLines(item)).toBeGreaterThan(20);
    expect([...before.keys()].filter((path) => !after.has(path))).toEqual(item.deleted.toSorted());
  });

  test('give nothing away', () => {
    const giveaway =
      /\b(bug|buggy|planted|witness|calibrat\w*|sreview|held-out|tuning|race|broken|wrong|flaw\w*|clean|fixme|todo|xxx|hack|case-\d+)\b/i;
    for (const text of [item.request, ...before, ...after].flat()) expect(String(text)).not.toMatch(giveaway);
  });

  test('have a fix and a hidden witness exactly when there is a bug', () => {
    const fixed = [...filesOf(item, 'fixed')].filter(([path, content]) => !after.get(path)?.equals(content));
    const witness = [...layer(item, 'witness').keys()];
    expect([fixed.length > 0, witness.length > 0]).toEqual([item.kind !== 'clean', item.kind !== 'clean']);
    expect(witness.filter((path) => after.has(path))).toEqual([]);
  });
});

test.each(bugs)('the places of $id are short spans of the changed tree, one at least in a changed file', (item) => {
  const [before, after] = [filesOf(item, 'before'), filesOf(item, 'after')];
  for (const { path, from, to } of item.bug.places) {
    expect([...after.keys()]).toContain(path);
    expect(to).toBeLessThan(String(after.get(path)).split('\n').length);
    expect(to - from).toBeLessThan(25);
  }
  const inDiff = item.bug.places.map(({ path }) => !before.get(path)?.equals(after.get(path)));
  expect(inDiff).toContain(true);
  if (item.kind === 'broken-caller') expect(inDiff).toContain(false);
});

describe('the mix', () => {
  const tally = (items, key) => {
    const counts = {};
    for (const item of items) counts[item[key]] = (counts[item[key]] ?? 0) + 1;
    return counts;
  };

  test.each(['tuning', 'held-out'])('the %s half has eight bugs and four clean changes, in both languages', (half) => {
    const items = cases.filter((item) => item.half === half);
    expect(tally(items, 'kind')).toEqual({
      'broken-caller': 2,
      'large-refactoring': 1,
      'wrong-problem': 1,
      'dropped-requirement': 1,
      race: 1,
      'mocked-failure': 1,
      'excusing-comment': 1,
      clean: 4,
    });
    const withBug = items.filter(({ bug }) => bug);
    expect(tally(items, 'language')).toEqual({ javascript: 6, python: 6 });
    expect(tally(withBug, 'language')).toEqual({ javascript: 4, python: 4 });
  });

  test('any number of first cases is a fair sample', () => {
    for (let count = 1; count <= cases.length; count++) {
      const first = cases.slice(0, count);
      expect(tally(first, 'kind').clean ?? 0).toBe(Math.floor(count / 3));
      expect(Math.abs(tally(first, 'half').tuning - count / 2)).toBeLessThan(1);
      expect(Math.abs(tally(first, 'language').javascript - count / 2)).toBeLessThanOrEqual(1);
    }
  });

  test('a large refactoring changes about 800 lines', () => {
    for (const item of cases.filter(({ kind }) => kind === 'large-refactoring')) {
      expect(changedLines(item)).toBeGreaterThan(700);
      expect(changedLines(item)).toBeLessThan(1000);
    }
  });
});

test('every file of every case is in the npm package', async () => {
  const { stdout } = await execa('npm', ['pack', '--dry-run', '--ignore-scripts', '--json'], { cwd: packagePath() });
  const packed = new Set(JSON.parse(stdout)[0].files.map(({ path }) => packagePath(path)));
  const files = (await readdir(packagePath('fixtures/calibration'), { recursive: true }))
    .map((path) => packagePath('fixtures/calibration', path))
    .filter((path) => statSync(path).isFile());
  expect(files.length).toBeGreaterThan(cases.length);
  expect(files.filter((path) => !packed.has(path))).toEqual([]);
});
