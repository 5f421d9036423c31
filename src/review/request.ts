import { basename } from 'node:path';
import type { Change } from '../change/change.ts';
import { checkResult, checksOf } from '../checks/commands/runner.ts';
import { readDocument } from '../core/encoding.ts';
import { readNamedFile } from '../core/files.ts';
import type { CheckResult } from '../core/report.ts';
import { digest } from '../core/text.ts';
import { discoverCriteria } from '../rules/criteria.ts';
import type { Rules } from '../rules/load.ts';
import { reviewerModel, type Settings } from '../rules/settings.ts';
import type { Masker } from '../secrets/masker.ts';
import { presentOutput } from '../tools/command-output.ts';
import type { ReviewRequest, Services } from './types.ts';

/** A request to review a change by these rules. */
export async function requestFor(id: string, change: Change, context: Rules & Services): Promise<ReviewRequest> {
  const { ruleFiles, settings, policy, requirements, masker } = context;
  const paths = change.files.flatMap((file) => (file.oldPath ? [file.path, file.oldPath] : file.path));
  const criteria = [...(await discoverCriteria(ruleFiles, paths)), ...context.criteria];
  const checks = checksOf(settings.checks);
  const leftOut = !settings.exec && (checks.length > 0 || settings.app.start !== undefined);
  return {
    id,
    change,
    criteria,
    requirements,
    checks: settings.exec ? checks : [],
    supplied: await Promise.all(settings.testOutput.map((file) => readTestOutput(file, masker))),
    policy,
    model: settings.useModel ? reviewerModel(settings, 0) : null,
    useTools: settings.tools,
    notes: [...ruleFiles.notes(), ...(leftOut ? ['The configured checks were not run, because of --no-exec.'] : [])],
  };
}

async function readTestOutput(file: string, masker: Masker): Promise<CheckResult> {
  const text = readDocument(readNamedFile(file, '--test-output'));
  const output = await presentOutput({ exitCode: null, output: text, timedOut: false }, 0, masker);
  return checkResult({ kind: 'supplied', name: basename(file), command: '', status: 'supplied', output });
}

/** A digest of the rules that a review goes by. The policy is left out, since a stored report can be judged by it anew. */
export function rulesDigest({ criteria }: ReviewRequest, { guards, knownFailing }: Settings): string {
  return digest(JSON.stringify([criteria, guards, knownFailing]));
}
