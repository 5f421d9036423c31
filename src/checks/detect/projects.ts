import { posix } from 'node:path';
import pLimit from 'p-limit';
import { isProgramPath } from '../../change/file-kinds.ts';
import { isWithin } from '../../core/paths.ts';
import type { Files } from '../../git/types.ts';
import { foldersUp, readText } from '../dependencies/manifests.ts';
import type { ProjectFolder } from './project-folder.ts';
import type { Commands } from './tasks.ts';
import { TOOLCHAINS, type Toolchain } from './toolchains.ts';

/** A project of one toolchain in one folder. */
export interface FoundProject {
  folder: ProjectFolder;
  toolchain: Toolchain;
  commands: Commands;
  /** What its files reach by a relative path, from the root. Null where the search was too large. */
  reached: string[] | null;
  /** The modules that its code imports. */
  imported: string[];
  /** The projects' folders and the root's Markdown files whose names it has in quotes or in a path. */
  mentioned: string[];
}

/** Folders whose projects are samples, test data or other people's code. */
const NOT_OWN =
  /(^|\/)([._][^/]+|examples?|samples?|demos?|playgrounds?|templates?|docs?|bench(marks?|es)?|fuzz|fixtures?|testdata|e2e|vendor|third[_-]party|node_modules)(\/|$)|(^|\/)tests?\//i;

const CONCURRENT_SEARCHES = 4;

export const isUnder = (path: string, folder: string): boolean => folder === '.' || isWithin(path, folder);

export const isRootMarkdown = (path: string): boolean => /^[^/]*\.md$/.test(path);

