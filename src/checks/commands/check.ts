import picomatch from 'picomatch';
import type { CheckResult } from '../../core/report.ts';
import { CONFIG_FILE, type Settings } from '../../rules/settings.ts';

export interface Check {
  kind?: 'command' | 'build' | undefined;
  name: string;
  command: string;
  /** The folder to run in, from the project's root. */
  cwd?: string | undefined;
  /** Globs of the files whose change calls for this check. Without them, every change does. */
  paths?: string[] | undefined;
}

/** The build comes first, as a check like the others. */
export function checksOf({ build, checks }: Pick<Settings, 'build' | 'checks'>): Check[] {
  const configured = Object.entries(checks).map(([name, check]): Check => {
    return typeof check === 'string'
      ? { name, command: check }
      : { name, command: check.run, cwd: check.cwd, paths: check.paths };
  });
  return build ? [{ kind: 'build', name: 'build', command: build }, ...configured] : configured;
}

/** The checks that a change to these files calls for. A change to the config calls for all. */
export function checksConcerning(checks: Check[], changed: string[]): Check[] {
  if (changed.includes(CONFIG_FILE)) return checks;
  return checks.filter(({ paths }) => {
    if (!paths) return true;
    const patterns = (some: string[]): string[] =>
      some.map((glob) => glob.replace(/^!?(\.?\/)?|\/$/g, '')).flatMap((glob) => [glob, `${glob}/**`]);
    const wanted = patterns(paths.filter((glob) => !glob.startsWith('!')));
    const ignore = patterns(paths.filter((glob) => glob.startsWith('!')));
    const matches = picomatch(wanted.length > 0 ? wanted : '**', { dot: true, ignore });
    return changed.some((path) => matches(path));
  });
}

export const isTestCheck = ({ name, command, kind }: Check): boolean =>
  kind !== 'build' &&
  (/test|spec|unit|e2e/i.test(name) || /\b(pytest|vitest|jest|mocha|test)\b(?![:/.-]| -[a-z] )/.test(command));

export function checkResult({
  paths: _,
  ...fields
}: Omit<Check, 'kind'> & Pick<CheckResult, 'status'> & Partial<CheckResult>): CheckResult {
  return { exitCode: null, output: '', failedBefore: null, note: null, ...fields, kind: fields.kind ?? 'command' };
}

/** A check as the config holds it. */
export const entryOf = ({ command, cwd, paths }: Check): Settings['checks'][string] =>
  cwd ? { run: command, cwd, paths } : command;
