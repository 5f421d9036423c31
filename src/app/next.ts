// What a person can run after a review. It is worked out when the review is printed, from their files as they are then.

import { join, relative } from 'node:path';
import { messageOf, orElse } from '../core/errors.ts';
import { type FileEdit, type Finding, hasVerifiedFix, needsFixing } from '../core/finding.ts';
import { textOf } from '../core/paths.ts';
import { commandFromRoot, type NextStep } from '../core/report.ts';
import type { ReviewRun } from '../core/run.ts';
import { count, shellQuote } from '../core/text.ts';
import type { Project } from '../git/types.ts';
import { standingFindings } from '../report/wording.ts';
import { type FlagEntry, flagEntries, flagName } from '../rules/flags.ts';
import { GivenSettings, valueIn } from '../rules/layers.ts';
import type { Call } from './call.ts';
import { canBeTaken, stillOpen } from './fix.ts';

const SEARCHED_COMMITS = 1000;

/** A loop refuses --no-model and --no-exec, and runs the tests for itself. */
const isForALoop = (entry: FlagEntry): boolean =>
  !['generator', 'loop'].includes(entry.flag[0]) && !['no-model', 'no-exec', 'test-output'].includes(flagName(entry));
const isForDoctor = (entry: FlagEntry): boolean =>
  entry.flag[0] === 'sandbox' || ['test', 'config', 'no-model'].includes(flagName(entry));

export interface Situation {
  /** In CI the stored run is gone before anyone reads its report. */
  inCi?: boolean;
  /** Another review will follow this one, and `sreview fix` works on the latest alone. */
  isFollowed?: boolean;
  /** The one finding that is being shown, whole. */
  only?: Finding;
  /** The whole report is being shown. */
  isWhole?: boolean | undefined;
}

/** How to get at the reviewed change. */
interface Whereabouts {
  /** The branch that has it, where that is not checked out. */
  branch: string | null;
  /** The flags that name it to `loop --fix`, or null where no commit holds the code before it. */
  base: string[] | null;
}

/** Null where the change is neither in the user's files nor at the tip of a branch. */
async function locate({ revisions, report }: ReviewRun, { repository, trees }: Project): Promise<Whereabouts | null> {
  if (!revisions) return null;
  const pairs = async (...args: string[]): Promise<string[][]> =>
    ((await repository.probe(args)) ?? '').split('\n').map((line) => line.split(' '));
  const historyOf = (tip: string): Promise<string[][]> =>
    pairs('log', '--no-show-signature', `-${SEARCHED_COMMITS}`, '--format=%T %h', tip, '--');
  const [here, now] = await Promise.all([historyOf('HEAD'), trees.ofWorkingTree()]);
  const isHere = now === revisions.head || here.some(([tree]) => tree === revisions.head);
  const branches = isHere ? [] : await pairs('for-each-ref', '--format=%(tree) %(refname:lstrip=2)', 'refs/heads');
  const branch = branches.find(([tree]) => tree === revisions.head)?.[1] ?? null;
  if (!branch) {
    // A base that was never committed is gone once the review's process has ended.
    const changed = new Set(await trees.changedPaths(revisions.base, now).catch(() => []));
    if (!report.files.some(({ path }) => changed.has(path))) return null;
  }
  const history = branch ? await historyOf(`refs/heads/${branch}`) : here;
  const at = history.findIndex(([tree]) => tree === revisions.base);
  return { branch, base: at < 0 ? null : at === 0 ? [] : ['--base', history[at]?.[1] ?? ''] };
}

/** The flags that this review was given, for another command to go by the same. */
function flagsOfReview(
  { settings = {}, wasGiven, report }: ReviewRun,
  { cwd, given }: Call,
  isWanted: (entry: FlagEntry) => boolean,
): string[] {
  const stored = GivenSettings.parse(settings);
  // --pr may have been given only for posting.
  const layer = { ...stored, pr: stored.requirementsFrom === 'pr' ? stored.pr : undefined };
  // Commands are not stored as settings. The report has them, masked.
  const ran = (kind: string, isGiven: unknown): string[] =>
    report.checks.filter((check) => isGiven && check.kind === kind).map(commandFromRoot);
  const commands: Record<string, unknown> = {
    checks: ran('command', wasGiven?.checks),
    build: ran('build', wasGiven?.build),
    'app.start': ran('app', given.app?.start),
    'app.url': given.app?.url,
  };
  return flagEntries()
    .filter(isWanted)
    .flatMap((entry) => {
      const flag = `--${flagName(entry)}`;
      const value = commands[entry.key] ?? valueIn(layer, entry);
      if (typeof value === 'boolean') return value === flag.startsWith('--no-') ? [] : [flag];
      const values = entry.key === 'model' && Array.isArray(value) ? [value.join()] : [value ?? []].flat().map(String);
      const nearby = (path: string): string =>
        relative(cwd, path).startsWith('..') ? path : relative(cwd, path) || '.';
      return values
        .filter((each) => !each.includes('[masked:'))
        .flatMap((each) => [flag, entry.isPath ? nearby(each) : each]);
    });
}

