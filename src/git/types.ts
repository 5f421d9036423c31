import type { Env } from '../core/environment.ts';
import type { History } from './history.ts';

/** A git tree's id. Every state of the code is one: a commit, the index, the working tree, a round's result. */
export type TreeId = string;

/** The code before a change, and with it. */
export interface Revisions {
  base: TreeId;
  head: TreeId;
}

/** Read-only questions about the user's repository. */
export interface Repository {
  root: string;
  gitDir: string;
  commonDir: string;
  /** In a commit hook, git's temporary index. */
  indexFile: string;
  objectFormat: 'sha1' | 'sha256';
  /** The folder that the command was run in, from the root: empty, or ending in a slash. */
  prefix: string;
  /** The caller's variables, for git and for whatever else runs on their behalf. */
  env: Env;
  history: History;
  /** Runs a git query and returns its output without the final newline. Throws when git fails. */
  query(args: string[]): Promise<string>;
  /** Like `query`, but null when git exits non-zero. */
  probe(args: string[]): Promise<string | null>;
}

export interface SearchHit {
  path: string;
  line: number;
  text: string;
}

/** The files of one tree. Ignored files and `.git` are never among them, and links are not followed. */
export interface Files {
  /** Null where there is no such file, or a sparse clone never fetched it. A link reads as its target's name. */
  read(path: string): Promise<Buffer | null>;
  /** A link's target. Null for anything else. */
  linkAt(path: string): Promise<string | null>;
  /** Every file at or under `path`, sorted. */
  list(path?: string): Promise<string[]>;
  /** The paths of submodules, whose files are not among these. */
  submodules(): Promise<string[]>;
  /**
   * Lines that match a regular expression, under a path or in a list of files. On a bad pattern, throws an error whose
   * message is meant for a model.
   */
  search(pattern: string, where?: string | string[]): Promise<SearchHit[]>;
  /** Those of these files that `search` passes over: links, what git takes for binary, and what was never fetched. */
  unsearchable(paths: string[]): Promise<string[]>;
}

export interface Merge {
  tree: TreeId;
  conflicts: string[];
}

export interface CheckoutOptions {
  /** Lets filters such as git-crypt's decrypt. No model may see the result. */
  decrypted?: boolean | undefined;
  /** Applies the user's sparse checkout, if they have one, to the files that are as this tree has them. */
  committed?: TreeId;
  /** The folder of an earlier checkout, some of whose files were moved here unchanged. They are not written again. */
  after?: string | undefined;
}

export interface Commit {
  id: string;
  tree: TreeId;
  parents: string[];
}

/** Part of a repository's history, with no message, author or date, and no name that the author chose. */
export interface Outline {
  /** Parents first. Where commits are left out, a commit's parents are its nearest ancestors that are kept. */
  commits: Commit[];
  /** The commit of each ref, by its full name. */
  refs: Map<string, string>;
  /** The ref that each remote's HEAD names. */
  remoteHeads: Map<string, string>;
  /** The full names of the branch that `head` is on, and of the one that it tracks. */
  branch: string;
  upstream: string | null;
}

export interface OutlinePackOptions {
  /** The `objects` folder to write to. */
  objects: string;
  /** Paths to remove from every commit. */
  withheld: string[];
  /** Further trees to pack. */
  trees: TreeId[];
}

/** A private object store that can read the user's. Nothing here writes to their repository. */
export interface Trees {
  empty(): Promise<TreeId>;
  ofCommit(revision: string): Promise<TreeId>;
  /** An unmerged path is as our side of the merge has it. */
  ofIndex(): Promise<TreeId>;
  /** Staged, unstaged and untracked work together. Paths in `force` are read even if git would ignore them. */
  ofWorkingTree(options?: { force: string[] }): Promise<TreeId>;
  files(tree: TreeId): Files;
  /** A patch that `git apply` takes, with renames found and binary content included. */
  diff(base: TreeId, head: TreeId): Promise<Buffer>;
  /** The same without binary content, for reading. Null when it is longer than `maxBytes`. */
  textDiff(base: TreeId, head: TreeId, maxBytes: number): Promise<Buffer | null>;
  /** Both names of a renamed file are listed. */
  changedPaths(base: TreeId, head: TreeId): Promise<string[]>;
  /** The object id at each of these paths that is a file or a submodule. */
  idsAt(tree: TreeId, paths: string[]): Promise<Map<string, string>>;
  /** The full id of the file content that a shortened id names, if it is here. */
  findBlob(shortId: string): Promise<string | null>;
  /** Null where the patch does not fit. Its paths start from `folder`, or else from the root. */
  apply(tree: TreeId, patch: Buffer, options?: { reverse?: boolean; folder?: string }): Promise<TreeId | null>;
  /** `tree` with these files written, over whatever is in the way. */
  withFiles(tree: TreeId, files: { path: string; content: Buffer }[]): Promise<TreeId>;
  /** `tree` with these paths as `source` has them, or without them where it has none. */
  withPathsFrom(tree: TreeId, source: TreeId, paths: string[]): Promise<TreeId>;
  /** Where both sides changed the same lines, the file is as `ours` has it. */
  merge(base: TreeId, ours: TreeId, theirs: TreeId): Promise<Merge>;
  /** Git's own merge of these commits, with conflict markers left in the files. */
  mergeCommits(first: string, others: string[]): Promise<Merge>;
  /** Writes the tree's files into a folder that has no others. Returns those left as LFS pointers for want of their content. */
  checkout(tree: TreeId, folder: string, options?: CheckoutOptions): Promise<string[]>;
  /** Writes an index file that holds `staged`, for a folder that was just checked out. */
  writeIndex(folder: string, staged: TreeId, file: string): Promise<void>;
  /** Writes an anonymous version of an outline into a git directory's `objects`. Gives each new id by the old. */
  packOutline(outline: Outline, options: OutlinePackOptions): Promise<Map<string, string>>;
  /** The current tree of a folder checked out from `tree`, without ignored files. Any `.git` in it is not used. */
  capture(folder: string, tree: TreeId): Promise<TreeId>;
  /** Serialises trees for `load`. */
  pack(trees: TreeId[]): Promise<Buffer>;
  load(pack: Buffer): Promise<void>;
}

export interface Project {
  repository: Repository;
  trees: Trees;
}
