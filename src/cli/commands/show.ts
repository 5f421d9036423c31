import * as z from 'zod';
import { requireProject } from '../../app/call.ts';
import { UsageError } from '../../core/errors.ts';
import { type Run, reportsOf } from '../../core/run.ts';
import { findPatchRun, loadPatch } from '../../loop/journal.ts';
import { inertJson } from '../../report/inert.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { type Destination, destinationsOf, emit, OutputFlags, put } from '../io/output.ts';
import { packetText } from '../io/preview.ts';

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
function showPackets(run: Run, destination: Destination, call: TerminalCall): boolean {
  const rounds = run.kind === 'review' ? [1] : run.result.rounds.map(({ round }) => round);
  const packets = rounds.flatMap((round) =>
    (call.store.runs.material(run.id, round)?.packets ?? []).map((packet) => ({ round, ...packet })),
  );
  if (destination.format === 'json') return put(inertJson({ version: 1, packets }), destination, call);
  if (packets.length !== 1)
    call.progress.note(`This run sent ${packets.length} packets. --format json keeps them apart.`);
  return put(packets.map(packetText).join(''), destination, call);
}

export const run: Handler = ([id], options) => {
  const flags = ShowFlags.parse(options);
  const destinations = destinationsOf(flags.html ? { format: 'html', output: [flags.html, ...flags.output] } : flags);
  return withTerminal(options, async (call) => {
    const stored = call.store.runs.find(id);
    let written: boolean[];
    if (flags.patch) {
      const project = requireProject(call);
      const { start, tree } = await loadPatch(findPatchRun(stored.id, call.store), flags.round ?? null, {
        ...call,
        project,
      });
      const bytes = await project.trees.diff(start, tree);
      written = destinations.map((destination) => put(bytes, destination, call));
    } else if (flags.packet) {
      written = destinations.map((destination) => showPackets(onlyRound(stored, flags.round), destination, call));
    } else {
      const shown = onlyRound(stored, flags.round);
      // The page needs the round's number to find its diff. Every other format shows the round's own report.
      const asReview = flags.round !== undefined && destinations.every(({ format }) => format !== 'html');
      written = [await emit(asReview ? reviewIn(shown) : shown, destinations, call, flags.verbose)];
    }
    return unlessUndelivered(EXIT.pass, written.every(Boolean));
  });
};
