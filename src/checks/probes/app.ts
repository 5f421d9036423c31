import type { AppSession } from '../../browser/app.ts';
import { isTimeout, messageOf } from '../../core/errors.ts';
import type { CheckResult, PageProblem } from '../../core/report.ts';
import { clip } from '../../core/text.ts';
import type { TreeId } from '../../git/types.ts';
import { CopyError } from '../../sandbox/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { checkResult } from '../commands/check.ts';
import type { App, Probe } from './probe.ts';

const MAX_LOG_CHARACTERS = 12_000;

export async function maskedProblems(session: AppSession, masker: Masker): Promise<PageProblem[]> {
  const problems = await session.problems();
  return Promise.all(problems.map(async ({ kind, text }) => ({ kind, text: await masker.mask(text) })));
}

/**
 * Starts the app and loads it once, whether or not a reviewer will. One that does not start, or whose
 * front page is a server error, is a failed check.
 */
export async function checkApp(
  app: App,
  tree: TreeId,
  masker: Masker,
): Promise<{ check: CheckResult; problems: PageProblem[] }> {
  const named = { kind: 'app' as const, name: 'app', command: await masker.mask(app.command) };
  const failed = async (note: string, log: string): Promise<CheckResult> =>
    checkResult({ ...named, status: 'failed', output: clip(await masker.mask(log), MAX_LOG_CHARACTERS), note });
  try {
    const started = await app.start(tree);
    if ('failure' in started) return { check: await failed('The app did not start.', started.failure), problems: [] };
    const problems = await maskedProblems(started.session, masker).finally(() => started.session.close());
    const serverError = started.session.serverError();
    if (serverError) return { check: await failed("The app's front page is a server error.", serverError), problems };
    const output = [`${app.url} answered and was loaded.`, ...problems.map(({ kind, text }) => `${kind}: ${text}`)];
    return { check: checkResult({ ...named, status: 'passed', exitCode: 0, output: output.join('\n') }), problems };
  } catch (error) {
    if (!(error instanceof CopyError || isTimeout(error))) throw error;
    return { check: checkResult({ ...named, status: 'not-run', note: messageOf(error) }), problems: [] };
  }
}

export const probeApp: Probe = async ({ execution: { app, sandbox }, results, revisions, masker, progress }) => {
  if (!app) return {};
  const { queue } = await sandbox();
  // Where commands share a server, the checks may prepare it for the app.
  if (queue.width === 1) await results;
  const { check, problems } = await queue.run(() => {
    progress.step(`Starting the app: ${app.command}`);
    return checkApp(app, revisions.head, masker);
  });
  return { checks: [check], problems };
};
