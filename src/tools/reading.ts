import * as z from 'zod';
import { decodeBytes, looksBinary } from '../core/encoding.ts';
import { messageOf } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Files } from '../git/types.ts';
import type { Masker } from '../secrets/masker.ts';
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

/** Tools that see one tree, so never an ignored file, and that give back no secret. */
export function readingTools(files: () => Promise<Files>, masker: Masker): Tool[] {
  async function maskedLines(path: string): Promise<string[] | 'missing' | 'binary'> {
    const bytes = await (await files()).read(path);
    if (!bytes) return 'missing';
    const text = decodeBytes(bytes);
    if (looksBinary(Buffer.from(text.slice(0, 8000)))) return 'binary';
    return (await masker.mask(text)).replace(/\r?\n$/, '').split(/\r?\n/);
  }

  const readFile = defineTool('read_file', ReadInput, async (input) => {
    const path = projectPath(input.path);
    if (!path) return outsideProject(input.path);
    const lines = await maskedLines(path);
    if (lines === 'missing') return refusal(prompt('tools/replies#no-file', { path }));
    if (lines === 'binary') return refusal(prompt('tools/replies#binary', { path }));
    const from = Math.max(1, Math.floor(input.from ?? 1));
    const range = lines.slice(from - 1, input.to ?? undefined);
    if (range.length === 0) return refusal(prompt('tools/replies#empty-range', { path, lines: lines.length }));
    const numbered = range.map((line, index) => `${from + index}\t${clip(line, MAX_LINE_CHARACTERS)}`);
    return fitted(numbered, Infinity, (shown) =>
      prompt('tools/replies#more-lines', { next: from + shown, lines: lines.length }),
    );
  });

  const search = defineTool('search', SearchInput, async (input) => {
    const path = projectPath(input.path ?? '');
    if (path === null) return outsideProject(input.path ?? '');
    const hits = await (await files()).search(input.pattern, path || undefined).catch(messageOf);
    if (typeof hits === 'string') return refusal(hits);
    // A lone line of a key is known for a secret only from the file around it.
    const masked = new Map<string, Awaited<ReturnType<typeof maskedLines>>>();
    const lines: string[] = [];
    for (const hit of hits.slice(0, MAX_HITS)) {
      const file = masked.get(hit.path) ?? (await maskedLines(hit.path));
      masked.set(hit.path, file);
      const text = Array.isArray(file) ? (file[hit.line - 1] ?? '') : '';
      lines.push(`${hit.path}:${hit.line}: ${text.length > 300 ? `${text.slice(0, 300)} […]` : text}`);
    }
    if (hits.length > MAX_HITS) lines.push('');
    if (hits.length === 0) return { text: prompt('tools/replies#no-matches') };
    return fitted(lines, MAX_HITS, (shown) => prompt('tools/replies#more-matches', { more: hits.length - shown }));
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
