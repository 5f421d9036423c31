import { dirname, relative } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../core/errors.ts';
import type { ShownFile } from '../core/notebook/view.ts';
import { isWithin } from '../core/paths.ts';
import { prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import { MOST_PATHS, SEARCH_LIMITS, searchOnDisk } from '../git/grep.ts';
import { cappedLines } from './capped-lines.ts';
import { type FileSelection, type InstalledFile, select } from './selection.ts';
import { LARGEST_INSTALLED_BYTES, openFile, type Reader, type Reading } from './shown-file.ts';
import type { Workspace } from './workspace.ts';

const MAX_HITS = 100;
const MAX_HIT_CHARACTERS = 300;
const MAX_FILES = 400;
const MOST_NAMED = 8;
/** Nobody expects a search to look inside these. */
const MEDIA =
  /\.(png|jpe?g|gif|webp|avif|ico|icns|bmp|pdf|woff2?|[ot]tf|eot|mp[34]|wav|ogg|webm|zip|t?gz|xz|jar|wasm|node|so|dylib|dll|exe|a)$/i;

const SearchInput = z.object({ pattern: z.string(), path: z.string().nullish() });
const ListInput = z.object({ path: z.string().nullish() });

interface Hit {
  file: string | InstalledFile;
  line: number;
}

function named(key: string, paths: string[]): string[] {
  const names = [...paths.slice(0, MOST_NAMED), ...(paths.length > MOST_NAMED ? ['…'] : [])];
  return paths.length > 0 ? [prompt(`tools/reach#${key}`, { paths: names.join(', ') })] : [];
}

/** What a selection leaves out. It has no counts, since a cached review holds only while each result stays the same. */
async function limitsOf({ hasPackages }: FileSelection, workspace: Workspace): Promise<string[]> {
  if (hasPackages) return [prompt('tools/reach#only-source')];
  // The project's own come first, and Go's cache has one folder for each host.
  const folders = (await workspace.packageFolders()).sort(
    (a, b) => Number(a.startsWith('/')) - Number(b.startsWith('/')) || a.length - b.length,
  );
  return [prompt('tools/reach#only-tracked'), ...named('package-folders', folders)];
}

async function noFiles(path: string, selection: FileSelection, workspace: Workspace): Promise<ToolResult> {
  const remarks = [...(await limitsOf(selection, workspace)), ...named('unreached', selection.unreached)];
  return { text: [prompt('tools/replies#no-files', { path: path || '.' }), ...remarks].join('\n') };
}

/** Installed files are searched in batches, only for as long as more hits are wanted. */
async function* hitsIn(pattern: string, selection: FileSelection, workspace: Workspace): AsyncGenerator<Hit[]> {
  const { project, installed } = selection;
  if (project.length > 0) {
    const hits = await workspace.files.search(pattern, project);
    yield hits.map(({ path, line }) => ({ file: path, line }));
  }
  const searchable = installed.filter(({ path, size }) => size <= LARGEST_INSTALLED_BYTES && !MEDIA.test(path));
  const deadline = Date.now() + SEARCH_LIMITS.timeoutMs;
  for (let start = 0; start < searchable.length; start += MOST_PATHS) {
    if (Date.now() > deadline) throw new Error(prompt('git/search#too-broad'));
    const batch = searchable.slice(start, start + MOST_PATHS);
    let folder = dirname(batch[0]?.source ?? '');
    for (const { source } of batch) while (!isWithin(source, folder)) folder = dirname(folder);
    const byName = new Map(batch.map((file) => [relative(folder, file.source), file]));
    const hits = await searchOnDisk(pattern, folder, [...byName.keys()], workspace.surroundings.env);
    yield hits.flatMap(({ path, line }) => {
      const file = byName.get(path);
      return file ? { file, line } : [];
    });
  }
}

/** Null for a line of a notebook that is in no cell. */
function textAt({ lines, isCells }: ShownFile, number: number): string | null {
  if (!isCells) return lines[number - 1]?.text ?? '';
  const texts = lines.filter(({ line, isHeader }) => line === number && !isHeader).map(({ text }) => text);
  return texts.length > 0 ? texts.join(' ⏎ ') : null;
}

async function search(
  pattern: string,
  selection: FileSelection,
  workspace: Workspace,
  reader: Reader,
): Promise<string> {
  const lines: string[] = [];
  const remarks = new Set(named('unreached', selection.unreached));
  let opened: { path: string; reading: Reading } | undefined;
  for await (const hits of hitsIn(pattern, selection, workspace)) {
    for (const { file, line } of hits) {
      if (lines.length > MAX_HITS) break;
      const path = typeof file === 'string' ? file : file.path;
      // A lone line of a key is known for a secret only from the file around it.
      if (opened?.path !== path) opened = { path, reading: await openFile(file, workspace.files, reader) };
      const { reading } = opened;
      const text = 'refused' in reading ? reading.refused : textAt(reading, line);
      if (text === null) remarks.add(prompt('tools/reach#in-outputs'));
      else if ('refused' in reading) lines.push(...(lines.at(-1) === text ? [] : [text]));
      else {
        const excerpt = text.length > MAX_HIT_CHARACTERS ? `${text.slice(0, MAX_HIT_CHARACTERS)} […]` : text;
        lines.push(`${path}:${line}: ${excerpt}`);
        if (reading.problem && text.includes('\ufffd'))
          remarks.add(prompt('tools/replies#misdecoded', { path, problem: reading.problem }));
      }
    }
    if (lines.length > MAX_HITS) break;
  }
  if (lines.length > 0)
    return [cappedLines(lines, MAX_HITS, () => prompt('tools/replies#more-matches')), ...remarks].join('\n');

  const { base, project, installed } = selection;
  const skipped = [
    ...(await workspace.files.unsearchable(project)),
    ...installed.filter(({ path, size }) => size > LARGEST_INSTALLED_BYTES || MEDIA.test(path)).map(({ path }) => path),
  ];
  const isOneFile = project[0] === base || installed[0]?.path === base;
  return [
    prompt('tools/replies#no-matches'),
    ...(isOneFile ? [] : await limitsOf(selection, workspace)),
    ...named('unsearched', isOneFile ? skipped : skipped.filter((path) => !MEDIA.test(path))),
    ...remarks,
  ].join('\n');
}

export function searchingTools(open: () => Promise<Workspace>, reader: Reader): Tool[] {
  async function withSelection(
    path: string,
    use: (selection: FileSelection, workspace: Workspace) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const workspace = await open();
    const selection = await select(path, workspace);
    if ('refused' in selection) return refusal(selection.refused);
    const isEmpty = selection.project.length + selection.installed.length === 0;
    return isEmpty ? noFiles(path, selection, workspace) : use(selection, workspace);
  }

  const searchTool = defineTool('search', SearchInput, ({ pattern, path }) =>
    withSelection(path ?? '', (selection, workspace) =>
      search(pattern, selection, workspace, reader).then(
        (text) => ({ text }),
        (error) => refusal(messageOf(error)),
      ),
    ),
  );

  const listFiles = defineTool('list_files', ListInput, ({ path }) =>
    withSelection(path ?? '', async ({ project, installed, entries, unreached }) => {
      const paths = [...project, ...installed.map((file) => file.path)];
      const text = cappedLines(paths, MAX_FILES, (shown) =>
        prompt('tools/replies#more-files', { more: paths.length - shown, folders: clip(entries.join(', '), 2000) }),
      );
      return { text: [text, ...named('unreached', unreached)].join('\n') };
    }),
  );

  return [searchTool, listFiles];
}
