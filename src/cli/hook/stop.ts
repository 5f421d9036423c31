import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import * as z from 'zod';
import { describeCheck } from '../../checks/commands/runner.ts';
import { MAX_ROUNDS } from '../../core/choices.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { stands } from '../../core/finding.ts';
import { prompt } from '../../core/prompts.ts';
import { blockedByScoresAlone, type Report } from '../../core/report.ts';
import { clip } from '../../core/text.ts';
import { describeFinding } from '../../generate/brief.ts';
import { findRepository } from '../../git/repository.ts';
import { inertJson } from '../../report/inert.ts';
import { parseJsonFile } from '../../rules/parse.ts';
import { EXIT } from '../exit-codes.ts';
import { stdinHasInput } from '../io/stdin.ts';
import { inert, print } from '../io/streams.ts';
import type { Handler } from '../program.ts';
import { Flags } from '../wiring/flags.ts';
import { requireProject, type Session, withSession } from '../wiring/session.ts';
import { hookAdvice, unusedConfig } from './advice.ts';
import { AgentMemory } from './agent-memory.ts';
import { takeWork } from './agent-work.ts';
import { configureHook, reviewForHook } from './review.ts';

/** The transcript's path and the agent's last message come too. They are dropped here, unread. */
const StopEvent = z.object({
  session_id: z.string(),
  cwd: z.string().optional(),
  /** False at the first stop after the person has spoken. */
  stop_hook_active: z.boolean().optional(),
});
type StopEvent = z.infer<typeof StopEvent>;

/** `reason` goes to the agent, and `systemMessage` to the person. */
interface Answer {
  decision?: 'block';
  reason?: string;
  systemMessage?: string;
}

const tell = (text: string): Answer => ({ systemMessage: inert(`sreview: ${clip(text, 2000)}`) });
const advised = (text: string): string => [text, ...hookAdvice(text, 'agent')].join(' ');

function feedback(report: Report, round: number): string {
  const findings = report.findings.filter(blockedByScoresAlone(report) ? stands : ({ blocking }) => blocking);
  const evidence = [
    ...report.checks.filter(({ status }) => status === 'failed').map(describeCheck),
    ...findings.map(describeFinding),
  ];
  return prompt('hook/blocked', {
    round,
    rounds: MAX_ROUNDS,
    reasons: report.reasons.join(' '),
    evidence: evidence.join('\n\n'),
  });
}

async function answer(event: StopEvent, flags: Flags, session: Session): Promise<Answer> {
  const memory = new AgentMemory(session.stateFolder);
  const dispute = memory.disputeIn(event.session_id);
  const personHasSpoken = event.stop_hook_active === false;
  const project = requireProject(session);
  const { change, start } = await takeWork(project, personHasSpoken || dispute?.leftAt ? null : dispute);
  const { revisions } = change;
  if (change.files.length === 0) {
    if (!dispute) return {};
    memory.keepDispute(event.session_id, null);
    return personHasSpoken
      ? {}
      : tell('the blocked change was pushed, undone or put aside, so there is nothing to review.');
  }

  const known = memory.reportOn(revisions);
  const review = async (): Promise<Report> => {
    const configuration = await configureHook(session, flags, { change, caller: 'agent' });
    return (await reviewForHook(change, { session, flags, configuration })).report;
  };
  const report = known ?? (await review());
  const aboutConfig = await unusedConfig(project, change);
  const details = [`\`sreview show ${report.id}\` has the report.`, aboutConfig].filter(Boolean).join(' ');
  if (report.verdict === 'incomplete') {
    return tell(`the review is INCOMPLETE. ${advised(report.reasons.join(' '))} ${details}`);
  }
  if (!known) memory.keepReport(revisions, report);
  if (report.verdict === 'pass') {
    if (dispute) memory.keepDispute(event.session_id, null);
    return known && !dispute
      ? {}
      : tell(`the change passed${report.model ? ' review' : ', with nothing for a model to read'}. ${details}`);
  }

  const startsAfresh = personHasSpoken && dispute?.leftAt && dispute.leftAt !== revisions.head;
  const rounds = startsAfresh ? 0 : (dispute?.rounds ?? 0);
  if (rounds >= MAX_ROUNDS) {
    memory.keepDispute(event.session_id, { rounds, start, leftAt: revisions.head });
    return tell(
      `the change is still BLOCKED after ${rounds} rounds, and needs you. ${report.reasons.join(' ')} ${details}`,
    );
  }
  memory.keepDispute(event.session_id, { rounds: rounds + 1, start, leftAt: null });
  return { decision: 'block', reason: feedback(report, rounds + 1), ...(aboutConfig && tell(aboutConfig)) };
}

/** The agent may have moved to another worktree of the project, or have wandered out of it. */
async function folderOf({ cwd }: StopEvent): Promise<string> {
  if (!cwd || cwd === process.cwd() || !existsSync(cwd)) return process.cwd();
  const [home, there] = await Promise.all([
    findRepository(process.cwd(), process.env),
    findRepository(cwd, process.env),
  ]);
  return home === null || home.commonDir === there?.commonDir ? cwd : process.cwd();
}

/** Faults are answers too, because an agent takes exit 2 as an order to go on. */
export const run: Handler = async (_args, options) => {
  try {
    const event = parseJsonFile(
      stdinHasInput() ? await buffer(process.stdin) : Buffer.from(''),
      "the hook's input",
      StopEvent,
    );
    const work = async (session: Session): Promise<number> => {
      print(inertJson(await answer(event, Flags.parse(options), session)));
      return EXIT.pass;
    };
    return await withSession({ quiet: true }, work, await folderOf(event));
  } catch (error) {
    const remedy = error instanceof UsageError ? ` ${error.remedy}` : '';
    print(inertJson(tell(`the change was NOT reviewed. ${advised(messageOf(error) + remedy)}`)));
    return EXIT.pass;
  }
};
