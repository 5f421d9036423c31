import { mkdtemp, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { once } from '../../core/async.ts';
import { crossesLink, isFolder } from '../../core/paths.ts';
import type { Project, TreeId } from '../../git/types.ts';
import { cloneAs } from '../folders.ts';
import type { Copy } from '../types.ts';
import type { Compiler, SeedCopy } from './types.ts';

const SCRIPT_TIMEOUT_MS = 60_000;

export interface SeedOrder {
  /** The user's own, since a project can choose which program a toolchain's name starts. */
  tree: TreeId;
  compiles: boolean;
  /** A snapshot to build on. */
  origin: string | undefined;
  /** Opens a copy that has no caches. */
  openCopy(tree: TreeId): Promise<Copy>;
  /** Takes a folder that is laid out as a snapshot. */
  save(gathered: string): Promise<void>;
}

/** Makes a cache in a copy of its own, which is opened only if the toolchain has something to do there. */
export async function makeSeed(compiler: Compiler, { repository, trees }: Project, order: SeedOrder): Promise<void> {
  const { tree, compiles, origin } = order;
  const files = trees.files(tree);
  const [place] = compiler.places(await files.list());
  if (!place) return;
  const entry = encodeURIComponent(place);
  let copy: Copy | undefined;
  const open = async (): Promise<SeedCopy> => {
    const opened = await order.openCopy(tree);
    copy = opened;
    const folder = join(dirname(opened.folder), place);
    if (origin && isFolder(join(origin, entry))) await cloneAs(folder, join(origin, entry));
    const run: SeedCopy['run'] = async (script, readable = []) => {
      const lines = await linesOf(opened, script, readable);
      if (crossesLink(dirname(opened.folder), place)) throw new Error('A link has taken the place of the cache.');
      return lines;
    };
    return { folder, run };
  };
  try {
    await compiler.seed?.({ env: repository.env, files, compiles, open: once(open) });
    const privateDir = copy && dirname(copy.folder);
    if (!privateDir || !isFolder(join(privateDir, place))) return;
    const gathered = await mkdtemp(join(privateDir, 'gathered-'));
    await rename(join(privateDir, place), join(gathered, entry));
    await order.save(gathered);
  } finally {
    await copy?.dispose();
  }
}

async function linesOf(copy: Copy, script: string, readable: string[]): Promise<string[]> {
  // A result's own output is cut when it is long.
  const chunks: Buffer[] = [];
  await copy.run(script, { timeoutMs: SCRIPT_TIMEOUT_MS, readable, onOutput: (bytes) => chunks.push(bytes) });
  return Buffer.concat(chunks).toString().split('\n');
}
