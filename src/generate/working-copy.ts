import { checkResult } from '../checks/commands/check.ts';
import { isDependencyFile, type NewDependency, newDependencies } from '../checks/dependencies/added.ts';
import type { CheckResult } from '../core/report.ts';
import type { Patch, PatchRun } from '../core/run.ts';
import type { TreeId } from '../git/types.ts';
import type { Copy, Sandbox } from '../sandbox/types.ts';
import { presentOutput } from '../tools/command-output.ts';
import type { GenerationContext } from './brief.ts';

const SETUP_TIMEOUT_MS = 15 * 60_000;

/** Installs the dependencies that a patch adds: by the user's --setup command, or else by asking the user. */
export class Installer {
  private installedFor: TreeId | null = null;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly run: PatchRun,
    private readonly context: GenerationContext,
  ) {}

  get hasCommand(): boolean {
    return this.context.settings.setup !== undefined;
  }

  /** What only a person can install, less what they have already been asked to. */
  async missing({ start, tree }: Patch): Promise<NewDependency[]> {
    const { trees, settings } = this.context;
    if (settings.setup) return [];
    const added = await newDependencies(trees.files(start), trees.files(tree), await trees.changedPaths(start, tree));
    return added.filter(({ install }) => !this.run.requested.includes(install));
  }

  /** Runs the set-up command if it is due. Null if it was not; else the tree, now with its lock file, or the failure. */
  async install(patch: Patch): Promise<{ tree: TreeId } | { failure: CheckResult } | null> {
    const { trees, settings, masker, progress } = this.context;
    if (!settings.setup) return null;
    const since = await trees.changedPaths(this.installedFor ?? patch.start, patch.tree);
    if (!since.some(isDependencyFile)) return null;
    const command = await masker.mask(settings.setup);
    progress.step(`Installing dependencies: ${command}`);
    const result = await this.sandbox.install(patch.tree, settings.setup, { timeoutMs: SETUP_TIMEOUT_MS });
    const { exitCode } = result;
    if (exitCode !== 0) {
      const output = await presentOutput(result, SETUP_TIMEOUT_MS, masker);
      return { failure: checkResult({ kind: 'setup', name: 'setup', command, status: 'failed', exitCode, output }) };
    }
    this.installedFor = result.tree;
    return { tree: result.tree };
  }
}

/** The generator's copy of the project, for one round. */
export class WorkingCopy {
  private copy: Copy | null = null;
  /** The copy's files when they were last looked at. */
  private known: TreeId;
  private touched = false;
  private baseCopy: Copy | null = null;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly installer: Installer,
    private readonly from: Patch,
    private readonly base: TreeId,
  ) {
    this.known = from.tree;
  }

  /** The copy, for something that may change it. */
  async open(): Promise<Copy> {
    this.copy ??= await this.sandbox.openCopy(this.known);
    this.touched = true;
    return this.copy;
  }

  /** A new copy of the present files, which has the network. No command has run in it, or in its HOME. */
  async openOnline(): Promise<Copy> {
    await this.patch();
    await this.close();
    this.copy = await this.sandbox.openCopy(this.known, { online: true });
    return this.open();
  }

  /** A copy of the code before the change, to compare with. */
  async openBase(): Promise<Copy> {
    this.baseCopy ??= await this.sandbox.openCopy(this.base);
    return this.baseCopy;
  }

  async patch(): Promise<Patch> {
    if (this.copy && this.touched) this.known = await this.copy.capture();
    this.touched = false;
    return { start: this.from.start, tree: this.known };
  }

  /** Installs what the patch has added to its manifests. Gives the failure, if that fails. */
  async installAdded(): Promise<CheckResult | null> {
    const outcome = this.installer.hasCommand ? await this.installer.install(await this.patch()) : null;
    if (!outcome) return null;
    if ('failure' in outcome) return outcome.failure;
    // Only a new copy has the new dependencies.
    await this.close();
    this.known = outcome.tree;
    return null;
  }

  async close(): Promise<void> {
    await Promise.all([this.copy?.dispose(), this.baseCopy?.dispose()]);
    this.copy = null;
    this.baseCopy = null;
  }
}
