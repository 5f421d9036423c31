import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Change } from '../../change/change.ts';
import { pushedChanges } from '../../change/pushed.ts';
import { type ChangeRequest, takeChange } from '../../change/sources.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Report } from '../../core/report.ts';
import { findCommit } from '../../git/revisions.ts';
import { render } from '../../report/render.ts';
import { CONFIG_FILE } from '../../rules/schema.ts';
import { EXIT, exitCodeOf } from '../exit-codes.ts';
import { readStdin, stdinHasInput } from '../io/stdin.ts';
import { print, printError, usesColour } from '../io/streams.ts';
import type { Handler } from '../program.ts';
import { Flags } from '../wiring/flags.ts';
import { type Project, requireProject, type Session, withSession } from '../wiring/session.ts';
import { flagAdvice, hookAdvice } from './advice.ts';
import { SKIP_ONCE } from './launcher.ts';
import { configureHook, reviewForHook } from './review.ts';

const UNKNOWN_COMMIT = '0'.repeat(40);
const WARN_INSTEAD =
  'To let such a push through with a warning, set "hook": { "onIncomplete": "warn" } in sreview.json.';

/** The line that git would have given, made from pre-commit's variables or else from what is checked out. */
async function assumedUpdate(session: Session): Promise<string> {
  const { repository } = requireProject(session);
  const { PRE_COMMIT_TO_REF, PRE_COMMIT_FROM_REF, PRE_COMMIT_LOCAL_BRANCH, PRE_COMMIT_REMOTE_BRANCH } = process.env;
  const named = PRE_COMMIT_TO_REF || PRE_COMMIT_LOCAL_BRANCH;
  const head = await findCommit(repository, named || 'HEAD');
  if (head === null)
    throw new UsageError(
      'unknown-revision',
      'The hook was given no refs, and there is no commit to assume.',
      "Pass the hook's stdin on to sreview.",
    );
  const ref = PRE_COMMIT_REMOTE_BRANCH || (await repository.history.currentBranch()) || 'HEAD';
  const from = PRE_COMMIT_FROM_REF ? await findCommit(repository, PRE_COMMIT_FROM_REF) : null;
  session.terminal.warn(
    named
      ? `pre-commit names only one ref of a push, so only the new commits of ${ref} are reviewed.`
      : `The hook was given no refs, so it assumes ${ref}: the commits of HEAD that the remote is not known to have.`,
  );
  return `${ref} ${head} ${ref} ${from ?? UNKNOWN_COMMIT}`;
}

async function requestsOf(remote: string | undefined, session: Session): Promise<ChangeRequest[]> {
  const given = stdinHasInput() ? (await readStdin('the refs being pushed', session)).toString().trim() : '';
  const name = remote || process.env.PRE_COMMIT_REMOTE_NAME || 'origin';
  const changes = await pushedChanges(
    requireProject(session).repository,
    name,
    given || (await assumedUpdate(session)),
  );
  return changes.map(({ request }) => request);
}

/** A branch that is not checked out goes by its own files, unless only the working tree has settings. */
async function isElsewhere({ repository, trees }: Project, { revisions }: Change): Promise<boolean> {
  if (!revisions || revisions.head === (await repository.probe(['rev-parse', '-q', '--verify', 'HEAD^{tree}'])))
    return false;
  return (
    !existsSync(join(repository.root, CONFIG_FILE)) || (await trees.files(revisions.head).read(CONFIG_FILE)) !== null
  );
}

async function show(report: Report, { terminal }: Session): Promise<void> {
  terminal.stop();
  print(
    await render('text', report, {
      verbose: false,
      color: usesColour(process.stdout),
      columns: process.stdout.columns,
    }),
  );
  const said = [...report.reasons, ...report.gaps, ...report.notes, ...report.checks.map(({ note }) => note)];
  if (report.verdict !== 'pass') for (const line of flagAdvice(said.join('\n'))) terminal.note(line);
}

async function noteUncommittedConfig(session: Session): Promise<void> {
  const { repository } = requireProject(session);
  if (await repository.probe(['diff', '--name-only', '--diff-filter=MD', 'HEAD', '--', CONFIG_FILE])) {
    session.terminal.warn(`${CONFIG_FILE} has an uncommitted edit, which does not override the committed version.`);
  }
}

/** The exit code for one pushed ref. */
async function judge(request: ChangeRequest, flags: Flags, session: Session): Promise<number> {
  const { terminal } = session;
  const project = requireProject(session);
  const change = await takeChange(request, project);
  const elsewhere = await isElsewhere(project, change);
  const configuration = await configureHook(session, flags, { change, caller: 'push', elsewhere });
  const lenient = configuration.settings.hook.onIncomplete === 'warn';
  try {
    const { report, reused } = await reviewForHook(change, { session, flags, configuration });
    if (reused) terminal.note(`sreview has already passed ${change.description}, in run ${report.id}.`);
    else await show(report, session);
    if (report.verdict !== 'incomplete' || !lenient) return exitCodeOf(report);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    if (!lenient) throw new UsageError(error.code, error.message, `${error.remedy}\n${WARN_INSTEAD}`);
    terminal.warn([error.message, error.remedy, ...flagAdvice(error.remedy)].join(' '));
  }
  terminal.warn(
    `Not fully reviewed: ${change.description}. That does not stop the push, since "hook.onIncomplete" is "warn".`,
  );
  return EXIT.pass;
}

async function judgeAll(remote: string | undefined, flags: Flags, session: Session): Promise<number> {
  const codes: number[] = [];
  const requests = await requestsOf(remote, session);
  if (requests.length > 0) await noteUncommittedConfig(session);
  for (const request of requests) codes.push(await judge(request, flags, session));
  if (codes.includes(EXIT.blocked)) {
    printError('The review blocks this push.', SKIP_ONCE);
    return EXIT.blocked;
  }
  if (!codes.includes(EXIT.incomplete)) return EXIT.pass;
  printError(
    'The review is incomplete, which stops this push.',
    [WARN_INSTEAD, ...hookAdvice(WARN_INSTEAD, 'push'), SKIP_ONCE].join('\n'),
  );
  return EXIT.incomplete;
}

export const run: Handler = async ([remote], options) => {
  try {
    return await withSession({}, (session) => judgeAll(remote, Flags.parse(options), session));
  } catch (error) {
    if (error instanceof UsageError) {
      const { message, remedy } = error;
      throw new UsageError(
        error.code,
        message,
        [remedy, ...hookAdvice(`${message} ${remedy}`, 'push'), SKIP_ONCE].join('\n'),
      );
    }
    printError(`The push could not be reviewed: ${messageOf(error)}`, SKIP_ONCE);
    return EXIT.incomplete;
  }
};
