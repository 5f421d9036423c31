import * as z from 'zod';
import type { CheckResult, Report } from '../core/report.ts';
import type { PatchRun } from '../core/run.ts';
import { settingsFromOptions } from '../rules/flags.ts';

const OldFlags = z.looseObject({ fix: z.boolean().optional(), taskFile: z.string().optional() });

/** Converts a run of the older format, which has commander's options in place of settings, and no kind on its checks. */
export function upgradeRun({ flags: stored, ...run }: PatchRun): PatchRun {
  if (!stored) return run;
  const flags = OldFlags.parse(stored);
  const kindOf = ({ name, command, status, failedBefore }: CheckResult, { browser }: Report): CheckResult['kind'] => {
    if (command === '') return status === 'supplied' ? 'supplied' : 'contract';
    if (name === 'app' && browser) return 'app';
    // Unlike a user's check of that name, a failed set-up command was never compared with the code before.
    return name === 'setup' && status === 'failed' && failedBefore === null ? 'setup' : 'command';
  };
  for (const { report } of run.result.rounds) for (const check of report.checks) check.kind = kindOf(check, report);
  const taskFile = flags.taskFile === '-' ? undefined : flags.taskFile;
  return { ...run, fix: flags.fix, taskFile, settings: settingsFromOptions(flags) };
}
