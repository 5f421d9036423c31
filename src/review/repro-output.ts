import type { Repro } from '../core/finding.ts';
import type { CommandResult } from '../sandbox/types.ts';
import { squeeze } from './quotes.ts';

export type ReproOutcome =
  | { kind: 'defect' }
  /** The expected text is itself an error in loading code: a defect only if the repro loads before the change. */
  | { kind: 'load-defect' }
  | { kind: 'clean' }
  | { kind: 'unclear'; why: string };

const LOAD_FAILURES: [RegExp, string][] = [
  [
    /Cannot find (module|package)|ERR_MODULE_NOT_FOUND|ModuleNotFoundError|ImportError|No module named|Failed to (load url|resolve import)|does not provide an export named|^Could not find '/,
    'a module is missing',
  ],
  [
    /\b(SyntaxError|IndentationError|TabError)\b(?!.*JSON)|Transform failed|PARSE_ERROR|Failed to parse source|[Ss]yntax error(:| near)|ERR_UNKNOWN_FILE_EXTENSION|is not defined in ES module scope/,
    'it has a syntax error',
  ],
  [
    /could not compile|\[(build|setup) failed\]|COMPILATION ERROR|error: compilation failed|error TS\d+/,
    'it does not compile',
  ],
];

/** Tracebacks and code frames print the repro's own source, where the expected text stands whatever went wrong. */
function withoutEchoes(output: string, repro: Repro): string[] {
  const expected = squeeze(repro.expect);
  const sourceLines = `${repro.content ?? ''}\n${repro.command ?? ''}`.split('\n').map(squeeze);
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
export function readRun(result: CommandResult, repro: Repro): ReproOutcome {
  if (result.timedOut) return { kind: 'unclear', why: 'It ran out of time.' };
  if (result.exitCode === null || result.exitCode === 126 || result.exitCode === 127) {
    return { kind: 'unclear', why: 'Its command could not be run.' };
  }
  const lines = withoutEchoes(result.output, repro);
  const expected = squeeze(repro.expect);
  const seen = lines.join(' ').includes(expected);
  if (result.exitCode === 0) {
    return seen ? { kind: 'unclear', why: 'It printed the expected text, but exited 0.' } : { kind: 'clean' };
  }
  for (const [pattern, cause] of LOAD_FAILURES) {
    const errors = lines.filter((line) => pattern.test(line));
    if (errors.length === 0) continue;
    if (errors.some((line) => line.includes(expected))) return { kind: 'load-defect' };
    return { kind: 'unclear', why: `It failed because ${cause}.` };
  }
  const slip = lines.find((line) => !line.includes(expected) && usesUndefinedName(line, repro));
  if (slip) return { kind: 'unclear', why: 'It failed on a name that it does not define.' };
  return seen ? { kind: 'defect' } : { kind: 'unclear', why: 'It failed, but without the expected text.' };
}
