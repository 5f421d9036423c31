import { accessSync, constants, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { nextAfterReview } from '../../app/next.ts';
import { parseDiff } from '../../change/parse.ts';
import { FORMATS, type Format } from '../../core/choices.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { type Packet, type RoundMaterial, type Run, reportsOf, resultOf } from '../../core/run.ts';
import { count } from '../../core/text.ts';
import { inertJson } from '../../report/inert.ts';
import { render } from '../../report/render.ts';
import type { Preview } from '../../review/preview.ts';
import { type TerminalCall, trustHere } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { inert, print, printExact, stdoutStyle } from './streams.ts';

export const OutputFlags = z.object({
  format: z.enum(FORMATS).default('text'),
  output: z.array(z.string()).default([]),
  verbose: z.boolean().optional(),
  dryRun: z.boolean().optional(),
});
export type OutputFlags = z.infer<typeof OutputFlags>;

/** A null file is stdout. */
export interface Destination {
  format: Format;
  file: string | null;
}

export function checkWritable(file: string): void {
  let nearest = resolve(file);
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    if (statSync(nearest).isDirectory() === (nearest === resolve(file)))
      throw new Error('a folder or file is in the way');
    accessSync(nearest, constants.W_OK);
  } catch (error) {
    throw new UsageError('unwritable-file', `${file} cannot be written: ${messageOf(error)}.`, 'Choose another path.');
  }
}

/** Checked before any money is spent. `--output FILE` takes the place of stdout; `--output FORMAT=FILE` adds to it. */
export function destinationsOf({ format, output }: Pick<OutputFlags, 'format' | 'output'>): Destination[] {
  const named = output.map((value): Destination & { own: boolean } => {
    const [, name, file = value] = /^(\w+)=(.+)$/s.exec(value) ?? [];
    const chosen = name === undefined ? format : FORMATS.find((known) => known === name);
    if (!chosen)
      throw new UsageError(
        'invalid-option',
        `--output names an unknown format, "${name}".`,
        `The formats are: ${FORMATS.join(', ')}.`,
      );
    if (file !== '-') checkWritable(file);
    return { format: chosen, file: file === '-' ? null : file, own: name !== undefined && file !== '-' };
  });
  return named.every(({ own }) => own) ? [{ format, file: null }, ...named] : named;
}

async function renderRun(
  run: Run,
  { format, file }: Destination,
  call: TerminalCall,
  verbose: boolean,
): Promise<string> {
  const result = resultOf(run);
  const hasAdvice = run.kind === 'review' && (format === 'text' || format === 'html');
  const next = hasAdvice
    ? await nextAfterReview(run, call, { inCi: trustHere() === 'ci', isWhole: verbose || format === 'html' })
    : [];
  if (format !== 'html') {
    return render(format, result, { verbose, next, ...(file === null ? stdoutStyle() : { color: false }) });
  }
  const { renderPage } = await import('../../report/html/page.ts');
  const rounds = materialOf(run, call).map(({ round, diff, packets }) => ({
    round,
    files: parseDiff(Buffer.from(diff)).files,
    packets,
  }));
  const screenshots = new Map<string, Buffer>();
  for (const name of reportsOf(run).flatMap((report) => report.browser?.screenshots ?? [])) {
    const bytes = call.store.runs.attachment(run.id, name);
    if (bytes) screenshots.set(name, bytes);
  }
  return renderPage({ result, task: run.kind === 'review' ? null : run.task, rounds, screenshots, next });
}

/** False if the file could not be written. */
export function writeResult(
  file: string,
  content: string | Buffer,
  call: TerminalCall,
  flag: 'w' | 'a' = 'w',
): boolean {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { flag });
    return true;
  } catch (error) {
    call.progress.warn(`${file} could not be written: ${messageOf(error)}`);
    return false;
  }
}

/** Writes content that is no report to each destination. False if a file could not be written. */
export function put(
  destinations: Destination[],
  call: TerminalCall,
  contentIn: (format: Format) => string | Buffer,
): boolean {
  let whole = true;
  for (const { format, file } of destinations) {
    if (file === null) printExact(contentIn(format));
    else if (!writeResult(file, contentIn(format), call)) whole = false;
  }
  return whole;
}

/** What was kept of each round. A review is round 1. */
export function materialOf(run: Run, { store }: TerminalCall): (RoundMaterial & { round: number })[] {
  const rounds = run.kind === 'review' ? [1] : run.result.rounds.map(({ round }) => round);
  return rounds.map((round) => ({ round, diff: '', packets: [], ...store.runs.material(run.id, round) }));
}

/** Writes a run to each destination. What cannot go to its file goes to stdout, and then the answer is false. */
export async function emit(
  run: Run,
  destinations: Destination[],
  call: TerminalCall,
  verbose = false,
): Promise<boolean> {
  call.progress.stop();
  let stdoutIsFree = destinations.every(({ file }) => file !== null);
  let whole = true;
  for (const destination of destinations) {
    const content = await renderRun(run, destination, call, verbose);
    if (destination.file === null) print(content);
    else if (!writeResult(destination.file, content, call)) {
      if (stdoutIsFree) print(content);
      stdoutIsFree = false;
      whole = false;
    }
  }
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (summary && destinations.some(({ format }) => format === 'github')) {
    writeResult(summary, await render('markdown', resultOf(run), { color: false, verbose }), call, 'a');
  }
  if (stdoutIsFree) call.progress.note(`Wrote ${destinations.map(({ file }) => file).join(', ')}.`);
  return whole;
}

export const packetText = ({ system, shared, part }: Packet): string => system + shared + part;

function previewText({ files, packets, estimate, notes, model }: Preview): string {
  const cost = estimate.costUsd === null ? 'of unknown price' : `about $${estimate.costUsd.toFixed(2)}`;
  const lines = [
    ...packets.map((packet, index) => `===== packet ${index + 1} of ${packets.length}\n${packetText(packet)}`),
    ...files.map(
      ({ path, added, removed, reason }) => `${path}  +${added} -${removed}${reason ? `  skipped: ${reason}` : ''}`,
    ),
    ...notes,
    `Dry run: nothing was sent. ${count(packets.length, 'conversation')}${model ? ` with ${model}` : ''} would begin with about ${estimate.inputTokens} tokens, ${cost}. Look-ups add to that.`,
  ];
  return `${inert(lines.join('\n'))}\n`;
}

/** A dry run has no verdict, so it has only two forms: JSON, and text for every other format. */
export function emitPreview(preview: Preview, destinations: Destination[], call: TerminalCall): number {
  call.progress.stop();
  const written = put(destinations, call, (format) => (format === 'json' ? inertJson(preview) : previewText(preview)));
  return unlessUndelivered(EXIT.pass, written);
}
