import * as z from 'zod';
import { refuseUnusedPr } from '../../app/authors-words.ts';
import { type Call, signalWithin } from '../../app/call.ts';
import { type ChangeOptions, chooseChange, dryRunReview, runReview } from '../../app/review.ts';
import type { Change } from '../../change/change.ts';
import { isPathFrom, refuseRevisionAsDiff } from '../../change/misplaced.ts';
import { isRange } from '../../change/sources.ts';
import { once } from '../../core/async.ts';
import { HOSTS } from '../../core/choices.ts';
import { UsageError } from '../../core/errors.ts';
import type { ReviewRun } from '../../core/run.ts';
import { findCommit } from '../../git/revisions.ts';
import { UNCOMMITTED } from '../../hosts/host.ts';
import { findPoster } from '../../hosts/index.ts';
import { preloadProvider } from '../../model/models.ts';
import { chosenProvider } from '../../rules/load.ts';
import { type Handler, type TerminalCall, trustHere, withTerminal } from '../command.ts';
import { exitCodeOf, unlessUndelivered } from '../exit-codes.ts';
import { type Destination, destinationsOf, emit, emitPreview, OutputFlags } from '../io/output.ts';
import { readInput, stdinHasInput } from '../io/stdin.ts';
import { FlagBefore, quotedForm, refuseStrayArguments } from '../stray-arguments.ts';

const ReviewFlags = OutputFlags.extend({
  staged: z.boolean().optional(),
  base: z.string().optional(),
  diff: z.string().optional(),
  /** What follows `--`. */
  paths: z.array(z.string()),
  flagBefore: FlagBefore,
  allowEmpty: z.boolean().optional(),
  post: z.enum(HOSTS).optional(),
  pr: z.number().optional(),
});
type ReviewFlags = z.infer<typeof ReviewFlags>;

/** Stdin is the diff when `-` names it, or when it is piped and nothing else names a change. */
function changeOptions(argument: string | undefined, flags: ReviewFlags, call: Call): ChangeOptions {
  const isUnnamed = argument === undefined && !flags.staged && !flags.base;
  const file = flags.diff ?? (argument === '-' || (isUnnamed && stdinHasInput()) ? '-' : undefined);
  const range = argument === '-' && !flags.diff ? undefined : argument;
  if (file === undefined) return { ...flags, range, diff: undefined };
  const signal = signalWithin(call, call.given.timeout);
  const read = async (): Promise<Buffer> => {
    if (file !== '-') await refuseRevisionAsDiff(file, call.cwd, call.project);
    return readInput(file, '--diff', 'a diff', { ...call, signal });
  };
  return { ...flags, range, diff: { name: file === '-' ? 'stdin' : file, read } };
}

function changeFlagsOf({ staged, base, diff }: ReviewFlags): string[] {
  return staged ? ['--staged'] : base ? ['--base', base] : diff ? ['--diff', diff] : [];
}

/** A word that is no revision may be the end of a flag's value, as in `--test npm test`. */
function withQuotedForm(error: unknown, form: string | null): unknown {
  if (!form || !(error instanceof UsageError) || error.code !== 'unknown-revision') return error;
  return new UsageError(error.code, error.message, `${error.remedy}\n${form}`);
}

/** Scripts write `-- "$RANGE"` so that it cannot be taken for a flag. A lone word is the range if it is no path. */
async function hasRangeAsPath({ paths, staged, base, diff }: ReviewFlags, { project, cwd }: Call): Promise<boolean> {
  const [word] = paths;
  if (!word || paths.length > 1 || staged || base || diff || !project || word.startsWith(':')) return false;
  if (isPathFrom(cwd, word) || !(await isRange(project, word))) return false;
  // The change may have deleted the path.
  const { repository } = project;
  const trunk = await repository.history.defaultBranch();
  const fork = trunk && (await repository.history.mergeBase('HEAD', trunk));
  for (const commit of ['HEAD', fork ?? []].flat())
    if (await repository.probe(['rev-parse', '-q', '--verify', `${commit}:${repository.prefix}${word}`])) return false;
  return true;
}

async function commitsOf({ uncommitted, commits }: Change, { project }: Call): Promise<string[] | undefined> {
  if (uncommitted) return [UNCOMMITTED];
  if (!commits || !project) return undefined;
  const head = await findCommit(project.repository, commits.head);
  return head ? [head, ...(await project.repository.history.parentsOf(head)).slice(1)] : undefined;
}

/** Gives the step that posts. The pull request is looked for now, before anything is spent. */
async function prepareToPost(
  host: (typeof HOSTS)[number],
  flags: ReviewFlags,
  shown: Destination[],
  call: TerminalCall,
): Promise<(run: ReviewRun, change: Change) => Promise<void>> {
  const post = await findPoster(host, call.env, flags.pr ?? null);
  return async (run, change) => {
    // The call's signal has no time limit, so a review that ran out of time is still posted.
    const { outcome, message } = await post(run.report, { ...call, commits: await commitsOf(change, call) });
    call.progress[outcome === 'posted' ? 'note' : 'warn'](message);
    // Annotations would spoil any other format on stdout, and would be doubled where they are one.
    const onlyText = shown.every(({ file, format }) => (file === null ? format === 'text' : format !== 'github'));
    if (host === 'github' && outcome !== 'posted' && onlyText)
      await emit(run, [{ format: 'github', file: null }], call);
  };
}

export const run: Handler = (args, options) => {
  const flags = ReviewFlags.parse(options);
  const destinations = destinationsOf(flags);
  return withTerminal(options, async (call) => {
    await refuseStrayArguments(args, changeFlagsOf(flags), flags.flagBefore, call);
    refuseUnusedPr(call, flags.post !== undefined);
    const [[argument], paths] =
      args.length === 0 && (await hasRangeAsPath(flags, call)) ? [flags.paths, []] : [args, flags.paths];
    const change = changeOptions(argument, flags, call);
    const choose = once(() =>
      chooseChange(call, { ...change, paths }, trustHere()).catch((error: unknown) => {
        throw withQuotedForm(error, quotedForm(args, flags.flagBefore, call.cwd));
      }),
    );
    if (flags.dryRun) return emitPreview(await dryRunReview(call, await choose()), destinations, call);
    if (call.given.useModel !== false) void preloadProvider(chosenProvider(call));
    const post = flags.post && (await prepareToPost(flags.post, flags, destinations, call));
    const { run: stored } = await runReview(call, choose);
    const delivered = await emit(stored, destinations, call, flags.verbose);
    await post?.(stored, (await choose()).change);
    return unlessUndelivered(exitCodeOf(stored.report), delivered);
  });
};
