import { checkResult } from '../checks/commands/runner.ts';
import { isDependencyFile, type NewDependency, newDependencies } from '../checks/dependencies/added.ts';
import type { Progress } from '../core/progress.ts';
import type { CheckResult } from '../core/report.ts';
import type { Patch } from '../core/run.ts';
import type { TreeId, Trees } from '../git/types.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { presentOutput } from '../tools/command-output.ts';

const SETUP_TIMEOUT_MS = 15 * 60_000;

/** Sees to the dependencies that a patch adds: by the user's --setup command, or else by asking the user. */
export class Installer {
  private installedFor: TreeId | null = null;

  constructor(
    private readonly parts: { trees: Trees; sandbox: Sandbox; masker: Masker; progress: Progress },
    readonly command: string | null,
    /** Install commands that a person has already been asked to run. */
    private readonly requested: string[],
  ) {}

  /** What only a person can install. */
  async missing(patch: Patch): Promise<NewDependency[]> {
    if (this.command) return [];
    return (await this.addedBy(patch)).filter(({ install }) => !this.requested.includes(install));
  }

  /** Runs the set-up command if it is due. Null if it was not; else the tree, now with its lock file, or the failure. */
  async install(patch: Patch): Promise<{ tree: TreeId } | { failure: CheckResult } | null> {
    const { trees, sandbox, masker, progress } = this.parts;
    if (!this.command) return null;
    const since = await trees.changedPaths(this.installedFor ?? patch.start, patch.tree);
    if (!since.some(isDependencyFile)) return null;
    const command = await masker.mask(this.command);
    progress.step(`Installing dependencies: ${command}`);
    const result = await sandbox.install(patch.tree, this.command, { timeoutMs: SETUP_TIMEOUT_MS });
    if (result.exitCode !== 0) {
      const output = await presentOutput(result, SETUP_TIMEOUT_MS, masker);
      return {
        failure: checkResult({
          kind: 'setup',
          name: 'setup',
          command,
          status: 'failed',
          exitCode: result.exitCode,
          output,
        }),
      };
    }
    this.installedFor = result.tree;
    return { tree: result.tree };
  }

  private async addedBy({ start, tree }: Patch): Promise<NewDependency[]> {
    const { trees } = this.parts;
    return newDependencies(trees.files(start), trees.files(tree), await trees.changedPaths(start, tree));
  }
}
