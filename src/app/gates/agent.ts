import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Change, changeBetween } from '../../change/change.ts';
import { pushedChanges } from '../../change/pushed.ts';
import { takeChange } from '../../change/sources.ts';
import { describeCheck } from '../../checks/commands/describe.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { needsFixing } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, Report } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import { describeFinding } from '../../generate/brief.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project, Revisions } from '../../git/types.ts';
import { loadRules } from '../../rules/load.ts';
import { OWN_RULES } from '../../rules/rule-files.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { entriesIn, evict, readStored, writePrivately } from '../../store/files.ts';
import type { Store } from '../../store/store.ts';
import { type Call, requireProject } from '../call.ts';
import { openFindingsFor } from '../context.ts';
import { runReview, type Subject } from '../review.ts';

const LIMITS = { entries: 200, bytes: 20 * 2 ** 20 };

const Session = z.object({
  /** How many times findings have gone back to the agent. */
  rounds: z.int(),
  /** HEAD at the last stop that was not blocked, where the agent's present work began. Null before a first commit. */
  start: z.string().nullable(),
  /** The tree with which the agent was allowed to stop, once the rounds had run out. */
  leftAt: z.string().nullable(),
});
type Session = z.infer<typeof Session>;

/** What the Stop hook keeps between its runs: each change's verdict, and where each session stands. */
class AgentMemory {
  private readonly folder: string;

  constructor(private readonly store: Store) {
    this.folder = join(store.folder, 'agent');
  }

  /** A block by a failed check is forgotten: its cause, such as a missing package, may lie outside the tree. */
  reportOn({ base, head }: Revisions): Report | null {
    const report = readStored(this.fileFor(base, head), Report);
    return report?.verdict === 'blocked' && report.checks.some(({ status }) => status === 'failed') ? null : report;
  }

  keepReport({ base, head }: Revisions, report: Report): void {
    this.write(this.fileFor(base, head), report);
  }

  session(sessionId: string): Session | null {
    return readStored(this.fileFor(sessionId), Session);
  }

  /** False if it could not be written. */
  keepSession(sessionId: string, session: Session): boolean {
    return this.write(this.fileFor(sessionId), session);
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

type Work = Change & { revisions: Revisions };

/** The tree under the commits made since `start`, less those that the remote has. Null where there are none. */
async function treeUnderOwnCommits(project: Project, head: string, start: string | null): Promise<string | null> {
  const { repository } = project;
  // They are what a push would add to a branch that stood at `start`.
  const update = `HEAD ${head} HEAD ${start ?? '0'.repeat(head.length)}`;
  const [own] = await pushedChanges(repository, await repository.history.trackedRemote(), update);
  return (own && (await takeChange(own.request, project)).revisions?.base) ?? null;
}

/** Where the work of a session that has not stopped before began. */
async function firstStart({ repository }: Project, head: string | null): Promise<string | null> {
  const upstream = head && (await repository.probe(['rev-parse', '-q', '--verify', '@{upstream}^{commit}']));
  return (head && upstream && (await repository.history.mergeBase(head, upstream))) || head;
}

/** All since `start`, whether it is committed or not. */
async function takeWork(project: Project, head: string | null, start: string | null): Promise<Work> {
  const uncommitted = await takeChange({ kind: 'uncommitted' }, project);
  const revisions = uncommitted.revisions as Revisions;
  const base = head === null || head === start ? null : await treeUnderOwnCommits(project, head, start);
  if (base === null) return { ...uncommitted, revisions };
  const change = await changeBetween(project.trees, base, revisions.head, "the agent's work, with its commits");
  return { ...change, revisions: { base, head: revisions.head } };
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

/** The edits to the rules that did not govern an agent's work. */
async function ignoredRules({ repository, trees }: Project, { revisions }: Work, { notes }: Report): Promise<string> {
  const isNew =
    !(await trees.files(revisions.base).read(CONFIG_FILE)) && existsSync(join(repository.root, CONFIG_FILE));
  const config = `${CONFIG_FILE} is not committed, or was not when this work began, so this hook does not read it, or run its checks.`;
  const edits = notes.filter((note) => note.includes(OWN_RULES) && !(isNew && note.includes(` ${CONFIG_FILE}.`)));
  return [...(isNew ? [config] : []), ...edits].join(' ');
}

/** Reviews an agent's work when it stops, and sends it back up to three times. */
export async function reviewAgentStop(call: Call, { sessionId, personHasSpoken }: AgentStop): Promise<StopDecision> {
  const memory = new AgentMemory(call.store);
  const project = requireProject(call);
  const head = await findCommit(project.repository, 'HEAD');
  const unblocked: Session = { rounds: 0, start: head, leftAt: null };
  const session = memory.session(sessionId) ?? { ...unblocked, start: await firstStart(project, head) };
  const wasBlocked = session.rounds > 0;
  const change = await takeWork(project, head, session.start);
  const { revisions } = change;
  if (change.files.length === 0) {
    memory.keepSession(sessionId, unblocked);
    const forPerson = 'the blocked change was pushed, undone or put aside, so there is nothing to review.';
    return wasBlocked && !personHasSpoken ? { forPerson } : {};
  }
  // A review that fails, or is killed, must not move the start.
  memory.keepSession(sessionId, session);

  const stored = memory.reportOn(revisions);
  const isOutdated = stored && (await openFindingsFor(call, change))?.all().some(({ runId }) => runId > stored.id);
  const known = isOutdated ? null : stored;
  const choose = async (): Promise<Subject> => ({ change, rules: await loadRules(call, { change, trust: 'agent' }) });
  const report = known ?? (await runReview(call, choose)).run.report;
  const aboutRules = await ignoredRules(project, change, report);
  const reasons = report.reasons.join(' ');
  const details = `\`sreview show ${report.id}\` has the report. ${aboutRules}`.trimEnd();
  if (report.verdict === 'incomplete')
    return { forPerson: `the review is INCOMPLETE. ${reasons} ${details}`, isIncomplete: true };
  if (!known) memory.keepReport(revisions, report);
  if (report.verdict === 'pass') {
    memory.keepSession(sessionId, unblocked);
    const forPerson = `the change passed${report.model ? ' review' : ', with nothing for a model to read'}. ${details}`;
    return known && !wasBlocked ? {} : { forPerson };
  }

  const startsAfresh = personHasSpoken && session.leftAt && session.leftAt !== revisions.head;
  const rounds = startsAfresh ? 0 : session.rounds;
  if (rounds >= MAX_ROUNDS) {
    memory.keepSession(sessionId, { ...session, leftAt: revisions.head });
    return { forPerson: `the change is still BLOCKED after ${rounds} rounds, and needs you. ${reasons} ${details}` };
  }
  const isCounted = memory.keepSession(sessionId, { ...session, rounds: rounds + 1, leftAt: null });
  // With no count of the rounds, the agent could be sent back for ever.
  if (!isCounted && !personHasSpoken)
    return {
      forPerson: `the change is BLOCKED, and needs you, since the rounds cannot be counted in ${call.store.folder}. ${reasons}`,
    };
  return { forAgent: feedback(report, rounds + 1), forPerson: aboutRules };
}
