import { isCodePath, isTestPath } from '../change/file-kinds.ts';
import { formatUnified } from '../change/format.ts';
import type { FileChange } from '../core/diff.ts';
import { fence, prompt } from '../core/prompts.ts';
import { clip } from '../core/text.ts';

const MAX_SOURCE_CHARACTERS = 60_000;
/** For tests, documents and lock files, which the generator can read if it needs them. */
const MAX_REST_CHARACTERS = 8000;
const MAX_NAMES_CHARACTERS = 8000;

/** The diff of as many whole files as fit, taken in order, and the files that are left. */
function diffWithin(files: FileChange[], limit: number): { diff: string; left: FileChange[] } {
  let diff = '';
  const left = files.filter((file) => {
    const text = formatUnified([file]);
    const fits = diff.length + text.length <= limit;
    if (fits) diff += text;
    return !fits;
  });
  return { diff, left };
}

/** Two sections of a brief: the source, led by the files that findings cite, and then what else has changed. */
export function changeSoFar(files: FileChange[], cited: Set<string>): { source: string | null; rest: string | null } {
  const rank = ({ path }: FileChange): number => (cited.has(path) ? 0 : 2) + (isTestPath(path) ? 1 : 0);
  const ranked = files.toSorted((a, b) => rank(a) - rank(b));
  const isSource = ({ path }: FileChange): boolean => isCodePath(path) || (cited.has(path) && !isTestPath(path));
  const source = diffWithin(ranked.filter(isSource), MAX_SOURCE_CHARACTERS);
  const rest = diffWithin(
    ranked.filter((file) => !isSource(file)),
    MAX_REST_CHARACTERS,
  );
  const names = [...source.left, ...rest.left].map(
    ({ path, status, added, removed }) => `${path} (${status}, +${added} -${removed})`,
  );
  const others = [
    rest.diff && fence(rest.diff, 'diff'),
    names.length > 0 && prompt('generate/so-far#named', { files: fence(clip(names.join('\n'), MAX_NAMES_CHARACTERS)) }),
  ].filter(Boolean);
  return {
    source: source.diff ? prompt('generate/so-far#source', { diff: fence(source.diff, 'diff') }) : null,
    rest: others.length > 0 ? [prompt('generate/so-far#rest'), ...others].join('\n\n') : null,
  };
}
