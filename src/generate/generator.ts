import * as z from 'zod';
import { describeCheck } from '../checks/commands/runner.ts';
import { prompt } from '../core/prompts.ts';
import type { Attempt, CheckResult } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Fault, Provider } from '../model/types.ts';
import { effortOf } from '../rules/settings.ts';
import { commandToolResult, presentOutput } from '../tools/command-output.ts';
import { editingTools } from '../tools/editing.ts';
import { readingTools } from '../tools/reading.ts';
import type { GenerationContext } from './brief.ts';
import type { WorkingCopy } from './working-copy.ts';

const MAX_TURNS = 60;
const MAX_REFUSALS = 2;

/** Whatever writes a change. */
export interface ChangeGenerator {
  /** Edits `copy` as the brief asks. `validate` gives the checks and contracts that its present files fail. */
  write(
    brief: Packet,
    copy: WorkingCopy,
    validate: () => Promise<CheckResult[]>,
  ): Promise<{ attempt: Attempt; fault: Fault | null }>;
}

function generatorRunTool(copy: WorkingCopy, { masker, progress, settings }: GenerationContext): Tool {
  const timeoutMs = settings.checkTimeout * 1000;
  const run = async ({ command }: { command: string }): Promise<ToolResult> => {
    const failure = await copy.installAdded();
    progress.detail(`The generator runs: ${await masker.mask(command)}`);
    const result = await (await copy.open()).run(command, { timeoutMs });
    const { text } = commandToolResult(result.exitCode, await presentOutput(result, timeoutMs, masker));
    return { text: failure ? `${describeCheck(failure)}\n${text}` : text };
  };
  return defineTool('run', z.object({ command: z.string() }), run, prompt('generate/run-tool'));
}

const Finish = z.object({
  summary: z.string(),
  disputes: z.array(z.union([z.object({ finding: z.string(), reason: z.string() }), z.string()])).nullish(),
});

/** A model with sreview's own tools, in one conversation a round. */
export function builtinGenerator(provider: Provider, context: GenerationContext): ChangeGenerator {
  const { settings, trees, masker, progress } = context;
  const model = settings.generatorModel;
  return {
    async write(brief, copy, validate) {
      const attempt: Attempt = { summary: 'The generator stopped without a summary.', disputes: [] };
      let refusals = 0;
      let reminders = 0;

      const finish = defineTool('finish', Finish, async ({ summary, disputes }) => {
        attempt.summary = summary;
        if (disputes?.length)
          attempt.disputes = disputes.map((it) => (typeof it === 'string' ? { finding: '', reason: it } : it));
        const failures = refusals === MAX_REFUSALS ? [] : await validate();
        if (failures.length === 0) return { text: '', ends: true };
        refusals++;
        progress.note(`The hand-over was refused: ${failures.map(({ name }) => name).join(', ')} failed.`);
        progress.step(`Generating with ${model}`);
        return refusal(prompt('generate/refused', { failures: failures.map(describeCheck).join('\n\n') }));
      });

      progress.step(`Generating with ${model}`);
      const { fault } = await provider.converse({
        model,
        effort: effortOf(settings, 'generator'),
        system: brief.system,
        shared: '',
        opening: brief.part,
        tools: [
          ...readingTools(async () => trees.files((await copy.patch()).tree), masker),
          generatorRunTool(copy, context),
          ...editingTools(async () => (await copy.open()).folder, masker),
          finish,
        ],
        closingTool: finish.name,
        maxTurns: MAX_TURNS,
        onNoCall: () => (reminders++ === 0 ? prompt('generate/no-call') : null),
      });
      return { attempt, fault };
    },
  };
}
