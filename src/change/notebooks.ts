// Replaces the diff of a notebook's JSON with a diff of its cells, under the JSON's line numbers.
import { diffArrays } from 'diff';
import pLimit from 'p-limit';
import type { DiffLine, FileChange, Hunk } from '../core/diff.ts';
import { decodeBytes } from '../core/encoding.ts';
import { type Cell, type CellLine, isNotebook } from '../core/notebook/cells.ts';
import { cellsInFragment, sourceIndents } from '../core/notebook/fragments.ts';
import { joinLines, type Notebook, readNotebook } from '../core/notebook/view.ts';
import type { Files } from '../git/types.ts';
import { countLines } from './parse/section.ts';

/** Most cells are shown whole. */
const CONTEXT_LINES = 20;
/** Past this many edits, all is shown as replaced, since the search for the shortest diff takes quadratic time. */
const MOST_EDITS = 2000;
const READS_AT_ONCE = 8;

type NumberKey = 'oldLine' | 'newLine';
type TitledLine = CellLine & { title: string };

interface Pairing<Item> {
  before: Item | undefined;
  after: Item | undefined;
}

/** Without `revisions`, the cells are looked for in the hunks. */
export async function withCells(
  given: FileChange[],
  revisions: { base: Files; head: Files } | null,
): Promise<{ files: FileChange[]; notes: string[] }> {
  const notes: string[] = [];
  const files = await pLimit(READS_AT_ONCE).map(given, async (file) => {
    if (!isNotebook(file.path) || file.hunks.length === 0) return file;
    const hunks = revisions ? await cellsOfFiles(file, revisions, notes) : cellsOfHunks(file.hunks);
    return hunks ? { ...file, hunks, ...countLines(hunks), jsonHunks: file.hunks } : file;
  });
  return { files, notes: notes.sort() };
}

async function cellsOfFiles(
  { path, oldPath, status }: FileChange,
  { base, head }: { base: Files; head: Files },
  notes: string[],
): Promise<Hunk[] | null> {
  const read = async (files: Files, name: string): Promise<Notebook | null> => {
    const bytes = await files.read(name);
    return bytes && readNotebook(decodeBytes(bytes));
  };
  const [before, after] = await Promise.all([read(base, oldPath ?? path), read(head, path)]);
  if (!(status === 'deleted' ? before : after)) return null;
  const hunks = diffCells(before?.cells ?? [], after?.cells ?? []);
  const newLine = after?.invalidLine;
  if (newLine === undefined) return hunks;
  notes.push(`${path} is not valid JSON at line ${newLine}, so its cells were found by their indentation.`);
  const text = '# %% [the notebook is not valid JSON at this line]';
  return [...hunks, toHunk([{ kind: 'added', text, oldLine: null, newLine }], '')];
}

function cellsOfHunks(hunks: Hunk[]): Hunk[] {
  const indents = sourceIndents(hunks.flatMap(({ lines }) => lines.map(({ text }) => text)));
  const cellsOn = (side: NumberKey, { lines }: Hunk): Cell[] => {
    const rows = lines.flatMap((each) => (each[side] === null ? [] : { line: each[side], text: each.text }));
    const whole = rows[0]?.line === 1 ? readNotebook(joinLines(rows)) : null;
    return whole?.cells ?? cellsInFragment(rows, indents);
  };
  return hunks.flatMap((hunk) => diffCells(cellsOn('oldLine', hunk), cellsOn('newLine', hunk)));
}

/** Whole cells are matched first, so that the like lines of unlike cells are not. */
function diffCells(before: Cell[], after: Cell[]): Hunk[] {
  const keyOf = ({ text, isHeader }: CellLine): string => (isHeader ? '\r' : '') + text;
  const linesOf = (cell: Cell | undefined): TitledLine[] =>
    cell?.lines.map((line) => ({ ...line, title: cell.title })) ?? [];
  const steps = align(before, after, ({ lines }) => lines.map(keyOf).join('\n'));
  return splitWhere(steps, (step, last) => isKept(step) || isKept(last))
    .filter((run) => !run.some(isKept))
    .flatMap((run) => {
      const [removed, added] = [
        run.flatMap((step) => linesOf(step.before)),
        run.flatMap((step) => linesOf(step.after)),
      ];
      return hunksOf(align(removed, added, keyOf));
    });
}

function align<Item>(before: Item[], after: Item[], keyOf: (item: Item) => string): Pairing<Item>[] {
  const runs = diffArrays(before.map(keyOf), after.map(keyOf), { maxEditLength: MOST_EDITS }) ?? [
    { count: before.length, added: false, removed: true },
    { count: after.length, added: true, removed: false },
  ];
  const [olds, news] = [before.values(), after.values()];
  return runs.flatMap(({ count, added, removed }) =>
    Array.from({ length: count }, () => ({
      before: added ? undefined : olds.next().value,
      after: removed ? undefined : news.next().value,
    })),
  );
}

function isKept({ before, after }: Pairing<unknown>): boolean {
  return before !== undefined && after !== undefined;
}

/** A hunk ends with its cell, and wherever lines are left out, so that its numbers run on as in any diff. */
function hunksOf(steps: Pairing<TitledLine>[]): Hunk[] {
  const isNearEdit = (index: number): boolean =>
    !steps.slice(Math.max(index - CONTEXT_LINES, 0), index + CONTEXT_LINES + 1).every(isKept);
  const last = { before: 0, after: 0 };
  const jumps = (step: Pairing<TitledLine>, side: 'before' | 'after'): boolean => {
    const [line, previous] = [step[side]?.line, last[side]];
    last[side] = line ?? previous;
    return line !== undefined && previous > 0 && line !== previous && line !== previous + 1;
  };
  const startsHunk = (step: Pairing<TitledLine>): boolean => {
    const starts = [jumps(step, 'before'), jumps(step, 'after')].includes(true);
    if (starts) Object.assign(last, { before: step.before?.line ?? 0, after: step.after?.line ?? 0 });
    return starts;
  };
  const shown = steps.filter((_, index) => isNearEdit(index));
  if (shown[0]) startsHunk(shown[0]);
  return splitWhere(shown, startsHunk)
    .filter((run) => !run.every(isKept))
    .map((run) => toHunk(run.map(toDiffLine), (run.find(({ after }) => after)?.after ?? run[0]?.before)?.title ?? ''));
}

function toDiffLine({ before, after }: Pairing<CellLine>): DiffLine {
  return {
    kind: before && after ? 'context' : after ? 'added' : 'removed',
    text: (after ?? before)?.text ?? '',
    oldLine: before?.line ?? null,
    newLine: after?.line ?? null,
  };
}

function toHunk(lines: DiffLine[], heading: string): Hunk {
  const start = (side: NumberKey): number | undefined => lines.find((line) => line[side] !== null)?.[side] ?? undefined;
  const [oldStart, newStart] = [start('oldLine'), start('newLine')];
  return { oldStart: oldStart ?? newStart ?? 0, newStart: newStart ?? oldStart ?? 0, heading, lines };
}

function splitWhere<Item>(items: Item[], startsRun: (item: Item, last: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  for (const item of items) {
    const last = runs.at(-1)?.at(-1);
    if (last === undefined || startsRun(item, last)) runs.push([item]);
    else runs.at(-1)?.push(item);
  }
  return runs;
}
