import * as z from 'zod';
import { requireProject } from '../../app/call.ts';
import type { Format } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import { type Run, reportsOf } from '../../core/run.ts';
import { findPatchRun, loadPatch } from '../../loop/journal.ts';
import { inertJson } from '../../report/inert.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { type Destination, destinationsOf, emit, materialOf, OutputFlags, packetText, put } from '../io/output.ts';

const ShowFlags = OutputFlags.extend({
  packet: z.boolean().optional(),
  patch: z.boolean().optional(),
  round: z.number().optional(),
  html: z.string().optional(),
});
type ShowFlags = z.infer<typeof ShowFlags>;

function onlyRound(run: Run, round: number | undefined): Run {
  if (round === undefined || (run.kind === 'review' && round === 1)) return run;
  const chosen = run.kind !== 'review' && run.result.rounds.find((candidate) => candidate.round === round);
  if (chosen) return { ...run, result: { ...run.result, rounds: [chosen], bestRound: round } };
  const remedy = `See its rounds with \`sreview show ${run.id}\`.`;
  throw new UsageError('unusable-run', `Run ${run.id} has no round ${round}.`, remedy);
}

function reviewIn(run: Run): Run {
  const [report] = reportsOf(run);
  return report ? { version: 1, id: run.id, createdAt: run.createdAt, kind: 'review', revisions: null, report } : run;
}

/** Nothing is added to the packets' own bytes, so what says which is which goes to stderr. */
function packetsText(run: Run, format: Format, call: TerminalCall): string {
  const packets = materialOf(run, call).flatMap(({ round, packets }) =>
    packets.map((packet) => ({ round, ...packet })),
  );
  if (format === 'json') return inertJson({ version: 1, packets });
  if (packets.length !== 1)
    call.progress.note(`This run sent ${packets.length} packets. --format json keeps them apart.`);
  return packets.map(packetText).join('');
}

/** False if a file could not be written. */
async function show(stored: Run, flags: ShowFlags, destinations: Destination[], call: TerminalCall): Promise<boolean> {
  if (flags.patch) {
    const place = { ...call, project: requireProject(call) };
    const { start, tree } = await loadPatch(findPatchRun(stored.id, call.store), flags.round ?? null, place);
    const bytes = await place.project.trees.diff(start, tree);
    return put(destinations, call, () => bytes);
  }
  const shown = onlyRound(stored, flags.round);
  if (flags.packet) return put(destinations, call, (format) => packetsText(shown, format, call));
  // The page needs the round's number to find its diff. Every other format shows the round's own report.
  const asReview = flags.round !== undefined && destinations.every(({ format }) => format !== 'html');
  return emit(asReview ? reviewIn(shown) : shown, destinations, call, flags.verbose);
}

export const run: Handler = ([id], options) => {
  const flags = ShowFlags.parse(options);
  const destinations = destinationsOf(flags.html ? { format: 'html', output: [flags.html, ...flags.output] } : flags);
  return withTerminal(options, async (call) =>
    unlessUndelivered(EXIT.pass, await show(call.store.runs.find(id), flags, destinations, call)),
  );
};
