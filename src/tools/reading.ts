import * as z from 'zod';
import { decodeBytes, encodingNote, encodingProblem, isBinaryText, isUtf32 } from '../core/encoding.ts';
import { messageOf } from '../core/errors.ts';
import type { ShownFile } from '../core/notebook/view.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Files } from '../git/types.ts';
import type { Masker } from '../secrets/masker.ts';
import { maskedLines } from './masked-lines.ts';
import { outsideProject, projectPath } from './paths.ts';

const MAX_RESULT_CHARACTERS = 30_000;
const MAX_LINE_CHARACTERS = 2000;
const MAX_HITS = 100;

const ReadInput = z.object({ path: z.string(), from: z.number().nullish(), to: z.number().nullish() });
const SearchInput = z.object({ pattern: z.string(), path: z.string().nullish() });
const ListInput = z.object({ path: z.string().nullish() });

/** As many whole lines as fit in a result, then a word on the rest. */
function fitted(lines: string[], most: number, rest: (shown: number) => string): ToolResult {
  let size = 0;
  const over = lines.findIndex((line, index) => {
    size += line.length + 1;
    return index >= most || size > MAX_RESULT_CHARACTERS;
  });
  return { text: (over < 0 ? lines : [...lines.slice(0, over), rest(over)]).join('\n') };
}

/** A file as the tools show it, or their reply where they cannot. */
type Reading = (ShownFile & { problem: string | null }) | { refused: string };

/**
 * Tools that see one tree, so never an ignored file, and that give back no secret. `warn` is told of each file that a
 * model reads and that cannot be decoded.
 */
export function readingTools(files: () => Promise<Files>, masker: Masker, warn?: (text: string) => void): Tool[] {
  async function open(path: string): Promise<Reading> {
    const bytes = await (await files()).read(path);
    if (!bytes) return { refused: prompt('tools/replies#no-file', { path }) };
    const [text, problem] = [decodeBytes(bytes), encodingProblem(bytes)];
    if (problem && isUtf32(bytes)) return { refused: prompt('tools/replies#unsupported', { path, problem }) };
    if (isBinaryText(text)) return { refused: prompt('tools/replies#binary', { path }) };
    const note = encodingNote(path, bytes);
    if (note) warn?.(note);
    return { ...(await maskedLines(path, text, masker)), problem };
  }

  const readFile = defineTool('read_file', ReadInput, async (input) => {
    const path = projectPath(input.path);
    if (!path) return outsideProject(input.path);
    const file = await open(path);
    if ('refused' in file) return refusal(file.refused);
    // A notebook on one line could not be read in ranges by its own numbers.
    const isOneLine = file.lines.every(({ line }) => line === 1);
    const lines = file.lines.map(({ line, text }, index) => ({ line: isOneLine ? index + 1 : line, text }));
    const last = lines.at(-1)?.line ?? 0;
    const range = lines.filter(({ line }) => line >= Math.floor(input.from ?? 1) && line <= (input.to ?? last));
    if (range.length === 0) return refusal(prompt('tools/replies#empty-range', { path, lines: last }));
    const numbered = range.map(({ line, text }) => `${line}\t${clip(text, MAX_LINE_CHARACTERS)}`);
    const { text } = fitted(numbered, Infinity, (shown) =>
      prompt('tools/replies#more-lines', { next: range[shown]?.line ?? last, lines: last }),
    );
    const remarks = [
      ...(file.isCells ? [prompt('tools/replies#notebook')] : []),
      ...(file.problem ? [prompt('tools/replies#misdecoded', { path, problem: file.problem })] : []),
    ];
    return { text: [...remarks, text].join('\n') };
  });

  const search = defineTool('search', SearchInput, async (input) => {
    const path = projectPath(input.path ?? '');
    if (path === null) return outsideProject(input.path ?? '');
    const hits = await (await files()).search(input.pattern, path || undefined).catch(messageOf);
    if (typeof hits === 'string') return refusal(hits);
    // A lone line of a key is known for a secret only from the file around it.
    const opened = new Map<string, Reading>();
    const lines: string[] = [];
    const remarks = new Set<string>();
    let inOutputs = 0;
    for (const hit of hits) {
      if (lines.length > MAX_HITS) break;
      const file = opened.get(hit.path) ?? (await open(hit.path));
      opened.set(hit.path, file);
      const text = 'refused' in file ? '' : textAt(file, hit.line);
      if (text === null) inOutputs++;
      else lines.push(`${hit.path}:${hit.line}: ${text.length > 300 ? `${text.slice(0, 300)} […]` : text}`);
      if ('problem' in file && file.problem && text?.includes('\ufffd'))
        remarks.add(prompt('tools/replies#misdecoded', { path: hit.path, problem: file.problem }));
    }
    if (lines.length === 0) return { text: prompt('tools/replies#no-matches') };
    const { text } = fitted(lines, MAX_HITS, (shown) =>
      prompt('tools/replies#more-matches', { more: hits.length - inOutputs - shown }),
    );
    return { text: [text, ...remarks].join('\n') };
  });

  const listFiles = defineTool('list_files', ListInput, async (input) => {
    const path = projectPath(input.path ?? '');
    if (path === null) return outsideProject(input.path ?? '');
    const paths = await (await files()).list(path || undefined);
    if (paths.length === 0) return { text: prompt('tools/replies#no-files') };
    const folders = new Set(paths.map((file) => file.split('/', path.split('/').length + (path ? 1 : 0)).join('/')));
    return fitted(paths, 400, (shown) => {
      const top = clip([...folders].join(', '), 2000);
      return prompt('tools/replies#more-files', { more: paths.length - shown, folders: top });
    });
  });

  return [readFile, search, listFiles];
}

/** Null for a line of a notebook that is in no cell. */
function textAt({ lines, isCells }: ShownFile, number: number): string | null {
  if (!isCells) return lines[number - 1]?.text ?? '';
  const texts = lines.filter(({ line, isHeader }) => line === number && !isHeader).map(({ text }) => text);
  return texts.length > 0 ? texts.join(' ⏎ ') : null;
}
