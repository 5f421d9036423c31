import { changeBetween } from '../../change/change.ts';
import { isTestPath } from '../../change/file-kinds.ts';
import { runGuards } from '../../checks/guards/index.ts';
import { decodeBytes } from '../../core/encoding.ts';
import type { FileEdit, Finding } from '../../core/finding.ts';
import { isNotebook } from '../../core/notebook/cells.ts';
import { prompt } from '../../core/prompts.ts';
import { squeeze } from '../../core/text.ts';
import { foldersAbove } from '../../git/object-store.ts';
import type { Files, Revisions, TreeId, Trees } from '../../git/types.ts';
import type { Masker } from '../../secrets/masker.ts';
import { projectPath } from '../../tools/paths.ts';
import { openText } from '../../tools/text-file.ts';
import { proofNote } from './output.ts';

// A reviewer's edits, for a fix or a mutation, applied to a tree.

export interface EditContext {
  trees: Trees;
  masker: Masker;
  /** Gives the paths, among these, that no edit may touch. */
  protectedAmong(paths: string[]): string[];
}

/** The tree with the edits made, or why they cannot be made. */
export type Edited = { tree: TreeId } | { fault: string };

const fault = (key: string, path = '', variables = {}): Edited => ({
  fault: prompt(`review/edits#${key}`, { path, ...variables }),
});

/** Whether a file, a folder, or a file in the place of one of its folders is at this path. */
export async function isOccupied(path: string, files: Files): Promise<boolean> {
  const above = await Promise.all(foldersAbove(path).map((folder) => files.read(folder)));
  return above.some(Boolean) || (await files.list(path)).length > 0;
}

/** Each `old` must be in its file once. An empty one makes a new file. Files keep their encoding and line ends. */
export async function applyEdits(tree: TreeId, edits: FileEdit[], context: EditContext): Promise<Edited> {
  const { trees, masker } = context;
  const written = new Map<string, Buffer>();
  for (const edit of edits) {
    const path = projectPath(edit.path);
    if (!path) return fault('outside', edit.path);
    if (context.protectedAmong([path]).length > 0) return fault('protected', path);
    const bytes = written.get(path) ?? (await trees.files(tree).read(path));
    if (edit.old === '' && (bytes || (await isOccupied(path, trees.files(tree))))) return fault('exists', path);
    if (edit.old !== '' && !bytes) return fault('no-file', path);

    const file = openText(bytes ?? Buffer.alloc(0), path);
    // The reviewer saw this file's secrets as masks, which the masker can undo once it has seen the file too.
    await masker.mask(file.text);
    const [old, replacement] = [edit.old, edit.new].map((text) => masker.restore(text, file.text));
    if (typeof old !== 'string' || typeof replacement !== 'string') return fault('mask', path);
    const [span, ...others] = bytes ? file.find(old) : [{ start: 0, end: 0 }];
    if (!span || others.length > 0) return fault(span ? 'repeated' : 'missing', path);
    const content = file.replaced(span, replacement);
    if (!content) return fault('encoding', path);
    written.set(path, content);
  }
  const edited = await trees.withFiles(
    tree,
    [...written].map(([path, content]) => ({ path, content })),
  );
  return edited === tree ? fault('no-change') : { tree: edited };
}

