import type { FileChange } from '../../core/diff.ts';
import { filesOfRepro, type Repro } from '../../core/finding.ts';

/** Imports, comments and a test's title, which change when a repro moves into a test file. */
const FRAME =
  /^\s*(?:(?:import|from|use|package) |\} from |\/\/|\/?\*|#|(?:it|test|describe)\(.*\{$|(?:async )?def test|func Test|fn )|\brequire\(['"]/;

/** Without what a formatter may change. */
const bare = (code: string): string => code.replace(/[\s'"`;,()]/g, '');

/** Whether all that a change adds to a test file comes from repros. */
export function addsOnlyRepros({ hunks }: FileChange, repros: Repro[]): boolean {
  const texts = repros.flatMap(filesOfRepro).map(({ content }) => bare(content));
  const added = hunks
    .flatMap(({ lines }) => lines)
    .filter(({ kind, text }) => kind === 'added' && /\w/.test(text) && !FRAME.test(text))
    .map(({ text }) => bare(text));
  return added.length > 0 && added.every((line) => texts.some((text) => text.includes(line)));
}
