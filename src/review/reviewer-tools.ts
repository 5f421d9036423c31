import * as z from 'zod';
import type { AppSession } from '../browser/app.ts';
import { maskedProblems } from '../checks/probes/app.ts';
import type { App } from '../checks/probes/probe.ts';
import { prompt } from '../core/prompts.ts';
import type { LoggedCommand, PageProblem } from '../core/report.ts';
import { digest } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Revisions } from '../git/types.ts';
import { type Copy, CopyError } from '../sandbox/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { commandToolResult, presentOutput, RunInput, runOnRevisions } from '../tools/command-output.ts';
import { projectPath } from '../tools/paths.ts';
import { readingTools } from '../tools/reading.ts';
import type { Workspace } from '../tools/workspace.ts';
import type { ReproRunner } from './proof/runner.ts';

export const Lookup = z.object({
  tool: z.string(),
  input: z.unknown(),
  result: z.string(),
  file: z.string().optional(),
});
export type Lookup = z.infer<typeof Lookup>;

/** The path in the project that a look-up read. An older record has only the input. */
export function fileRead({ tool, input, file }: Lookup): string | null {
  return file ?? (tool === 'read_file' ? projectPath(String(Object(input).path)) : null);
}

/** Our own record of what a reviewer did. */
export interface Activity {
  lookups: Lookup[];
  commands: LoggedCommand[];
  usedBrowser: boolean;
  triedRepro: boolean;
  problems: PageProblem[];
  /** As PNG. */
  screenshots: Buffer[];
}

export const noActivity = (): Activity => ({
  lookups: [],
  commands: [],
  usedBrowser: false,
  triedRepro: false,
  problems: [],
  screenshots: [],
});

/** What a reviewer may read and run. */
export interface ReviewerAccess {
  /** The code with the change. */
  workspace: Workspace;
  revisions: Revisions;
  repros: ReproRunner | null;
  /** Null where there is none, or it does not start. */
  app: App | null;
  masker: Masker;
}

class AppFailure extends Error {}

/** One conversation's tools. Its copies and its browser are its own, so nothing that it does reaches anyone else. */
export class ReviewerTools {
  private readonly copies = new Map<keyof Revisions, Promise<Copy>>();
  private session: AppSession | null = null;

  constructor(
    private readonly access: ReviewerAccess | null,
    private readonly activity: Activity,
  ) {}

  async tools(): Promise<Tool[]> {
    if (!this.access) return [];
    const { workspace, repros, app, masker, revisions } = this.access;
    const reading = readingTools(async () => workspace, { masker }).map((tool) => this.logged(tool));
    if (!repros) return reading;
    const browsing = app ? await app.tools(() => this.browser(app, revisions)) : [];
    return [...reading, this.runTool(repros, revisions), ...browsing.map(refusingIfAppFails)];
  }

  async close(): Promise<void> {
    const { session, access } = this;
    if (session && access) {
      this.activity.screenshots.push(...session.screenshots().map(({ bytes }) => bytes));
      // The browser is already gone when the run has timed out.
      this.activity.problems.push(...(await maskedProblems(session, access.masker).catch(() => [])));
      await session.close();
    }
    await Promise.allSettled([...this.copies.values()].map(async (copy) => (await copy).dispose()));
  }

  private logged(tool: Tool): Tool {
    const run = async (input: unknown): Promise<ToolResult> => {
      const result = await tool.run(input);
      this.activity.lookups.push({ tool: tool.name, input, result: digest(result.text), file: result.file });
      return result;
    };
    return { ...tool, run };
  }

  private runTool(repros: ReproRunner, revisions: Revisions): Tool {
    const { sandbox, masker, progress } = repros.parts;
    const runOn = async (revision: keyof Revisions, command: string): Promise<ToolResult> => {
      const shown = await masker.mask(command);
      progress.detail(`The reviewer runs, on ${revision}: ${shown}`);
      const copy = this.copies.get(revision) ?? sandbox.openCopy(revisions[revision]);
      this.copies.set(revision, copy);
      try {
        const opened = await copy;
        const result = await sandbox.queue.run(() => opened.run(command, { timeoutMs: repros.timeoutMs }));
        const output = await presentOutput(result, repros.timeoutMs, masker);
        this.activity.commands.push({ command: shown, revision, exitCode: result.exitCode, output });
        return commandToolResult(result.exitCode, output);
      } catch (error) {
        if (error instanceof CopyError) return refusal(error.message);
        throw error;
      }
    };
    const run = ({ command, revision }: z.infer<typeof RunInput>): Promise<ToolResult> =>
      runOnRevisions(revision, (each) => runOn(each, command));
    return defineTool('run', RunInput, run, prompt('review/run-tool'));
  }

  private async browser(app: App, revisions: Revisions): Promise<AppSession> {
    this.activity.usedBrowser = true;
    if (this.session) return this.session;
    const started = await app.start(revisions.head);
    if ('failure' in started) throw new AppFailure(started.failure);
    this.session = started.session;
    return this.session;
  }
}

function refusingIfAppFails(tool: Tool): Tool {
  const refuse = (error: unknown): ToolResult | Promise<never> =>
    error instanceof AppFailure ? refusal(error.message) : Promise.reject(error);
  return { ...tool, run: (input) => tool.run(input).catch(refuse) };
}

/** Whether the same look-ups would give the same answers now. */
export async function lookupsHold(lookups: Lookup[], access: ReviewerAccess | null): Promise<boolean> {
  const tools = access ? readingTools(async () => access.workspace, access) : [];
  for (const { tool, input, result } of lookups) {
    const now = await tools.find(({ name }) => name === tool)?.run(input);
    if (!now || digest(now.text) !== result) return false;
  }
  return true;
}
