import * as z from 'zod';

export const TestStatus = z.enum(['passed', 'failed', 'skipped']);

export interface TestResult {
  /** Its file, class or package, its suites, and then its title. */
  name: string;
  /** The test's own name. */
  title: string;
  status: z.infer<typeof TestStatus>;
  /** From the project's root, where the runner says. */
  file?: string | undefined;
  /** Other ways in which runners and their reports write its name. */
  spellings?: string[];
  /** An error in the clean-up after this test, which has a result only when it fails. */
  isTeardown?: boolean;
  /** Skipped in that the runner found it and filtered it out. */
  isDeselected?: boolean;
}

/** Why a run's failing tests may not be all that is wrong. */
export const RunGap = z.object({
  kind: z.enum(['fail-fast', 'load', 'crash', 'error', 'later-step', 'other-cause', 'unreadable']),
  where: z.string(),
});
export type RunGap = z.infer<typeof RunGap>;

export interface TestResults {
  tests: TestResult[];
  /** Null where the run reached its end, and failing tests were its only fault. */
  gap: RunGap | null;
}

export const SEPARATOR = ' > ';

export const hasFailed = ({ status }: TestResult): boolean => status === 'failed';

export function joinResults(runs: TestResults[]): TestResults {
  const gaps = runs.flatMap(({ gap }) => gap ?? []);
  const all = runs.flatMap(({ tests }) => tests);
  // A command may divide its tests among several runs.
  const selected = new Set(all.filter(({ isDeselected }) => !isDeselected).map(({ name }) => name));
  // A file that does not load also ends early, and the first is the better explanation.
  return {
    tests: all.filter(({ name, isDeselected }) => !(isDeselected && selected.has(name))),
    gap: gaps.find(({ kind }) => kind === 'load') ?? gaps[0] ?? null,
  };
}

/** Whether an entry of `knownFailing` means this test: its full name or its title, and never a part of either. */
export function isNamedBy(test: TestResult, knownName: string): boolean {
  const [scope, ...rest] = test.name.split(SEPARATOR);
  const local = rest.join(SEPARATOR);
  // Runners print a name without its file, or with a dot after its class.
  const spellings = local === '' ? [] : [local, `${scope}.${local}`, `${scope}#${local}`];
  if ([test.name, test.title, ...spellings, ...(test.spellings ?? [])].includes(knownName)) return true;
  // pytest prints `tests/test_a.py::Class::test_b`, and reports the same test under the class `tests.test_a.Class`.
  const [, file, classes, title] = /^([^:]+)\.py((?:::\w+)*)::(.+)$/.exec(knownName) ?? [];
  if (file === undefined || classes === undefined) return false;
  return test.name === `${file.replaceAll('/', '.')}${classes.replaceAll('::', '.')}${SEPARATOR}${title}`;
}
