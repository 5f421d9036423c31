import { checksOf } from '../../checks/commands/check.ts';
import { checkApp } from '../../checks/probes/app.ts';
import { commandFromRoot, isGreen } from '../../core/report.ts';
import type { TreeId } from '../../git/types.ts';
import type { Services } from '../../review/request.ts';
import type { Settings } from '../../rules/settings.ts';
import { type CheckTrial, remedyFor, tellingLines, tryCheck } from '../check-trial.ts';
import { type Context, chosenBrowser, openExecution } from '../context.ts';
import { type Diagnosis, fail, failureFrom, ok, skip, warn } from './diagnosis.ts';

function diagnose(name: string, trial: Pick<CheckTrial, 'result' | 'cause'>, fix: string): Diagnosis {
  const { status, exitCode, note } = trial.result;
  const command = commandFromRoot(trial.result);
  if (isGreen(trial.result) && !trial.cause) return ok(name, `\`${command}\` works${note ? `. ${note}` : ''}`);
  const ending = `${status === 'not-run' ? 'could not run' : 'failed'}${exitCode === null ? '' : ` (exit ${exitCode})`}`;
  const lines = tellingLines(trial).map((line) => `| ${line}`);
  return fail(name, [`\`${command}\` ${ending}.${note && !trial.cause ? ` ${note}` : ''}`, ...lines].join('\n'), fix);
}

export async function* examineChecks({ settings, execution }: Services, tree: TreeId): AsyncGenerator<Diagnosis> {
  const checks = checksOf(settings);
  if (checks.length === 0) {
    yield warn('checks', 'None are configured, so a review runs no tests.', 'Run `sreview init`, or add "checks".');
  }
  for (const check of checks) {
    if (!execution) return;
    const trial = await tryCheck(check, tree, execution);
    yield diagnose(check.kind === 'build' ? 'build' : `check ${check.name}`, trial, remedyFor(trial));
    if (check.kind !== 'build' || isGreen(trial.result)) continue;
    yield skip('checks', 'Need the build');
    return;
  }
}

async function examineApp({ execution, masker, progress }: Services, tree: TreeId): Promise<Diagnosis[]> {
  if (!execution?.app) return [];
  progress.step('Starting the app');
  const { check } = await checkApp(execution.app, tree, masker);
  const fix = 'Check that "app.start" serves "app.url" from a clean copy, within "app.timeout" seconds.';
  return [diagnose('app', { result: check, cause: null }, fix)];
}

export async function* examineBrowser(context: Context, settings: Settings): AsyncGenerator<Diagnosis> {
  const { locateBrowser } = await import('../../browser/install.ts');
  let subject = 'browser';
  try {
    yield ok(subject, (await locateBrowser(chosenBrowser(context, settings), context.env)).executable);
    subject = 'app';
    const withApp = { ...context, ...(await openExecution({ ...context, settings })) };
    if (context.trees) yield* await examineApp(withApp, await context.trees.ofWorkingTree());
  } catch (error) {
    yield failureFrom(subject, error);
  }
}
