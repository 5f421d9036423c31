// Arguments that a command cannot take, such as paths with no `--` and words with no quotes.

import * as z from 'zod';
import type { Call } from '../app/call.ts';
import { focusForm, isPathFrom, isSentence, pathsForm, wordsForm } from '../change/misplaced.ts';
import { isRange } from '../change/sources.ts';
import { UsageError } from '../core/errors.ts';
import { shellQuote } from '../core/text.ts';

/** The flag and value that the arguments come straight after. */
export const FlagBefore = z.object({ flag: z.string(), value: z.string() }).optional();
export type FlagBefore = z.infer<typeof FlagBefore>;

const TEXT_FLAGS = ['--focus', '--test', '--build', '--setup', '--app-start', '--generator-command'];

/** The right form, if the arguments may be the rest of a flag's value that had no quotes. */
export function quotedForm(args: string[], before: FlagBefore, cwd: string): string | null {
  if (!before || /\s/.test(before.value)) return null;
  const { flag, value } = before;
  const text = [value, ...args].join(' ');
  if (TEXT_FLAGS.includes(flag)) return `If the words are all for ${flag}, quote them: ${flag} ${shellQuote(text)}`;
  return isPathFrom(cwd, value) ? null : wordsForm(flag, text);
}

const linesOf = (...forms: (string | null)[]): string => forms.filter(Boolean).join('\n');

/** `review` takes one range, or none beside `changeFlags`, which are the words that already name its change. */
export async function refuseStrayArguments(
  args: string[],
  changeFlags: string[],
  before: FlagBefore,
  { cwd, project }: Call,
): Promise<void> {
  const [first, ...rest] = args;
  const isNamed = changeFlags.length > 0;
  if (first === undefined || (rest.length === 0 && !isNamed)) return;
  const namesChange = async (word: string): Promise<boolean> =>
    word === '-' || (project !== null && (await isRange(project, word)));
  const hasRange = await namesChange(first);
  if (hasRange && rest.length === 0) return;

  const [second] = rest;
  const isPair = hasRange && second !== undefined && !isPathFrom(cwd, second) && (await namesChange(second));
  const revisions = args.slice(0, Number(hasRange) + Number(isPair));
  const change = isPair || (hasRange && !isNamed) ? [revisions.join('..')] : changeFlags;
  const words = args.slice(revisions.length);
  // A deleted file is not on disk. Where the change is named already, a file's name can be nothing else.
  const isPath = (word: string): boolean =>
    isPathFrom(cwd, word) || (change.length > 0 && /^\S*[^\s.]\.[a-z]\w*$/i.test(word));
  const quoted = hasRange ? null : quotedForm(args, before, cwd);
  const remedy =
    words.length === 0
      ? `To compare two revisions: sreview review ${shellQuote(args.join('..'))}`
      : words.every(isPath)
        ? linesOf(pathsForm(words, change), quoted)
        : (quoted ?? linesOf(wordsOrRevisions(words), focusForm(words.join(' '), change)));
  const cause = isNamed
    ? `${changeFlags[0]} names the change, so \`review\` cannot take "${args.join(' ')}" as a range.`
    : `\`review\` takes one range, but was given ${args.length} arguments.`;
  throw new UsageError('invalid-option', cause, remedy);
}

/** One or two loose words may be mistyped or unfetched revisions. */
const wordsOrRevisions = (words: string[]): string | null =>
  words.length > 2 || words.some(isSentence) ? null : `Git knows no revision "${words[0]}". Two are written A..B.`;

/** The one argument of `loop` or `generate`, which is a task in words. */
export function taskArgument(
  command: string,
  args: string[],
  { flagBefore, fix }: { flagBefore?: FlagBefore; fix?: boolean | undefined },
  cwd: string,
): string | undefined {
  const [first] = args;
  // A task in a script with no spaces is one word, and a star does not make it a glob.
  const paths = args.filter((word) => isPathFrom(cwd, word) && !(word.includes('*') && /[^ -~]/.test(word)));
  // One plain word, such as `docs`, may be a folder's name by chance. With --fix, which needs no task, it is the folder.
  if (first === undefined || (args.length === 1 && !paths.some((path) => fix || /[/.]/.test(path)))) return first;
  const quoted = quotedForm(args, flagBefore, cwd);
  if (paths.length === args.length - Number(isSentence(first) && first !== paths[0])) {
    const [document] = paths.filter((path) => /\.(md|txt|rst)$/i.test(path));
    const remedy = linesOf(
      document ? `To take the task from a file: --task-file ${shellQuote(document)}` : null,
      `To aim the work, name the path in the task, as in ${shellQuote(`Change only ${paths.join(' and ')}`)}.`,
      pathsForm(paths),
      quoted,
    );
    throw new UsageError('invalid-option', `\`${command}\` takes no paths: it works on the whole change.`, remedy);
  }
  const cause = `\`${command}\` takes one task, but was given ${args.length} arguments.`;
  throw new UsageError('invalid-option', cause, quoted ?? `Put the task in quotes: ${shellQuote(args.join(' '))}`);
}
