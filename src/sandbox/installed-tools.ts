import { join, posix } from 'node:path';
import { isTimeout } from '../core/errors.ts';
import { findProgram, isExecutable, isTaken, realPath } from '../core/paths.ts';
import { foldersAbove } from '../git/object-store.ts';
import type { Project, Repository, Trees } from '../git/types.ts';
import { CopyError, type Sandbox } from './types.ts';

const JAVASCRIPT_TOOLS = [
  'vitest',
  'jest',
  'mocha',
  'ava',
  'tap',
  'tape',
  'uvu',
  'c8',
  'tsc',
  'tsd',
  'tsx',
  'ts-node',
  'esbuild',
];
const PROGRAMS = 'python python3 go cargo rustc java javac mvn gradle ruby php perl cc c++ make';

const LIST_TOOLS = `
for program in ${PROGRAMS}; do command -v "$program" >/dev/null && echo "$program"; done
python3 -c '
import importlib.util, sys
print("Python %d.%d" % sys.version_info[:2])
for name in "pytest", "unittest", "mypy", "pyright":
    if importlib.util.find_spec(name): print("python3 -m", name)
' 2>/dev/null`;

/** Read from the disk, so that a JavaScript review starts no process for it. */
function javaScriptTools({ root, env }: Repository, paths: string[]): string[] {
  const node = findProgram('node', env);
  const version = node && realPath(node) === realPath(process.execPath) ? ` ${process.versions.node}` : '';
  const folders = [...new Set(['.', ...paths.flatMap(foldersAbove)])].filter((folder) =>
    isTaken(join(root, folder, 'node_modules')),
  );
  const local = folders.flatMap((folder) =>
    JAVASCRIPT_TOOLS.map((name) => posix.join(folder, 'node_modules/.bin', name)),
  );
  const installed = local.filter((path) => isExecutable(join(root, path))).slice(0, 20);
  return [
    ...(node ? [`node${version}`] : []),
    ...['bun', 'deno', 'tsc'].filter((name) => findProgram(name, env)),
    ...installed,
  ];
}

async function otherTools(sandbox: Sandbox, trees: Trees): Promise<string[]> {
  try {
    // A copy of no files still has the installed dependencies, and is quick to make.
    const copy = await sandbox.openCopy(await trees.empty(), { builtFrom: null });
    const { output } = await copy.run(LIST_TOOLS, { timeoutMs: 20_000 }).finally(() => copy.dispose());
    return output.split('\n').filter((line) => /^[\w+. -]{1,40}$/.test(line));
  } catch (error) {
    if (error instanceof CopyError || isTimeout(error)) return [];
    throw error;
  }
}

/** The interpreters, test runners and type checkers that a command in the sandbox can use on these files. */
export async function installedTools(
  sandbox: Sandbox,
  { repository, trees }: Project,
  files: { javaScript: string[]; hasOther: boolean },
): Promise<string[]> {
  const forJavaScript =
    files.javaScript.length > 0 || !files.hasOther ? javaScriptTools(repository, files.javaScript) : [];
  return [...forJavaScript, ...(files.hasOther ? await otherTools(sandbox, trees) : [])];
}
