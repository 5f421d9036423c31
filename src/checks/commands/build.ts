import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../core/text.ts';
import type { Project, TreeId } from '../../git/types.ts';
import { withoutDismissals } from '../../rules/dismissals.ts';
import { runWatchingGit } from '../../sandbox/git-reads.ts';
import { type KeptOutput, keepOutput, placeOutput, writeTimestamp } from '../../sandbox/output.ts';
import type { CommandResult, Sandbox } from '../../sandbox/types.ts';

export interface BuildOptions extends Project {
  command: string;
  timeoutMs: number;
  /** A private scratch folder. */
  folder: string;
}

interface Build {
  result: CommandResult;
  output: KeptOutput;
  /** The tree that was built, and the same with whatever the build wrote that git does not ignore. */
  before: TreeId;
  after: TreeId;
}

/**
 * A sandbox whose copies start with the output of the project's build, which runs once for each state of the code.
 * A build that fails leaves what it wrote until then, since the generator needs a copy in which to repair it.
 */
export function withBuild(sandbox: Sandbox, { command, timeoutMs, trees, folder }: BuildOptions): Sandbox {
  const builds = new Map<string, Promise<Build>>();

  async function runBuild(before: TreeId, decrypted: boolean): Promise<Build> {
    const copy = await sandbox.openCopy(before, { forCheck: true, decrypted });
    try {
      const kept = await mkdtemp(join(folder, 'build-'));
      const stamp = await writeTimestamp(join(kept, 'stamp'));
      const result = await runWatchingGit(copy, command, { timeoutMs });
      const after = await copy.capture();
      return { result, before, after, output: await keepOutput(copy.folder, stamp, join(kept, 'output')) };
    } finally {
      await copy.dispose();
    }
  }

  async function buildOf(tree: TreeId, decrypted = false): Promise<Build> {
    // A reviewer's commands can read the output.
    const source = await withoutDismissals(trees, tree);
    const build = builds.get(`${source} ${decrypted}`) ?? runBuild(source, decrypted);
    builds.set(`${source} ${decrypted}`, build);
    return build;
  }

  return {
    ...sandbox,
    build: async (tree, options) => (await buildOf(tree, options?.decrypted)).result,

    async fingerprint(tree) {
      const seen = await sandbox.fingerprint(tree);
      return seen && { ...seen, files: digest(seen.files, command) };
    },

    async openCopy(tree, { builtFrom = tree, ...options } = {}) {
      if (builtFrom === null) return sandbox.openCopy(tree, options);
      const { output, before, after } = await buildOf(builtFrom, options.decrypted);
      const copy = await sandbox.openCopy(tree, options);
      await placeOutput(output, copy);
      // The build's output is no part of anybody's change, unless they have written to it since.
      const capture = async (): Promise<TreeId> => {
        const captured = await copy.capture();
        const edited = new Set(await trees.changedPaths(after, captured));
        const untouched = (await trees.changedPaths(before, after)).filter((path) => !edited.has(path));
        return trees.withPathsFrom(captured, tree, untouched);
      };
      return { ...copy, capture };
    },

    install(...args) {
      builds.clear();
      return sandbox.install(...args);
    },
  };
}
