import { posix } from 'node:path';
import { commandFromRoot } from '../../core/report.ts';
import { shellQuote } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import type { Check } from '../commands/check.ts';
import { dependencyOrder, type FoundProject, findProjects, isRootMarkdown, isUnder } from './projects.ts';
import { CHECK_KINDS, type TaskKind } from './tasks.ts';

/** A check that the project's files suggest, and that has not been run. */
export interface Proposal extends Omit<Check, 'command'> {
  /** To try in turn. */
  commands: string[];
  /** Commands, from the root, that the check may need before it. Each list is one thing to try. */
  preparations: { envFiles: string[]; builds: string[] };
}

const ENV_EXAMPLES = ['.env.example', '.env.sample', '.env.template', '.env.dist'];

/** The kinds of task that a project in a folder above runs for this one too. */
async function coveredKinds({ folder, toolchain }: FoundProject, projects: FoundProject[]): Promise<Set<TaskKind>> {
  const covered = new Set<TaskKind>();
  for (const above of projects) {
    if (above.toolchain !== toolchain || above.folder.path === folder.path || !isUnder(folder.path, above.folder.path))
      continue;
    const path = posix.relative(`/${above.folder.path}`, `/${folder.path}`);
    for (const kind of [...CHECK_KINDS, 'build'] as const) {
      const nested = { folder, path, kind, script: above.commands.scripts?.[kind] ?? '' };
      if (above.commands[kind] && (await toolchain.covers(above.folder, nested))) covered.add(kind);
    }
  }
  return covered;
}

/** The commands of each check of one kind in a folder. A make target stands for the toolchains that it drives. */
function commandsIn(here: FoundProject[], kind: TaskKind): { toolchain: string; commands: string[] }[] {
  const all = here.flatMap(({ toolchain, commands }) =>
    commands[kind] ? { toolchain: toolchain.name, commands: commands[kind] } : [],
  );
  const [first, second, ...rest] = all;
  if (first?.toolchain !== 'make') return all.filter(({ toolchain }) => toolchain !== 'make');
  const fallbacks = first.commands.length > 0 && rest.length === 0 ? (second?.commands ?? []) : [];
  return [{ ...first, commands: [...first.commands, ...fallbacks] }];
}

/** Globs that leave out only what a project's checks do not use: the other projects, and the root's Markdown files. */
function pathsFor(needed: string[], projects: FoundProject[]): string[] | undefined {
  const folders = [...new Set(projects.map(({ folder }) => folder.path))].filter((path) => path !== '.');
  const unused = folders.filter((path) => !needed.some((used) => isUnder(used, path) || isUnder(path, used)));
  if (unused.length === 0) return undefined;
  const readsProse =
    needed.some(isRootMarkdown) ||
    projects
      .filter(({ folder }) => needed.includes(folder.path))
      .some(({ reached }) => reached?.some(isRootMarkdown) ?? true);
  const outermost = unused.filter((path) => !unused.some((other) => other !== path && isUnder(path, other)));
  return ['**', ...outermost.map((path) => `!${path}/**`), ...(readsProse ? [] : ['!*.md'])];
}

/** The project's own sample of its variables holds no secret, unlike the user's `.env`. */
function envCopies({ folder }: FoundProject): string[] {
  const example = ENV_EXAMPLES.find(folder.has);
  if (!example || folder.has('.env')) return [];
  const [from, to] = [example, '.env'].map((name) => shellQuote(posix.join(folder.path, name)));
  return [`(test -e ${to} || cp ${from} ${to})`];
}

/** The checks of every project in a tree. The project's own scripts and targets come before a toolchain's usual command. */
export async function proposeChecks(files: Files): Promise<Proposal[]> {
  const projects = await findProjects(files);
  const order = dependencyOrder(projects);
  const covered = new Map<FoundProject, Set<TaskKind>>();
  for (const project of projects) covered.set(project, await coveredKinds(project, projects));
  const at = (path: string): FoundProject[] => projects.filter(({ folder }) => folder.path === path);
  const buildsIn = (path: string): string[] => {
    const [command] = commandsIn(at(path), 'build')[0]?.commands ?? [];
    return command ? [path === '.' ? command : `(${commandFromRoot({ command, cwd: path })})`] : [];
  };
  const buildsFor = (path: string): string[] => {
    const isBuiltAbove = at(path).some((project) => covered.get(project)?.has('build'));
    if (path !== '.' && !(isBuiltAbove && buildsIn('.').length > 0)) return order.get(path)?.flatMap(buildsIn) ?? [];
    return buildsIn('.').length > 0 ? buildsIn('.') : [...new Set([...order.values()].flat())].flatMap(buildsIn);
  };

  return [...dependencyOrder(projects, { withMentions: true })].flatMap(([path, needed]) => {
    const isOnlyName = [...order.keys()].filter((other) => posix.basename(other) === posix.basename(path)).length === 1;
    const place = path === '.' ? [] : [isOnlyName ? posix.basename(path) : path];
    const preparations = { envFiles: at(path).slice(0, 1).flatMap(envCopies), builds: buildsFor(path) };
    const scope = path === '.' ? {} : { cwd: path, paths: pathsFor(needed, projects) };
    return CHECK_KINDS.flatMap((kind) =>
      commandsIn(
        at(path).filter((project) => !covered.get(project)?.has(kind)),
        kind,
      )
        .filter(({ commands }) => commands.length > 0)
        .map(({ toolchain, commands }, index) => {
          const name = [...place, ...(index > 0 ? [toolchain] : []), kind].join('-');
          return { name, commands, preparations, ...scope };
        }),
    );
  });
}
