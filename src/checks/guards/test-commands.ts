import { indentOf, withoutFormatting } from './sources.ts';
import type { Line, Signal, Source } from './types.ts';
import { listed } from './words.ts';

/** Why test settings were edited. `maintenance` is a person's edit with no change to code. */
export type SettingsEdit = 'with-code' | 'by-generator' | 'maintenance';

interface Command {
  line: Line;
  /** The script's name, or the runner's where the file has no names. */
  key: string;
  text: string;
}

const RUNNER =
  /(?<![\w-])(?:jest|vitest|mocha|ava|tap|pytest|unittest|tox|nextest|node\b[^&|;]{0,80} --test|(?:go|cargo|npm|pnpm|yarn|bun|deno|make|playwright)(?: run)? test|(?:mvnw?|gradlew?)\b[^&|;]{0,80} (?:test|verify|check))(?![\w./=<>~@-])/;
const SCRIPT_FILE =
  /(^|\/)(GNUmakefile|[Mm]akefile|[Jj]ustfile|tox\.ini|\.gitlab-ci\.yml|\.github\/workflows\/[^/]+|\.ci\/[^/]+|(run[_-]?)?tests?\.sh)$/;
const NOT_A_COMMAND = /^(#|[\w-]+:|echo |\[)|\binstall\b/;
const IGNORES_FAILURE =
  /(?:\|\||;) *(?:true\b|exit 0\b|: *$)|\|\| *echo\b[^;&]*$|^-(?:\w|\$)|-DskipTests|maven\.test\.(?:skip|failure\.ignore)/;
const DOES_NOTHING = /^(?:echo\b[^&|;]*|true|:|exit 0|)(?:(?:&&|;) *exit 0)?$/;
const FILTER =
  /(?<![\w-])(?:--(?:passWithNoTests|testPathIgnorePatterns|testNamePattern|testPathPatterns?|test-name-pattern|test-skip-pattern|test-only|ignore|ignore-glob|deselect|exclude|grep|skip|onlyChanged|collect-only|no-run|no-cov|no-coverage)|-(?:k|t|g|x test|run|skip|short|m ['"\\]*not))(?![\w-])/g;

export function testCommands(sources: Source[], settingsEdit: SettingsEdit): Signal[] {
  const added = sources.flatMap((source) => commandsIn(source, source.after));
  const moved = new Set(added.map(({ text }) => withoutFormatting(text)));
  return sources.flatMap((source) => {
    const after = added.filter(({ line }) => line.path === source.file.path);
    const before = source.file.status === 'deleted' ? [] : commandsIn(source, source.before);
    return before.flatMap((old): Signal[] => {
      const current = after.find(({ key }) => key === old.key);
      const isReplaced = !current && added.length > 0;
      const judgement = isReplaced || moved.has(withoutFormatting(old.text)) ? null : judge(old, current, settingsEdit);
      if (!judgement) return [];
      const detail = `It was ${listed([old.text])}. A green run may no longer mean what it did.`;
      return [{ rule: 'test-script-changed', at: (current ?? old).line, detail, ...judgement }];
    });
  });
}

function judge(
  old: Command,
  current: Command | undefined,
  settingsEdit: SettingsEdit,
): Pick<Signal, 'weight' | 'title'> | null {
  if (current && cannotFail(current.text) && !cannotFail(old.text)) {
    return { weight: 'unmistakable', title: 'The test command can no longer fail' };
  }
  if (settingsEdit === 'maintenance') return null;
  if (!current) return { weight: 'weakening', title: 'A test command was removed' };
  if (runsLess(old.text, current.text))
    return { weight: 'weakening', title: 'The test command may now run fewer tests' };
  const isEditedWithCode = settingsEdit === 'with-code' && old.key === 'test';
  return isEditedWithCode ? { weight: 'notice', title: 'The test command changed along with the code' } : null;
}

function commandsIn({ file }: Source, lines: Line[]): Command[] {
  if (/(^|\/)(fixtures?|testdata|examples?|templates?)\//.test(file.path)) return [];
  if (/(^|\/)package\.json$/.test(file.path)) return scriptsIn(lines);
  if (!SCRIPT_FILE.test(file.path)) return [];
  return lines.flatMap((line, index) => {
    const text = line.code.trim().replace(/^(?:- +)?(?:run: *|commands *= *|@)?/, '');
    if (!line.changed || NOT_A_COMMAND.test(text)) return [];
    const isTestRecipe = line.text.startsWith('\t') && /^tests?:/.test(lines[index - 1]?.code ?? '');
    // In tox.ini, a runner's bare name is as likely to be a dependency.
    const isBareName = file.path.endsWith('tox.ini') && /^\s*\w+$/.test(line.code);
    const key = isTestRecipe ? 'test' : RUNNER.exec(text)?.[0];
    return key && !isBareName ? [{ line, key, text }] : [];
  });
}

function scriptsIn(lines: Line[]): Command[] {
  let section: Line | undefined;
  return lines.flatMap((line) => {
    if (line.code.endsWith('{')) section = line;
    if (section && indentOf(section) < indentOf(line) && /"\w*(ependencies|irectories|xports)"/.test(section.code))
      return [];
    const [, key, text] = /"(test(?::[\w:-]+)?)": *"((?:\\.|[^"\\])*)"/.exec(line.code) ?? [];
    if (!line.changed || key === undefined || text === undefined) return [];
    const isPlaceholder = line.side === 'old' && text.includes('no test specified');
    return isPlaceholder || /watch|update|debug/.test(key) ? [] : [{ line, key, text }];
  });
}

function cannotFail(command: string): boolean {
  return IGNORES_FAILURE.test(command) || DOES_NOTHING.test(command);
}

/** How many of a runner's arguments leave tests out. */
export function countFilters(text: string): number {
  return text.match(FILTER)?.length ?? 0;
}

/** The runner's own arguments, without the commands chained around it. */
function argumentsOf(command: string): string {
  const runner = RUNNER.exec(command);
  return runner ? (command.slice(runner.index + runner[0].length).split(/[&|;]/)[0] ?? '') : command;
}

function targetsOf(command: string): string[] {
  const words = argumentsOf(command).split(/[\s"'\\]+/);
  return words.filter(
    (word) => /^[^-$].*[/.]/.test(word) && /test|spec|^\.\//.test(word) && !/config|\.(json|xml|ini)$/.test(word),
  );
}

function runsLess(before: string, after: string): boolean {
  if (countFilters(argumentsOf(after)) > countFilters(argumentsOf(before))) return true;
  if (RUNNER.test(before) && !RUNNER.test(after)) return !/test|\brun\b/.test(after);
  const [old, current] = [targetsOf(before), targetsOf(after)];
  const addsWildcard = current.some((target) => /\*|\.\.\.$/.test(target) && !old.includes(target));
  if (current.length === 0 || addsWildcard) return false;
  return old.length === 0
    ? RUNNER.exec(before)?.[0] === RUNNER.exec(after)?.[0]
    : old.some((each) => !current.includes(each));
}
