import pLimit from 'p-limit';
import type { FileChange } from '../core/diff.ts';
import { decodeBytes, encodingProblem, isUtf32, mixesEncodings } from '../core/encoding.ts';
import { MAX_INPUT_BYTES, UsageError } from '../core/errors.ts';
import type { Revisions, TreeId, Trees } from '../git/types.ts';
import { withCells } from './notebooks.ts';
import { outlineOf, type ReadOptions } from './outline.ts';
import { parseDiff } from './parse.ts';
import { notesOnPointers } from './submodules.ts';

/** Files with these names are not opened to see whether they are text. */
const KNOWN_BINARY =
  /\.(a|avif|bmp|bz2|class|dll|docx|dylib|eot|exe|gif|gz|ico|jar|jpe?g|lockb|mov|mp[34]|o|ogg|onnx|otf|parquet|pdf|png|pptx|pt|pyc|safetensors|so|sqlite3?|tar|tgz|tiff?|ttf|wasm|wav|web[mp]|woff2?|xlsx|xz|zip|zst)$/i;
const NOT_TEXT = /[^\P{Cc}\t\n\r\f]|\ufffd/gu;
const MAX_NOT_TEXT_SHARE = 0.1;
const SAMPLE_BYTES = 8000;
const READS_AT_ONCE = 8;

export interface Change {
  /** Which change was taken, for a person. It may name branches, so it is never for the reviewer. */
  description: string;
  files: FileChange[];
  /** Null for a diff that is reviewed as text. */
  revisions: Revisions | null;
  /** Where the change is committed: the commits at its two ends, and any others whose work it merges. */
  commits?: { base: string | null; head: string; merged?: string[] };
  /** Where only some files are to be reviewed: the paths that chose them, from the root, and the other files. */
  selection?: { paths: string[]; leftOut: Set<string> };
  uncommitted: boolean;
  /** It includes a merge, whose tree is new code even where the diff is empty. */
  hasMerge?: boolean;
  /** Only the files, their counts and a few of their lines were read. That serves to refuse a change, and no more. */
  isOutline?: boolean;
  notes: string[];
}

/** The files that the user asked about, which is all of them unless paths were given. */
export function selectedFiles({ files, selection }: Change): FileChange[] {
  return selection ? files.filter(({ path }) => !selection.leftOut.has(path)) : files;
}

export async function changeBetween(
  trees: Trees,
  base: TreeId,
  head: TreeId,
  description: string,
  options: ReadOptions = {},
): Promise<Change> {
  const revisions = { base, head };
  const bytes = await diffBetween(trees, revisions);
  const outline = outlineOf(bytes, options);
  if (outline) return { description, files: outline.files, revisions, uncommitted: false, isOutline: true, notes: [] };
  const diff = parseDiff(bytes);
  const decoded = await withBinariesDecoded(diff.files, trees, revisions);
  const { files, notes } = await withCells(decoded.files, { base: trees.files(base), head: trees.files(head) });
  return {
    description,
    files,
    revisions,
    uncommitted: false,
    notes: [...diff.notes, ...decoded.notes, ...notes, ...notesOnPointers(files)],
  };
}

/** Gives hunks to the files that git takes for binary but that are text, by comparing UTF-8 copies of them. */
async function withBinariesDecoded(
  files: FileChange[],
  trees: Trees,
  { base, head }: Revisions,
): Promise<Pick<Change, 'files' | 'notes'>> {
  const candidates = files.filter(
    ({ binary, status, path }) => binary && status !== 'deleted' && !KNOWN_BINARY.test(path),
  );
  const found = await pLimit(READS_AT_ONCE).map(candidates, async ({ path, oldPath }) => {
    const bytes = await trees.files(head).read(path);
    const after = textOf(bytes);
    const before = after === null ? null : textOf(await trees.files(base).read(oldPath ?? path));
    // A true binary is not valid text in any encoding, which is not worth a note.
    const problem = bytes && (after !== null || isUtf32(bytes)) ? encodingProblem(bytes) : null;
    return { path, before, after, problem };
  });
  const problems = found.flatMap(({ path, problem }) => (problem ? `${path} is ${problem}. Save it as UTF-8.` : []));
  const texts = found.filter(({ after }) => after !== null);
  if (texts.length === 0) return { files, notes: problems };

  const treeOf = async (side: 'before' | 'after'): Promise<TreeId> =>
    trees.withFiles(
      await trees.empty(),
      texts.map((text) => ({ path: text.path, content: Buffer.from(text[side] ?? '') })),
    );
  const diff = parseDiff(await diffBetween(trees, { base: await treeOf('before'), head: await treeOf('after') }));
  const decoded = new Map(diff.files.map((file) => [file.path, file]));
  const paths = new Set(texts.map(({ path }) => path));
  return {
    files: files.map((file) => {
      if (!paths.has(file.path)) return file;
      const { binary = false, hunks = [], added = 0, removed = 0 } = decoded.get(file.path) ?? {};
      return { ...file, binary, hunks, added, removed };
    }),
    notes: [`Read as text, though git sees binary (UTF-16, or a NUL): ${[...paths].join(', ')}.`, ...problems],
  };
}

/** The text of a file that is UTF-16 or has a few NULs, which show as ␀. Null for a true binary. */
function textOf(bytes: Buffer | null): string | null {
  if (bytes === null) return null;
  const sample = decodeBytes(bytes.subarray(0, SAMPLE_BYTES));
  const isText = sample.startsWith('#!') || (sample.match(NOT_TEXT)?.length ?? 0) <= sample.length * MAX_NOT_TEXT_SHARE;
  if (!isText) return null;
  // A false UTF-16 mark must not hide ASCII code from the reviewer.
  return (mixesEncodings(bytes) ? bytes.toString() : decodeBytes(bytes)).replaceAll('\0', '␀');
}

async function diffBetween(trees: Trees, { base, head }: Revisions): Promise<Buffer> {
  const diff = base === head ? Buffer.alloc(0) : await trees.textDiff(base, head, MAX_INPUT_BYTES);
  if (diff === null) {
    throw new UsageError(
      'input-too-large',
      'The change is over the limit of 50 MB of diff.',
      'Review a smaller range, or add generated files to .gitignore.',
    );
  }
  return diff;
}
