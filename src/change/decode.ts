import pLimit from 'p-limit';
import type { FileChange } from '../core/diff.ts';
import { decodeBytes } from '../core/text.ts';
import type { Revisions, TreeId, Trees } from '../git/types.ts';

/** Not worth a read each. */
const KNOWN_BINARY =
  /\.(a|avif|bmp|bz2|class|dll|docx|dylib|eot|exe|gif|gz|ico|jar|jpe?g|lockb|mov|mp[34]|o|ogg|onnx|otf|parquet|pdf|png|pptx|pt|pyc|safetensors|so|sqlite3?|tar|tgz|tiff?|ttf|wasm|wav|web[mp]|woff2?|xlsx|xz|zip|zst)$/i;
const NOT_TEXT = /[^\P{Cc}\t\n\r\f]|\ufffd/gu;
const MOST_NOT_TEXT = 0.1;
const SAMPLE = 8000;
const READS_AT_ONCE = 8;

/** The text of a file that is UTF-16 or has a few NULs, which show as ␀. Null for a true binary. */
function textOf(bytes: Buffer): string | null {
  const sample = bytes.subarray(0, SAMPLE);
  const isText = (text: string): boolean =>
    text.startsWith('#!') || (text.match(NOT_TEXT)?.length ?? 0) <= text.length * MOST_NOT_TEXT;
  if (!isText(decodeBytes(sample))) return null;
  // Behind a false mark of UTF-16, plain code would be decoded into nonsense.
  const hasPlainText = /[\t\n -~]{40}/.test(bytes.toString('latin1'));
  return (hasPlainText ? bytes.toString() : decodeBytes(bytes)).replaceAll('\0', '␀');
}

/** Two trees that hold, as UTF-8 under their new paths, the files that git takes for binary but that are text. */
export async function decodedTrees(
  files: FileChange[],
  trees: Trees,
  { base, head }: Revisions,
): Promise<(Revisions & { paths: Set<string> }) | null> {
  const suspects = files.filter(
    ({ binary, status, path }) => binary && status !== 'deleted' && !KNOWN_BINARY.test(path),
  );
  const read = async (tree: TreeId, path: string): Promise<string | null> => {
    const bytes = await trees.files(tree).read(path);
    return bytes && textOf(bytes);
  };
  const found = await pLimit(READS_AT_ONCE).map(suspects, async ({ path, oldPath }) => {
    const after = await read(head, path);
    return after === null ? [] : [{ path, after, before: (await read(base, oldPath ?? path)) ?? '' }];
  });
  const texts = found.flat();
  if (texts.length === 0) return null;
  const treeOf = async (side: 'before' | 'after'): Promise<TreeId> =>
    trees.withFiles(
      await trees.empty(),
      texts.map((text) => ({ path: text.path, content: Buffer.from(text[side]) })),
    );
  return { base: await treeOf('before'), head: await treeOf('after'), paths: new Set(texts.map(({ path }) => path)) };
}
