import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { remembered } from '../core/async.ts';
import { fromByteString } from '../core/encoding.ts';
import { digest } from '../core/text.ts';
import { asRecords, Git, GitError, type Raw } from './git.ts';
import { userGit } from './repository.ts';
import type { Repository, TreeId } from './types.ts';

export interface TreeEntry {
  mode: string;
  id: string;
}

export interface Edit {
  path: Raw;
  /** Null for no file. */
  after: TreeEntry | null;
}

export interface Difference extends Edit {
  before: TreeEntry | null;
}

export const SUBMODULE_MODE = '160000';

export function isRegularFile(entry: TreeEntry | null | undefined): entry is TreeEntry {
  return entry?.mode.startsWith('100') ?? false;
}

/** Keeps git from running hooks, and from writing part of a private index into the user's git directory. */
const PRIVATE_INDEX = {
  'core.hooksPath': devNull,
  'core.splitIndex': 'false',
  'core.untrackedCache': 'false',
  'core.ignoreStat': 'false',
  'core.safecrlf': 'false',
  'index.sparse': 'false',
};

/** A private bare repository that reads the user's objects through git's alternates. */
export class ObjectStore {
  /** Ignores all config and attributes, so that neither the user nor the change can affect its output. */
  readonly git: Git;
  /** Uses the user's ignore rules, filters and line endings, but writes objects here. Needs a private index. */
  readonly worktreeGit: Git;
  readonly emptyTree: TreeId;
  readonly emptyBlob: string;
  private names = 0;
  // Objects never change, and each run of a repro asks much the same of them.
  private readonly edited = new Map<string, Promise<TreeId>>();
  private readonly compared = new Map<string, Promise<readonly Difference[]>>();
  private readonly written = new Map<string, Promise<string>>();

  private constructor(
    readonly repository: Repository,
    private readonly folder: string,
  ) {
    this.git = new Git({
      cwd: folder,
      inherited: repository.env,
      env: {
        GIT_DIR: folder,
        GIT_CONFIG_GLOBAL: devNull,
        GIT_CONFIG_NOSYSTEM: '1',
        GIT_CONFIG_COUNT: undefined,
        GIT_CONFIG_PARAMETERS: undefined,
        GIT_ATTR_NOSYSTEM: '1',
        GIT_LITERAL_PATHSPECS: '1',
      },
      config: { 'core.attributesFile': devNull },
    });
    this.worktreeGit = userGit(repository).with({
      // Filters get the user's own locale, which may decide how they read a file.
      env: { GIT_OBJECT_DIRECTORY: join(folder, 'objects'), LC_ALL: repository.env.LC_ALL, LANGUAGE: 'en' },
      // These objects last for one run, and compressing them is most of the time that staging takes.
      config: { ...PRIVATE_INDEX, 'core.looseCompression': '0' },
    });
    this.emptyTree = createHash(repository.objectFormat).update('tree 0\0').digest('hex');
    this.emptyBlob = createHash(repository.objectFormat).update('blob 0\0').digest('hex');
  }

  /** Writes the repository's files directly, which saves running `git init`. */
  static async open(repository: Repository, parent: string): Promise<ObjectStore> {
    await mkdir(parent, { recursive: true });
    const folder = await mkdtemp(join(parent, 'git-'));
    const config = `[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = ${repository.objectFormat}\n`;
    await Promise.all(['objects/info', 'refs'].map((name) => mkdir(join(folder, name), { recursive: true })));
    await Promise.all([
      writeFile(join(folder, 'HEAD'), 'ref: refs/heads/none\n'),
      writeFile(join(folder, 'config'), config),
      writeFile(join(folder, 'objects/info/alternates'), `${join(repository.commonDir, 'objects')}\n`),
    ]);
    return new ObjectStore(repository, folder);
  }

  newPath(): string {
    return join(this.folder, `temporary-${this.names++}`);
  }

  /** Calls `use` with a unique temporary path, and deletes whatever is there afterwards. */
  async withPath<T>(use: (path: string) => Promise<T>): Promise<T> {
    const path = this.newPath();
    try {
      return await use(path);
    } finally {
      await rm(path, { recursive: true, force: true });
    }
  }

