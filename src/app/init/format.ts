import { isDeepStrictEqual } from 'node:util';
import { parse } from 'jsonc-parser';
import { packageManagerOf, readPackageJson } from '../../checks/dependencies/manifests.ts';
import type { Execution } from '../../checks/probes/probe.ts';
import { shellQuote } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';

export interface NewFile {
  path: string;
  content: Buffer;
}

const TIMEOUT_MS = 120_000;
const SCRIPTS = ['format', 'fmt', 'format:fix', 'format:write', 'fix:format'];
const FORMATTERS = { prettier: '--write', biome: 'format --write', oxfmt: '', dprint: 'fmt' };

/** The files as the project's own formatter leaves them, so that its format check passes. It runs in a copy. */
export async function formatted(
  files: NewFile[],
  tree: TreeId,
  { project: { trees }, sandbox }: Execution,
): Promise<NewFile[]> {
  const all = trees.files(tree);
  const manifest = await readPackageJson(all, '.');
  if (!manifest || files.length === 0) return files;
  const names = files.map(({ path }) => shellQuote(path)).join(' ');
  const manager = await packageManagerOf(all, new Set(await all.list()), '.');
  const declared = Object.keys({ ...manifest.dependencies, ...manifest.devDependencies });
  const commands = [
    ...Object.entries(FORMATTERS).flatMap(([tool, flags]) =>
      declared.some((name) => name.split('/').at(-1) === tool) ? `node_modules/.bin/${tool} ${flags} ${names}` : [],
    ),
    // Last, since only the script knows where its settings are.
    ...SCRIPTS.filter((name) => name in manifest.scripts).map((name) => `${manager} run ${name}`),
  ];
  if (commands.length === 0) return files;

  const copy = await (await sandbox()).openCopy(await trees.withFiles(tree, files), { builtFrom: null });
  try {
    await copy.run(commands.join('; '), { timeoutMs: TIMEOUT_MS });
    const after = trees.files(await copy.capture());
    const laidOut = async ({ path, content }: NewFile): Promise<NewFile> => {
      const result = await after.read(path);
      return result && isDeepStrictEqual(parse(result.toString()), parse(content.toString()))
        ? { path, content: result }
        : { path, content };
    };
    return await Promise.all(files.map(laidOut));
  } finally {
    await copy.dispose();
  }
}
