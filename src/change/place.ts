import type { FileChange } from '../core/diff.ts';
import { UsageError } from '../core/errors.ts';
import { isNotebook } from '../core/notebook/cells.ts';
import { decryptedPaths } from '../git/filters.ts';
import { isZeroId } from '../git/revisions.ts';
import type { Project, Revisions, TreeId, Trees } from '../git/types.ts';
import { type Change, changeBetween } from './change.ts';
import { withoutPlainText } from './encrypted.ts';
import { withCells } from './notebooks.ts';
import { type DiffOutline, outlineOf, type ReadOptions } from './outline.ts';
import { parseDiff } from './parse.ts';
import { isMerelyDirty, isSubmodule, notesOnDirtyLines, notesOnPointers } from './submodules.ts';

const INDEX_START = '\nindex ';
const INDEX_LINE = /\nindex ([0-9a-f]+)\.\.([0-9a-f]+)/g;
const FIRST_IDS = new RegExp(`^${INDEX_LINE.source}`);
const LONGEST_IDS = 140;
const SUBMODULE_LINE = /(?<=\n[-+]Subproject commit )([0-9a-f]+)(-dirty)?/g;

/** One file's part of a normalised patch. */
interface FilePatch {
  file: FileChange;
  /** One character for each byte. */
  text: string;
}

/** The side of a diff that a tree is taken to hold: `new` where the diff is already applied. */
type Side = 'old' | 'new';

/** A guess at where a diff belongs: `tree` holds one side of it, with its paths starting from `folder`. */
interface Candidate {
  tree: TreeId;
  side: Side;
  folder: string;
  ids: Map<string, string>;
}

type States = Record<'head' | 'index' | 'working', TreeId>;

interface Placement extends Revisions {
  shifted: boolean;
}

/** Finds the two trees that a given diff lies between, whether it is already applied or not yet. */
export async function placeDiff(
  bytes: Buffer,
  name: string,
  project: Project | null,
  options: ReadOptions = {},
): Promise<Change> {
  const description = `the diff from ${name}`;
  const outline = outlineOf(bytes, options);
  const tree = outline && project && (await treeLikeBase(outline, project));
  if (outline && (tree || !project)) {
    const revisions = tree ? { base: tree, head: tree } : null;
    return { description, files: outline.files, revisions, uncommitted: false, isOutline: true, notes: [] };
  }

  const diff = await withoutPlainText(parseDiff(bytes), project?.repository);
  const files = diff.files.filter((file) => !isMerelyDirty(file));
  const notes = notesOnDirtyLines(diff.files);
  const asText = async (...reasons: string[]): Promise<Change> => ({
    description,
    files: (await withCells(files, null)).files,
    revisions: null,
    uncommitted: false,
    notes: [...reasons, ...diff.notes, ...notes, ...notesOnPointers(files)],
  });
  if (files.length === 0) return asText();
  if (project === null) return asText('There is no repository here, so the diff is reviewed as text.');

  const { trees } = project;
  const states = await statesOf(trees);
  const { head, index, working } = states;
  // What git calls binary may be text, which only the trees can show.
  for (const base of new Set(files.some(({ binary }) => binary) ? [] : [index, head])) {
    if (!(await isDiffOf(trees, base, working, bytes))) continue;
    if (files.some(({ path }) => isNotebook(path))) return changeBetween(trees, base, working, description);
    return { ...(await asText()), revisions: { base, head: working } };
  }

  const patches = splitByFile(diff.files, diff.patch()).filter(({ file }) => !isMerelyDirty(file));
  const placement =
    (await placeIn(trees, states, patches, [...new Set(['', project.repository.prefix])])) ??
    (await placeIn(trees, states, patches, await guessFolder(trees, working, patches)));
  if (placement === null) {
    return asText('The diff does not fit this repository, applied or not, so it is reviewed as text.');
  }
  if (placement.shifted)
    notes.push('The files have changed since the diff was made. Lines are numbered as they are now.');
  const change = await changeBetween(trees, placement.base, placement.head, description);
  return { ...change, notes: [...change.notes, ...notes] };
}

