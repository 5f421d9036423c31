import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import * as z from 'zod';
import type { Binding } from '../mounts.ts';
import { textOf } from '../paths.ts';

const address = z.string().transform((url) => url.replace(/(?<=:\/\/)[^/]*@/, ''));

const Sources = z.object({
  source: z.record(z.string(), z.object({ 'replace-with': z.string(), registry: address }).partial()).optional(),
  registries: z.record(z.string(), z.object({ index: address }).partial()).optional(),
});

/** Cargo's cache is keyed by registry URL, so the sandbox gets the registry part of Cargo's config, without tokens. */
export function cargoSources(configFiles: string[], privateDir: string): Binding[] {
  return configFiles
    .filter((path) => /cargo\/config(\.toml)?$/.test(path))
    .flatMap((target): Binding[] => {
      const source = join(privateDir, `cargo-${basename(target)}`);
      try {
        writeFileSync(source, stringify(Sources.parse(parse(textOf(target)))));
        return [{ kind: 'read', source, target }];
      } catch {
        // Cargo itself would refuse this file, and other toolchains do not need it.
        return [];
      }
    });
}
