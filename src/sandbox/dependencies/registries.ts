import { existsSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import { crossesLink, textOf } from '../../core/paths.ts';
import type { Binding } from '../mounts.ts';
import type { CopyPaths, Environment } from '../types.ts';

const address = z.string().transform((url) => url.replace(/(?<=:\/\/)[^/]*@/, ''));

const flags = z.union([z.string(), z.array(z.string())]);
const CargoFlags = z.object({ rustflags: flags, rustdocflags: flags, linker: z.string() }).partial();

const CargoSources = z.object({
  build: CargoFlags.optional(),
  target: z.record(z.string(), CargoFlags).optional(),
  source: z.record(z.string(), z.object({ 'replace-with': z.string(), registry: address }).partial()).optional(),
  registries: z.record(z.string(), z.object({ index: address }).partial()).optional(),
});

/** The part of Cargo's config that the sandbox gets: the compiler's flags, and the registries' URLs, which key its cache. */
export function cargoSources(configFiles: string[], privateDir: string): Binding[] {
  return configFiles
    .filter((path) => /cargo\/config(\.toml)?$/.test(path))
    .flatMap((target): Binding[] => {
      const source = join(privateDir, `cargo-${basename(target)}`);
      try {
        writeFileSync(source, stringify(CargoSources.parse(parse(textOf(target)))));
        return [{ kind: 'read', source, target }];
      } catch {
        // Cargo itself would refuse this file, and other toolchains do not need it.
        return [];
      }
    });
}

const PNPM_RECORD = 'node_modules/.modules.yaml';
const STORE_LINE = /^(\s*"?storeDir"?: *).*\/(v\d+)["']?(,?)$/m;

/**
 * A sandboxed set-up command cannot write to the user's pnpm store, and pnpm refuses a node_modules that came from
 * another store. So this rewrites the store path recorded in the copy, and returns variables that name the new one.
 */
export function usePrivatePnpmStore({ folder, installing }: CopyPaths, home: string): Environment {
  if (!installing || !existsSync(join(folder, 'pnpm-lock.yaml'))) return {};
  const store = join(home, '.sreview-pnpm-store');
  const record = crossesLink(folder, PNPM_RECORD) ? '' : textOf(join(folder, PNPM_RECORD));
  const moved = record.replace(
    STORE_LINE,
    (_, key, version, comma) => key + JSON.stringify(join(store, version)) + comma,
  );
  if (moved !== record) writeFileSync(join(folder, PNPM_RECORD), moved);
  return { npm_config_store_dir: store, pnpm_config_store_dir: store };
}
