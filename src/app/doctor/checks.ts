import { checksOf } from '../../checks/commands/runner.ts';
import { checkApp } from '../../checks/probes/app.ts';
import type { CheckResult } from '../../core/report.ts';
import type { TreeId } from '../../git/types.ts';
import type { Services } from '../../review/types.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';

const TAIL_LINES = 12;
const LINE_LENGTH = 200;
const LOCAL_PORT = /(?:ECONNREFUSED|[Cc]onnection refused).{0,80}?(?:127\.0\.0\.1|localhost|::1\]?):(\d+)/;
const NO_NETWORK =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ENOTCACHED|name resolution|not resolve host|[Nn]etwork is unreachable/;

function fixFor({ status, exitCode, output }: CheckResult): string {
  if (status === 'not-run' && exitCode === null) return 'Fix that, then run `sreview doctor` again.';
  if (status === 'not-run') {
    return "Install the project's dependencies, or correct the command in sreview.json. For a program that the sandbox hides, pass --allow-path PATH.";
  }
  const port = LOCAL_PORT.exec(output)?.[1];
  if (port) return `It needs a local service. Start that, and pass --allow-port ${port}.`;
  if (NO_NETWORK.test(output)) return 'It needs the network, which the sandbox withholds. Pass --allow-network.';
  return [
    'Run the command yourself. If it fails there too, fix it, or list the tests under "knownFailing".',
    'If it passes, it needs something that a clean copy lacks: --allow-path PATH gives it an ignored file,',
    '--pass-env FILE variables, --allow-port N a local service and --check-timeout SECONDS more time.',
  ].join('\n');
}

function diagnose(name: string, result: CheckResult, fix: string): Diagnosis {
  const { command, status, exitCode, output, note } = result;
  if (status === 'passed' || status === 'excused') return ok(name, `\`${command}\` works${note ? `. ${note}` : ''}`);
  const ending = `${status === 'failed' ? 'failed' : 'could not run'}${exitCode === null ? '' : ` (exit ${exitCode})`}`;
  const tail = output.split('\n').filter((line) => line.trim() !== '');
  const lines = tail.slice(-TAIL_LINES).map((line) => `| ${line.slice(0, LINE_LENGTH)}`);
  return fail(name, [`\`${command}\` ${ending}.${note ? ` ${note}` : ''}`, ...lines].join('\n'), fix);
}

/** Runs each check as a review would: in a clean copy of the working tree. */
export async function* examineChecks({ settings, execution }: Services, tree: TreeId): AsyncGenerator<Diagnosis> {
  const checks = checksOf(settings.checks);
  if (checks.length === 0) {
    yield warn('checks', 'None are configured, so a review runs no tests.', 'Run `sreview init`, or add "checks".');
  }
  for (const check of checks) {
    const result = await execution?.checks.run(check, tree);
    if (result) yield diagnose(`check ${check.name}`, result, fixFor(result));
  }
}

export async function examineApp({ execution, masker, progress }: Services, tree: TreeId): Promise<Diagnosis[]> {
  if (!execution?.app) return [];
  progress.step('Starting the app');
  const { check } = await checkApp(execution.app, tree, masker);
  const fix = 'Check that "app.start" serves "app.url" from a clean copy, within "app.timeout" seconds.';
  return [diagnose('app', check, fix)];
}
