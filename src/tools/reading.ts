import * as z from 'zod';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import { cappedLines } from './capped-lines.ts';
import { locatePrinted } from './printed-path.ts';
import { searchingTools } from './searching.ts';
import { openFile, type Reader } from './shown-file.ts';
import type { Workspace } from './workspace.ts';

const MAX_LINE_CHARACTERS = 2000;
/** How much is shown above the line that a path such as `a.js:900` names. */
const LINES_ABOVE = 60;

const ReadInput = z.object({ path: z.string(), from: z.number().nullish(), to: z.number().nullish() });

async function read(input: z.infer<typeof ReadInput>, workspace: Workspace, reader: Reader): Promise<ToolResult> {
  const { target, path: given, line: named } = await locatePrinted(input.path, workspace);
  if (target.kind === 'nowhere') return refusal(await workspace.explain(given, target));
  const { path } = target;
  if (target.isFolder) return refusal(prompt('tools/replies#folder', { path: path || '.' }));
  const own = target.kind === 'project' ? { file: path } : {};
  const file = await openFile(target.kind === 'project' ? path : target, workspace.files, reader);
  if ('refused' in file) return { ...refusal(file.refused), ...own };

  // A notebook on one line could not be read in ranges by its own numbers.
  const isOneLine = file.lines.every(({ line }) => line === 1);
  const lines = file.lines.map(({ line, text }, index) => ({ line: isOneLine ? index + 1 : line, text }));
  const last = lines.at(-1)?.line ?? 0;
  const from = Math.floor(input.from ?? (input.to ? 1 : Math.min(named ?? 1, last) - LINES_ABOVE));
  const range = lines.filter(({ line }) => line >= from && line <= (input.to ?? last));
  if (range.length === 0) return { ...refusal(prompt('tools/replies#empty-range', { path, lines: last })), ...own };
  const numbered = range.map(({ line, text }) => `${line}\t${clip(text, MAX_LINE_CHARACTERS)}`);
  const text = cappedLines(numbered, Infinity, (shown) =>
    prompt('tools/replies#more-lines', { next: range[shown]?.line ?? last, lines: last }),
  );
  const remarks = [
    ...(path === given ? [] : [prompt('tools/replies#real-path', { path })]),
    ...(file.isCells ? [prompt('tools/replies#notebook')] : []),
    ...(file.problem ? [prompt('tools/replies#misdecoded', { path, problem: file.problem })] : []),
  ];
  return { text: [...remarks, text].join('\n'), ...own };
}

/** Tools that see one tree and the installed packages, so no other ignored file, and that give back no secret. */
export function readingTools(open: () => Promise<Workspace>, reader: Reader): Tool[] {
  return [
    defineTool('read_file', ReadInput, async (input) => read(input, await open(), reader)),
    ...searchingTools(open, reader),
  ];
}
