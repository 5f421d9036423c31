// The one rule by which failing tests do not fail their check, for `knownFailing` and `oldFailures` alike.
import { isTestPath } from '../../change/file-kinds.ts';
import type { Settings } from '../../rules/settings.ts';
import type { Recording } from './recording.ts';
import { readTestRun } from './test-output.ts';
import { hasFailed, isNamedBy, type RunGap, type TestResult } from './test-results.ts';
import { type ChangedFiles, groupByName, unrunTests } from './unrun-tests.ts';

export type Excuses = Pick<Settings, 'knownFailing' | 'oldFailures'>;

export interface RedCheck {
  /** What the check printed when it failed. */
  output: string;
  after: Recording;
  /** The tests' results on the code before the change. */
  before: TestResult[];
  changed: ChangedFiles;
}

export interface Ruling {
  /** Null where the check stays failed. */
  excused: string[] | null;
  /** The user has named each of them. */
  areAllNamed?: boolean;
  note: string;
}

const MOST_NAMES = 10;
const BY_NAME = 'in "knownFailing"';

const GAPS: Record<RunGap['kind'], (where: string) => string> = {
  'fail-fast': (where) =>
    `the run stops at a failure (${where}), and later tests may not run. Remove its fail-fast option.`,
  load: (where) => `${where} could not be loaded, compiled or set up. Fix that, or leave it out of the command.`,
  crash: (where) => `the run was cut short (${where}). Fix or skip the test that crashes, exits or hangs.`,
  error: (where) => `there is a fault outside the tests, which must be fixed: ${where}`,
  'later-step': (where) =>
    `the failure may have kept a later step from running (${where}). Make each step a check of its own.`,
  'other-cause': (where) =>
    `the command still fails (${where}) with its failing tests ignored. The end of its output shows why.`,
  unreadable: (where) => `the results of ${where} cannot be read. Remove any option that changes how they are printed.`,
};

export const KNOWN_FAILING_ADVICE = ' If its tests fail by hand too, name them in "knownFailing".';

export const noExcuse = (reason: string): string => `No failure can be excused, since ${reason}`;

export const NO_RESULTS = noExcuse(
  'there are no results for each test. Run the tests with node:test, Vitest, Jest, pytest, go test, cargo test or Surefire, or have the runner write JUnit XML.',
);

function listed(tests: TestResult[]): string {
  const names = tests.slice(0, MOST_NAMES).map(({ name }) => name);
  const more = tests.length > MOST_NAMES ? `, and ${tests.length - MOST_NAMES} more` : '';
  return names.join(', ') + more;
}

/** The tests that fail now and failed before too. */
export function oldFailuresAmong(after: TestResult[], before: TestResult[], changedPaths: string[]): Set<TestResult> {
  const earlier = groupByName(before);
  const areTestsEdited = changedPaths.some(isTestPath);
  const old = [...groupByName(after)].flatMap(([name, namesakes]) => {
    const then = earlier.get(name) ?? [];
    if (then.length >= namesakes.length && then.every(hasFailed)) return namesakes;
    // Only their order tells tests of one name apart, and an edit may have changed it.
    const isEdited = areTestsEdited || changedPaths.some((path) => `/${path}`.endsWith(`/${then[0]?.file}`));
    if (isEdited || then.length !== namesakes.length) return [];
    return namesakes.filter((_, index) => then[index]?.status === 'failed');
  });
  return new Set(old.filter(hasFailed));
}

/** Why the recorded run cannot stand for the whole check. */
function objectionTo({ after, output }: RedCheck): string | null {
  if (after.timedOut) return noExcuse('the check does not reach its end within --check-timeout.');
  if (after.gap) return noExcuse(GAPS[after.gap.kind](after.gap.where.replace(/\s+/g, ' ')));
  if (after.tests.length === 0) return NO_RESULTS;
  const failed = after.tests.filter(hasFailed);
  if (failed.length === 0) return noExcuse('no test failed when the check was run again. It may be flaky.');
  const flaky = readTestRun(output)?.failed.find(
    (printed) =>
      after.tests.some(({ title }) => title === printed) && !failed.some(({ name }) => name.includes(printed)),
  );
  return flaky ? noExcuse(`${flaky} failed, and then passed when the check was run again. It may be flaky.`) : null;
}

function isCovered(test: TestResult, { knownFailing, oldFailures }: Excuses): boolean {
  return oldFailures === 'excuse' || knownFailing.some((entry) => isNamedBy(test, entry));
}

/** Whether a run would be green if nothing had changed. */
export function isGreenAlone({ gap, tests }: Recording, settings: Excuses): boolean {
  return !gap && tests.filter(hasFailed).every((test) => isCovered(test, settings));
}

export async function ruleOn(red: RedCheck, settings: Excuses): Promise<Ruling> {
  const { before } = red;
  const { tests } = red.after;
  const failed = tests.filter(hasFailed);
  const entries = settings.knownFailing.map((entry) => ({
    entry,
    named: tests.filter((test) => isNamedBy(test, entry)),
  }));
  // An entry that fits several tests may be meant for only one, so it covers only those that failed before.
  const known = new Set(entries.flatMap(({ named }) => (named.length === 1 ? named : [])));
  const rest = failed.filter((test) => !known.has(test));
  const old = oldFailuresAmong(tests, before, red.changed.paths);
  const fresh = rest.filter((test) => !old.has(test));
  const uncovered = rest.filter((test) => old.has(test) && !isCovered(test, settings));
  const spared = rest.filter((test) => old.has(test) && isCovered(test, settings));
  const ambiguous = entries.find(({ named }) => named.some((test) => fresh.includes(test)));
  const objection = objectionTo(red);
  const unrun = objection ? [] : await unrunTests(before, tests, red.changed);

  const faults = [
    describeFailures(fresh, uncovered),
    fresh.length > 0 && spared.length > 0 && `These failed before too, and do not block: ${listed(spared)}.`,
    ambiguous &&
      `"${ambiguous.entry}" in "knownFailing" fits ${ambiguous.named.length} tests. Give a name that fits one.`,
    objection,
    unrun.length > 0 && noExcuse(`these tests ran before the change and not now: ${listed(unrun)}.`),
  ].filter(Boolean);
  if (faults.length > 0) return { excused: null, note: faults.join(' ') };
  const ran = tests.filter(({ status }) => status !== 'skipped').length;
  const unnamed = failed.filter((test) => !entries.some(({ named }) => named.includes(test)));
  const reason =
    unnamed.length === failed.length
      ? 'failing before the change too'
      : unnamed.length > 0
        ? `${BY_NAME} or failing before`
        : BY_NAME;
  return {
    excused: failed.map(({ name }) => name),
    areAllNamed: unnamed.length === 0,
    note: `${listed(failed)} (${failed.length} of ${ran} tests, ${reason})`,
  };
}

export function describeFailures(fresh: TestResult[], old: TestResult[]): string {
  const sentences = [
    fresh.length > 0 && `Newly failing: ${listed(fresh)}.`,
    old.length > 0 &&
      `Failing before the change too: ${listed(old)}. In sreview.json, "oldFailures": "excuse" excuses such tests, and "knownFailing" does so by name.`,
  ];
  return sentences.filter(Boolean).join(' ');
}
