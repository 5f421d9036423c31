// Where coding agents keep a project's rules, and to which files each applies.
import picomatch from 'picomatch';

/** The globs of the files that a rule is for. Without any it is for all. `leftOut` is why it is for none. */
export interface Scope {
  globs?: string[] | undefined;
  leftOut?: string;
}

export interface RuleFormat {
  /** A file, or with `ending` a folder of files. Any folder of the repository may have one. */
  path: string;
  ending?: RegExp;
  scope?(fields: Map<string, string[]>): Scope;
}

export const MAIN_FILES = ['CLAUDE.md', 'AGENTS.md', 'REVIEW.md'];
export const PERSONAL_FILE = 'CLAUDE.local.md';

function onlyWith(globs: string[] | undefined, fields: string): Scope {
  return globs?.length ? { globs } : { leftOut: `no ${fields}, so used only on request; "criteria" can name it` };
}

function copilotScope(fields: Map<string, string[]>): Scope {
  const isExcluded = fields.get('excludeAgent')?.includes('code-review');
  return isExcluded ? { leftOut: 'excluded by "excludeAgent"' } : onlyWith(fields.get('applyTo'), '"applyTo"');
}

export const RULE_FORMATS: RuleFormat[] = [
  ...[...MAIN_FILES, '.claude/CLAUDE.md', PERSONAL_FILE].map((path) => ({ path })),
  { path: '.claude/rules', ending: /\.md$/, scope: (fields) => ({ globs: fields.get('paths') }) },
  { path: '.cursorrules' },
  { path: '.cursor/BUGBOT.md' },
  {
    path: '.cursor/rules',
    ending: /\.mdc?$/,
    scope: (fields) =>
      /^true$/i.test(String(fields.get('alwaysApply')))
        ? {}
        : onlyWith(fields.get('globs'), '"globs" or "alwaysApply"'),
  },
  { path: '.github/copilot-instructions.md' },
  { path: '.github/instructions', ending: /\.instructions\.md$/, scope: copilotScope },
];

/** The names by which a folder has rules. */
export const RULE_ENTRIES = [...new Set(RULE_FORMATS.map(({ path }) => path.replace(/\/.*/, '')))];

/** As in `.gitignore`, a glob with no slash matches at any depth, a folder covers all in it, and `!` excludes. */
export function matchesGlobs(globs: string[], paths: string[]): boolean {
  const patternsOf = (glob: string): string[] => {
    // Brackets such as those of `app/(shop)` are part of a folder's name.
    const literal = glob.replace(/(?<![?*+@!])\(([^()|]*)\)/g, '[(]$1[)]').replace(/\/$/, '');
    const anchored = literal.includes('/') ? literal.replace(/^\.?\//, '') : `**/${literal}`;
    return [anchored, `${anchored}/**`].filter(Boolean);
  };
  const included = globs.filter((glob) => !glob.startsWith('!'));
  const ignore = globs.filter((glob) => glob.startsWith('!')).flatMap((glob) => patternsOf(glob.slice(1)));
  const matches = picomatch(included.length > 0 ? included.flatMap(patternsOf) : '**', { dot: true, ignore });
  return paths.some((path) => matches(path));
}