  /** Calls `use` with a Git whose temporary index holds `tree`. */
  withIndex<T>(tree: TreeId, use: (git: Git) => Promise<T>): Promise<T> {
    return this.withPath(async (index) => {
      const git = this.git.with({ env: { GIT_INDEX_FILE: index } });
      if (tree !== this.emptyTree) await git.bytes(['read-tree', tree]);
      return use(git);
    });
  }

  async edit(tree: TreeId, edits: Edit[]): Promise<TreeId> {
    if (edits.length === 0) return tree;
    return remembered(this.edited, digest(tree, JSON.stringify(edits)), () =>
      this.withIndex(tree, async (git) => {
        await this.editIndex(git, edits);
        return writeTree(git);
      }),
    );
  }

  /** A file that is written replaces any file or folder in its way. */
  async editIndex(git: Git, edits: readonly Edit[]): Promise<void> {
    if (edits.length === 0) return;
    const none = { mode: '0', id: '0'.repeat(this.emptyTree.length) };
    const lines = edits.map(({ path, after }) => `${(after ?? none).mode} ${(after ?? none).id}\t${path}`);
    const args = ['update-index', '-z', '--index-info'];
    const result = await git.attempt(args, asRecords(lines));
    // Git skips a path such as `../x` or `.git/x`, and still exits 0.
    if (result.exit !== 0 || result.stderr.includes('Ignoring path')) throw new GitError(args, result);
  }

  async differences(base: TreeId, head: TreeId): Promise<readonly Difference[]> {
    if (base === head) return [];
    const args = ['diff-tree', '-r', '-z', '--ignore-submodules=none', base, head];
    return remembered(this.compared, `${base} ${head}`, () => this.git.records(args).then(readDifferences));
  }

  /** The files and submodules at or under `paths`, or all of them. */
  async entries(tree: TreeId, paths: string[] = []): Promise<Map<string, TreeEntry>> {
    const entries = new Map<string, TreeEntry>();
    for (const record of await this.git.records(['ls-tree', '-r', '-z', tree, '--', ...paths])) {
      const tab = record.indexOf('\t');
      const [mode = '', , id = ''] = record.slice(0, tab).split(' ');
      entries.set(fromByteString(record.slice(tab + 1)), { mode, id });
    }
    return entries;
  }

  async readBlobs(ids: string[]): Promise<Buffer[]> {
    return (await this.findBlobs(ids)).map((blob, index) => {
      if (blob === null) throw new Error(`The repository lacks the object ${ids[index]}.`);
      return blob;
    });
  }

  /** Null for each that is missing. */
  async findBlobs(ids: string[]): Promise<(Buffer | null)[]> {
    const output = await this.git.bytes(['cat-file', '--batch'], `${ids.join('\n')}\n`);
    let offset = 0;
    return ids.map(() => {
      const start = output.indexOf('\n', offset) + 1;
      const size = / blob (\d+)\n$/.exec(output.toString('latin1', offset, start))?.[1];
      offset = size === undefined ? start : start + Number(size) + 1;
      return size === undefined ? null : output.subarray(start, offset - 1);
    });
  }

  writeBlob(content: Buffer): Promise<string> {
    const key = createHash('sha256').update(content).digest('hex');
    return remembered(this.written, key, () =>
      this.git.text(['hash-object', '-w', '--no-filters', '--stdin'], content),
    );
  }
}

export function writeTree(git: Git): Promise<TreeId> {
  // A partial clone lacks the files outside its sparse checkout.
  return git.text(['write-tree', '--missing-ok']);
}

/** Reads git's `--raw -z` format, without renames. */
export function readDifferences(records: Raw[]): Difference[] {
  const entry = (mode = '', id = ''): TreeEntry | null => (Number(mode) === 0 ? null : { mode, id });
  const differences: Difference[] = [];
  for (let index = 0; index < records.length; index += 2) {
    const [header = '', path = ''] = records.slice(index, index + 2);
    const [oldMode, newMode, oldId, newId] = header.slice(1).split(' ');
    differences.push({ path, before: entry(oldMode, oldId), after: entry(newMode, newId) });
  }
  return differences;
}

/** `a/b/c` lies in `a` and `a/b`. */
export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
