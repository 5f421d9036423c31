import { posix } from 'node:path';
import { commandFromRoot } from '../../core/report.ts';
import { shellQuote } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import type { Check } from '../commands/check.ts';
import { dependencyOrder, type FoundProject, findProjects, isUnder } from './projects.ts';
import { CHECK_KINDS, type TaskKind } from './tasks.ts';

/** A check that the project's files suggest, and that has not been run. */
export interface Proposal extends Omit<Check, 'command'> {
  /** To try in turn. */
  commands: string[];
  /** Commands, from the root, that the check may need before it. Each list is one thing to try. */
  preparations: { envFiles: string[]; builds: string[] };
}

const ENV_EXAMPLES = ['.env.example', '.env.sample', '.env.template', '.env.dist'];

/** Whether a project in a folder above runs this kind of task for this one too. */
function isCovered({ folder, toolchain }: FoundProject, kind: TaskKind, projects: FoundProject[]): boolean {
  return projects.some(
    (above) =>
      above.toolchain === toolchain &&
      above.folder.path !== folder.path &&
      isUnder(folder.path, above.folder.path) &&
      above.commands[kind] !== undefined &&
      toolchain.covers(
        above.folder,
        posix.relative(`/${above.folder.path}`, `/${folder.path}`),
        above.commands.scripts?.[kind] ?? '',
      ),
  );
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

/** Globs of all that a project's checks may depend on: the projects that it needs, and whatever is no project's. */
function pathsFor(needed: string[], projects: FoundProject[]): string[] | undefined {
  const folders = projects.map(({ folder }) => folder.path).filter((path) => path !== '.');
  if (needed.includes('.') || folders.every((path) => needed.includes(path))) return undefined;
  const shared = new Set<string>();
  for (const path of projects[0]?.folder.allPaths ?? []) {
    if (
      /\.(md|rst|txt)$|^(LICEN[CS]E|(docs?|examples?)\/|\.gitignore$|\.[^/]+\/)/.test(path) &&
      !/requirements|CMakeLists|^\.(config|cargo|mvn|yarn)\//.test(path)
    )
      continue;
    if (folders.some((folder) => isUnder(path, folder))) continue;
    const steps = path.split('/');
    // The outermost folder that holds no project, or else the files beside the projects.
    const depth = steps.findIndex(
      (_, index) => !folders.some((folder) => isUnder(folder, steps.slice(0, index + 1).join('/'))),
    );
    const extension = posix.extname(path);
    shared.add(
      depth < steps.length - 1
        ? `${steps.slice(0, depth + 1).join('/')}/**`
        : extension && extension !== '.txt'
          ? posix.join(posix.dirname(path), `*${extension}`)
          : path,
    );
  }
  return [...needed.toReversed().map((path) => `${path}/**`), ...[...shared].sort()];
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
  const order = await dependencyOrder(projects);
  const at = (path: string): FoundProject[] => projects.filter(({ folder }) => folder.path === path);
  const buildsIn = (path: string): string[] => {
    const [command] = commandsIn(at(path), 'build')[0]?.commands ?? [];
    return command ? [path === '.' ? command : `(${commandFromRoot({ command, cwd: path })})`] : [];
  };
  const buildsFor = (path: string): string[] => {
    const isBuiltAbove = at(path).some((project) => isCovered(project, 'build', projects));
    if (path !== '.' && !(isBuiltAbove && buildsIn('.').length > 0)) return order.get(path)?.flatMap(buildsIn) ?? [];
    return buildsIn('.').length > 0 ? buildsIn('.') : [...new Set([...order.values()].flat())].flatMap(buildsIn);
  };

  return [...order].flatMap(([path, needed]) => {
    const isOnlyName = [...order.keys()].filter((other) => posix.basename(other) === posix.basename(path)).length === 1;
    const place = path === '.' ? [] : [isOnlyName ? posix.basename(path) : path];
    const preparations = { envFiles: at(path).slice(0, 1).flatMap(envCopies), builds: buildsFor(path) };
    const scope = path === '.' ? {} : { cwd: path, paths: pathsFor(needed, projects) };
    return CHECK_KINDS.flatMap((kind) =>
      commandsIn(
        at(path).filter((project) => !isCovered(project, kind, projects)),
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