async function statesOf(trees: Trees): Promise<States> {
  const [head, index, working] = await Promise.all([headOrEmpty(trees), trees.ofIndex(), trees.ofWorkingTree()]);
  return { head, index, working };
}

/**
 * A tree that skips the same files as the diff's base would, found from ids alone and so without applying the diff.
 * Null where only placing it can tell.
 */
async function treeLikeBase(outline: DiffOutline, { trees, repository }: Project): Promise<TreeId | null> {
  // Once it is placed, git may find that these are renames, which have far fewer lines.
  const statuses = new Set(outline.files.map(({ status }) => status));
  if (statuses.has('added') && statuses.has('deleted')) return null;
  if ((await decryptedPaths(repository)).length > 0) return null;
  const headers = splitByFile(outline.files, outline.headers);
  const candidates = await listCandidates(trees, await statesOf(trees), headers, ['']);
  const found = candidates.find((candidate) => idsMatch(candidate, headers));
  const editsAttributes = outline.files.some(({ path }) => path.endsWith('.gitattributes'));
  return found && !(found.side === 'new' && editsAttributes) ? found.tree : null;
}

/**
 * Whether `given` is byte for byte git's diff of these trees, apart from the length of ids. That holds for a plain
 * `git diff | sreview review`, and saves applying the diff and reading it a second time.
 */
async function isDiffOf(trees: Trees, base: TreeId, head: TreeId, given: Buffer): Promise<boolean> {
  if (base === head || !given.includes(INDEX_START)) return false;
  // Full ids never make a diff three times as long. On an error, `placeIn` runs next and reports it.
  const own = await trees.textDiff(base, head, given.length * 3).catch(() => null);
  if (own === null) return false;
  const [ours, theirs] = [cutAtIds(own), cutAtIds(given)];
  return (
    ours.length === theirs.length &&
    ours.every(({ ids, rest }, at) => {
      const other = theirs[at];
      return other?.rest.equals(rest) && ids.every((id, side) => id.startsWith(other.ids[side] ?? '?'));
    })
  );
}

/** The ids of each `index` line, with the bytes from there to the next. No byte is copied, since a diff may be large. */
function cutAtIds(diff: Buffer): { ids: string[]; rest: Buffer }[] {
  const stretches = [];
  for (let start = 0; start < diff.length; ) {
    const next = diff.indexOf(INDEX_START, start + 1);
    const end = next < 0 ? diff.length : next;
    const [line = '', ...ids] = FIRST_IDS.exec(diff.toString('latin1', start, start + LONGEST_IDS)) ?? [];
    stretches.push({ ids, rest: diff.subarray(start + line.length, end) });
    start = end;
  }
  return stretches;
}

/** Tries the most reliable match first: the ids of the `index` lines, then exact line numbers, then any offset. */
async function placeIn(trees: Trees, states: States, given: FilePatch[], folders: string[]): Promise<Placement | null> {
  const candidates = await listCandidates(trees, states, given, folders);
  const patches = await Promise.all(given.map((patch) => withFullIds(patch, (id) => expandId(trees, candidates, id))));
  // Without context, a hunk would fit wherever a line like its own happens to be.
  const hasContext = given.some(({ text }) => text.includes('\n '));
  const tests = [
    { shifted: false, passes: async (candidate: Candidate) => idsMatch(candidate, given) },
    { shifted: false, passes: (candidate: Candidate) => placesMatch(trees, candidate, given) },
    { shifted: true, passes: async () => hasContext },
  ];
  const untried = new Set(candidates);
  for (const { shifted, passes } of tests) {
    for (const candidate of untried) {
      if (!(await passes(candidate))) continue;
      untried.delete(candidate);
      const { tree, side } = candidate;
      const other = await otherSide(trees, candidate, patches);
      if (other === null || other === tree) continue;
      return side === 'new' ? { base: other, head: tree, shifted } : { base: tree, head: other, shifted };
    }
  }
  return null;
}

