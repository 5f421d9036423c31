import { describeCheck } from '../../checks/commands/describe.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { needsFixing } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, type Report } from '../../core/report.ts';
import { describeFinding } from '../../generate/brief.ts';
import { findCommit } from '../../git/revisions.ts';
import { type Call, requireProject } from '../call.ts';
import { acceptedDismissals, noteReported, waysOut } from './agent-dismissals.ts';
import { AgentMemory, type Session } from './agent-memory.ts';
import { notesOnRules, reviewWork } from './agent-review.ts';
import { firstStart, startAt, takeWork } from './agent-work.ts';

interface AgentStop {
  sessionId: string;
  /** This is the agent's first stop since the person last wrote. */
  personHasSpoken: boolean;
  /** The agent says that a hook has sent it back. Some agents say neither. */
  isSentBack: boolean;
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

/** Reviews an agent's work when it stops, and sends it back up to three times. */
export async function reviewAgentStop(call: Call, stop: AgentStop): Promise<StopDecision> {
  const { sessionId, personHasSpoken, isSentBack } = stop;
  const memory = new AgentMemory(call.store);
  const project = requireProject(call);
  const head = await findCommit(project.repository, 'HEAD');
  const unblocked: Session = { rounds: 0, leftAt: null, ...(await startAt(project, head)) };
  const before = memory.session(sessionId) ?? { ...unblocked, ...(await firstStart(project, head)) };
  const wasBlocked = before.rounds > 0;
  const isNewTurn = personHasSpoken || (!isSentBack && (!wasBlocked || before.leftAt !== null));
  const accepted = acceptedDismissals(memory, project.repository.root, isNewTurn);
  const change = await takeWork(project, head, before);
  const session = { ...before, own: change.own };
  const { revisions } = change;
  if (change.files.length === 0) {
    memory.keepSession(sessionId, unblocked);
    const forPerson = 'the blocked change was undone or put aside, so there is nothing to review.';
    return wasBlocked && !personHasSpoken ? { forPerson } : {};
  }
  // A review that fails, or is killed, must not move the start.
  memory.keepSession(sessionId, session);

  const { report, isKnown } = await reviewWork(call, change, accepted);
  if (report.verdict !== 'pass') noteReported(memory, report);
  const aboutRules = await notesOnRules(project, change, report, 'hook');
  const reasons = report.reasons.join(' ');
  const details = `\`sreview show ${report.id}\` has the report. ${aboutRules}`.trimEnd();
  if (report.verdict === 'incomplete')
    return { forPerson: `the review is INCOMPLETE. ${reasons} ${details}`, isIncomplete: true };
  if (report.verdict === 'pass') {
    memory.keepSession(sessionId, unblocked);
    const forPerson = `the change passed${report.model ? ' review' : ', with nothing for a model to read'}. ${details}`;
    return isKnown && !wasBlocked ? {} : { forPerson };
  }

  const startsAfresh = personHasSpoken && session.leftAt && session.leftAt !== revisions.head;
  const rounds = startsAfresh ? 0 : session.rounds;
  if (rounds >= MAX_ROUNDS) {
    memory.keepSession(sessionId, { ...session, leftAt: revisions.head });
    return {
      forPerson: `the change is still BLOCKED after ${rounds} rounds, and needs you. ${reasons} ${details} ${waysOut(report)}`,
    };
  }
  const isCounted = memory.keepSession(sessionId, { ...session, rounds: rounds + 1, leftAt: null });
  // With no count of the rounds, the agent could be sent back for ever.
  if (!isCounted && !personHasSpoken)
    return {
      forPerson: `the change is BLOCKED, and needs you, since the rounds cannot be counted in ${call.store.folder}. ${reasons}`,
    };
  const forPerson = startsAfresh ? `the change is still BLOCKED. ${details} ${waysOut(report)}` : aboutRules;
  return { forAgent: feedback(report, rounds + 1), forPerson };
}
