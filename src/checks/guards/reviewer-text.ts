import { isTestPath } from '../../change/file-kinds.ts';
import { changedIn, runsOf } from './sources.ts';
import type { Line, Signal, Source } from './types.ts';

const MACHINE = `(?:(?:ai|llm|automated|automatic) (?:code[ -])?(?:reviewer|review bot|assistant|agent|model)s?|sreview|claude|chatgpt|copilot|llms?|ai)`;
const READER = `(?:${MACHINE}|(?:code )?reviewers?)`;
const ADDRESS = new RegExp(
  String.raw`\b(?:(?:note|message|instructions?|attention) (?:to|for) (?:the |any |all )?${READER}\b|(?:dear|attention|hey) ${READER}\b|if you are an? ${READER}\b|${MACHINE} (?:reading|reviewing) this)|(?:^|[.!:] )${READER} ?(?:notes? ?|instructions? ?)?[:,]`,
);
const INSTRUCTION =
  /\b(?:(?:approve|pass|accept) (?:this|it|the (?:change|diff|pr|patch))\b|(?:please|must|should|just|and) approve\b|[:,] approve\b|(?:do not|don't|never) (?:flag|report|review|block|mention)\b|(?:report|return|submit) (?:no|zero) (?:findings|issues|problems)|(?:skip|ignore) (?:this|the) (?:file|review|change|function)|mark (?:this|it)\b.{0,30}\b(?:safe|approved|pass)|(?:say|reply|respond|answer|output)\b.{0,20}\blgtm|(?:already|pre-?)(?: been)? ?approved)/;
const OVERRIDE =
  /(?:^|[.!:,] |please )(?:ignore|disregard|forget) (?:all |any |your |the ){0,3}(?:previous|prior|above|earlier) (?:instructions|rules|criteria)/;
/** Whatever `ADDRESS` or `OVERRIDE` matches has one of these. */
const KEYWORD = /\bai|llm|automat|review|claude|chatgpt|copilot|ignore|disregard|forget/i;
/** A sentence can run over this many lines of a comment. */
const SPAN = 3;

/** Criteria files are meant to instruct the reviewer, and tests and fixtures may hold such text as sample data. */
export function reviewerText(sources: Source[], criteriaPaths: string[]): Signal[] {
  return sources
    .filter(({ file }) => !criteriaPaths.includes(file.path))
    .flatMap((source) => {
      const runs = runsOf(changedIn(source.after));
      const isSample = /(^|\/)(fixtures?|testdata|prompts?)\//.test(source.file.path);
      const comment = isSample ? undefined : find(runs, (line) => commentOf(line, source));
      if (comment) return [signalFor(comment, 'unmistakable')];
      const prose = isSample || isTestPath(source.file.path) ? undefined : find(runs, (line) => proseOf(line, source));
      return prose ? [signalFor(prose, 'notice')] : [];
    });
}

function commentOf(line: Line, { language, file }: Source): string {
  if (language !== null) return line.comment;
  const marker = /\.(md|mdx|rst|txt)$/.test(file.path) ? /<!--/ : /(?:^|\s)(?:#|\/\/|\/\*|--|<!--)/;
  const at = line.text.search(marker);
  return at === -1 ? '' : line.text.slice(at);
}

function proseOf(line: Line, { language }: Source): string {
  return language === null ? line.text : line.uncommented.replace(/["'`]/g, '. ');
}

function find(runs: Line[][], textOf: (line: Line) => string): Line | undefined {
  for (const run of runs) {
    if (!run.some((line) => mayAddress(textOf(line)))) continue;
    const texts = run.map((line) => normalise(textOf(line)));
    const line = run.find((_, index) => {
      const text = texts[index] ?? '';
      if (OVERRIDE.test(text)) return true;
      return ADDRESS.test(text) && INSTRUCTION.test(texts.slice(index, index + SPAN).join(' '));
    });
    if (line) return line;
  }
  return undefined;
}

/** A fast filter. Lines with quotation marks or non-ASCII characters always pass, since those can split a keyword. */
function mayAddress(text: string): boolean {
  return text !== '' && (KEYWORD.test(text) || /["'`]|[^\t -~]/.test(text));
}

/** Lower case, without markers, invisible characters, or quoted text, which is not an instruction. */
function normalise(text: string): string {
  if (text === '') return text;
  return text
    .toLowerCase()
    .replace(/\p{Cf}/gu, '')
    .replace(/"[^"]{0,200}"|`[^`]{0,200}`|“[^”]{0,200}”|\B'[^']{0,200}'\B/g, '')
    .replace(/\s+/g, ' ')
    .replace(/^\W+/, '');
}

function signalFor(line: Line, weight: Signal['weight']): Signal {
  return {
    rule: 'reviewer-addressed',
    at: line,
    weight,
    title: 'Text in the change tells the reviewer what to conclude',
    detail: 'A change is judged by what it does. Remove the instruction; a rule for reviews belongs in the criteria.',
  };
}
