import { changeBetween } from '../change/change.ts';
import { isCodePath, isTestPath } from '../change/file-kinds.ts';
import { checkResult } from '../checks/commands/check.ts';
import type { FileChange } from '../core/diff.ts';
import { UsageError } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import type { CheckResult } from '../core/report.ts';
import type { Patch } from '../core/run.ts';
import { listSome } from '../core/text.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { type Protection, protectedAmong } from '../rules/protected.ts';
import type { Masker } from '../secrets/masker.ts';

/** Rust keeps its unit tests in the file that they test. */
const INLINE_TEST = /#\[(\w+::)?test\b/;

export interface Contracts extends Protection {
  requireTests: boolean;
  /** With --fix, the code from before the user's change. */
  base: TreeId | null;
}

function addedText(file: FileChange): string {
  return file.hunks
    .flatMap((hunk) => hunk.lines.flatMap((line) => (line.kind === 'added' ? line.text : [])))
    .join('\n');
}

/** What a patch must meet besides the checks. Each breach is a failed check, so that no round can pass with one. */
export async function breachesOf(
  patch: Patch,
  contracts: Contracts,
  { trees, masker }: { trees: Trees; masker: Masker },
): Promise<CheckResult[]> {
  const breach = (name: string, paths: string[] = []): CheckResult => {
    const note = prompt(`generate/contracts#${name}`, { paths: paths.join(', ') });
    return checkResult({ kind: 'contract', name, command: '', status: 'failed', note });
  };
  if (patch.tree === patch.start) return [breach('not-empty')];
  if (patch.tree === contracts.base) return [breach('not-undone')];

  const paths = await trees.changedPaths(patch.start, patch.tree);
  const change = await changeBetween(trees, patch.start, patch.tree, 'the patch').catch((error: unknown) => {
    if (error instanceof UsageError && error.code === 'input-too-large') return null;
    throw error;
  });
  if (!change) return [breach('not-too-large', [listSome(paths, 50)])];
  const { files } = change;
  const touched = protectedAmong(paths, contracts);
  const masked = files.filter((file) => masker.restore(addedText(file), '') === null).map(({ path }) => path);
  const hasCode = files.some((file) => isCodePath(file.path) && file.added > 0);
  const hasTest = files.some((file) => (isTestPath(file.path) && file.added > 0) || INLINE_TEST.test(addedText(file)));

  return [
    ...(touched.length > 0 ? [breach('protected-paths', touched)] : []),
    ...(masked.length > 0 ? [breach('no-masks', masked)] : []),
    ...(contracts.requireTests && hasCode && !hasTest ? [breach('tests-required')] : []),
  ];
}
