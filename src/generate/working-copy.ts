import type { CheckResult } from '../core/report.ts';
import type { Patch } from '../core/run.ts';
import type { TreeId } from '../git/types.ts';
import type { Copy, Sandbox } from '../sandbox/types.ts';
import type { Installer } from './installer.ts';

/** The generator's copy of the project, for one round. */
export class WorkingCopy {
  private copy: Copy | null = null;
  /** The copy's files when they were last looked at. */
  private known: TreeId;
  private touched = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly installer: Installer,
    private readonly from: Patch,
  ) {
    this.known = from.tree;
  }

  /** The copy, for something that may change it. */
  async open(): Promise<Copy> {
    this.copy ??= await this.sandbox.openCopy(this.known);
    this.touched = true;
    return this.copy;
  }

  async patch(): Promise<Patch> {
    if (this.copy && this.touched) this.known = await this.copy.capture();
    this.touched = false;
    return { start: this.from.start, tree: this.known };
  }

  /** Installs what the patch has added to its manifests. Gives the failure, if that fails. */
  async installAdded(): Promise<CheckResult | null> {
    const outcome = this.installer.command ? await this.installer.install(await this.patch()) : null;
    if (!outcome) return null;
    if ('failure' in outcome) return outcome.failure;
    // Only a new copy has the new dependencies.
    await this.close();
    this.known = outcome.tree;
    return null;
  }

  async close(): Promise<void> {
    await this.copy?.dispose();
    this.copy = null;
  }
}
