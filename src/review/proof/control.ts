import { isCodePath, isTestPath } from '../../change/file-kinds.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { ControlKind, Finding } from '../../core/finding.ts';
import type { TreeId, Trees } from '../../git/types.ts';
import { type BreakScope, type CitedLines, SourceFile } from './break-source.ts';

/** The cited file, with the cited lines where they are known in the tree at hand. */
export interface Cited {
  path: string;
  lines?: CitedLines | undefined;
}

/** Makes the controls for a change: its trees with the cited file and the changed source files made to fail. */
export class Controls {
  private readonly broken = new Map<string, Promise<TreeId>>();

  constructor(
    private readonly trees: Trees,
    private readonly base: TreeId,
    /** The paths in which a tree differs from the code before the change. */
    private readonly changedIn: (tree: TreeId) => Promise<string[]>,
  ) {}

  /** How to break the code that a finding cites. A function's `head` may be at fault before its body runs. */
  async kindFor(finding: Pick<Finding, 'path' | 'side'> & CitedLines, tree: TreeId): Promise<ControlKind | 'head'> {
    const { path, side } = finding;
    // A trial may cite nothing.
    if (path === '') return 'calls';
    const source = await this.citedSource(tree, path);
    if (!source) return 'none';
    // A repro of a defect inside a function must call it. To import its file is not enough.
    const place = side === 'new' && !isTestPath(path) ? await source.placeOf(finding) : null;
    return place === 'body' ? 'calls' : (place ?? 'load');
  }

  /** Null where there is no code to break. */
  async make(tree: TreeId, { path, lines }: Cited, kind: ControlKind, scope: BreakScope): Promise<TreeId | null> {
    if (kind === 'none') return null;
    // The changed files are the same for every finding, so they are broken once.
    const key = JSON.stringify([tree, kind, scope, lines !== undefined]);
    const made = this.broken.get(key) ?? this.breakChanged(tree, kind, scope, lines && []);
    this.broken.set(key, made);
    const text = await (await this.citedSource(tree, path))?.broken(kind, scope, lines && [lines]);
    const control = text ? await this.trees.withFiles(await made, [{ path, content: Buffer.from(text) }]) : await made;
    return control === tree ? null : control;
  }

  /** For a repro that was never seen to fail. It must notice, by itself, the loss of the very function or data that is cited. */
  async toRefute(tree: TreeId, cited: Cited, kind: ControlKind): Promise<TreeId | null> {
    const { path, lines } = cited;
    const text = kind === 'calls' && lines && (await (await this.citedSource(tree, path))?.brokenAt(lines));
    if (text) return this.trees.withFiles(tree, [{ path, content: Buffer.from(text) }]);
    if (kind !== 'none') return this.make(tree, cited, kind, 'process');
    const broken = (await this.make(tree, { path }, 'load', 'process')) ?? tree;
    return this.trees.withPathsFrom(broken, await this.trees.empty(), [path]);
  }

  /** How many more calls that end the process the changed source has than it had before the change. */
  async addedExits(tree: TreeId): Promise<number> {
    const added = (await this.changedIn(tree)).filter(isCodePath).map(async (path) => {
      const [now, before] = await Promise.all([this.sourceAt(tree, path), this.sourceAt(this.base, path)]);
      return (now?.exits ?? 0) - (before?.exits ?? 0);
    });
    return (await Promise.all(added)).reduce((sum, count) => sum + count, 0);
  }

  private async breakChanged(
    tree: TreeId,
    kind: ControlKind,
    scope: BreakScope,
    cited?: CitedLines[],
  ): Promise<TreeId> {
    const brokenFile = async (path: string): Promise<{ path: string; content: Buffer }[]> => {
      const source = await this.sourceAt(tree, path);
      return source ? [{ path, content: Buffer.from(await source.broken(kind, scope, cited)) }] : [];
    };
    const files = await Promise.all((await this.changedIn(tree)).filter(isCodePath).map(brokenFile));
    return this.trees.withFiles(tree, files.flat());
  }

  /** A file that the change deletes is put back broken. */
  private async citedSource(tree: TreeId, path: string): Promise<SourceFile | null> {
    return (await this.sourceAt(tree, path)) ?? this.sourceAt(this.base, path);
  }

  private async sourceAt(tree: TreeId, path: string): Promise<SourceFile | null> {
    const bytes = path ? await this.trees.files(tree).read(path) : null;
    return bytes && SourceFile.of(path, decodeBytes(bytes));
  }
}
