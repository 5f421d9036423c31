// Runs a check with a recorder in each test runner that it starts. A recorder keeps each test's result and stops failing
// tests from failing the runner. The command then goes on to its end, and its exit code tells of every other fault.
import { chmod, cp, mkdir, readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { packagePath } from '../../core/package.ts';
import { commandFromRoot } from '../../core/report.ts';
import { plainText, printable } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import type { CommandResult, Copy } from '../../sandbox/types.ts';
import { parseCargoTest } from './cargo-test.ts';
import { gapInCommand } from './chain.ts';
import type { Check } from './check.ts';
import { parseGoTest, withoutGoEvents } from './go-test.ts';
import { collectJUnit } from './junit.ts';
import {
  hasFailed,
  joinResults,
  RunGap,
  SEPARATOR,
  type TestResult,
  type TestResults,
  TestStatus,
} from './test-results.ts';

export interface Recording extends TestResults, CommandResult {
  seconds: number;
}

/**
 * In the git directory, where no tool takes the files for the project's. Vite refuses to load a file from there, unless
 * it is in a node_modules.
 */
const FOLDER = '.git/node_modules/sreview-recorders';
const MAX_BYTES = 200 * 2 ** 20;
const OUTPUT_KEPT = 100_000;

const RecordedTest = z.object({
  file: z.string(),
  titles: z.array(z.string()),
  status: TestStatus,
  isTeardown: z.boolean().optional(),
  /** The shared fixture whose teardown this is. */
  fixture: z.string().nullish(),
  isDeselected: z.boolean().optional(),
});
const RunRecord = z.object({ tests: z.array(RecordedTest), gap: RunGap.nullish() });

const SUREFIRE_REPORT = /(^|\/)(surefire|failsafe)-reports\//;

/** Faults that a runner prints, and that may show in neither its results nor its exit code. */
const PRINTED_GAPS: [RunGap['kind'], RegExp][] = [
  ['crash', /The forked VM terminated|There was (a timeout|an error)[ a-z]* in the fork|SurefireBooterForkException/],
  ['load', /(?<=^\[ERROR\] )\S+\.java(?=:\[\d+,\d+\])/m],
  ['error', /^(ERROR|Jest): .*(coverage.*threshold|threshold.*not met|Uncovered \w+ .* exceed).*/im],
];
/** The same for a runner with no recorder, whose exit code tells nothing more. */
const PRINTED_GAPS_UNRECORDED: [RunGap['kind'], RegExp][] = [
  ['fail-fast', /^!+ (stopping after \d+ failures|Interrupted: ).*|^Bail out!.*/m],
  ['error', /^.*(Required test coverage .* not reached|does not meet .*threshold|Unhandled (Errors?|Rejection)).*/m],
  ['error', /^Execution failed for task '(?![^']*[tT]est')[^']*'/m],
];

function gapInOutput(output: string, patterns: [RunGap['kind'], RegExp][]): RunGap | null {
  for (const [kind, pattern] of patterns) {
    const where = pattern.exec(output)?.[0];
    if (where) return { kind, where };
  }
  return null;
}

function testOf({ file, titles, status, isTeardown, fixture, isDeselected }: z.infer<typeof RecordedTest>): TestResult {
  const title = titles.at(-1) ?? '';
  const isPython = file.endsWith('.py');
  // A runner names a file from the folder that it runs in.
  const paths = file.split('/').map((_, start, parts) => parts.slice(start).join('/'));
  const names = paths.map((path) => [path, ...titles].join(isPython ? '::' : SEPARATOR));
  const classes = paths.map((path) => [path.slice(0, -3).replaceAll('/', '.'), ...titles.slice(0, -1)].join('.'));
  const inJUnit = isPython
    ? classes.flatMap((name) => [`${name}.${title}`, `${name}${SEPARATOR}${title}`])
    : [titles.join(' '), titles.join(' › ')];
  const test = {
    name: names[0] ?? title,
    title,
    status,
    file,
    spellings: [...names, ...inJUnit],
    ...(isDeselected && { isDeselected }),
  };
  return isTeardown ? { ...test, name: `${fixture ?? test.name} (teardown)`, isTeardown } : test;
}

