import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Env } from '../core/environment.ts';
import type { Repository, Revisions, TreeId } from '../git/types.ts';
import type { JobQueue } from './queue.ts';

export interface CommandResult {
  /** Null when the command was stopped or could not start. */
  exitCode: number | null;
  /** Both streams in order, as plain text; head and tail when very long. Not masked. */
  output: string;
  /** The middle of the output was left out. */
  isCut?: boolean;
  timedOut: boolean;
  /** Why the result says nothing about the code, such as a cap that was hit, and the remedy. */
  obstacle?: string;
  /** The output is not that of the run which gave the exit code, so it cannot say which tests failed. */
  isOutputWithheld?: boolean;
  /** It is known that neither the command nor the build has read the commits, the branches or the index. */
  ignoresGit?: boolean;
}

/** Digests of all that a check can see. */
export interface Fingerprint {
  /** The tree and its surroundings. */
  files: string;
  /** What only git can tell it: the base, the commits, the branches and the index. */
  git: string;
}

export interface CommandOptions {
  timeoutMs: number;
  /** Its stdin, which is otherwise empty. */
  input?: string;
  /** Variables and paths that this command alone is given. */
  env?: Environment;
  readable?: string[];
  /** Sees all the output as it comes. */
  onOutput?(bytes: Buffer): void;
}

/** A throwaway checkout of one tree, in which the user's installed dependencies resolve to the copy's code. */
export interface Copy {
  /** Where sreview finds the files. Commands may see them at the repository's own path. */
  folder: string;
  /** Where sreview finds the folder that confined commands have as HOME. */
  home: string;
  /** The files that are LFS pointers here, but not in the user's own checkout. */
  pointers: string[];
  /** The time of its oldest file, which may be from an earlier copy. */
  oldestFileMs: number;
  /** Call this before adding files that are not in its tree, since a build cache would not notice them. */
  outdateCaches?(): void;
  /** Runs a shell command from the copy's root. Its whole process tree ends with it, or at the time limit. */
  run(command: string, options: CommandOptions): Promise<CommandResult>;
  /** Starts a long-lived program, confined like a command, that can also see the given paths. */
  spawn(argv: string[], access: Access): Promise<ChildProcessWithoutNullStreams>;
  /** Which cap has stopped a program that `spawn` started, and how to raise it. */
  breach(): string | null;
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
  /** Further branches and tags that copies have, under their own names. */
  refs: string[];
  /** For one command and all that it starts. Memory is in megabytes. */
  maxMemory?: number | undefined;
  maxProcesses: number;
  /** How many checks, repros and probes may run at once. */
  jobs?: number | undefined;
}

/** What git shows in a copy. */
export interface GitView {
  /** Null for the user's work as it stands. */
  change: { revisions: Revisions | null; commits?: { base: string | null; head: string } } | null;
  /** Paths that are in no commit and no index. */
  withheld: string[];
}

export interface CopyOptions {
  /** Where the project has a build, the tree whose output the copy has: its own by default, and none for null. */
  builtFrom?: TreeId | null;
  /** Only the user's own commands run in it, so it gets more of the history. */
  forCheck?: boolean;
  /** Has the plain text of encrypted files. Nothing that a command prints or writes there may reach a model. */
  decrypted?: boolean | undefined;
  /** Has the network, whatever the settings say. */
  online?: boolean;
}

export interface SandboxSupport {
  /** `none`: the user chose to run unconfined. `unavailable`: no sandbox works here, and commands run unconfined. */
  kind: 'bubblewrap' | 'sandbox-runtime' | 'none' | 'unavailable';
  /** With `unavailable`, why, and how to get a sandbox. */
  advice: string | null;
}

export interface Sandbox extends SandboxSupport {
  /** Every check, repro and probe runs as a job here. */
  queue: JobQueue;
  /** Throws CopyError where the copy's own code cannot be made the code that runs. */
  openCopy(tree: TreeId, options?: CopyOptions): Promise<Copy>;
  /** How the project's build ended on a tree. Absent where it has none. */
  build?(tree: TreeId, options?: Pick<CopyOptions, 'decrypted'>): Promise<CommandResult>;
  /**
   * Runs the user's set-up command, with the network, in a copy of `tree`. Later copies get the dependencies that it
   * installed, and the user's own stay as they were. Gives the tree with whatever the command wrote, such as a lock file.
   */
  install(tree: TreeId, command: string, options: { timeoutMs: number }): Promise<CommandResult & { tree: TreeId }>;
  /** For a copy of this tree. Null where a check can see what sreview cannot follow. */
  fingerprint(tree: TreeId): Promise<Fingerprint | null>;
  /** The dependencies that a new copy would get. */
  installation(): Promise<Installation>;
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
  /** The user named it with --allow-path. */
  isLent?: boolean;
}

/** The dependencies that copies are given. */
export interface Installation {
  dependencies: Dependency[];
  /** The `node_modules` of the folders above the project, where Node looks too. Nearest first. */
  outerModules: string[];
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
  /** The user's set-up command runs here: it gets registry logins, and dependencies that it may change. */
  installing: boolean;
  /** Commands may reach the network. */
  online: boolean;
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
