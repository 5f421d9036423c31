// Whether a package's script also does the work of a package below it. In doubt it does not, so that both are run.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { foldersUp, readPackageJson, readText } from '../dependencies/manifests.ts';
import type { Nested, ProjectFolder } from './project-folder.ts';
import { TASK_NAMES, type TaskKind } from './tasks.ts';

/** Tools that find files in every folder below, unless they are given paths. */
const WALKERS: Record<TaskKind, RegExp> = {
  test: /^(vitest|jest)$/,
  lint: /^(eslint|biome|oxlint)$/,
  types: /^(tsc|tsgo)$/,
  build: /^(tsc|tsgo)$/,
};
const RUNS_ALL =
  /\b(turbo|lerna|moon|nx (run-many|affected)|workspaces (foreach|run))\b|\b(npm|pnpm)\b.* (-r|-ws|--recursive|--workspaces)(?!\S)/;
const STARTS_TASKS = /^(npm|pnpm|yarn|bun|turbo|lerna|nx|moon)$/;
const SELECTS = /^(-F|-C|-p|--(filter|scope|include|projects?|workspace|prefix|dir|cwd)|workspace)$/;
const EXCLUDES = /^--(exclude|ignore)$/;
const TAKES_SETTINGS = /^(-c|--(config|ignore-path|ignore-pattern|exclude))$/;

