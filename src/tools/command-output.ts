import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import type { ToolResult } from '../core/tool.ts';
import type { CommandResult } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';

const MAX_OUTPUT_CHARACTERS = 12_000;

export const COMMAND_TIMEOUT_MS = 120_000;

/** A command's output, fit for a model or a report. Masking comes first, since a cut could halve a secret. */
export async function presentOutput(result: CommandResult, timeoutMs: number, masker: Masker): Promise<string> {
  const output = clip((await masker.mask(result.output)).trimEnd(), MAX_OUTPUT_CHARACTERS);
  return result.timedOut
    ? `${output}\n${prompt('check#timed-out', { seconds: timeoutMs / 1000 })}`.trimStart()
    : output;
}

export function commandToolResult(exitCode: number | null, output: string): ToolResult {
  return { text: prompt('tools/replies#exit-code', { code: exitCode ?? 'none', output }).trimEnd() };
}
