// The tools. No argument reaches the reviewer, chooses the rules or sets anything: all that is the user's to give.

import type { Tool as ListedTool } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { type Call, type Caller, withCall } from '../app/call.ts';
import { findFinding } from '../app/findings.ts';
import type { AgentRequests } from '../app/gates/agent-requests.ts';
import { UsageError } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import { reportsOf } from '../core/run.ts';
import { describeIssues, jsonSchemaOf } from '../core/tool.ts';
import { AgentResult, resultOfFinding, resultOfNoChange, resultOfReport } from './results.ts';

/** One request's caller. `warnings` fills as the work goes on. */
export type ToolCaller = Caller & { warnings: string[] };

export interface ServedTool {
  listing: ListedTool;
  run(input: unknown, caller: ToolCaller): Promise<AgentResult>;
}

function served<Shape extends z.ZodRawShape>(
  name: string,
  annotations: ListedTool['annotations'],
  shape: Shape,
  run: (input: z.infer<z.ZodObject<Shape>>, caller: ToolCaller) => Promise<AgentResult>,
): ServedTool {
  const schema = z.strictObject(shape);
  return {
    listing: {
      name,
      description: prompt(`mcp/tools#${name}`),
      annotations,
      inputSchema: { ...jsonSchemaOf(schema), type: 'object' },
      outputSchema: { ...jsonSchemaOf(AgentResult), type: 'object' },
    },
    async run(input: unknown, caller: ToolCaller): Promise<AgentResult> {
      const parsed = schema.safeParse(input);
      if (parsed.success) return run(parsed.data, caller);
      const remedy = prompt('mcp/errors#arguments', { name, keys: Object.keys(shape).join(', ') });
      throw new UsageError('invalid-option', describeIssues(parsed.error).join('\n'), remedy);
    },
  };
}

async function show(id: string | undefined, offset: number | undefined, call: Call): Promise<AgentResult> {
  const { runs } = call.store;
  if (id === undefined || runs.has(id)) {
    const run = id === undefined ? runs.all().next().value : runs.find(id);
    const report = run && reportsOf(run).at(-1);
    if (report) return resultOfReport(report, { offset });
  } else {
    const found = await findFinding(id, call);
    if (found) return resultOfFinding(found.finding);
  }
  const cause = id === undefined ? prompt('mcp/errors#no-review') : prompt('mcp/errors#unknown-id', { id });
  throw new UsageError('unusable-run', cause, prompt('mcp/errors#take-id'));
}

export function toolsFor(requests: AgentRequests): ServedTool[] {
  const cwd = z.string().nullish().describe(prompt('mcp/tools#cwd'));
  const id = z.string().nullish().describe(prompt('mcp/tools#id'));
  const offset = z.int().min(0).nullish().describe(prompt('mcp/tools#offset'));
  return [
    // A review leaves the agent's files alone, but it spends money and sends code to a model.
    served('review', { readOnlyHint: false, destructiveHint: false }, { cwd }, async (input, caller) => {
      const { report, ...rest } = await requests.review(caller, input.cwd || undefined);
      return report ? resultOfReport(report, { ...rest, warnings: caller.warnings }) : resultOfNoChange();
    }),
    served('show', { readOnlyHint: true, openWorldHint: false }, { id, offset, cwd }, async (input, caller) => {
      const root = await requests.rootOf(input.cwd || undefined, caller);
      return withCall({ ...caller, cwd: root }, (call) => show(input.id || undefined, input.offset ?? 0, call));
    }),
  ];
}
