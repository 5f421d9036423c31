import { expect, test } from 'vitest';
import { silentProgress } from '../../src/core/progress.ts';
import { runRounds } from '../../src/loop/loop.ts';
import { aFinding, aReport } from '../support/reports.ts';

const PASS = aReport({ verdict: 'pass', reasons: [], findings: [], checks: [] });
const blockedBy = (...ids) => aReport({ verdict: 'blocked', checks: [], findings: ids.map((id) => aFinding({ id })) });

/** Plays the rounds against these reviews. `handover` changes what the generator hands over. */
async function play(reviews, handover = () => ({})) {
  const run = { patches: [], draft: null, held: [], requested: [], result: { rounds: [], bestRound: null } };
  const seen = { told: [], reviewed: [] };
  const steps = {
    progress: silentProgress,
    save: async () => {},
    rejudge: async (report) => report,
    async generate(from, review) {
      const patch = { start: 'start', tree: `tree-${seen.told.push(review)}` };
      return {
        patch,
        attempt: { summary: 'Done.', disputes: [] },
        missing: [],
        fault: null,
        ...handover(from, seen.told.length),
      };
    },
    review: async (_, { held, countScores }) =>
      reviews[seen.reviewed.push({ held: held.map(({ id }) => id), countScores }) - 1],
  };
  const ending = await runRounds(
    run,
    { patch: { start: 'start', tree: 'start' }, review: null, attempt: null },
    3,
    steps,
  );
  return { ending, run, ...seen };
}

test('each block goes to the generator, and each proven finding is held from then on', async () => {
  const reviews = [blockedBy('a'), blockedBy('b'), PASS];
  const { ending, run, told, reviewed } = await play(reviews);
  expect([ending.outcome, run.result.bestRound, run.draft]).toEqual(['pass', 3, null]);
  expect(told).toEqual([null, reviews[0], reviews[1]]);
  expect(reviewed.map(({ held }) => held)).toEqual([[], ['a'], ['a', 'b']]);
});

test('three blocks escalate, with the best round and not the last', async () => {
  const { ending, run, told } = await play([blockedBy('a', 'b'), blockedBy('c'), blockedBy('d', 'e'), PASS]);
  expect([ending.outcome, ending.reasons[0], run.result.bestRound, told.length]).toEqual([
    'escalated',
    'Still blocked after 3 rounds.',
    2,
    3,
  ]);
});

test('an incomplete review ends the loop, keeps the draft and never reaches the generator', async () => {
  const { ending, run, told } = await play([{ ...blockedBy('a'), gaps: ['A part was not reviewed.'] }, PASS]);
  expect([ending.outcome, run.draft.tree, told]).toEqual(['incomplete', 'tree-1', [null]]);
});

test('scores alone block once', async () => {
  const { reviewed } = await play([blockedBy(), PASS]);
  expect(reviewed.map(({ countScores }) => countScores)).toEqual([true, false]);
});

test('a generator that changes nothing escalates, with its dispute', async () => {
  const attempt = { summary: 'It is right.', disputes: [{ finding: 'a', reason: 'No caller does that.' }] };
  const { ending, run, reviewed } = await play(
    [blockedBy('a'), PASS],
    (from, round) => round === 2 && { patch: from, attempt },
  );
  expect([ending.outcome, reviewed.length, run.result.rounds[0].attempt.disputes]).toEqual([
    'escalated',
    1,
    attempt.disputes,
  ]);
});

test.each([
  [{ fault: { kind: 'budget', message: 'The cap was reached.' } }, 'incomplete'],
  [{ missing: [{ name: 'left-pad', manifest: 'package.json', install: 'npm i left-pad' }] }, 'escalated'],
])('unfinished work is kept and not reviewed: %j', async (handover, outcome) => {
  const { ending, run, reviewed } = await play([PASS], () => handover);
  expect([ending.outcome, run.draft, reviewed]).toEqual([
    outcome,
    { start: 'start', tree: 'tree-1', attempt: null },
    [],
  ]);
});