function parseRecord(name: string, text: string): TestResults {
  const unreadable: TestResults = { tests: [], gap: { kind: 'unreadable', where: 'a test runner' } };
  if (name.startsWith('record-')) {
    try {
      const { tests, gap } = RunRecord.parse(JSON.parse(text));
      return { tests: tests.map(testOf), gap: gap ?? null };
    } catch {
      return unreadable;
    }
  }
  // shim.sh writes the arguments, the output and the exit code.
  const [, args, output = '', code] = /^(.*)\n([\s\S]*)\nexit (\d+)\n$/.exec(text) ?? [];
  if (args === undefined) return unreadable;
  const run = name.startsWith('go-') ? parseGoTest(output, args) : parseCargoTest(plainText(output));
  if (run.gap || code === '0' || run.tests.some(hasFailed)) return run;
  return { ...run, gap: { kind: 'error', where: output.trim().split('\n').at(-1) ?? '' } };
}

/** The files that the recorders wrote, oldest first. A check cannot point us outside the copy with a link. */
async function readResults(copy: Copy): Promise<Map<string, string>> {
  const folder = join(await realpath(copy.folder), FOLDER, 'results');
  if ((await realpath(folder).catch(() => null)) !== folder) return new Map();
  const entries = (await readdir(folder, { withFileTypes: true })).filter((entry) => entry.isFile());
  const files = await Promise.all(entries.map(async ({ name }) => ({ name, stats: await stat(join(folder, name)) })));
  const texts = new Map<string, string>();
  for (const { name, stats } of files.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs))
    texts.set(name, stats.size > MAX_BYTES ? '' : await readFile(join(folder, name), 'utf8'));
  return texts;
}

/** Surefire has no recorder. Told to ignore failures, it leaves its reports and goes on. */
async function surefireResults(copy: Copy, files: Files, check: Check): Promise<TestResults[]> {
  const run = await collectJUnit(copy.folder, files, '', SUREFIRE_REPORT);
  if (!run) return [];
  const settings = await files.search('skipAfterFailureCount[>=] *[^0 ]');
  const failsFast = settings.length > 0 || /skipAfterFailureCount=[^0]/.test(check.command);
  return [failsFast ? { ...run, gap: { kind: 'fail-fast', where: 'Surefire' } } : run];
}

export async function recordCheck(check: Check, copy: Copy, files: Files, timeoutMs: number): Promise<Recording> {
  const folder = join(copy.folder, FOLDER);
  for (const name of ['bin', 'results']) await mkdir(join(folder, name), { recursive: true });
  await cp(packagePath('src/checks/commands/recorders'), folder, { recursive: true });
  await chmod(join(folder, 'shim.sh'), 0o755);
  const started = performance.now();
  const ended = await copy.run(`. ${FOLDER}/start.sh\n${commandFromRoot(check)}`, { timeoutMs });
  const seconds = (performance.now() - started) / 1000;

  const written = await readResults(copy);
  const output = plainText(withoutGoEvents(written.get('output') ?? ''));
  const lastLines =
    output.length > OUTPUT_KEPT ? output.slice(output.indexOf('\n', output.length - OUTPUT_KEPT)) : output;
  const result = { ...ended, seconds, output: printable(ended.output + lastLines) };
  if (ended.timedOut) return { ...result, tests: [], gap: null };
  const records = [...written].filter(([name]) => name !== 'output').map(([name, text]) => parseRecord(name, text));
  const recorded = joinResults([...records, ...(await surefireResults(copy, files, check))]);
  const gap = recorded.gap ?? gapInOutput(output, PRINTED_GAPS);
  if (gap || ended.exitCode === 0) return { ...result, tests: recorded.tests, gap };

  const reported = recorded.tests.some(hasFailed) ? null : await collectJUnit(copy.folder, files, output);
  if (!reported?.tests.some(hasFailed)) {
    const otherCause: RunGap = { kind: 'other-cause', where: `exit ${ended.exitCode ?? 'by a signal'}` };
    return { ...result, tests: recorded.tests, gap: recorded.tests.length > 0 ? otherCause : (reported?.gap ?? null) };
  }
  const wasKilled = ended.exitCode === null || (ended.exitCode > 128 && ended.exitCode < 160);
  return {
    ...result,
    tests: [...recorded.tests, ...reported.tests],
    gap: wasKilled
      ? { kind: 'crash', where: 'the command' }
      : (reported.gap ?? gapInOutput(output, PRINTED_GAPS_UNRECORDED) ?? (await gapInCommand(check, files))),
  };
}
