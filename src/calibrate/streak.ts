import { join } from 'node:path';
import * as z from 'zod';
import { formatNumbered } from '../change/format.ts';
import { messageOf } from '../core/errors.ts';
import { addUsage, type Report } from '../core/report.ts';
import { digest } from '../core/text.ts';
import type { Review, ReviewRequest, Services } from '../review/request.ts';
import { reviewChange } from '../review/review.ts';
import { decide } from '../review/verdict.ts';
import type { Policy } from '../rules/load.ts';
import type { Cache } from '../store/cache.ts';
import { readStored, writePrivately } from '../store/files.ts';
import type { Canary } from './canary.ts';
import type { CalibrationSetup } from './stage.ts';

/** This many approvals in a row, and the reviewer may be approving whatever it is shown. */
export const SUSPICIOUS_STREAK = 5;
const REMEMBERED_CHANGES = 200;

const Stored = z.object({ version: z.literal(1), length: z.int().nonnegative(), changes: z.array(z.string()) });

/** Approvals since the reviewer last found anything. `changes` has digests of the latest, so that none counts twice. */
type Streak = z.infer<typeof Stored>;

export const NO_STREAK: Streak = { version: 1, length: 0, changes: [] };

const fileIn = (stateFolder: string): string => join(stateFolder, 'streak.json');

export function readStreak(stateFolder: string): Streak {
  return readStored(fileIn(stateFolder), Stored) ?? NO_STREAK;
}

export function writeStreak(stateFolder: string, streak: Streak): void {
  writePrivately(fileIn(stateFolder), JSON.stringify(streak));
}

const reviewerFound = ({ findings }: Report): boolean => findings.some(({ source }) => source === 'reviewer');

/** A pass in which a model read the change, now or for the cache, and found nothing at all. */
function isBareApproval(report: Report): boolean {
  return report.model !== null && report.verdict === 'pass' && !reviewerFound(report);
}

/** Gives the same object for a review that says nothing new about the reviewer. */
export function streakAfter(streak: Streak, { report, files }: Pick<Review, 'report' | 'files'>): Streak {
  if (report.usage.requests === 0) return streak;
  if (reviewerFound(report)) return streak.length === 0 ? streak : NO_STREAK;
  if (!isBareApproval(report)) return streak;
  const change = digest(files.map((file) => digest(formatNumbered(file))).join());
  if (streak.changes.includes(change)) return streak;
  return { version: 1, length: streak.length + 1, changes: [...streak.changes, change].slice(-REMEMBERED_CHANGES) };
}

/** Holds writes back, so that an approval is not cached until the canary has tested the reviewer. */
function deferred(cache: Cache): Cache & { commit(): void } {
  const pending = new Map<string, unknown>();
  return {
    ...cache,
    set: (key, value) => void pending.set(key, value),
    commit(): void {
      for (const [key, value] of pending) cache.set(key, value);
    },
  };
}

function withWarning(report: Report, { length }: Streak): Report {
  const warning = `The reviewer has approved ${length} different changes in a row with no finding. Check that it can catch a bug with \`sreview calibrate\`.`;
  return { ...report, notes: [...report.notes, warning] };
}

function withCanary(report: Report, { outcome, message, usage }: Canary, policy: Policy): Report {
  const list = outcome === 'approved' || outcome === 'incomplete' ? 'gaps' : 'notes';
  return decide({ ...report, [list]: [...report[list], message], usage: addUsage(report.usage, usage) }, policy);
}

/** A review, with a warning after a streak of bare approvals, and then with `canary` on a test of the reviewer. */
export async function watchedReview(
  request: ReviewRequest,
  services: Services,
  stateFolder: string,
  openSetup: (model: string) => Promise<CalibrationSetup>,
): Promise<Review> {
  const { model } = request;
  if (!model) return reviewChange(request, services);
  const keep = (streak: Streak): void => {
    try {
      writeStreak(stateFolder, streak);
    } catch (error) {
      services.progress.warn(`The streak of approvals could not be stored: ${messageOf(error)}`);
    }
  };
  const testReviewer = async (): Promise<Canary> => {
    services.progress.modelStep('Testing the reviewer on a change with a known bug');
    const { sendCanary } = await import('./canary.ts');
    return sendCanary(await openSetup(model), request.useTools);
  };

  const canaryOn = services.settings.canary;
  const canaryMayFollow = canaryOn && readStreak(stateFolder).length + 1 >= SUSPICIOUS_STREAK;
  const held = canaryMayFollow && services.cache ? deferred(services.cache) : null;
  const review = await reviewChange(request, { ...services, cache: held ?? services.cache });

  // Read afresh, since another run may have ended while this one was reviewing.
  const before = readStreak(stateFolder);
  const streak = streakAfter(before, review);
  if (streak !== before) keep(streak);

  const suspicious = streak.length >= SUSPICIOUS_STREAK && isBareApproval(review.report);
  const canary = suspicious && canaryOn ? await testReviewer() : null;
  if (canary?.outcome !== 'approved') held?.commit();
  if (!suspicious) return review;

  const caught = canary?.outcome === 'caught';
  if (caught) keep(NO_STREAK);
  const report = caught ? review.report : withWarning(review.report, streak);
  return { ...review, report: canary ? withCanary(report, canary, request.policy) : report };
}
