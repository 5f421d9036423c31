import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RunStore } from '../../src/store/store.ts';
import { aLoopReport, aReport } from '../support/reports.ts';
import { scratchFolder } from '../support/repository.ts';

const common = (id) => ({ version: 1, id, createdAt: '2026-01-01T00:00:00Z' });
const review = (id) => ({ ...common(id), kind: 'review', revisions: null, report: aReport({ id }) });
const loop = (id, applied) => ({
  ...{
    ...common(id),
    kind: 'loop',
    task: 'Do it',
    flags: {},
    parent: 'p',
    start: 's',
    base: null,
    held: [],
    requested: [],
  },
  patches: [{ round: 1, start: 's', tree: 't' }],
  draft: null,
  result: aLoopReport({ id, applied, bestRound: 1 }),
});

test('old runs are evicted, but never one whose patch was not applied', () => {
  const folder = scratchFolder();
  const store = new RunStore(folder);
  store.save(loop('kept', false));
  store.save(loop('taken', true));
  for (let index = 0; index < 120; index++) store.save(review(`r${index}`));
  const left = readdirSync(folder);
  expect([left.length, left.includes('kept'), left.includes('taken')]).toEqual([101, true, false]);
});

test('runs are private, and a damaged one hides no other', () => {
  const folder = scratchFolder();
  const store = new RunStore(folder);
  store.save(review('a1'));
  store.save(review('b1'));
  expect([`${folder}/a1`, `${folder}/a1/run.json`].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0]);
  writeFileSync(`${folder}/b1/run.json`, '{"version":');
  expect(store.find().id).toBe('a1');
  expect(() => store.find('b')).toThrow(/damaged/);
});
