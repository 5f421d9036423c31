import { existsSync, lstatSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { isAbsolute, join, parse, posix, relative, sep } from 'node:path';
import { once } from '../core/async.ts';
import type { FileChange } from '../core/diff.ts';
import { looksBinary, readDocument } from '../core/encoding.ts';
import { messageOf, orElse, systemCodeOf, UsageError } from '../core/errors.ts';
import { readNamedFile } from '../core/files.ts';
import { crossesLink, entriesOf, realPath } from '../core/paths.ts';
import type { Files } from '../git/types.ts';

/** Every note on an edit that was ignored has these words. */
export const OWN_RULES = 'A change does not write its own rules';

const MAX_LINKS = 40;
/** A link may lead to such a file even if git ignores it. */
const RULE_FILE = /\.(mdc?|jsonc?)$/i;
/** Never a rule, even where it is committed. */
const ENV_FILE = /(^|\/)\.env(?!.*\.(example|sample|template|md)$)[^/]*$/i;
const OUTSIDE = 'a link that leads out of the repository, or nowhere';
/** With `core.symlinks` off, git checks a link out as a file that holds its target's name. */
const LINK_AS_TEXT = /^[^\s{/@][^\s{]*\.(mdc?|jsonc?)$/i;

const linkOnDisk = (file: string): string | null =>
  orElse(() => (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(file) : null), null);

export interface FoundFile {
  /** Where the links, if there are any, lead. */
  path: string;
  links: string[];
  bytes: Buffer;
}

interface FindOptions {
  /** Keeps out what git ignores or stores encrypted, for a name that could be any file's. */
  isTrackedOnly?: boolean;
  /** Where the working tree governs, a file that it lacks is not taken from the base. */
  isOnDiskOnly?: boolean;
}

export interface RuleSource {
  root: string;
  /** The files that the change may not rewrite for itself. Empty for a person's own uncommitted edits. */
  changed: FileChange[];
  /** The code before the change, if it is known. */
  before: Files | null;
  /** The code after it. */
  after: Files | null;
  /** The working tree as git sees it, for when there is no change. Absent outside a repository. */
  current?: (() => Promise<Files>) | undefined;
  /**
   * What the working tree counts for. A push takes from it only the files that `before` lacks. An agent can edit it,
   * so an agent's hook ignores it.
   */
  workingTree: 'governs' | 'fills-gaps' | 'ignored';
  /** Files that git keeps encrypted, whose plain text is for no model. */
  encrypted?: string[];
}

/** The criteria, config and dismissals that govern one change. The change's own edits to them do not count. */
export class RuleFiles {
  private readonly root: string;
  private readonly touched: Set<string>;
  private readonly overruled = new Set<string>();
  private readonly added = new Set<string>();
  private readonly basePaths = once(async () => new Set(await this.source.before?.list()));
  private readonly headPaths = once(async () => new Set(await this.source.after?.list()));
  private readonly baseFolders = once(async () => entriesByFolder([...(await this.basePaths()), ...this.touched]));
  private readonly versions = once(async () => {
    const { before, after, current } = this.source;
    return after ? [before, after] : [before, await current?.()];
  });
  /** Every path in the repository that has been read as a rule file, or followed as a link to one. A folder ends in `/`. */
  readonly paths = new Set<string>();

  constructor(private readonly source: RuleSource) {
    this.root = realPath(source.root) ?? source.root;
    const names = source.changed.flatMap((file) => (file.status === 'renamed' ? [file.path, file.oldPath] : file.path));
    this.touched = new Set(names.filter((name) => name !== null));
  }

  /** A file by its path from the root. Null where there is none. */
  async read(name: string): Promise<Buffer | null> {
    const file = await this.find(name, { isOnDiskOnly: true });
    if (file === null || typeof file === 'string') return null;
    this.protect(file);
    return file.bytes;
  }

  /** A file by its path from the root, or why what is there does not count, or null where there is nothing. */
  async find(
    name: string,
    options: FindOptions = {},
    linksLeft: number = MAX_LINKS,
  ): Promise<FoundFile | string | null> {
    const { path, links } = await this.follow(join(this.root, name), (step) => this.governingLink(step, false));
    if (path === null) return existsSync(join(this.root, name)) || links.includes(name) ? OUTSIDE : null;
    if (this.source.encrypted?.includes(path) && !path.endsWith('.json')) return 'encrypted';
    let bytes = await this.governing(path);
    // The base has it and the change keeps it, yet the working tree lacks it, as a sparse checkout does.
    if (!bytes && !options.isOnDiskOnly && (await this.basePaths()).has(path) && (await this.headPaths()).has(path)) {
      bytes = (await this.source.before?.read(path).catch(() => null)) ?? null;
      if (!bytes) return 'not in this partial clone';
    }
    if (!bytes) {
      if (links.includes(name)) return this.touched.has(path) ? null : OUTSIDE;
      const isUncounted = !this.touched.has(path) && !this.touched.has(name) && isFile(join(this.root, name));
      return isUncounted ? 'not in the base' : null;
    }
    const isOtherKind = posix.basename(path) !== posix.basename(name) && !RULE_FILE.test(path);
    const refusal = options.isTrackedOnly || isOtherKind ? await this.refusalOf(path) : null;
    if (refusal !== null) return refusal;
    const target = bytes.length < 256 ? bytes.toString() : '';
    if (!LINK_AS_TEXT.test(target)) return { path, links, bytes };
    const next = posix.join(posix.dirname(path), target);
    const file = linksLeft > 0 ? await this.find(next, options, linksLeft - 1) : null;
    return file && typeof file === 'object' ? { ...file, links: [...links, path, ...file.links] } : (file ?? OUTSIDE);
  }

  /** The names to `find` under a folder, through linked folders too, and the links that cannot be followed. */
  async list(folder: string): Promise<{ files: string[]; leftOut: Map<string, string> }> {
    const files: string[] = [];
    const leftOut = new Map<string, string>();
    const visited = new Set<string>();
    const queue = [folder];
    for (const name of queue) {
      const { path, links } = await this.follow(join(this.root, name), (step) => this.governingLink(step, false));
      if (!path) {
        if (links.includes(name) || existsSync(join(this.root, name))) leftOut.set(name, OUTSIDE);
        continue;
      }
      const entries = await this.entriesOf(path);
      if (entries.length === 0 && name !== folder) files.push(name);
      else if (entries.length === 0 && links.includes(name)) leftOut.set(name, OUTSIDE);
      if (entries.length === 0 || visited.has(path)) continue;
      visited.add(path);
      // A file that is added behind the link would be a rule too.
      if (links.length > 0) this.protect({ path: `${path}/`, links });
      queue.push(...entries.map((entry) => `${name}/${entry}`));
    }
    return { files: files.sort(), leftOut };
  }

  protect({ path, links }: Pick<FoundFile, 'path' | 'links'>): void {
    for (const each of [...links, path]) this.paths.add(each);
  }

  /** A file that the user named. One that the change adds counts, since there is no older version to prefer. */
  async readNamed(file: string, purpose: string): Promise<Buffer> {
    const { target, path, links } = await this.follow(file, (step) => this.governingLink(step, true));
    for (const link of links) this.paths.add(link);
    // Only the system can follow some links, such as /dev/stdin.
    const onDisk = (): Buffer => readNamedFile(links.length > 0 ? target : file, purpose);
    if (path === null) return onDisk();
    this.paths.add(path);
    const isTouched = this.touched.has(path);
    const before = isTouched || this.source.workingTree !== 'governs' ? await this.source.before?.read(path) : null;
    if (before && isTouched) this.overruled.add(path);
    return before ?? onDisk();
  }

  /** A config that the change adds, for the sake of its checks. Null where there was one before. */
  async readAdded(name: string): Promise<Buffer | null> {
    const { before, after } = this.source;
    if (!after || !this.touched.has(name) || (await before?.read(name))) return null;
    this.added.add(name);
    const { path } = await this.follow(join(this.root, name), (step) => after.linkAt(step));
    return path === null ? null : after.read(path);
  }

  /** An absolute path as one from the root, which it may reach through a link. Null where it lies outside. */
  pathInRepository(file: string): string | null {
    return this.fromRoot(file) ?? this.fromRoot(realPath(file) ?? file);
  }

  /** For the report: each rule file that was read as it stood before the change. */
  notes(): string[] {
    return [...this.overruled]
      .sort()
      .map((path) =>
        this.added.has(path)
          ? `The change adds ${path}. ${OWN_RULES}, so only the checks in it count.`
          : `The change edits ${path}. ${OWN_RULES}, so the older version governs.`,
      );
  }

  private fromRoot(file: string): string | null {
    const path = relative(this.root, file);
    return path.split(sep)[0] === '..' || isAbsolute(path) ? null : path.split(sep).join('/');
  }

  /** The names in a folder, in any version of it. */
  private async entriesOf(folder: string): Promise<string[]> {
    const onDisk = crossesLink(this.root, folder) ? [] : entriesOf(join(this.root, folder)).map(({ name }) => name);
    return [...new Set([...onDisk, ...((await this.baseFolders()).get(folder) ?? [])])].filter(
      (name) => name !== '.git',
    );
  }

  /** Why a file that could hold anything is not sent, or null. */
  private async refusalOf(path: string): Promise<string | null> {
    if (ENV_FILE.test(path)) return 'may hold secrets';
    const versions = (await this.versions()).filter((files) => files !== null && files !== undefined);
    if (versions.length === 0) return RULE_FILE.test(path) ? null : 'not Markdown, outside a git repository';
    for (const files of versions) {
      const stored = await files.read(path);
      if (stored) return looksBinary(Buffer.from(readDocument(stored.subarray(0, 8000)))) ? 'not stored as text' : null;
    }
    return 'ignored by git, or in a submodule';
  }

  /** Like `realpath`, except that `linkAt` says where the links inside the repository lead. */
  private async follow(
    file: string,
    linkAt: (path: string) => Promise<string | null>,
  ): Promise<{ target: string; path: string | null; links: string[] }> {
    const { root: top } = parse(file);
    // The root is a real path already.
    let target = file.startsWith(this.root + sep) ? this.root : top;
    const steps = file.slice(target.length).split(sep).filter(Boolean);
    const links: string[] = [];
    for (let followed = 0; steps.length > 0; ) {
      const next = join(target, steps.shift() ?? '');
      const path = this.fromRoot(next);
      const link = path ? await linkAt(path) : linkOnDisk(next);
      if (link === null) {
        target = next;
        continue;
      }
      if (++followed > MAX_LINKS) return { target: file, path: null, links };
      if (path) links.push(path);
      if (isAbsolute(link)) target = top;
      steps.unshift(...link.split('/'));
    }
    return { target, path: this.fromRoot(target), links };
  }

  /** A link is a rule like the file that it leads to, so the change cannot point it elsewhere. */
  private async governingLink(path: string, isNamed: boolean): Promise<string | null> {
    const { before, workingTree } = this.source;
    const isTouched = this.touched.has(path);
    const onDisk = linkOnDisk(join(this.root, path));
    if (!isTouched && workingTree === 'governs') return onDisk;
    const old = (await before?.linkAt(path)) ?? null;
    if (old !== null && isTouched) this.overruled.add(path);
    const mayBeNew = onDisk !== null && (isNamed || (!isTouched && workingTree === 'fills-gaps'));
    return mayBeNew && !(await before?.list(path))?.length ? onDisk : old;
  }

  private async governing(path: string): Promise<Buffer | null> {
    const { before, workingTree } = this.source;
    const onDisk = (): Buffer | null => (crossesLink(this.root, path) ? null : readIfFile(join(this.root, path)));
    // A change to a submodule names only its folder.
    const edited = ancestry(path).findLast((each) => this.touched.has(each));
    if (edited !== undefined) {
      if (edited === path || isFile(join(this.root, path))) this.overruled.add(edited);
    } else if (workingTree === 'governs') return onDisk();
    else if (workingTree === 'fills-gaps') return (await before?.read(path)) ?? onDisk();
    return (await before?.read(path)) ?? null;
  }
}

/** A path and the folders above it. */
function ancestry(path: string): string[] {
  return path.split('/').map((_, index, steps) => steps.slice(0, index + 1).join('/'));
}

function entriesByFolder(paths: string[]): Map<string, Set<string>> {
  const folders = new Map<string, Set<string>>();
  for (const path of paths) {
    for (let entry = path, isKnown = false; !isKnown && entry !== posix.dirname(entry); entry = posix.dirname(entry)) {
      const folder = posix.dirname(entry);
      isKnown = folders.has(folder);
      folders.set(folder, (folders.get(folder) ?? new Set<string>()).add(posix.basename(entry)));
    }
  }
  return folders;
}

const isFile = (file: string): boolean =>
  orElse(() => statSync(file, { throwIfNoEntry: false })?.isFile() ?? false, false);

function readIfFile(file: string): Buffer | null {
  try {
    return lstatSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : null;
  } catch (error) {
    if (systemCodeOf(error) === 'ENOTDIR' || systemCodeOf(error) === 'ENAMETOOLONG') return null;
    throw new UsageError('unreadable-file', `${file} cannot be read: ${messageOf(error)}`, 'Check its permissions.');
  }
}
