import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeCheck } from '../../checks/commands/runner.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { stands } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, type Report } from '../../core/report.ts';
import { describeFinding } from '../../generate/brief.ts';
import type { Project } from '../../git/types.ts';
import { loadRules } from '../../rules/load.ts';
import { CONFIG_FILE } from '../../rules/settings.ts';
import { type Call, requireProject } from '../call.ts';
import { runReview, type Subject } from '../review.ts';
import { AgentMemory } from './agent-memory.ts';
import { takeWork, type Work } from './agent-work.ts';

export interface AgentStop {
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
  const findings = report.findings.filter(blockedByScoresAlone(report) ? stands : ({ blocking }) => blocking);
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
