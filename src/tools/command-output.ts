import * as z from 'zod';
import { clipOutput } from '../core/output/clip.ts';
import { prompt } from '../core/prompts.ts';
import type { ToolResult } from '../core/tool.ts';
import type { CommandResult } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';

const MAX_OUTPUT_CHARACTERS = 12_000;

export const COMMAND_TIMEOUT_MS = 120_000;

/** A command's output, fit for a model or a report. Masking comes first, since a cut could halve a secret. */
export async function presentOutput(
  result: CommandResult,
  timeoutMs: number,
  masker: Masker,
  expected = '',
): Promise<string> {
  const output = clipOutput((await masker.mask(result.output)).trimEnd(), MAX_OUTPUT_CHARACTERS, expected);
  return result.timedOut
    ? `${output}\n${prompt('check#timed-out', { seconds: timeoutMs / 1000 })}`.trimStart()
    : output;
}

export function commandToolResult(exitCode: number | null, output: string): ToolResult {
  return { text: prompt('tools/replies#exit-code', { code: exitCode ?? 'none', output }).trimEnd() };
}

export const RunInput = z.object({ command: z.string(), revision: z.enum(['head', 'base', 'both']).default('head') });

/** One `run` call's result. On both revisions, output that is the same is given once. */
export async function runOnRevisions(
  revision: z.infer<typeof RunInput>['revision'],
  runOn: (revision: 'head' | 'base') => Promise<ToolResult>,
): Promise<ToolResult> {
  if (revision !== 'both') return runOn(revision);
  const [head, base] = [await runOn('head'), await runOn('base')];
  const before =
    base.text === head.text ? prompt('tools/replies#same-on-base') : `${prompt('tools/replies#on-base')}\n${base.text}`;
  return { text: `${prompt('tools/replies#on-head')}\n${head.text}\n\n${before}` };
}
