import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Change, changeBetween } from '../../change/change.ts';
import { pushedChanges } from '../../change/pushed.ts';
import { takeChange } from '../../change/sources.ts';
import { describeCheck } from '../../checks/commands/runner.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { needsFixing } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, Report } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import { describeFinding } from '../../generate/brief.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project, Revisions } from '../../git/types.ts';
import { loadRules } from '../../rules/load.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { entriesIn, evict, readStored, writePrivately } from '../../store/files.ts';
import { type Call, requireProject } from '../call.ts';
import { runReview, type Subject } from '../review.ts';

const LIMITS = { entries: 200, bytes: 20 * 2 ** 20 };

const Dispute = z.object({
  /** How many times findings have gone back to the agent. */
  rounds: z.int(),
  /** The commit that the blocked change started from. Null before a repository's first. */
  start: z.string().nullable(),
  /** The tree with which the agent was allowed to stop, once the rounds had run out. */
  leftAt: z.string().nullable(),
});
type Dispute = z.infer<typeof Dispute>;

/** What the Stop hook keeps between its runs: each change's verdict, and each session's open dispute. */
class AgentMemory {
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

interface Work {
  change: Change & { revisions: Revisions };
  /** The commit that it started from. */
  start: string | null;
}

/** The tree under the commits made since `start`, less those that the remote has. Null where there are none. */
async function treeUnderOwnCommits(project: Project, head: string, start: string | null): Promise<string | null> {
  const { repository } = project;
  // They are what a push would add to a branch that stood at `start`.
  const update = `HEAD ${head} HEAD ${start ?? '0'.repeat(head.length)}`;
  const [own] = await pushedChanges(repository, await repository.history.trackedRemote(), update);
  return (own && (await takeChange(own.request, project)).revisions?.base) ?? null;
}

/** The uncommitted work. Committing a blocked change must not end its review, so a dispute adds the commits since. */
async function takeWork(project: Project, dispute: Dispute | null): Promise<Work> {
  const uncommitted = await takeChange({ kind: 'uncommitted' }, project);
  const revisions = uncommitted.revisions as Revisions;
  const head = await findCommit(project.repository, 'HEAD');
  const start = dispute ? dispute.start : head;
  const base = head === null || head === start ? null : await treeUnderOwnCommits(project, head, start);
  if (base === null) return { change: { ...uncommitted, revisions }, start };
  const change = await changeBetween(project.trees, base, revisions.head, "the agent's work, with its commits");
  return { change: { ...change, revisions: { base, head: revisions.head } }, start };
}

interface AgentStop {
  sessionId: string;
  /** This is the agent's first stop since the person last wrote. */
  personHasSpoken: boolean;
}

export interface StopDecision {
  /** What the agent must fix before it may stop. */
  forAgent?: string;
  forPerson?: string | null;
  isIncomplete?: boolean;
}

function feedback(report: Report, round: number): string {
  const findings = report.findings.filter(blockedByScoresAlone(report) ? needsFixing : ({ blocking }) => blocking);
  const failed = report.checks.filter(({ status }) => status === 'failed');
  const evidence = [...failed.map(describeCheck), ...findings.map(describeFinding)].join('\n\n');
  return prompt('hook/blocked', { round, rounds: MAX_ROUNDS, reasons: report.reasons.join(' '), evidence });
}

/** Why the config on disk is not the one that governs an agent's work, if it is not. */
async function unusedConfig(
  { repository, trees }: Project,
  { files, revisions }: Work['change'],
): Promise<string | null> {
  const isCommitted = (await trees.files(revisions.base).read(CONFIG_FILE)) !== null;
  if (isCommitted && files.some(({ path }) => path === CONFIG_FILE))
    return `The edit to ${CONFIG_FILE} was not committed before this work, so the older version governs.`;
  const isNew = !isCommitted && existsSync(join(repository.root, CONFIG_FILE));
  return isNew ? `${CONFIG_FILE} is not committed, so this hook does not read it, or run its checks.` : null;
}

/** Reviews an agent's work when it stops, and sends it back up to three times. */
export async function reviewAgentStop(call: Call, { sessionId, personHasSpoken }: AgentStop): Promise<StopDecision> {
  const memory = new AgentMemory(call.store.folder);
  const dispute = memory.disputeIn(sessionId);
  const project = requireProject(call);
  const { change, start } = await takeWork(project, personHasSpoken || dispute?.leftAt ? null : dispute);
  const { revisions } = change;
  if (change.files.length === 0) {
    if (!dispute) return {};
    memory.keepDispute(sessionId, null);
    const forPerson = 'the blocked change was pushed, undone or put aside, so there is nothing to review.';
    return personHasSpoken ? {} : { forPerson };
  }

  const known = memory.reportOn(revisions);
  const choose = async (): Promise<Subject> => ({ change, rules: await loadRules(call, { change, trust: 'agent' }) });
  const report = known ?? (await runReview(call, choose)).run.report;
  const aboutConfig = await unusedConfig(project, change);
  const reasons = report.reasons.join(' ');
  const details = [`\`sreview show ${report.id}\` has the report.`, aboutConfig].filter(Boolean).join(' ');
  if (report.verdict === 'incomplete')
    return { forPerson: `the review is INCOMPLETE. ${reasons} ${details}`, isIncomplete: true };
  if (!known) memory.keepReport(revisions, report);
  if (report.verdict === 'pass') {
    if (dispute) memory.keepDispute(sessionId, null);
    const forPerson = `the change passed${report.model ? ' review' : ', with nothing for a model to read'}. ${details}`;
    return known && !dispute ? {} : { forPerson };
  }

  const startsAfresh = personHasSpoken && dispute?.leftAt && dispute.leftAt !== revisions.head;
  const rounds = startsAfresh ? 0 : (dispute?.rounds ?? 0);
  if (rounds >= MAX_ROUNDS) {
    memory.keepDispute(sessionId, { rounds, start, leftAt: revisions.head });
    return { forPerson: `the change is still BLOCKED after ${rounds} rounds, and needs you. ${reasons} ${details}` };
  }
  memory.keepDispute(sessionId, { rounds: rounds + 1, start, leftAt: null });
  return { forAgent: feedback(report, rounds + 1), forPerson: aboutConfig };
}
