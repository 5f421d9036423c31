import type { CalibrationSetup } from '../calibrate/stage.ts';
import { watchedReview } from '../calibrate/streak.ts';
import { type Change, selectedFiles } from '../change/change.ts';
import { formatUnified } from '../change/format.ts';
import { misplacedRevision, rangeAsBase } from '../change/misplaced.ts';
import type { ReadOptions } from '../change/outline.ts';
import { selectPaths } from '../change/select.ts';
import { type ChangeRequest, takeChange } from '../change/sources.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Progress } from '../core/progress.ts';
import { type CheckResult, Report } from '../core/report.ts';
import type { AuthorsWords, ReviewRun } from '../core/run.ts';
import { count } from '../core/text.ts';
import { fileReport } from '../review/merge.ts';
import { refuseOversize } from '../review/oversize.ts';
import { type Preview, previewReview } from '../review/preview.ts';
import { type ReviewRequest, requestFor, rulesDigest } from '../review/request.ts';
import { blankReport, reviewChange } from '../review/review.ts';
import { GivenSettings, lastingSettings } from '../rules/layers.ts';
import { isHook, loadRules, type Rules, type Trust } from '../rules/load.ts';
import type { SettingsLayer } from '../rules/settings.ts';
import { newRunId } from '../store/store.ts';
import { withAuthorsWords } from './authors-words.ts';
import { acceptAsFault, type Call } from './call.ts';
import { type Context, openCalibration, openContext } from './context.ts';
import { findEarlierPass } from './earlier-pass.ts';

export interface ChangeOptions {
  range?: string | undefined;
  staged?: boolean | undefined;
  base?: string | undefined;
  /** Where a diff comes from, and how to read it. */
  diff?: { name: string; read(): Promise<Buffer> } | undefined;
  /** Only the changed files at these are reviewed. They start from the call's folder. */
  paths?: string[] | undefined;
  allowEmpty?: boolean | undefined;
}

export interface Subject {
  change: Change;
  rules: Rules;
  /** Where the change is only an outline, this reads the rest. */
  readWhole?(): Promise<Subject>;
}

/**
 * The change that the caller names, or else their uncommitted work or their branch, with the rules that govern it.
 * A very large one may be an outline, so this is not for a hook: where an incomplete review lets a push through, the
 * secret scan, the guards and the checks must still run.
 */
export async function chooseChange(call: Call, options: ChangeOptions, trust: Trust): Promise<Subject> {
  const { range, staged, base, diff } = options;
  const named = [range, staged && '--staged', base && '--base', diff && '--diff'].filter(Boolean);
  if (named.length > 1)
    throw new UsageError('invalid-option', `${named.join(' and ')} each name a change.`, 'Give only one of them.');
  if (call.given.exec === false && (Object.keys(call.given.checks ?? {}).length > 0 || call.given.app?.start)) {
    const cause = '--no-exec runs nothing, but a command was given to run.';
    throw new UsageError('invalid-option', cause, 'Drop one of them, or use --test-output.');
  }

  let request: ChangeRequest = { kind: staged ? 'staged' : 'default' };
  if (base) request = { kind: 'base', ref: base };
  if (range !== undefined) request = { kind: 'range', range };
  if (diff) request = { kind: 'diff', name: diff.name, bytes: await diff.read() };
  const readWhole = (): Promise<Subject> => readSubject(call, request, options, trust);
  const subject = await readSubject(call, request, { ...options, mayOutline: true }, trust);
  return subject.change.isOutline ? { ...subject, readWhole } : subject;
}

async function readSubject(
  call: Call,
  request: ChangeRequest,
  { range, base, diff, paths = [], allowEmpty, mayOutline }: ChangeOptions & ReadOptions,
  trust: Trust,
): Promise<Subject> {
  const whole = await takeChange(request, call.project, { mayOutline }).catch((error: unknown) => {
    const isUnknown = error instanceof UsageError && ['unknown-revision', 'no-repository'].includes(error.code);
    throw (isUnknown && (rangeAsBase(base) ?? misplacedRevision(range ?? base ?? '', call.cwd))) || error;
  });
  if (diff && whole.files.length === 0 && !allowEmpty) {
    throw new UsageError(
      'empty-change',
      `The diff from ${diff.name} is empty, which is also how a failed \`git diff\` looks.`,
      'Give --allow-empty if that is expected, or name the change: a range, --staged or --base REF.',
    );
  }
  const change = paths.length > 0 ? await selectPaths(whole, paths, call, allowEmpty) : whole;
  return { change, rules: await loadRules(call, { change, trust }) };
}

function announce({ change, rules }: Subject, progress: Progress): void {
  const verb = isHook(rules.trust) ? 'sreview is reviewing' : 'Reviewing';
  const share = change.selection ? `${selectedFiles(change).length} of ` : '';
  progress.note(`${verb} ${change.description} (${share}${count(change.files.length, 'file')}).`);
}

/**
 * The one path of a review, for the command, the hooks and the library. The run is stored, and any fault but wrong
 * usage becomes an incomplete report. A hook may be given an earlier pass instead.
 */
