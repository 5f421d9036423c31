import { existsSync } from 'node:fs';
import { posix, relative } from 'node:path';
import { isWithin } from '../../core/paths.ts';
import type { Project } from '../../git/types.ts';
import { CONFIG_FILE, type Settings } from '../../rules/settings.ts';
import { foldersUp } from '../dependencies/manifests.ts';

export interface SetupWarning {
  problem: string;
  remedy: string;
}

const OUTPUT =
  /(^|\/)(\.?(dist|build|out|output|next|nuxt|svelte-kit)([-_][^/]*)?|lib|es|esm|cjs|target|gen|generated|compiled)(\/|$)|[._](pb2?|pb2_grpc|gen|generated)\.\w+$/;
/** Names that are also given to what no build makes, such as downloaded tools. */
const DOUBTFUL_OUTPUT = /(^|\/)((dist|build|out)\.[^/]*|libs|bin|obj)(\/|$)|\.(d\.ts|o|so|dylib|node|wasm|class|jar)$/;

export const isEnvFile = (path: string): boolean =>
  /(^|\/)\.env(\.(?!example$|sample$|template$|dist$)[^/]+)?$/.test(path);

export const isSurelyBuilt = (path: string): boolean => !isEnvFile(path) && OUTPUT.test(path);

/** Whether an ignored path is named like something that a build makes. */
export const looksBuilt = (path: string): boolean => isSurelyBuilt(path) || DOUBTFUL_OUTPUT.test(path);

/** The part of a path that git ignores. The name of a tracked folder above it says nothing of what made it. */
export const ignoredPart = (path: string, ignored: string): string =>
  posix.relative(`/${posix.dirname(ignored)}`, `/${path}`);

/** The lent paths that are inside the project, from its root. */
export const lentInside = (root: string, lent: string[]): string[] =>
  lent.filter((path) => isWithin(path, root)).map((path) => relative(root, path));

/** Settings that do less than the user may think, for a command run from a folder or on these changed files. */
export function setupWarnings(settings: Settings, project: Project | null, changed: string[] = []): SetupWarning[] {
  if (!project) return [];
  const { root, prefix } = project.repository;
  const folders = new Set([`${prefix}${CONFIG_FILE}`, ...changed].flatMap((path) => foldersUp(posix.dirname(path))));
  const neglected = [...folders].filter((folder) => {
    const file = posix.join(root, folder, CONFIG_FILE);
    return folder !== '.' && file !== settings.config && existsSync(file);
  });
  return [
    ...neglected.map((folder) => ({
      problem: `${folder}/${CONFIG_FILE} is not used: only the one at the repository's root is.`,
      remedy: `Move its checks there, each as { "run": …, "cwd": ${JSON.stringify(folder)} }.`,
    })),
    ...lentInside(root, settings.sandbox.paths)
      .filter(looksBuilt)
      .map((path) => ({
        problem: `${path} is lent as it is, so the checks may run an old build and not the change.`,
        remedy: `Set "build" in ${CONFIG_FILE}, and stop lending it.`,
      })),
  ];
}
