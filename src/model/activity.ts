// Tells the person what a model is doing, and what the run has cost so far.

import type { Progress } from '../core/progress.ts';
import { describeCost } from '../core/report.ts';
import { squeeze } from '../core/text.ts';
import type { Tool, ToolResult } from '../core/tool.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Budget, Conversation, ConversationResult, Provider } from './types.ts';

const SUBJECT_LENGTH = 200;

/** For each tool, what using it is called, and the parameter that says on what. */
const ACTIONS: Record<string, [words: string, parameter?: string]> = {
  read_file: ['reading', 'path'],
  search: ['searching for', 'pattern'],
  list_files: ['listing files', 'path'],
  write_file: ['writing', 'path'],
  edit_file: ['editing', 'path'],
  delete_file: ['deleting', 'path'],
  run: ['running', 'command'],
  try_repro: ['trying a repro'],
  run_repros: ['running the repros'],
  submit_review: ['submitting its review'],
  finish: ['handing over'],
  browser_navigate: ['opening', 'url'],
  browser_click: ['clicking', 'element'],
  browser_type: ['typing in', 'element'],
};

async function describeCall(name: string, input: unknown, masker: Masker): Promise<string> {
  const [words, parameter] = ACTIONS[name] ?? [name.startsWith('browser_') ? 'using the browser' : `using ${name}`];
  // Several edits in one call may each name their own file.
  const subject: unknown = parameter && (Object(input)[parameter] ?? Object(input).edits?.[0]?.[parameter]);
  // Masked before it is cut, since the start of a secret would not be recognised.
  const shown = typeof subject === 'string' ? squeeze(await masker.mask(subject)).slice(0, SUBJECT_LENGTH) : '';
  return `${words} ${shown}`.trimEnd();
}

export function withActivity(provider: Provider, progress: Progress, budget: Budget, masker: Masker): Provider {
  const reportCost = (): void => progress.cost(describeCost(budget.usage()));
  const reported = (tool: Tool): Tool => ({
    ...tool,
    async run(input: unknown): Promise<ToolResult> {
      const action = await describeCall(tool.name, input, masker);
      reportCost();
      progress.activity(action);
      const result = await tool.run(input);
      if (!result.ends) progress.activity(`thinking, after ${action}`);
      return result;
    },
  });
  return {
    async converse(conversation: Conversation): Promise<ConversationResult> {
      progress.activity('thinking');
      const result = await provider.converse({ ...conversation, tools: conversation.tools.map(reported) });
      reportCost();
      return result;
    },
  };
}
