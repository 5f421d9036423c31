import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crossesLink, textOf } from '../paths.ts';
import type { CopyPaths, Environment } from '../types.ts';

const RECORD = 'node_modules/.modules.yaml';
const STORE_LINE = /^(\s*"?storeDir"?: *).*\/(v\d+)["']?(,?)$/m;

/**
 * A sandboxed set-up command cannot write to the user's pnpm store, and pnpm refuses a node_modules that came from
 * another store. So this rewrites the store path recorded in the copy, and returns variables that name the new one.
 */
export function usePrivatePnpmStore({ folder, installing }: CopyPaths, home: string): Environment {
  if (!installing || !existsSync(join(folder, 'pnpm-lock.yaml'))) return {};
  const store = join(home, '.sreview-pnpm-store');
  const record = crossesLink(folder, RECORD) ? '' : textOf(join(folder, RECORD));
  const moved = record.replace(
    STORE_LINE,
    (_, key, version, comma) => key + JSON.stringify(join(store, version)) + comma,
  );
  if (moved !== record) writeFileSync(join(folder, RECORD), moved);
  return { npm_config_store_dir: store, pnpm_config_store_dir: store };
}
