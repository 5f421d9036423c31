import type { Packet } from '../../core/run.ts';
import { count } from '../../core/text.ts';
import { inertJson } from '../../report/inert.ts';
import type { Preview } from '../../review/preview.ts';
import type { TerminalCall } from '../command.ts';
import { EXIT, unlessUndelivered } from '../exit-codes.ts';
import { type Destination, put } from './output.ts';
import { inert } from './streams.ts';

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
  const written = destinations.map((destination) =>
    put(destination.format === 'json' ? inertJson(preview) : previewText(preview), destination, call),
  );
  return unlessUndelivered(EXIT.pass, written.every(Boolean));
}
