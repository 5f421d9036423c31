import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { isAbsolute, join, posix, relative, sep } from 'node:path';
import type { FileChange } from '../core/diff.ts';
import { messageOf, systemCodeOf, UsageError } from '../core/errors.ts';
import { readNamedFile } from '../core/files.ts';
import type { Files } from '../git/types.ts';

/** Every note on an edit that was ignored has these words. */
export const OWN_RULES = 'A change does not write its own rules';

const MAX_LINKS = 4;
/** A link is stored as its target's name. Only links to other rule files are followed, never one to `.env`. */
const LINK = /^[^\s{]+\.(md|jsonc?)$/i;

export interface RuleSource {
  root: string;
  /** The files that the change may not rewrite for itself. Empty for a person's own uncommitted edits. */
  changed: FileChange[];
  /** The code before the change, if it is known. */
  before: Files | null;
  /** The code after it. */
  after: Files | null;
  /**
   * What the working tree counts for. A push takes from it only the files that `before` lacks. An agent can edit it,
   * so an agent's hook ignores it.
   */
  workingTree: 'governs' | 'fills-gaps' | 'ignored';
}

/** The criteria, config and dismissals that govern one change. The change's own edits to them do not count. */
export class RuleFiles {
  private readonly touched: Set<string>;
  private readonly overruled = new Set<string>();
  private readonly added = new Set<string>();
  /** Every path in the repository that has been read as a rule file. */
  readonly paths = new Set<string>();

  constructor(private readonly source: RuleSource) {
    const names = source.changed.flatMap((file) => (file.status === 'renamed' ? [file.path, file.oldPath] : file.path));
    this.touched = new Set(names.filter((name) => name !== null));
  }

  /** A file by its path from the root. Null where there is none. */
  async read(path: string, linksLeft: number = MAX_LINKS): Promise<Buffer | null> {
    const bytes = await this.governing(path);
    if (bytes) this.paths.add(path);
    const target = bytes && bytes.length < 256 ? bytes.toString() : '';
    if (!LINK.test(target)) return bytes;
    const linked = posix.join(posix.dirname(path), target);
    const inside = !posix.isAbsolute(target) && !linked.startsWith('../');
    return inside && linksLeft > 0 ? this.read(linked, linksLeft - 1) : null;
  }

  /** A file that the user named. One that the change adds counts, since there is no older version to prefer. */
  async readNamed(file: string, purpose: string): Promise<Buffer> {
    const path = this.pathInRepository(file);
    if (path === null) return readNamedFile(file, purpose);
    this.paths.add(path);
    const isTouched = this.touched.has(path);
    const before = isTouched || this.source.workingTree !== 'governs' ? await this.source.before?.read(path) : null;
    if (before && isTouched) this.overruled.add(path);
    return before ?? readNamedFile(file, purpose);
  }

  /** A config that the change adds, for the sake of its checks. Null where there was one before. */
  async readAdded(path: string): Promise<Buffer | null> {
    if (!this.touched.has(path) || (await this.source.before?.read(path))) return null;
    this.added.add(path);
    return (await this.source.after?.read(path)) ?? null;
  }

  /** An absolute path as one from the root. Null where it lies outside. */
  pathInRepository(file: string): string | null {
    const path = relative(this.source.root, file);
    return path.split(sep)[0] === '..' || isAbsolute(path) ? null : path.split(sep).join('/');
  }

  /** For the report: each rule file that was read as it stood before the change. */
  notes(): string[] {
    return [...this.overruled]
      .sort()
      .map((path) =>
        this.added.has(path)
          ? `The change adds ${path}. ${OWN_RULES}, so only the checks in it count.`
          : `The change edits ${path}. ${OWN_RULES}, so the version from before it governs.`,
      );
  }

  private async governing(path: string): Promise<Buffer | null> {
    const { root, before, workingTree } = this.source;
    const onDisk = (): Buffer | null => readWithoutFollowing(join(root, path));
    if (this.touched.has(path)) this.overruled.add(path);
    else if (workingTree === 'governs') return onDisk();
    else if (workingTree === 'fills-gaps') return (await before?.read(path)) ?? onDisk();
    return (await before?.read(path)) ?? null;
  }
}

function readWithoutFollowing(file: string): Buffer | null {
  try {
    const stats = lstatSync(file);
    if (!stats.isSymbolicLink()) return stats.isFile() ? readFileSync(file) : null;
    const target = readlinkSync(file);
    return LINK.test(target) ? Buffer.from(target) : null;
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ENOTDIR') return null;
    throw new UsageError('unreadable-file', `${file} cannot be read: ${messageOf(error)}`, 'Check its permissions.');
  }
}
