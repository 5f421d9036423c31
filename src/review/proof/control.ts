import { isCodePath, isTestPath } from '../../change/file-kinds.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { ControlKind, Finding } from '../../core/finding.ts';
import type { TreeId, Trees } from '../../git/types.ts';
import { type BreakScope, SourceFile } from './break-source.ts';

/** Makes the controls for a change: its trees with the cited file and the changed source files made to fail. */
export class Controls {
  private readonly broken = new Map<string, Promise<TreeId>>();

  constructor(
    private readonly trees: Trees,
    /** The paths in which a tree differs from the code before the change. */
    private readonly changedIn: (tree: TreeId) => Promise<string[]>,
  ) {}

  /** How to break the code that a finding cites. Where none is cited, as in a trial, it is taken to be in a function. */
  async kindFor({ path, line, endLine, side }: Finding, tree: TreeId): Promise<ControlKind> {
    if (path === '') return 'calls';
    const source = await this.sourceAt(tree, path);
    if (!source) return 'none';
    // A repro of a defect inside a function must call it. To import its file is not enough.
    return side === 'new' && !isTestPath(path) && (await source.hasInFunction(line, endLine)) ? 'calls' : 'load';
  }

  /** Null where there is no code to break. */
  async make(tree: TreeId, cited: string[], kind: ControlKind, scope: BreakScope): Promise<TreeId | null> {
    if (kind === 'none') return null;
    const changed = (await this.changedIn(tree)).filter(isCodePath);
    // The changed files are the same for every finding, so they are broken once.
    const withChanged = await this.breaking(tree, changed, kind, scope);
    const control = await this.breaking(
      withChanged,
      cited.filter((path) => !changed.includes(path)),
      kind,
      scope,
    );
    return control === tree ? null : control;
  }

  private breaking(tree: TreeId, paths: string[], kind: ControlKind, scope: BreakScope): Promise<TreeId> {
    const brokenFile = async (path: string): Promise<{ path: string; content: Buffer }[]> => {
      const source = await this.sourceAt(tree, path);
      return source ? [{ path, content: Buffer.from(await source.broken(kind, scope)) }] : [];
    };
    const key = JSON.stringify([tree, paths, kind, scope]);
    const made =
      this.broken.get(key) ??
      Promise.all(paths.map(brokenFile)).then((files) => this.trees.withFiles(tree, files.flat()));
    this.broken.set(key, made);
    return made;
  }

  private async sourceAt(tree: TreeId, path: string): Promise<SourceFile | null> {
    const bytes = path ? await this.trees.files(tree).read(path) : null;
    return bytes && SourceFile.of(path, decodeBytes(bytes));
  }
}
