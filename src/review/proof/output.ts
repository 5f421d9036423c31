import type { TestRun } from '../../checks/commands/test-output.ts';
import type { Repro } from '../../core/finding.ts';
import { echoTestFor } from '../../core/output/echoes.ts';
import { prompt } from '../../core/prompts.ts';
import { squeeze } from '../../core/text.ts';
import type { CommandResult } from '../../sandbox/types.ts';

export type ReproOutcome =
  /** `loadFailure` is set where an error in loading code was printed too, which may be a harmless warning. */
  | { kind: 'defect'; loadFailure: string | null }
  /** The expected text is in `line`, which is itself an error in loading or compiling code. */
  | { kind: 'load-defect'; line: string; nearby: string[] }
  | { kind: 'clean' }
  /** `ran` is set where it got as far as the code under test. */
  | { kind: 'unclear'; why: string; ran?: boolean };

export const proofNote = (key: string, variables: Record<string, string> = {}): string =>
  prompt(`review/proof#${key}`, variables);

const LOAD_FAILURES: [RegExp, string][] = [
  [
    /Cannot find (module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|ImportError|No module named|Failed to (load url|resolve import)|does not provide an export named|^Could not find '/,
    'missing-module',
  ],
  [
    /\b(SyntaxError|IndentationError|TabError)\b(?!.*(JSON|Invalid regular expression|BigInt))|Transform failed|PARSE_ERROR|Failed to parse source|[Ss]yntax error(:| near)|ERR_UNKNOWN_FILE_EXTENSION|is not defined in ES module scope/,
    'syntax-error',
  ],
  [
    /could not compile|\[(build|setup) failed\]|COMPILATION ERROR|error: compilation failed|error TS\d+|^error\[E\d+\]|^\S+\.(pyi?|java|c|cc|cpp|h):\d+(:\d+)?:? (- )?error: |^\S+\.go:\d+:\d+: /,
    'compile-error',
  ],
];

/** A call that fails before any body runs, since the function is gone or takes other arguments. */
export const FAILED_CALL =
  /is not a (function|constructor)|(module|type object) '\S+' has no attribute|unexpected keyword argument|(positional|keyword-only) arguments?/;

export const failsToLoad = (output: string): boolean => LOAD_FAILURES.some(([pattern]) => pattern.test(output));

/** Whether a compiler or a loader says that its error is in this file. */
export function placesErrorIn(path: string, { line, nearby }: { line: string; nearby: string[] }): boolean {
  const isFrame = (text: string): boolean =>
    text.includes(`/${path}", line`) || (text.startsWith('- ') && text.endsWith(`/${path}`));
  return line.startsWith(path) || (line.includes('imported from') && line.endsWith(`/${path}`)) || nearby.some(isFrame);
}

function usesUndefinedName(line: string, { content }: Repro): boolean {
  const name = /\b(\w+)'? is not defined\b/.exec(line)?.[1];
  return name !== undefined && new RegExp(`\\b${name}\\b`).test(content ?? '');
}

/** What one run of a command repro shows. */
export function readRun(
  result: CommandResult,
  repro: Repro,
  tests: TestRun | null,
): { reading: ReproOutcome; showsExpected: boolean } {
  const isEcho = echoTestFor(repro);
  const lines = result.output
    .split('\n')
    .map(squeeze)
    .filter((line) => line !== '' && !isEcho(line));
  const expected = squeeze(repro.expect);
  const showsExpected = lines.join(' ').includes(expected);
  const ran = (key: string): boolean =>
    key === 'exits-zero' || (['other-failure', 'output-cut'].includes(key) && !FAILED_CALL.test(result.output));
  const unclear = (key: string): ReproOutcome => ({ kind: 'unclear', why: proofNote(key), ran: ran(key) });

  function read(): ReproOutcome {
    if (result.timedOut) return unclear('out-of-time');
    if (result.obstacle) return { kind: 'unclear', why: result.obstacle };
    if (result.exitCode === null || result.exitCode === 126 || result.exitCode === 127) return unclear('no-program');
    // A runner prints the name of a test that passes.
    const isPassingName = tests?.failedCount === 0 && tests.passed.some((name) => name.includes(expected));
    if (result.exitCode === 0) return showsExpected && !isPassingName ? unclear('exits-zero') : { kind: 'clean' };
    const line = lines.find((each) => each.includes(expected) && LOAD_FAILURES.some(([pattern]) => pattern.test(each)));
    const at = line ? lines.indexOf(line) : 0;
    if (line)
      return {
        kind: 'load-defect',
        line,
        nearby: [...lines.slice(Math.max(0, at - 3), at), ...lines.slice(at + 1, at + 3)],
      };
    const cause = LOAD_FAILURES.find(([pattern]) => lines.some((each) => pattern.test(each)))?.[1];
    if (lines.some((each) => !each.includes(expected) && usesUndefinedName(each, repro)))
      return unclear(cause ?? 'undefined-name');
    if (showsExpected) return { kind: 'defect', loadFailure: cause ? proofNote(cause) : null };
    return unclear(cause ?? (result.isCut ? 'output-cut' : 'other-failure'));
  }
  return { reading: read(), showsExpected };
}
