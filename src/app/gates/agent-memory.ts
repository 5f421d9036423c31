import { join } from 'node:path';
import * as z from 'zod';
import { Report } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import type { Revisions } from '../../git/types.ts';
import { entriesIn, evict, readStored, writePrivately } from '../../store/files.ts';

const LIMITS = { entries: 200, bytes: 20 * 2 ** 20 };

const Dispute = z.object({
  /** How many times findings have gone back to the agent. */
  rounds: z.int(),
  /** The commit that the blocked change started from. Null before a repository's first. */
  start: z.string().nullable(),
  /** The tree with which the agent was allowed to stop, once the rounds had run out. */
  leftAt: z.string().nullable(),
});
export type Dispute = z.infer<typeof Dispute>;

/** What the Stop hook keeps between its runs: each change's verdict, and each session's open dispute. */
export class AgentMemory {
  private readonly folder: string;

  constructor(stateFolder: string) {
    this.folder = join(stateFolder, 'agent');
  }

  /** A block by a failed check is forgotten: its cause, such as a missing package, may lie outside the tree. */
  reportOn({ base, head }: Revisions): Report | null {
    const report = readStored(this.fileFor(base, head), Report);
    return report?.verdict === 'blocked' && report.checks.some(({ status }) => status === 'failed') ? null : report;
  }

  keepReport({ base, head }: Revisions, report: Report): void {
    this.write(this.fileFor(base, head), report);
  }

  disputeIn(sessionId: string): Dispute | null {
    return readStored(this.fileFor(sessionId), Dispute);
  }

  keepDispute(sessionId: string, dispute: Dispute | null): void {
    this.write(this.fileFor(sessionId), dispute);
  }

  private fileFor(...key: string[]): string {
    return join(this.folder, `${digest(...key)}.json`);
  }

  private write(file: string, value: unknown): void {
    writePrivately(file, JSON.stringify(value));
    evict(entriesIn(this.folder), LIMITS);
  }
}
