import { rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../core/errors.ts';
import { Finding } from '../core/finding.ts';
import type { Progress } from '../core/progress.ts';
import { digest } from '../core/text.ts';
import { entriesIn, evict, readStored, type StoredFile, writePrivately } from './files.ts';

const LIMITS = { entries: 500, bytes: 50 * 2 ** 20 };
const CLOSED_LIFETIME_MS = 14 * 24 * 3600_000;

/** A proven finding that blocked a change, with what tells that change's work from other work. */
export const KeptFinding = z.object({
  version: z.literal(1),
  finding: Finding,
  /** The run that proved it. */
  runId: z.string(),
  /** The remote's name for the repository, since several may share one cache folder. */
  repository: z.string().nullable(),
  branch: z.string().nullable(),
  /** The cited file, and those that the blocked change touched. */
  paths: z.array(z.string()),
  /** Digests of the lines that the change added: those in the cited file, and those of them that are quoted. */
  added: z.array(z.string()),
  quoted: z.array(z.string()),
  /** The code before the change had the defect too. */
  wasThereBefore: z.boolean(),
  /** False once it is fixed, and for a generator's draft. It then counts only where its defect shows again. */
  isOpen: z.boolean(),
  /** The tree in which it was seen to be fixed. */
  fixedIn: z.string().nullable(),
});
export type KeptFinding = z.infer<typeof KeptFinding>;

/** One file for each finding, so that runs at the same time cannot lose each other's. */
export class OpenFindingStore {
  private readonly folders: string[];

  constructor(
    roots: string[],
    readonly place: () => Promise<Pick<KeptFinding, 'repository' | 'branch'>>,
    private readonly progress: Progress,
  ) {
    this.folders = roots.map((root) => join(root, 'open-findings-v1'));
  }

  /** The newest copy of each of this repository's. Damaged ones are passed over. */
  async all(): Promise<KeptFinding[]> {
    const files = this.folders.flatMap(entriesIn).sort((a, b) => a.modifiedMs - b.modifiedMs);
    const repository = files.length > 0 ? (await this.place()).repository : null;
    const kept = files.flatMap(({ path }) => {
      const each = readStored(path, KeptFinding);
      // The first folder is the clone's own, whatever its remote is called now.
      const isOwn = dirname(path) === this.folders[0] || !repository || (each?.repository ?? repository) === repository;
      return each && isOwn ? [each] : [];
    });
    return [...new Map(kept.map((each) => [nameOf({ ...each, repository }), each])).values()];
  }

  /** Never throws, so that a failed write does not lose the review. */
  save(findings: KeptFinding[]): void {
    for (const folder of findings.length > 0 ? this.folders : []) {
      try {
        for (const kept of findings) writePrivately(join(folder, nameOf(kept)), JSON.stringify(kept));
        evictFrom(folder);
      } catch (error) {
        this.progress.warn(`The proven findings could not be kept for later reviews: ${messageOf(error)}`);
      }
    }
  }
}

/** Two defects on one line share an id, so the repro is part of the name. */
function nameOf({ repository, finding: { id, repro, mutation } }: KeptFinding): string {
  return `${digest(JSON.stringify([repository, id, repro?.content, repro?.command, repro?.steps, mutation?.edits]))}.json`;
}

/** Closed findings go first. */
function evictFrom(folder: string): void {
  const ranked = entriesIn(folder).flatMap((file): StoredFile[] => {
    if (readStored(file.path, KeptFinding)?.isOpen !== false) return [file];
    if (Date.now() - file.modifiedMs < CLOSED_LIFETIME_MS)
      return [{ ...file, modifiedMs: file.modifiedMs - Date.now() }];
    rmSync(file.path, { force: true });
    return [];
  });
  evict(ranked, LIMITS);
}
