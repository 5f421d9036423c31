import type { FileChange } from '../../core/diff.ts';
import { filesOfRepro, type Repro } from '../../core/finding.ts';

/** Imports, comments and a test's title, which change when a repro moves into a test file. None holds an assertion. */
const FRAME = [
  /^(?:import|from|use|package|\} from) [^;]*;?$/,
  /^(?:(?:const |let |var |\})[^=]*= *)?(?:require|await import)\(['"][^'"]*['"]\)[.\w]*;?$/,
  /^(?:\/\/|\/\*|\*(?: |\/|$)|#)/,
  /^(?:(?:it|test|describe)\(|(?:async )?def test|func Test|fn ).*[{:]$/,
];

/** A module that is loaded where it is used. In a test file it has another path, or is imported at the top. */
const INLINE_IMPORT = /(?:\brequire|\bawait import)\(['"][^'"]*['"]\)\)?\.?/g;

/** Without what a formatter or a move may change. */
const bare = (code: string): string => code.replace(INLINE_IMPORT, '').replace(/[\s'"`;,()]/g, '');

/** Whether all that a change adds to a test file comes from repros. */
export function addsOnlyRepros({ hunks }: FileChange, repros: Repro[]): boolean {
  const texts = repros.flatMap(filesOfRepro).map(({ content }) => bare(content));
  const added = hunks
    .flatMap(({ lines }) => lines)
    .filter(({ kind, text }) => kind === 'added' && /\w/.test(text) && !FRAME.some((form) => form.test(text.trim())))
    .map(({ text }) => bare(text));
  return added.length > 0 && added.every((line) => texts.some((text) => text.includes(line)));
}
