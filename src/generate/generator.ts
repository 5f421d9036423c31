import * as z from 'zod';
import { type Check, type CheckRunner, describeCheck } from '../checks/commands/runner.ts';
import type { NewDependency } from '../checks/dependencies/added.ts';
import type { Progress } from '../core/progress.ts';
import { prompt } from '../core/prompts.ts';
import type { Attempt, CheckResult } from '../core/report.ts';
import type { Packet, Patch } from '../core/run.ts';
import type { Trees } from '../git/types.ts';
import { defineTool, refusal } from '../model/tool.ts';
import type { Effort, Fault, Provider, Tool } from '../model/types.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { commandToolResult, presentOutput } from '../tools/command-output.ts';
import { editingTools } from '../tools/editing.ts';
import { readingTools } from '../tools/reading.ts';
import { breachesOf, type Contracts } from './contracts.ts';
import type { Installer } from './installer.ts';
import { WorkingCopy } from './working-copy.ts';

const MAX_TURNS = 60;
const MAX_REFUSALS = 2;

export interface GeneratorSetup {
  provider: Provider;
  model: string;
  effort: Effort;
  trees: Trees;
  runner: Sandbox;
  installer: Installer;
  checkRunner: CheckRunner;
  checks: Check[];
  contracts: Contracts;
  commandTimeoutMs: number;
  masker: Masker;
  progress: Progress;
}

export interface Handover {
  patch: Patch;
  attempt: Attempt;
  /** Dependencies that a person must install before the work can go on. */
  missing: NewDependency[];
  /** Why the generator could not finish. `patch` then holds its work so far. */
  fault: Fault | null;
}

/** Everything that stands between a patch and its hand-over. Checks run on a clean copy, not the generator's own. */
export async function failuresOf(patch: Patch, setup: GeneratorSetup): Promise<CheckResult[]> {
  const breaches = await breachesOf(patch, setup.contracts, setup.trees, setup.masker);
  if (patch.tree === patch.start) return breaches;
  const results = await setup.checkRunner.judge(setup.checks, { base: patch.start, head: patch.tree });
  return [...breaches, ...results.filter(({ status }) => status === 'failed' || status === 'not-run')];
}

function runTool(copy: WorkingCopy, { masker, progress, commandTimeoutMs }: GeneratorSetup): Tool {
  return defineTool(
    'run',
    z.object({ command: z.string() }),
    async ({ command }) => {
      const failure = await copy.catchUp();
      progress.detail(`The generator runs: ${await masker.mask(command)}`);
      const result = await (await copy.open()).run(command, { timeoutMs: commandTimeoutMs });
      const { text } = commandToolResult(result.exitCode, await presentOutput(result, commandTimeoutMs, masker));
      return { text: failure ? `${describeCheck(failure)}\n${text}` : text };
    },
    prompt('generate/run-tool'),
  );
}

const Finish = z.object({
  summary: z.string(),
  disputes: z.array(z.union([z.object({ finding: z.string(), reason: z.string() }), z.string()])).nullish(),
});

/** One generator conversation, which starts from `from` and works in a copy of its own. */
export async function generate(brief: Packet, from: Patch, setup: GeneratorSetup): Promise<Handover> {
  const { trees, masker, progress, installer } = setup;
  const copy = new WorkingCopy(setup.runner, installer, from);
  const attempt: Attempt = { summary: 'The generator stopped without a summary.', disputes: [] };
  let refusals = 0;
  let reminded = false;

  const finish = defineTool('finish', Finish, async ({ summary, disputes }) => {
    attempt.summary = summary;
    if (disputes?.length)
      attempt.disputes = disputes.map((it) => (typeof it === 'string' ? { finding: '', reason: it } : it));
    const accepted = { text: 'Handed over.', ends: true };
    if (refusals === MAX_REFUSALS || (await installer.missing(await copy.patch())).length > 0) return accepted;
    const setupFailure = await copy.catchUp();
    const failures = setupFailure ? [setupFailure] : await failuresOf(await copy.patch(), setup);
    if (failures.length === 0) return accepted;
    refusals++;
    progress.note(`The hand-over was refused: ${failures.map(({ name }) => name).join(', ')} failed.`);
    progress.step(`Generating with ${setup.model}`);
    return refusal(prompt('generate/refused', { failures: failures.map(describeCheck).join('\n\n') }));
  });

  progress.step(`Generating with ${setup.model}`);
  try {
    const ending = await setup.provider.converse({
      model: setup.model,
      effort: setup.effort,
      system: brief.system,
      shared: '',
      opening: brief.part,
      tools: [
        ...readingTools(async () => trees.files((await copy.patch()).tree), masker),
        runTool(copy, setup),
        ...editingTools(async () => (await copy.open()).folder, masker),
        finish,
      ],
      closingTool: finish.name,
      maxTurns: MAX_TURNS,
      onNoCall(): string | null {
        const reminder = reminded ? null : prompt('generate/no-call');
        reminded = true;
        return reminder;
      },
    });
    const patch = await copy.patch();
    return { patch, attempt, missing: await installer.missing(patch), fault: ending.fault };
  } finally {
    await copy.close();
  }
}
