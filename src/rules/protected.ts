import picomatch from 'picomatch';
import { isWithin } from '../core/paths.ts';
import { DISMISSALS_FILE } from './dismissals.ts';
import { RULE_ENTRIES, RULE_FORMATS } from './rule-formats.ts';
import { CONFIG_FILE } from './settings.ts';

const ALWAYS_PROTECTED = [
  CONFIG_FILE,
  DISMISSALS_FILE,
  ...RULE_FORMATS.map(({ path, ending }) => `**/${path}${ending ? '/**' : ''}`),
];
/** A link put in the place of a folder such as `.claude` would bring other rules. */
const FOLDERS = RULE_ENTRIES.map((name) => `**/${name}`);

/** The files that nothing written by a model may change. */
export interface Protection {
  /** The `protect` setting. */
  globs: string[];
  /** Files that were read as criteria, requirements, config or the task. A folder of rules ends in `/`. */
  ruleFiles: string[];
}

export function protectedNames({ globs, ruleFiles }: Protection): string[] {
  const isAlways = picomatch(ALWAYS_PROTECTED, { dot: true });
  return [...ALWAYS_PROTECTED, ...ruleFiles.filter((path) => !isAlways(path)), ...globs];
}

export function protectedAmong(paths: string[], { globs, ruleFiles }: Protection): string[] {
  const patterns = globs.map((glob) => glob.replace(/^\.?\/|\/$/g, '')).flatMap((glob) => [glob, `${glob}/**`]);
  const matches = picomatch([...ALWAYS_PROTECTED, ...FOLDERS, ...patterns], { dot: true, nocase: true });
  return paths.filter((path) => matches(path) || ruleFiles.some((rule) => isWithin(path, rule)));
}
