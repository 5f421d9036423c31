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

const OUTPUT_NAME =
  /(^|\/)(\.?(dist|build|out|output|next|nuxt|svelte-kit)([-_.][^/]*)?|lib|libs|es|esm|cjs|target|bin|obj|gen|generated)(\/|$)|\.([cm]?js|d\.ts|o|so|dylib|node|wasm|class|jar)$/;

/** Whether an ignored path is named like something that a build makes. */
export const looksBuilt = (path: string): boolean => OUTPUT_NAME.test(path);

/** Settings that do less than the user may think, for a command run from a folder or on these changed files. */
export function setupWarnings(settings: Settings, project: Project | null, changed: string[] = []): SetupWarning[] {
  if (!project) return [];
  const { root, prefix } = project.repository;
  const folders = new Set([`${prefix}${CONFIG_FILE}`, ...changed].flatMap((path) => foldersUp(posix.dirname(path))));
  const neglected = [...folders].filter((folder) => {
    const file = posix.join(root, folder, CONFIG_FILE);
    return folder !== '.' && file !== settings.config && existsSync(file);
  });
  const lent = settings.sandbox.paths.filter((path) => isWithin(path, root)).map((path) => relative(root, path));
  return [
    ...neglected.map((folder) => ({
      problem: `${folder}/${CONFIG_FILE} is not used: only the one at the repository's root is.`,
      remedy: `Move its checks there, each as { "run": …, "cwd": ${JSON.stringify(folder)} }.`,
    })),
    ...lent.filter(looksBuilt).map((path) => ({
      problem: `${path} is lent as it is, so the checks may run an old build and not the change.`,
      remedy: `Set "build" in ${CONFIG_FILE}, and stop lending it.`,
    })),
  ];
}
