import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import { type Run, reportsOf } from '../core/run.ts';
import { inertJson } from '../report/inert.ts';
import { EXIT, unlessUndelivered } from './exit-codes.ts';
import { type Destination, destinationsOf, emit, put } from './io/output.ts';
import { packetText } from './io/preview.ts';
import type { Handler } from './program.ts';
import { OutputFlags } from './wiring/flags.ts';
import { findPatchRun, loadPatch } from './wiring/patches.ts';
import { requireProject, type Session, withSession } from './wiring/session.ts';

const ShowFlags = OutputFlags.extend({
  packet: z.boolean().optional(),
  patch: z.boolean().optional(),
  round: z.number().optional(),
  html: z.string().optional(),
});

function onlyRound(run: Run, round: number | undefined): Run {
  if (round === undefined || (run.kind === 'review' && round === 1)) return run;
  const chosen = run.kind === 'review' ? undefined : run.result.rounds.find((candidate) => candidate.round === round);
  if (!chosen || run.kind === 'review')
    throw new UsageError(
      'unusable-run',
      `Run ${run.id} has no round ${round}.`,
      `See its rounds with \`sreview show ${run.id}\`.`,
    );
  return { ...run, result: { ...run.result, rounds: [chosen], bestRound: round } };
}

function reviewIn(run: Run): Run {
  const [report] = reportsOf(run);
  return report ? { version: 1, id: run.id, createdAt: run.createdAt, kind: 'review', revisions: null, report } : run;
}

/** Nothing is added to the packets' own bytes, so what says which is which goes to stderr. */
function showPackets(run: Run, destination: Destination, session: Session): boolean {
  const rounds = run.kind === 'review' ? [1] : run.result.rounds.map(({ round }) => round);
  const packets = rounds.flatMap((round) =>
    (session.runs.material(run.id, round)?.packets ?? []).map((packet) => ({ round, ...packet })),
  );
  if (destination.format === 'json') return put(inertJson({ version: 1, packets }), destination, session);
  if (packets.length !== 1)
    session.terminal.note(`This run sent ${packets.length} packets. --format json keeps them apart.`);
  return put(packets.map(packetText).join(''), destination, session);
}

export const run: Handler = ([id], options) => {
  const flags = ShowFlags.parse(options);
  const destinations = destinationsOf(flags.html ? { format: 'html', output: [flags.html, ...flags.output] } : flags);
  return withSession(flags, async (session) => {
    const stored = session.runs.find(id);
    let written: boolean[];
    if (flags.patch) {
      const { start, tree } = await loadPatch(findPatchRun(stored.id, session), flags.round ?? null, session);
      const bytes = await requireProject(session).trees.diff(start, tree);
      written = destinations.map((destination) => put(bytes, destination, session));
    } else if (flags.packet) {
      written = destinations.map((destination) => showPackets(onlyRound(stored, flags.round), destination, session));
    } else {
      const shown = onlyRound(stored, flags.round);
      // The page needs the round's number to find its diff. Every other format shows the round's own report.
      const asReview = flags.round !== undefined && destinations.every(({ format }) => format !== 'html');
      written = [await emit(asReview ? reviewIn(shown) : shown, destinations, session, flags.verbose)];
    }
    return unlessUndelivered(EXIT.pass, written.every(Boolean));
  });
};
