import { maskChange } from '../change/mask.ts';
import { hidesCode, skipReasons } from '../change/skip.ts';
import { type Part, splitChange } from '../change/split.ts';
import { UsageError } from '../core/errors.ts';
import { LEAST_ROOM, promptCharacterLimit, tokensFor } from '../model/size.ts';
import type { Document } from '../rules/criteria.ts';
import type { Masker } from '../secrets/masker.ts';
import { buildPacket, type PacketSource } from './packet.ts';
import { packetSize } from './parts.ts';
import type { ReviewRequest, Services } from './types.ts';

/** Below this, a part could not hold one function. The model then says that the packet is too long. */
const MIN_PART_CHARACTERS = 2000;
/** A thousand lines of ordinary code take a quarter of this. */
const MAX_PART_CHARACTERS = 240_000;

const HIDDEN_CODE = 'source code that git takes for binary, so it could not be read';

export interface Plan extends Pick<PacketSource, 'files' | 'skipped' | 'contextWindow' | 'criteria' | 'requirements'> {
  /** Among `skipped`, the files that should have been read. */
  unreadable: Set<string>;
  secrets: { path: string; line: number; kind: string }[];
}

export function maskDocuments(documents: Document[], masker: Masker): Promise<Document[]> {
  return Promise.all(documents.map(async ({ name, text }) => ({ name, text: await masker.mask(text) })));
}

/** Masks what will be sent, and decides what will not be. */
export async function planReview(request: ReviewRequest, { settings, trees, masker }: Services): Promise<Plan> {
  const { change } = request;
  const before = change.revisions && trees?.files(change.revisions.base);
  const [{ files, added }, skipped] = await Promise.all([
    maskChange(change.files, masker),
    skipReasons(change.files, {
      ignore: settings.ignore,
      readBefore: async (path) => (await before?.read(path)) ?? null,
    }),
  ]);
  const unreadable = new Set(
    files.filter((file) => !skipped.has(file.path) && hidesCode(file)).map(({ path }) => path),
  );
  for (const path of unreadable) skipped.set(path, HIDDEN_CODE);
  return {
    files,
    skipped,
    contextWindow: settings.contextWindow,
    unreadable,
    secrets: added,
    criteria: await maskDocuments(request.criteria, masker),
    requirements: await maskDocuments(request.requirements, masker),
  };
}

export function partsOf(source: PacketSource, { settings }: Services): Part[] {
  const overhead = packetSize(buildPacket(source, { kind: 'part', files: [] }));
  refuseIfCrowded(source, overhead);
  const room = promptCharacterLimit(settings.contextWindow ?? null) - overhead;
  return splitChange(
    source.files.filter((file) => !source.skipped.has(file.path)),
    { lines: settings.partLines, characters: Math.min(MAX_PART_CHARACTERS, Math.max(MIN_PART_CHARACTERS, room)) },
  );
}

/** No split can help where what every part carries already fills the window. */
function refuseIfCrowded({ contextWindow, criteria, requirements, checks }: PacketSource, overhead: number): void {
  if (!contextWindow || tokensFor(overhead + MIN_PART_CHARACTERS) + LEAST_ROOM <= contextWindow) return;
  const outputs = checks.map(({ name, output }) => ({ name: `the output of ${name}`, text: output }));
  const [largest] = [...criteria, ...requirements, ...outputs].sort(
    (one, other) => other.text.length - one.text.length,
  );
  const cause = `The instructions, criteria, requirements and test output take about ${tokensFor(overhead)} tokens, which leaves no room for the diff in a window of ${contextWindow}.`;
  throw largest
    ? new UsageError(
        'input-too-large',
        `${cause} The largest is ${largest.name}, at about ${tokensFor(largest.text.length)}.`,
        'Shorten it, or raise --context-window if the model allows.',
      )
    : new UsageError('input-too-large', cause, 'Raise --context-window, or choose a model with a larger one.');
}

export async function abilitiesFor(
  request: ReviewRequest,
  { execution }: Services,
): Promise<PacketSource['abilities']> {
  const placed = request.change.revisions !== null;
  const look = placed && request.useTools;
  const prove = placed && Boolean(await execution?.repros());
  return { look, prove, appUrl: (look && prove && execution?.app?.url) || null };
}
