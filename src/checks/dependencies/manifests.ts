import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { readDocument } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';

export type PackageManager = 'npm' | 'pnpm' | 'yarn' | 'bun';

/** A third-party dependency as a manifest declares it. Links to the project's own folders are left out. */
export interface Declared {
  name: string;
  /** The version or source, in the manifest's own notation. */
  wanted: string;
}

const LOCK_FILES: [string, PackageManager][] = [
  ['pnpm-lock.yaml', 'pnpm'],
  ['pnpm-workspace.yaml', 'pnpm'],
  ['yarn.lock', 'yarn'],
  ['bun.lock', 'bun'],
  ['bun.lockb', 'bun'],
  ['package-lock.json', 'npm'],
];

const Strings = z.record(z.string(), z.string().catch('')).catch({});
const PackageJson = z.object({
  name: z.string().catch(''),
  packageManager: z.string().catch(''),
  workspaces: z.unknown().optional(),
  scripts: Strings,
  dependencies: Strings,
  devDependencies: Strings,
  optionalDependencies: Strings,
});
export type PackageJson = z.infer<typeof PackageJson>;

export async function readText(files: Files, path: string): Promise<string | null> {
  const bytes = await files.read(path);
  return bytes && readDocument(bytes);
}

/** Null for a missing or invalid manifest. Reporting an invalid one is left to the project's own tools. */
function parsePackageJson(text: string | null): PackageJson | null {
  try {
    return PackageJson.parse(JSON.parse(text ?? ''));
  } catch {
    return null;
  }
}

export async function readPackageJson(files: Files, folder: string): Promise<PackageJson | null> {
  return parsePackageJson(await readText(files, posix.join(folder, 'package.json')));
}

/** A folder, then each one above it, up to the root. */
export function foldersUp(folder: string): string[] {
  return folder === '.' ? ['.'] : [folder, ...foldersUp(posix.dirname(folder))];
}

/** The manager that the nearest `packageManager` field or lock file names. */
export async function packageManagerOf(files: Files, paths: Set<string>, start: string): Promise<PackageManager> {
  for (const folder of foldersUp(start)) {
    const declared = (await readPackageJson(files, folder))?.packageManager;
    const found =
      LOCK_FILES.find(([, manager]) => declared?.startsWith(`${manager}@`)) ??
      LOCK_FILES.find(([name]) => paths.has(posix.join(folder, name)));
    if (found) return found[1];
  }
  return 'npm';
}

export function inPackageJson(text: string): Declared[] {
  const manifest = parsePackageJson(text);
  return [manifest?.dependencies, manifest?.devDependencies, manifest?.optionalDependencies]
    .flatMap((group) => Object.entries(group ?? {}))
    .filter(([, wanted]) => !/^(workspace:|file:|link:|portal:|\.{0,2}\/)/.test(wanted))
    .map(([name, wanted]) => ({ name, wanted }));
}

export function inRequirements(text: string): Declared[] {
  return text.replaceAll('\\\n', ' ').split('\n').flatMap(requirement);
}

function requirement(line: string): Declared[] {
  const text = (line.split(/(?:^|\s)(?:#|--hash)/)[0] ?? '').trim();
  const url = /^(?:-e +)?((?:git\+|https?:)\S+)/.exec(text)?.[1];
  if (url) return [{ name: /[#&]egg=([\w.-]+)/.exec(url)?.[1] ?? url, wanted: ` @ ${url}` }];
  const [, name, wanted = ''] = /^([A-Za-z0-9][\w.-]*)(?![\w./-])(.*)$/.exec(text) ?? [];
  if (name === undefined || /@ *(file:|\.)/.test(wanted)) return [];
  // Spaces matter only around a URL and inside a marker.
  return [{ name: pythonName(name), wanted: /[@;]/.test(wanted) ? wanted : wanted.replace(/\s/g, '') }];
}

function pythonName(name: string): string {
  return name.toLowerCase().replace(/[-_.]+/g, '-');
}

const Table = z.record(z.string(), z.unknown()).catch({});
const List = z.array(z.unknown()).catch([]);

function tableAt(value: unknown, ...keys: string[]): Record<string, unknown> {
  return keys.reduce((table, key) => Table.parse(table[key]), Table.parse(value));
}

function tomlOf(text: string): unknown {
  try {
    return parseToml(text);
  } catch {
    return {};
  }
}

function isLocal(source: unknown): boolean {
  const { path, workspace } = tableAt(source);
  return path !== undefined || workspace === true;
}

/** Cargo's and Poetry's form: each name has a version, or a table that says where it comes from. */
function inTable(table: Record<string, unknown>): Declared[] {
  return Object.entries(table)
    .filter(([, source]) => !isLocal(source))
    .map(([name, source]) => {
      const { version, git, rev, tag, branch } =
        typeof source === 'string' ? tableAt({ version: source }) : tableAt(source);
      return { name, wanted: [version, git, rev, tag, branch].filter(Boolean).join(' ') };
    });
}

export function inPyproject(text: string): Declared[] {
  const root = tomlOf(text);
  const project = tableAt(root, 'project');
  const poetry = tableAt(root, 'tool', 'poetry');
  const lists = [
    project.dependencies,
    ...Object.values(tableAt(project, 'optional-dependencies')),
    ...Object.values(tableAt(root, 'dependency-groups')),
    ...Object.values(tableAt(root, 'tool', 'pdm', 'dev-dependencies')),
    tableAt(root, 'tool', 'uv')['dev-dependencies'],
  ];
  const tables = [
    tableAt(poetry, 'dependencies'),
    tableAt(poetry, 'dev-dependencies'),
    ...Object.values(tableAt(poetry, 'group')).map((group) => tableAt(group, 'dependencies')),
  ];
  const local = Object.entries(tableAt(root, 'tool', 'uv', 'sources')).filter(([, source]) => isLocal(source));
  const own = new Set(['python', String(project.name ?? ''), ...local.map(([name]) => name)].map(pythonName));
  return [
    ...lists.flatMap((list) => List.parse(list)).flatMap((item) => (typeof item === 'string' ? requirement(item) : [])),
    ...tables.flatMap(inTable),
  ].filter(({ name }) => !own.has(pythonName(name)));
}

export function inCargoToml(text: string): Declared[] {
  const root = tomlOf(text);
  return [root, tableAt(root, 'workspace'), ...Object.values(tableAt(root, 'target'))].flatMap((scope) =>
    ['dependencies', 'dev-dependencies', 'build-dependencies'].flatMap((kind) => inTable(tableAt(scope, kind))),
  );
}

export function inGoMod(text: string): Declared[] {
  const entries: { directive: string; words: string[] }[] = [];
  let block: string | null = null;
  for (const line of text.split('\n')) {
    const [first, ...rest] = line.split('//')[0]?.match(/[()]|[^\s()"]+/g) ?? [];
    if (first === undefined) continue;
    if (first === ')') block = null;
    else if (rest[0] === '(') block = rest.includes(')') ? null : first;
    else entries.push(block ? { directive: block, words: [first, ...rest] } : { directive: first, words: rest });
  }
  const local = new Set(
    entries
      .filter(({ directive, words }) => directive === 'replace' && /^[./]/.test(words.at(-1) ?? ''))
      .map(({ words }) => words[0]),
  );
  return entries.flatMap(({ directive, words: [name, wanted] }) =>
    directive === 'require' && name && wanted && !local.has(name) ? [{ name, wanted }] : [],
  );
}
