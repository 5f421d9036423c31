import { basename } from 'node:path';
import type { Env } from '../../core/environment.ts';
import type { Files } from '../../git/types.ts';
import type { Environment } from '../types.ts';

/** The place of a cache whose files lie among the project's own. */
export const PROJECT = 'project';

export interface Seeding {
  /** The user's variables. */
  env: Env;
  /** The project's files. */
  files: string[];
  /** A folder to fill, which becomes the first place. */
  folder: string;
  /** Runs a script in the copy, which can read one more folder, and gives the lines that it prints. */
  run(script: string, readable: string): Promise<string[]>;
}

/** Where a toolchain keeps what it has compiled. Paths start from a copy's private folder. */
export interface Compiler {
  name: string;
  /** The folders that hold its cache, for a project with these files. */
  places(files: string[]): string[];
  /** What to keep of a place, as paths inside it. By default, all. */
  partsOf?(folder: string): string[];
  /** The files whose change the toolchain may miss. A cache serves only trees that have them as it had. */
  unwatched?(files: string[]): string[];
  /** The same for edits outside the tree. */
  outsideEdits?(files: Files, env: Env): Promise<string[]>;
  /** Readies a restored place, or each restored part of `PROJECT`, in a copy that has these files at `root`. */
  prepare?(path: string, root: string, files: string[]): void;
  /** `home` is the copy's HOME, as commands see it. */
  variables?(home: string): Environment;
  /** Makes a first cache from the user's own. */
  seed?(seeding: Seeding): Promise<void>;
}

export const named = (files: string[], name: string): string[] => files.filter((file) => basename(file) === name);
