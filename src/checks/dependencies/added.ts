import { posix } from 'node:path';
import { shellQuote } from '../../core/text.ts';
import type { Files } from '../../git/types.ts';
import {
  type Declared,
  foldersUp,
  inCargoToml,
  inGoMod,
  inPackageJson,
  inPyproject,
  inRequirements,
  packageManagerOf,
  readPackageJson,
  readText,
} from './manifests.ts';

export interface NewDependency {
  manifest: string;
  name: string;
  /** A shell command, to run from the repository's root, that installs it. It works without the change applied. */
  install: string;
}

/** The tree that holds a manifest, and the manifest's folder in it. */
interface ManifestLocation {
  files: Files;
  paths: Set<string>;
  folder: string;
}

/** Gives the words of the install command, or null for one of the project's own packages. */
type InstallCommand = (dependency: Declared) => string[] | null;

interface Ecosystem {
  manifest: RegExp;
  declared(text: string): Declared[];
  installer(place: ManifestLocation): InstallCommand | Promise<InstallCommand>;
}

const ECOSYSTEMS: Ecosystem[] = [
  { manifest: /(^|\/)package\.json$/, declared: inPackageJson, installer: nodeInstaller },
  {
    manifest: /(^|\/)(requirements[^/]*|[^/]*[-_]requirements|requirements\/[^/]+)\.txt$/,
    declared: inRequirements,
    installer: pipInstaller,
  },
  { manifest: /(^|\/)pyproject\.toml$/, declared: inPyproject, installer: pythonInstaller },
  { manifest: /(^|\/)Cargo\.toml$/, declared: inCargoToml, installer: () => cargoAdd },
  { manifest: /(^|\/)go\.mod$/, declared: inGoMod, installer: () => goGet },
];
const LOCK_FILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|(yarn|bun|uv|poetry|pdm|Cargo)\.lock|go(\.work)?\.sum)$/;
/** Manifests in these folders belong to fixtures or vendored code, and are not installed from. */
const NOT_INSTALLED = /(^|\/)(node_modules|vendor|fixtures?|__fixtures__|testdata)\//;

export function isDependencyFile(path: string): boolean {
  return LOCK_FILE.test(path) || ECOSYSTEMS.some(({ manifest }) => manifest.test(path));
}

/** The third-party dependencies that a change adds, or whose version it changes. */
export async function newDependencies(base: Files, head: Files, changedPaths: string[]): Promise<NewDependency[]> {
  const found: NewDependency[] = [];
  let paths: Set<string> | undefined;
  for (const ecosystem of ECOSYSTEMS) {
    const manifests = await Promise.all(
      changedPaths
        .filter((path) => ecosystem.manifest.test(path) && !NOT_INSTALLED.test(path))
        .map(async (path) => ({ path, before: await readText(base, path), after: await readText(head, path) })),
    );
    // A deleted manifest may have been moved, so its dependencies do not count as new in an added one.
    const moved = manifests.flatMap(({ before, after }) => (after === null ? ecosystem.declared(before ?? '') : []));
    for (const { path, before, after } of manifests) {
      const known = new Set((before === null ? moved : ecosystem.declared(before)).map(keyOf));
      const added = ecosystem.declared(after ?? '').filter((dependency) => !known.has(keyOf(dependency)));
      if (added.length === 0) continue;
      paths ??= new Set(await head.list());
      const folder = posix.dirname(path);
      const commandFor = await ecosystem.installer({ files: head, paths, folder });
      for (const dependency of new Map(added.map((each) => [each.name, each])).values()) {
        const words = commandFor(dependency);
        if (words) found.push({ manifest: path, name: dependency.name, install: shellCommand(words, folder) });
      }
    }
  }
  return found;
}

function keyOf({ name, wanted }: Declared): string {
  return `${name}\n${wanted}`;
}

async function nodeInstaller({ files, paths, folder }: ManifestLocation): Promise<InstallCommand> {
  const manager = await packageManagerOf(files, paths, folder);
  const roots = await Promise.all(foldersUp(folder).map((each) => readPackageJson(files, each)));
  const inWorkspace = paths.has('pnpm-workspace.yaml') || roots.some((root) => root?.workspaces !== undefined);
  const members = new Set<string | undefined>();
  for (const path of inWorkspace ? paths : []) {
    if (posix.basename(path) === 'package.json' && !NOT_INSTALLED.test(path))
      members.add((await readPackageJson(files, posix.dirname(path)))?.name);
  }
  const atPnpmRoot = manager === 'pnpm' && paths.has(posix.join(folder, 'pnpm-workspace.yaml'));
  return ({ name, wanted }) => {
    if (members.has(name)) return null;
    const flags = [...(roots[0]?.devDependencies[name] === undefined ? [] : ['-D']), ...(atPnpmRoot ? ['-w'] : [])];
    return [manager, manager === 'npm' ? 'install' : 'add', ...flags, ...operand(wanted ? `${name}@${wanted}` : name)];
  };
}

function hasAbove({ paths, folder }: ManifestLocation, name: string): boolean {
  return foldersUp(folder).some((each) => paths.has(posix.join(each, name)));
}

function pipInstaller(place: ManifestLocation): InstallCommand {
  const pip = hasAbove(place, 'uv.lock') ? ['uv', 'pip'] : ['python3', '-m', 'pip'];
  // For a bare URL, `name` is the URL itself.
  return ({ name, wanted }) => [...pip, 'install', ...operand(name.includes(':') ? name : `${name}${wanted}`)];
}

function pythonInstaller(place: ManifestLocation): InstallCommand {
  const manager = ['uv', 'poetry', 'pdm'].find((name) => hasAbove(place, `${name}.lock`));
  const pip = pipInstaller(place);
  return (dependency) => {
    const { name, wanted } = dependency;
    const isPoetryNotation = /^([\d^*]|~\d)/.test(wanted);
    if (isPoetryNotation) return ['poetry', 'add', ...operand(`${name}@${wanted}`)];
    return manager ? [manager, 'add', ...operand(`${name}${wanted}`)] : pip(dependency);
  };
}

function cargoAdd({ name, wanted }: Declared): string[] {
  const git = wanted.split(' ').find((word) => word.includes('://'));
  if (git) return ['cargo', 'add', `--git=${git}`, ...operand(name)];
  return ['cargo', 'add', ...operand(wanted ? `${name}@${wanted}` : name)];
}

function goGet({ name, wanted }: Declared): string[] {
  return ['go', 'get', ...operand(`${name}@${wanted}`)];
}

/** The name is untrusted, so it must not be parsed as a flag. */
function operand(word: string): string[] {
  return word.startsWith('-') ? ['--', word] : [word];
}

function shellCommand(words: string[], folder: string): string {
  const command = words.map(shellQuote).join(' ');
  return folder === '.' ? command : `(cd ${shellQuote(`./${folder}`)} && ${command})`;
}