export async function runReview(
  call: Call,
  choose: () => Promise<Subject>,
): Promise<{ run: ReviewRun; reused: boolean }> {
  const id = newRunId();
  let change: Change | null = null;
  let ruleFiles: string[] | undefined;
  let authorsWords: AuthorsWords | undefined;
  // Commands are left out, since one may hold a secret. The report has the checks, masked.
  const settings = lastingSettings({ ...call.given, checks: undefined, build: undefined, app: undefined });
  const runOf = (report: Report): ReviewRun => {
    const createdAt = new Date().toISOString();
    return {
      version: 1,
      id: report.id,
      kind: 'review',
      createdAt,
      revisions: change?.revisions ?? null,
      settings,
      ruleFiles,
      authorsWords,
      wasGiven: { checks: Boolean(call.given.checks), build: Boolean(call.given.build) },
      report,
    };
  };

  const finish = (report: Report): { run: ReviewRun; reused: boolean } => {
    const run = runOf({ ...report, durationMs: Date.now() - call.startedAt });
    call.store.tryWrite((runs) => runs.save(run));
    return { run, reused: false };
  };

  try {
    let subject = await choose();
    const refusal = await refusalOf(id, subject, call);
    if (refusal) {
      // It may repeat a secret of the change, which was not scanned.
      settings.focus = undefined;
      return finish(refusal);
    }
    subject = await wholeOf(subject);
    change = subject.change;
    const context = await withAuthorsWords(await openContext(call, subject.rules, change), change);
    authorsWords = context.authorsWords;
    settings.focus &&= await Promise.all(settings.focus.map((text) => context.masker.mask(text)));
    const request = await requestFor(id, change, context);
    ruleFiles = request.ruleFiles;
    const earlier = isHook(context.trust) ? await findEarlierPass(request, context) : null;
    if (earlier) return { run: runOf(earlier), reused: true };
    announce(subject, context.progress);
    return finish(await reviewAndKeep(request, 1, context));
  } catch (error) {
    acceptAsFault(error, call);
    return finish(reportOfFault(id, change, messageOf(error)));
  }
}

const wholeOf = async (subject: Subject): Promise<Subject> => subject.readWhole?.() ?? subject;

/** The report of an outline that is over the cost cap, or else null. */
async function refusalOf(id: string, { change, rules }: Subject, call: Call): Promise<Report | null> {
  // An outline's base may only resemble the true one, whose rule files govern.
  if (!change.isOutline || rules.ruleFiles.notes().length > 0) return null;
  return refuseOversize(id, change, await openContext(call, rules, null));
}

/** What a review would send. It runs nothing and sends nothing. */
export async function dryRunReview(call: Call, chosen: Subject): Promise<Preview> {
  const subject = await wholeOf(chosen);
  const context = await withAuthorsWords(await openContext(call, subject.rules, subject.change), subject.change);
  announce(subject, context.progress);
  return previewReview(await requestFor('', subject.change, context), context);
}

/** One review, with its diff, packets and screenshots kept as round `round` of the request's run. */
export async function reviewAndKeep(request: ReviewRequest, round: number, context: Context): Promise<Report> {
  const { project, store, settings } = context;
  const openSetup = (model: string): Promise<CalibrationSetup> => openCalibration(context, model, settings.exec);
  const review = await (project
    ? watchedReview(request, context, store.folder, openSetup)
    : reviewChange(request, context));
  store.tryWrite((runs) => {
    const { files, packets, screenshots } = review;
    runs.saveMaterial(request.id, round, {
      diff: formatUnified(files),
      packets,
      standard: rulesDigest(request, settings),
      base: request.change.revisions?.base,
    });
    for (const [name, bytes] of screenshots) runs.attach(request.id, name, bytes);
  });
  return review.report;
}

/** For a fault that nothing below could turn into a report, such as a full disk. */
function reportOfFault(id: string, change: Change | null, message: string): Report {
  const gaps = [`The review could not be finished: ${message}`];
  const files = (change?.files ?? []).map((file) => fileReport(file, 'failed', message));
  const blank = blankReport(id, change?.description ?? 'not read');
  return Report.parse({ ...blank, verdict: 'incomplete', reasons: gaps, gaps, files, paths: change?.selection?.paths });
}

/** The settings to go on from a stored review with. A check whose command held a secret must come from the config. */
export function settingsOfReview({ settings = {}, report }: ReviewRun): SettingsLayer {
  const ran = report.checks.filter(({ kind }) => kind === 'command');
  const isUsable = ({ command }: CheckResult): boolean => !command.includes('[masked:');
  const entries = ran.map(({ name, command, cwd }) => [name, { run: command, cwd }]);
  const checks = ran.length > 0 && ran.every(isUsable) ? Object.fromEntries(entries) : undefined;
  const build = report.checks.find((check) => check.kind === 'build' && isUsable(check))?.command;
  return { ...GivenSettings.parse(settings), checks, build, exec: true };
}
