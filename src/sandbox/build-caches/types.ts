import { basename } from 'node:path';
import type { Env } from '../../core/environment.ts';
import type { Files } from '../../git/types.ts';
import type { Environment } from '../types.ts';

/** The place of a cache whose files lie among the project's own. */
export const PROJECT = 'project';

/** A copy of the user's own code, in which nothing else runs. */
export interface SeedCopy {
  /** The folder that becomes the cache. */
  folder: string;
  /** Runs a script, which can read these further folders, and gives the lines that it prints. */
  run(script: string, readable?: string[]): Promise<string[]>;
}

export interface Seeding {
  /** The user's variables. */
  env: Env;
  /** The project's files. */
  files: Files;
  /** No check is about to fill the cache, so it pays to compile what the user's lacks. */
  compiles: boolean;
  open(): Promise<SeedCopy>;
}

/** The copy that a cache is in. */
export interface CacheScene {
  /** Where the project's files are. */
  root: string;
  madeAt: number;
  /** The folders of the crates whose output may be stale. */
  outdated: string[];
  /** Where sreview finds what commands see at this path from the root, which may be installed or outside. */
  locate(path: string): string;
}

/** Where a toolchain keeps what it has compiled. Paths start from a copy's private folder. */
export interface Compiler {
  name: string;
  /** It knows a changed source by its time, so a copy's files need the times that its cache saw. */
  goesByTime?: boolean;
  /** It checks each entry that it reads, so a command that was stopped leaves a sound cache. */
  survivesStop?: boolean;
  /** The folders that hold its cache, for a project with these files. */
  places(files: string[]): string[];
  /** What to keep of a place, as paths inside it. By default, all. */
  partsOf?(folder: string): string[];
  /** The files whose change the toolchain may miss. A cache serves only trees that have them as it had. */
  unwatched?(files: Files): Promise<string[]>;
  /** The same for edits outside the tree. */
  outsideEdits?(files: Files, env: Env): Promise<string[]>;
  /** Readies a restored place, or each restored part of `PROJECT`. */
  prepare?(path: string, scene: CacheScene): void;
  /** Readies a part for saving. */
  finish?(path: string, scene: CacheScene): void;
  /** `home` is the copy's HOME, as commands see it. */
  variables?(home: string): Environment;
  /** Fills the first place without a check. */
  seed?(seeding: Seeding): Promise<void>;
}

export const named = (files: string[], name: string): string[] => files.filter((file) => basename(file) === name);
