import * as z from 'zod';
import { describeCheck } from '../checks/commands/describe.ts';
import type { Finding } from '../core/finding.ts';
import { fence, prompt } from '../core/prompts.ts';
import type { Attempt, CheckResult } from '../core/report.ts';
import type { Packet } from '../core/run.ts';
import { clip } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Fault, Provider } from '../model/types.ts';
import { effortOf } from '../rules/settings.ts';
import { commandToolResult, presentOutput, RunInput, runOnRevisions } from '../tools/command-output.ts';
import { editingTools } from '../tools/editing.ts';
import { readingTools } from '../tools/reading.ts';
import { Workspace } from '../tools/workspace.ts';
import type { GenerationContext } from './brief.ts';
import type { WorkingCopy } from './working-copy.ts';

const MAX_TURNS = 60;
const MAX_REFUSALS = 2;

/** What the copy's present files fail. */
export interface Validation {
  /** The checks and the contracts. */
  checks(): Promise<CheckResult[]>;
  /** The held repros. Null where none is held. */
  repros: (() => Promise<Finding[]>) | null;
}

/** Whatever writes a change. */
export interface ChangeGenerator {
  /** Edits `copy` as the brief asks. */
  write(brief: Packet, copy: WorkingCopy, validation: Validation): Promise<{ attempt: Attempt; fault: Fault | null }>;
}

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

function describeOpen(findings: Finding[]): string {
  const described = findings.map(({ id, title, repro }) =>
    fence(
      [`${id}: ${title}`, repro?.command, clip(repro?.after?.output ?? '', 3000), repro?.note]
        .filter(Boolean)
        .join('\n'),
    ),
  );
  return findings.length > 0
    ? prompt('generate/repros#fail', { findings: described.join('\n\n') })
    : prompt('generate/repros#pass');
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
    async write(brief, copy, { checks, repros }) {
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
        const failures = await checks();
        // A disputed finding is for a person to decide.
        const open = ((await repros?.()) ?? []).filter(
          ({ id }) => !attempt.disputes.some(({ finding }) => finding.includes(id)),
        );
        if (failures.length + open.length === 0) return { text: '', ends: true };
        refusals++;
        progress.note(
          `The hand-over was refused: ${[...failures.map(({ name }) => name), ...open.map(({ id }) => `the repro ${id}`)].join(', ')} failed.`,
        );
        progress.modelStep(`Generating with ${model}`);
        const told = [...failures.map(describeCheck), ...(open.length > 0 ? [describeOpen(open)] : [])];
        return refusal(prompt('generate/refused', { failures: told.join('\n\n') }));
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
