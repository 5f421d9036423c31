import * as z from 'zod';
import type { Change } from '../change/change.ts';
import { type ChangeRequest, takeChange } from '../change/sources.ts';
import { isTimeout, UsageError } from '../core/errors.ts';
import type { Report } from '../core/report.ts';
import type { ReviewRun } from '../core/run.ts';
import { count } from '../core/text.ts';
import { previewReview } from '../review/preview.ts';
import { newRunId } from '../store/runs.ts';
import { exitCodeOf, unlessUndelivered } from './exit-codes.ts';
import { type Destination, destinationsOf, emit } from './io/output.ts';
import { emitPreview } from './io/preview.ts';
import { readInput, stdinHasInput } from './io/stdin.ts';
import type { Handler } from './program.ts';
import { configure, defaultCaller } from './wiring/configure.ts';
import { Flags } from './wiring/flags.ts';
import { keepReviewRun, reportOfFault, requestFor, reviewAndKeep } from './wiring/reviewing.ts';
import { openServices } from './wiring/services.ts';
import { type Session, withSession } from './wiring/session.ts';

const ReviewFlags = Flags.extend({
  staged: z.boolean().optional(),
  base: z.string().optional(),
  diff: z.string().optional(),
  allowEmpty: z.boolean().optional(),
  post: z.literal('github').optional(),
  pr: z.number().optional(),
});
type ReviewFlags = z.infer<typeof ReviewFlags>;

async function requestedChange(
  range: string | undefined,
  flags: ReviewFlags,
  session: Session,
): Promise<ChangeRequest> {
  const named = [range, flags.staged && '--staged', flags.base && '--base', flags.diff && '--diff'].filter(Boolean);
  if (named.length > 1)
    throw new UsageError('invalid-option', `${named.join(' and ')} each name a change.`, 'Give only one of them.');
  if (flags.staged) return { kind: 'staged' };
  if (flags.base) return { kind: 'base', ref: flags.base };
  if (range !== undefined && range !== '-') return { kind: 'range', range };
  const file = flags.diff ?? (range === '-' || stdinHasInput() ? '-' : null);
  if (file === null) return { kind: 'default' };
  return {
    kind: 'diff',
    bytes: await readInput(file, '--diff', 'a diff', session),
    name: file === '-' ? 'stdin' : file,
  };
}

async function chooseChange(range: string | undefined, flags: ReviewFlags, session: Session): Promise<Change> {
  const request = await requestedChange(range, flags, session);
  const change = await takeChange(request, session.project);
  if (request.kind === 'diff' && change.files.length === 0 && !flags.allowEmpty) {
    throw new UsageError(
      'empty-change',
      `The diff from ${request.name} is empty, which is also how a failed \`git diff\` looks.`,
      'Give --allow-empty if that is expected, or name the change: a range, --staged or --base REF.',
    );
  }
  session.terminal.note(`Reviewing ${change.description} (${count(change.files.length, 'file')}).`);
  return change;
}

/** Gives the step that posts. The pull request is looked for now, before anything is spent. */
async function prepareToPost(
  flags: ReviewFlags,
  session: Session,
): Promise<(run: ReviewRun, shown: Destination[]) => Promise<void>> {
  const { findPullRequest, postToGitHub } = await import('../hosts/github/post.ts');
  const target = findPullRequest(process.env, flags.pr ?? null);
  return async (run, shown) => {
    // A review that ran out of time must still be heard of, so only Ctrl-C stops this.
    const signal = isTimeout(session.signal.reason) ? AbortSignal.timeout(60_000) : session.signal;
    const { outcome, message } = await postToGitHub(run.report, target, { progress: session.terminal, signal });
    session.terminal[outcome === 'posted' ? 'note' : 'warn'](message);
    // Annotations would spoil any other format on stdout, and would be doubled where they are one.
    const onlyText = shown.every(({ file, format }) => (file === null ? format === 'text' : format !== 'github'));
    if (outcome !== 'posted' && onlyText) await emit(run, [{ format: 'github', file: null }], session);
  };
}

export const run: Handler = ([range], options) => {
  const flags = ReviewFlags.parse(options);
  const destinations = destinationsOf(flags);
  if (!flags.exec && (flags.test.length > 0 || flags.appStart)) {
    throw new UsageError(
      'invalid-option',
      '--no-exec runs nothing, but a command was given to run.',
      'Drop one of them, or use --test-output.',
    );
  }

  return withSession(flags, async (session) => {
    session.limitTime(flags.timeout);
    const post = flags.post && !flags.dryRun ? await prepareToPost(flags, session) : null;
    const id = newRunId();
    let change: Change | null = null;
    let report: Report;
    try {
      change = await chooseChange(range, flags, session);
      const configuration = await configure(session, flags, { change, caller: defaultCaller() });
      const reviewing = {
        session,
        flags,
        configuration,
        services: await openServices(session, flags, configuration.settings),
      };
      const request = await requestFor(id, change, reviewing);
      if (flags.dryRun) return emitPreview(await previewReview(request, reviewing.services), destinations, session);
      ({ report } = await reviewAndKeep(request, 1, reviewing));
    } catch (error) {
      report = reportOfFault(id, change, error, session);
    }
    const stored = keepReviewRun(report, change, session);
    const delivered = await emit(stored, destinations, session, flags.verbose);
    session.limitTime(undefined);
    await post?.(stored, destinations);
    return unlessUndelivered(exitCodeOf(report), delivered);
  });
};
