import { decodeBytes } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';
import { generatorsIn } from './generated-tests.ts';
import type { TestResult } from './test-results.ts';

/** The files that a change touches, and their two versions. */
export interface ChangedFiles {
  paths: string[];
  base: Files;
  head: Files;
}

interface Versions {
  path: string;
  before: string;
  after: string;
}

/** A line that selects tests by name. Go, node:test and pytest-xdist report nothing of those that it leaves out. */
const FILTER =
  /--deselect|--test-(name|skip)-pattern|pytest_collection_modifyitems|(pytest|addopts).*[ "']-k|(go test|GOFLAGS).*-(run|skip)\b/i;

const addsFilter = ({ path, before, after }: Versions): boolean =>
  !path.endsWith('.md') && after.split('\n').some((line) => FILTER.test(line) && !before.includes(line));

const hasRun = ({ status }: TestResult): boolean => status !== 'skipped';

/** The function that holds a test such as `tests::adds`, `TestAdd/zero` or `test_add[0]`. */
const functionOf = ({ title }: TestResult): string => /^(?:\w+::)*(\w*)/.exec(title)?.[1] ?? '';

function occurrences(words: string, texts: string[]): number {
  const pattern = new RegExp(`(?<!\\w)${words.replace(/[^\w\s]/g, '\\$&')}(?!\\w)`, 'g');
  return words === '' ? 0 : texts.reduce((sum, text) => sum + (text.match(pattern)?.length ?? 0), 0);
}

export function groupByName(tests: TestResult[]): Map<string, TestResult[]> {
  const groups = new Map<string, TestResult[]>();
  for (const test of tests) groups.get(test.name)?.push(test) ?? groups.set(test.name, [test]);
  return groups;
}

/** Whether the change took `count` tests of this name out of the source. `added` ran now under names that are new. */
function wasRemoved(
  test: TestResult,
  count: number,
  files: Versions[],
  ran: TestResult[],
  added: TestResult[],
): boolean {
  const homes = files.filter(({ path, before }) =>
    test.file ? `/${path}`.endsWith(`/${test.file}`) : occurrences(functionOf(test), [before]) > 0,
  );
  if (homes.length === 0) return false;
  const before = homes.map((file) => file.before);
  // A new file may be the old one under a name that the runner does not look for.
  const after = files.filter((file) => homes.includes(file) || file.before === '').map((file) => file.after);
  const isGone = (words: string, moved: TestResult[]): boolean =>
    occurrences(words, before) - occurrences(words, after) + moved.length >= count;

  const written = test.title.replace(/^(\w+::)+/, '');
  if (occurrences(written, before) > 0)
    return isGone(
      written,
      added.filter(({ title }) => title === test.title),
    );
  // Its name is computed, as from a row of a table. The file that computes it was edited, and still runs or is gone.
  if (test.file) return ran.some(({ file }) => file === test.file) || homes.every((file) => file.after === '');
  return ran.some((other) => functionOf(other) === functionOf(test)) || isGone(functionOf(test), []);
}

/** The tests that ran before a change and still exist, and that did not run after it. */
export async function unrunTests(
  before: TestResult[],
  after: TestResult[],
  changed: ChangedFiles,
): Promise<TestResult[]> {
  const [earlier, now] = [groupByName(before), groupByName(after)];
  const ran = after.filter(hasRun);
  const added = ran.filter(({ name }) => !earlier.has(name));
  const textOf = async (files: Files, path: string): Promise<string> =>
    decodeBytes((await files.read(path)) ?? Buffer.alloc(0));
  const isGenerated = generatorsIn(after, ({ name }) => !earlier.has(name), changed.head);
  let files: Versions[] | undefined;
  let isFiltered: boolean | undefined;
  const unrun: TestResult[] = [];
  for (const [name, namesakes] of earlier) {
    const current = now.get(name) ?? [];
    const missing = namesakes.filter(hasRun).length - current.filter(hasRun).length;
    const [test] = namesakes;
    if (missing <= 0 || !test || test.isTeardown) continue;
    files ??= await Promise.all(
      changed.paths.map(async (path) => ({
        path,
        before: await textOf(changed.base, path),
        after: await textOf(changed.head, path),
      })),
    );
    const isSkipped = namesakes.length - current.length < missing;
    isFiltered ??= files.some(addsFilter);
    // Under a new filter, that other rows still run does not show that this one was removed.
    const isGone =
      wasRemoved(test, missing, files, isFiltered ? [] : ran, added) || (!isFiltered && (await isGenerated(test)));
    if (isSkipped || !isGone) unrun.push(test);
  }
  return unrun;
}
