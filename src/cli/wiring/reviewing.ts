import type { Change } from '../../change/change.ts';
import { formatUnified } from '../../change/format.ts';
import { maskChange } from '../../change/mask.ts';
import { messageOf } from '../../core/errors.ts';
import { Report } from '../../core/report.ts';
import type { ReviewRun } from '../../core/run.ts';
import { digest } from '../../core/text.ts';
import { fileReport } from '../../review/merge.ts';
import { blankReport } from '../../review/review.ts';
import type { Review, ReviewRequest, Services } from '../../review/types.ts';
import { discoverCriteria } from '../../rules/criteria.ts';
import { reviewerModel } from '../../rules/settings.ts';
import { type Configuration, readTestOutput } from './configure.ts';
import type { Flags } from './flags.ts';
import { watchedReview } from './rubber-stamp.ts';
import { checksOf } from './services.ts';
import { acceptAsFault, type Session } from './session.ts';

/** Everything that a command has opened in order to review. */
export interface Reviewing {
  session: Session;
  flags: Flags;
  configuration: Configuration;
  services: Services;
}

export async function requestFor(
  id: string,
  change: Change,
  { flags, configuration, services }: Reviewing,
): Promise<ReviewRequest> {
  const { rules, settings, policy, requirements } = configuration;
  const paths = change.files.flatMap((file) => (file.oldPath ? [file.path, file.oldPath] : file.path));
  const criteria = [...(await discoverCriteria(rules, paths)), ...configuration.criteria];
  const checks = checksOf(settings.checks);
  const leftOut = !flags.exec && (checks.length > 0 || settings.app.start !== undefined);
  // The output is masked and cut as it is read, so the masker must know the change's secrets by then.
  if (flags.testOutput.length > 0) await maskChange(change.files, services.masker);
  return {
    id,
    change,
    criteria,
    requirements,
    checks: flags.exec ? checks : [],
    supplied: await readTestOutput(flags.testOutput, services.masker),
    policy,
    model: flags.model === false ? null : reviewerModel(settings, 0),
    useTools: flags.tools,
    notes: [...rules.notes(), ...(leftOut ? ['The configured checks were not run, because of --no-exec.'] : [])],
  };
}

/** What a review holds the change to, besides the policy, by which a stored report can be judged again. */
export function standardOf({ criteria }: ReviewRequest, { settings }: Services): string {
  return digest(JSON.stringify([criteria, settings.guards, settings.knownFailing]));
}

const warnedOfStore = new WeakSet<Session>();

/** A store that cannot be written must not cost the user the result. */
export function storing(session: Session, write: () => void): boolean {
  try {
    write();
    return true;
  } catch (error) {
    if (!warnedOfStore.has(session)) session.terminal.warn(`The run could not be stored: ${messageOf(error)}`);
    warnedOfStore.add(session);
    return false;
  }
}

/** One review, with its diff, packets and screenshots kept as round `round` of the request's run. */
export async function reviewAndKeep(request: ReviewRequest, round: number, reviewing: Reviewing): Promise<Review> {
  const { session } = reviewing;
  const review = await watchedReview(request, reviewing);
  storing(session, () => {
    session.runs.saveMaterial(request.id, round, {
      diff: formatUnified(review.files),
      packets: review.packets,
      standard: standardOf(request, reviewing.services),
    });
    for (const [name, bytes] of review.screenshots) session.runs.attach(request.id, name, bytes);
  });
  return review;
}

export function keepReviewRun(report: Report, change: Change | null, session: Session): ReviewRun {
  const run: ReviewRun = {
    version: 1,
    id: report.id,
    kind: 'review',
    createdAt: new Date().toISOString(),
    revisions: change?.revisions ?? null,
    report: { ...report, durationMs: Math.round(process.uptime() * 1000) },
  };
  storing(session, () => session.runs.save(run));
  return run;
}

/** For a fault that nothing below could turn into a report, such as a full disk. */
export function reportOfFault(id: string, change: Change | null, error: unknown, session: Session): Report {
  acceptAsFault(error, session);
  const gaps = [`The review could not be finished: ${messageOf(error)}`];
  const files = (change?.files ?? []).map((file) => fileReport(file, 'failed', messageOf(error)));
  return Report.parse({
    ...blankReport(id, change?.description ?? 'not read'),
    verdict: 'incomplete',
    reasons: gaps,
    gaps,
    files,
  });
}