const IMPORTS = {
  python: /^\s*(?:import|from) +([\w.]+)/gm,
  other: /\b(?:import|require|from)[ (]*["']([\w@][\w@./-]*)/g,
};

async function referencesOf({
  files,
  path: folder,
}: ProjectFolder): Promise<Pick<FoundProject, 'reached' | 'imported'>> {
  // The root's checks run for every change.
  const hits =
    folder === '.' ? [] : await files.search(String.raw`\.\./|import|require|from`, folder).catch(() => null);
  const reached = hits?.flatMap(({ path, text }) =>
    (text.match(/(\.\.\/)+[\w@./-]*/g) ?? []).flatMap((target) =>
      [posix.dirname(path), folder].map((from) => posix.join(from, target)),
    ),
  );
  const imported = (hits ?? [])
    .filter(({ path }) => isProgramPath(path))
    .flatMap(({ path, text }) => [...text.matchAll(path.endsWith('.py') ? IMPORTS.python : IMPORTS.other)])
    .map(([, module = '']) => module);
  return { reached: reached ?? null, imported: [...new Set(imported)] };
}

/** Those of `paths` that a project may reach by a path that it builds, as in `join(root, 'web')`. */
async function mentionedIn({ files, path: folder }: ProjectFolder, paths: string[]): Promise<string[]> {
  const others = paths.filter((path) => path !== '.' && path !== folder);
  if (folder === '.' || others.length === 0) return [];
  const patternOf = (some: string[]): string => {
    const names = some.map((path) => posix.basename(path).replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'));
    return `["'\`/](${names.join('|')})([^a-zA-Z0-9_.-]|$)`;
  };
  const hits = await files.search(patternOf(others), folder).catch(() => null);
  const text = hits?.map((hit) => hit.text).join('\n');
  return others.filter((path) => text === undefined || new RegExp(patternOf([path])).test(text));
}

async function projectsOf(
  toolchain: Toolchain,
  files: Files,
  allPaths: Set<string>,
): Promise<Omit<FoundProject, 'mentioned'>[]> {
  const foldersWith = (names: string[]): string[] =>
    [...allPaths].filter((path) => names.includes(posix.basename(path))).map(posix.dirname);
  const folders = new Set(foldersWith(toolchain.manifests));
  // Python needs no manifest.
  if (toolchain.name === 'python' && !['package.json', 'Cargo.toml', 'go.mod'].some((name) => allPaths.has(name)))
    folders.add('.');
  const owned = new Map([...folders].map((folder): [string, string[]] => [folder, []]));
  for (const path of folders.size > 0 ? allPaths : []) {
    const owner = foldersUp(posix.dirname(path)).find((folder) => folders.has(folder));
    if (owner) owned.get(owner)?.push(owner === '.' ? path : path.slice(owner.length + 1));
  }
  const limit = pLimit(CONCURRENT_SEARCHES);
  const found = [...owned]
    .filter(([path]) => path === '.' || !NOT_OWN.test(path))
    .map(async ([path, ownPaths]) => {
      const texts = await Promise.all(toolchain.manifests.map((name) => readText(files, posix.join(path, name))));
      const folder: ProjectFolder = {
        path,
        files,
        allPaths,
        ownPaths,
        manifest: texts.filter(Boolean).join('\n'),
        has: (name) => allPaths.has(posix.join(path, name)),
        inherits: (name) => foldersUp(path).some((above) => allPaths.has(posix.join(above, name))),
      };
      return { folder, toolchain, commands: await toolchain.commands(folder), ...(await limit(referencesOf, folder)) };
    });
  return Promise.all(found);
}

/** Every project in a tree, the root's first. */
export async function findProjects(files: Files): Promise<FoundProject[]> {
  const allPaths = new Set(await files.list());
  const found = await Promise.all(TOOLCHAINS.map((toolchain) => projectsOf(toolchain, files, allPaths)));
  const paths = [...new Set(found.flat().map(({ folder }) => folder.path)), ...[...allPaths].filter(isRootMarkdown)];
  const projects = await pLimit(CONCURRENT_SEARCHES).map(found.flat(), async (project) => ({
    ...project,
    mentioned: await mentionedIn(project.folder, paths),
  }));
  const key = ({ folder }: FoundProject): string => (folder.path === '.' ? '' : folder.path);
  return projects.sort((a, b) => key(a).localeCompare(key(b), 'en'));
}

/** Python takes names that differ only in case, `-`, `_` and `.` for the same. */
const normalised = (name: string): string => name.toLowerCase().replace(/[-_.]+/g, '-');

/** The folders of the other projects that one names in its manifest, imports, or reaches by a relative path. */
function usedBy({ folder, reached, imported }: FoundProject, projects: FoundProject[]): string[] {
  const packages = imported.flatMap((module) =>
    [...module.matchAll(/[./]|$/g)].map(({ index }) => module.slice(0, index)),
  );
  const words = new Set([...(folder.manifest.match(/[\w@./-]+/g) ?? []), ...packages].map(normalised));
  return projects.flatMap(({ folder: other, toolchain }) => {
    if (other.path === folder.path) return [];
    const name = toolchain.declaredName?.exec(other.manifest)?.[1];
    // Where the search was too large, any project may be used.
    const isReached = other.path !== '.' && (reached?.some((path) => isWithin(path, other.path)) ?? true);
    return isReached || (name && words.has(normalised(name))) ? other.path : [];
  });
}

/**
 * For each project's folder, those of all the projects that it needs, in the order in which to build them. A mention is
 * reason to run a check, but too weak to order builds by.
 */
export function dependencyOrder(projects: FoundProject[], { withMentions = false } = {}): Map<string, string[]> {
  const direct = new Map<string, string[]>();
  for (const project of projects) {
    const { path } = project.folder;
    const used = path === '.' ? [] : usedBy(project, projects);
    direct.set(path, [...(direct.get(path) ?? []), ...used, ...(withMentions ? project.mentioned : [])]);
  }
  const visit = (path: string, seen: Set<string>): string[] =>
    seen.has(path) ? [] : [...(seen.add(path) && (direct.get(path) ?? [])).flatMap((used) => visit(used, seen)), path];
  return new Map([...direct.keys()].map((path) => [path, visit(path, new Set())]));
}
