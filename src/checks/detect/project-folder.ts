import type { Files } from '../../git/types.ts';
import type { TaskKind } from './tasks.ts';

/** A folder that holds one of a toolchain's manifests. */
export interface ProjectFolder {
  /** From the repository's root, which is `.`. */
  path: string;
  files: Files;
  /** Every path in the repository. */
  allPaths: Set<string>;
  /** The paths under this folder, and from it, that no nested project of the same toolchain has. */
  ownPaths: string[];
  /** The text of its manifests. */
  manifest: string;
  has(name: string): boolean;
  /** Whether this folder or one above it has the file. */
  inherits(name: string): boolean;
}

/** A project under another, and one of that other's tasks. */
export interface Nested {
  folder: ProjectFolder;
  /** From the folder of the project above. */
  path: string;
  kind: TaskKind;
  /** All that the task runs. */
  script: string;
}
