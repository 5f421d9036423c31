import type { DiffLine } from '../../core/diff.ts';
import { type Edits, readEdits } from './hunks.ts';
import type { Lines } from './lines.ts';
import { NO_FILE, sharedPath, splitPair, unquote } from './paths.ts';
import { damaged, linesLeftOut, truncated } from './refusals.ts';
import { newSection, type Section } from './section.ts';

export const GIT_HEADER = 'diff --git ';

const FIELD = /^((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) /;
const INDEX = /^([\da-f]+\.\.[\da-f]+)(?: ([0-7]{6}))?$/;
/** The ids of no object and of the empty file, in SHA-1 and SHA-256. */
const NO_CONTENT = /^(0+|e69d[\da-f]*|473a[\da-f]*)$/;

const SUBMODULE_MOVED = /^Submodule (.+) ([\da-f]{4,64})\.{2,3}([\da-f]{4,64})(?: \([a-z ]+\))?:?$/;
const SUBMODULE_DIRTY = /^Submodule (.+) contains (?:modified|untracked) content$/;
const SUBMODULE_MODE = '160000';

/** Reads from a `diff --git` line to the end of that file's change. */
export function readGitSection(lines: Lines): Section {
  const start = lines.fork();
  const pair = lines.take().slice(GIT_HEADER.length);
  const section = readFields(lines);
  let edits: Edits | undefined;

  if (lines.text.startsWith('--- ')) {
    edits = readEdits(lines);
    Object.assign(section, { hunks: edits.hunks, body: edits.body });
    if (edits.before.name === NO_FILE) section.status = 'added';
    if (edits.after.name === NO_FILE) section.status = 'deleted';
  } else if (lines.text === 'GIT binary patch') {
    Object.assign(section, { binary: true, body: readBinaryPatch(lines) });
  } else if (/^Binary files? .* (differ|has changed)$/.test(lines.text)) {
    section.binary = true;
    lines.advance();
  } else if (!isWholeWithoutBody(section, lines)) {
    throw lines.done || lines.unterminated ? truncated(lines) : linesLeftOut(pair);
  }

  const names = section.oldPath === null ? namesFromPair(pair, edits) : confirmMove(section, pair, edits);
  if (!names) throw damaged(start, "a file's header lines disagree about its name");
  return { ...section, ...names };
}

function readFields(lines: Lines): Section {
  const section = newSection('');
  for (let field = FIELD.exec(lines.text); field; field = FIELD.exec(lines.advance().text)) {
    const name = field[0].trimEnd();
    const value = lines.text.slice(field[0].length);
    if (name.endsWith('mode')) {
      if (!/^[0-7]{6} *$/.test(value)) throw damaged(lines, 'a file mode is not valid');
      section[name.startsWith('new') ? 'newMode' : 'oldMode'] = value.trim();
      if (name.includes('file')) section.status = name.startsWith('new') ? 'added' : 'deleted';
    } else if (name === 'index') {
      // Hand-written diffs often have invalid values here, and git can apply them anyway.
      const [, blobs, mode] = INDEX.exec(value.trim()) ?? [];
      section.blobs = blobs;
      if (mode && section.status !== 'added') section.oldMode ??= mode;
      if (mode && section.status !== 'deleted') section.newMode ??= mode;
    } else if (name.endsWith('index')) {
      if (/^\d+% *$/.test(value)) section.similarity = lines.text.trim();
    } else {
      section.status = name.startsWith('copy') ? 'copied' : 'renamed';
      section[name.endsWith('from') ? 'oldPath' : 'path'] = unquote(value);
    }
  }
  return section;
}

/** Only an empty file, an exact move or a change of mode needs no lines. */
function isWholeWithoutBody(section: Section, lines: Lines): boolean {
  const { status, blobs, similarity, oldMode, newMode } = section;
  if (lines.unterminated && !lines.text.startsWith('```')) return false;
  if (status === 'added' || status === 'deleted') {
    return blobs ? blobs.split('..').every((id) => NO_CONTENT.test(id)) : !lines.done;
  }
  if (blobs && new Set(blobs.split('..')).size > 1) return false;
  if (status === 'modified') return !similarity && oldMode !== null && newMode !== null && oldMode !== newMode;
  return section.path !== '' && (similarity ?? '100%').endsWith('100%');
}

type Names = Partial<Pick<Section, 'path' | 'oldPath' | 'status'>>;

/** The `rename` and `copy` lines have no prefixes, so the other lines need only agree with them. */
function confirmMove({ path, oldPath, status }: Section, pair: string, edits?: Edits): Names | null {
  if (!oldPath || !path || status === 'added' || status === 'deleted') return null;
  const after =
    edits?.after.name ?? unquote(pair.endsWith('"') ? pair.slice(pair.lastIndexOf(' "', pair.length - 3) + 1) : pair);
  return after.endsWith(path) && (!edits || edits.before.name.endsWith(oldPath)) ? { path, oldPath } : null;
}

function namesFromPair(pair: string, edits?: Edits): Names | null {
  const labels = [edits?.before.name, edits?.after.name].map((name) => (name === NO_FILE ? undefined : name));
  const fromPair = labels.includes(undefined) ? splitPair(pair, ' ') : null;
  const [before, after] = [labels[0] ?? fromPair?.[0], labels[1] ?? fromPair?.[1]];
  if (before === undefined || after === undefined) return null;
  if (fromPair && (before !== fromPair[0] || after !== fromPair[1])) return null;

  const prefixes = `${before.slice(0, 2)}${after.slice(0, 2)}`;
  if (!/^(a\/b\/|b\/a\/|1\/2\/)$/.test(prefixes)) return { path: sharedPath(before, after) || after };
  const [oldPath, path] = [before.slice(2), after.slice(2)];
  // `git diff --no-index` compares two names, which `git apply` takes for a rename.
  return oldPath === path || (edits && fromPair) ? { path } : { path, oldPath, status: 'renamed' };
}

/** A forward block and perhaps a reverse one, each ended by a blank line. */
function readBinaryPatch(lines: Lines): () => string {
  const block = /^(literal|delta) \d+$/;
  const copied = [lines.take()];
  do {
    if (!block.test(lines.text)) throw damaged(lines, 'a binary patch has no data');
    copied.push(lines.take());
    while (/^[A-Za-z][!-~]{5,65}$/.test(lines.text)) copied.push(lines.take());
    if (lines.done || lines.text !== '') throw damaged(lines, 'a binary patch is not whole');
    copied.push(lines.take());
  } while (block.test(lines.text));
  return () => `${copied.join('\n')}\n`;
}

export function atSubmodule({ text }: Lines): boolean {
  return SUBMODULE_MOVED.test(text) || SUBMODULE_DIRTY.test(text);
}

/** Reads what `--submodule=log` and `--submodule=diff` print, and gives what git's short format would have. */
export function readSubmodule(lines: Lines): Section {
  const pathHere = (): string | undefined =>
    (SUBMODULE_MOVED.exec(lines.text) ?? SUBMODULE_DIRTY.exec(lines.text))?.[1];
  const path = pathHere() ?? '';
  let [before, after, dirty] = ['HEAD', 'HEAD', ''];
  for (; pathHere() === path; lines.advance()) {
    const moved = SUBMODULE_MOVED.exec(lines.text);
    if (moved) [, , before = '', after = ''] = moved;
    else dirty = '-dirty';
  }

  const [isNew, isGone] = [/^0+$/.test(before), /^0+$/.test(after)];
  const changed: DiffLine[] = [];
  if (!isNew) changed.push({ kind: 'removed', text: `Subproject commit ${before}`, oldLine: 1, newLine: null });
  if (!isGone) changed.push({ kind: 'added', text: `Subproject commit ${after}${dirty}`, oldLine: null, newLine: 1 });
  const body = changed.map(({ kind, text }) => `${kind === 'added' ? '+' : '-'}${text}\n`).join('');
  return newSection(path, {
    status: isNew ? 'added' : isGone ? 'deleted' : 'modified',
    oldMode: isNew ? null : SUBMODULE_MODE,
    newMode: isGone ? null : SUBMODULE_MODE,
    blobs: before === after ? undefined : `${before}..${after}`,
    hunks: [{ oldStart: isNew ? 0 : 1, newStart: isGone ? 0 : 1, heading: '', lines: changed }],
    body: () => `@@ -${isNew ? '0,0' : 1} +${isGone ? '0,0' : 1} @@\n${body}`,
  });
}
