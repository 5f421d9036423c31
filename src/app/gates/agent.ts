import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../change/change.ts';
import { describeCheck } from '../../checks/commands/describe.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { needsFixing } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, type Report } from '../../core/report.ts';
import { describeFinding } from '../../generate/brief.ts';
import { findCommit } from '../../git/revisions.ts';
import type { Project } from '../../git/types.ts';
import { DISMISSALS_FILE } from '../../rules/dismissals.ts';
import { loadRules } from '../../rules/load.ts';
import { OWN_RULES } from '../../rules/rule-files.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { type Call, requireProject } from '../call.ts';
import { openFindingsFor } from '../context.ts';
import { runReview, type Subject } from '../review.ts';
import { acceptedDismissals, noteReported, waysOut } from './agent-dismissals.ts';
import { AgentMemory, type Session } from './agent-memory.ts';
import { firstStart, startAt, takeWork, type Work } from './agent-work.ts';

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

/** The edits to the rules that did not govern an agent's work, and the dismissals that did. */
async function notesOnRules({ repository, trees }: Project, { revisions }: Work, report: Report): Promise<string> {
  const { notes, findings } = report;
  const isNew =
    !(await trees.files(revisions.base).read(CONFIG_FILE)) && existsSync(join(repository.root, CONFIG_FILE));
  const config = `${CONFIG_FILE} is not committed, or was not when this work began, so this hook does not read it, or run its checks.`;
  const dismissed = findings.filter((finding) => finding.dismissed !== null).map(({ id }) => id);
  const toldApart = [...(isNew ? [CONFIG_FILE] : []), ...(dismissed.length > 0 ? [DISMISSALS_FILE] : [])];
  const edits = notes.filter(
    (note) => note.includes(OWN_RULES) && !toldApart.some((name) => note.includes(` ${name}.`)),
  );
  const used = dismissed.length > 0 ? [`Dismissed: ${dismissed.join(', ')}.`] : [];
  return [...(isNew ? [config] : []), ...edits, ...used].join(' ');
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

  const key = [revisions.base, revisions.head, await gitStateOf(change, project), JSON.stringify(accepted)];
  const stored = memory.reportOn(key);
  const isOutdated =
    stored && (await (await openFindingsFor(call, change))?.all())?.some(({ runId }) => runId > stored.id);
  const known = isOutdated ? null : stored;
  const choose = async (): Promise<Subject> => {
    const rules = await loadRules(call, { change, trust: 'agent' });
    const policy = { ...rules.policy, dismissals: [...rules.policy.dismissals, ...accepted] };
    return { change, rules: { ...rules, policy } };
  };
  const report = known ?? (await runReview(call, choose)).run.report;
  if (report.verdict !== 'pass') noteReported(memory, report);
  const aboutRules = await notesOnRules(project, change, report);
  const reasons = report.reasons.join(' ');
  const details = `\`sreview show ${report.id}\` has the report. ${aboutRules}`.trimEnd();
  if (report.verdict === 'incomplete')
    return { forPerson: `the review is INCOMPLETE. ${reasons} ${details}`, isIncomplete: true };
  if (!known) memory.keepReport(key, report);
  if (report.verdict === 'pass') {
    memory.keepSession(sessionId, unblocked);
    const forPerson = `the change passed${report.model ? ' review' : ', with nothing for a model to read'}. ${details}`;
    return known && !wasBlocked ? {} : { forPerson };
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

/** What a check can learn from git that the change's two trees do not say: HEAD, and the base commit or the index. */
async function gitStateOf({ commits }: Change, project: Project): Promise<string> {
  const head = await findCommit(project.repository, commits?.head ?? 'HEAD');
  return `${head} ${commits ? commits.base : await project.trees.ofIndex()}`;
}
