import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { isAbsolute, join, parse, posix, relative, sep } from 'node:path';
import type { FileChange } from '../core/diff.ts';
import { messageOf, orElse, systemCodeOf, UsageError } from '../core/errors.ts';
import { readNamedFile } from '../core/files.ts';
import { crossesLink, realPath } from '../core/paths.ts';
import type { Files } from '../git/types.ts';

/** Every note on an edit that was ignored has these words. */
export const OWN_RULES = 'A change does not write its own rules';

const MAX_LINKS = 40;
/** A link in the repository may lead only to another rule file, never to `.env`. */
const RULE_FILE = /\.(md|jsonc?)$/i;
/** With `core.symlinks` off, git checks a link out as a file that holds its target's name. */
const LINK_AS_TEXT = /^[^\s{/][^\s{]*\.(md|jsonc?)$/i;

const linkOnDisk = (file: string): string | null => orElse(() => readlinkSync(file), null);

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
  /** Files that git keeps encrypted, whose plain text is for no model. */
  encrypted?: string[];
}

/** The criteria, config and dismissals that govern one change. The change's own edits to them do not count. */
export class RuleFiles {
  private readonly root: string;
  private readonly touched: Set<string>;
  private readonly overruled = new Set<string>();
  private readonly added = new Set<string>();
  private readonly withheld = new Set<string>();
  /** Every path in the repository that has been read as a rule file, or followed as a link to one. */
  readonly paths = new Set<string>();

  constructor(private readonly source: RuleSource) {
    this.root = realPath(source.root) ?? source.root;
    const names = source.changed.flatMap((file) => (file.status === 'renamed' ? [file.path, file.oldPath] : file.path));
    this.touched = new Set(names.filter((name) => name !== null));
  }

  /** A file by its path from the root. Null where there is none. */
  async read(name: string, linksLeft: number = MAX_LINKS): Promise<Buffer | null> {
    const { path, links } = await this.follow(join(this.root, name), (step) => this.governingLink(step, false));
    if (path === null || (posix.basename(path) !== posix.basename(name) && !RULE_FILE.test(path))) return null;
    if (this.source.encrypted?.includes(path) && !path.endsWith('.json')) {
      this.withheld.add(path);
      return null;
    }
    const bytes = await this.governing(path);
    if (bytes) for (const each of [...links, path]) this.paths.add(each);
    const target = bytes && bytes.length < 256 ? bytes.toString() : '';
    if (!LINK_AS_TEXT.test(target)) return bytes;
    return linksLeft > 0 ? this.read(posix.join(posix.dirname(path), target), linksLeft - 1) : null;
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
      )
      .concat([...this.withheld].map((path) => `${path} is encrypted in git, so no model is given its rules.`));
  }

  private fromRoot(file: string): string | null {
    const path = relative(this.root, file);
    return path.split(sep)[0] === '..' || isAbsolute(path) ? null : path.split(sep).join('/');
  }

  /** Like `realpath`, except that `linkAt` says where the links inside the repository lead. */
  private async follow(
    file: string,
    linkAt: (path: string) => Promise<string | null>,
  ): Promise<{ target: string; path: string | null; links: string[] }> {
    const { root: top } = parse(file);
    const steps = file.slice(top.length).split(sep);
    const links: string[] = [];
    let target = top;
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
    if (this.touched.has(path)) this.overruled.add(path);
    else if (workingTree === 'governs') return onDisk();
    else if (workingTree === 'fills-gaps') return (await before?.read(path)) ?? onDisk();
    return (await before?.read(path)) ?? null;
  }
}

function readIfFile(file: string): Buffer | null {
  try {
    return lstatSync(file).isFile() ? readFileSync(file) : null;
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ENOTDIR') return null;
    throw new UsageError('unreadable-file', `${file} cannot be read: ${messageOf(error)}`, 'Check its permissions.');
  }
}
