// Refuses a change from its outline, where its number of lines alone puts it over the cost cap.
import { type Change, selectedFiles } from '../change/change.ts';
import { reviewedAmong } from '../change/skip.ts';
import { fewestParts } from '../change/split.ts';
import { Report } from '../core/report.ts';
import { DISMISSALS_FILE } from '../rules/dismissals.ts';
import { reviewerModel } from '../rules/settings.ts';
import { pathsInCache } from './cache.ts';
import { fileReport, gapsIn } from './merge.ts';
import { TOOL_CHARACTERS } from './parts.ts';
import type { Services } from './request.ts';
import { blankReport } from './review.ts';

/** A space, a marker and a line end. Its text does not count, since masking may shorten that. */
const LEAST_LINE_CHARACTERS = 3;

const NOTHING_RAN =
  'No check, guard or secret scan ran either. --no-model runs those, and --dry-run gives the whole estimate.';

/** Null unless the whole estimate is sure to be over the cap too. */
export async function refuseOversize(id: string, outline: Change, services: Services): Promise<Report | null> {
  const { settings, trees, cache, models } = services;
  if (!settings.useModel) return null;
  const base = outline.revisions && trees?.files(outline.revisions.base);
  const readBefore = async (path: string): Promise<Buffer | null> => (await base?.read(path)) ?? null;
  const reviewed = new Set(await reviewedAmong(outline.files, { ignore: settings.ignore, readBefore }));
  const cached = cache && pathsInCache(cache);
  const due = selectedFiles(outline).filter(
    (file) => reviewed.has(file) && file.path !== DISMISSALS_FILE && !cached?.has(file.path),
  );

  const parts = fewestParts(due, settings.partLines);
  if (parts === 0) return null;
  const lines = due.reduce((sum, { added, removed }) => sum + added + removed, 0);
  const size = TOOL_CHARACTERS + Math.floor((lines * LEAST_LINE_CHARACTERS) / parts);
  const fault = models.budget.refuse(reviewerModel(settings, 0), Array(parts * settings.reviewers).fill(size), true);
  if (!fault) return null;
  // A missing key is wrong usage, whatever the size.
  await models.provider();

  const counted = new Set(due);
  const files = outline.files.map((file) =>
    counted.has(file)
      ? fileReport(file, 'failed', fault.message)
      : fileReport(file, 'skipped', 'not counted towards the cost, and not read'),
  );
  const gaps = gapsIn(files, []);
  const notes = [...outline.notes, NOTHING_RAN];
  const blank = { ...blankReport(id, outline.description), paths: outline.selection?.paths };
  return Report.parse({ ...blank, verdict: 'incomplete', reasons: gaps, gaps, files, notes });
}
