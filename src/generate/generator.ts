import * as z from 'zod';
import { describeCheck } from '../checks/commands/describe.ts';
import { prompt } from '../core/prompts.ts';
import type { Attempt } from '../core/report.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Provider } from '../model/types.ts';
import { effortOf } from '../rules/settings.ts';
import { commandToolResult, presentOutput, RunInput, runOnRevisions } from '../tools/command-output.ts';
import { editingTools } from '../tools/editing.ts';
import { readingTools } from '../tools/reading.ts';
import { Workspace } from '../tools/workspace.ts';
import type { GenerationContext } from './brief.ts';
import { type ChangeGenerator, describeOpen, MAX_REFUSALS, reasonsToRefuse } from './hand-over.ts';
import type { WorkingCopy } from './working-copy.ts';

const MAX_TURNS = 60;

function generatorRunTool(copy: WorkingCopy, { masker, progress, settings }: GenerationContext): Tool {
  const timeoutMs = settings.checkTimeout * 1000;
  const run = async ({ command, revision }: z.infer<typeof RunInput>): Promise<ToolResult> => {
    const failure = await copy.installAdded();
    progress.detail(`The generator runs: ${await masker.mask(command)}`);
    const { text } = await runOnRevisions(revision, async (each) => {
      const result = await (await (each === 'base' ? copy.openBase() : copy.open())).run(command, { timeoutMs });
      return commandToolResult(result.exitCode, await presentOutput(result, timeoutMs, masker));
    });
    return { text: failure ? `${describeCheck(failure)}\n${text}` : text };
  };
  return defineTool('run', RunInput, run, prompt('generate/run-tool', { seconds: settings.checkTimeout }));
}

const Finish = z.object({
  summary: z.string(),
  disputes: z.array(z.union([z.object({ finding: z.string(), reason: z.string() }), z.string()])).nullish(),
});

/** A model with sreview's own tools, in one conversation a round. */
export function builtinGenerator(provider: Provider, context: GenerationContext): ChangeGenerator {
  const { settings, trees, surroundings, masker, progress } = context;
  const model = settings.generatorModel;
  return {
    async write(brief, copy, validation) {
      const { repros } = validation;
      const attempt: Attempt = { summary: 'The generator stopped without a summary.', disputes: [] };
      let refusals = 0;
      let reminders = 0;
      const workspace = async (): Promise<Workspace> =>
        new Workspace(trees.files((await copy.patch()).tree), surroundings);

      const finish = defineTool('finish', Finish, async ({ summary, disputes }) => {
        attempt.summary = summary;
        if (disputes?.length)
          attempt.disputes = disputes.map((it) => (typeof it === 'string' ? { finding: '', reason: it } : it));
        if (refusals === MAX_REFUSALS) return { text: '', ends: true };
        const failures = await reasonsToRefuse(validation, attempt, progress);
        if (failures === null) return { text: '', ends: true };
        refusals++;
        progress.modelStep(`Generating with ${model}`);
        return refusal(prompt('generate/refused', { failures }));
      });

      progress.modelStep(`Generating with ${model}`);
      const { fault } = await provider.converse({
        model,
        effort: effortOf(settings, 'generator'),
        system: brief.system,
        shared: '',
        opening: brief.part,
        tools: [
          ...readingTools(workspace, { masker, warn: progress.warn }),
          generatorRunTool(copy, context),
          ...editingTools({ folder: async () => (await copy.open()).folder, workspace, surroundings, masker }),
          ...(repros
            ? [defineTool('run_repros', z.object({}), async () => ({ text: describeOpen(await repros()) }))]
            : []),
          { ...finish, needsEarlierCalls: true },
        ],
        closingTool: finish.name,
        maxTurns: MAX_TURNS,
        onNoCall: () => (reminders++ === 0 ? prompt('generate/no-call') : null),
      });
      return { attempt, fault };
    },
  };
}
