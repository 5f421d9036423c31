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

const OUTPUT_FOLDER =
  /(^|\/)(\.?(dist|build|out|output|next|nuxt|svelte-kit)([-_][^/]*)?|esm|cjs|target|generated)(\/|$)/;
/** Names that are also given to what no build makes. */
const DOUBTFUL_OUTPUT =
  /(^|\/)((dist|build|out)\.[^/]*|libs?|es|bin|obj|gen|compiled)(\/|$)|\.([cm]?js|d\.ts|o|so|dylib|node|wasm|class|jar)$|[._](pb2?|pb2_grpc|gen|generated)\.\w+$/;

/** Whether an ignored path is named like something that a build makes. */
export const looksBuilt = (path: string): boolean => OUTPUT_FOLDER.test(path) || DOUBTFUL_OUTPUT.test(path);

/** The lent paths that are inside the project, from its root. */
const lentInside = (root: string, lent: string[]): string[] =>
  lent.filter((path) => isWithin(path, root)).map((path) => relative(root, path));

/** A lent folder that is unmistakably the user's own build. */
export const lentBuild = (root: string, lent: string[]): string | undefined =>
  lentInside(root, lent).find((path) => OUTPUT_FOLDER.test(path));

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
