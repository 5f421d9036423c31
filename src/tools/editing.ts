import { lstat, mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { systemCodeOf } from '../core/errors.ts';
import { prompt } from '../core/prompts.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Masker } from '../secrets/masker.ts';
import type { TextFile } from './editable.ts';
import { outsideProject, projectPath } from './paths.ts';
import { openText } from './text-file.ts';

/** Where a path really leads, through any links. Null if that is outside the copy, in `.git`, or a link to nothing. */
async function confine(root: string, path: string): Promise<string | null> {
  const missing: string[] = [];
  let existing = join(root, path);
  while (!(await lstat(existing).catch(() => null))) {
    missing.unshift(basename(existing));
    existing = dirname(existing);
  }
  const real = await realpath(existing).catch(() => null);
  const target = real && join(real, ...missing);
  return target && projectPath(relative(await realpath(root), target)) !== null ? target : null;
}

/** Null where there is no file. A pipe would block for ever, so it is never opened. */
async function existingText(file: string): Promise<TextFile | null> {
  const stats = await lstat(file).catch(() => null);
  if (stats && !stats.isFile())
    throw Object.assign(new Error('not a file'), { code: prompt('tools/replies#not-regular') });
  return stats && openText(await readFile(file), file);
}

/** Tools that write only inside the copy. `folder` is asked for each time, since an install replaces the copy. */
export function editingTools(folder: () => Promise<string>, masker: Masker): Tool[] {
  async function at(given: string, act: (file: string) => Promise<ToolResult>, followLink = true): Promise<ToolResult> {
    const path = projectPath(given);
    if (!path) return outsideProject(given);
    const target = await confine(await folder(), followLink ? path : dirname(path));
    if (!target) return outsideProject(given);
    try {
      return await act(followLink ? target : join(target, basename(path)));
    } catch (error) {
      const cause = systemCodeOf(error);
      if (!cause) throw error;
      return refusal(prompt('tools/replies#cannot-change', { path: given, cause }));
    }
  }

  async function save(file: string, bytes: Buffer | null): Promise<ToolResult> {
    if (!bytes) return refusal(prompt('tools/replies#cannot-encode'));
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, bytes);
    return { text: prompt('tools/replies#done') };
  }

  const write = defineTool('write_file', z.object({ path: z.string(), content: z.string() }), ({ path, content }) =>
    at(path, async (file) => {
      const existing = await existingText(file);
      const text = masker.restore(content, existing?.text ?? '');
      if (text === null) return refusal(prompt('tools/replies#mask-left'));
      return save(file, existing ? existing.rewritten(text) : Buffer.from(text));
    }),
  );

  const edit = defineTool(
    'edit_file',
    z.object({ path: z.string(), old: z.string().min(1), new: z.string() }),
    (input) =>
      at(input.path, async (file) => {
        const existing = await existingText(file);
        if (!existing) return refusal(prompt('tools/replies#nothing-to-edit', input));
        const [old, replacement] = [input.old, input.new].map((text) => masker.restore(text, existing.text));
        if (typeof old !== 'string' || typeof replacement !== 'string')
          return refusal(prompt('tools/replies#mask-left'));
        const [place, ...others] = existing.find(old);
        if (!place) return refusal(prompt('tools/replies#old-missing', input));
        if (others.length > 0) return refusal(prompt('tools/replies#old-repeated', { times: others.length + 1 }));
        return save(file, existing.replaced(place, replacement));
      }),
  );

  const remove = defineTool('delete_file', z.object({ path: z.string() }), ({ path }) =>
    at(path, (file) => rm(file).then(() => ({ text: prompt('tools/replies#done') })), false),
  );

  return [write, edit, remove];
}
