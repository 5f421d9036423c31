import { posix } from 'node:path';
import * as z from 'zod';
import { readDocument } from '../../core/encoding.ts';
import type { Files } from '../../git/types.ts';

export type PackageManager = 'npm' | 'pnpm' | 'yarn' | 'bun';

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
export function parsePackageJson(text: string | null): PackageJson | null {
  try {
    return PackageJson.parse(JSON.parse(text ?? ''));
  } catch {
    return null;
  }
}

/** A folder, then each one above it, up to the root. */
export function foldersUp(folder: string): string[] {
  return folder === '.' ? ['.'] : [folder, ...foldersUp(posix.dirname(folder))];
}

/** The manager that the nearest `packageManager` field or lock file names. */
export async function packageManagerOf(files: Files, paths: Set<string>, start: string): Promise<PackageManager> {
  for (const folder of foldersUp(start)) {
    const declared = parsePackageJson(await readText(files, posix.join(folder, 'package.json')))?.packageManager;
    const found =
      LOCK_FILES.find(([, manager]) => declared?.startsWith(`${manager}@`)) ??
      LOCK_FILES.find(([name]) => paths.has(posix.join(folder, name)));
    if (found) return found[1];
  }
  return 'npm';
}
