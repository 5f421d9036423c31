import { maskChange } from '../change/mask.ts';
import { hidesCode, skipReasons } from '../change/skip.ts';
import type { Document } from '../rules/criteria.ts';
import type { Masker } from '../secrets/masker.ts';
import type { PacketSource } from './packet.ts';
import type { ReviewRequest, Services } from './types.ts';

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

export async function abilitiesFor(
  request: ReviewRequest,
  { execution, repros }: Services,
): Promise<PacketSource['abilities']> {
  const placed = request.change.revisions !== null;
  const look = placed && request.useTools;
  const prove = placed && Boolean(await repros());
  return { look, prove, appUrl: (look && prove && execution?.app?.url) || null };
}
