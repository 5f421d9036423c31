import * as z from 'zod';
import { SEVERITIES } from '../core/finding.ts';
import type { TreeId, Trees } from '../git/types.ts';
import { parseJsonFile } from './parse.ts';

export const DISMISSALS_FILE = '.sreview-dismissals.json';

const Dismissal = z.object({
  id: z.string(),
  reason: z.string(),
  path: z.string().optional(),
  rule: z.string().optional(),
  quote: z.string().optional(),
  title: z.string().optional(),
  severity: z.enum(SEVERITIES).optional(),
  proven: z.boolean().optional(),
});
export type Dismissal = z.infer<typeof Dismissal>;

const DismissalsFile = z.object({ version: z.literal(1).default(1), dismissals: z.array(Dismissal).default([]) });

export function parseDismissals(bytes: Uint8Array | null): Dismissal[] {
  return bytes ? parseJsonFile(bytes, DISMISSALS_FILE, DismissalsFile).dismissals : [];
}

export function formatDismissals(dismissals: Dismissal[]): string {
  return `${JSON.stringify({ version: 1, dismissals }, null, 2)}\n`;
}

/** For all that a reviewer can read or run, since the file holds the author's reasons. */
export async function withoutDismissals(trees: Trees, tree: TreeId): Promise<TreeId> {
  const hasFile = (await trees.files(tree).read(DISMISSALS_FILE)) !== null;
  return hasFile ? trees.withPathsFrom(tree, await trees.empty(), [DISMISSALS_FILE]) : tree;
}
