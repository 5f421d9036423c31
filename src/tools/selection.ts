import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { posix } from 'node:path';
import { globMatcher, groupsAsBraces } from '../core/glob.ts';
import { isWithin } from '../core/paths.ts';
import { prompt } from '../core/prompts.ts';
import { locatePrinted } from './printed-path.ts';
import type { PathTarget, Workspace } from './workspace.ts';

export type InstalledFile = PathTarget & { kind: 'installed' };

/** The files that a folder, a file's name or a glob stands for. */
export interface FileSelection {
  /** The folder or file that the search for them began at. */
  base: string;
  project: string[];
  installed: InstalledFile[];
  /** The entries of the base that hold them. */
  entries: string[];
  /** Whether it went into installed packages. */
  hasPackages: boolean;
  /** Submodules, and links that lead out of reach. */
  unreached: string[];
}

interface Glob {
  matches(path: string): boolean;
  /** True if everything under this folder matches. */
  matchesAllUnder(folder: string): boolean;
  /** False if nothing under this folder can match. */
  mayMatchUnder(folder: string): boolean;
}

const GLOB_SIGN = /[*?[{|]|[@+!]\(|^!/;
const NEGATION = /^!(?!\()/;
/** Matching takes time that is exponential in the number of stars. */
const MOST_STARS = 8;
const LONGEST_GLOB = 500;
const MOST_ENTRIES = 200_000;
const EVERYTHING: Glob = { matches: () => true, matchesAllUnder: () => true, mayMatchUnder: () => true };

function compile(glob: string): Glob {
  if (NEGATION.test(glob)) {
    const excludes = globMatcher(glob.slice(1));
    const matches = (path: string): boolean => !excludes(path);
    return { matches, matchesAllUnder: () => false, mayMatchUnder: matches };
  }
  const steps = glob.split('/');
  const open = steps.findIndex((step) => /\*\*|\{[^}]*$/.test(step));
  const leading = steps.slice(0, open < 0 ? undefined : open).map((step) => globMatcher(step));
  const matches = globMatcher(glob);
  return {
    matches,
    matchesAllUnder: matches,
    mayMatchUnder: (folder) => folder.split('/').every((name, index) => leading[index]?.(name) ?? true),
  };
}

/** The files for a tool's `path`, or why there are none. */
export async function select(given: string, workspace: Workspace): Promise<FileSelection | { refused: string }> {
  const { target, path } = await locatePrinted(given, workspace);
  if (target.kind !== 'nowhere') return gather([{ name: '', target }], EVERYTHING, workspace);
  if (!GLOB_SIGN.test(path)) return { refused: await workspace.explain(path, target) };
  if (path.length > LONGEST_GLOB || path.split(/\*+|!\(/).length > MOST_STARS + 1)
    return { refused: prompt('tools/reach#complex-glob') };

  // A name with no folder is looked for at any depth. `app/[id]` is a folder where there is one, and else a pattern.
  const steps = groupsAsBraces(path.replace(/^!(\([^()]*\))$/, '!@$1'))
    .replace(/^(!(?!\())?([^/]+)\/?$/, '$1**/$2')
    .replace(/\/$/, '/**')
    .split('/');
  const baseOf = (length: number): string => steps.slice(0, length).join('/') || (length > 0 ? '/' : '');
  let fixed = 0;
  for (; fixed < steps.length - 1; fixed++) {
    if (GLOB_SIGN.test(steps[fixed] ?? '') && (await workspace.locate(baseOf(fixed + 1))).kind === 'nowhere') break;
  }
  const base = await workspace.locate(baseOf(fixed));
  if (base.kind === 'nowhere') return { refused: await workspace.explain(baseOf(fixed), base) };
  const pattern = steps.slice(fixed).join('/');
  const glob = compile(pattern);

  // From the project, a glob enters only the installed packages whose folder it names.
  const words = NEGATION.test(pattern) ? [] : pattern.split(/[/{},]/);
  const starts: Start[] = [{ name: '', target: base }];
  for (const folder of base.kind === 'project' && words.length > 0 ? await workspace.packageFolders() : []) {
    const name = posix.relative(`/${base.path}`, `/${folder}`);
    const isNamed = words.includes(posix.basename(folder));
    if (isNamed && !posix.isAbsolute(folder) && !name.startsWith('../') && glob.mayMatchUnder(name))
      starts.push({ name, target: await workspace.locate(folder) });
  }
  return gather(starts, glob, workspace);
}

/** A place to take files from, and its name under the base, which is what a glob is matched against. */
interface Start {
  name: string;
  target: PathTarget;
  /** The folders that were entered on the way here. */
  trail?: string[];
}

async function gather(starts: Start[], glob: Glob, workspace: Workspace): Promise<FileSelection | { refused: string }> {
  const base = starts[0]?.target.path ?? '';
  const [project, unreached] = [new Set<string>(), new Set<string>()];
  const entered = new Map<string, Dirent[] | null>();
  const installed = new Map<string, InstalledFile>();
  const matchedNames: string[] = [];
  const wholeFolders = new Set<string>();
  const submodules = await workspace.files.submodules();
  const queue = [...starts];
  for (const { name, target, trail = [] } of queue) {
    const { path } = target;
    const nameOf = (inner: string): string => posix.join(name, inner.slice(path.length).replace(/^\//, ''));
    if (target.kind === 'nowhere') {
      if (target.reason !== 'not-source') unreached.add(posix.join(base, name));
    } else if (target.kind === 'project') {
      for (const file of await workspace.files.list(path)) {
        if (!glob.matches(nameOf(file))) continue;
        project.add(file);
        matchedNames.push(nameOf(file));
      }
      for (const submodule of submodules.filter((each) => path === '' || isWithin(each, path)))
        if (glob.mayMatchUnder(nameOf(submodule))) unreached.add(submodule);
    } else if (!target.isFolder) {
      if (!glob.matches(name)) continue;
      installed.set(path, target);
      matchedNames.push(name);
    } else if (!wholeFolders.has(path) && !trail.includes(path)) {
      // Links give a folder several names, and a glob may match only one of them.
      if (glob.matchesAllUnder(name)) wholeFolders.add(path);
      const entries = entered.get(path) ?? (await readdir(target.source, { withFileTypes: true }).catch(() => null));
      entered.set(path, entries);
      if (!entries) unreached.add(path);
      const below = [...trail, path];
      for (const entry of entries ?? []) {
        const inner = name ? `${name}/${entry.name}` : entry.name;
        if (glob.matches(inner) || (!entry.isFile() && glob.mayMatchUnder(inner)))
          queue.push({ name: inner, target: await workspace.locateIn(path, entry.name), trail: below });
      }
      if (queue.length > MOST_ENTRIES) return { refused: prompt('tools/reach#too-many', { path: base || '.' }) };
    }
  }
  return {
    base,
    project: [...project].sort(),
    installed: [...installed.keys()].sort().map((path) => installed.get(path) as InstalledFile),
    entries: [...new Set(matchedNames.map((name) => name.split('/', 1).join()))]
      .sort()
      .map((name) => posix.join(base, name)),
    hasPackages: entered.size > 0,
    unreached: [...unreached].sort(),
  };
}