const RUNNER_CONFIGS: Record<string, RegExp> = { vitest: /^vite(st)?\.(config|workspace)\./, jest: /^jest\.config\./ };
const NARROWS = /\b(include|exclude|dir|root|roots|rootDir|test(Match|Regex|PathIgnorePatterns))["']?\s*[:,}]/;

const Globs = z.array(z.string());
const Members = z.union([Globs, z.object({ packages: Globs }).transform(({ packages }) => packages)]).catch([]);

const plain = (path: string): string => posix.normalize(path).replace(/(?<=.)\/$/, '');

/** Whether one of `names` fits a glob, and none fits a glob that starts with `!`. */
function isSelected(globs: string[], names: string[]): boolean {
  const fits = (glob: string): boolean => names.some((name) => picomatch.isMatch(name, plain(glob)));
  const wanted = globs.filter((glob) => !glob.startsWith('!'));
  const unwanted = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  return (wanted.length === 0 || wanted.some(fits)) && !unwanted.some(fits);
}

async function isMember({ files, path }: ProjectFolder, nested: string): Promise<boolean> {
  const textOf = async (name: string): Promise<string> => (await readText(files, posix.join(path, name))) ?? '';
  const inPnpm = /^packages:(.*(?:\r?\n(?![a-z]).*)*)/m.exec(await textOf('pnpm-workspace.yaml'))?.[1] ?? '';
  const inLerna = /"packages"\s*:\s*\[([^\]]*)/.exec(await textOf('lerna.json'))?.[1] ?? '';
  const globs = [
    ...Members.parse((await readPackageJson(files, path))?.workspaces),
    ...(`${inPnpm}\n${inLerna}`.replace(/#.*/g, '').match(/[\w.*!@][^\s"',\]]*/g) ?? []),
  ];
  return globs.length > 0 && isSelected(globs, [nested]);
}

/** Whether the configuration of a test runner, started with these words, lets it find the tests in `nested`. */
async function configReaches(above: ProjectFolder, [runner = '', ...args]: string[], nested: string): Promise<boolean> {
  const given = args.filter((_, index) => /^(-c|--config)$/.test(args[index - 1] ?? ''));
  const names = given.length > 0 ? given : above.ownPaths.filter((name) => RUNNER_CONFIGS[runner]?.test(name));
  const texts = await Promise.all(names.map((name) => readText(above.files, posix.join(above.path, name))));
  const config = [...texts, above.manifest.split(`"${runner}"`).find((rest) => /^\s*:\s*\{/.test(rest))].join('\n');
  const projects = /(?:\b(?:projects|workspace)["']?\s*:|defineWorkspace\(|export default|^)\s*\[([^\]]*)/.exec(
    config,
  )?.[1];
  if (projects === undefined) return !NARROWS.test(config) && !/\bprojects\b/.test(config);
  const globs = [...projects.matchAll(/["'](?:<rootDir>\/)?([^"']+?)(?:\/[^/"']*config[^/"']*)?["']/g)];
  return (
    globs.length > 0 &&
    isSelected(
      globs.map(([, glob = '']) => glob),
      [nested],
    )
  );
}

export async function scriptCovers(above: ProjectFolder, { path, folder, kind, script }: Nested): Promise<boolean> {
  const inWorkspace = await isMember(above, path);
  const own = await readPackageJson(folder.files, folder.path);
  // A package with no build of its own still needs those of the others.
  const tasks = TASK_NAMES[kind].filter((task) => kind === 'build' || own?.scripts[task] !== undefined);

  const runsTask = (words: string[]): boolean => {
    const start = words.findIndex((word) => STARTS_TASKS.test(word));
    if (start < 0) return false;
    const args = words.slice(start, words.includes('--', start) ? words.indexOf('--', start) : undefined);
    if (!args.some((word) => tasks.includes(word.replace(/^:/, '')))) return false;
    const filters = args.slice(1).flatMap((word, index) => {
      const option = args[index] ?? '';
      // A bare switch, such as `foreach -p`, selects nothing.
      if (word.startsWith('-') || word === 'run') return [];
      if (SELECTS.test(option) || (option === '-w' && args[0] === 'npm')) return word;
      return EXCLUDES.test(option) ? `!${word}` : [];
    });
    const isNamed = filters.some((filter) => !filter.startsWith('!'));
    const reaches = isNamed || (inWorkspace && (filters.length > 0 || RUNS_ALL.test(args.join(' '))));
    return reaches && isSelected(filters, [path, own?.name || path]);
  };

  const ownSteps = tasks.flatMap((task) => own?.scripts[task]?.split(/&&|;/) ?? []);
  const walksInto = async (words: string[]): Promise<boolean> => {
    const start = words.findIndex((word) => WALKERS[kind].test(word));
    if (start < 0) return false;
    if (kind === 'test') {
      const isSameRunner = ownSteps.every((step) => step.split(/\s+/).includes(words[start] ?? ''));
      if (!isSameRunner || !(await configReaches(above, words.slice(start), path))) return false;
    }
    const targets = words
      .filter((word, index) => index > start && !word.startsWith('-') && !TAKES_SETTINGS.test(words[index - 1] ?? ''))
      .map(plain)
      .filter((word) => /^\.$|[*/]/.test(word) || above.has(word) || holdsFolder(above, word))
      .filter((word) => !/^tsconfig.*\.json$/.test(word));
    if (targets.length === 0) return inWorkspace && !words.includes('--project');
    return targets.some((target) =>
      target === '.' || target.startsWith('**/')
        ? inWorkspace
        : isSelected([target.replace(/\/\*\*(\/.*)?$/, '')], foldersUp(path)),
    );
  };

  // Each of the scripts, which `;` joins, starts in the package's own folder.
  const steps = script.split(';').flatMap((commands) => {
    let cwd = '.';
    return commands.split(/&&|\|\|?|\n/).map((step) => {
      const words = step.split(/[\s"'=()]+/).filter(Boolean);
      if (words[0] === 'cd') cwd = plain(posix.join(cwd, words[1] ?? '/'));
      if (cwd === '.') return runsTask(words) || walksInto(words);
      return cwd === path && STARTS_TASKS.test(words[0] ?? '') && words.some((word) => tasks.includes(word));
    });
  });
  return (await Promise.all(steps)).includes(true);
}

function holdsFolder({ path, allPaths }: ProjectFolder, name: string): boolean {
  const prefix = `${posix.join(path, name)}/`;
  return [...allPaths].some((file) => file.startsWith(prefix));
}