/** The candidates that have every file that the diff expects on their side, in order of preference. */
async function listCandidates(
  trees: Trees,
  { head, index, working }: States,
  patches: FilePatch[],
  folders: string[],
): Promise<Candidate[]> {
  const names = new Set(patches.flatMap(({ file }) => [pathOn('old', file), file.path]));
  const paths = folders.flatMap((folder) => [...names].map((name) => folder + name));
  if (paths.length === 0) return [];
  const distinct = [...new Set([head, index, working])];
  const looked = await Promise.all(distinct.map(async (tree) => ({ tree, ids: await trees.idsAt(tree, paths) })));
  const applied = looked.map((each) => ({ ...each, side: 'new' as const }));
  const pending = [...new Set([working, index, head])].flatMap((tree) =>
    looked.filter((each) => each.tree === tree).map((each) => ({ ...each, side: 'old' as const })),
  );
  // A diff that only removes lines can be reversed on almost any tree, so try it as not yet applied first.
  const onlyRemoves = patches.every(({ file }) => file.added === 0) && patches.some(({ file }) => file.removed > 0);
  const ordered = onlyRemoves ? [...pending, ...applied] : [...applied, ...pending];
  return folders
    .flatMap((folder) => ordered.map((each) => ({ ...each, folder })))
    .filter(({ side, folder, ids }) =>
      patches.every(({ file }) => !existsOn(side, file) || ids.has(folder + pathOn(side, file))),
    );
}

/** Whether the tree has the ids, perhaps shortened, that the diff's `index` lines give for its side. */
function idsMatch({ side, folder, ids }: Candidate, patches: FilePatch[]): boolean {
  const matches = patches.flatMap(({ file, text }) => {
    const lines = [...text.matchAll(INDEX_LINE)];
    const id = side === 'old' ? lines[0]?.[1] : lines.at(-1)?.[2];
    if (id === undefined) return [];
    const actual = ids.get(folder + pathOn(side, file));
    return existsOn(side, file) ? actual?.startsWith(id) : actual === undefined;
  });
  return matches.length > 0 && matches.every(Boolean);
}

async function placesMatch(trees: Trees, candidate: Candidate, patches: FilePatch[]): Promise<boolean> {
  const contents = await contentsIn(trees, candidate, patches);
  return patches.every(({ file }, index) => {
    const content = contents[index];
    return !content || linesMatch(candidate.side, file, content);
  });
}

async function otherSide(trees: Trees, candidate: Candidate, patches: FilePatch[]): Promise<TreeId | null> {
  const options = { reverse: candidate.side === 'new', folder: candidate.folder };
  const patch = joinPatches(patches);
  const applied = await trees.apply(candidate.tree, patch, options);
  if (applied !== null) return applied;
  const contents = await contentsIn(trees, candidate, patches);
  const converted = joinPatches(patches.map((each, index) => withEndingsOf(contents[index] ?? Buffer.alloc(0), each)));
  return converted.equals(patch) ? null : trees.apply(candidate.tree, converted, options);
}

function contentsIn(trees: Trees, { tree, side, folder }: Candidate, patches: FilePatch[]): Promise<(Buffer | null)[]> {
  const files = trees.files(tree);
  return Promise.all(
    patches.map(({ file }) => (file.binary || isSubmodule(file) ? null : files.read(folder + pathOn(side, file)))),
  );
}

/** An id that cannot be found stays short, and git then finds that the patch does not fit. */
async function expandId(trees: Trees, candidates: Candidate[], id: string): Promise<string> {
  const { length } = await trees.empty();
  if (id.length === length || isZeroId(id)) return id.padEnd(length, '0');
  for (const { ids } of candidates) {
    for (const known of ids.values()) if (known.startsWith(id)) return known;
  }
  return (await trees.findBlob(id)) ?? id;
}