/** Whether the user's files already have the finding's verified fix, or its missing test. */
function isTakenAlready(finding: Finding, root: string): boolean {
  const textAt = (path: string): string => textOf(join(root, path)).replaceAll('\r\n', '\n');
  const { fix, repro } = finding;
  if (!hasVerifiedFix(finding)) return canBeTaken(finding, true) && Boolean(repro?.path && textAt(repro.path));
  const isMade = ({ path, old, new: fresh }: FileEdit): boolean => {
    const text = textAt(path);
    return text.includes(fresh) && (fresh.includes(old) || !text.includes(old));
  };
  return Boolean(fix?.edits?.length && fix.edits.every(isMade));
}

function latestReviewId({ store }: Call): string | null {
  for (const run of store.runs.all()) if (run.kind === 'review') return run.id;
  return null;
}

async function waysToFix(run: ReviewRun, findings: Finding[], call: Call, situation: Situation): Promise<NextStep[]> {
  const { only, isFollowed } = situation;
  const { project } = call;
  const isLatest = !isFollowed && latestReviewId(call) === run.id;
  const taken = isLatest ? findings.filter((finding) => canBeTaken(finding, true)) : [];
  const hasFailedCheck = !only && run.report.checks.some(({ status }) => status === 'failed');
  const isLeftBlocked = hasFailedCheck || findings.some((finding) => finding.blocking && !taken.includes(finding));
  const mayRun = run.settings?.exec !== false;
  const found = project && mayRun && (taken.length > 0 || isLeftBlocked) ? await locate(run, project) : null;
  if (!found) return [];

  const steps: NextStep[] = [];
  const [fixes, tests] = [taken.filter(hasVerifiedFix).length, taken.filter((each) => !hasVerifiedFix(each)).length];
  if (taken.length > 0) {
    const parts = [fixes && count(fixes, 'verified fix', 'verified fixes'), tests && count(tests, 'missing test')];
    const command = ['sreview fix', only?.id, tests > 0 && '--repros'].filter(Boolean).join(' ');
    steps.push({ purpose: `Apply ${parts.filter(Boolean).join(' and ')}`, command });
  }
  if (isLeftBlocked && found.base) {
    const command = ['sreview', 'loop', '--fix', ...found.base, ...flagsOfReview(run, call, isForALoop)]
      .map(shellQuote)
      .join(' ');
    const purpose = taken.length > 0 ? 'Have a model fix the rest' : 'Have a model fix it';
    // A loop takes no paths.
    steps.push({ purpose: run.report.paths ? `${purpose}, in the whole change` : purpose, command });
  }
  if (!found.branch || steps.length === 0) return steps;
  return [{ purpose: 'First check the change out', command: `git switch ${shellQuote(found.branch)}` }, ...steps];
}

export async function nextAfterReview(run: ReviewRun, call: Call, situation: Situation): Promise<NextStep[]> {
  const { only, inCi, isWhole } = situation;
  const { report } = run;
  const standing = standingFindings(report).filter((finding) => !only || finding.id === only.id);
  const [first] = only || isWhole ? [] : standing;
  const { project } = call;
  const undismissed = project && !inCi ? orElse(() => stillOpen(standing, project), standing) : standing;
  const open = undismissed.filter((finding) => !project || !isTakenAlready(finding, project.repository.root));
  const blocking = undismissed.filter((finding) => finding.blocking);
  const hasCutOutput = !only && !isWhole && report.checks.some(({ status }) => status === 'failed');
  const wrong = blocking.length === 1 ? blocking[0]?.id : 'ID';
  const ifWrong = blocking.length === 1 ? 'If the finding is wrong' : 'If a finding is wrong';
  const step = (applies: unknown, purpose: string, command: string): NextStep[] =>
    applies ? [{ purpose, command }] : [];

  const byFlag = step(blocking.length, `${ifWrong}, rerun with`, `--dismiss ${wrong}`);
  if (inCi || !call.store.runs.has(run.id))
    return [...step(first || hasCutOutput, 'To see everything, rerun with', '--verbose'), ...byFlag];
  const wasNotRun = !only && report.verdict !== 'pass' && report.checks.some(({ status }) => status === 'not-run');
  // Advice must never cost the user the report.
  const fixing = await waysToFix(run, open.filter(needsFixing), call, situation).catch((error: unknown) => {
    call.progress.detail(`The ways to fix the change could not be worked out: ${messageOf(error)}`);
    return [];
  });
  return [
    ...fixing,
    ...step(open.length < undismissed.length, 'Review your fixed files', 'sreview review'),
    ...step(
      wasNotRun,
      'See why a check cannot run',
      ['sreview', 'doctor', ...flagsOfReview(run, call, isForDoctor)].map(shellQuote).join(' '),
    ),
    ...step(first, standing.length > 1 ? 'Read a finding in full' : 'Read it in full', `sreview show ${first?.id}`),
    ...step(hasCutOutput, "Read the checks' output", `sreview show ${run.id} --verbose`),
    ...(project ? step(blocking.length, ifWrong, `sreview dismiss ${wrong} --reason "…"`) : byFlag),
  ];
}
