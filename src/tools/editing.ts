import { access, constants, lstat, mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { systemCodeOf } from '../core/errors.ts';
import { isWithin } from '../core/paths.ts';
import { prompt } from '../core/prompts.ts';
import { defineTool, refusal, type Tool, type ToolResult } from '../core/tool.ts';
import type { Masker } from '../secrets/masker.ts';
import { outsideProject, projectPath } from './paths.ts';
import { parsePrintedPath } from './printed-path.ts';
import { openText } from './text-file.ts';
import type { Surroundings, Workspace } from './workspace.ts';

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
async function existingBytes(file: string): Promise<Buffer | null> {
  const stats = await lstat(file).catch(() => null);
  if (stats && !stats.isFile())
    throw Object.assign(new Error('not a file'), { code: prompt('tools/replies#not-regular') });
  return stats && readFile(file);
}

export interface Editor {
  /** The copy's folder. It is asked for each time, since an install replaces the copy. */
  folder(): Promise<string>;
  workspace(): Promise<Workspace>;
  surroundings: Surroundings;
  masker: Masker;
}

const Replacement = z.object({ old: z.string().min(1), new: z.string() });
const EditInput = z.object({
  path: z.string().nullish(),
  edits: z.array(Replacement.extend({ path: z.string().nullish() })).nullish(),
  old: Replacement.shape.old.nullish(),
  new: z.string().nullish(),
});
type FileReplacement = z.infer<typeof Replacement> & { path: string };

/** Null unless the input has one of its two forms, and a path for each edit. */
function replacementsIn({ path, edits, old, new: fresh }: z.infer<typeof EditInput>): FileReplacement[] | null {
  const single = old != null && fresh != null ? [{ old, new: fresh, path }] : [];
  if (edits?.length && old != null) return null;
  const all = (edits?.length ? edits : single).map((edit) => ({ ...edit, path: edit.path ?? path ?? '' }));
  return all.length > 0 && all.every((edit) => edit.path) ? all : null;
}

/** A model's path as one from the root. A workspace link gives the project's own file, and a dependency a refusal. */
async function pathToChange(given: string, { surroundings, workspace }: Editor): Promise<string | ToolResult> {
  const { root } = surroundings;
  const absolute = resolve(root, given.startsWith('file:') ? parsePrintedPath(given).path : given);
  const { stores } = await surroundings.installation();
  const isInstalled = (path: string): boolean =>
    stores.some((store) => isWithin(path, store.path) && !isWithin(root, store.path));
  if (!isInstalled(absolute)) return projectPath(relative(root, absolute)) || outsideProject(given);
  const { kind, path } = await (await workspace()).locate(absolute);
  if (kind !== 'project' && isInstalled(resolve(root, path)))
    return refusal(prompt('tools/replies#installed', { path: given }));
  return projectPath(path) || outsideProject(given);
}

/** Tools that write only inside the copy. */
export function editingTools(editor: Editor): Tool[] {
  const { folder, masker } = editor;
  const done = { text: prompt('tools/replies#done') };

  async function at(given: string, act: (file: string) => Promise<ToolResult>, followLink = true): Promise<ToolResult> {
    const path = await pathToChange(given, editor);
    if (typeof path !== 'string') return path;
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

  const write = defineTool('write_file', z.object({ path: z.string(), content: z.string() }), ({ path, content }) =>
    at(path, async (file) => {
      const before = await existingBytes(file);
      const existing = before && openText(before, file);
      const text = masker.restore(content, existing?.text ?? '');
      if (text === null) return refusal(prompt('tools/replies#mask-left'));
      const bytes = existing ? existing.rewritten(text) : Buffer.from(text);
      if (!bytes) return refusal(prompt('tools/replies#cannot-encode'));
      await mkdir(dirname(file), { recursive: true });
      await writeFile(file, bytes);
      return done;
    }),
  );

  const edit = defineTool('edit_file', EditInput, async (input) => {
    const edits = replacementsIn(input);
    if (!edits) return refusal(prompt('tools/replies#no-edits'));
    // Nothing is written until every edit has been made in memory.
    const drafts = new Map<string, { original: string; bytes: Buffer }>();
    const draft = async (edit: FileReplacement, file: string): Promise<ToolResult> => {
      const before = drafts.get(file)?.bytes ?? (await existingBytes(file));
      if (!before) return refusal(prompt('tools/replies#nothing-to-edit', edit));
      await access(file, constants.W_OK);
      const existing = openText(before, file);
      // One edit may take a secret out, and a later one put it back.
      const original = drafts.get(file)?.original ?? existing.text;
      const [old, replacement] = [edit.old, edit.new].map((text) => masker.restore(text, original));
      if (typeof old !== 'string' || typeof replacement !== 'string') return refusal(prompt('tools/replies#mask-left'));
      const [place, ...others] = existing.find(old);
      if (!place) return refusal(prompt('tools/replies#old-missing', edit));
      if (others.length > 0) return refusal(prompt('tools/replies#old-repeated', { times: others.length + 1 }));
      const bytes = existing.replaced(place, replacement);
      if (!bytes) return refusal(prompt('tools/replies#cannot-encode'));
      drafts.set(file, { original, bytes });
      return done;
    };
    for (const [index, each] of edits.entries()) {
      const { isError, text: reason } = await at(each.path, (file) => draft(each, file));
      if (!isError) continue;
      const [number, total] = [index + 1, edits.length];
      return refusal(total > 1 ? prompt('tools/replies#edit-failed', { number, total, reason }) : reason);
    }
    for (const [file, { bytes }] of drafts) await writeFile(file, bytes);
    return done;
  });

  const remove = defineTool('delete_file', z.object({ path: z.string() }), ({ path }) =>
    at(path, (file) => rm(file).then(() => done), false),
  );

  return [write, edit, remove];
}
