import { join } from 'node:path';
import { orElse } from '../../core/errors.ts';
import { readIfThere } from '../../core/files.ts';
import { isAboutTestChange, needsFixing } from '../../core/finding.ts';
import type { Report } from '../../core/report.ts';
import { digest } from '../../core/text.ts';
import { DISMISSALS_FILE, type Dismissal, parseDismissals } from '../../rules/dismissals.ts';
import type { AgentMemory } from './agent-memory.ts';

const MAX_LOGGED = 500;

const keyOf = ({ id, reason, path, rule, quote, severity, proven }: Dismissal): string =>
  digest(JSON.stringify([id, reason, path, rule, quote, severity, proven]));

const newest = (keys: string[]): string[] => [...new Set(keys)].slice(0, MAX_LOGGED);

export function noteReported(memory: AgentMemory, { findings, gaps }: Report): void {
  const { reported = [], pending = [], accepted = [], byPerson } = memory.dismissalLog() ?? {};
  // An open finding whose repro cannot run is named only in a gap.
  const ids = [
    ...findings.filter(needsFixing).map(({ id }) => id),
    ...(gaps.join().match(/(?<=sreview dismiss )\w+/g) ?? []),
  ];
  memory.keepDismissalLog({ reported: newest([...ids, ...reported]), pending, accepted, byPerson });
}

export type Dismisser = 'person' | 'agent' | 'unknown';

/** Where it may be an agent's, only a finding that a stop has reported is noted, so none is dismissed ahead of its review. */
export function noteDismissal(memory: AgentMemory, dismissal: Dismissal, by: Dismisser): void {
  const log = memory.dismissalLog() ?? { reported: [], pending: [], accepted: [] };
  const byPerson = by === 'person' ? newest([keyOf(dismissal), ...(log.byPerson ?? [])]) : log.byPerson;
  if (by === 'person' || (by === 'unknown' && log.reported.includes(dismissal.id)))
    memory.keepDismissalLog({ ...log, pending: newest([keyOf(dismissal), ...log.pending]), byPerson });
}

function dismissalsAmong(keys: string[], root: string): Dismissal[] {
  // Breaking the file must not be a way to cancel the review.
  const dismissals = orElse(() => parseDismissals(readIfThere(join(root, DISMISSALS_FILE))), []);
  return dismissals.filter((dismissal) => keys.includes(keyOf(dismissal)));
}

/**
 * The working tree's dismissals that count as the person's. A noted one is accepted at a turn's first stop. One that
 * appears while the agent is being sent back may be the agent's, and is dropped.
 */
export function acceptedDismissals(memory: AgentMemory, root: string, isNewTurn: boolean): Dismissal[] {
  const log = memory.dismissalLog();
  if (!log) return [];
  const accepted = newest([...(isNewTurn ? log.pending : []), ...log.accepted]);
  memory.keepDismissalLog({ ...log, pending: [], accepted });
  return dismissalsAmong(accepted, root);
}

/** Where it is not known whose turn it is: those that a stop has accepted, and those made at a person's terminal. */
export function personsDismissals(memory: AgentMemory, root: string): Dismissal[] {
  const { accepted = [], byPerson = [] } = memory.dismissalLog() ?? {};
  return dismissalsAmong([...accepted, ...byPerson], root);
}

/** How the person can end a block. */
export function waysOut({ findings }: Report): string {
  const blocking = findings.filter((finding) => finding.blocking);
  const commands = blocking.map(({ id }) => `\`sreview dismiss ${id} --reason "…"\``).join(', ');
  return [
    'It blocks later tasks too, until it is fixed or undone.',
    commands && `If a finding is wrong, run ${commands} in your own terminal, before your next message.`,
    blocking.some(isAboutTestChange) && 'To let the agent change tests, start it with SREVIEW_ALLOW_TEST_CHANGES=1.',
  ]
    .filter(Boolean)
    .join(' ');
}
