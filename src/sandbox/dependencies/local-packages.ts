import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { orElse } from '../../core/errors.ts';
import { jsonOf, realPath } from '../../core/paths.ts';
import type { Files } from '../../git/types.ts';
import { CopyError, type Installation } from '../types.ts';

const LOCAL_SPEC = /^(file|workspace):/;
const specs = z.record(z.string(), z.string()).catch({});
const Manifest = z.object({ name: z.string().optional(), dependencies: specs, devDependencies: specs });

/**
 * A workspace package is usually symlinked into node_modules, and so resolves to the copy's code. Some set-ups (`file:`
 * under pnpm or Yarn, `injected`, `--install-links`) copy it there instead. This throws if such a package differs from
 * the tree, because commands would then run stale code.
 */
export async function refuseStalePackages({ dependencies }: Installation, files: Files, folder: string): Promise<void> {
  const modules = dependencies.filter(({ path }) => basename(path) === 'node_modules');
  const rootModules = modules.find(({ path }) => path === 'node_modules')?.source;
  const hoisted = rootModules ? await hoistedOwners(files) : [];
  const owners = new Map([
    ...hoisted.map((owner): [string, string | undefined] => [owner, undefined]),
    ...modules.map(({ path, source }): [string, string] => [dirname(path), source]),
  ]);

  for (const [owner, own] of owners) {
    const manifest = manifestIn(join(folder, owner));
    for (const [name, spec] of Object.entries({ ...manifest?.devDependencies, ...manifest?.dependencies })) {
      if (!LOCAL_SPEC.test(spec)) continue;
      const installed = [own, rootModules].map((place) => place && realPath(join(place, name))).find(Boolean);
      if (!installed?.includes('/node_modules/')) continue;
      const source = spec.startsWith('file:')
        ? join(owner, spec.slice('file:'.length))
        : [...owners.keys()].find((other) => manifestIn(join(folder, other))?.name === name);
      const differing = source && (await firstDifference(files, source, installed));
      if (!differing) continue;
      throw new CopyError(
        `${name} is installed as a copy and not as a link, so commands would run another version of ${differing}. ` +
          'Install it as a link, or reinstall it with --setup.',
      );
    }
  }
}

/** The folder of each package that the project takes from its own files, by the name that it is installed under. */
export async function localPackages(files: Files): Promise<Map<string, string>> {
  const read = async (owner: string): Promise<{ owner: string; manifest: z.infer<typeof Manifest> | undefined }> => {
    const text = String(await files.read(join(owner, 'package.json')));
    return { owner, manifest: Manifest.safeParse(orElse(() => JSON.parse(text), null)).data };
  };
  const owners = await Promise.all((await hoistedOwners(files)).map(read));
  const local = new Map<string, string>();
  for (const { owner, manifest } of owners) {
    for (const [name, spec] of Object.entries({ ...manifest?.devDependencies, ...manifest?.dependencies })) {
      if (!LOCAL_SPEC.test(spec)) continue;
      const source = owners.find((other) =>
        spec.startsWith('file:')
          ? other.owner === join(owner, spec.slice('file:'.length), '.').replace(/\/$/, '')
          : other.manifest?.name === name,
      );
      if (source) local.set(name, source.owner);
    }
  }
  return local;
}

/** Every package of the project, since each may find its dependencies in the root's node_modules. */
async function hoistedOwners(files: Files): Promise<string[]> {
  return (await files.list()).filter((path) => basename(path) === 'package.json').map(dirname);
}

function manifestIn(folder: string): z.infer<typeof Manifest> | undefined {
  return Manifest.safeParse(jsonOf(join(folder, 'package.json'))).data;
}

async function firstDifference(files: Files, source: string, installed: string): Promise<string | undefined> {
  const prefix = source === '.' ? '' : `${source.replace(/\/$/, '')}/`;
  // Package managers rewrite the manifest that they install.
  const paths = (await files.list()).filter((path) => path.startsWith(prefix) && basename(path) !== 'package.json');
  for (const path of paths) {
    const theirs = await readFile(join(installed, path.slice(prefix.length))).catch(() => null);
    if (theirs && !(await files.read(path))?.equals(theirs)) return path;
  }
  return undefined;
}
