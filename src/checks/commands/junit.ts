import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import * as z from 'zod';
import { decodeBytes } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';
import { hasFailed, joinResults, type RunGap, SEPARATOR, type TestResult, type TestResults } from './test-results.ts';

const UNNAMED = 'a test failed after its subtests passed.';
const ELEMENTS = new Set(['testsuites', 'testsuite', 'testcase', 'failure', 'error', 'skipped']);

const MAX_REPORT_BYTES = 50 * 2 ** 20;
const NOT_SEARCHED = new Set(['.git', 'node_modules', '.venv', 'venv']);
/** Runners report a file or class that failed to load or to be set up as a test with such a title. */
const NOT_A_TEST =
  /^(|initializationError|classMethod|\S+\.[cm]?[jt]sx?|\w+(\.\w+)+|"(before|after) (all|each)" hook.*)$/;
const JUNIT = /<testsuites?[\s>]/;

/** An element with no attributes and no children parses as its text. */
function element<T extends z.ZodType>(schema: T): z.ZodType<z.output<T>[]> {
  return z.array(z.preprocess((value) => (typeof value === 'string' ? {} : value), schema)).default([]);
}

/** What suites and cases have in common. */
const JUnitNode = z.object({
  '@name': z.string().default(''),
  failure: z.array(z.unknown()).optional(),
  error: z.array(z.unknown()).optional(),
});
const Case = JUnitNode.extend({
  '@classname': z.string().default(''),
  skipped: element(z.object({ '@type': z.string().optional() })),
});
type Case = z.infer<typeof Case>;

interface Suite extends z.infer<typeof JUnitNode> {
  '@tests': string;
  testsuites: Suite[];
  testsuite: Suite[];
  testcase: Case[];
}
const Suite: z.ZodType<Suite> = z.lazy(() =>
  JUnitNode.extend({
    '@tests': z.string().default('0'),
    testsuites: element(Suite),
    testsuite: element(Suite),
    testcase: element(Case),
  }),
);

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  parseTagValue: false,
  trimValues: false,
  // The parser's own decoding caps the number of entities, which a long report passes.
  processEntities: false,
  isArray: (name) => ELEMENTS.has(name),
});

/** Null where the text is not a whole JUnit report, as when the runner died while writing it. */
export function parseJUnit(xml: string): TestResults | null {
  const text = xml.trim();
  if (XMLValidator.validate(text) !== true) return null;
  try {
    const root = Suite.parse(parser.parse(text));
    if (root.testsuites.length + root.testsuite.length === 0) return null;
    const results = resultsOf(root, []);
    const unloaded = results.find((test) => hasFailed(test) && NOT_A_TEST.test(test.title));
    if (unloaded) return { tests: results, gap: { kind: 'load', where: unloaded.name.replace(/ > $/, '') } };
    return { tests: results, gap: hidesFailure(text, results) ? { kind: 'error', where: UNNAMED } : gapIn(root) };
  } catch {
    return null;
  }
}

/** Node writes a test that has subtests as a suite, and its own failure then shows only in the closing totals. */
function hidesFailure(xml: string, results: TestResult[]): boolean {
  const [, failed, cancelled] = /<!-- fail (\d+) -->\s*<!-- cancelled (\d+) -->/.exec(xml) ?? [];
  const failures = results.filter(({ status }) => status === 'failed');
  const parents = failures.flatMap(({ name }) =>
    name.split(SEPARATOR).map((_, end, parts) => parts.slice(0, end).join()),
  );
  return Number(failed) + Number(cancelled) > failures.length + new Set(parents.filter(Boolean)).size;
}

/** A suite whose set-up failed, or that has fewer cases than it declares. */
function gapIn(suite: Suite): RunGap | null {
  const where = decode(suite['@name']) || 'a suite';
  if (suite.failure ?? suite.error) return { kind: 'load', where };
  const children = [...suite.testsuites, ...suite.testsuite];
  if (children.length === 0 && Number(suite['@tests']) > suite.testcase.length) return { kind: 'crash', where };
  return children.map(gapIn).find(Boolean) ?? null;
}

