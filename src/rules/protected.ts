import picomatch from 'picomatch';
import { CRITERIA_NAMES } from './criteria.ts';
import { DISMISSALS_FILE } from './dismissals.ts';
import { CONFIG_FILE } from './settings.ts';

const ALWAYS_PROTECTED = [CONFIG_FILE, DISMISSALS_FILE, ...CRITERIA_NAMES.map((name) => `**/${name}`)];

/** The files that nothing written by a model may change. */
export interface Protection {
  /** The `protect` setting. */
  globs: string[];
  /** Files that the user named as criteria, requirements, config or the task. */
  ruleFiles: string[];
}

export function protectedNames({ globs, ruleFiles }: Protection): string[] {
  const isAlways = picomatch(ALWAYS_PROTECTED, { dot: true });
  return [...ALWAYS_PROTECTED, ...ruleFiles.filter((path) => !isAlways(path)), ...globs];
}

export function protectedAmong(paths: string[], { globs, ruleFiles }: Protection): string[] {
  const patterns = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).flatMap((glob) => [glob, `${glob}/**`]);
  const matches = picomatch([...ALWAYS_PROTECTED, ...patterns], { dot: true, nocase: true });
  return paths.filter((path) => matches(path) || ruleFiles.includes(path));
}
