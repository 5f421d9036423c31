import { filesOfRepro, type Repro } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import type { CommandResult } from '../../sandbox/types.ts';
import { squeeze } from '../quotes.ts';

export type ReproOutcome =
  /** `loadFailure` is set where an error in loading code was printed too, which may be a harmless warning. */
  | { kind: 'defect'; loadFailure: string | null }
  /** The expected text is in `line`, which is itself an error in loading or compiling code. */
  | { kind: 'load-defect'; line: string }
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
    /\b(SyntaxError|IndentationError|TabError)\b(?!.*JSON)|Transform failed|PARSE_ERROR|Failed to parse source|[Ss]yntax error(:| near)|ERR_UNKNOWN_FILE_EXTENSION|is not defined in ES module scope/,
    'syntax-error',
  ],
  [
    /could not compile|\[(build|setup) failed\]|COMPILATION ERROR|error: compilation failed|error TS\d+|^error\[E\d+\]|^\S+\.(pyi?|java|c|cc|cpp|h):\d+(:\d+)?:? (- )?error: |^\S+\.go:\d+:\d+: /,
    'compile-error',
  ],
];

const MISSING_NAME = /is not a (function|constructor)|(module|type object) '\S+' has no attribute/;

/** Tracebacks and code frames print the repro's own source, which holds the expected text whatever went wrong. */
function withoutEchoes(output: string, repro: Repro): string[] {
  const expected = squeeze(repro.expect);
  const sourceLines = [...filesOfRepro(repro).map(({ content }) => content), repro.command]
    .join('\n')
    .split('\n')
    .map(squeeze);
  const carriers = sourceLines.filter((line) => line.includes(expected) && line !== expected);
  const isEcho = (line: string): boolean =>
    carriers.some(
      (source) => line.includes(source) || (line !== expected && /['"`]/.test(line) && source.includes(line)),
    );
  return output
    .split('\n')
    .map(squeeze)
    .filter((line) => line !== '' && !isEcho(line));
}

function usesUndefinedName(line: string, { content }: Repro): boolean {
  const name = /\b(\w+)'? is not defined\b/.exec(line)?.[1];
  return name !== undefined && new RegExp(`\\b${name}\\b`).test(content ?? '');
}

/** What one run of a command repro shows. */
export function readRun(result: CommandResult, repro: Repro): { reading: ReproOutcome; showsExpected: boolean } {
  const lines = withoutEchoes(result.output, repro);
  const expected = squeeze(repro.expect);
  const showsExpected = lines.join(' ').includes(expected);
  const ran = (key: string): boolean =>
    key === 'exits-zero' || (key === 'other-failure' && !MISSING_NAME.test(result.output));
  const unclear = (key: string): ReproOutcome => ({ kind: 'unclear', why: proofNote(key), ran: ran(key) });

  function read(): ReproOutcome {
    if (result.timedOut) return unclear('out-of-time');
    if (result.exitCode === null || result.exitCode === 126 || result.exitCode === 127) return unclear('no-program');
    if (result.exitCode === 0) return showsExpected ? unclear('exits-zero') : { kind: 'clean' };
    const line = lines.find((each) => each.includes(expected) && LOAD_FAILURES.some(([pattern]) => pattern.test(each)));
    if (line) return { kind: 'load-defect', line };
    const cause = LOAD_FAILURES.find(([pattern]) => lines.some((each) => pattern.test(each)))?.[1];
    if (lines.some((each) => !each.includes(expected) && usesUndefinedName(each, repro)))
      return unclear(cause ?? 'undefined-name');
    return showsExpected
      ? { kind: 'defect', loadFailure: cause ? proofNote(cause) : null }
      : unclear(cause ?? 'other-failure');
  }
  return { reading: read(), showsExpected };
}