function resultsOf(suite: Suite, parents: string[]): TestResult[] {
  const own = suite.testcase.map((test) => resultOf(test, parents));
  // A suite whose set-up failed may have no failing case to show for it.
  if (suite.failure ?? suite.error) {
    own.push({ name: parents.join(SEPARATOR), title: decode(suite['@name']), status: 'failed' });
  }
  return [
    ...own,
    ...suite.testsuites.flatMap((child) => resultsOf(child, parents)),
    ...suite.testsuite.flatMap((child) => resultsOf(child, [...parents, decode(child['@name'])])),
  ];
}

function resultOf(test: Case, suites: string[]): TestResult {
  const className = decode(test['@classname']);
  // Node names a file that failed to load by its absolute path, which differs from one copy to the next.
  const label = decode(test['@name']).replace(/^\/.*\/(?=[^/]+\.[cm]?[jt]s$)/, (folder) =>
    suites.length > 0 ? folder : '',
  );
  // Node's runner gives every case the class "test", and nests its suites instead.
  const scope = className === '' || className === 'test' ? suites : [className];
  const name = [...scope.filter((part) => part !== '' && part !== label), label].join(SEPARATOR);
  // Vitest names the file as both suite and class, and puts the describe blocks before the title.
  const isVitest = className === suites.at(-1) && /\.[cm]?[jt]sx?$/.test(className);
  return { name, title: isVitest ? (label.split(SEPARATOR).at(-1) ?? label) : label, status: statusOf(test) };
}

function statusOf(test: Case): TestResult['status'] {
  // Node reports a failing to-do test with both elements, and does not fail the run for it.
  if (test.skipped.some((skip) => skip['@type'] === 'todo')) return 'skipped';
  if (test.failure ?? test.error) return 'failed';
  return test.skipped.length > 0 ? 'skipped' : 'passed';
}

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function decode(text: string): string {
  // Node's runner escapes a quotation mark twice.
  return text
    .replaceAll('&amp;quot;', '&quot;')
    .replace(/&(?:(amp|lt|gt|quot|apos)|#(\d{1,6}|x[\da-fA-F]{1,5}));/g, (entity, name?: string, code?: string) =>
      name ? (ENTITIES[name] ?? entity) : String.fromCodePoint(Number(`0${code}`)),
    );
}

async function* xmlFilesIn(root: string, folder = ''): AsyncGenerator<string> {
  // Links are neither files nor folders here, so a check cannot point us outside the copy.
  for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
    const path = folder ? `${folder}/${entry.name}` : entry.name;
    if (entry.isDirectory() && !NOT_SEARCHED.has(entry.name)) yield* xmlFilesIn(root, path);
    else if (entry.isFile() && entry.name.endsWith('.xml')) yield path;
  }
}

/** The JUnit XML that a check printed, or wrote to a path that fits `paths`. Null if there is none. */
export async function collectJUnit(
  folder: string,
  tree: Files,
  output: string,
  paths = /./,
): Promise<TestResults | null> {
  const reports: TestResults[] = [];
  const unreadable = (where: string): TestResults => ({ tests: [], gap: { kind: 'unreadable', where } });
  for await (const path of xmlFilesIn(folder)) {
    if (!paths.test(path)) continue;
    if ((await stat(join(folder, path))).size > MAX_REPORT_BYTES) return unreadable(path);
    const bytes = await readFile(join(folder, path));
    const xml = decodeBytes(bytes);
    // A report that came with the code says nothing about this run.
    if (JUNIT.test(xml) && !(await tree.read(path))?.equals(bytes)) reports.push(parseJUnit(xml) ?? unreadable(path));
  }
  const printed = /<testsuites[\s>][\s\S]*<\/testsuites>/.exec(output);
  if (printed && reports.length === 0) reports.push(parseJUnit(printed[0]) ?? unreadable('the printed report'));
  return reports.length > 0 ? joinResults(reports) : null;
}
