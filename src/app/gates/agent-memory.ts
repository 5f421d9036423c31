import { join } from 'node:path';
import * as z from 'zod';
import { Report } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import { entriesIn, evict, readStored, writePrivately } from '../../store/files.ts';
import type { Store } from '../../store/store.ts';
import { WorkStart } from './agent-work.ts';

const LIMITS = { entries: 200, bytes: 20 * 2 ** 20 };

const Session = WorkStart.extend({
  /** How many times findings have gone back to the agent. */
  rounds: z.int(),
  /** The tree with which the agent was allowed to stop, once the rounds had run out. */
  leftAt: z.string().nullable(),
});
export type Session = z.infer<typeof Session>;

/** Kept for the next MCP server only this long, since later commits to the same files would join the work. */
const PROVEN_WORK_MS = 24 * 60 * 60 * 1000;

/** Work in which an MCP server proved a bug: the commit that it starts from, and the files at fault. */
const ProvenWork = z.object({ start: z.string(), paths: z.array(z.string()), savedAt: z.number() });
export type ProvenWork = z.infer<typeof ProvenWork>;

/** What tells the person's dismissals from an agent's. The repository's sessions share it. */
const DismissalLog = z.object({
  /** The ids of the findings that kept a stop from passing. */
  reported: z.array(z.string()),
  /** Digests of the dismissals that `sreview dismiss` has made since the last stop, and of those that count. */
  pending: z.array(z.string()),
  accepted: z.array(z.string()),
  /** Digests of those that were made at a person's terminal. */
  byPerson: z.array(z.string()).optional(),
});
type DismissalLog = z.infer<typeof DismissalLog>;

/** What is kept between reviews of an agent's work: each change's verdict, and where each of the Stop hook's sessions stands. */
export class AgentMemory {
  private readonly folder: string;

  constructor(private readonly store: Store) {
    this.folder = join(store.folder, 'agent');
  }

  /** A block by a failed check is forgotten: its cause, such as a missing package, may lie outside the tree. */
  reportOn(key: string[]): Report | null {
    const report = readStored(this.fileFor(...key), Report);
    return report?.verdict === 'blocked' && report.checks.some(({ status }) => status === 'failed') ? null : report;
  }

  keepReport(key: string[], report: Report): void {
    this.write(this.fileFor(...key), report);
  }

  dismissalLog(): DismissalLog | null {
    return readStored(join(this.folder, 'dismissals.json'), DismissalLog);
  }

  keepDismissalLog(log: DismissalLog): void {
    this.write(join(this.folder, 'dismissals.json'), log);
  }

  session(sessionId: string): Session | null {
    return readStored(this.fileFor(sessionId), Session);
  }

  /** False if it could not be written. */
  keepSession(sessionId: string, session: Session): boolean {
    return this.write(this.fileFor(sessionId), session);
  }

  /** For one worktree, newest first. */
  provenWork(root: string): ProvenWork[] {
    const stored = readStored(this.fileFor('proven', root), z.array(ProvenWork)) ?? [];
    return stored.filter(({ savedAt }) => Date.now() - savedAt < PROVEN_WORK_MS);
  }

  keepProvenWork(root: string, work: ProvenWork[]): void {
    this.write(this.fileFor('proven', root), work);
  }

  private fileFor(...key: string[]): string {
    return join(this.folder, `${digest(...key)}.json`);
  }

  private write(file: string, value: unknown): boolean {
    return this.store.tryWrite(() => {
      writePrivately(file, JSON.stringify(value));
      evict(entriesIn(this.folder), LIMITS);
    });
  }
}
