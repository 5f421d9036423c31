import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Env } from '../core/environment.ts';
import type { Repository, TreeId } from '../git/types.ts';

export interface CommandResult {
  /** Null when the command was stopped or could not start. */
  exitCode: number | null;
  /** Both streams in order, as plain text; head and tail when very long. Not masked. */
  output: string;
  timedOut: boolean;
}

/** A throwaway checkout of one tree, in which the user's installed dependencies resolve to the copy's code. */
export interface Copy {
  /** Where sreview finds the files. Commands may see them at the repository's own path. */
  folder: string;
  /** Runs a shell command from the copy's root. Its whole process tree ends with it, or at the time limit. */
  run(command: string, options: { timeoutMs: number }): Promise<CommandResult>;
  /** Starts a long-lived program, confined like a command, that can also see the given paths. */
  spawn(argv: string[], access: Access): Promise<ChildProcessWithoutNullStreams>;
  /** The copy's files as they are now. */
  capture(): Promise<TreeId>;
  /** Ends whatever still runs in the copy, and deletes it. */
  dispose(): Promise<void>;
}

/** What the sandbox allows. It comes from the user, never from the repository. */
export interface SandboxSettings {
  mode: 'auto' | 'none';
  network: boolean;
  /** Ports on this machine's loopback that commands may reach. */
  ports: number[];
  /** Variables to set for commands. */
  env: Record<string, string>;
  /** Further paths that commands may read, each absolute. */
  paths: string[];
}

export interface SandboxSupport {
  /** `none`: the user chose to run unconfined. `unavailable`: no sandbox works here, and commands run unconfined. */
  kind: 'bubblewrap' | 'sandbox-runtime' | 'none' | 'unavailable';
  /** With `unavailable`, why, and how to get a sandbox. */
  advice: string | null;
}

export interface Sandbox extends SandboxSupport {
  /**
   * Throws CopyError where the copy's own code cannot be made the code that runs. Where the project has a build, the
   * copy has its output for `builtFrom`: the tree itself by default, and none for null.
   */
  openCopy(tree: TreeId, options?: { builtFrom?: TreeId | null }): Promise<Copy>;
  /** How the project's build ended on a tree. Absent where it has none. */
  build?(tree: TreeId): Promise<CommandResult>;
  /**
   * Runs the user's set-up command, with the network, in a copy of `tree`. Later copies get the dependencies that it
   * installed, and the user's own stay as they were. Gives the tree with whatever the command wrote, such as a lock file.
   */
  install(tree: TreeId, command: string, options: { timeoutMs: number }): Promise<CommandResult & { tree: TreeId }>;
  /** Disposes of every copy that is still open. */
  dispose(): Promise<void>;
}

export class CopyError extends Error {}

export type Environment = Record<string, string>;

/** The context that all copies of one run share. */
export interface SandboxHost {
  repository: Repository;
  /** The root of each of the repository's working trees. */
  worktrees: string[];
  settings: SandboxSettings;
  /** The caller's variables. */
  env: Env;
  /** The run's private folder, which holds every copy. */
  folder: string;
}

/** An installed file or folder that git does not track. */
export interface Dependency {
  /** Where it belongs, relative to the project's root. */
  path: string;
  /** Where it is now. */
  source: string;
}

/** The dependencies that copies are given. */
export interface Installation {
  dependencies: Dependency[];
  /** The virtual environment in use, if it is outside the project. Its `path` is absolute. */
  outerEnvironment: Dependency | null;
  /** The virtual environment to activate, relative to the project's root or absolute. */
  activeEnvironment: string | null;
  /** The paths by which installed files may refer to the project's root. */
  roots: string[];
  /** Toolchain caches that a set-up command filled, keyed by the path of the user's own cache. */
  caches: Map<string, string>;
}

/** The folders and dependencies of one copy. */
export interface CopyPaths {
  folder: string;
  /** The copy's parent folder. It also holds the copy's files that are not part of the project, such as its HOME. */
  privateDir: string;
  installation: Installation;
  /** The user's set-up command runs here: it gets the network, and dependencies that it may change. */
  installing: boolean;
}

export interface Access {
  readable: string[];
  writable: string[];
}

export interface Launch {
  argv: string[];
  cwd: string;
  env: Environment;
}

/** How programs start in one copy. */
export interface Launcher {
  wrap(argv: string[], access: Access): Promise<Launch>;
  /** Paths, relative to the copy's root, that sreview added and that must stay out of the change. */
  placed: string[];
  /** Called once, just before the copy is deleted. */
  release?(): Promise<void>;
}

/** One way to confine commands. */
export interface Confinement {
  prepare(copyPaths: CopyPaths): Promise<Launcher>;
  close?(): Promise<void>;
}