const ASSERTION = /\bassert\w*[\s.(!]|^\)?\.(to|not|resolves|rejects)\w*[.(]|\bexpect\s*\(|\.should\b|\bt\.\w+\(/i;

/** The same for a fix, which also may not weaken a test, or rewrite an assertion that `base` has. */
export async function applyFix(
  tree: TreeId,
  edits: FileEdit[],
  context: EditContext,
  base: TreeId | null = null,
): Promise<Edited> {
  const edited = await applyEdits(tree, edits, context);
  if ('fault' in edited) return edited;
  const { trees } = context;
  const { files } = await changeBetween(trees, tree, edited.tree, 'the fix');
  const revisions = { base: trees.files(tree), head: trees.files(edited.tree) };
  const hits = await runGuards({
    files,
    revisions,
    author: 'generator',
    allowTestChanges: false,
    disabled: [],
    criteriaPaths: [],
  });
  const weakening = hits.find(({ category, severity }) => category === 'tests' && severity !== 'minor');
  if (weakening) return fault('weakens', weakening.path, { title: context.masker.hideKnown(weakening.title) });
  for (const { path } of files.filter((file) => isTestPath(file.path))) {
    const linesIn = async (each: TreeId): Promise<string[]> => (await maskedLines(each, path, context)).map(squeeze);
    const [older, before, after] = await Promise.all([base ? linesIn(base) : [], linesIn(tree), linesIn(edited.tree)]);
    if (older.some((line) => ASSERTION.test(line) && before.includes(line) && !after.includes(line)))
      return fault('rewrites-test', path);
  }
  return edited;
}

const maskedLines = async (tree: TreeId, path: string, { trees, masker }: EditContext): Promise<string[]> =>
  (await masker.mask(decodeBytes((await trees.files(tree).read(path)) ?? Buffer.alloc(0)))).split(/\r?\n/);

/** The lines that an edit which applies would replace. */
export async function placeOfEdit(
  edit: FileEdit,
  tree: TreeId,
  context: EditContext,
): Promise<{ path: string; line: number; endLine: number }> {
  const path = projectPath(edit.path) ?? edit.path;
  const old = edit.old.replaceAll('\r\n', '\n');
  const [above = ''] = (await maskedLines(tree, path, context)).join('\n').split(old, 1);
  const line = above.split('\n').length;
  return { path, line, endLine: line + old.trimEnd().split('\n').length - 1 };
}

/** A suggestion as one edit. Lines around the quoted ones are added until the text is in the file only once. */
export async function editOfSuggestion(finding: Finding, tree: TreeId, context: EditContext): Promise<FileEdit[]> {
  const { path, line, endLine, side, suggestion } = finding;
  if (suggestion === null || side === 'old') return [];
  const lines = await maskedLines(tree, path, context);
  const whole = lines.join('\n');
  const replacement = suggestion === '' ? [] : [suggestion.replace(/\r?\n$/, '')];
  // A deletion needs a neighbour, so that it takes a line end with it.
  for (let margin = suggestion === '' ? 1 : 0; ; margin = margin * 2 || 1) {
    const [above, below] = [
      lines.slice(Math.max(0, line - 1 - margin), line - 1),
      lines.slice(endLine, endLine + margin),
    ];
    const old = [...above, ...lines.slice(line - 1, endLine), ...below].join('\n');
    if (whole.indexOf(old) === whole.lastIndexOf(old) || margin > lines.length)
      return [{ path, old, new: [...above, ...replacement, ...below].join('\n') }];
  }
}

/** The fix as a replacement for the quoted lines, which a code host can apply. Null if it changes anything else. */
export async function suggestionOf(
  finding: Finding,
  { base, head }: Revisions,
  context: EditContext,
): Promise<string | null> {
  const { path, line, endLine, side } = finding;
  if (side === 'old' || isNotebook(path) || (await context.trees.changedPaths(base, head)).join() !== path) return null;
  const [before, after] = await Promise.all([maskedLines(base, path, context), maskedLines(head, path, context)]);
  const end = after.length - (before.length - endLine);
  const around = (lines: string[], from: number): string =>
    [...lines.slice(0, line - 1), ...lines.slice(from)].join('\n');
  return end >= line - 1 && around(before, endLine) === around(after, end)
    ? after.slice(line - 1, end).join('\n')
    : null;
}

export async function patchBetween({ base, head }: Revisions, { trees, masker }: EditContext): Promise<string> {
  return masker.mask((await trees.diff(base, head)).toString());
}

/** For a diff that is reviewed as text. With no files to edit, a fix's patch has no line numbers. */
export function withoutFiles(finding: Finding): Finding {
  const { path, quote, side, repro } = finding;
  const edits = finding.fix?.edits ?? [];
  const signed = (sign: string, text: string): string => text && `${text.replace(/\n$/, '').replace(/^/gm, sign)}\n`;
  const hunks = edits.map(
    (edit) =>
      `diff --git a/${edit.path} b/${edit.path}\n--- a/${edit.path}\n+++ b/${edit.path}\n@@\n${signed('-', edit.old)}${signed('+', edit.new)}`,
  );
  const [edit, ...others] = edits;
  const around = edit?.old && others.length === 0 && edit.path === path && side === 'new' ? quote.split(edit.old) : [];
  return {
    ...finding,
    suggestion: around.length === 2 && !isNotebook(path) ? around.join(edit?.new) : finding.suggestion,
    fix: finding.fix && { ...finding.fix, patch: hunks.join('') },
    mutation: null,
    repro: repro && { ...repro, note: proofNote('cannot-run') },
  };
}
