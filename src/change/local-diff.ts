import type { TreeId, Trees } from '../git/types.ts';

const INDEX_LINES = /(?<=\n)index ([0-9a-f]+)\.\.([0-9a-f]+)/g;

/**
 * Whether `given` is byte for byte git's diff of these trees, but for how far it shortens ids. That is so for a plain
 * `git diff | sreview review`, and saves applying the diff and reading it a second time.
 */
export async function isDiffOf(trees: Trees, base: TreeId, head: TreeId, given: Buffer): Promise<boolean> {
  const text = given.toString('latin1');
  const digits = /\nindex ([0-9a-f]+)\./.exec(text)?.[1]?.length;
  if (base === head || digits === undefined) return false;
  // Full ids never make a diff three times as long. A failure is left for the long way round to meet and report.
  const own = await trees.textDiff(base, head, given.length * 3).catch(() => null);
  const shortened = (_: string, before: string, after: string): string =>
    `index ${before.slice(0, digits)}..${after.slice(0, digits)}`;
  return own?.toString('latin1').replace(INDEX_LINES, shortened) === text;
}
