import * as z from 'zod';
import { requireProject } from '../../app/call.ts';
import { findFinding } from '../../app/findings.ts';
import { nextAfterReview } from '../../app/next.ts';
import type { Format } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import { type Run, reportsOf } from '../../core/run.ts';
import { findPatchRun, loadPatch } from '../../loop/journal.ts';
import { inertJson } from '../../report/inert.ts';
import { FINDING_FORMATS, renderFinding } from '../../report/render.ts';
import { type Handler, type TerminalCall, withTerminal } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import {
  type Destination,
  destinationsOf,
  emit,
  materialOf,
  OutputFlags,
  packetText,
  put,
  writeResult,
} from '../io/output.ts';
import { print, stdoutStyle } from '../io/streams.ts';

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

/** False if a file could not be written. */
async function showFinding(
  id: string,
  flags: ShowFlags,
  destinations: Destination[],
  call: TerminalCall,
): Promise<boolean> {
  const found = await findFinding(id, call);
  if (!found) {
    const remedy = "List the runs with `sreview runs`, or the newest one's findings with `sreview show`.";
    throw new UsageError('unusable-run', `There is no run "${id}", and no finding with that id.`, remedy);
  }
  const { finding, run } = found;
  const isForARun = flags.packet || flags.patch || flags.round !== undefined;
  if (isForARun || destinations.some(({ format }) => !FINDING_FORMATS.includes(format))) {
    const cause = `${id} is a finding, which is shown only as ${FINDING_FORMATS.join(', ')}.`;
    throw new UsageError('invalid-option', cause, `For the rest, name its run: sreview show ${run?.id ?? 'RUN'}`);
  }
  const next = run?.kind === 'review' ? await nextAfterReview(run, call, { only: finding }) : [];
  let whole = true;
  for (const { format, file } of destinations) {
    const style = file === null ? stdoutStyle() : { color: false };
    const content = await renderFinding(format, finding, { verbose: true, next, ...style });
    if (file === null) print(content);
    else if (!writeResult(file, content, call)) whole = false;
  }
  return whole;
}

export const run: Handler = ([id], options) => {
  const flags = ShowFlags.parse(options);
  const destinations = destinationsOf(flags.html ? { format: 'html', output: [flags.html, ...flags.output] } : flags);
  return withTerminal(options, async (call) => {
    const { runs } = call.store;
    const isRun = id === undefined || runs.has(id);
    const shown = isRun ? show(runs.find(id), flags, destinations, call) : showFinding(id, flags, destinations, call);
    return unlessUndelivered(EXIT.pass, await shown);
  });
};