/** For a diff made in some other folder than this one: the only folder, if there is one, that has all its edited files. */
async function guessFolder(trees: Trees, tree: TreeId, patches: FilePatch[]): Promise<string[]> {
  const edited = patches.filter(({ file }) => file.status === 'modified').map(({ file }) => file.path);
  const [first] = edited;
  if (first === undefined) return [];
  const paths = new Set(await trees.files(tree).list());
  const folders = [...paths]
    .filter((path) => path.endsWith(`/${first}`))
    .map((path) => path.slice(0, -first.length))
    .filter((folder) => edited.every((path) => paths.has(folder + path)));
  return folders.length === 1 ? folders : [];
}

function headOrEmpty(trees: Trees): Promise<TreeId> {
  return trees.ofCommit('HEAD').catch((error: unknown) => {
    if (error instanceof UsageError) return trees.empty();
    throw error;
  });
}

function splitByFile(files: FileChange[], patch: Buffer): FilePatch[] {
  // A file that becomes a link has two sections under one header.
  const byHeader = new Map<string, string>();
  for (const section of patch.toString('latin1').split(/(?<=\n)(?=diff --git )/)) {
    const header = section.slice(0, section.indexOf('\n'));
    byHeader.set(header, (byHeader.get(header) ?? '') + section);
  }
  const texts = [...byHeader.values()];
  return files.map((file, index) => ({ file, text: texts[index] ?? '' }));
}

function joinPatches(patches: FilePatch[]): Buffer {
  return Buffer.from(patches.map(({ text }) => text).join(''), 'latin1');
}

function pathOn(side: Side, file: FileChange): string {
  return side === 'old' ? (file.oldPath ?? file.path) : file.path;
}

function existsOn(side: Side, file: FileChange): boolean {
  return file.status !== (side === 'old' ? 'added' : 'deleted');
}

/** Git applies a binary stub or a submodule's line only if its ids are given in full. */
async function withFullIds(patch: FilePatch, expand: (id: string) => Promise<string>): Promise<FilePatch> {
  const pattern = patch.file.binary ? INDEX_LINE : isSubmodule(patch.file) ? SUBMODULE_LINE : null;
  if (pattern === null) return patch;
  let { text } = patch;
  for (const [line, first = '', second = ''] of patch.text.matchAll(pattern)) {
    text = patch.file.binary
      ? text.replace(line, `\nindex ${await expand(first)}..${await expand(second)}`)
      : text.replace(`commit ${line}\n`, `commit ${await expand(first)}\n`);
  }
  return { ...patch, text };
}

/** Whether every line that the diff shows on one side is in the content, at the very line that it says. */
function linesMatch(side: Side, file: FileChange, content: Buffer): boolean {
  const lines = content.toString().split('\n');
  const bare = (text?: string): string | undefined => text?.replace(/\r$/, '');
  const shown = file.hunks.flatMap((hunk) => hunk.lines);
  return shown.every(({ text, oldLine, newLine }) => {
    const line = side === 'old' ? oldLine : newLine;
    return line === null || bare(lines[line - 1]) === bare(text);
  });
}

/** Converts a patch's line endings to the file's, if they are uniform. `autocrlf` or an editor can make them differ. */
function withEndingsOf(content: Buffer, patch: FilePatch): FilePatch {
  const start = patch.text.indexOf('\n@@ ') + 1;
  if (start === 0 || !content.includes('\n')) return patch;
  const hunks = patch.text.slice(start);
  const endings = /(?<=^|\n)([-+ ][^\n]*?)(\r?\n)(?!\\)/g;
  const found = new Set([...hunks.matchAll(endings)].map(([, , ending]) => ending));
  if (found.size !== 1) return patch;
  const wanted = content.includes('\r\n') ? '\r\n' : '\n';
  return { ...patch, text: patch.text.slice(0, start) + hunks.replace(endings, `$1${wanted}`) };
}
